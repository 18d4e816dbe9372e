from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import hmax
from hmax.association.jalali import classifier
from hmax.association.jalali import encoder as groups
from hmax.association.jalali.encoder import CooccurrenceEncoder, EncoderSpec
from hmax.cortex.layers.c3 import c3
from hmax.cortex.networks.jalali import Jalali
from hmax.images.synthetic import object_view

SMALL = {"short_edge": 64, "levels": 4, "sizes": (2, 4), "n_prototypes": 96, "n_frequent": 6}
COLUMNS = np.arange(60) % 3


def spec(**changes):
    network = Jalali(**SMALL | changes)
    dictionary = network.learn([object_view(0, 0)], seed=0)
    blocks = {block.name: block.size for block in network.blocks(dictionary)}
    return EncoderSpec(blocks, **network.readout_options(dictionary))


def test_c3_follows_its_equation():
    c2, y, x = np.array([[[0.9, 0.5, 0.2]], [[0.1, 0.4, 0.1]], [[0.2, 0.6, 0.3]]])
    pair, triple = np.array([[0, 1]]), np.array([[0, 1, 2]])
    assert c3(c2, y, x, pair, 0.5)[0, 0] == pytest.approx(0.45 * np.exp(-0.25 / 0.25))
    assert c3(c2, y, x, pair, None)[0, 0] == pytest.approx(0.45)
    assert c3(c2, y, x, triple, 0.5)[0, 0] == pytest.approx(0.09 * np.exp(-0.44 / 0.25))


def test_each_way_of_choosing_finds_its_own_feature():
    values = np.random.default_rng(0).normal(0, 0.1, (60, 4)).astype(np.float32)
    values[:, 0] += 9  # common everywhere
    values[COLUMNS == 0, 1] += 0.3  # common in the class
    values[COLUMNS == 0, 2] -= 5  # absent from the class
    ways = "raw_frequency", "frequency", "discrimination"
    assert [groups.merits(values, COLUMNS, by)[0].argmax() for by in ways] == [0, 1, 2]


@given(st.integers(1, 5), st.integers(3, 9), st.integers(2, 3))
def test_groups_are_those_of_each_class_once(n_classes, count, size):
    merit = np.random.default_rng(count).random((n_classes, 12))
    best = [sorted(np.argsort(-row)[:count]) for row in merit]
    expected = {group for features in best for group in combinations(features, size)}
    assert list(map(tuple, groups.choose_groups(merit, count, size))) == sorted(expected)


@pytest.mark.parametrize("size", [2, 3])
def test_part_and_whole_groups_hold_one_whole(size):
    merit, widths = np.random.default_rng(0).random((3, 20)), np.arange(20.0)[::-1]
    chosen = groups.choose_groups(merit, 6, size, widths)
    assert len(chosen) >= 9
    assert ((widths[chosen] >= 10).sum(axis=1) == 1).all()


def test_many_classes_give_a_bounded_number_of_groups():
    chosen = groups.choose_groups(np.random.default_rng(0).random((2000, 1000)), 20, 2)
    assert groups.MOST_GROUPS / 2 < len(chosen) <= groups.MOST_GROUPS


def test_classifiers_agree_with_scikit_learn():
    vectors = np.random.default_rng(0).normal(size=(60, 8)) + np.eye(8)[COLUMNS]
    vectors -= vectors.mean(axis=0)
    gram, targets = vectors @ vectors.T, 2 * np.eye(3)[COLUMNS] - 1
    length = np.diag(gram).mean()
    svm = OneVsRestClassifier(SVC(kernel="linear", C=5 / length)).fit(vectors, COLUMNS)
    theirs = {
        "svm": svm.decision_function(vectors),
        "least_squares": Ridge(length / 5).fit(vectors, targets).predict(vectors),
    }
    for kind, scores in theirs.items():
        shares, offsets = classifier.fit(gram, COLUMNS, kind, 5)
        np.testing.assert_allclose(gram @ shares + offsets, scores, atol=0.02)


def test_selection_keeps_the_features_that_tell_classes_apart():
    vectors = np.random.default_rng(0).normal(size=(60, 50))
    vectors[:, 7:10] += 4 * np.eye(3)[COLUMNS]
    assert {7, 8, 9} <= set(classifier.select(vectors, COLUMNS, 5, "svm", 30))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"joined": ("winners", "global"), "as_distances": True},
        {"choose_from": "local", "c3_input": "logistic", "group_size": 3},
        {"part_whole": True, "c3_input": "standard", "c3_distance": False},
        {"n_selected": 40},
    ],
)
def test_a_joiner_treats_new_rows_as_it_did_the_training_rows(changes):
    one = spec(**changes)
    features = np.random.default_rng(0).random((60, sum(one.blocks.values())), np.float32)
    encoder, vectors = CooccurrenceEncoder.fit(one, features, COLUMNS)
    restored = CooccurrenceEncoder.restore(one, encoder.state())
    np.testing.assert_allclose(restored(features[5:7]), vectors[5:7], atol=1e-5)
    np.testing.assert_allclose(vectors.mean(axis=0), 0, atol=1e-4)
    if one.n_selected:
        assert vectors.shape[1] == 40
    else:
        assert vectors.var(axis=0).sum() == pytest.approx(96 * len(one.joined), rel=0.2)


def test_the_network_pools_what_the_joined_blocks_need():
    assert Jalali().poolings == ("local", "y", "x", "mean", "winners")
    assert "global" in replace(Jalali(), joined=("global",)).poolings
    with pytest.raises(hmax.HmaxError, match="'often'"):
        Jalali(choose_by="often")


@pytest.mark.parametrize("hashing", ["auto", "lfsh"])
def test_a_jalali_memory_refits_as_it_is_taught_and_forgets(tmp_path, hashing):
    def views(index, numbers):
        return [object_view(index, view, variation=0.3) for view in numbers]

    def best(memory):
        return [memory.recognize(views(i, [9])[0]).matches[0].label for i in range(3)]

    path = tmp_path / "things.hmax"
    with hmax.Memory(path, preset="jalali", hashing=hashing, **SMALL) as memory:
        memory.teach(views(0, [0]), "a")
        assert best(memory) == ["a"] * 3
        for index, label in enumerate("abc"):
            memory.teach(views(index, range(1, 5)), label)
        assert best(memory) == ["a", "b", "c"]
        before = memory.recognize(views(1, [9])[0], exhaustive=True)
        assert (before.label, before.searched) == ("b", 13)
    with hmax.Memory(path) as memory:
        assert memory.recognize(views(1, [9])[0], exhaustive=True) == before
        memory.forget("b")
        assert best(memory)[::2] == ["a", "c"]
        assert best(memory)[1] != "b"
        assert memory.recognize(np.zeros((50, 50), np.uint8)).label is None
