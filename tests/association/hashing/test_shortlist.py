import numpy as np
import pytest

from hmax.association.ridge.shortlist import LabelShortlist, shortlist_size


@pytest.fixture(scope="module")
def ridge():
    """Synthetic labels whose views vary most along directions that say nothing of the label."""
    rng = np.random.default_rng(0)
    identity = rng.standard_normal((2000, 200)) * 0.99 ** np.arange(200)
    views = np.concatenate([np.broadcast_to(identity, (4, 2000, 200)), np.zeros((4, 2000, 100))], 2)
    views += rng.standard_normal(views.shape) * np.repeat([0.6, 2.0], [200, 100])
    views = (3 + views @ np.linalg.qr(rng.standard_normal((300, 300))).Q).astype("f4")
    taught, queries = views[:3], views[3]
    rows = taught.reshape(-1, 300)
    weights = np.linalg.solve(rows.T @ rows + np.eye(300), taught.sum(axis=0).T).T.astype("f4")
    return weights, taught.mean(axis=0), queries


def accuracy(labels, weights, queries):
    scores = np.take_along_axis(queries @ weights.T, labels, axis=1)
    return np.mean(labels[np.arange(len(labels)), scores.argmax(axis=1)] == np.arange(len(labels)))


def test_the_short_list_keeps_the_accuracy_of_scoring_every_label(ridge):
    weights, means, queries = ridge
    exhaustive = np.mean((queries @ weights.T).argmax(axis=1) == np.arange(2000))
    labels = LabelShortlist.fit(weights, means).top(queries, shortlist_size(2000))
    assert 0.5 < exhaustive < 0.99
    assert accuracy(labels, weights, queries) > exhaustive - 0.01


def test_labels_come_change_and_go(ridge):
    weights, means, _ = ridge
    shortlist = LabelShortlist.fit(weights[:1500], means[:1500])
    shortlist = shortlist.extended(np.zeros((500, 300), "f4"))
    shortlist = shortlist.changed(np.arange(1500, 2000), means[1500:])
    shortlist = shortlist.changed(np.arange(0), means[:0]).subset(np.arange(2000) % 2 == 0)
    again = LabelShortlist.restore(shortlist.state())
    assert again.top(means[::2], 3)[:, 0].tolist() == list(range(1000))
    assert again.activity(means[6])[0].rows[0] == 3


@pytest.mark.parametrize("count", [1, 2, 3])
def test_very_few_labels(ridge, count):
    weights, means, _ = ridge
    labels = LabelShortlist.fit(weights[:count], means[:count]).top(means[:count], 8)
    assert labels.shape == (count, count)
    assert labels[:, 0].tolist() == list(range(count))


def test_the_share_scored_falls_with_size():
    assert shortlist_size(1623) <= 0.05 * 1623
    assert shortlist_size(30_000) <= 0.005 * 30_000
