"""Read the PNG, PPM and JPEG 2000 files whose samples Pillow would cut to 8 bits."""

from typing import IO, Any

import numpy as np

from hmax.images.pixels import from_array


def deep_colour(image: Any, file: IO[bytes]) -> np.ndarray | None:
    """The pixels of a file that Pillow has opened, if they have several deep channels."""
    if image.mode not in ("RGB", "RGBA", "LA") or not image.tile:
        return None
    codec, _, start, details = image.tile[0]
    if codec == "ppm" and (white := details[1]) > 255:
        file.seek(start)
        samples = np.frombuffer(file.read(6 * image.width * image.height), ">u2")
        return from_array(samples.reshape(image.height, -1, 3) / np.float32(white))
    if image.format == "PNG" and ";16" in details:
        from imagecodecs import png_decode

        file.seek(0)
        return from_array(png_decode(file.read()))
    if image.format == "JPEG2000" and _jpeg2000_bits(file) == 16:
        from imagecodecs import jpeg2k_decode

        file.seek(0)
        return from_array(jpeg2k_decode(file.read()))
    return None


def _jpeg2000_bits(file: IO[bytes]) -> int:
    """The depth of the first component, from the marker SIZ at the start of the code stream."""
    file.seek(0)
    start = file.read(2**16)
    place = start.find(b"\xff\x4f\xff\x51")
    return start[place + 42] + 1 if 0 <= place < len(start) - 42 else 0
