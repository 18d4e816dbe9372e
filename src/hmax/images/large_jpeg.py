"""Open a JPEG file that has more pixels than Pillow allows, as those of some phones have.

Pillow's limit belongs to the whole program, and from Pillow 13 its JPEG reader applies it. So it is
raised only for such a file, and only while its header is read.
"""

import threading
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from hmax.images.pixels import check_size

#: The markers that start a frame, whose segment gives the size.
_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}
_lock = threading.Lock()


def open_jpeg(file: IO[bytes]) -> JpegImageFile:
    """As `JpegImageFile`, under hmax's limit on pixels in place of Pillow's."""
    width, height = _size(file)
    if width * height <= (Image.MAX_IMAGE_PIXELS or width * height) and not _lock.locked():
        return JpegImageFile(file)
    check_size(width, height)
    with _lock:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = usual and max(usual, width * height)
        try:
            return JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _size(file: IO[bytes]) -> tuple[int, int]:
    """The width and the height, or 1×1 if the segments before them are not well formed."""
    file.seek(2)
    while len(head := file.read(9)) == 9 and head[0] == 0xFF and head[1] not in _FRAMES:
        file.seek(int.from_bytes(head[2:4]) - 7, 1)
    file.seek(0)
    found = len(head) == 9 and head[0] == 0xFF
    return (int.from_bytes(head[7:]), int.from_bytes(head[5:7])) if found else (1, 1)
