"""`hmax remove`."""

from typing import Annotated

import typer

import hmax
from hmax.base.text import counted
from hmax.cli import options, show


def remove(
    memory: options.MemoryPath,
    ids: Annotated[list[int], typer.Argument(metavar="ID", help="The images to erase.")],
) -> None:
    """Erase single examples or backgrounds from the memory.

    'hmax list --examples' and 'hmax list --backgrounds' show their ids. If one id is wrong,
    nothing is erased.
    """
    with hmax.Memory(memory, create=False) as opened:
        opened.remove(*ids)
    show.message(f"Removed {counted(len(set(ids)), 'image')}.")
