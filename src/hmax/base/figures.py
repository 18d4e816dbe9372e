"""The look of every plot, and the files that experiments write."""

import csv
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from matplotlib import rc_context, rcsetup
from matplotlib.axes import Axes
from matplotlib.category import StrCategoryLocator
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from hmax.base.fonts import drawable, fonts_for
from hmax.base.output import replacing
from hmax.base.text import spreadsheet_text

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
_NAMED_TICKS = FixedLocator, StrCategoryLocator
_STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS, marker=list("os^Dvp*")),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "savefig.dpi": 130,
}


@contextmanager
def figure(target: Path | IO[bytes], width: float = 6.4, height: float = 4.2) -> Iterator[Figure]:
    """Give a figure, sized in inches, and save it at the end: to a path, or as PNG to a file.

    Pass users' text through `plot_text`.
    """
    with rc_context(_STYLE):
        drawing = Figure((width, height), layout="constrained")
        yield drawing
        _add_fonts(drawing)
        if isinstance(target, Path):
            with replacing(target) as draft:
                drawing.savefig(draft)
        else:
            drawing.savefig(target, format="png")


def plot_text(text: str) -> str:
    """One line that Matplotlib can draw, and does not take for mathematics."""
    return drawable(text).replace("$", r"\$")


def _add_fonts(drawing: Figure) -> None:
    """Let all text fall back on the fonts that any of it needs."""
    labels = [
        label
        for axes in drawing.axes
        for axis in (axes.xaxis, axes.yaxis)
        if isinstance(axis.get_major_locator(), _NAMED_TICKS)
        for label in axis.get_ticklabels()
    ]
    texts = [*labels, *drawing.findobj(Text)]
    if families := [*map(_family, fonts_for("".join(text.get_text() for text in texts)))]:
        for text in texts:
            text.set_fontfamily([*text.get_fontfamily(), *families])


@cache
def _family(file: str) -> str:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # about missing weights
    fontManager.addfont(file)
    return FT2Font(file).family_name


def picture(axes: Axes, image: np.ndarray, title: str = "", caption: str = "") -> None:
    """Show a decoded image in a thin frame."""
    axes.set_axis_on()
    axes.imshow(image, cmap="gray", vmin=0, vmax=255 if image.dtype == np.uint8 else 1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#cccccc")
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(caption, fontsize=9)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table whose text stays text in a spreadsheet. None is an empty cell."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        for row in (columns, *rows):
            writer.writerow(spreadsheet_text(x) if isinstance(x, str) else x for x in row)
