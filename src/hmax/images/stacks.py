"""Tell the TIFF files that hold several pictures, without the import of tifffile for others."""

from contextlib import suppress
from pathlib import Path

from hmax.images.formats import TIFF


def is_tiff_stack(path: Path) -> bool:
    """Whether this is a TIFF file of several pictures. If it cannot be read, decoding says why."""
    if path.suffix.lower() not in TIFF.suffixes.split():
        return False
    from hmax.images.tiff import is_stack

    with suppress(Exception), path.open("rb") as file:
        return is_stack(file)
    return False
