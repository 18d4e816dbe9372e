import unicodedata

import numpy as np
import pytest

from hmax import list_images
from hmax.base.errors import HmaxError
from hmax.images.find import find_images
from hmax.images.labels import clean_label


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(folder, found):
    return [(path.relative_to(folder).as_posix(), label) for path, label, *_ in found.sources]


def test_a_folder_as_people_have_it(tmp_path):
    make(tmp_path, "007/10.JPG", "007/2.jpg", "007/old/1.png", "茶 碗/a b.HEIC", "loose.png")
    make(tmp_path, ".DS_Store", "007/._2.jpg", "007/Thumbs.db", "__MACOSX/x.jpg", "notes.txt")
    found = find_images([tmp_path])
    assert listed(tmp_path, found) == [
        ("007/2.jpg", "007"),
        ("007/10.JPG", "007"),
        ("007/old/1.png", "007"),
        ("茶 碗/a b.HEIC", "茶 碗"),
    ]
    assert len(found.skipped) == 6
    assert f"Skipped 1 unlabelled image ({tmp_path / 'loose.png'})." in found.remarks()
    assert list_images(tmp_path)[3:] == [tmp_path / "loose.png", tmp_path / "茶 碗/a b.HEIC"]


def test_links_are_followed_once(tmp_path):
    make(tmp_path, "photos/mug/1.jpg", "elsewhere/pen/1.jpg", "private.jpg")
    photos = tmp_path / "photos"
    (photos / "pen").symlink_to(tmp_path / "elsewhere/pen")
    for name, target in {"loop": "..", "up": "../..", "self": "self"}.items():
        (photos / "mug" / name).symlink_to(target)
    (tmp_path / "elsewhere/pen/again").symlink_to(".")
    found = find_images(photos)
    assert listed(photos, found) == [("mug/1.jpg", "mug"), ("pen/1.jpg", "pen")]
    assert len(found.skipped) == 4


def test_a_label_overrides_and_order_is_kept(tmp_path):
    make(tmp_path, "z.dat", "a/b/1.jpg", "a/clip.MOV")
    found = find_images([tmp_path / "z.dat", tmp_path / "a"], "mug", videos=True)
    assert listed(tmp_path, found) == [
        (name, "mug") for name in ("z.dat", "a/b/1.jpg", "a/clip.MOV")
    ]
    assert [source.is_video for source in found.sources] == [False, False, True]


def test_missing_and_empty(tmp_path):
    with pytest.raises(HmaxError, match=r"no file or folder .*gone"):
        find_images([tmp_path / "gone"])
    with pytest.raises(HmaxError, match="holds no images"):
        find_images([tmp_path])


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/1.jpg,007\né.jpg,café\n",
        "\ufeffPath;LABEL\r\na/1.jpg;007\r\n;\r\n\r\né.jpg;café",
        "My photos, 2024;\nsep=;\nlabel ; note;path\n007;x, y;a\\1.jpg\ncafe\u0301;;e\u0301.jpg\n",
        '"path"\t"label"\r"a/1.jpg"\t"007"\r"é.jpg"\t"café"\r',
        "path, label,,\na/1.jpg, 007,,\npath, label,,\né.jpg, café ,,\n",
    ],
)
def test_lists_as_spreadsheets_save_them(tmp_path, text):
    make(tmp_path, "a/1.jpg", "é.jpg")
    (tmp_path / "list.CSV").write_bytes(text.encode())
    found = find_images([tmp_path / "list.CSV"])
    assert listed(tmp_path, found) == [("a/1.jpg", "007"), ("é.jpg", "café")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no column named 'path'"),
        (b"a.jpg,mug\n", "no column named 'path'"),
        (b"path,label\n", "names no images"),
        (b"path,label,Label\na.jpg,x,y\n", "column twice"),
        (b"path,label\n\na.jpg,mug, red\n", "Line 3 .* 3 cells"),
        (b"path,label\n,mug\n", "Line 2 .* no path"),
        (b'path,label\na.jpg,"mug\nb.jpg,pen\n', "Line 2 .* quotation"),
        (b"path,label\na.jpg,caf\xe9\n", "CSV UTF-8"),
    ],
)
def test_ambiguous_lists_name_the_cause(tmp_path, data, cause):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(HmaxError, match=cause):
        find_images([tmp_path / "list.csv"])


def test_labels_of_a_list_may_be_empty_or_ignored(tmp_path):
    (tmp_path / "list.csv").write_text(f"path,label\na.jpg,\nb.jpg\nc.jpg,{'x' * 999}\n")
    found = find_images([tmp_path / "list.csv"], labelled=False)
    assert [source.label for source in found.sources] == [None] * 3


def test_a_label_has_one_spelling():
    assert clean_label(unicodedata.normalize("NFD", " café ")) == "café"
    assert clean_label("007") == "007"
    assert clean_label(np.int64(7)) == "7"


@pytest.mark.parametrize("label", ["", " \n", "x" * 256, "a\0", "caf\udce9", None, 1.5])
def test_bad_labels(label):
    with pytest.raises(HmaxError, match="label"):
        clean_label(label)
