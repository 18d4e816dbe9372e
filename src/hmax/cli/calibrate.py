"""`hmax calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hmax
from hmax.base.errors import HmaxError
from hmax.base.text import counted
from hmax.cli import options, show
from hmax.cli.rows import Format, FormatOption, write_rows

if TYPE_CHECKING:
    from hmax.memory.results import Calibration


def calibrate(
    memory: options.MemoryPath,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH", help="Photos that were not taught: a subfolder a label, or a CSV list."
        ),
    ] = None,
    wrong: Annotated[
        float, typer.Option(metavar="PERCENT", help="The share of wrong names that you accept.")
    ] = 1.0,
    strangers: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Photos of things that are not taught.")
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the default threshold.")
    ] = False,
    format: FormatOption = Format.TABLE,
    jobs: options.Jobs = None,
) -> None:
    """Set the threshold from photos of your own.

    It finds the threshold that keeps wrong names to the wanted share, says what that costs and how
    sure it is, and stores it in the memory. Nothing is taught.
    """
    if reset == (path is not None) or (reset and strangers):
        raise HmaxError("Give either labelled photos to calibrate on, or --reset.")
    with hmax.Memory(memory, create=False, n_jobs=jobs) as opened:
        if path is None:
            opened.threshold = None
            show.message(f"The threshold is the default, {opened.threshold:g}.")
            return
        with show.progress("Calibrating") as progress:
            found = opened.calibrate(path, wrong=wrong, strangers=strangers, progress=progress)
    rows = [
        (name, threshold, *(share and round(share, 1) for share in (*shares[:3], shares[4])))
        for name, (threshold, *shares) in (("before", found.before), ("now", found.now))
    ]
    write_rows(format, ("when", "threshold", "right", "wrong", "unknown", "strangers_named"), rows)
    _explain(found, wrong)
    if found.errors:
        raise typer.Exit(1)


def _explain(found: "Calibration", wanted: float) -> None:
    now = found.now
    for error in found.errors:
        show.error(error)
    if found.left_out:
        show.message(f"Left out {counted(found.left_out, 'photo')} taught already or repeated.")
    if untaught := found.untaught_labels:
        show.message(
            f"Took the photos of {counted(len(untaught), 'untaught label')} for strangers, "
            f"such as '{untaught[0]}'."
        )
    show.message(
        f"Stored the threshold {now.threshold:g}. Of {counted(found.n_photos, 'photo')}, "
        f"{now.right:.1f}% are named rightly, {now.wrong:.1f}% wrongly, and {now.unknown:.1f}% "
        f"are unknown. With 95% confidence, at most {now.wrong_at_most:.1f}% of such photos "
        "get a wrong name."
    )
    if found.n_strangers:
        show.message(
            f"Of {counted(found.n_strangers, 'stranger')}, {now.strangers_named:.1f}% are named; "
            f"with 95% confidence, at most {now.strangers_at_most:.1f}%."
        )
    else:
        show.message("Things that are not taught were not tried; give some with --strangers.")
    if min(found.n_photos, found.n_strangers or found.n_photos) < (needed := 100 / wanted - 1):
        show.message(
            f"To vouch for {wanted:g}% takes {needed:,.0f} photos or more, and as many of any "
            "strangers; so the threshold is no lower than the default."
        )
