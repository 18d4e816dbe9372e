"""Why an image gets its answer."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from hmax.association.activity import Column
from hmax.association.linear import Linear
from hmax.association.readout import Query, Readout
from hmax.base.errors import HmaxError
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.cortex.tracing import trace
from hmax.images.decode import Decoding, ImageLike, decode
from hmax.images.given import contents
from hmax.memory.evidence import by_all_parts
from hmax.memory.eye import Eye
from hmax.memory.matched_parts import MatchedParts, matched_parts
from hmax.memory.predict import EMPTY, Question, predict
from hmax.memory.recall import Recall
from hmax.memory.results import Result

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
    `parts` are those that agree on a pose of the best match, if any do.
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
    parts: MatchedParts | None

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
    store, image = recall.store, contents(image)
    with store.reading():
        eye = recall.eye()
        result, _, vectors, sight, _ = predict(recall, image, Question())
        if not result.matches or (readout := recall.readout()) is None:
            raise HmaxError(EMPTY)
        pixels = decode(sight.search.pixels if sight else image, eye.decoding)
        vectors, best = vectors or eye.vectors(pixels), result.matches[0]
        model = eye.model if isinstance(eye.model, Model) else None
        network, label = model and model.network, store.owner(best.label)
        column = int(np.searchsorted(readout.examples.classes, label))

        def neighbour(example_id: int) -> Neighbour:
            example = store.example(example_id)
            return Neighbour(example.label, example.name, decode(store.image(example_id), 128))

        if model and isinstance(network, Plus) and isinstance(readout, Linear):
            weights = readout.full_weights(np.array([column]))[0]
            maps, baseline = trace(network, model.dictionary, pixels, weights)
            evidence = float(weights @ vectors["features"])
        else:
            maps, baseline = {"hiding": _by_hiding(eye, readout, label, best.score, pixels)}, 0.0
            evidence, weights = _log_odds(best.score), None
        nearest = dict.fromkeys([best.example_id, *_nearest(readout, vectors, column)])
        return Explanation(
            result,
            pixels,
            maps,
            baseline,
            evidence,
            weights,
            [neighbour(example_id) for example_id in list(nearest)[:_NEAREST]],
            neighbour(result.matches[1].example_id) if result.matches[1:] else None,
            readout.activity(vectors),
            model,
            sight and matched_parts(store, sight if sight.decisive else by_all_parts(sight), label),
        )


def _nearest(readout: Readout, vectors: Query, column: int) -> list[int]:
    """The ids of one label's examples that lie nearest the query, if the read-out can tell."""
    if not isinstance(readout, Linear):
        return []
    unit = readout.gallery.unit(readout.reduce(vectors["features"]))
    rows = readout.gallery.nearest(readout.examples, column, unit, _NEAREST)[0]
    return readout.examples.ids[rows].tolist()


def _by_hiding(
    eye: Eye, readout: Readout, label: int, score: float, pixels: np.ndarray
) -> np.ndarray:
    """(H, W): the fall in log odds when each cell of a grid takes the image's mean colour."""
    (height, width), mean = pixels.shape[:2], pixels.mean(axis=(0, 1))

    def hidden(cell: int, decoding: Decoding) -> np.ndarray:
        (row, column), copy = divmod(cell, _GRID), pixels.copy()
        rows = slice(row * height // _GRID, (row + 1) * height // _GRID)
        copy[rows, column * width // _GRID : (column + 1) * width // _GRID] = mean
        return copy

    falls = np.zeros(_GRID**2, np.float32)
    for cell, query in eye.look(range(_GRID**2), hidden, None, None):
        if isinstance(query, Exception):
            raise query
        answer = readout.answer(query, 10, True)
        after = np.append(answer.scores[answer.labels == label], answer.scores[-1])
        falls[cell] = _log_odds(score) - _log_odds(after[0])
    grid = Image.fromarray(falls.reshape(_GRID, _GRID) * np.float32(_GRID**2 / (height * width)))
    return np.asarray(grid.resize((width, height), Image.Resampling.BILINEAR))


def _log_odds(score: float) -> float:
    return float(np.log((score + 1e-15) / (1 - score + 1e-15)))
