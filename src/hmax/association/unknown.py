"""From a read-out's evidence to a score that means the same in every memory."""

from typing import NamedTuple

import numpy as np

#: The share of untaught objects' images that score under 0.5.
REFUSED = 0.93
#: The most that the default threshold may refuse of the taught examples, each left out in turn.
MOST_LOST = 0.3
_PRIOR_LABELS, _PRIOR_EXAMPLES = 5, 10


class Calibration(NamedTuple):
    """score = 1 / (1 + exp((boundary − evidence) / spread)), and the default threshold on it."""

    boundary: float
    spread: float
    threshold: float = 0.5

    def scores(self, evidence: np.ndarray | float) -> np.ndarray:
        """Scores from 0 to 1."""
        return chance_of(self.log_odds(evidence))

    def log_odds(self, evidence: np.ndarray | float) -> np.ndarray:
        """The log odds of the scores."""
        return (np.asarray(evidence, np.float64) - self.boundary) / self.spread


def chance_of(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def calibrate(
    impostors: np.ndarray, genuine: np.ndarray, n_labels: int, prior: Calibration
) -> Calibration:
    """Place the boundary from the taught examples' evidence, which is higher for a better fit.

    `impostors` holds the best evidence of examples whose whole label was left out, `genuine`
    that of examples left out alone; either may be empty. `prior` counts as a few labels.
    """
    fitted = prior
    if len(impostors):
        median, boundary = np.quantile(impostors, [0.5, REFUSED])
        trust = (n_labels - 1) / (n_labels - 1 + _PRIOR_LABELS)
        fitted = Calibration(
            float(trust * boundary + (1 - trust) * prior.boundary),
            float(trust * (boundary - median) / 3 + (1 - trust) * prior.spread),
        )
    if not len(genuine):
        return fitted
    shortfall = max(0, fitted.boundary - np.quantile(genuine, MOST_LOST))
    lenient = fitted.boundary - shortfall * len(genuine) / (len(genuine) + _PRIOR_EXAMPLES)
    return fitted._replace(threshold=float(fitted.scores(lenient)))
