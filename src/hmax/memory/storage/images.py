"""The copy of an image that a memory keeps, and the fingerprints by which it knows the image."""

import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from hmax.base.errors import ImageError
from hmax.images.boxes import Edges, Region
from hmax.images.decode import Decoding, ImageLike, decode, full_size
from hmax.images.metadata import JPEG, PNG, without_metadata
from hmax.images.pixels import to_uint8

#: A larger image is halved as often as leaves its short edge at least this long.
EDGE = 256
_MOST_VERBATIM_BYTES = 2**18
_MOST_LOSSLESS_PIXELS = 2**17
_LONGEST_JPEG = 65500
_AS_STORED = Decoding(srgb=False)


class StoredImage(NamedTuple):
    """A PNG or JPEG file, and the digests of the pixels before and after encoding."""

    data: bytes
    digests: tuple[bytes, ...]


def fingerprint(pixels: np.ndarray, box: Edges | None = None) -> bytes:
    """A digest of decoded pixels, whether they came as integers or as floats, and of any box."""
    samples = _samples(pixels)
    digest = hashlib.sha256(repr(samples.shape + (box or ())).encode())
    digest.update(samples.data)
    return digest.digest()[:16]


def make_copy(
    source: ImageLike, region: Region, digest: bytes, lossless: bool
) -> tuple[StoredImage, np.ndarray]:
    """Encode the pixels decoded from `source`, unless it is a small file that shows just them
    once its metadata are gone.

    Returns the copy and the pixels that it decodes to.
    """
    pixels = region.pixels
    if data := _verbatim(source, pixels):
        return StoredImage(data, (digest,)), pixels
    samples = _samples(pixels)
    if samples.dtype == np.uint16 and (samples.ndim == 2 or pixels.max() < 0.5):
        data = _png(samples)  # in 8 bits, dark colours would all be black
    elif (
        lossless
        or pixels.shape[0] * pixels.shape[1] <= _MOST_LOSSLESS_PIXELS
        or max(pixels.shape) > _LONGEST_JPEG
    ):
        data = _png(samples := to_uint8(pixels))
    else:
        file = io.BytesIO()
        Image.fromarray(to_uint8(pixels)).save(file, "JPEG", quality=95, subsampling=0)
        samples = decode(data := file.getvalue())
    return StoredImage(data, (digest, fingerprint(samples, region.box))), decode(samples)


def impersonal(copy: bytes) -> bytes:
    """A copy without the metadata that format 1 may have let through, showing the same picture."""
    if (bare := without_metadata(copy)) == copy:
        return copy
    pixels = decode(copy, _AS_STORED)
    return bare if np.array_equal(decode(bare), pixels) else _png(_samples(pixels))


def suffix(data: bytes) -> str:
    """The file name ending of a copy."""
    return ".jpg" if data.startswith(JPEG) else ".png"


def _samples(pixels: np.ndarray) -> np.ndarray:
    """Pixels as 8-bit integers if that loses nothing, or else as 16-bit."""
    if pixels.dtype.kind != "f":
        return pixels
    deep = np.rint(pixels * 65535).astype(np.uint16)
    return deep if (deep % 257).any() else to_uint8(pixels)


def _verbatim(source: ImageLike, pixels: np.ndarray) -> bytes | None:
    if isinstance(source, str | os.PathLike):
        with suppress(OSError):  # the file may have gone since it was decoded
            path = Path(source)
            source = path.read_bytes() if 0 < path.stat().st_size <= _MOST_VERBATIM_BYTES else b""
    if not isinstance(source, bytes) or not source.startswith((JPEG, PNG)):
        return None
    if len(source) > _MOST_VERBATIM_BYTES or min(pixels.shape[:2]) >= 2 * EDGE:
        return None
    if full_size(source, pixels) != pixels.shape[1::-1]:
        return None
    if (bare := without_metadata(source)) == source:
        return source
    with suppress(ImageError):
        shown = decode(bare)
        return bare if shown.dtype == pixels.dtype and np.array_equal(shown, pixels) else None
    return None


def _png(samples: np.ndarray) -> bytes:
    if samples.dtype == np.uint16 and samples.ndim == 3:  # which Pillow cannot write
        from imagecodecs import png_encode

        return bytes(png_encode(samples, level=1))
    file = io.BytesIO()
    Image.fromarray(samples).save(file, "PNG", compress_level=1)
    return file.getvalue()
