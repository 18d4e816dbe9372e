"""Find taught objects in a larger scene.

Thousands of windows are ranked by colour. The best few hundred are also scored by shape, from one
pass of S2 over the scene. A dozen are then tightened and looked at in full, with whatever
stands alone on a plain ground.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from hmax.association.linear import Linear
from hmax.association.packed import unpack
from hmax.association.unknown import Calibration
from hmax.base.blas import blas_threads
from hmax.base.parallel import ordered_map
from hmax.cortex import palettes
from hmax.cortex.colour import FOCUS
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.cortex.survey import Level, survey, window_c2
from hmax.images import alter
from hmax.images.decode import decode
from hmax.images.pixels import in_colour
from hmax.memory.rehearsal import is_plain

#: Scenes are searched at this many pixels, for objects from 64 of them across.
_AREA, _SMALLEST = 640 * 480, 64
_ASPECTS = np.array([-1.2, -0.8, -0.4, 0, 0.4, 0.8, 1.2])  # log(width / height)
_BY_SHAPE, _IN_FULL = 192, 12
#: The weights beside the colour match, and what turns the sum into a score.
_COARSE, _FULL, _MISSHAPEN, _ALONE = 0.3, 0.5, 0.1, 0.15
_SCORE = Calibration(boundary=0.66, spread=0.06)


class Likeness(NamedTuple):
    """An example's colours, and log(width / height) of its object if that is known."""

    palette: np.ndarray
    aspect: float

    @classmethod
    def of(cls, file: bytes) -> "Likeness":
        """From the stored copy of an example. Without a plain ground, its middle counts most."""
        image = in_colour(decode(file, 128))
        if is_plain(image) and (mask := alter.silhouette(image)).any():
            left, top, right, bottom = alter.extent(mask)
            aspect = np.log((right - left) / (bottom - top))
            return cls(palettes.palette(palettes.binned(image[mask])), aspect)
        focus = np.asarray(Image.fromarray(FOCUS).resize(image.shape[1::-1])) ** 2
        return cls(palettes.palette(palettes.binned(image), focus), np.nan)

    @staticmethod
    def packed(likenesses: list["Likeness"]) -> dict[str, np.ndarray]:
        """Many as named arrays, without the empty bins."""
        shares, aspects = map(np.array, zip(*likenesses, strict=True))
        places = np.flatnonzero(shares).astype(np.int32)
        return {"places": places, "shares": shares.take(places), "aspects": aspects}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, np.ndarray]) -> list["Likeness"]:
        """Undo `packed`."""
        aspects = arrays["aspects"]
        shares = np.zeros((len(aspects), palettes.N_BINS), np.float32)
        shares.put(arrays["places"], arrays["shares"])
        return list(map(cls, shares, aspects.tolist()))


class Found(NamedTuple):
    """A read-out's column, its score, and its box as fractions of the scene."""

    column: int
    score: float
    box: np.ndarray


class Finder:
    """One state of a memory, copied so that threads may search scenes outside its lock."""

    def __init__(
        self, model: Model, readout: Linear, columns: np.ndarray, likenesses: list[Likeness]
    ) -> None:
        assert isinstance(model.network, Plus)
        self._model, self._network = model, model.network
        order = np.argsort(columns, kind="stable")
        self._weights = readout.expand(unpack(readout.weights))  # a perfect fit scores 1
        self._palettes = np.stack([likenesses[row].palette for row in order])
        self._aspects = np.array([likenesses[row].aspect for row in order], np.float32)
        self._columns = columns[order]

    def find(self, pixels: np.ndarray, n_jobs: int | None) -> list[Found]:
        """The likeliest objects in a decoded image, best first, none mostly within another."""
        image = _at_working_size(pixels)
        with blas_threads(1):
            steps: list[Callable[[np.ndarray], Any]] = [self._by_colour, self._survey]
            (scene, boxes, sums), levels = ordered_map(lambda step: step(image), steps, n_jobs)
            if levels:
                weights, baseline = self._c2_weights
                c2 = window_c2(levels, boxes, self._network.regions)
                sums = sums + _COARSE * (c2 @ weights.T - baseline)
            best = _apart(boxes, sums.max(axis=1), _IN_FULL, within=False)
            members = (np.flatnonzero(self._columns == sums[i].argmax()) for i in best)
            islands = _islands(image)
            boxes = np.array([*islands, *map(scene.tighten, boxes[best], members)])
            cuts = (alter.cut(image, box, 1.1) for box in boxes)
            features = np.stack(list(ordered_map(self._model.kernel, cuts, n_jobs)))
            sums = self._colour_match(scene, boxes) + _FULL * (features @ self._weights.T)
        sums[: len(islands)] += _ALONE
        scores, fractions = _SCORE.scores(sums.max(axis=1)), boxes / np.tile(image.shape[1::-1], 2)
        return [
            Found(int(sums[i].argmax()), float(scores[i]), np.minimum(fractions[i], 1))
            for i in _apart(boxes, sums.max(axis=1), _IN_FULL, within=True)
        ]

    @cached_property
    def _c2_weights(self) -> tuple[np.ndarray, np.ndarray]:
        joiner = self._network.joiner(self._model.dictionary)
        weights = np.stack([joiner.pull_back(row)["c2_regions"] for row in self._weights])
        return weights, weights @ joiner.split(self._model.dictionary["centre"])["c2_regions"]

    def _survey(self, image: np.ndarray) -> list[Level]:
        return list(survey(self._network, self._model.dictionary, image))

    def _by_colour(self, image: np.ndarray) -> tuple[palettes.Scene, np.ndarray, np.ndarray]:
        scene, boxes = palettes.Scene(image, self._palettes), _windows(*image.shape[:2])
        parts = np.array_split(boxes, len(boxes) // 1024 + 1)
        best = np.concatenate([scene.match(part).max(axis=1) for part in parts])
        boxes = boxes[_apart(boxes, best, _BY_SHAPE, within=False, overlap=0.6)]
        return scene, boxes, self._colour_match(scene, boxes)

    def _colour_match(self, scene: palettes.Scene, boxes: np.ndarray) -> np.ndarray:
        """(boxes, labels): the match of each label's best example, less if its outline differs."""
        sizes = boxes[:, 2:] - boxes[:, :2]
        gaps = np.abs(np.log(sizes[:, :1] / sizes[:, 1:]) - self._aspects)
        sums = scene.match(boxes) - _MISSHAPEN * np.fmax(gaps - 0.3, 0)
        return np.maximum.reduceat(sums, np.unique(self._columns, return_index=True)[1], axis=1)


def _at_working_size(pixels: np.ndarray) -> np.ndarray:
    image = Image.fromarray(in_colour(pixels))
    scale = np.sqrt(_AREA / (image.width * image.height))
    width, height = (max(round(edge * scale), _SMALLEST) for edge in image.size)
    return np.array(image.resize((min(width, 2048), min(height, 2048))))


def _islands(image: np.ndarray) -> list[np.ndarray]:
    """The boxes of the largest things that stand apart on a plain ground."""
    small = image[::4, ::4]
    if not is_plain(small):
        return []
    mask = alter.silhouette(small)
    found = ndimage.find_objects(mask * ndimage.label(ndimage.maximum_filter(mask, 5))[0])
    boxes = [4.0 * np.array([x.start, y.start, x.stop, y.stop]) for y, x in found]
    boxes = [box for box in boxes if np.max(box[2:] - box[:2]) >= _SMALLEST]
    return sorted(boxes, key=lambda box: -np.prod(box[2:] - box[:2]))[: _IN_FULL // 2]


def _windows(height: int, width: int) -> np.ndarray:
    """Boxes (N, 4) of every size and shape, a third of their size apart."""
    boxes = []
    for longer in _SMALLEST * 2 ** np.arange(0, np.log2(max(height, width) / _SMALLEST), 0.4):
        for aspect in _ASPECTS:
            wide, high = longer * np.exp(np.minimum([aspect, -aspect], 0))
            if wide <= width and high <= height:
                lefts, tops = (
                    np.linspace(0, room - size, int(3 * (room - size) / max(size, 40)) + 2)
                    for room, size in ((width, wide), (height, high))
                )
                corners = np.stack(np.meshgrid(lefts, tops), axis=-1).reshape(-1, 2)
                boxes.append(np.hstack([corners, corners + np.array([wide, high])]))
    return np.concatenate(boxes)


def _apart(
    boxes: np.ndarray, scores: np.ndarray, count: int, *, within: bool, overlap: float = 0.4
) -> list[int]:
    """The best boxes, none of which shares `overlap` with a better one.

    The shared area is taken over the smaller box if `within`, and otherwise over their union.
    """
    areas, kept = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), list[int]()
    order = np.argsort(-scores)[: 4 * _BY_SHAPE]
    while len(order) and len(kept) < count:
        kept.append(best := int(order[0]))
        far, near = np.minimum(boxes[order], boxes[best]), np.maximum(boxes[order], boxes[best])
        shared = np.prod(np.maximum(far[:, 2:] - near[:, :2], 0), axis=1)
        smaller, both = np.minimum(areas[order], areas[best]), areas[order] + areas[best] - shared
        order = order[shared < overlap * (smaller if within else both)]
    return kept
