"""Keep a `Finder` in step with a memory, and name what it finds."""

import numpy as np

from hmax.association.examples import Examples
from hmax.association.linear import Linear
from hmax.base.errors import HmaxError
from hmax.base.parallel import ordered_map
from hmax.images.decode import ImageLike, decode
from hmax.memory.answering import check_threshold
from hmax.memory.finder import Finder, Likeness
from hmax.memory.recall import Recall
from hmax.memory.results import Box

#: The most examples that a memory may hold for locating.
MOST_EXAMPLES = 5000


class Locating:
    """The locating of one open memory."""

    def __init__(self, recall: Recall, n_jobs: int | None) -> None:
        self._recall, self._n_jobs = recall, n_jobs
        self._likenesses: dict[int, Likeness] = {}
        self._model_mark: str | None = None
        self._made: tuple[Examples, Finder] | None = None

    def __call__(self, image: ImageLike, threshold: float | None) -> list[Box]:
        check_threshold(threshold)
        pixels, store = decode(image), self._recall.store
        with store.reading():
            if not store.count():
                return []
            examples, finder = self._finder()
            names = dict(store.rows("SELECT id, name FROM labels"))
        size = np.tile(pixels.shape[1::-1], 2)
        return [
            Box(names[examples.classes[column]], score, *np.rint(box * size).astype(int).tolist())
            for column, score, box in finder.find(pixels, self._n_jobs)
            if score >= (0.5 if threshold is None else threshold)
        ]

    def _finder(self) -> tuple[Examples, Finder]:
        store, rehearsal = self._recall.store, self._recall.rehearsal()
        if rehearsal is None:
            raise HmaxError("Locating needs a memory of the preset plus; rebuild it with that.")
        if (count := store.count()) > MOST_EXAMPLES:
            raise HmaxError(
                f"Locating works with at most {MOST_EXAMPLES:,} examples, and this memory has "
                f"{count:,}; teach the objects to look for to a smaller one."
            )
        plain = self._recall.readout()
        assert plain is not None
        if self._made is None or self._made[0] is not plain.examples:
            self._made, readout = None, rehearsal.readout(plain)
            assert isinstance(readout, Linear)
            likenesses = self._likenesses_of(plain.examples.ids.tolist())
            finder = Finder(rehearsal.model, readout, plain.examples.columns, likenesses)
            self._made = plain.examples, finder
        return self._made

    def _likenesses_of(self, ids: list[int]) -> list[Likeness]:
        store, keepsakes = self._recall.store, self._recall.keepsakes
        if (mark := self._recall.eye().mark) != self._model_mark:  # rebuilding renumbers examples
            self._likenesses, self._model_mark = {}, mark
        if kept := keepsakes.get("likenesses"):
            with store.trusting():
                self._likenesses = dict(zip(ids, Likeness.unpacked(kept), strict=True))
            return list(self._likenesses.values())
        new = [example for example in ids if example not in self._likenesses]
        found = ordered_map(Likeness.of, map(store.image, new), self._n_jobs)
        known = self._likenesses | dict(zip(new, found, strict=True))
        self._likenesses = {example: known[example] for example in ids}
        likenesses = list(self._likenesses.values())
        keepsakes.offer("likenesses", lambda: Likeness.packed(likenesses))
        return likenesses
