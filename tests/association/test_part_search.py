"""The index of parts against exact search, and the kernel of the pose against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmax.association.examples import Examples
from hmax.association.hashing.inverted_file import ProbeParams, Quantizer
from hmax.association.parts import matching
from hmax.association.parts.index import PartIndex
from hmax.association.parts.kernels import poses
from hmax.association.parts.matching import EX, EY, KIND, LOG, OURS, OWNER, THEIRS, VOTE
from hmax.association.parts.pose import pose
from hmax.association.parts.records import Parts, to_records

RNG = np.random.default_rng(0)
CLUSTERS = RNG.normal(0, 25, (400, 32))


def codes(count, rng):
    values = CLUSTERS[rng.integers(len(CLUSTERS), size=count)] + rng.normal(0, 12, (count, 32))
    return values.clip(-127, 127).astype(np.int8)


QUANTIZER = Quantizer.fit(codes(8000, RNG))


def taught(count, each, rng):
    low, high = [-0.5, -0.5, 0.05, 0, 1], [0.5, 0.5, 0.2, 6.28, 1]
    return [
        Parts(np.float32(rng.uniform(low, high, (each, 5))), codes(each, rng)) for _ in range(count)
    ]


def examples_and_reader(parts, labels, keys=None):
    ids = np.arange(len(parts))
    blobs = [to_records(one, QUANTIZER.cells(one.codes)).tobytes() for one in parts]
    examples = Examples(ids, np.array(labels), ids if keys is None else np.array(keys), None)
    return examples, lambda ids: [blobs[i] for i in ids]


def index_of(parts, labels, keys=None):
    return PartIndex.of(QUANTIZER, *examples_and_reader(parts, labels, keys))


def near(codes, rng):
    return (codes + rng.normal(0, 5, codes.shape)).clip(-127, 127).astype(np.int8)


@pytest.mark.parametrize(("budget", "least"), [(4000, 0.95), (60, 0.5)])
def test_most_exact_neighbours_are_found_with_few_of_one_label(budget, least):
    rng, labels = np.random.default_rng(1), np.arange(60) // 20
    parts = taught(60, 300, rng)
    every, queries = np.vstack([one.codes for one in parts]), near(parts[7].codes[:100], rng)
    found = index_of(parts, labels).search(queries, ProbeParams(5, 2, budget, 1e3))
    exact = np.square(np.int32(queries)[:, None] - every).sum(axis=2).reshape(100, 3, -1)
    expected = np.sort(np.sort(exact, axis=2)[:, :, :2].reshape(100, -1), axis=1)[:, :5]
    assert np.all(found.distances >= expected)
    assert np.mean(found.distances[:, 0] == expected[:, 0]) > least
    assert np.mean(found.distances == expected) > least - 0.3 * (budget < 100)


@given(st.integers(0, 99), st.integers(6, 11), st.sampled_from([20, 800]))
def test_a_search_depends_neither_on_order_nor_on_batches(seed, first, budget):
    rng = np.random.default_rng(seed)
    parts, labels, order = taught(12, 400, rng), rng.integers(4, size=12), rng.permutation(12)
    queries, params = codes(50, rng), ProbeParams(6, 3, budget, 2.0)
    grown = index_of(parts[:first], labels[:first]).extended(*examples_and_reader(parts, labels))
    shuffled = index_of([parts[i] for i in order], labels[order], order)
    assert np.array_equal(grown.search(queries, params)[1], shuffled.search(queries, params)[1])


def test_an_index_is_not_extended_past_a_removal():
    parts = taught(4, 10, RNG)
    examples, read = examples_and_reader(parts, range(4))
    assert index_of(parts, range(4)).extended(examples.subset(slice(1, None)), read) is None


def moved(parts, similarity, shift, rng):
    frames = parts.frames.copy()
    places = similarity * (frames[:, 0] + 1j * frames[:, 1]) + shift
    frames[:, 0], frames[:, 1] = places.real, places.imag
    frames[:, 2] *= abs(similarity)
    frames[:, 3] += np.angle(similarity)
    frames[:, :4] += rng.normal(0, [0.001, 0.001, 0.001, 0.1], (len(frames), 4))
    return Parts(frames, near(parts.codes, rng))


def test_votes_follow_their_definition_and_a_background_takes_them_away():
    rng = np.random.default_rng(2)
    parts = taught(6, 200, rng)
    query, index = moved(parts[2], 1, 0, rng), index_of([*parts, parts[2]], range(7))
    for kind, (budget, noise, power, scale) in enumerate(matching.MATCHERS):
        matches = matching.match(index, query, kind, None)
        params = ProbeParams(matching.NEIGHBOURS, matching.PER_LABEL, budget, matching.CHANCE)
        d = index.search(query.codes, params).distances
        votes = scale * ((d[:, -1:] - d) / (d[:, -1:] + noise)) ** power
        assert np.allclose(matches[:, VOTE], votes[votes > matching.LEAST_VOTE], rtol=1e-4)
        own = matches[matches[:, OWNER] == 2]
        expected = parts[2].frames[own[:, OURS].astype(int), :2]
        assert np.mean(np.abs(own[:, [EX, EY]] - expected).max(axis=1) < 1e-3) > 0.7
        assert not np.isin(matching.match(index, query, kind, 6)[:, OWNER], [2, 6]).any()


@given(st.integers(0, 99))
def test_the_kernel_of_the_pose_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    parts = taught(3, 80, rng)
    similarity = rng.uniform(0.3, 1.5) * np.exp(1j * rng.uniform(0, 7))
    runs = [moved(Parts(*(x[k::2] for x in parts[1])), similarity, 0.1j, rng) for k in (0, 1)]
    index = index_of(parts, range(3))
    matches = matching.joined([matching.match(index, run, k, None) for k, run in enumerate(runs)])
    own = matches[matches[:, OWNER] == 1]
    (matrix, agreement), found = pose(own), poses(own, 0.1, repeats=False)
    assert np.allclose(found.matrices[0], matrix, atol=1e-3)
    support = np.bincount(own[:, KIND].astype(int), agreement * own[:, VOTE])
    assert np.allclose(found.support[0], support, rtol=1e-2)
    truth = [[similarity.real, -similarity.imag, 0], [similarity.imag, similarity.real, 0.1]]
    assert np.allclose(matrix[:2] / matrix[2, 2], truth, atol=0.02)


def test_repeats_get_a_pose_each_and_shuffled_parts_get_none():
    rng = np.random.default_rng(3)
    parts, shifts = taught(3, 60, rng), np.linspace(-2, 2, 20)
    index = index_of(parts, range(3))
    runs = [matching.match(index, moved(parts[0], 0.15, x, rng), 0, None) for x in shifts]
    found = poses(matching.joined(runs), 5.0, repeats=True)
    assert np.allclose(np.sort(found.matrices[:, 0, 2]), shifts, atol=0.01)
    shuffled = Parts(rng.permutation(parts[0].frames), parts[0].codes)
    matches = matching.joined([matching.match(index, shuffled, 0, None)])
    assert matches[:, VOTE].sum() > 20
    assert not len(poses(matches, 5.0, repeats=True).owners)


def test_one_taught_part_counts_once_however_often_it_is_seen():
    matches = np.zeros((50, OWNER + 1), np.float32)
    matches[:, [matching.WIDTH, matching.COS, VOTE]], matches[:, [LOG, THEIRS]] = 1, 0
    matches[:, OURS] = np.arange(50)
    assert poses(matches, 0.1, repeats=False).support.sum() == pytest.approx(1)
