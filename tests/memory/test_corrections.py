import numpy as np
import pytest

from hmax import HmaxError, Memory
from hmax.memory.results import Conflict, Move, NotFound

FHLIB = {"preset": "fhlib", "short_edge": 64, "levels": 4, "sizes": [2, 4], "n_prototypes": 64}


def labels(memory):
    return {example.id: example.label for example in memory.examples()}


@pytest.mark.parametrize("settings", [{}, FHLIB, {"exact_limit": 8}])
def test_the_latest_lesson_wins_as_if_it_had_been_the_only_one(tmp_path, lessons, view, settings):
    images, right = lessons(range(4))
    slip = [right[-1], *right[1:]]
    with Memory(tmp_path / "a", **settings) as memory, Memory(tmp_path / "b", **settings) as clean:
        memory.teach(images, slip)
        with Memory(memory.path) as other:
            other.recognize(images[0])
            taught = memory.teach(images[0], right[0], names=["again"])
            assert (taught, taught.moved) == ((0, 0, [], []), [Move("again", right[0], right[-1])])
            clean.teach(images, right)
            assert labels(memory) == labels(clean)
            for query in images[0], view(0, 5), view(3, 5):
                expected = clean.recognize(query)
                for result in memory.recognize(query), other.recognize(query):
                    assert result.label == expected.label
                    assert result.score == pytest.approx(expected.score, abs=0.02)


def test_an_image_given_two_labels_at_once_is_named_and_left_out(memory, view):
    images = [view(7, 0), view(0, 0), view(7, 1), view(7, 0), view(0, 0)]
    before = labels(memory)
    taught = memory.teach(images, ["a", "a", "a", "b", "b"], names=[*"vwxyz"])
    assert (taught.added, taught.repeated, taught.moved) == (1, 0, [])
    assert sorted(taught.conflicts) == [Conflict("y", "b", "a"), Conflict("z", "b", "a")]
    assert [one.name for one in memory.examples("a")] == ["x"]
    assert before.items() < labels(memory).items()


def test_an_example_moves_to_the_backgrounds_and_back(memory, view):
    before = memory.recognize(view(0, 4))
    assert memory.teach(view(0, 0), background=True).moved[0].before == "object 0"
    assert ([one.id for one in memory.backgrounds()], len(memory)) == ([1], 14)
    memory.relabel("object 0", 1)
    assert not memory.backgrounds()
    assert memory.recognize(view(0, 4)).score == pytest.approx(before.score, abs=1e-3)


def test_relabel_moves_all_or_none_and_keeps_the_ids(memory, view):
    before = labels(memory)
    with pytest.raises(NotFound):
        memory.relabel("new", 1, 99)
    with pytest.raises(HmaxError, match="empty"):
        memory.relabel({1: "new", 2: " "})
    assert labels(memory) == before
    changes = dict.fromkeys([1, 2, 3], "new") | {4: "object 1"}
    assert len(memory.relabel(changes)) == 3
    assert labels(memory) == before | changes
    assert "object 0" not in {one.label for one in memory.objects()}
    assert memory.recognize(view(0, 4)).label == "new"


def test_a_label_taught_from_blank_frames_is_recognised_and_no_other_names_them(memory):
    rng = np.random.default_rng(0)
    frames = [np.uint8(rng.normal(level, 2, (120, 160, 3))) for level in (200, 204, 208, 206)]
    assert memory.recognize(frames[-1]).label is None
    memory.teach(frames[:-1], "lens cap")
    assert memory.recognize(frames[-1]).label == "lens cap"


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize("kind", ["plus", "fhlib", "function"])
def test_a_taught_image_is_named_and_frames_of_nothing_are_not(
    path, lessons, thumbnail, kind, count
):
    settings = {"plus": {}, "fhlib": FHLIB, "function": {"features": thumbnail}}[kind]
    images, names = lessons(range(count), [0])
    frames = [np.full((96, 128, 3), level, np.uint8) for level in (0, 128, 255)]
    frames.append(np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8))
    with Memory(path, **settings) as memory:
        memory.teach(images, names)
        assert [one.label for one in memory.recognize(images + frames)] == names + [None] * 4
        memory.teach(frames[1], "wall")
        assert memory.recognize(frames[1]).label == "wall"
