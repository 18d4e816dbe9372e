import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hmax.association.examples import Examples
from hmax.association.nearest import Nearest
from hmax.association.readout import Setup
from hmax.association.schemes import Scheme
from hmax.association.standardizer import Standardizer
from hmax.memory.settings import THRESHOLD

LEARNED = Scheme("learned")


def taught(vectors, labels, hashing=LEARNED):
    readout = Nearest(Setup({"c2": vectors.shape[1]}, {}, hashing))
    readout.update(Examples.of({"features": vectors}, labels))
    return readout


def answers(readout, queries, top=1, exhaustive=False):
    return [readout.answer({"features": query}, top, exhaustive) for query in queries]


def test_standardising_gives_zero_mean_and_unit_variance(objects):
    vectors = 0.9 + objects(500, 2)[0] / 100
    standardised = (Standardizer.of([vectors[:1]]) + Standardizer.of([vectors[1:]]))(vectors)
    np.testing.assert_allclose(standardised.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(standardised.std(axis=0), 1, atol=0.01)


def test_exhaustive_answers_are_the_nearest_standardised_examples(objects):
    vectors, labels = objects(300, 5)
    vectors *= np.random.default_rng(0).uniform(1, 4, 96).astype("f4")
    found = answers(taught(vectors[:1200], labels[:1200]), vectors[1200:1230], 3, exhaustive=True)
    distances = cdist(vectors[1200:1230], vectors[:1200], "seuclidean", V=vectors[:1200].var(0))
    for answer, row in zip(found, distances, strict=True):
        assert answer.rows[0] == row.argmin()
        assert list(answer.labels) == list(dict.fromkeys(labels[row.argsort()]))[:3]
        assert answer.searched == 1200


@pytest.mark.parametrize("hashing", [LEARNED, "lfsh", "lsh", "none"])
def test_growing_forgetting_and_restoring(objects, hashing):
    vectors, labels = objects(60, 4)
    examples = Examples.of({"features": vectors}, labels)
    readout = Nearest(Setup({"c2": 96}, {}, hashing))
    for rows in (np.r_[:1], np.r_[:200], np.r_[:230], np.r_[5:240]):
        readout.update(examples.subset(rows))
        assert answers(readout, vectors[rows[-1:]])[0].rows[0] == len(rows) - 1
        assert answers(readout, vectors[rows[-1:]], exhaustive=True)[0].rows[0] == len(rows) - 1
    again = Nearest(readout.setup)
    again.restore(readout.state(), readout.examples)
    np.testing.assert_equal(answers(again, vectors[:9], 3), answers(readout, vectors[:9], 3))


@pytest.mark.parametrize("hashing", [LEARNED, "lfsh"])
def test_runners_up_are_found_beyond_a_crowded_label(objects, hashing):
    vectors, labels = objects(4, 100, noise=0.1)
    for answer in answers(taught(vectors, labels, hashing), vectors[:4], top=3):
        assert len(set(answer.labels)) == 3
        assert list(answer.scores) == sorted(answer.scores, reverse=True)


@pytest.mark.parametrize(("known", "views"), [(2, 3), (40, 1), (40, 4)])
def test_strangers_are_refused_and_views_are_not(objects, known, views):
    vectors, labels = objects(80, 12, noise=0.15)
    shown = (labels < known) & (np.arange(len(labels)) < 80 * views)
    readout = taught(vectors[shown], labels[shown])
    accepted = np.array([a.scores[0] >= THRESHOLD for a in answers(readout, vectors[480:])])
    assert accepted[labels[480:] < known].mean() > 0.8
    assert accepted[labels[480:] >= known].mean() < 0.2


@pytest.mark.parametrize("hashing", [LEARNED, "lfsh", "lsh"])
@pytest.mark.parametrize("count", [1, 50])
def test_all_zero_examples_work(hashing, count):
    readout = taught(np.zeros((count, 8), "f4"), np.arange(count), hashing)
    same, other = answers(readout, np.float32([[0] * 8, [1] * 8]))
    assert 1 >= same.scores[0] > other.scores[0] >= 0


@pytest.mark.parametrize(("known", "views"), [(3, 1), (3, 3), (8, 2)])
def test_prototypes_cut_from_the_examples_do_not_let_strangers_in(objects, known, views):
    """Each component is a distance to a patch of one example, and so 0 for that example."""
    vectors, labels = objects(80, 12, noise=0.15)
    vectors = 3 + vectors / vectors.std()
    shown = (labels < known) & (np.arange(len(labels)) < 80 * views)
    examples, components = vectors[shown], np.arange(vectors.shape[1])
    examples[components % len(examples), components] = 0
    readout = taught(examples, labels[shown])
    accepted = np.array([a.scores[0] >= THRESHOLD for a in answers(readout, vectors[480:])])
    assert accepted[labels[480:] >= known].mean() < 0.2
