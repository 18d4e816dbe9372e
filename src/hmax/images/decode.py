"""Decode an image, however it is given, to an upright array."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError, ImageError, require
from hmax.images.deep_colour import deep_colour
from hmax.images.formats import FORMAT_NAMES, FORMATS, RAW, RAW_REFUSAL, RAW_SUFFIXES, TIFF, Format
from hmax.images.given import as_array, contents
from hmax.images.pixels import (
    check_axes,
    check_size,
    flatten,
    from_array,
    from_measurements,
    ground_of,
)
from hmax.images.profiles import in_srgb, pixels_in_srgb

if TYPE_CHECKING:
    from hmax.images.tiff import Page

#: A path, the bytes of a file, an open file, a Pillow image or an array.
ImageLike: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

_ORIENTATION = 274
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


class Decoding(NamedTuple):
    """How a model wants its images.

    With a `short_edge`, a large image is halved as often as leaves its short edge at least that
    long. With `srgb`, a colour profile is applied; otherwise the stored values are taken.
    """

    short_edge: int | None = None
    srgb: bool = True


def decode(image: ImageLike, how: Decoding | int | None = None) -> np.ndarray:
    """An upright, opaque, writable, C-contiguous array (H, W) or (H, W, 3).

    It is uint8, or float32 from 0 to 1 if 8 bits cannot hold it. `how` may be a short edge alone.
    An array that needs no change is returned itself. `ImageError` gives the cause, after the path
    if there is one.
    """
    with _explained(image):
        pixels = _pixels(contents(image), how if isinstance(how, Decoding) else Decoding(how))
        return np.require(pixels, requirements=["C", "W"])


def decode_pages(path: str | os.PathLike[str], how: Decoding, step: int) -> Iterator[np.ndarray]:
    """As `decode`, for every `step`th picture of a TIFF file."""
    from hmax.images import tiff

    with _explained(path), open(path, "rb") as file:  # noqa: PTH123
        passed = 0
        for page in tiff.pages(file):
            if (first := -passed % step) < page.n_pictures:
                for pixels in islice(_from_page(file, page, how), first, None, step):
                    yield np.require(pixels, requirements=["C", "W"])
            passed += page.n_pictures


def is_tiff_stack(path: Path) -> bool:
    """Whether this is a TIFF file of several pictures. If it cannot be read, decoding says why."""
    if path.suffix.lower() not in TIFF.suffixes.split():
        return False
    from hmax.images.tiff import is_stack

    with suppress(Exception), path.open("rb") as file:
        return is_stack(file)
    return False


def full_size(image: ImageLike, pixels: np.ndarray) -> tuple[int, int]:
    """The upright width and height of an image that `decode` may have reduced to `pixels`."""
    if isinstance(image, str | os.PathLike | bytes | bytearray | memoryview):
        is_path = isinstance(image, str | os.PathLike)
        with open(image, "rb") if is_path else io.BytesIO(image) as file:  # type: ignore[arg-type]  # noqa: PTH123
            size = _stored_size(file)
    else:
        size = image.size if isinstance(image, Image.Image) else np.shape(image)[:2]  # type: ignore[arg-type]
    short, long = sorted(size)
    return (short, long) if len(pixels) > pixels.shape[1] else (long, short)


def _stored_size(file: IO[bytes]) -> tuple[int, ...]:
    if (known := _format_of(file)) is not TIFF:
        return _reader(known.module, known.reader)(file).size
    from hmax.images import tiff

    header = next(tiff.pages(file)).header
    return header.imagewidth, header.imagelength


@contextmanager
def _explained(image: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on damaged data, the readers raise errors of many kinds
        cause, is_path = _cause(error), isinstance(image, str | os.PathLike)
        raise ImageError(f"{image!s}: {cause}" if is_path else cause) from error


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


def _pixels(image: Any, how: Decoding) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        with open(image, "rb") as file:  # noqa: PTH123  # making a Path costs more than opening
            return _from_file(file, how, os.fspath(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return _from_file(io.BytesIO(image), how, getattr(image, "filename", ""))
    if isinstance(image, Image.Image):
        check_size(*image.size)
        # Pillow reads lazily, and two threads may have been handed the same image.
        with vars(image).setdefault("_hmax_lock", threading.Lock()):
            upright = _upright(image)
        return _from_pillow(upright, reduction(image.size, how.short_edge), how, image.format)
    if hasattr(image, "__array__"):
        array = as_array(image)
        check_axes(array)
        return _finish(from_array(array), reduction(array.shape[:2], how.short_edge))
    raise ImageError(
        f"A {type(image).__name__} is not an image; pass a path, a Pillow image or an array."
    )


def reduction(size: tuple[int, ...], short_edge: int | None) -> int:
    """The largest power of two by which `size` may shrink. JPEG decodes at those directly."""
    return 1 << max(0, (min(size) // short_edge).bit_length() - 1) if short_edge else 1


def _from_file(file: IO[bytes], how: Decoding, name: str) -> np.ndarray:
    if (known := _format_of(file)) is TIFF:
        return _from_tiff(file, how, name)
    image = _reader(known.module, known.reader)(file)
    width, height = image.size
    check_size(width, height)
    factor = reduction(image.size, how.short_edge)
    if (samples := deep_colour(image, file)) is not None:
        return _from_samples(samples, _orientation(image), image.info.get("icc_profile"), how)
    if factor > 1 and image.draft(None, (width // factor, height // factor)):
        factor = reduction(image.size, how.short_edge)
    return _from_pillow(_upright(image), factor, how, image.format)


def _from_tiff(file: IO[bytes], how: Decoding, name: str) -> np.ndarray:
    from hmax.images import tiff

    if os.path.splitext(name)[1].lower() in RAW_SUFFIXES:  # noqa: PTH122
        raise ImageError(RAW_REFUSAL)
    page, *others = islice(tiff.pages(file), 2)
    if others or page.n_pictures > 1:
        raise ImageError(
            "The file holds several pages or channels, which count as a video's frames; "
            "give it to hmax teach, recognize or features, or pass them one by one."
        )
    return next(_from_page(file, page, how))


def _from_page(file: IO[bytes], page: "Page", how: Decoding) -> Iterator[np.ndarray]:
    if not page.is_for_pillow:
        for samples in page.pictures():
            yield _from_samples(samples, page.orientation, page.profile, how)
        return
    size = page.header.imagewidth, page.header.imagelength
    check_size(*size)
    file.seek(0)
    image = _reader(TIFF.module, TIFF.reader)(file)
    image.seek(page.number)
    image.im = Image.new(image.mode, size, None).im  # or Pillow would apply its own limit
    yield _from_pillow(_upright(image), reduction(size, how.short_edge), how)


def _format_of(file: IO[bytes]) -> Format:
    """The format whose own class will read the file.

    `Image.open` would refuse a 200-megapixel photo unless its limit were raised for the whole
    program, and would try readers that start other programs.
    """
    start = file.read(40)
    file.seek(0)
    if RAW.match(start):
        raise ImageError(RAW_REFUSAL)
    for known in FORMATS:
        if known.signature.match(start):
            return known
    if not start:
        raise ImageError("The file is empty.")
    raise ImageError(f"The file is not an image in {FORMAT_NAMES} format.")


@cache
def _reader(module: str, name: str) -> Any:
    if module != "pillow_heif":
        return getattr(import_module(module), name)
    return getattr(require(module, "heic", "Reading HEIC"), name)


def _orientation(image: Image.Image) -> int:
    image.load()  # which turns a TIFF upright by itself, and reads what follows a PNG's pixels
    if not _HOLDS_ORIENTATION.isdisjoint(image.info):
        with suppress(Exception):  # damaged metadata does not spoil the picture
            return int(image.getexif().get(_ORIENTATION, 1))
    return 1


def _upright(image: Image.Image) -> Image.Image:
    turn = _TO_UPRIGHT.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def _from_samples(
    samples: np.ndarray, orientation: int, profile: bytes | None, how: Decoding
) -> np.ndarray:
    """Finish what another library than Pillow has read."""
    pixels = _finish(samples, reduction(samples.shape[:2], how.short_edge))
    if (turn := _TO_UPRIGHT.get(orientation)) is not None:
        planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
        pixels = _finish(np.dstack([Image.fromarray(one).transpose(turn) for one in planes]), 1)  # type: ignore[misc]
    return pixels_in_srgb(pixels, profile if how.srgb else None)


def _from_pillow(
    image: Image.Image, factor: int, how: Decoding, format_name: str | None = None
) -> np.ndarray:
    profile = image.info.get("icc_profile") if how.srgb else None
    if image.mode[0] in "IF":
        return pixels_in_srgb(_finish(_deep(image, format_name), factor), profile)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.mode == "CMYK":
        image = in_srgb(image, profile)
    if image.has_transparency_data:
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        sample = layer.resize(
            (min(layer.width, 256), min(layer.height, 256)), Image.Resampling.NEAREST
        )
        image = Image.new(
            mode, image.size, "white" if ground_of(np.asarray(sample) / 255) else "black"
        )
        image.paste(layer, mask=layer)
    elif image.mode != mode:
        image = image.convert(mode)
    return np.asarray(in_srgb(image.reduce(factor) if factor > 1 else image, profile))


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
        return _from_pillow(Image.fromarray(pixels), factor, Decoding())
    if not opaque:
        return _finish(flatten(pixels), factor)
    if pixels.ndim == 3:
        return np.stack([_finish(pixels[..., channel], factor) for channel in range(3)], axis=-1)
    return np.asarray(Image.fromarray(pixels).reduce(factor))
