"""The copy of an image that a memory keeps, and the fingerprints by which it knows the image."""

import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from hmax.images.boxes import Edges, Region
from hmax.images.decode import ImageLike, decode
from hmax.images.pixels import to_uint8

#: A larger image is halved as often as leaves its short edge at least this long.
EDGE = 256
_MOST_VERBATIM_BYTES = 2**18
_MOST_LOSSLESS_PIXELS = 2**17
_LONGEST_JPEG = 65500
_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG"
# A file with any other metadata, such as the place of a photo, is not kept as it is.
_IMPERSONAL = {"jfif", "jfif_version", "jfif_unit", "jfif_density", "progressive", "progression"}
_IMPERSONAL |= {"dpi", "aspect", "gamma", "srgb", "chromaticity", "interlace"}


class Copy(NamedTuple):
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
) -> tuple[Copy, np.ndarray]:
    """Encode the pixels decoded from `source`, unless it is a small file that holds just them.

    Returns the copy and the pixels that it decodes to.
    """
    pixels = region.pixels
    if data := _verbatim(source, pixels):
        return Copy(data, (digest,)), pixels
    samples = _samples(pixels)
    deep_grey = samples.dtype == np.uint16 and samples.ndim == 2
    image = Image.fromarray(samples if deep_grey else to_uint8(pixels))
    file = io.BytesIO()
    small = image.width * image.height <= _MOST_LOSSLESS_PIXELS
    if lossless or deep_grey or small or max(image.size) > _LONGEST_JPEG:
        image.save(file, "PNG", compress_level=1)
        kept = np.asarray(image)
    else:
        image.save(file, "JPEG", quality=95, subsampling=0)
        kept = decode(file.getvalue())
    return Copy(file.getvalue(), (digest, fingerprint(kept, region.box))), decode(kept)


def suffix(data: bytes) -> str:
    """The file name ending of a copy."""
    return ".jpg" if data.startswith(_JPEG) else ".png"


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
    if not isinstance(source, bytes) or not source.startswith((_JPEG, _PNG)):
        return None
    if len(source) > _MOST_VERBATIM_BYTES or min(pixels.shape[:2]) >= 2 * EDGE:
        return None
    header = (JpegImageFile if source.startswith(_JPEG) else PngImageFile)(io.BytesIO(source))
    plain = header.size == pixels.shape[1::-1] and _IMPERSONAL.issuperset(header.info)
    return source if plain else None
