"""hmax evaluate, and what it shares with the reproductions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hmax.base.text import counted
from hmax.cli import options, show
from hmax.cli.features import Scheduler

if TYPE_CHECKING:
    from hmax.experiments.labelled import LeftOut

Classes = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH", help="A folder with a subfolder for each class, or a CSV of path,label."
    ),
]
Test = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Test at most this many of each class (default: all)."),
]
Splits = Annotated[int, typer.Option(min=1, metavar="N", help="Random splits to average over.")]
_NAMED = 12


def evaluate(
    paths: Classes,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write CSV files and report.html here."),
    ] = None,
    test_set: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Teach all the images, and test on these labelled ones."),
    ] = None,
    presets: Annotated[
        list[str] | None,
        typer.Option("--preset", metavar="P", help="The model (default plus). Repeat to compare."),
    ] = None,
    train: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Images taught in each class (default: about half)."),
    ] = None,
    test: Test = None,
    splits: Splits = 5,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    dictionary: options.DictionaryFile = None,
    jobs: options.Jobs = None,
    device: options.Device = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure accuracy on your own labelled images.

    Each split teaches some images of every class and tests the others, with near copies on one
    side. Photos from another day, as --test-set, tell more. With -o, the report adds right, wrong
    and unknown against the threshold, accuracy by class, a learning curve, the most confused pairs
    and how well strangers are refused; run the command again to go on after an interruption.
    """
    from hmax.cortex.presets import DEFAULT_PRESET
    from hmax.experiments.evaluation import report, run
    from hmax.images.find import find_images

    found = find_images(paths, boxed=True)
    show.skipped(found)
    held_out = find_images([test_set] if test_set else [], boxed=True)
    show.skipped(held_out)
    check_lists(output, report.FILES, [*paths, test_set] if test_set else paths)
    with show.progress("Evaluating") as progress:
        evaluation = run.evaluate(
            found.sources,
            output,
            test_set=held_out.sources,
            presets=",".join(presets or [DEFAULT_PRESET]).split(","),
            parameters=options.parameters(settings),
            dictionary=dictionary,
            train=train,
            test=test,
            splits=splits,
            seed=seed or 0,
            n_jobs=jobs,
            device=device,
            scheduler=scheduler,
            progress=progress,
        )
    print(
        f"{'preset':8}{'accuracy':>9}{'std':>6}{'unknown':>9}{'classes':>9}{'taught':>8}{'wrong':>8}"
    )
    for row in evaluation.summary():
        figures = f"{row.accuracy:8.1f}%{row.std:6.1f}{row.refused:8.1f}%"
        print(f"{row.preset:8}{figures}{row.classes:9}{row.train:8}{row.wrong:7.1f}%")
    if remark := report.remark(evaluation):
        show.message(remark)
    conclude(evaluation.data.left_out, output and output / "report.html")


def check_lists(output: Path | None, names: Sequence[str], paths: Sequence[Path]) -> None:
    """Refuse a folder in which one of the files `names` would replace an input list."""
    from hmax.base.output import check_output

    for file in [output / name for name in names] if output else []:
        check_output(file, paths)


def conclude(left_out: Sequence["LeftOut"], written: Path | None) -> None:
    """Say what took no part and where the results are; exit with 1 if an image was unreadable."""
    from hmax.experiments.labelled import CONFLICT, COPY, SMALL, UNREADABLE

    def of(kind: str) -> list["LeftOut"]:
        return [one for one in left_out if one.kind == kind]

    for one in of(UNREADABLE):
        show.error(one.reason)
    for one in of(CONFLICT):
        show.message(f"Left out {one.name}. {one.reason}")
    if copies := of(COPY):
        show.message(
            f"Left out {counted(len(copies), 'repeated image')}, such as {copies[0].name}."
        )
    if small := [one.name for one in of(SMALL)]:
        more = f" and {len(small) - _NAMED:,} more" if written and len(small) > _NAMED else ""
        show.message(
            f"Too small for the split: {', '.join(small[: _NAMED if more else None])}{more}."
        )
    if written:
        show.message(f"Wrote {written} and the files beside it.")
    if of(UNREADABLE):
        raise typer.Exit(1)
