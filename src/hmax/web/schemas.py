"""The JSON that the API takes and gives."""

from pydantic import BaseModel, ConfigDict, Field


class _Record(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Problem(_Record):
    """Why a request was refused, in one sentence."""

    detail: str


class Summary(_Record):
    """The memory as a whole."""

    name: str
    preset: str | None
    objects: int
    examples: int
    backgrounds: int
    threshold: float = Field(description="The score below which an answer is unknown.")
    max_upload_bytes: int
    image_suffixes: list[str]


class Object(_Record):
    """A taught object."""

    label: str
    count: int = Field(description="The number of its examples.")
    example_id: int = Field(description="Its first example.")


class ObjectPage(_Record):
    """Some of the objects, in order of label."""

    objects: list[Object]
    more: bool = Field(description="Whether others follow.")


class Example(_Record):
    """One taught image."""

    id: int
    label: str = Field(description="Empty for a background.")
    name: str
    box: tuple[int, int, int, int] | None = Field(description="In pixels of the stored image.")


class Renaming(BaseModel):
    """An object's new label."""

    label: str
    merge: bool = Field(False, description="If the label exists, make the two one object.")


class Conflict(_Record):
    """The image `name` was given both `label` and `other`, and is left out."""

    name: str
    label: str
    other: str


class Move(_Record):
    """The example `name` now has `label`, and had another `before`."""

    name: str
    label: str
    before: str


class Relabelling(BaseModel):
    """An example's new label."""

    label: str


class Taught(_Record):
    """What teaching did."""

    label: str
    added: int
    repeated: int = Field(description="Images that the object had already.")
    conflicts: list[Conflict]
    moved: list[Move] = Field(description="Images that another object had.")
    errors: list[str] = Field(description="Images that could not be read, each with its cause.")


class Question(BaseModel):
    """How to recognise an image."""

    top: int = Field(default=3, ge=1, le=100, description="How many matches to give.")
    threshold: float | None = Field(default=None, ge=0, le=1, description="Below it: unknown.")
    exhaustive: bool = Field(default=False, description="Compare with every example.")
    locate: bool = Field(default=False, description="Also find taught objects in the scene.")


class Match(_Record):
    """A label and its nearest example."""

    label: str
    score: float
    example: str
    example_id: int


class Box(_Record):
    """An object found in a scene, in pixels of the upright image."""

    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float


class Answer(_Record):
    """The answer for one image."""

    label: str | None = Field(description="Null when nothing taught fits.")
    score: float = Field(description="From 0 to 1.")
    matches: list[Match] = Field(description="Best first.")
    searched: int = Field(description="The examples compared in full.")
    boxes: list[Box] | None = Field(None, description="Null unless `locate` was asked for.")
    counts: dict[str, int] | None = Field(None, description="How many boxes each label has.")
