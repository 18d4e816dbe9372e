"""Take over the images that a caller hands in, since the caller may go on to change them."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from hmax.base.errors import ImageError
from hmax.base.sequences import OnDemand
from hmax.images.pixels import check_size


class Contents(bytes):
    """What an open file held, and its name if it has one."""

    filename = ""


def is_file(image: Any) -> bool:
    """Whether this is an open file, or a stream like one."""
    return hasattr(image, "read")


def contents(image: Any) -> Any:
    """The bytes of an open file, from its start if it can seek. Any other image is left alone."""
    if not is_file(image):
        return image
    if isinstance(image, io.TextIOBase):
        raise ImageError("The file is open as text; open it with the mode 'rb'.")
    try:
        with suppress(AttributeError, io.UnsupportedOperation):
            image.seek(0)
        data = Contents(image.read())
    except (OSError, TypeError, ValueError) as error:
        raise ImageError(f"The open file cannot be read ({error}).") from error
    data.filename = name if isinstance(name := getattr(image, "name", ""), str) else ""
    return data


def as_array(image: Any) -> np.ndarray:
    """An array, or the values of a tensor wherever it is and whether or not it needs gradients."""
    return np.asarray(image.detach().cpu() if hasattr(image, "detach") else image)


def owned(image: Any) -> Any:
    """The image as it is now. One that cannot be read is left for `decode` to say why."""
    with suppress(Exception):
        if isinstance(image, Image.Image):
            check_size(*image.size)
            copy = image.copy()
            vars(copy).update(format=image.format, filename=getattr(image, "filename", ""))
            return copy
        if isinstance(image, bytearray | memoryview):
            return bytes(image)
        return as_array(image).copy() if hasattr(image, "__array__") else contents(image)
    return image


def each_owned(images: Iterable[Any]) -> Iterator[Any]:
    """Each image, `owned` before the next is asked for, as a camera may refill one buffer.

    A list, a tuple or an array holds all its images at once, so they need no copies.
    """
    at_once = isinstance(images, list | tuple | np.ndarray)
    return (image if at_once and not is_file(image) else owned(image) for image in images)


def all_owned(images: Iterable[Any]) -> Sequence[Any]:
    """As `each_owned`, to be read more than once. A sequence that makes its items stays lazy."""
    if isinstance(images, Sequence) and not isinstance(images, list | tuple):
        return OnDemand(len(images), lambda index: owned(images[index]))
    return list(each_owned(images))
