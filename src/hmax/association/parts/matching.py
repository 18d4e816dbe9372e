"""Match an image's parts with the taught ones, and let the matches vote for examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmax.association.hashing.inverted_file import SearchParams
from hmax.association.parts.index import PartIndex
from hmax.association.parts.records import Parts

#: A part's neighbours, and the most of them that may share a label.
NEIGHBOURS, PER_LABEL = 6, 3
#: A part of no relation is taken to lie within this many times the squared distance to the middle
#: of the query's cell, and within this share of that to a part of a background.
CHANCE, BACKGROUND_SHARE = 2.0, 0.7
#: A weaker match is not worth its time.
LEAST_VOTE = 0.02


class Matcher(NamedTuple):
    """How parts of one kind are matched, among about `budget` taught ones each.

    With d a match's squared distance and D that of a part of no relation, its vote is
    `scale` · ((D − d) / (D + `noise`))^`power`, times the weights of both parts.
    """

    budget: int
    noise: float
    power: float
    scale: float


#: Those of keypoints and of patches.
MATCHERS = Matcher(1000, 180.0**2, 1, 2), Matcher(800, 20.0**2, 2, 3)


class Matches(NamedTuple):
    """Pairs of a query's part and a taught one, with the frames (n, 5) of both.

    `parts` numbers the query's and `rows` the taught, and `owners` are rows of examples.
    """

    kinds: np.ndarray
    parts: np.ndarray
    rows: np.ndarray
    owners: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray
    votes: np.ndarray

    @classmethod
    def joined(cls, runs: Sequence["Matches"]) -> "Matches":
        """The matches of several sets of one image's parts, by example and then best first."""
        firsts = np.cumsum([0, *(run.parts.max(initial=0) + 1 for run in runs)])
        runs = [run._replace(parts=run.parts + k) for run, k in zip(runs, firsts, strict=False)]
        every = cls(*map(np.concatenate, zip(*runs, strict=True)))
        # Positive floats are ordered as their bits are.
        keys = (every.owners.astype(np.int64) << 32) - every.votes.view(np.int32)
        return every.take(np.argsort(keys, kind="stable"))

    def take(self, chosen: np.ndarray) -> "Matches":
        """The matches at some places."""
        return Matches(*(field.take(chosen, axis=0) for field in self))


def match(index: PartIndex, parts: Parts, kind: int, background: int | None) -> Matches:
    """The matches that are nearer than a part of no relation, such as the last neighbour.

    There is no ratio test, which fails when an object has several examples. `background` is the
    label of the examples that show no object.
    """
    matcher = MATCHERS[kind]
    found = index.search(parts.codes, SearchParams(NEIGHBOURS, PER_LABEL, matcher.budget, CHANCE))
    unrelated = found.distances[:, -1].copy()
    ours, ranks = np.nonzero(found.distances < unrelated[:, None])
    rows, distances = found.rows[ours, ranks], found.distances[ours, ranks]
    owners, theirs = index.lookup(rows)
    nothing = index.examples.labels[owners] == background
    np.minimum.at(unrelated, ours[nothing], BACKGROUND_SHARE * distances[nothing])
    gains = np.maximum(unrelated[ours] - distances, 0) / (unrelated[ours] + matcher.noise)
    votes = matcher.scale * gains**matcher.power * parts.frames[ours, 4] * theirs[:, 4]
    kinds = np.full(len(rows), kind, np.int8)
    matches = Matches(kinds, ours, rows, owners, parts.frames.take(ours, axis=0), theirs, votes)
    return matches.take(np.flatnonzero(votes > LEAST_VOTE))


def shortlist(matches: Matches, count: int) -> Matches:
    """The matches of the `count` examples with the greatest sum of squared votes, for each kind."""
    owners, places = np.unique(matches.owners, return_inverse=True)
    sums = np.bincount(2 * places + matches.kinds, matches.votes**2, 2 * len(owners)).reshape(-1, 2)
    best = np.argsort(-sums, axis=0)[:count]
    chosen = np.zeros(len(owners), bool)
    chosen[best[np.take_along_axis(sums, best, axis=0) > 0]] = True
    return matches.take(np.flatnonzero(chosen[places]))
