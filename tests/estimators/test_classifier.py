import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from hmax import HashingClassifier, HmaxError


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    X += np.random.default_rng(0).uniform(0, 0.1, X.shape)  # no ties
    return X[:1400], y[:1400], X[1400:], y[1400:]


@parametrize_with_checks([HashingClassifier(), HashingClassifier(hashing="lfsh", n_neighbors=3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_without_hashing_it_is_k_nearest_neighbours(digits):
    X, y, queries, _ = digits
    ours = HashingClassifier(hashing="none", n_neighbors=4).fit(X, y)
    theirs = KNeighborsClassifier(4).fit(X, y)
    for arguments in ((queries,), ()):
        np.testing.assert_allclose(ours.kneighbors(*arguments), theirs.kneighbors(*arguments), 1e-5)
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e40, 0), (1, 1e10)])
def test_auto_finds_the_nearest_in_any_units(digits, scale, shift):
    X, y, queries, _ = digits
    distances, rows = KNeighborsClassifier(1).fit(X, y).kneighbors(queries)
    ours = HashingClassifier().fit(X * scale + shift, y)
    found_distances, found = ours.kneighbors(queries * scale + shift)
    assert np.mean(found == rows) > 0.97
    np.testing.assert_allclose(
        found_distances[found == rows], scale * distances[found == rows], 1e-4
    )
    assert ours.searched(queries * scale + shift).max() <= 16


def test_partial_fit_takes_new_labels_in_any_order(digits):
    X, y, queries, truth = digits
    classifier = HashingClassifier()
    for digit in (7, 2, 9, 0, 4, 8, 1, 6, 3, 5):
        classifier.partial_fit(X[y == digit], [f"digit {digit}"] * np.sum(y == digit))
        assert classifier.predict(X[y == digit][-1:]) == [f"digit {digit}"]
    classifier = pickle.loads(pickle.dumps(classifier))
    assert classifier.score(queries, [f"digit {digit}" for digit in truth]) > 0.94


@pytest.mark.parametrize("hashing", ["auto", "gfsh"])
def test_a_separate_cue_chooses_the_candidates(digits, hashing):
    X, y, queries, truth = digits
    poor = HashingClassifier(hashing="none").fit(X[:, 20:24], y).score(queries[:, 20:24], truth)
    cued = HashingClassifier(hashing=hashing, bits=16 if hashing == "gfsh" else None)
    cued.fit(X[:, 20:24], y, cues=X)
    assert cued.score(queries[:, 20:24], truth, cues=queries) > poor + 0.2
    with pytest.raises(HmaxError, match="fitted with cues"):
        cued.predict(queries[:, 20:24])
    with pytest.raises(HmaxError, match="cues has 5 columns, but those fitted had 64"):
        cued.predict(queries[:, 20:24], cues=queries[:, :5])


@pytest.mark.parametrize("hashing", ["auto", "lfsh", "lsh", "none"])
def test_zero_and_duplicate_rows_work(hashing):
    X = np.repeat([[0.0, 0, 0], [1, 2, 3]], 150, axis=0)
    classifier = HashingClassifier(hashing=hashing).fit(X, X[:, 0])
    assert classifier.predict([[0, 0, 0], [1, 2, 4]]).tolist() == [0, 1]
    distances, rows = classifier.kneighbors(n_neighbors=5)
    assert not distances.any()
    assert all(len({own, *row}) == 6 for own, row in enumerate(rows))


def test_threads_and_later_changes_to_the_input_change_nothing(digits):
    X, y, queries, _ = digits
    copy = X.astype(np.float32)
    classifier = HashingClassifier(n_jobs=1).fit(copy, y)
    expected = classifier.kneighbors(queries)
    copy[:] = 0
    np.testing.assert_array_equal(classifier.set_params(n_jobs=3).kneighbors(queries), expected)


@pytest.mark.parametrize(
    ("bad", "text"),
    [
        ([[1, 2], [3, np.nan]], "NaN at row 1, column 1"),
        ([[-np.inf, 2], [3, 4]], "-inf at row 0, column 0"),
        ([[1, 2], [1e200, 4]], r"1e\+200 at row 1, column 0"),
        ([[1, 2, 3], [4, 5, 6]], "3 features"),
        (np.empty((0, 2)), r"shape=\(0, 2\)"),
    ],
)
def test_bad_vectors_are_quoted_and_lose_nothing(bad, text):
    classifier = HashingClassifier().fit([[0, 0], [5, 5]], ["a", "b"])
    with pytest.raises(HmaxError, match=text):
        classifier.predict(bad)
    with pytest.raises(HmaxError, match=text):
        classifier.partial_fit(bad, ["c", "d"])
    assert classifier.classes_.tolist() == ["a", "b"]
    assert classifier.predict([[1, 2], [4, 4]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"hashing": "lfsh", "bits": 0}, "not 0"),
        ({"hashing": "cfsh"}, "separate cue"),
        ({"effort": -1}, "not -1"),
        ({"n_neighbors": 1.5}, "not 1.5"),
        ({"n_neighbors": 3}, "n_neighbors is 3"),
    ],
)
def test_bad_settings_are_quoted(settings, text):
    with pytest.raises(HmaxError, match=text):
        HashingClassifier(**settings).fit([[0], [1]], [0, 1]).predict([[0]])


def test_a_pickle_answers_alike_on_a_processor_of_another_vector_width(tmp_path):
    X, y = load_digits(return_X_y=True)
    X = np.tile(X, 8)
    classifier = HashingClassifier().fit(X[::2], y[::2])
    expected, file = classifier.score(X[1::2], y[1::2]), tmp_path / "pickle"
    file.write_bytes(pickle.dumps((classifier, X[1::2], y[1::2])))
    program = (
        "import pickle, sys; from hmax.base import simd; simd.WIDE = 80 - simd.WIDE\n"
        "classifier, X, y = pickle.load(open(sys.argv[1], 'rb')); print(classifier.score(X, y))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    score = subprocess.check_output([sys.executable, "-c", program, file], env=environment)
    assert float(score) == expected > 0.95
