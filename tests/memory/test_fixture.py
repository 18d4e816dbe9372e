"""Memories of synthetic images, one in each format. Every release must open them as they are."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hmax import Memory
from hmax.association.packed import unpack
from hmax.images.decode import decode

FIRST, SECOND = (Path(__file__).with_name(f"format-{number}") for number in (1, 2))


def opened(folder, tmp_path):
    return Memory(shutil.copy(folder / "things.hmax", tmp_path), create=False)


@pytest.fixture
def old(tmp_path):
    with opened(FIRST, tmp_path) as memory:
        yield memory


def answers(folder):
    return json.loads((folder / "answers.json").read_text()).items()


def assert_names(memory, folder):
    for name, expected in answers(folder):
        result = memory.recognize(folder / name)
        assert result.label == expected["label"]
        assert result.label is None or result.matches[0].example == expected["example"]


def rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def test_format_1_gives_the_same_names_says_so_once_and_is_not_written_to(old, caplog):
    assert [found[:2] for found in old.objects()] == [("007", 2), ("caf\u00e9", 2)]
    assert_names(old, FIRST)
    assert caplog.text.count("answers without parts") == 1
    scene = np.pad(decode(FIRST / "first.png"), ((20, 60), (90, 10), (0, 0)), "edge")
    assert [box.label for box in old.locate(scene)] == ["007"]
    old.close()
    assert old.path.read_bytes() == (FIRST / "things.hmax").read_bytes()


def test_todays_model_computes_the_features_that_format_1_holds(old):
    stored = rows(old.path, "SELECT example, data FROM vectors WHERE name = 'features'")
    assert len(stored) == 4
    for example, data in stored:
        then, now = unpack(np.frombuffer(data, "<i2")), old.vectors(old.image(example))["features"]
        assert np.linalg.norm(then - now) < 0.01 * np.linalg.norm(then)


WRITES = {
    "teach": lambda memory: memory.teach(memory.image(1), "007"),
    "remove": lambda memory: memory.remove(2),
    "rename": lambda memory: memory.rename("007", "007"),
    "rebuild": lambda memory: memory.rebuild(),
}


@pytest.mark.parametrize("write", WRITES)
def test_the_first_write_gives_format_1_the_parts_that_teaching_would(old, tmp_path, write):
    WRITES[write](old)
    assert rows(old.path, "PRAGMA user_version") == [(2,)]
    with Memory(tmp_path / "new.hmax") as new:
        for example in old.examples():
            new.teach(old.image(example.id), example.label, names=[example.name])
        for name, _ in answers(FIRST):
            ours, theirs = old.recognize(FIRST / name), new.recognize(FIRST / name)
            assert (ours.label, ours.score) == (theirs.label, pytest.approx(theirs.score, abs=0.01))


KILLED = """
import os, sys, hmax
from hmax.memory import snapshot
from hmax.memory.maintenance import migration
migration._BATCH, keep, calls = 2, snapshot.Snapshot.keep, []
def die(*arguments):
    keep(*arguments)
    calls.append(1)
    if len(calls) == int(sys.argv[2]):
        os._exit(9)
snapshot.Snapshot.keep = die
hmax.Memory(sys.argv[1]).rename("007", "seven")
"""


@pytest.mark.parametrize(("after", "kept"), [(1, 0), (3, 2)])
def test_a_killed_migration_loses_nothing_and_goes_on(old, after, kept):
    assert subprocess.run([sys.executable, "-c", KILLED, old.path, str(after)]).returncode == 9
    assert_names(old, FIRST)
    assert rows(old.path, "SELECT count(*) FROM views") == [(kept,)]
    assert old.explain(FIRST / "first.png").parts is None
    old.teach(FIRST / "stranger.png", "new")
    assert old.explain(FIRST / "first.png").parts is not None
    assert old.recognize(FIRST / "stranger.png").label == "new"
    old.forget("new")
    assert_names(old, FIRST)


def test_format_2_opens_whole_and_holds_the_parts_that_today_computes(tmp_path):
    with opened(SECOND, tmp_path) as memory:
        assert [one.box for one in memory.examples("boxed")] == [(10, 10, 78, 74)]
        assert len(memory.backgrounds()) == 1
        assert_names(memory, SECOND)
        before = [memory.recognize(SECOND / name).score for name, _ in answers(SECOND)]
        assert memory.path.read_bytes() == (SECOND / "things.hmax").read_bytes()
        memory.rebuild()
        after = [memory.recognize(SECOND / name).score for name, _ in answers(SECOND)]
    assert after == pytest.approx(before, abs=0.02)
