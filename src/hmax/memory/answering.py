"""From images to results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real

import numpy as np

from hmax.association.readout import Answer, Query, Readout
from hmax.base.blas import blas_threads
from hmax.base.errors import HmaxError, ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.images.decode import ImageLike, decode
from hmax.memory.eye import Eye
from hmax.memory.recall import Recall
from hmax.memory.rehearsal import MOST_EXAMPLES
from hmax.memory.results import Match, Result
from hmax.memory.second_look import Look, SecondLook

EMPTY = "The memory is empty; teach it something first."


@dataclass
class _Asked:
    image: ImageLike
    pixels: np.ndarray | None = None


class Answering:
    """One way of asking: how many matches, at what threshold, and whether to compare with all."""

    def __init__(
        self, recall: Recall, top: int = 3, threshold: float | None = None, exhaustive: bool = False
    ) -> None:
        if not isinstance(top, int | Integral) or top < 1:
            raise HmaxError(f"top must be a whole number from 1 up, not {top!r}.")
        check_threshold(threshold)
        self._recall = recall
        self._top, self._threshold, self._exhaustive = int(top), threshold, exhaustive

    def stream(
        self, images: Iterable[ImageLike], n_jobs: int | None, device: str | None
    ) -> Iterator[Result | ImageError]:
        """Yield each image's result, or the error of one that cannot be used."""
        eye = self._recall.eye()
        if eye.model is None:  # nothing is taught, so there is no dictionary yet
            for pixels in ordered_map(caught(lambda image: decode(image, 1)), images, n_jobs):
                yield pixels if isinstance(pixels, ImageError) else self.result(None)
            return

        def keep_pixels(asked: _Asked, short_edge: int | None) -> np.ndarray:
            pixels = decode(asked.image, short_edge)
            asked.pixels = pixels if device is None else None  # a device looks far ahead
            return pixels

        for asked, query in eye.look(map(_Asked, images), keep_pixels, n_jobs, device):
            yield self._answer(eye, asked, query)

    def match(self, query: Query) -> Result:
        """The result of the first look at one image's vectors."""
        with self._recall.store.reading():
            return self.result(self.look(query))

    def look(self, query: Query) -> Look | None:
        """The first look, or None in an empty memory. Call this inside a transaction."""
        if (readout := self._recall.readout()) is None:
            return None
        return Look(readout, query, self.ask(readout, query), readout.examples.ids)

    def second_look(self, look: Look | None, image: ImageLike) -> Callable[[], SecondLook] | None:
        """If the first look calls for a second, what prepares it outside the transaction."""
        if look is None or look.answer.scores[0] >= look.readout.threshold:
            return None
        small = look.answer.searched == len(look.ids) <= MOST_EXAMPLES
        if not (small and (rehearsal := self._recall.rehearsal())):
            return None
        nearest = int(look.ids[look.answer.rows[0]])
        return partial(SecondLook, rehearsal, image, rehearsal.exposure(nearest))

    def result(self, look: Look | None) -> Result:
        """What a look found, by name."""
        if look is None:
            return Result(None, 0.0, [], 0)
        nearest = map(self._recall.store.example, look.ids[look.answer.rows].tolist())
        matches = [
            Match(example.label, score, example.name, example.id)
            for example, score in zip(nearest, look.answer.scores.tolist(), strict=True)
        ]
        threshold = look.readout.threshold if self._threshold is None else self._threshold
        label = matches[0].label if matches[0].score >= threshold else None
        return Result(label, matches[0].score, matches, int(look.answer.searched))

    def ask(self, readout: Readout, query: Query) -> Answer:
        """One read-out's answer."""
        with blas_threads(1):  # idle BLAS threads spin, and the cores are busy with images
            return readout.answer(query, self._top, self._exhaustive)

    def _answer(self, eye: Eye, asked: _Asked, query: Query | ImageError) -> Result | ImageError:
        store = self._recall.store
        with store.reading():
            present = self._recall.eye()
            if present is not eye and present.model:  # a writer changed the model meanwhile
                [(_, query)] = present.look([asked.image], decode, 1, None)
            if isinstance(query, ImageError):
                return query
            look = self.look(query)
            image = asked.image if asked.pixels is None else asked.pixels
            first, prepare = self.result(look), self.second_look(look, image)
        if look is None or prepare is None:
            return first
        second = prepare()
        with store.reading():  # other threads had the memory while that was computed
            readout = self._recall.readout()
            if readout is not look.readout or readout.examples.ids is not look.ids:
                return self._answer(present, asked, query)
            return self.result(second.reconsider(look, self.ask))


def query_of(eye: Eye, image: ImageLike) -> Query:
    """The vectors of one image."""
    if eye.model is None:
        raise HmaxError(EMPTY)
    [(_, query)] = eye.look([image], decode, 1, None)
    if isinstance(query, ImageError):
        raise query
    return query


def check_threshold(threshold: float | None) -> None:
    """Refuse a threshold that is no score."""
    if threshold is not None and not (isinstance(threshold, float | Real) and 0 <= threshold <= 1):
        raise HmaxError(f"The threshold must lie between 0 and 1, not {threshold!r}.")
