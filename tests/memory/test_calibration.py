import numpy as np
import pytest

from hmax import HmaxError, Memory
from hmax.memory.calibration import choose_threshold, shares_at
from hmax.memory.settings import THRESHOLD


def drawn(rng, count):
    """Answers whose scores are their true chances."""
    scores = rng.beta(2, 1, count)
    return scores, rng.random(count) < scores, np.ones(count, bool)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_new_photos_get_the_wanted_share_of_wrong_names_and_the_bound_holds(share):
    rng = np.random.default_rng(0)
    fresh, samples = drawn(rng, 50_000), [drawn(rng, 400) for _ in range(100)]
    told = [shares_at(choose_threshold(*one, share), *one) for one in samples]
    wrong = np.array([shares_at(one.threshold, *fresh).wrong for one in told]) / 100
    assert 0.75 * share < wrong.mean() < 1.1 * share
    assert np.mean(100 * wrong <= [one.wrong_at_most for one in told]) >= 0.88


def test_few_photos_never_lower_the_threshold_and_strangers_raise_it():
    scores, right = np.array([0.2, 0.3, 0.99, 0.9]), np.array([True, True, True, False])
    assert choose_threshold(scores[:3], right[:3], right[:3], 0.01) == THRESHOLD
    assert choose_threshold(scores[:3], right[:3], right[:3], 0.3) == 0.2
    assert choose_threshold(scores, right, right, 0.3) == 0.9001


def test_calibrate_stores_a_threshold_that_nothing_else_moves(memory, lessons, view):
    images, names = lessons(range(6), range(2, 7))
    strangers = [view(index, 0) for index in range(10, 30)]
    found = memory.calibrate([*images, b"bad"], [*names, names[0]], wrong=10, strangers=strangers)
    assert (found.n_photos, found.n_strangers, found.left_out) == (20, 25, 5)
    assert (found.untaught_labels, len(found.errors)) == (["object 5"], 1)
    assert found.before.threshold == THRESHOLD and found.now.strangers_named <= 10
    new = [pair for number, pair in enumerate(zip(images, names, strict=True)) if number % 5][:20]
    assert found.now.right == 100 * np.mean([memory.recognize(x).label == y for x, y in new])
    assert memory.threshold == found.now.threshold
    memory.threshold = 1
    memory.teach(*lessons([8]))
    memory.forget("object 0")
    memory.rebuild(seed=1)
    with Memory(memory.path) as other:
        assert (other.threshold, other.recognize(view(1, 9)).label) == (1, None)
        other.threshold = None
    assert (memory.threshold, memory.recognize(view(1, 9)).label) == (THRESHOLD, "object 1")


@pytest.mark.parametrize(
    ("label", "number", "wrong", "cause"),
    [
        ("object 0", 0, 1, "taught itself"),
        ("cat", 5, 1, "No photo"),
        ("object 0", 5, 0, "per cent"),
    ],
)
def test_a_calibration_that_rests_on_nothing_is_refused(memory, view, label, number, wrong, cause):
    with pytest.raises(HmaxError, match=cause):
        memory.calibrate([view(0, number)], label, wrong=wrong)
    assert memory.threshold == THRESHOLD
