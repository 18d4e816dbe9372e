"""hmax reproduce hashing."""

from pathlib import Path
from typing import Annotated

import typer

from hmax.base.text import counted
from hmax.cli import show
from hmax.cli.features import finish
from hmax.cli.options import Jobs, Seed


def hashing(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The folder of ALOI or COIL-100.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ],
    splits: Annotated[
        int, typer.Option(min=1, metavar="N", help="Repeats, each with a new dictionary.")
    ] = 5,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Redraw figures 2 to 5 of Lee, Tsai and Chen.

    Each figure comes with a CSV file. A data set without images in other light gets simulated
    light. Run the command again to go on after an interruption.
    """
    from hmax.experiments.hashing.run import reproduce_hashing

    with show.progress("Testing") as progress:
        report = reproduce_hashing(
            path, output, repeats=splits, seed=seed or 0, n_jobs=jobs, progress=progress
        )
    if report.unused:
        show.message(
            f"Left out {counted(len(report.unused), 'image')} with another kind of name or of an "
            f"object that lacks a taught view (such as {report.unused[0]})."
        )
    finish(f"Wrote the figures and their CSV files to {output}.", report.errors)
