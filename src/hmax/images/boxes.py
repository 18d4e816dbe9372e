"""Users' boxes round objects: (left, top, right, bottom) in pixels of the upright image."""

import math
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hmax.base.errors import HmaxError, ImageError

Edges: TypeAlias = tuple[int, int, int, int]
SIDES = "left", "top", "right", "bottom"
#: How much of an image is kept on each side of a box, over the box's size.
SURROUND = 0.15


class Region(NamedTuple):
    """A decoded image, and the box round its object if it has one."""

    pixels: np.ndarray
    box: Edges | None = None

    @property
    def inside(self) -> np.ndarray:
        """The pixels within the box."""
        if self.box is None:
            return self.pixels
        left, top, right, bottom = self.box
        return np.ascontiguousarray(self.pixels[top:bottom, left:right])


def clean_box(box: Any) -> Edges:
    """Four numbers, or anything with those four attributes, as whole pixels."""
    try:
        edges = [getattr(box, side) for side in SIDES] if hasattr(box, "left") else list(box)
    except TypeError:
        edges = []
    if len(edges) != 4 or not all(isinstance(x, Real) and math.isfinite(x) for x in edges):
        raise HmaxError(f"A box is four numbers, left, top, right and bottom, not {box!r:.60}.")
    left, top, right, bottom = (round(float(edge)) for edge in edges)
    shown = ", ".join(f"{float(edge):g}" for edge in edges)
    if right < left or bottom < top:
        raise HmaxError(
            f"The box {shown} is upside down or back to front; give left, top, right and bottom, "
            "counted from the image's top left corner."
        )
    if right == left or bottom == top or max(edges) <= 1:
        raise HmaxError(f"The box {shown} has no area; give its edges in pixels.")
    if min(left, top) < 0:
        raise HmaxError(f"The box {shown} reaches outside its image; no edge can be negative.")
    return left, top, right, bottom


def parse_box(cells: list[str]) -> Edges | None:
    """A box from four pieces of text, or None if all are blank. A comma may be a decimal point."""
    if not any(cell.strip() for cell in cells):
        return None
    try:
        numbers = [float(_without_commas(cell.strip())) for cell in cells]
    except ValueError:
        raise HmaxError(
            f"A box is four numbers, left, top, right and bottom, not {', '.join(cells)!r:.60}; "
            "fill in all four or none."
        ) from None
    return clean_box(numbers)


def around(pixels: np.ndarray, box: Edges) -> Region:
    """A box with its surroundings, cut from the whole image."""
    (height, width), (left, top, right, bottom) = pixels.shape[:2], box
    if right > width or bottom > height:
        raise ImageError(
            f"The box {left}, {top}, {right}, {bottom} reaches outside its image of "
            f"{width}×{height} pixels."
        )
    margin = math.ceil(SURROUND * math.sqrt((right - left) * (bottom - top)))
    x, y = max(left - margin, 0), max(top - margin, 0)
    cut = np.ascontiguousarray(pixels[y : bottom + margin, x : right + margin])
    return Region(cut, (left - x, top - y, right - x, bottom - y))


def _without_commas(number: str) -> str:
    """In 1,234 a comma groups thousands, and in 12,5 it is the decimal point."""
    whole, _, last = number.rpartition(",")
    grouped = "." in last or (len(last) == 3 and whole.isdigit() and 0 < int(whole) < 100)
    return number.replace(",", "" if grouped else ".")
