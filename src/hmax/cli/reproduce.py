"""hmax reproduce."""

from pathlib import Path
from typing import Annotated

import typer

from hmax.cli import options, show
from hmax.cli.evaluate import Classes, Splits, Test, check_lists, conclude
from hmax.cli.features import Scheduler
from hmax.cli.reproduce_hashing import hashing

app = typer.Typer(help="Run the experiments of a paper.", no_args_is_help=True)
app.command(cls=options.Command)(hashing)


@app.command(cls=options.Command)
def cooccurrence(
    paths: Classes,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ],
    train: Annotated[
        int, typer.Option(min=2, metavar="N", help="Training images in each class.")
    ] = 30,
    test: Test = None,
    splits: Splits = 8,
    min_images: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Use only classes this large; 200 for the paper's Caltech-256."
        ),
    ] = 0,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    device: options.Device = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute table 1 and figure 4 of Jalali et al.

    The last row is the choice of blocks and classifier that wins on validation within the
    training images. Run the command again to go on after an interruption.
    """
    from hmax.experiments.cooccurrence.report import FILES
    from hmax.experiments.cooccurrence.run import reproduce_cooccurrence
    from hmax.images.find import find_images

    found = find_images(paths)
    show.skipped(found)
    check_lists(output, FILES, paths)
    with show.progress("Testing") as progress:
        table, left_out = reproduce_cooccurrence(
            found.sources,
            output,
            train=train,
            test=test,
            splits=splits,
            seed=seed or 0,
            least=min_images,
            parameters=options.parameters(settings),
            n_jobs=jobs,
            device=device,
            scheduler=scheduler,
            progress=progress,
        )
    print(f"{'method':27}{'accuracy':>9}{'std':>6}{'published':>11}")
    for row in table:
        print(f"{row.method:27}{row.accuracy:8.1f}%{row.std:6.1f}{row.published or '':>11}")
    conclude(left_out, output / "table1.csv")
