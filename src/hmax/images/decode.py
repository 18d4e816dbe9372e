"""Decode an image, however it is given, to an upright array."""

import io
import os
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError, ImageError, require
from hmax.images.formats import FORMAT_NAMES, FORMATS
from hmax.images.pixels import check_axes, check_size, from_array, from_measurements, on_white

#: A path, the bytes of a file, a Pillow image or an array.
ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_TIFF_WIDTH, _TIFF_HEIGHT, _ORIENTATION = 256, 257, 274
_HOLDS_ORIENTATION = frozenset({"exif", "xmp", "Raw profile type exif", "XML:com.adobe.xmp"})
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(image: ImageLike, short_edge: int | None = None) -> np.ndarray:
    """An upright, writable, C-contiguous array (H, W) or (H, W, 3), on white where transparent.

    It is uint8, or float32 from 0 to 1 if 8 bits cannot hold it. With `short_edge`, a large
    image is halved as often as leaves its short edge at least that long. An array that needs
    no change is returned itself. `ImageError` gives the cause, after the path if there is one.
    """
    try:
        return np.require(_pixels(image, short_edge), requirements=["C", "W"])
    except Exception as error:  # on damaged data, Pillow's readers raise errors of many kinds
        cause = _cause(error)
        is_path = isinstance(image, str | os.PathLike)
        raise ImageError(f"{image!s}: {cause}" if is_path else cause) from error


def full_size(image: ImageLike, pixels: np.ndarray) -> tuple[int, int]:
    """The upright width and height of an image that `decode` may have reduced to `pixels`."""
    if isinstance(image, str | os.PathLike | bytes | bytearray | memoryview):
        is_path = isinstance(image, str | os.PathLike)
        with open(image, "rb") if is_path else io.BytesIO(image) as file:  # type: ignore[arg-type]  # noqa: PTH123
            image = _open(file)
    short, long = sorted(image.size if isinstance(image, Image.Image) else np.shape(image)[:2])
    return (short, long) if len(pixels) > pixels.shape[1] else (long, short)


def _cause(error: Exception) -> str:
    if isinstance(error, HmaxError):
        return str(error)
    if isinstance(error, IsADirectoryError):
        return "This is a folder, not an image; in Python, hmax.list_images gives those in it."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory to decode the image; make it smaller."
    return f"The image is damaged or of a kind that cannot be read ({str(error).strip('. ')})."


def _pixels(image: Any, short_edge: int | None) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        with open(image, "rb") as file:  # noqa: PTH123  # making a Path costs more than opening
            return _from_file(file, short_edge)
    if isinstance(image, bytes | bytearray | memoryview):
        return _from_file(io.BytesIO(image), short_edge)
    if isinstance(image, Image.Image):
        check_size(*image.size)
        # Pillow reads lazily, and two threads may have been handed the same image.
        with vars(image).setdefault("_hmax_lock", threading.Lock()):
            upright = _upright(image)
        return _from_pillow(upright, reduction(image.size, short_edge), image.format)
    if hasattr(image, "__array__"):
        array = np.asarray(image)
        check_axes(array)
        return _finish(from_array(array), reduction(array.shape[:2], short_edge))
    raise ImageError(
        f"A {type(image).__name__} is not an image; pass a path, a Pillow image or an array."
    )


def reduction(size: tuple[int, ...], short_edge: int | None) -> int:
    """The largest power of two by which `size` may shrink. JPEG decodes at those directly."""
    return 1 << max(0, (min(size) // short_edge).bit_length() - 1) if short_edge else 1


def _from_file(file: IO[bytes], short_edge: int | None) -> np.ndarray:
    image = _open(file)
    width, height = image.size
    check_size(width, height)
    factor = reduction(image.size, short_edge)
    if factor > 1 and image.draft(None, (width // factor, height // factor)):
        factor = reduction(image.size, short_edge)
    if image.format == "TIFF":  # whose reader would apply Pillow's limit as it makes room
        stored_size = image.tag_v2[_TIFF_WIDTH], image.tag_v2[_TIFF_HEIGHT]
        image.im = Image.new(image.mode, stored_size, None).im
    return _from_pillow(_upright(image), factor, image.format)


def _open(file: IO[bytes]) -> Any:
    """Read the header with the format's own class.

    `Image.open` would refuse a 200-megapixel photo unless its limit were raised for the whole
    program, and would try readers that start other programs.
    """
    start = file.read(40)
    file.seek(0)
    for known in FORMATS:
        if known.signature.match(start):
            return _reader(known.module, known.reader)(file)
    if not start:
        raise ImageError("The file is empty.")
    raise ImageError(f"The file is not an image in {FORMAT_NAMES} format.")


@cache
def _reader(module: str, name: str) -> Any:
    if module.startswith("PIL."):
        return getattr(import_module(module), name)
    return getattr(require(module, "heic", "Reading HEIC"), name)


def _upright(image: Image.Image) -> Image.Image:
    image.load()  # which turns a TIFF upright by itself
    if _HOLDS_ORIENTATION.isdisjoint(image.info):
        return image
    turn = None
    with suppress(Exception):  # damaged metadata does not spoil the picture
        turn = _TO_UPRIGHT.get(image.getexif().get(_ORIENTATION, 1))
    return image if turn is None else image.transpose(turn)


def _from_pillow(image: Image.Image, factor: int, format_name: str | None = None) -> np.ndarray:
    if image.mode[0] in "IF":
        return _finish(_deep(image, format_name), factor)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        image = Image.new(mode, image.size, "white")
        image.paste(layer, mask=layer)
    elif image.mode != mode:
        image = image.convert(mode)
    return np.asarray(image.reduce(factor) if factor > 1 else image)


def _deep(image: Image.Image, format_name: str | None) -> np.ndarray:
    """The samples of a 16-bit, 32-bit or float image, which Pillow would clip to 8 bits."""
    values = np.asarray(image)
    if "transparency" in image.info:
        values = np.where(values == image.info["transparency"], np.uint16(65535), values)
    if image.mode.startswith("I;16") or (image.mode == "I" and format_name == "PPM"):
        return from_array(values.astype(np.uint16, copy=False))
    return from_measurements(values)


def _finish(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Remove transparency and shrink by `factor`."""
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    opaque = pixels.shape[2:] in ((), (3,))
    if opaque and factor == 1:
        return pixels
    if pixels.dtype == np.uint8:
        return _from_pillow(Image.fromarray(pixels), factor)
    if not opaque:
        return _finish(on_white(pixels), factor)
    if pixels.ndim == 3:
        return np.stack([_finish(pixels[..., channel], factor) for channel in range(3)], axis=-1)
    return np.asarray(Image.fromarray(pixels).reduce(factor))
