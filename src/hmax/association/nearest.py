"""The paper's read-out: the label of the nearest candidate, by standardised distance.

benchmarks/constants.py chooses MARGIN and ONE_EXAMPLE.
"""

from dataclasses import replace

import numpy as np

from hmax.association.examples import Examples
from hmax.association.hashing.index import Column, runs
from hmax.association.hashing.state import nested, part
from hmax.association.open_set import NEAREST_TRUST, Fit, OpenSetCalibration, calibrate, margin_of
from hmax.association.packed import pack, unpack
from hmax.association.readout import Answer, Query, Readout, Setup, State
from hmax.association.schemes import get_scheme
from hmax.association.search import Search
from hmax.association.standardizer import Reader, Standardizer
from hmax.base.jit import kernel

#: Up to this many candidates are read from the store; for more, all examples are held in memory.
_READ = 64
#: The most rows looked through for labels to stand as runners-up.
_WIDEST = 1024
_TRIALS = 128
#: While labels are few, the boundary lies this far, in evidence, from what the examples show.
MARGIN = 0.6
#: With one example the unit of distance is the spread between its components, or 1 if none.
ONE_EXAMPLE = OpenSetCalibration(boundary=4.0, spread=0.25)


class Nearest(Readout):
    """The evidence for a label is −log of the mean squared difference from its nearest example."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.search = Search(get_scheme(setup.hashing), setup.seed)
        self._held: np.ndarray | None = None

    @property
    def cues(self) -> tuple[str, ...]:
        return self.search.scheme.cues

    def update(self, examples: Examples) -> None:
        if not self.search.kept(examples):
            self._held = None
        self.examples = examples
        if self.search.update(examples):
            self._calibration = _calibration(examples, self.search.standard)

    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        labels = self.examples.labels
        rows = np.arange(len(labels)) if exhaustive else self.search.candidates(query)
        rows, distances = self._nearest_of_each_label(query, searched := rows)
        fit = self.fit(rows[0], self._calibration.log_odds(_evidence(distances)))
        extra = self._runners_up(query, labels[rows], top)
        if len(extra):
            more = self._nearest_of_each_label(query, extra)
            rows, distances = np.append(rows, more[0]), np.append(distances, more[1])
        # A runner-up that the hashing ruled out cannot outscore those it let through.
        log_odds = np.minimum.accumulate(self._calibration.log_odds(_evidence(distances)))
        scores = fit.scores(NEAREST_TRUST, log_odds)[:top]
        return Answer(labels[rows[:top]], scores, rows[:top], len(searched) + len(extra), fit)

    def fit(self, row: int, log_odds: np.ndarray) -> Fit:
        """How a query fits the label of `row`, whose log odds come before those of the others."""
        examples = self.examples
        margin = margin_of(np.minimum(log_odds, log_odds[0]))
        return Fit(
            log_odds[0], margin, len(examples.classes), examples.counts[examples.columns[row]]
        )

    def nearest_of(self, query: Query, rows: np.ndarray) -> tuple[int, float]:
        """The nearest of `rows`, and its log odds."""
        distances = self._distances(query["features"], rows)
        best = distances.argmin()
        return int(rows[best]), float(self._calibration.log_odds(_evidence(distances[best])))

    def activity(self, query: Query) -> list[Column]:
        return self.search.activity(query)

    def state(self) -> State:
        return {"calibration": np.array(self._calibration), **nested("search", self.search.state())}

    def restore(self, state: State, examples: Examples) -> None:
        self.examples, self._held = examples, None
        self.search.restore(part("search", state), examples)
        self._calibration = OpenSetCalibration(*state["calibration"].tolist()[:2])

    def _runners_up(self, query: Query, found: np.ndarray, top: int) -> np.ndarray:
        """If the candidates hold too few labels, a row for each of the next, by a wider search."""
        missing, width = min(top, len(self.examples.classes)) - len(found), 4 * top
        rows = np.empty(0, int)
        while len(rows) < missing and width <= max(_WIDEST, 4 * top):
            wider = self.search.candidates(query, width)
            labels, firsts = np.unique(self.examples.labels[wider], return_index=True)
            rows = wider[np.sort(firsts[~np.isin(labels, found)])[:missing]]
            width *= 4
        return rows

    def _nearest_of_each_label(self, query: Query, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each label's nearest of `rows`, nearest first, and the mean squared differences."""
        distances = self._distances(query["features"], rows)
        order = np.lexsort((rows, distances))
        best = order[np.sort(np.unique(self.examples.labels[rows[order]], return_index=True)[1])]
        return rows[best], distances[best]

    def _distances(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scale = self.search.standard.scale
        if features.shape != scale.shape:
            raise ValueError(f"Examples of {len(scale)} cannot be compared with {features.shape}.")
        if len(rows) <= _READ and self._held is None:
            return _packed_distances(
                self.examples.packed(rows), np.arange(len(rows)), features, scale
            )
        first = np.empty((0, len(scale) + 1), np.int16) if self._held is None else self._held
        self._held = self.examples.held(first)
        return _packed_distances(self._held, rows, features, scale)


def _evidence(mean_squares: np.ndarray) -> np.ndarray:
    return -np.log(mean_squares + 1e-6)


def _calibration(examples: Examples, standard: Standardizer) -> OpenSetCalibration:
    """Calibrate on a sample of the examples, each left out alone and with its whole label.

    An example is at distance 0 from the prototypes that were cut from it, as no new image will
    be. So leaving it out leaves those components out too.
    """
    trials = np.sort(examples.sample(_TRIALS, 1))
    vectors, reader = examples.vectors(trials), Reader(examples, standard=standard)
    queries, counted = standard(vectors), vectors != 0
    counted[~counted.any(axis=1)] = True
    shares = (counted / counted.sum(axis=1)[:, None]).astype(np.float32)
    weighted = shares * queries
    distances = np.hstack([shares @ (run * run).T - 2 * weighted @ run.T for run in runs(reader)])
    distances = np.abs(distances + np.vecdot(weighted, queries)[:, None])
    distances[np.arange(len(trials)), trials] = np.inf
    own = examples.labels[trials, None] == examples.labels
    genuine, impostors = (
        _evidence(nearest[np.isfinite(nearest)])
        for nearest in (distances.min(axis=1, where=mask, initial=np.inf) for mask in (own, ~own))
    )
    prior = ONE_EXAMPLE
    if len(impostors):
        gap = np.median(genuine) - np.median(impostors) if len(genuine) else 0
        prior = prior._replace(boundary=float(np.median(impostors) + max(gap / 2, MARGIN)))
    elif len(genuine):  # one label: a stranger lies farther than its examples do from each other
        apart = distances[np.isfinite(distances)].mean()
        prior = prior._replace(boundary=float(_evidence(apart)) - MARGIN)
    return calibrate(impostors, len(examples.classes), prior)


def _packed_distances(
    packed: np.ndarray, rows: np.ndarray, query: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """mean(((unpack(packed[rows]) − query)·scale)²) for each row, without unpacking."""
    distances = np.empty(len(rows), np.float32)
    units = np.ldexp(np.float32(1), packed[rows, -1])
    _scaled_gaps(packed, rows.astype(np.int64), units, query.astype(np.float32), scale, distances)
    return distances / len(scale)


@kernel
def _scaled_gaps(
    packed: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    query: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(rows)):
        row, total = packed[rows[i]], np.float32(0)
        for j in range(len(query)):
            gap = (np.float32(row[j]) * units[i] - query[j]) * scale[j]
            total += gap * gap
        out[i] = total


def as_distances(responses: np.ndarray) -> np.ndarray:
    """√(−log r), which for r = exp(−d² / 2σ²) is proportional to d."""
    return np.sqrt(-np.log(np.clip(responses, 1e-30, 1)))


class Untuned(Nearest):
    """`Nearest` on `as_distances` of a `span` of the features.

    A response near 1 falls with the square of the distance, so that prototypes with no good
    match in an image would otherwise decide which example is nearest.
    """

    def __init__(self, setup: Setup, span: slice = slice(None)) -> None:
        super().__init__(setup)
        self._span = span

    def update(self, examples: Examples) -> None:
        super().update(self._recoded(examples))

    def restore(self, state: State, examples: Examples) -> None:
        super().restore(state, self._recoded(examples))

    def answer(self, query: Query, top: int, exhaustive: bool) -> Answer:
        return super().answer(self.recode(query), top, exhaustive)

    def nearest_of(self, query: Query, rows: np.ndarray) -> tuple[int, float]:
        return super().nearest_of(self.recode(query), rows)

    def activity(self, query: Query) -> list[Column]:
        return super().activity(self.recode(query))

    def recode(self, query: Query) -> Query:
        """A query in the form that is hashed and compared, rounded as the examples were."""
        return {**query, "features": self._distances_of(pack(query["features"]))}

    def _distances_of(self, packed: np.ndarray) -> np.ndarray:
        return as_distances(unpack(packed)[..., self._span])

    def _recoded(self, examples: Examples) -> Examples:
        def read(name: str, ids: np.ndarray) -> np.ndarray:
            packed = examples.read(name, ids)
            return pack(self._distances_of(packed)) if name == "features" else packed

        return replace(examples, read=read)
