"""Figures 2 to 5, and one more for the fused cues. Each has a CSV file of the same name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter

from hmax.association.schemes import SCHEMES
from hmax.base.figures import COLOURS, figure, write_csv
from hmax.experiments.hashing.comparison import BITS, PAPER
from hmax.experiments.hashing.points import Point
from hmax.experiments.hashing.repeat import SCALING, Neighbours
from hmax.experiments.hashing.turntable import BOTH, COLOUR, DIRECTION, VIEW
from hmax.images.decode import decode
from hmax.images.pixels import to_uint8

#: A query, and what each scheme finds for it.
Example: TypeAlias = tuple[Path, Neighbours]

_NAMES = {"exhaustive": "Exhaustive", "auto": "auto"} | {s: s.upper() for s in (*PAPER, "lsh")}
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")


def draw_all(points: list[Point], examples: list[Example], output: Path) -> None:
    """Write every figure that the points allow."""
    tests = {test.removeprefix("simulated "): test for test in {p.test for p in points}}
    _viewpoint(_where(points, test=VIEW), output / "figure2")
    if lights := [tests[name] for name in (COLOUR, DIRECTION) if name in tests]:
        _by_test(points, lights, _paper_curves, output / "figure3")
    _neighbours(examples, output / "figure4")
    _scaling(points, output / "figure5")
    every = [tests[name] for name in (VIEW, BOTH, COLOUR, DIRECTION) if name in tests]
    _by_test(points, every, _cue_curves, output / "fusion")


def _viewpoint(points: list[Point], stem: Path) -> None:
    with figure(stem.with_suffix(".png"), 10, 7.5) as drawing:
        drawing.suptitle("Untaught views; along a curve L runs from 1 to 50")
        panels = drawing.subplots(2, 2, sharex=True, sharey=True).flat
        for axes, scheme in zip(panels, (*PAPER, "lsh"), strict=True):
            if scheme == "cfsh":
                _curve(axes, _where(points, scheme=scheme), "S = 256 to 8")
            else:
                for bits in BITS:
                    _curve(axes, _where(points, scheme=scheme, bits=bits), f"K = {bits}")
            _finish(axes, points, _NAMES[scheme])
            axes.legend(loc="lower right")
    _save(stem, [point for point in points if not point.shortlist])


def _by_test(
    points: list[Point],
    tests: list[str],
    curves: Callable[[Axes, list[Point]], list[Point]],
    stem: Path,
) -> None:
    """One panel for each test, on which `curves` draws some of that test's points."""
    shown = []
    with figure(stem.with_suffix(".png"), 3.6 * len(tests) + 1.8, 4.2) as drawing:
        panels = drawing.subplots(1, len(tests), sharey=True, squeeze=False).flat
        for axes, test in zip(panels, tests, strict=True):
            own = _where(points, test=test)
            shown += curves(axes, own) + _finish(axes, own, _title(test))
        _legend(axes)
    _save(stem, shown)


def _paper_curves(axes: Axes, points: list[Point]) -> list[Point]:
    shown = []
    for scheme in ("lfsh", "gfsh"):
        shown += _curve(axes, _where(points, scheme=scheme, bits=7), f"{_NAMES[scheme]}, K = 7")
    return shown + _curve(axes, _where(points, scheme="cfsh"), "CFSH, S = 256 to 8")


def _cue_curves(axes: Axes, points: list[Point]) -> list[Point]:
    listed = [point for point in points if point.shortlist]
    for scheme in dict.fromkeys(point.scheme for point in listed):
        cue = scheme.removeprefix("auto").strip().replace("vector", "C2")
        _curve(
            axes, _where(listed, scheme=scheme), f"{cue} alone" if cue else "fused, list not cut"
        )
    return listed


def _scaling(points: list[Point], stem: Path) -> None:
    titles = {"accuracy": "Accuracy, %", "cost": "Cost: D × candidates", "saved": "Cost saved, %"}
    shown = []
    with figure(stem.with_suffix(".png"), 12, 3.8) as drawing:
        drawing.suptitle("K = 7, L = 20, S = 32")
        panels = drawing.subplots(1, 3)
        for scheme in (*PAPER, "auto", "exhaustive"):
            sizes = SCHEMES[scheme].parameters if scheme in SCHEMES else {}
            curve = _where(points, scheme=scheme, shortlist=None, **sizes)
            curve = sorted((p for p in curve if p.test in (SCALING, VIEW)), key=lambda p: p.objects)
            shown += curve
            for axes, measure in zip(panels, titles, strict=True):
                values = [getattr(point, measure) for point in curve]
                axes.plot([point.objects for point in curve], values, label=_NAMES[scheme])
                axes.set(xlabel="Objects taught", ylabel=titles[measure])
        panels[1].set_yscale("log")
        _legend(panels[0])
    _save(stem, shown)


def _neighbours(examples: list[Example], stem: Path) -> None:
    lines = [(query, name, found) for query, every in examples for name, found in every.items()]
    with figure(stem.with_suffix(".png"), 10, 0.85 * len(lines) + 0.5) as drawing:
        drawing.suptitle("The query (red) and its nearest candidates; its own object is in green")
        grid = drawing.subplots(len(lines), 11, squeeze=False)
        for row, (query, name, found) in zip(grid, lines, strict=True):
            for axes in row:
                axes.set_axis_off()
            row[0].text(-0.1, 0.5, _NAMES[name], ha="right", transform=row[0].transAxes)
            _picture(row[0], query, COLOURS[1])
            for axes, (path, own) in zip(row[1:], found, strict=False):
                _picture(axes, Path(path), COLOURS[2] if own else "none")
            if not found:
                row[1].text(0, 0.5, "The bucket is empty.")
    rows = (
        (query.name, name, rank, Path(path).name, own)
        for query, name, found in lines
        for rank, (path, own) in enumerate(found, 1)
    )
    write_csv(stem.with_suffix(".csv"), ("query", "scheme", "rank", "example", "same_object"), rows)


def _picture(axes: Axes, path: Path, frame: str) -> None:
    axes.imshow(to_uint8(decode(path, 96)), cmap="gray", vmin=0, vmax=255)
    box = Rectangle((0, 0), 1, 1, fill=False, ec=frame, lw=3, clip_on=False)
    axes.add_patch(box).set_transform(axes.transAxes)


def _curve(axes: Axes, points: list[Point], label: str) -> list[Point]:
    axes.plot([p.candidates for p in points], [p.accuracy for p in points], label=label)
    return points


def _finish(axes: Axes, points: list[Point], title: str) -> list[Point]:
    """Add `auto` and the exhaustive baseline, and return their points."""
    (auto,) = _where(points, scheme="auto", shortlist=None)
    (every,) = _where(points, scheme="exhaustive")
    axes.plot(auto.candidates, auto.accuracy, "*", color="black", markersize=12, label="auto")
    axes.axhline(every.accuracy, color="grey", linestyle="--", marker="", label="Exhaustive")
    axes.set(title=title, xscale="log", xlabel="Candidates compared", ylabel="Accuracy, %")
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.label_outer()
    return [auto, every]


def _legend(axes: Axes) -> None:
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def _title(test: str) -> str:
    plain = test.removeprefix("simulated ")
    return f"Changed {plain}" + ("" if plain == test else ", simulated")


def _where(points: Sequence[Point], **wanted: Any) -> list[Point]:
    return [p for p in points if all(getattr(p, name) == wanted[name] for name in wanted)]


def _save(stem: Path, points: list[Point]) -> None:
    write_csv(stem.with_suffix(".csv"), Point._fields, points)
