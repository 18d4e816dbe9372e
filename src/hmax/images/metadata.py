"""Keep of a PNG or JPEG file only what is known to be needed to show it."""

import re
from collections.abc import Iterator

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"
#: The pixels, and the numbers of a fixed size that give their resolution and gamma.
_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"pHYs", b"gAMA", b"cHRM", b"sRGB"}
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
#: A marker that is not a restart within the coded data.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
#: The frames, the tables and the scans.
_SEGMENTS = {*range(0xC0, 0xD0), 0xDA, 0xDB, 0xDC, 0xDD}
#: The two headers that say how colours are coded, at lengths that leave no room for a thumbnail.
_HEADERS = b"\xff\xe0\0\x10JFIF\0", b"\xff\xee\0\x0eAdobe"


def without_metadata(file: bytes) -> bytes:
    """The file with the same coded pixels and nothing else, wherever else anything stood."""
    return b"".join(_jpeg_segments(file) if file.startswith(JPEG) else _png_chunks(file))


def _png_chunks(file: bytes) -> Iterator[bytes]:
    yield file[: (start := 8)]
    while (kind := file[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 12 + int.from_bytes(file[start : start + 4])
        if kind in _CHUNKS:
            yield file[start:end]
        start = end
    yield _PNG_END


def _jpeg_segments(file: bytes) -> Iterator[bytes]:
    yield file[:2]
    marker = _MARKER.search(file, 2)
    while marker and (kind := marker[0][1]) != 0xD9:
        start = marker.start()
        end = start + 2 + int.from_bytes(file[start + 2 : start + 4])
        marker = _MARKER.search(file, end)
        if kind == 0xDA:  # a scan's coded data run to the next marker
            end = marker.start() if marker else len(file)
        if kind in _SEGMENTS or file.startswith(_HEADERS, start):
            yield file[start:end]
    yield b"\xff\xd9"
