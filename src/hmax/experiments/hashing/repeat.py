"""One run of the protocol: a fresh dictionary and fresh hash functions, then every trial."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hmax.association.hashing.index import VECTOR
from hmax.association.hashing.state import Arrays
from hmax.association.schemes import SCHEMES
from hmax.base.errors import ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.cortex.cues import compute_cues
from hmax.cortex.model import Model
from hmax.cortex.networks.mutch import Mutch
from hmax.experiments.hashing.comparison import CUES, PAPER, Outcome, SchemeComparison, Setting
from hmax.experiments.hashing.turntable import TAUGHT_ANGLES, VIEW, Trial, Turntable
from hmax.images.decode import decode

VIEWS = len(TAUGHT_ANGLES)
SCALING = "scaling"
_OBJECT_COUNTS = (10, 20, 35, 50, 75, 100, 200, 400, 600, 800)


class Count(NamedTuple):
    """Of some `queries` of one test, how many were `right` and how many `candidates` they had."""

    test: str
    objects: int
    setting: Setting
    queries: int
    right: int
    candidates: int


#: One query's nearest taught views by each scheme: (path, whether it shows the same object).
Neighbours: TypeAlias = dict[str, list[tuple[str, bool]]]


class Repeat:
    """The objects stand in a random order, and each gives one prototype from each taught view.

    So the first m objects and the first 4m components are the memory of m objects.
    """

    def __init__(self, turntable: Turntable, seed: int, n_jobs: int | None = None) -> None:
        order = np.random.default_rng(seed).permutation(len(turntable.taught))
        self.places = np.argsort(order)
        self.paths = [path for number in order for path in turntable.taught[number]]
        self.model = _one_prototype_a_view(self.paths, seed, n_jobs)
        trials = (Trial(path, 0, VIEW) for path in self.paths)
        taught = _stacked(ordered_map(self._describe, trials, n_jobs))
        labels = np.arange(len(order)).repeat(VIEWS)
        self.comparison = SchemeComparison(taught, labels, seed, sweep=True)
        self.smaller = {
            count: SchemeComparison(
                _first(taught, count, labels < count), labels[labels < count], seed, sweep=False
            )
            for count in _OBJECT_COUNTS
            if count < len(order)
        }

    def run(self, trials: Sequence[Trial]) -> tuple[list[Count], list[ImageError]]:
        """Count the outcomes of some trials of one test, and name the images that failed."""
        described: list[Any] = list(map(caught(self._describe), trials))
        errors = [one for one in described if isinstance(one, ImageError)]
        sound = [i for i, one in enumerate(described) if not isinstance(one, ImageError)]
        if not sound:
            return [], errors
        queries = _stacked(described[i] for i in sound)
        truth = self.places[[trials[i].object for i in sound]]
        title = trials[0].title
        counts = list(_count(title, len(self.places), self.comparison.run(queries), truth))
        for objects, comparison in self.smaller.items() if title == VIEW else ():
            if (known := truth < objects).any():
                outcomes = comparison.run(_first(queries, objects, known))
                counts += _count(SCALING, objects, outcomes, truth[known])
        return counts, errors

    def neighbours(self, trial: Trial, count: int = 10) -> Neighbours:
        """The nearest candidates of one query, by each scheme at the paper's settings."""
        queries, distances = self.comparison.distances(_stacked([self._describe(trial)]))
        found = {"exhaustive": np.arange(len(self.paths))}
        for scheme, index in self.comparison.tables.items():
            if scheme.name in PAPER and scheme.bits == SCHEMES[scheme.name].bits:
                members, firsts, lasts = index.buckets(queries[index.cue])
                spans = list(zip(firsts[0], lasts[0], strict=True))[: SCHEMES[scheme.name].tables]
                found[scheme.name] = np.unique(np.concatenate([members[a:b] for a, b in spans]))
        found["auto"] = self.comparison.auto.candidates(queries[VECTOR], queries, count)[0]
        return {
            name: [
                (str(self.paths[row]), bool(row // VIEWS == self.places[trial.object]))
                for row in rows[np.argsort(distances[0, rows])[:count]]
            ]
            for name, rows in found.items()
        }

    def _describe(self, trial: Trial) -> Arrays:
        image = trial.image(self.model.network.decoding)
        by_object = self.model.kernel(image).reshape(VIEWS, -1).T  # the features run by size
        return {VECTOR: by_object.ravel(), **compute_cues(CUES, image)}


def _one_prototype_a_view(paths: list[Path], seed: int, n_jobs: int | None) -> Model:
    """`fhlib`, with one prototype of each of its four sizes from each object."""
    network = Mutch(n_prototypes=VIEWS)

    def cut(start: int) -> Arrays:
        images = [decode(path, network.decoding) for path in paths[start : start + VIEWS]]
        return network.learn(images, seed * len(paths) + start)

    cuts = list(ordered_map(cut, range(0, len(paths), VIEWS), n_jobs))
    dictionary = {name: np.concatenate([one[name] for one in cuts]) for name in cuts[0]}
    return Model(replace(network, n_prototypes=len(paths)), dictionary)


def _stacked(described: Iterable[Arrays]) -> Arrays:
    rows = list(described)
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _first(described: Arrays, objects: int, rows: np.ndarray) -> Arrays:
    """Some rows, as a dictionary from the first `objects` would describe them."""
    cues = {name: described[name][rows] for name in CUES}
    return {VECTOR: described[VECTOR][rows, : VIEWS * objects], **cues}


def _count(
    test: str, objects: int, outcomes: Iterable[Outcome], truth: np.ndarray
) -> Iterator[Count]:
    for setting, nearest, candidates in outcomes:
        right = int(np.count_nonzero(nearest // VIEWS == truth))
        yield Count(test, objects, setting, len(truth), right, int(candidates.sum()))
