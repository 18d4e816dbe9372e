"""A read-out for cluttered images, in a memory that was taught on a plain ground.

Each example is rehearsed: pasted on synthetic clutter, and given to a second read-out beside the
originals.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from PIL import Image

from hmax.association.examples import Examples
from hmax.association.packed import pack
from hmax.association.readout import Readout, State
from hmax.association.ridge import Ridge
from hmax.base.parallel import ordered_map
from hmax.cortex.attention import frame_of
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.images import alter
from hmax.images.decode import decode
from hmax.images.pixels import in_colour, to_uint8
from hmax.images.synthetic import dead_leaves
from hmax.memory.eye import Eye
from hmax.memory.keepsakes import Keepsakes
from hmax.memory.store import Store

#: A memory of more examples is not rehearsed.
MOST_EXAMPLES = 1000
#: The original and two copies. The rehearsed read-out's ids are FORMS · example + form.
FORMS = 3
_SAMPLE, _MOSTLY = 10, 0.8
_SIDE, _SCENES = 128, 32


def is_plain(pixels: np.ndarray) -> bool:
    """Whether a decoded image shows something on a plain ground."""
    return bool(frame_of(pixels).plainness >= 0.5)


class Rehearsal:
    """What one process has derived from a memory's images, for one eye. Use it in a transaction."""

    def __init__(
        self, store: Store, keepsakes: Keepsakes, eye: Eye, model: Model, n_jobs: int | None
    ) -> None:
        self.eye, self.model = eye, model
        self._store, self._keepsakes, self._n_jobs = store, keepsakes, n_jobs
        self._setup = replace(eye.setup, hashing="none")
        self._learner = Ridge(self._setup)
        self._made: tuple[Examples, Ridge] | None = None
        self._plain: dict[int, bool] = {}
        self._exposures: dict[int, float] = {}

    @classmethod
    def of(
        cls, store: Store, keepsakes: Keepsakes, eye: Eye, n_jobs: int | None
    ) -> "Rehearsal | None":
        """None unless the eye's network frames what it sees."""
        if isinstance(eye.model, Model) and isinstance(eye.model.network, Plus):
            return cls(store, keepsakes, eye, eye.model, n_jobs)
        return None

    def readout(self, plain: Readout) -> Readout:
        """A read-out for cluttered images: the memory's own, unless rehearsing helps."""
        examples = plain.examples
        if not isinstance(plain, Ridge) or len(examples) > MOST_EXAMPLES:
            return plain
        sample = examples.ids[np.argsort(examples.keys)[:_SAMPLE]]
        if np.mean([self._is_plain(example) for example in sample.tolist()]) < _MOSTLY:
            return plain
        if self._made is None or self._made[0] is not examples:
            self._made = None
            state = self._keepsakes.get("rehearsal") or self._learn(examples)
            # Naming a label's nearest example needs no copy, so each stands for its original.
            originals = _rehearsed(examples, lambda name, ids: examples.read(name, ids // FORMS))
            ridge = Ridge(self._setup)
            with self._store.trusting():
                ridge.restore(state, originals)
            self._made = examples, ridge
        return self._made[1]

    def exposure(self, example: int) -> float:
        """How bright an example's image is."""
        if example not in self._exposures:
            pixels = to_uint8(decode(self._store.image(example), _SIDE))
            self._exposures[example] = alter.exposure(pixels)
        return self._exposures[example]

    def _learn(self, examples: Examples) -> State:
        learner, self._learner = self._learner, Ridge(self._setup)  # a failure starts anew
        learner.update(_rehearsed(examples, partial(self._read, examples)))
        self._learner, state = learner, learner.answering_state()
        self._keepsakes.offer("rehearsal", lambda: state)
        return state

    def _is_plain(self, example: int) -> bool:
        if example not in self._plain:
            self._plain[example] = is_plain(decode(self._store.image(example), _SIDE))
        return self._plain[example]

    def _read(self, examples: Examples, name: str, ids: np.ndarray) -> np.ndarray:
        originals, forms = np.divmod(ids, FORMS)
        packed, copies = examples.read(name, originals), np.flatnonzero(forms)
        keys = examples.keys[np.searchsorted(examples.ids, originals)]
        jobs = [(self._store.image(int(originals[i])), keys[i], forms[i]) for i in copies]
        for row, copy in zip(copies, ordered_map(self._copy, jobs, self._n_jobs), strict=True):
            packed[row] = copy
        return packed

    def _copy(self, job: tuple[bytes, int, int]) -> np.ndarray:
        file, key, form = job
        rng = np.random.default_rng([abs(int(key)), form])
        return pack(self.model.kernel(_cluttered(decode(file, _SIDE), rng)))


def _rehearsed(examples: Examples, read: Callable[[str, np.ndarray], np.ndarray]) -> Examples:
    ids = (FORMS * examples.ids[:, None] + np.arange(FORMS)).ravel()
    keys = (examples.keys[:, None] ^ np.arange(FORMS)).ravel()
    return Examples(ids, np.repeat(examples.labels, FORMS), keys, read)


def _cluttered(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The object of an image on synthetic clutter, framed a little loosely and off centre."""
    small = Image.fromarray(in_colour(pixels))
    small.thumbnail((_SIDE, _SIDE))
    view, margin = np.array(small), _SIDE // 2
    mask = alter.silhouette(view)
    scene = np.rot90(_clutter(int(rng.integers(_SCENES))), int(rng.integers(4)))
    scene = alter.paste(view, scene.take(rng.permutation(3), axis=2), margin, margin, mask)
    box = alter.extent(mask) + margin
    box = box + rng.normal(0, 0.04, 4) * np.max(box[2:] - box[:2])
    cut = alter.cut(scene, box, rng.uniform(1, 1.4), squareness=rng.uniform(0.5, 1))
    grey = np.array_equal(view[..., 0], view[..., 1]) and np.array_equal(view[..., 0], view[..., 2])
    return np.ascontiguousarray(cut[..., 1]) if grey else cut


@cache
def _clutter(index: int) -> np.ndarray:
    return dead_leaves(index, size=2 * _SIDE, tint=0.4 * (index + 1) / _SCENES)
