"""`hmax list`."""

from typing import Annotated

import typer

import hmax
from hmax.base.text import counted
from hmax.cli import options, show
from hmax.cli.rows import SIDES, Format, FormatOption, write_rows


def list_(
    memory: options.MemoryPath,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only the labels that contain this text.")
    ] = "",
    examples: Annotated[
        bool, typer.Option("--examples", help="List each example, with its id.")
    ] = False,
    backgrounds: Annotated[
        bool, typer.Option("--backgrounds", help="List the photos of no object, with their ids.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the objects that a memory knows.

    Each label is shown with its number of examples. The threshold in force follows on stderr.
    """
    with hmax.Memory(memory, create=False) as opened:
        objects, empty, threshold = opened.objects(search), opened.backgrounds(), opened.threshold
        labels = {one.label for one in objects}
        listed = [one for one in opened.examples() if one.label in labels] if examples else []
    if examples or backgrounds:
        listed += empty * backgrounds
        sides = SIDES * any(one.box for one in listed)
        rows = [(one.id, one.name, one.label, *(one.box or [None] * len(sides))) for one in listed]
        write_rows(format, ("id", "path", "label", *sides), rows)
    else:
        write_rows(format, ("label", "examples"), [(one.label, one.count) for one in objects])
    if format is Format.TABLE:
        counts = counted(len(objects), "object"), counted(sum(o.count for o in objects), "example")
        show.message(f"{', '.join([*counts, *[counted(len(empty), 'background')] * bool(empty)])}.")
    show.message(f"The threshold is {threshold:g}.")
