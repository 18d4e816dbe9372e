"""Feature-selective hashing for any vectors, as a scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from hmax.association.hashing.state import Arrays
from hmax.association.neighbours import Neighbours
from hmax.association.schemes import Scheme, get_scheme
from hmax.base.blas import blas_threads
from hmax.base.errors import HmaxError
from hmax.base.parallel import ordered_map, thread_count

#: A second matrix with a row for each of X, to be hashed; or None.
Cues: TypeAlias = ArrayLike | None
_BATCH = 512
_CHECKS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class HashingClassifier(ClassifierMixin, BaseEstimator):
    """Nearest neighbours by Euclidean distance, among the few rows that hashing proposes.

    Parameters
    ----------
    hashing : {"auto", "lfsh", "gfsh", "cfsh", "lsh", "none"} or Scheme
        Given `cues`, "auto" fuses them with X, and a scheme with tables hashes them in place of X.
        "gfsh" and "cfsh" need them; for "cfsh" they are histograms that sum to one.
    n_neighbors : int
        How many neighbours vote.
    bits, tables : int, optional
        K and L of a scheme with tables.
    effort : float, optional
        How widely "auto" searches; at 1 it compares up to 8 rows. By default it is the least
        at which training rows find 98.5% of their own nearest neighbours.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default one for each core.

    References
    ----------
    Lee, Tsai and Chen, "A cortex-like model for rapid object recognition using
    feature-selective hashing".

    Examples
    --------
    >>> HashingClassifier().fit([[0, 0], [9, 9]], ["low", "high"]).predict([[8, 7]]).tolist()
    ['high']
    """

    classes_: np.ndarray
    neighbours_: Neighbours
    _labels: np.ndarray

    def __init__(
        self,
        *,
        hashing: str | Scheme = "auto",
        n_neighbors: int = 1,
        bits: int | None = None,
        tables: int | None = None,
        effort: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hashing = hashing
        self.n_neighbors = n_neighbors
        self.bits = bits
        self.tables = tables
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def fit(self, X: ArrayLike, y: ArrayLike, cues: Cues = None) -> Self:
        """Learn some rows, in place of any learned before.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The labels.
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        HashingClassifier
            This classifier.
        """
        self.__dict__.pop("classes_", None)
        return self.partial_fit(X, y, cues=cues)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, cues: Cues = None
    ) -> Self:
        """Learn more rows. If they are refused, nothing changes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The labels.
        classes : array-like, optional
            Labels to know of already. New ones may come at any time.
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        HashingClassifier
            This classifier.
        """
        first = not self.__sklearn_is_fitted__()
        _check_count(self.n_neighbors)
        with _as_hmax_error():
            rows, y = validate_data(self, X, y, reset=first, **_CHECKS)
            check_classification_targets(y)
            known = [] if first else [self.classes_]
            every = unique_labels(*known, y, *([] if classes is None else [classes]))
        labels = np.searchsorted(every, y)
        if first:
            scheme = self._scheme(cues is not None)
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            named = _named(scheme.cues, cues, len(rows))
            neighbours = Neighbours(scheme, rows, named, seed, self.effort)
        else:
            neighbours, named = self.neighbours_, self._cues(cues, len(rows))
            labels = np.append(np.searchsorted(every, self.classes_)[self._labels], labels)
        with blas_threads(thread_count(self.n_jobs)):
            neighbours.add(rows, named, labels)
        self.neighbours_, self._labels, self.classes_ = neighbours, labels, every
        self.n_samples_fit_ = len(neighbours)
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        cues: Cues = None,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Find each query's nearest training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), optional
            By default the training rows, none of which is its own neighbour.
        n_neighbors : int, optional
            By default that of the classifier.
        return_distance : bool
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_neighbors)
            Only with `return_distance`.
        rows : ndarray of shape (n_samples, n_neighbors)
            Nearest first.
        """
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        distances, rows, _ = self._search(X, cues, count, own=X is None)
        return (distances, rows) if return_distance else rows

    def predict(self, X: ArrayLike, cues: Cues = None) -> np.ndarray:
        """Name each query.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        ndarray of shape (n_samples,)
            The commonest label among the neighbours. A tie goes to the first class.
        """
        rows = self._search(X, cues, self.n_neighbors)[1]
        votes = np.sort(self._labels[rows], axis=1)
        backers = sum(votes == votes[:, [place]] for place in range(votes.shape[1]))
        return self.classes_[votes[np.arange(len(votes)), np.argmax(backers, axis=1)]]

    def predict_proba(self, X: ArrayLike, cues: Cues = None) -> np.ndarray:
        """Count the classes among each query's neighbours.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Each class's share, in the order of `classes_`.
        """
        rows = self._search(X, cues, self.n_neighbors)[1]
        shares = np.zeros((len(rows), len(self.classes_)))
        np.add.at(shares, (np.arange(len(rows))[:, None], self._labels[rows]), 1)
        return shares / rows.shape[1]

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, cues: Cues = None
    ) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        float
            The share of the queries that get their label.
        """
        from sklearn.metrics import accuracy_score

        return float(accuracy_score(y, self.predict(X, cues), sample_weight=sample_weight))

    def searched(self, X: ArrayLike, cues: Cues = None) -> np.ndarray:
        """Count the work that hashing leaves.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        cues : array-like of shape (n_samples, n_cues), optional
            Other vectors of the same samples, to be hashed. Give them in every call or in none.

        Returns
        -------
        ndarray of shape (n_samples,)
            How many training rows each query is compared with in full.
        """
        return self._search(X, cues, self.n_neighbors)[2]

    def _scheme(self, cued: bool) -> Scheme:
        scheme = get_scheme(self.hashing, self.bits, self.tables)
        if not (
            self.effort is None or (isinstance(self.effort, Real) and 0.25 <= self.effort <= 256)
        ):
            raise HmaxError(f"effort must be None or from 0.25 to 256, not {self.effort!r}.")
        if scheme.search == "tables" and scheme.cues and not cued:
            raise HmaxError(f"The scheme {scheme.name!r} hashes a separate cue; pass it as cues=.")
        return replace(scheme, cues=("cues",) if cued else ())

    def _cues(self, cues: Any, n_rows: int) -> Arrays:
        named = _named(tuple(self.neighbours_.cues), cues, n_rows)
        for name, values in named.items():
            if values.shape[1] != (width := self.neighbours_.cues[name].rows.shape[1]):
                raise HmaxError(
                    f"cues has {values.shape[1]} columns, but those fitted had {width}."
                )
        return named

    def _search(self, X: Any, cues: Any, count: int, own: bool = False) -> tuple[np.ndarray, ...]:
        check_is_fitted(self)
        _check_count(count)
        neighbours = self.neighbours_
        if count + own > len(neighbours):
            raise HmaxError(
                f"n_neighbors is {count}, but there are only {len(neighbours) - own} rows to "
                f"choose from (n_samples_fit = {len(neighbours)}); ask for fewer."
            )
        if own:
            X, cues = neighbours.vectors.rows, {k: v.rows for k, v in neighbours.cues.items()}
        else:
            with _as_hmax_error():
                X = validate_data(self, X, reset=False, **_CHECKS)
            cues = self._cues(cues, len(X))

        def search(start: int) -> tuple[np.ndarray, ...]:
            run = slice(start, start + _BATCH)
            vectors, theirs = X[run], {name: values[run] for name, values in cues.items()}
            if not own:
                vectors, theirs = neighbours.convert(vectors, theirs, start)
            return neighbours.nearest(vectors, theirs, count + own)

        with blas_threads(1):
            found = list(ordered_map(search, range(0, len(X), _BATCH), self.n_jobs))
        distances, rows, compared = map(np.concatenate, zip(*found, strict=True))
        if own:
            others = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")
            distances, rows = (np.take_along_axis(a, others[:, :-1], 1) for a in (distances, rows))
        return distances, rows.astype(np.intp), compared


def _check_count(count: Any) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise HmaxError(f"n_neighbors must be a whole number from 1 up, not {count!r}.")


def _named(names: tuple[str, ...], cues: Any, n_rows: int) -> Arrays:
    """The cue matrix under the name that the scheme gives it, if it takes one."""
    if (cues is None) == bool(names):
        need = "with cues, so it needs them" if names else "without cues, so it takes none"
        raise HmaxError(f"This classifier was fitted {need}.")
    if cues is None:
        return {}
    with _as_hmax_error():
        cues = check_array(cues, input_name="cues", **_CHECKS)
    if len(cues) != n_rows:
        raise HmaxError(f"cues has {len(cues)} rows but X has {n_rows}; give one for each.")
    return dict.fromkeys(names, cues)


@contextmanager
def _as_hmax_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise HmaxError(str(error)) from error
