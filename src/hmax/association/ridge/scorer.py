"""From least-squares scores to a ranking, and to evidence that a query shows something taught.

The numbers here were set on the taught images of four data sets, on synthetic objects, and on a
pretrained network's features. benchmarks/constants.py chooses the last two.
"""

import numpy as np

from hmax.association.open_set import OpenSetCalibration, calibrate

#: Least squares gives a label's own images scores that grow about as n / (n + this).
HALF_GROWN = 9
#: Strangers' scores grow about as this power of a label's examples, up to so many. Past that a
#: label's own images gain no more either; the cap was chosen on plankton outside the test split.
STRANGER_GROWTH, FULLY_GROWN = 0.22, 10
#: The share of the runners-up's scores that counts against the best, among many labels.
RUNNER_UP_PENALTY = 0.7
#: Evidence is divided by this power of the query's length.
LENGTH_POWER = 1.0
_RIVALS = 7


class OpenSetScorer:
    """Weighs the scores of labels that have `counts` examples."""

    def __init__(self, counts: np.ndarray) -> None:
        self._typical = float(np.exp(np.log(counts).mean()))
        boosts = (1 + HALF_GROWN / counts) / (1 + HALF_GROWN / self._typical)
        #: The factor on each label's score that lets 2 examples compete with 200.
        self.class_size_correction = boosts.astype(np.float32)
        sizes = np.log(np.minimum(counts, FULLY_GROWN))
        self._levels = np.exp(-STRANGER_GROWTH * (sizes - sizes.mean())) / boosts
        self._penalty = RUNNER_UP_PENALTY * (len(counts) - 1) / (len(counts) + 15)

    def rank(
        self, scores: np.ndarray, columns: np.ndarray, lengths: np.ndarray, top: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best `top` of `columns` for each query, and their evidence, both (queries, top).

        `scores` (queries, columns) are those of least squares, and `lengths` the queries' lengths
        over the usual. A stranger tends to resemble several labels a little, so a share of the
        runners-up's scores counts against the evidence.
        """
        fair, count = (
            scores * self.class_size_correction[columns],
            min(max(top, 1 + _RIVALS), len(columns)),
        )
        queries = np.arange(len(fair))[:, None]
        best = np.argpartition(-fair, count - 1, axis=1)[:, :count]
        best = best[queries, np.lexsort((best, -fair[queries, best]))]
        scale = self._levels[columns[best[:, 0]]] / np.maximum(lengths, 1e-6) ** LENGTH_POWER
        levels = fair[queries, best] * scale[:, None]
        rivals = np.linalg.norm(np.maximum(levels[:, 1 : 1 + _RIVALS], 0), axis=1, keepdims=True)
        return columns[best[:, :top]], levels[:, :top] - self._penalty * rivals

    def calibration(self, impostors: np.ndarray) -> OpenSetCalibration:
        """As `calibrate`. With few labels, the impostors' median is surer than their tail."""
        others = len(self.class_size_correction) - 1
        usual = (1 - 0.33 * self._typical**-0.12) * (1 + others / 8) ** -0.4
        if others:
            usual += (float(np.median(impostors)) + 0.22 - usual) * others / (others + 1.5)
        return calibrate(impostors, others + 1, OpenSetCalibration(usual, 0.07))
