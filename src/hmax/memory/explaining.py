"""Why an image gets its answer."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from hmax.association.activity import Column
from hmax.association.linear import Linear
from hmax.base.errors import HmaxError
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.cortex.tracing import trace
from hmax.images.decode import ImageLike, decode
from hmax.memory.answering import EMPTY, Answering, query_of
from hmax.memory.eye import Eye
from hmax.memory.recall import Recall
from hmax.memory.results import Result
from hmax.memory.second_look import Look

_NEAREST, _GRID = 3, 5


class Neighbour(NamedTuple):
    """A taught example: its label, its source name and its decoded image."""

    label: str
    name: str
    image: np.ndarray


@dataclass(frozen=True, eq=False)
class Explanation:
    """The evidence for the best match of `result`, which is what came closest if it is unknown.

    `maps` (H, W) lie over `image`, one for each kind of feature. Where the score is `traced`,
    `baseline` and the maps add up to `evidence`, the raw score: `weights` · the features.
    Otherwise there is one map, of how far the log odds fall when a part of the image is hidden.
    """

    result: Result
    image: np.ndarray
    maps: dict[str, np.ndarray]
    baseline: float
    evidence: float
    weights: np.ndarray | None
    nearest: list[Neighbour]
    runner_up: Neighbour | None
    columns: list[Column]
    model: Model | None

    @property
    def traced(self) -> bool:
        """Whether the maps are the real terms of a linear score."""
        return self.weights is not None

    @property
    def heat(self) -> np.ndarray:
        """(H, W): what each pixel adds for the best match, or takes from it."""
        return np.sum(list(self.maps.values()), axis=0)

    @property
    def shares(self) -> dict[str, float]:
        """What each kind of feature adds."""
        return {kind: float(values.sum()) for kind, values in self.maps.items()}

    def save(self, target: str | os.PathLike[str] | IO[bytes], view: str = "answer") -> None:
        """Draw the "answer" or the "layers", to a path or as PNG to a binary file."""
        from hmax.base.figures import figure
        from hmax.memory import answer_picture, layer_picture

        views = {"answer": answer_picture, "layers": layer_picture}
        if view not in views:
            raise HmaxError(f"There is no view {view!r}; choose answer or layers.")
        place = Path(target) if isinstance(target, str | os.PathLike) else target
        with figure(place, *views[view].SIZE) as drawing:
            views[view].draw(drawing, self)


def explain(recall: Recall, image: ImageLike) -> Explanation:
    """Explain the answer that `recognize` gives by default."""
    answering, store = Answering(recall), recall.store
    pixels = decode(image, recall.eye().decode_edge)
    with store.reading():
        eye = recall.eye()
        look = answering.look(query_of(eye, pixels))
        if look is None:
            raise HmaxError(EMPTY)
        if prepare := answering.second_look(look, pixels):
            look = prepare().reconsider(look, answering.ask)
        result, pixels = answering.result(look), pixels if look.pixels is None else look.pixels
        model = eye.model if isinstance(eye.model, Model) else None
        network, readout = model and model.network, look.readout
        column = int(np.searchsorted(readout.examples.classes, look.answer.labels[0]))

        def neighbour(example_id: int) -> Neighbour:
            example = store.example(example_id)
            return Neighbour(example.label, example.name, decode(store.image(example_id), 128))

        if model and isinstance(network, Plus) and isinstance(readout, Linear):
            weights = readout.full_weights(np.array([column]))[0]
            maps, baseline = trace(network, model.dictionary, pixels, weights)
            evidence = float(weights @ look.query["features"])
        else:
            maps, baseline = {"hiding": _by_hiding(eye, look, pixels)}, 0.0
            evidence, weights = _log_odds(result.score), None
        return Explanation(
            result,
            pixels,
            maps,
            baseline,
            evidence,
            weights,
            [neighbour(example_id) for example_id in _nearest(look, column)],
            neighbour(result.matches[1].example_id) if result.matches[1:] else None,
            readout.activity(look.query),
            model,
        )


def _nearest(look: Look, column: int) -> list[int]:
    """The ids of the examples of the best match that lie nearest the query."""
    readout, rows = look.readout, look.answer.rows[:1]
    if isinstance(readout, Linear):
        unit = readout.gallery.unit(readout.reduce(look.query["features"]))
        rows = readout.gallery.nearest(readout.examples, column, unit, 3 * _NEAREST)[0]
    return list(dict.fromkeys(look.ids[rows].tolist()))[:_NEAREST]


def _by_hiding(eye: Eye, look: Look, pixels: np.ndarray) -> np.ndarray:
    """(H, W): the fall in log odds when each cell of a grid takes the image's mean colour."""
    (height, width), mean = pixels.shape[:2], pixels.mean(axis=(0, 1))

    def hidden(cell: int, short_edge: int | None) -> np.ndarray:
        (row, column), copy = divmod(cell, _GRID), pixels.copy()
        rows = slice(row * height // _GRID, (row + 1) * height // _GRID)
        copy[rows, column * width // _GRID : (column + 1) * width // _GRID] = mean
        return copy

    falls = np.zeros(_GRID**2, np.float32)
    for cell, query in eye.look(range(_GRID**2), hidden, None, None):
        if isinstance(query, Exception):
            raise query
        answer = look.readout.answer(query, 10, True)
        score = np.append(answer.scores[answer.labels == look.answer.labels[0]], answer.scores[-1])
        falls[cell] = _log_odds(look.answer.scores[0]) - _log_odds(score[0])
    grid = Image.fromarray(falls.reshape(_GRID, _GRID) * np.float32(_GRID**2 / (height * width)))
    return np.asarray(grid.resize((width, height), Image.Resampling.BILINEAR))


def _log_odds(score: float) -> float:
    return float(np.log((score + 1e-15) / (1 - score + 1e-15)))
