"""How cues vote. A row's cost is Σ w·log(d² + floor) over the cues.

The logarithm makes the vote robust. While a cue has a close match, its costs differ widely and it
leads. When the light has changed and nothing is close in colour, its costs are all alike and the
other cues decide.

benchmarks/constants.py chooses MARGINS.
"""

from typing import NamedTuple

import numpy as np

#: The floor, as a share of the usual distance to the nearest row.
FLOOR = 0.25
#: The margins to choose from, widest first.
MARGINS = (np.inf, 4.0, 2.0, 1.0)
#: The mean and the inverse variance of a weight before any label is seen.
PRIOR_WEIGHT, STIFFNESS = 2.0, 0.5


class Vote(NamedTuple):
    """Each cue's weight and floor. A row that costs `margin` more than the best is outvoted."""

    weights: np.ndarray
    floors: np.ndarray
    margin: float = np.inf

    def costs(self, distances: np.ndarray) -> np.ndarray:
        """The costs (...) of rows at the squared `distances` (cues, ...)."""
        logs = np.log(np.moveaxis(distances, 0, -1) + self.floors)
        return np.asarray(logs @ self.weights, np.float32)


def learn_vote(distances: np.ndarray, same: np.ndarray, starts: np.ndarray) -> Vote:
    """Top-down selection: weigh the cues so that taught rows pick out rows of their own label.

    `distances` (cues, rivals) run from taught rows to their rivals, those of row i being
    starts[i]:starts[i + 1], and `same` says which rivals share the label. The weights maximise the
    likelihood that a rival drawn with probability ∝ exp(−cost) has the right label. They are the
    mean of fits with each cue left out in turn, so that a cue that adds nothing in the taught
    light keeps the say that it needs when another fails.
    """
    nearest = np.median(np.minimum.reduceat(distances, starts[:-1], axis=1), axis=1)
    floors = np.maximum(FLOOR * nearest, 1e-3 * distances.mean(axis=1)) + 1e-30
    counts = np.diff(starts)
    telling = np.logical_or.reduceat(same, starts[:-1])
    kept = telling.repeat(counts)
    logs, same = np.log(distances.T[kept] + floors, dtype=np.float64), same[kept]
    fits = np.zeros((len(distances), len(distances)))
    for fit, present in zip(fits, ~np.eye(len(distances), dtype=bool), strict=True):
        fit[present] = _likeliest_weights(logs[:, present], same, counts[telling])
    return Vote(fits.mean(axis=0).astype(np.float32), floors.astype(np.float32))


def _likeliest_weights(logs: np.ndarray, same: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Newton's method, in steps of at most 1."""
    weights = np.full(logs.shape[1], PRIOR_WEIGHT)
    for _ in range(8 if len(counts) else 0):
        everyone, spread = _moments(logs, logs @ weights, counts)
        own, _ = _moments(logs, np.where(same, logs @ weights, np.inf), counts)
        slope = everyone - own - STIFFNESS * (weights - PRIOR_WEIGHT)
        step = np.linalg.solve(spread + STIFFNESS * np.eye(len(weights)), slope)
        weights = (weights + step.clip(-1, 1)).clip(0.25)
    return weights


def _moments(
    logs: np.ndarray, costs: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of `logs` (rivals, cues) under exp(−costs) within each run of
    `counts` rivals, summed over the runs."""
    firsts = np.cumsum(counts) - counts
    chances = np.exp(np.minimum.reduceat(costs, firsts).repeat(counts) - costs)
    chances /= np.add.reduceat(chances, firsts).repeat(counts)
    weighted = chances[:, None] * logs
    means = np.add.reduceat(weighted, firsts)
    return means.sum(axis=0), weighted.T @ logs - means.T @ means
