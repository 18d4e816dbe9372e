"""`hmax relabel`."""

from pathlib import Path
from typing import Annotated

import typer

import hmax
from hmax.base.errors import HmaxError
from hmax.base.text import counted
from hmax.cli import options, show


def relabel(
    memory: options.MemoryPath,
    label: Annotated[str | None, typer.Argument(metavar="LABEL", help="The right label.")] = None,
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="ID", help="The examples that should have it.")
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option("--from", metavar="CSV", help="A list with the columns id and label."),
    ] = None,
) -> None:
    """Move single examples to another label.

    'hmax list --examples' shows their ids. If one id is wrong, nothing is moved.

    \b
      hmax relabel things.hmax mug 12 13
      hmax relabel things.hmax --from corrected.csv
    """
    from hmax.images.lists import read_labels

    if table is not None and label is None:
        labels = read_labels(table)
    elif table is None and label is not None and ids:
        labels = dict.fromkeys(ids, label)
    else:
        raise HmaxError("Give either a label and the ids of its examples, or --from CSV.")
    with hmax.Memory(memory, create=False) as opened:
        moved = opened.relabel(labels)
    show.moves(moved)
    same = f"; {len(labels) - len(moved):,} had that label already" * (len(labels) > len(moved))
    show.message(f"Moved {counted(len(moved), 'example')}{same}.")
