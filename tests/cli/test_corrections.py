import json
from pathlib import Path

import pytest
from PIL import Image

from hmax import Memory
from hmax.images.find import find_images
from hmax.images.synthetic import object_view

ODD = ["bolt 1/4", "Acme Inc.", ".dot", "two \n lines", "a\r\nb", "Mug", "mug", "mug (2)"]
ODD += ["lost+found", "CON", "\x1b[0m", "a\\nb", "=1\n+1", "\u732b" * 255, "labels.csv"]


def labels(command):
    lines = command("list", "things.hmax", "--examples", "--format=jsonl").out.splitlines()
    return [json.loads(line)["label"] for line in lines]


def test_teaching_again_moves_and_two_labels_at_once_are_left_out(command, desk):
    done = command("teach", "things.hmax", "photos/mug/0.png", "--label", "cup")
    assert "Moved photos/mug/0.png from 'mug' to 'cup'." in done.err
    Path("two.csv").write_text("path,label\nmug.png,mug\nmug.png,pen\n")
    assert "Left out mug.png" in command("teach", "things.hmax", "two.csv").err
    assert labels(command) == ["cup", "mug", "mug", *["key"] * 3, *["pen"] * 3]


def test_relabel_by_ids_and_from_a_corrected_list(command, desk):
    assert command("relabel", "things.hmax", "key", 1, 2).status == 0
    table = command("list", "things.hmax", "--examples", "--format=csv").out
    Path("fixed.csv").write_text(table.replace(",pen\n", ",'=pen\n"))
    assert "Moved 3 examples; 6 had" in command("relabel", "things.hmax", "--from=fixed.csv").err
    assert labels(command) == ["key", "key", "mug", *["key"] * 3, *["=pen"] * 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\n1,a\n99,a\n", "no example 99"),
        ("id,label\n1,a\n1,b\n", "Line 3"),
        ("id,label\none,a\n", "not a whole number"),
        ("path,label\n1,a\n", "named 'id'"),
        ("id,name\n1,a\n", "named 'label'"),
    ],
)
def test_a_bad_list_of_corrections_changes_nothing(command, desk, text, cause):
    before = labels(command)
    Path("bad.csv").write_text(text)
    done = command("relabel", "things.hmax", "--from", "bad.csv")
    assert (done.status, labels(command)) == (2, before)
    assert cause in done.err


def test_calibrate_says_what_it_did_and_list_shows_the_threshold(command, desk):
    Path("new.csv").write_text("path,label\nmug.png,mug\nkey.png,key\npen.png,mug\n")
    before = command("list", "things.hmax", "--format=csv")
    done = command("calibrate", "things.hmax", "new.csv", "--format=jsonl")
    old, new = map(json.loads, done.out.splitlines())
    assert (done.status, old["wrong"], new["wrong"]) == (0, 33.3, 0)
    assert "95% confidence" in done.err and "takes 99 photos" in done.err
    after = command("list", "things.hmax", "--format=csv")
    assert (after.out, after.err) == (before.out, f"The threshold is {new['threshold']:g}.\n")
    assert "(unknown)" in command("recognize", "things.hmax", "pen.png").out
    assert command("calibrate", "things.hmax", "--reset").status == 0
    assert command("list", "things.hmax", "--format=csv").err == before.err


def test_any_label_comes_back_from_sort_and_export(command, desk):
    Path("in").mkdir()
    for index in range(len(ODD)):
        Image.fromarray(object_view(index, 0, size=64)).save(f"in/{index}.png")
    with Memory("odd.hmax") as memory:
        memory.teach([f"in/{index}.png" for index in range(len(ODD))], ODD)
    assert command("sort", "odd.hmax", "in", "-o", "sorted", "--threshold=0").status == 0
    assert command("export", "odd.hmax", "out").status == 0
    for place in "sorted", "out", "out/labels.csv":
        assert {int(one.path.stem): one.label for one in find_images(place).sources} == dict(
            enumerate(ODD)
        )
    assert not find_images("sorted").skipped
    Path("sorted/Acme Inc_").rename("sorted/Acme")
    assert "Acme" in {one.label for one in find_images("sorted").sources}
