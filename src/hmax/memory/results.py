"""What a memory's methods return."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from hmax.base.errors import HmaxError, ImageError

if TYPE_CHECKING:
    from PIL.Image import Image

    from hmax.images.decode import ImageLike


class NotFound(HmaxError):
    """The memory holds no such label or example."""


class LabelTaken(HmaxError):
    """Another object has that label."""


class Conflict(NamedTuple):
    """The image `name`, taught as `label`, is also an example of `other`."""

    name: str
    label: str
    other: str


class Taught(NamedTuple):
    """How many images were added and how many were there already, and what went amiss."""

    added: int
    repeated: int
    conflicts: list[Conflict]
    errors: list[ImageError]


class Match(NamedTuple):
    """A label, its score from 0 to 1, and the source name and id of its nearest example."""

    label: str
    score: float
    example: str
    example_id: int


class Box(NamedTuple):
    """A taught object found in a scene, its score from 0 to 1, and its box in pixels."""

    label: str
    score: float
    left: int
    top: int
    right: int
    bottom: int


class Result(NamedTuple):
    """The answer for one image. `label` is None when nothing taught fits.

    `score` is that of the best of `matches`, and `searched` counts the examples compared in full.
    """

    label: str | None
    score: float
    matches: list[Match]
    searched: int


class Scene(NamedTuple):
    """An image's `Result`, and the `boxes` of the objects found within it, best first."""

    label: str | None
    score: float
    matches: list[Match]
    searched: int
    boxes: list[Box]

    @property
    def counts(self) -> dict[str, int]:
        """How many boxes each label has, most first."""
        return dict(Counter(box.label for box in self.boxes).most_common())

    def draw(self, image: "ImageLike") -> "Image":
        """The image that was asked about, as a Pillow image with the boxes drawn on it."""
        from hmax.images.drawing import with_boxes

        return with_boxes(image, self.boxes)


class Object(NamedTuple):
    """A label, its number of examples, and the id of the first."""

    label: str
    count: int  # type: ignore[assignment]  # hides tuple.count
    example_id: int


class Example(NamedTuple):
    """One taught image, and any box in pixels of the memory's copy. A background's label is ""."""

    id: int
    label: str
    name: str
    box: tuple[int, int, int, int] | None = None
