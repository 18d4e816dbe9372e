"""From a read-out's evidence to a score: the chance that a name is right.

The evidence is first set against what the taught examples get when their whole label is left out.
A logistic model then weighs that with the margin and with how far the query lies from the examples.
"""

from typing import NamedTuple

import numpy as np

#: The share of the examples whose evidence lies under the boundary when their label is left out.
REFUSED = 0.93
#: The weights of `Fit.terms`, for least squares and for the nearest neighbour.
#: benchmarks/whole_scoring.py fits them.
LINEAR_TRUST = np.array([-0.27, 0.35, -1.32, 0.27, 0.45, -0.49, 0.75, -0.07, 0.08, 0.2, 0.4, 0.5])
NEAREST_TRUST = np.array([-0.22, -1.45, -1.29, 0.24, 0.45, 0.15, 0.06, 0.39, -0.24, 0.15, 0.0, 0.0])
#: Added to every model's log odds. Over half of the questions that fit them are strangers, and
#: scores are for one in four. It is on the cautious side of what benchmarks/scoring.py validates.
PRIOR_SHIFT = float(np.log(4 / 3))
_PRIOR_LABELS = 5
#: The labels among which a score is shared.
_RIVALS = 8


class OpenSetCalibration(NamedTuple):
    """Where the evidence of strangers ends, and how widely it spreads."""

    boundary: float
    spread: float

    def log_odds(self, evidence: np.ndarray | float) -> np.ndarray:
        """How many spreads the evidence lies above the boundary."""
        return (np.asarray(evidence, np.float64) - self.boundary) / self.spread


class Fit(NamedTuple):
    """How a whole image fits the best of `n_labels`, and by what `margin` over the others.

    `log_odds` are the best label's, which has `n_examples`. `nearness` is the query's
    `closeness` to the nearest example, and `familiarity` is that less the closeness of that example
    to its own nearest neighbour.
    """

    log_odds: float
    margin: float
    n_labels: int
    n_examples: int
    nearness: float = 0.0
    familiarity: float = 0.0

    def terms(self) -> np.ndarray:
        """What tells whether the label is right. Among few labels, a margin says less."""
        whole, few = np.clip(self.log_odds, -8, 24), self.n_labels**-0.5
        above, gentle = max(whole, 0), np.arcsinh(self.log_odds)
        share, margin = margin_terms(self.margin)
        return np.array(
            [
                *(1, few, self.n_labels == 1),
                *(whole, gentle, above * few),
                *(share, margin, margin * gentle, margin * (self.n_examples == 1)),
                *(self.nearness, self.familiarity * above),
            ]
        )

    def scores(self, weights: np.ndarray, ranked: np.ndarray) -> np.ndarray:
        """The scores of the best label and of the others, given the log odds of all, best first."""
        return shared_scores(float(weights @ self.terms()), ranked)


def closeness(cosine: float) -> float:
    """A cosine on a scale on which each halving of the distance counts about the same."""
    return float(-np.log(1.02 - min(cosine, 1)))


def margin_of(strengths: np.ndarray) -> float:
    """The log odds of the strongest label against the next few together, up to 12."""
    best, *rivals = np.sort(strengths)[::-1][:_RIVALS]
    return float(min(best - np.logaddexp.reduce([-np.inf, *rivals]), 12))


def margin_terms(margin: float) -> tuple[float, float]:
    """The log of the best label's share, and that of its margin."""
    return -np.logaddexp(0, -margin), np.log1p(max(margin, 0))


def shared_scores(log_odds: float, strengths: np.ndarray) -> np.ndarray:
    """The strongest label has these log odds. The others stand to it as their strengths do."""
    best = 0.5 + 0.5 * np.tanh((log_odds + PRIOR_SHIFT) / 2)
    shares = np.exp(strengths - strengths.max())
    others = np.sort(shares)[-_RIVALS:-1].sum()
    scores = shares * min(best, (1 - best) / max(others, 1e-30))
    scores[strengths.argmax()] = best
    return scores


def calibrate(
    impostors: np.ndarray, n_labels: int, prior: OpenSetCalibration
) -> OpenSetCalibration:
    """Place the boundary from the best evidence of examples whose whole label was left out.

    There may be no such `impostors`, and `prior` counts as a few labels.
    """
    if not len(impostors):
        return prior
    median, boundary = np.quantile(impostors, [0.5, REFUSED])
    trust = (n_labels - 1) / (n_labels - 1 + _PRIOR_LABELS)
    return OpenSetCalibration(
        float(trust * boundary + (1 - trust) * prior.boundary),
        float(trust * (boundary - median) / 3 + (1 - trust) * prior.spread),
    )
