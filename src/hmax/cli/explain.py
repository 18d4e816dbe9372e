"""`hmax explain`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import hmax
from hmax.base.errors import HmaxError
from hmax.base.output import check_output
from hmax.cli import options, show

_SUFFIXES = (".png", ".pdf", ".svg")


class View(StrEnum):
    """What the picture shows."""

    ANSWER = "answer"
    LAYERS = "layers"


def explain(
    memory: options.MemoryPath,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image to explain.")],
    output: options.Output,
    view: Annotated[View, typer.Option(help="The evidence, or the layers.")] = View.ANSWER,
) -> None:
    """Draw why an image gets its answer.

    The picture shows the parts of the image that spoke for the answer, the nearest examples,
    the runner-up and the share of each cue. OUT ends in .png, .pdf or .svg.

    \b
      hmax explain things.hmax new.jpg -o why.png
      hmax explain things.hmax new.jpg -o layers.png --view layers
    """
    with hmax.Memory(memory, create=False) as opened:
        check_output(output, [image, *_taught_from(opened, output)])
        if output.suffix.lower() not in _SUFFIXES:
            raise HmaxError(f"Cannot draw into '{output}'; end its name in {', '.join(_SUFFIXES)}.")
        explanation = opened.explain(image)
    explanation.save(output, view=view.value)
    show.message(f"Wrote {output}.")


def _taught_from(memory: "hmax.Memory", output: Path) -> list[str]:
    """The photos of the memory that have the output's name, so that a slip cannot destroy one."""
    if not output.exists():
        return []
    return [example.name for example in memory.examples() if example.name.endswith(output.name)]
