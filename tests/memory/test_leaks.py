"""What a memory must not keep, and what must not damage it."""

import io
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from PIL import Image

from hmax import Memory
from hmax.images.decode import decode
from hmax.memory.results import Busy
from hmax.memory.storage import database

PLACE = b"51.4779 N, 0.0015 W"
FHLIB = {"preset": "fhlib", "short_edge": 64, "levels": 4, "sizes": [2, 4], "n_prototypes": 64}


def encoded(image, format, **options):
    Image.fromarray(image).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def with_chunk(png, kind, data):
    """After the pixels, where ImageMagick puts it."""
    chunk = len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
    return png[:-12] + chunk + png[-12:]


def exif(orientation):
    tags = Image.Exif()
    tags[270], tags[274] = PLACE.decode(), orientation
    return tags.tobytes()[6:]


def segment(jpeg, place, kind):
    return jpeg[:place] + bytes([255, kind, 0, len(PLACE) + 2]) + PLACE + jpeg[place:]


def telling(image):
    png, jpeg = encoded(image, "PNG"), encoded(image, "JPEG", progressive=True)
    yield from (with_chunk(png, b"eXIf", exif(orientation)) for orientation in (1, 6))
    yield from (with_chunk(png, kind, b"GPS\0" + PLACE) for kind in (b"tEXt", b"prVt"))
    yield from (png + PLACE, jpeg + PLACE, segment(jpeg, 2, 0xE9))
    yield segment(jpeg, jpeg.rindex(b"\xff\xda"), 0xFE)


def test_no_metadata_is_stored_wherever_it_stands(tmp_path, view):
    for number, file in enumerate(telling(view(0, 0))):
        with Memory(path := tmp_path / f"{number}.hmax") as memory:
            memory.teach(file, "a")
            np.testing.assert_array_equal(decode(memory.image(1)), decode(file))
        assert PLACE in file and PLACE not in path.read_bytes()


@pytest.mark.parametrize("orientation", [1, 6])
def test_format_1_exports_no_metadata_and_loses_it_when_it_migrates(tmp_path, view, orientation):
    path = Path(shutil.copy(Path(__file__).with_name("format-1") / "things.hmax", tmp_path))
    file = with_chunk(encoded(view(0, 0), "PNG"), b"eXIf", exif(orientation))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("REPLACE INTO images VALUES (1, ?, ?)", (zlib.crc32(file), file))
    with Memory(path) as memory:
        memory.export(tmp_path / "out")
        assert not any(PLACE in one.read_bytes() for one in (tmp_path / "out").rglob("*.*"))
        memory.rename("007", "008")
        np.testing.assert_array_equal(decode(memory.image(1)), decode(file))
    assert PLACE not in path.read_bytes()


def dictionary(path):
    with closing(sqlite3.connect(path)) as connection:
        sql = "SELECT data FROM chunks WHERE shelf = 'model' ORDER BY name, number"
        return connection.execute(sql).fetchall()


def test_forget_leaves_no_patch_of_the_images_in_a_sampled_dictionary(tmp_path, lessons, view):
    with Memory(tmp_path / "a", **FHLIB) as memory, Memory(tmp_path / "b", **FHLIB) as clean:
        memory.teach(*lessons(range(3)))
        memory.forget("object 1")
        clean.teach(*lessons([0, 2]))
        assert dictionary(memory.path) == dictionary(clean.path) != []
        assert memory.recognize(view(2, 5)).score == pytest.approx(
            clean.recognize(view(2, 5)).score
        )
        memory.remove(*(one.id for one in memory.examples()))
        assert dictionary(memory.path) == []
        assert memory.teach(*lessons([4])).added == 3


@pytest.mark.parametrize("label", ["same", "other"])
def test_a_backup_copied_over_an_open_memory_is_noticed(memory, tmp_path, view, label):
    backup = shutil.copy(memory.path, tmp_path / "backup.hmax")
    with Memory(backup) as other:
        other.teach(view(8, 0), label)
        expected, copy = other.recognize(view(8, 1)), tmp_path / "copy"
        shutil.copy(backup, copy)
    memory.teach(view(7, 0), "same")
    memory.recognize(view(7, 1))
    assert memory.path.read_bytes()[24:28] == copy.read_bytes()[24:28]  # the change counter
    shutil.copyfile(copy, memory.path)
    assert memory.recognize(view(8, 1)).score == pytest.approx(expected.score, abs=0.01)
    memory.teach(view(9, 0), "later")
    with Memory(memory.path) as fresh:
        fresh.rename("later", "checked")
        np.testing.assert_array_equal(decode(fresh.image(16)), view(8, 0))


def test_a_writer_says_that_it_waits_and_gives_up(memory, monkeypatch, caplog):
    monkeypatch.setattr(database, "PATIENCE", 0.5)
    monkeypatch.setattr(database, "_QUIET", 0)
    with closing(sqlite3.connect(memory.path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM labels")
        with pytest.raises(Busy, match="Another program"):
            memory.rename("object 0", "a")
    assert caplog.text.count("Waiting for another program") == 1
    memory.rename("object 0", "a")


def test_a_windows_share_is_a_path_to_sqlite(path):
    share = PureWindowsPath(r"\\nas\share\x.hmax").as_posix()
    assert database.without_host(f"file:{share}") == f"file://{share}"
    with closing(sqlite3.connect(database.without_host(f"file:/{path.as_posix()}"), uri=True)):
        assert path.exists()
