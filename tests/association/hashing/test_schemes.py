from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hmax import HmaxError
from hmax.association.hashing.families import FilledBins
from hmax.association.hashing.index import FlatIndex
from hmax.association.schemes import SCHEMES, Scheme, get_scheme


def cues_for(scheme, vectors):
    shares = np.exp(vectors[:, :32]) / np.exp(vectors[:, :32]).sum(axis=1, keepdims=True)
    return dict.fromkeys(scheme.cues, shares)


def as_sets(candidates):
    return [set(rows.tolist()) for rows in candidates]


def test_lfsh_candidates_are_the_union_of_the_buckets(objects):
    vectors = objects(60, 5)[0]
    taught, queries = vectors[:240], vectors[240:]
    index = get_scheme("lfsh", 5, 3).build(taught, {})
    components = index.functions["components"].reshape(3, 5)
    ours, theirs = ((x >= taught.mean(axis=0))[:, components] for x in (queries, taught))
    shared = (ours[:, None] == theirs).all(axis=3).any(axis=2)
    assert as_sets(index.candidates(queries, {})) == [set(np.flatnonzero(row)) for row in shared]


def test_an_empty_bucket_widens_to_the_nearest_ones():
    bins = np.float32([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]])
    index = Scheme("bins", family=FilledBins(), bits=4, tables=1).build(bins, {})
    query = np.float32([[1, 0, 0, 0]])
    assert as_sets(index.candidates(query, {})) == [{0, 1}]
    assert as_sets(index.candidates(query, {}, at_least=3)) == [{0, 1, 2}]
    assert index.activity(query[0], {})[0].region is None


def test_a_bin_counts_from_the_papers_hundred_pixels():
    family = FilledBins()
    pixels = np.float32([[99, 0, 50, 51]]) / (192 * 144)
    functions = family.draw(pixels, 2, np.random.default_rng(0))
    assert family.digits(functions, pixels).tolist() == [[False, True]]


@pytest.mark.parametrize(("name", "most"), [("lfsh", 0.4), ("lsh", 0.5), ("auto", 0.01)])
def test_the_nearest_row_is_among_few_candidates(objects, name, most):
    vectors = objects(600, 5, length=200)[0]
    taught, queries = vectors[:2800], vectors[2800:]
    found = Scheme(name, family=SCHEMES[name].family).build(taught, {}).candidates(queries, {})
    nearest = cdist(queries, taught).argmin(axis=1)
    assert np.mean([row in rows for row, rows in zip(nearest, found, strict=True)]) > 0.96
    assert found.counts.mean() < most * len(taught)


@pytest.mark.parametrize("name", SCHEMES)
def test_added_rows_are_found_and_the_state_restores(objects, name):
    scheme, (vectors, labels) = SCHEMES[name], objects(50, 4)
    vectors[-1] = 5 * np.random.default_rng(0).standard_normal(96)  # unlike all the others
    index = scheme.build(vectors[:150], cues_for(scheme, vectors[:150]), labels[:150])
    index.add(vectors[150:], cues_for(scheme, vectors[150:]))
    found = as_sets(index.candidates(vectors, cues_for(scheme, vectors)))
    assert all(row in rows for row, rows in enumerate(found))
    again = scheme.restore(index.state())
    assert as_sets(again.candidates(vectors, cues_for(scheme, vectors))) == found


def test_the_columns_that_fire_hold_the_candidates(objects):
    vectors = objects(50, 4)[0]
    index = SCHEMES["lfsh"].build(vectors, {})
    columns = index.activity(vectors[7], {})
    assert len(columns) == 20
    assert all(7 in one.rows and 0 <= one.region < one.n_regions <= 128 for one in columns)
    assert set().union(*(one.rows for one in columns)) == set(index.candidates(vectors[7:8], {})[0])


def test_noise_is_searched_exhaustively():
    noise = np.random.default_rng(0).standard_normal((1500, 700), np.float32)
    assert isinstance(Scheme("learned").build(noise, {}), FlatIndex)


class TestFusion:
    @pytest.fixture
    def fused(self, objects):
        shape, labels = objects(150, 5, noise=0.8)
        colour = objects(150, 5, noise=0.2, seed=1)[0]
        cues = {"colour": colour, "noise": objects(750, 1, seed=2)[0]}
        taught = {name: cue[:600] for name, cue in cues.items()}
        index = Scheme("fused", tuple(cues)).build(shape[:600], taught, labels[:600])
        distances = cdist(shape[600:], shape[:600])

        def accuracy(**changes):
            queries = {name: cue[600:] for name, cue in cues.items()} | changes
            found = index.candidates(shape[600:], queries)
            best = [rows[row[rows].argmin()] for row, rows in zip(distances, found, strict=True)]
            return np.mean(labels[best] == labels[600:])

        return index, accuracy, np.mean(labels[distances.argmin(axis=1)] == labels[600:])

    def test_a_reliable_cue_helps_and_a_useless_one_loses_its_say(self, fused):
        index, accuracy, alone = fused
        assert accuracy() > 0.95 > alone + 0.2
        assert index.vote.weights[2] < index.vote.weights[1] / 3

    def test_a_cue_that_matches_nothing_is_outvoted(self, fused, objects):
        _, accuracy, alone = fused
        changed = objects(150, 5, noise=0.2, seed=1)[0][600:]
        changed += 3 * np.random.default_rng(0).standard_normal(changed.shape, np.float32)
        assert accuracy(colour=changed) >= alone


def test_a_users_family_is_checked():
    @dataclass(frozen=True)
    class Short:
        def draw(self, sample, count, rng):
            return {}

        def digits(self, functions, cues):
            return cues > 0

    with pytest.raises(HmaxError, match=r"shape \(2, 3\); it must give \(2, 140\)"):
        Scheme("short", family=Short()).build(np.ones((2, 3), "f4"), {})


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (("lfsh", 0), r"bits \(K\) .* not 0"),
        (("lfsh", 7.5), "not 7.5"),
        (("lfsh", True), "not True"),
        (("lsh", 7, -1), r"tables \(L\) .* not -1"),
        (("gfsh", 7, 10**9), "not 1000000000"),
        (("cfsh", 7), "7"),
        (("cfsh", 32, 3), "3"),
        (("auto", 9), "no bits or tables to set to 9"),
        (("LFSH",), "no hashing scheme 'LFSH'"),
    ],
)
def test_impossible_settings_are_quoted(arguments, text):
    with pytest.raises(HmaxError, match=text):
        get_scheme(*arguments)


def test_duplicates_and_fine_structure_do_not_force_an_exhaustive_search():
    rng = np.random.default_rng(0)
    places = rng.integers(16, size=(40, 4)).repeat(50, axis=0).astype("f4")
    for vectors in (places, places + rng.random(places.shape, "f4") / 10):
        assert Scheme("learned").build(vectors, {}).candidates(vectors, {}).counts.max() <= 48


def test_cues_that_labels_cannot_vouch_for_overrule_nothing(objects):
    vectors, cue = objects(300, 1)[0], objects(300, 1, seed=1)[0]
    index = Scheme("fused", ("cue",)).build(vectors, {"cue": cue}, np.arange(300))
    found = index.candidates(vectors[:50] + 0.1, {"cue": cue[50:100]})
    assert all(row in rows for row, rows in enumerate(found))
