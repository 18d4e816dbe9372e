"""Linear classifiers, one class against the rest, fitted on the examples' dot products."""

from typing import NamedTuple

import numpy as np

from hmax.base.parallel import ordered_map

_ROUNDS = 4


class DualClassifier(NamedTuple):
    """Class c scores a vector q as Σᵢ shares[i, c]·(xᵢ·q) + offsets[c], over the examples xᵢ."""

    shares: np.ndarray
    offsets: np.ndarray

    def predict(self, products: np.ndarray) -> np.ndarray:
        """The best class of each query, from its dot products (Q, N) with the examples."""
        return np.argmax(products @ self.shares + self.offsets, axis=1)


def fit(
    gram: np.ndarray, columns: np.ndarray, classifier: str, cost: float, n_jobs: int | None = 1
) -> DualClassifier:
    """Fit "svm" (hinge loss) or "least_squares" to a Gram matrix (N, N) and classes from 0.

    `cost` weighs the loss against the weights, for examples whose mean squared length is 1.
    """
    targets = 2 * np.eye(columns.max() + 1, dtype=np.float32)[columns] - 1
    length = float(np.mean(np.diag(gram)))
    if targets.shape[1] == 1 or length == 0:
        return DualClassifier(np.zeros_like(targets), targets.mean(axis=0))
    gram = np.divide(gram, length, dtype=float)
    if classifier == "svm":
        shares, offsets = _hinge(gram, targets, cost, n_jobs)
    else:
        shares, offsets = _least_squares(gram, targets, cost)
    return DualClassifier((shares / length).astype(np.float32), offsets.astype(np.float32))


def select(
    vectors: np.ndarray, columns: np.ndarray, count: int, classifier: str, cost: float
) -> np.ndarray:
    """The `count` features that are left after fitting and dropping those of least weight,
    four times over (Mladenić et al., 2004)."""
    kept = np.arange(vectors.shape[1])
    for size in np.geomspace(len(kept), min(count, len(kept)), _ROUNDS + 1)[1:]:
        some = vectors[:, kept]
        weights = fit(some @ some.T, columns, classifier, cost).shares.T @ some
        kept = np.sort(kept[np.argsort(-np.abs(weights).sum(axis=0), kind="stable")[: round(size)]])
    return kept


def _hinge(
    gram: np.ndarray, targets: np.ndarray, cost: float, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn import config_context
    from sklearn.svm import SVC

    def against_the_rest(target: np.ndarray) -> SVC:
        with config_context(assume_finite=True):
            return SVC(kernel="precomputed", C=cost, random_state=0).fit(gram, target)

    shares, offsets = np.zeros(targets.shape), np.zeros(targets.shape[1])
    for c, svm in enumerate(ordered_map(against_the_rest, targets.T, n_jobs)):
        shares[svm.support_, c], offsets[c] = svm.dual_coef_[0], svm.intercept_[0]
    return shares, offsets


def _least_squares(
    gram: np.ndarray, targets: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices(len(gram))] += 1 / cost
    offsets = targets.mean(axis=0)
    return cho_solve(cho_factor(gram.T, overwrite_a=True), targets - offsets), offsets
