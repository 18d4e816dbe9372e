"""Subfolders that are named after labels.

A folder cannot have every name that a label can. Where the two differ, a hidden file in the folder
holds both, and gives the exact label back for as long as the folder keeps that name.
"""

import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from hmax.base.text import valid_text
from hmax.images.labels import clean_label

LABEL_FILE = ".hmax-label"
#: What operating systems and archivers leave in folders, in lower case.
SYSTEM_NAMES = frozenset(
    {"__macosx", "@eadir", "$recycle.bin", "lost+found", "thumbs.db", "desktop.ini"}
)
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[.\s]|[.\s]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MOST_NAME_BYTES = 200


class LabelFolders:
    """Hands out paths below `root` that are safe, and differ even where case does not count."""

    def __init__(self, root: Path, reserved: Iterable[str] = ()) -> None:
        self._root, self._taken = root, set(reserved)
        self._homes: dict[str | None, str] = {None: ""}
        self._repeats: dict[str, int] = {}

    def place(self, label: str | None, stem: str, suffix: str) -> Path:
        """A new path in the label's subfolder, or beside the subfolders for no label."""
        if label not in self._homes:
            name = self._unused(_safe(str(label)))
            self._homes[label] = f"{name}/"
            (self._root / name).mkdir()
            if name != label:
                record = json.dumps({"folder": name, "label": label})
                (self._root / name / LABEL_FILE).write_text(record, "ascii")
        return self._root / self._unused(self._homes[label] + _safe(stem), suffix)

    def _unused(self, stem: str, ending: str = "") -> str:
        name = stem + ending
        wanted = name.casefold()
        while name.casefold() in self._taken:
            self._repeats[wanted] = number = self._repeats.get(wanted, 1) + 1
            name = f"{stem} ({number}){ending}"
        self._taken.add(name.casefold())
        return name


def label_of(folder: Path) -> str:
    """The label that a folder stands for."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads((folder / LABEL_FILE).read_bytes())
        if record["folder"] == normalize("NFC", folder.name):
            return clean_label(record["label"])
    return clean_label(folder.name)


def _safe(text: str) -> str:
    """A name that stays inside its folder, is not passed over, and suits every file system."""
    encoding = sys.getfilesystemencoding()
    cut = valid_text(normalize("NFC", text)).encode(encoding, "replace")[:_MOST_NAME_BYTES]
    name = _UNSAFE.sub("_", cut.decode(encoding, "ignore"))
    return f"_{name}" if not name or _DEVICES.match(name) or name.lower() in SYSTEM_NAMES else name
