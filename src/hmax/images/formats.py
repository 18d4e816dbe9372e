"""The file formats that are read, by suffix and by their first bytes."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    """A format's suffixes, how its files start, and what opens one as a Pillow image."""

    suffixes: str
    signature: re.Pattern[bytes]
    module: str
    reader: str


def _format(name: str, suffixes: str, signature: bytes, module: str | None = None) -> Format:
    pattern = re.compile(signature, re.DOTALL)
    return Format(suffixes, pattern, module or f"PIL.{name}ImagePlugin", f"{name}ImageFile")


FORMATS = (
    _format("Jpeg", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff")._replace(
        module="hmax.images.large_jpeg", reader="open_jpeg"
    ),
    _format("Png", ".png", rb"\x89PNG"),
    _format("WebP", ".webp", rb"RIFF....WEBP"),
    _format("Tiff", ".tif .tiff", rb"II[*+]\0|MM\0[*+]"),
    _format("Bmp", ".bmp", rb"BM"),
    _format("Gif", ".gif", rb"GIF8[79]a"),
    _format("Ppm", ".pgm .ppm .pbm .pnm .pfm", rb"P[1-6f]\s"),
    _format("Avif", ".avif", rb"....ftyp(....){0,6}avi[fs]"),
    _format("Heif", ".heic .heif .hif", rb"....ftyp(he[iv][cmsx]|m[is]f1)", "pillow_heif"),
    _format("Jpeg2K", ".jp2 .j2k", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
)
TIFF = FORMATS[3]
#: A camera's RAW file, of the kinds that its first bytes give away. Others are TIFF files.
RAW = re.compile(rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx |FOVb|\0MRM", re.DOTALL)
_RAW_NAMES = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mos mrw nef nrw orf pef raf rw2 sr2 srw x3f"
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_NAMES.split())
RAW_REFUSAL = "This is a camera RAW file, which is not read; export it as JPEG or TIFF."
FORMAT_NAMES = "JPEG, PNG, WebP, TIFF, BMP, GIF, PGM, PPM, AVIF, HEIC or JPEG 2000"
IMAGE_SUFFIXES = frozenset(suffix for known in FORMATS for suffix in known.suffixes.split())
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}
)
