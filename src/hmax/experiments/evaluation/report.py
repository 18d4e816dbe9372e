"""An evaluation as CSV files, and as one page that loads nothing from elsewhere."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hmax.base.figures import figure, write_csv
from hmax.base.output import replacing
from hmax.base.text import counted, terminal_text
from hmax.experiments.evaluation.scores import (
    ClassScore,
    Confusion,
    Evaluation,
    Outcome,
    Point,
    Rejection,
    Summary,
)
from hmax.experiments.labelled import LeftOut
from hmax.images.decode import decode
from hmax.images.pixels import to_uint8
from hmax.memory.settings import THRESHOLD

FILES = (
    *("summary.csv", "classes.csv", "curve.csv", "confusions.csv", "unknown.csv", "left_out.csv"),
    *("thresholds.csv", "report.html"),
)
_PAIRS, _PICTURES, _THUMBNAIL, _LISTED = 8, 3, 96, 200
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>hmax evaluation</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 54rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 .3rem } p { color: #444; margin: .3rem 0 .8rem }
div { overflow: auto; max-height: 70rem; margin-bottom: 1rem }
table { border-collapse: collapse }
th, td { padding: .3rem .8rem .3rem 0; text-align: left; border-bottom: 1px solid #e3e3e3 }
td { font-variant-numeric: tabular-nums } meter { width: 7rem; margin-right: .5rem }
img { max-width: 100% } td img { width: 72px; height: 72px; object-fit: contain; margin-right: 3px }
</style>"""


class _Html(str):
    """Markup of our own. All other text is escaped."""


def write(output: Path, evaluation: Evaluation) -> None:
    """Write `FILES` to the folder `output`."""
    paths = evaluation.data.paths
    confusions = [(*row[:-1], str(paths[row.images[0]])) for row in evaluation.confusions()]
    write_csv(output / "summary.csv", Summary._fields, evaluation.summary())
    write_csv(output / "classes.csv", ClassScore._fields, evaluation.classes())
    write_csv(output / "curve.csv", Point._fields, evaluation.curve())
    write_csv(output / "confusions.csv", (*Confusion._fields[:-1], "example"), confusions)
    write_csv(output / "unknown.csv", Rejection._fields, evaluation.rejection())
    write_csv(output / "thresholds.csv", Outcome._fields, evaluation.outcomes())
    write_csv(output / "left_out.csv", LeftOut._fields, evaluation.data.left_out)
    with replacing(output / "report.html") as draft:
        draft.write_text("\n".join([_HEAD, *_page(evaluation)]), encoding="utf-8")


def remark(evaluation: Evaluation) -> str:
    """What a reader should know about how the images were split, if anything."""
    data, (_, _, near_copies, unbroken), said = evaluation.data, evaluation.plan, []
    if data.held_out.any():
        said.append(f"The test set has {counted(int(data.held_out.sum()), 'image')}.")
        said += [
            f"Of those whose class is not taught, {row.preset} names {row.strangers_named:.1f}%."
            for row in evaluation.outcomes([THRESHOLD])
            if row.strangers_named is not None
        ]
    if near_copies:
        said.append(f"{near_copies:,} images have near copies, which stay on one side of a split.")
    if unbroken:
        said.append(
            f"But in {len(unbroken):,} of the classes, such as '{unbroken[0]}', all images are one "
            "chain of near copies, which was cut in two; for a true figure, give a --test-set."
        )
    return " ".join(said)


def _page(evaluation: Evaluation) -> Iterator[str]:
    data, summary = evaluation.data, list(evaluation.summary())
    yield (
        f"<h1>Evaluation</h1><p>{counted(len(data.paths), 'image')} in {len(data.labels):,} "
        f"classes, up to {evaluation.plan.train} of each class taught, "
        f"{counted(summary[0].splits, 'split')}. {escape(terminal_text(remark(evaluation)))} "
        "Accuracy is that of the best match, as the mean over classes, ± its standard deviation "
        "over splits.</p>"
    )
    yield _table(
        ("Preset", "Accuracy, %", "Answered as unknown, %", "Named wrongly, %"),
        [
            (r.preset, _bar(r.accuracy, r.std), f"{r.refused:.1f}", f"{r.wrong:.1f}")
            for r in summary
        ],
    )
    yield (
        f"<h2>Right, wrong and unknown</h2><p>The upright line is the default threshold, "
        f"{THRESHOLD}. <code>hmax calibrate</code> sets another.</p>"
    )
    for preset in evaluation.results:
        yield _plot(partial(_draw_outcomes, preset), evaluation, "Answers against the threshold")
    yield "<h2>Learning curve</h2>" + _plot(_draw_curve, evaluation, "Accuracy by taught images")
    yield (
        "<h2>Unknown objects</h2><p>Only half of the classes are taught here, and all are tested. "
        "The table and the dots are at the default threshold; the lines are at every other.</p>"
    )
    yield _table(
        ("Preset", "Taught classes named rightly, %", "Others refused, %", "Area under ROC curve"),
        [(name, f"{a:.1f}", f"{b:.1f}", f"{c:.3f}") for name, a, b, c in evaluation.rejection()],
    )
    yield _plot(_draw_rejection, evaluation, "Named rightly against strangers refused")
    confusions = list(evaluation.confusions())
    for preset in evaluation.results:
        yield f"<h2>Most confused pairs: {escape(preset)}</h2>"
        yield _pairs(evaluation, [row for row in confusions if row.preset == preset][:_PAIRS])
    yield "<h2>Accuracy by class, worst first</h2>" + _classes(evaluation)
    if data.left_out:
        yield "<h2>Left out</h2><p>The whole list is in left_out.csv.</p>"
        yield _table(("Kind", "Name", "Reason"), islice(reversed(data.left_out), _LISTED))


def _pairs(evaluation: Evaluation, confusions: list[Confusion]) -> str:
    data = evaluation.data

    def pictures(images: Iterable[int]) -> _Html:
        return _Html("".join(_thumbnail(data.paths[i]) for i in islice(images, _PICTURES)))

    rows = [
        (
            *(row.label, pictures(row.images), row.answer),
            pictures(np.flatnonzero(data.columns == data.labels.index(row.answer))),
            f"{row.share:.0f}",
        )
        for row in confusions
    ]
    heads = "Class", "Mistaken images", "Taken for", "Images of that class", "% of tests"
    return _table(heads, rows) if rows else "<p>There were no mistakes.</p>"


def _classes(evaluation: Evaluation) -> str:
    scores, count = list(evaluation.classes()), len(evaluation.measured)
    classes = sorted((scores[i::count] for i in range(count)), key=lambda rows: rows[0].accuracy)
    return _table(
        ("Class", *(f"{preset}, %" for preset in evaluation.results)),
        [(rows[0].label, *(_bar(row.accuracy, row.std) for row in rows)) for rows in classes],
    )


def _draw_outcomes(preset: str, axes: Any, evaluation: Evaluation) -> None:
    _, thresholds, *shares = zip(
        *(r for r in evaluation.outcomes() if r.preset == preset), strict=True
    )
    names = "Named rightly", "Named wrongly", "Unknown", "Strangers named"
    for name, values in zip(names, shares, strict=True):
        if values[0] is not None:
            axes.plot(thresholds, values, marker="", label=name)
    axes.axvline(THRESHOLD, color="grey", linewidth=0.8)
    axes.set(title=preset, xlabel="Threshold", ylabel="Tests, %", xlim=(0, 1), ylim=(0, 103))


def _draw_curve(axes: Any, evaluation: Evaluation) -> None:
    for preset in evaluation.results:
        points = [point for point in evaluation.curve() if point.preset == preset]
        _, sizes, accuracy, spread = zip(*points, strict=True)
        axes.errorbar(sizes, accuracy, spread, capsize=3, label=preset)
    axes.set(xlabel="Taught images per class", ylabel="Accuracy, %", xscale="log", ylim=(0, 103))
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()


def _draw_rejection(axes: Any, evaluation: Evaluation) -> None:
    for row in evaluation.rejection():
        splits = map(evaluation.open_set, evaluation.results[row.preset])
        known, right, scores = map(np.concatenate, zip(*splits, strict=True))
        named = scores >= np.append(np.quantile(scores, np.linspace(0, 1, 200)), 2)[:, None]
        refused, rightly = (~named)[:, ~known].mean(axis=1), (named & right)[:, known].mean(axis=1)
        (line,) = axes.plot(100 * refused, 100 * rightly, marker="", label=row.preset)
        axes.plot(row.strangers_refused, row.named_rightly, "o", color=line.get_color(), zorder=3)
    axes.set(xlabel="Other classes refused, %", ylabel="Taught classes named rightly, %")
    axes.set(xlim=(-1, 102), ylim=(0, 103))


def _plot(draw: Callable[[Any, Evaluation], None], evaluation: Evaluation, title: str) -> _Html:
    file = io.BytesIO()
    with figure(file, 5.6, 3.3) as drawing:
        axes = drawing.subplots()
        draw(axes, evaluation)
        if axes.lines:
            axes.legend()
    return _image(file, "png", title)


def _thumbnail(path: Path) -> _Html:
    image, file = Image.fromarray(to_uint8(decode(path, _THUMBNAIL))), io.BytesIO()
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(file, "JPEG", quality=85)
    return _image(file, "jpeg", path.name)


def _image(file: io.BytesIO, kind: str, title: str) -> _Html:
    data, text = base64.b64encode(file.getvalue()).decode(), _text(title)
    return _Html(f'<img src="data:image/{kind};base64,{data}" alt="{text}" title="{text}">')


def _bar(value: float, spread: float) -> _Html:
    return _Html(f'<meter max="100" value="{value}"></meter>{value:.1f} ± {spread:.1f}')


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<div><table>{line('th', heads)}{''.join(line('td', r) for r in rows)}</table></div>"


def _text(cell: str) -> str:
    return cell if isinstance(cell, _Html) else escape(terminal_text(cell))
