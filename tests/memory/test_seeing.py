"""The second look, explaining and locating."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from hmax import HmaxError, Memory
from hmax.images import alter
from hmax.images.synthetic import dead_leaves, object_view
from hmax.memory import keepsakes, locating, rehearsal
from hmax.memory.rehearsal import is_plain
from hmax.memory.second_look import SecondLook

OBJECTS = range(8)


def large(index, view):
    return object_view(index, view, size=160, variation=0.3)


def cluttered(index):
    scene = alter.paste(large(index, 9), dead_leaves(100 + index, tint=0.3))
    return alter.cut(scene, alter.extent(alter.silhouette(large(index, 9))), 1.3, squareness=1)


def teach(memory, objects):
    for index in objects:
        memory.teach([large(index, view) for view in range(3)], f"object {index}")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("seeing") / "things.hmax") as memory:
        teach(memory, OBJECTS)
        yield memory


@pytest.fixture(scope="module")
def scene():
    """A scene with objects 1 and 4 in it, and their boxes."""
    image, boxes = dead_leaves(7, size=640, tint=0.1)[:480], {}
    for index, corner in ((1, (40, 60)), (4, (380, 250))):
        view = object_view(index, 0, size=220, variation=0.3)
        image = alter.paste(view, image, *corner[::-1])
        boxes[f"object {index}"] = alter.extent(alter.silhouette(view)) + np.tile(corner, 2)
    return image, boxes


def test_a_second_look_names_more_objects_in_clutter(taught):
    images, labels = [cluttered(i) for i in OBJECTS], np.array([f"object {i}" for i in OBJECTS])
    once = [taught.match(taught.vectors(image)).label for image in images]
    twice = taught.recognize(images)
    assert np.sum([result.label for result in twice] == labels) > np.sum(once == labels)
    assert all(result.searched == len(taught) for result in twice)


def test_an_object_that_runs_off_a_plain_ground_is_not_taken_for_clutter(taught):
    image = np.full((100, 100, 3), 24, np.uint8)
    image[:, 22:78] = np.where(np.arange(56) // 4 % 2, 230, 110)[:, None]
    rehearsal = taught._recall.rehearsal()
    assert not is_plain(image)
    assert not SecondLook(rehearsal, image, 230).cluttered
    assert SecondLook(rehearsal, cluttered(0), 230).cluttered


def test_a_second_look_names_no_clutter(taught):
    results = taught.recognize([dead_leaves(200 + index, tint=0.3) for index in range(6)])
    assert [result.label for result in results] == [None] * 6


def test_a_second_look_does_not_depend_on_what_was_forgotten(taught, path):
    image = dead_leaves(200, tint=0.3)
    with Memory(path) as other:
        teach(other, [20, *OBJECTS[:3:-1]])
        other.recognize(image)
        teach(other, OBJECTS[3::-1])
        other.forget("object 20")
        found, expected = other.recognize(image), taught.recognize(image)
    assert [one.label for one in found.matches] == [one.label for one in expected.matches]
    assert found.score == pytest.approx(expected.score, abs=1e-2)


@pytest.mark.parametrize("image", [large(2, 9), cluttered(2), large(50, 0)])
def test_an_explanation_is_of_the_real_answer_and_adds_up(taught, image):
    why = taught.explain(image)
    assert why.result == taught.recognize(image)
    assert why.traced
    assert sum(why.shares.values()) + why.baseline == pytest.approx(why.evidence, abs=1e-4)
    assert {one.label for one in why.nearest} == {why.result.matches[0].label}
    assert why.runner_up.label == why.result.matches[1].label


def test_the_evidence_lies_on_the_object(taught):
    heat = taught.explain(alter.move(large(3, 9), zoom=0.6, shift=(0.25, -0.25))).heat
    assert heat[:80, 80:].sum() > 0.9 * heat.sum() > 0


@pytest.mark.parametrize("view", ["answer", "layers"])
@pytest.mark.parametrize(
    "settings", [{}, {"preset": "fhlib", "n_prototypes": 64, "hashing": "lfsh"}]
)
def test_both_views_are_drawn_whatever_the_label(path, settings, view):
    with Memory(path, **settings) as memory:
        memory.teach([large(0, 0), large(1, 0)], [r"$\nonsense{$", "<b>"])
        why = memory.explain(large(0, 1))
    why.save(file := io.BytesIO(), view=view)
    assert why.traced == (not settings)
    assert np.asarray(Image.open(file).convert("L")).std() > 20


def test_what_cannot_be_explained_is_said(path, thumbnail):
    with Memory(path, features=thumbnail) as memory:
        with pytest.raises(HmaxError, match="empty"):
            memory.explain(large(0, 0))
        teach(memory, range(2))
        with pytest.raises(HmaxError, match="no layers"):
            memory.explain(large(0, 0)).save(io.BytesIO(), view="layers")
        with pytest.raises(HmaxError, match="preset plus"):
            memory.locate(large(0, 0))


@pytest.mark.parametrize("scale", [1, 2])
def test_objects_are_located_in_the_pixels_of_the_scene(taught, scene, scale):
    image, boxes = scene
    found = taught.locate(Image.fromarray(image).resize((640 * scale, 480 * scale)))[:2]
    assert sorted(box.label for box in found) == sorted(boxes)
    for box in found:
        corners = np.stack([np.divide(box[2:], scale), boxes[box.label]])
        shared = np.prod(corners[:, 2:].min(axis=0) - corners[:, :2].max(axis=0))
        assert shared / (np.prod(corners[:, 2:] - corners[:, :2], axis=1).sum() - shared) > 0.5


def test_objects_on_a_bare_table_are_boxed_whole(taught):
    views = [object_view(index, 9, size=300, variation=0.6) for index in (2, 5, 7)]
    found = sorted(taught.locate(np.hstack(views)), key=lambda box: box.left)
    assert [box.label for box in found] == ["object 2", "object 5", "object 7"]
    for place, (box, view) in enumerate(zip(found, views, strict=True)):
        expected = alter.extent(alter.silhouette(view)) + 300 * place * np.array([1, 0, 1, 0])
        assert np.abs(box[2:] - expected).max() < 25


def test_locating_follows_teaching_and_forgetting(path, scene):
    with Memory(path) as memory:
        assert memory.locate(scene[0]) == []
        teach(memory, [0, 1, 2])
        assert "object 1" in {box.label for box in memory.locate(scene[0])}
        memory.forget("object 1")
        teach(memory, [4])
        memory.rename("object 4", "four")
        assert memory.locate(scene[0])[0].label == "four"


@pytest.mark.parametrize("shape", [(1, 1), (1, 1000), (900, 3, 3), (480, 640, 3)])
def test_a_blank_scene_of_any_shape_holds_nothing(taught, shape):
    assert taught.locate(np.full(shape, 128, np.uint8)) == []


def test_locating_past_its_limit_is_refused(taught, scene, monkeypatch):
    monkeypatch.setattr(locating, "MOST_EXAMPLES", 5)
    with pytest.raises(HmaxError, match="at most 5 examples, and this memory has 24"):
        taught.locate(scene[0])


def test_a_second_look_corrects_the_exposure(taught):
    dim = [object_view(index, 9, size=160) // 4 for index in [*OBJECTS, 30, 31, 32, 33]]
    labels = [f"object {index}" for index in OBJECTS] + [None] * 4
    assert [taught.match(taught.vectors(image)).label for image in dim] != labels
    assert [result.label for result in taught.recognize(dim)] == labels


def shelves(path):
    with closing(sqlite3.connect(path)) as connection:
        return {shelf for (shelf,) in connection.execute("SELECT shelf FROM chunks")}


@pytest.fixture
def rehearsed(path, scene, monkeypatch):
    """A closed memory that has been asked to locate, and what it answered."""
    monkeypatch.setattr(keepsakes, "FEWEST_EXAMPLES", 9)
    with Memory(path) as memory:
        teach(memory, [0, 1, 2, 4])
        return memory.locate(scene[0]), memory.recognize(cluttered(2))


def test_the_next_process_rehearses_nothing_and_answers_the_same(
    path, scene, rehearsed, monkeypatch
):
    monkeypatch.setattr(rehearsal, "_cluttered", None)
    monkeypatch.setattr(locating.Likeness, "of", None)
    before = path.read_bytes()
    with Memory(path) as memory:
        assert (memory.locate(scene[0]), memory.recognize(cluttered(2))) == rehearsed
    assert path.read_bytes() == before


def test_what_was_kept_is_not_used_after_teaching(path, rehearsed):
    with Memory(path) as memory:
        teach(memory, [5])
        assert memory.locate(large(5, 9))[0].label == "object 5"


@pytest.mark.parametrize("change", [lambda m: m.forget("object 1"), lambda m: m.rebuild()])
def test_what_was_kept_goes_with_the_examples(path, scene, rehearsed, change):
    assert shelves(path) >= set(keepsakes.SHELVES)
    with Memory(path) as memory:
        teach(memory, [5])
        memory.locate(scene[0])
        change(memory)
    assert shelves(path).isdisjoint(keepsakes.SHELVES)


def test_a_file_that_cannot_be_written_still_answers(path, scene, rehearsed, monkeypatch):
    with Memory(path) as memory:
        teach(memory, [5])
    before, connect = path.read_bytes(), sqlite3.connect

    def read_only(name, *arguments, **keywords):
        return connect(name.split("?")[0] + "?mode=ro", *arguments, **keywords)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with Memory(path) as memory:
        assert memory.locate(scene[0])
    assert path.read_bytes() == before


def test_locating_follows_a_rebuild_by_another_process(path, scene):
    with Memory(path) as memory:
        teach(memory, [0, 1, 2, 4])
        memory.locate(scene[0])
        with Memory(path) as other:
            other.forget("object 0")
            other.rebuild()
            assert memory.locate(scene[0]) == other.locate(scene[0])


@pytest.mark.parametrize("seed", range(8))
def test_a_silhouette_is_what_differs_from_the_ground_with_its_holes_filled(seed):
    image = dead_leaves(seed, size=48, tint=0.3)
    ground = np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
    differs = ndimage.binary_opening(np.abs(image - ground).max(axis=2) > 20)
    assert np.array_equal(alter.silhouette(image), ndimage.binary_fill_holes(differs))
