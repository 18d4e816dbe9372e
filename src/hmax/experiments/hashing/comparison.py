"""Every scheme at every setting, over the same taught rows and the same queries."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from hmax.association.hashing.distances import all_distances, least, squared_norms
from hmax.association.hashing.index import VECTOR, Candidates
from hmax.association.hashing.lsh import LSHIndex, as_tables_add_up
from hmax.association.hashing.state import Arrays
from hmax.association.schemes import SCHEMES, Scheme, get_scheme
from hmax.association.standardizer import Standardizer

#: The paper's values of L, the values of K and S, and the lengths of `auto`'s short list.
TABLES = (1, 2, 5, 8, 10, 12, 14, 16, 18, 20, 25, 30, 50)
BITS = (5, 7, 10, 13)
BINS = (8, 16, 32, 64, 128, 256)
LISTS = (1, 2, 4, 8, 16, 32, 64)
#: The schemes of the paper, and all the cues that a comparison needs.
PAPER = ("lfsh", "gfsh", "cfsh")
CUES = tuple(cue for name in (*PAPER, "auto") for cue in SCHEMES[name].cues)


class Setting(NamedTuple):
    """A scheme with its K and L, or with the length of its short list; 0 where none applies.

    "auto" with no length sets its own. "auto colour" and the like rank by one cue alone.
    """

    scheme: str
    bits: int = 0
    tables: int = 0
    shortlist: int = 0


class Outcome(NamedTuple):
    """For each query, the nearest candidate (−1 if there is none) and the number of candidates."""

    setting: Setting
    nearest: np.ndarray
    candidates: np.ndarray


class SchemeComparison:
    """Indexes over `taught`, which holds the C2 vectors as "vector" and each of `CUES`.

    With `sweep` it has many settings of each scheme, and otherwise only the defaults.
    """

    def __init__(self, taught: Arrays, labels: np.ndarray, seed: int, *, sweep: bool) -> None:
        self.labels, self.sweep = labels, sweep
        self.standard = Standardizer.of([taught[VECTOR]])
        self.vectors = self.standard(taught[VECTOR])
        self.norms = squared_norms(self.vectors)
        schemes = [SCHEMES[name] for name in PAPER]
        if sweep:
            names = ("lfsh", "gfsh", "lsh")
            schemes = [get_scheme(name, bits, TABLES[-1]) for name in names for bits in BITS]
            schemes += [get_scheme("cfsh", bins) for bins in BINS]
        self.tables = {s: cast(LSHIndex, s.build(self.vectors, taught, seed=seed)) for s in schemes}
        self.auto = SCHEMES["auto"].build(self.vectors, taught, labels, seed)
        single = {VECTOR: self.vectors} | {name: taught[name] for name in SCHEMES["auto"].cues}
        self.single = {
            name: Scheme(name).build(rows, {}, seed=seed, effort=2)
            for name, rows in (single.items() if sweep else ())
        }

    def distances(self, queries: Arrays) -> tuple[Arrays, np.ndarray]:
        """The queries with standardised vectors, and their distances to every taught row."""
        vectors = self.standard(queries[VECTOR])
        return {**queries, VECTOR: vectors}, all_distances(vectors, self.vectors, self.norms)

    def run(self, queries: Arrays) -> Iterator[Outcome]:
        """The outcome of each setting. As in the paper, an empty bucket is not widened."""
        queries, distances = self.distances(queries)
        everyone = np.full(len(distances), len(self.vectors))
        yield Outcome(Setting("exhaustive"), distances.argmin(axis=1), everyone)
        for scheme, index in self.tables.items():
            nearest, counts = as_tables_add_up(*index.buckets(queries[index.cue]), distances)
            for tables in TABLES if self.sweep and scheme.tables > 1 else [scheme.tables]:
                setting = Setting(scheme.name, scheme.bits, tables)
                yield Outcome(setting, nearest[:, tables - 1], counts[:, tables - 1])
        yield _best_of(Setting("auto"), self.auto.candidates(queries[VECTOR], queries), distances)
        if self.sweep and len(self.vectors) > LISTS[-1]:
            ranked = {"auto": self.auto.candidates(queries[VECTOR], queries, LISTS[-1])}
            for name, single in self.single.items():
                ranked[f"auto {name}"] = single.candidates(queries[name], {}, LISTS[-1])
            for name, found in ranked.items():
                for length in LISTS:
                    yield _best_of(Setting(name, shortlist=length), found, distances)


def _best_of(setting: Setting, found: Candidates, distances: np.ndarray) -> Outcome:
    if setting.shortlist:
        places = found.starts[:-1, None] + np.arange(setting.shortlist)
        found = Candidates.from_matrix(found.rows[places])
    theirs = distances[np.arange(len(distances)).repeat(found.counts), found.rows]
    return Outcome(setting, found.rows[least(theirs, found, 1)[:, 0]], found.counts)
