"""The arguments of `teach` as a sequence of labelled images."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError, ImageError
from hmax.base.sequences import OnDemand
from hmax.base.text import counted, valid_text
from hmax.images.decode import ImageLike, decode
from hmax.images.find import find_images, is_collection, logged
from hmax.images.labels import clean_label
from hmax.memory.copies import EDGE, Copy


class Lesson(NamedTuple):
    """An image to teach. `copy` is set if it comes from another memory."""

    image: ImageLike
    label: str
    name: str
    copy: Copy | None = None

    def pixels(self, short_edge: int | None) -> np.ndarray:
        """The image at the size of its copy, given the size that the model needs."""
        return decode(self.image, short_edge and max(short_edge, EDGE))


def is_one_image(images: Any) -> bool:
    """Whether this is an image, or something that cannot be a collection of them."""
    if isinstance(images, str | os.PathLike | bytes | bytearray | memoryview | Image.Image):
        return True
    return getattr(images, "ndim", None) in (2, 3) or not isinstance(images, Iterable)


def lessons_of(images: Any, labels: Any, names: Iterable[str] | None) -> Sequence[Lesson]:
    """Pair images with labels and names. Every label is checked before anything is taught."""
    one_label = isinstance(labels, str | bytes) or not isinstance(labels, Iterable)
    if one_label and is_collection(images):
        sources = logged(find_images(images, labels)).sources
        if strays := [path for path, label in sources if label is None]:
            raise HmaxError(
                f"'{strays[0]}' has no label; give one, or put each object's images "
                "in a subfolder with its name."
            )
        images, labels, one_label = *zip(*sources, strict=True), False
    elif labels is None:
        raise HmaxError(
            "Give the images a label, or one each; only a folder or a list has its own."
        )
    labels = [clean_label(label) for label in ([labels] if one_label else labels)]
    stack_of_grey = getattr(images, "ndim", None) == 3 and len(images) == len(labels) > 1
    if is_one_image(images) and not stack_of_grey:
        images = [images]
    elif not isinstance(images, Sequence):
        images = list(images)
    labels = labels * len(images) if one_label else labels
    given = None if names is None else [names] if isinstance(names, str) else list(names)
    for noun, values in (("label", labels), ("name", given)):
        if values is not None and len(values) != len(images):
            raise HmaxError(
                f"Got {counted(len(values), noun)} for {counted(len(images), 'image')}; "
                "give one for each."
            )

    def lesson(index: int) -> Lesson:
        image = images[index]
        name = _name(image, index) if given is None else str(given[index])
        return Lesson(image, labels[index], valid_text(name))

    return OnDemand(len(images), lesson)


def named_error(lesson: Lesson, error: ImageError) -> ImageError:
    """The error of a lesson, starting with the name of its image."""
    starts = (f"{lesson.name}: ", f"{_name(lesson.image, 0)}: ")
    return (
        error if valid_text(str(error)).startswith(starts) else ImageError(starts[0] + str(error))
    )


def _name(image: Any, index: int) -> str:
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    return os.fsdecode(getattr(image, "filename", "") or f"image {index + 1}")
