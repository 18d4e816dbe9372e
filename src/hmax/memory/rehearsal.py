"""A second look, in a small memory, at an image that the first look refused.

Objects taught on a plain ground are hard to know in clutter. For a cluttered query they are
rehearsed: pasted on synthetic clutter, and given to a second read-out beside the originals. A
plain query is instead turned by 45°, half way to the quarter turns that `plus` tolerates.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from hmax.association.examples import Examples
from hmax.association.packed import pack
from hmax.association.readout import Answer, Query, Readout
from hmax.association.ridge import Ridge
from hmax.base.parallel import ordered_map
from hmax.cortex.attention import frame_of
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.images import alter
from hmax.images.decode import ImageLike, decode
from hmax.images.pixels import in_colour, to_uint8
from hmax.images.synthetic import dead_leaves
from hmax.memory.eye import Eye
from hmax.memory.store import Store

#: A memory of more examples takes no second look.
MOST_EXAMPLES = 1000
_FORMS = 3  # the original and two copies
_SAMPLE, _MOSTLY, _BARE = 10, 0.8, 0.65
_SURE = 0.9  # what a turned query must score, so that strangers get no second chance
_NEAR = 0.05  # what a cluttered one must score at first to be worth a rehearsal
_SIDE, _SCENES = 128, 32


class Look(NamedTuple):
    """An answer and what gave it. `ids` are the examples of the read-out's rows.

    `pixels` is the image that was looked at, where that is not the query as given.
    """

    readout: Readout
    query: Query
    answer: Answer
    ids: np.ndarray
    pixels: np.ndarray | None = None


class Turned(NamedTuple):
    """A turned image and its features."""

    pixels: np.ndarray
    features: np.ndarray


def is_plain(pixels: np.ndarray) -> bool:
    """Whether a decoded image shows something on a plain ground."""
    return bool(frame_of(pixels).plainness >= 0.5)


class Rehearsal:
    """What one process has derived from a memory's images, for one eye. Use it in a transaction."""

    def __init__(self, store: Store, eye: Eye, model: Model) -> None:
        self.eye, self._store, self.model = eye, store, model
        self._ridge = Ridge(replace(eye.setup, hashing="none"))
        self._examples: Examples | None = None
        self._plain: dict[int, bool] = {}

    @classmethod
    def of(cls, store: Store, eye: Eye) -> "Rehearsal | None":
        """None unless the eye's network frames what it sees."""
        if isinstance(eye.model, Model) and isinstance(eye.model.network, Plus):
            return cls(store, eye, eye.model)
        return None

    def turned(self, image: ImageLike) -> Turned | None:
        """An image turned by 45°, or None if it is cluttered. This needs no transaction."""
        pixels = decode(image, self.eye.decode_edge)
        # An object that runs off a plain ground puts edges on the border, but is not in clutter.
        if alter.bare_border(in_colour(pixels)) < _BARE and not is_plain(pixels):
            return None
        pixels = alter.move(to_uint8(pixels), zoom=0.5**0.5, degrees=45)
        return Turned(pixels, self.model.kernel(pixels))

    def reconsider(
        self, first: Look, turned: Turned | None, ask: Callable[[Readout, Query], Answer]
    ) -> Look:
        """The better of the `first` look at an image and a second."""
        if turned is not None:
            query = {**first.query, "features": turned.features}
            answer = ask(first.readout, query)
            second = first._replace(query=query, answer=answer, pixels=turned.pixels)
            return second if answer.scores[0] >= _SURE else first
        readout = self.readout(first.readout) if first.answer.scores[0] >= _NEAR else first.readout
        if readout is first.readout:
            return first
        answer = ask(readout, first.query)._replace(searched=first.answer.searched)
        return Look(readout, first.query, answer, readout.examples.ids // _FORMS)

    def readout(self, plain: Readout) -> Readout:
        """A read-out for cluttered images: the memory's own, unless rehearsing helps."""
        examples = plain.examples
        if not isinstance(plain, Ridge) or len(examples) > MOST_EXAMPLES:
            return plain
        sample = examples.ids[np.argsort(examples.keys)[:_SAMPLE]]
        if np.mean([self._is_plain(example) for example in sample.tolist()]) < _MOSTLY:
            return plain
        if examples is not self._examples:
            ids = (_FORMS * examples.ids[:, None] + np.arange(_FORMS)).ravel()
            keys = (examples.keys[:, None] ^ np.arange(_FORMS)).ravel()
            labels = np.repeat(examples.labels, _FORMS)
            ridge, self._ridge = self._ridge, Ridge(self._ridge.setup)  # a failure starts anew
            self._examples = None
            ridge.update(Examples(ids, labels, keys, partial(self._read, examples)))
            self._ridge, self._examples = ridge, examples
        return self._ridge

    def _is_plain(self, example: int) -> bool:
        if example not in self._plain:
            self._plain[example] = is_plain(decode(self._store.image(example), _SIDE))
        return self._plain[example]

    def _read(self, examples: Examples, name: str, ids: np.ndarray) -> np.ndarray:
        originals, forms = np.divmod(ids, _FORMS)
        packed, copies = examples.read(name, originals), np.flatnonzero(forms)
        keys = examples.keys[np.searchsorted(examples.ids, originals)]
        jobs = [(self._store.image(int(originals[i])), keys[i], forms[i]) for i in copies]
        for row, features in zip(copies, ordered_map(self._features, jobs), strict=True):
            packed[row] = pack(features)
        return packed

    def _features(self, job: tuple[bytes, int, int]) -> np.ndarray:
        file, key, form = job
        rng = np.random.default_rng([abs(int(key)), form])
        return self.model.kernel(_cluttered(decode(file, _SIDE), rng))


def _cluttered(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The object of an image on synthetic clutter, framed a little loosely and off centre."""
    small = Image.fromarray(in_colour(pixels))
    small.thumbnail((_SIDE, _SIDE))
    view, margin = np.array(small), _SIDE // 2
    scene = np.rot90(_clutter(int(rng.integers(_SCENES))), int(rng.integers(4)))
    scene = alter.paste(view, scene[..., rng.permutation(3)], margin, margin)
    box = alter.extent(alter.silhouette(view)) + margin
    box = box + rng.normal(0, 0.04, 4) * np.max(box[2:] - box[:2])
    cut = alter.cut(scene, box, rng.uniform(1, 1.4), squareness=rng.uniform(0.5, 1))
    return cut if np.ptp(view, axis=2).any() else np.ascontiguousarray(cut[..., 1])


@cache
def _clutter(index: int) -> np.ndarray:
    return dead_leaves(index, size=2 * _SIDE, tint=0.4 * (index + 1) / _SCENES)
