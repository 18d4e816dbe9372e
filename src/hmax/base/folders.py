"""Write files into a new folder, with one subfolder for each label."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unicodedata import normalize

from hmax.base.errors import HmaxError
from hmax.base.text import valid_text

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MOST_NAME_BYTES = 200


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a folder to fill, whose contents appear in the new or empty `folder` at the end."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise HmaxError(f"{str(folder)!r} is not an empty folder; name a new one.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".hmax-", dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            yield draft
            if folder.exists():
                for entry in list(draft.iterdir()):
                    shutil.move(entry, folder)
            else:
                draft.rename(folder)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HmaxError(f"Cannot write into {str(folder)!r}: {error.strerror}.") from error


class LabelFolders:
    """Hands out paths below `root` that are safe, and differ even where case does not count."""

    def __init__(self, root: Path, reserved: Iterable[str] = ()) -> None:
        self._root, self._taken = root, set(reserved)
        self._homes: dict[str | None, str] = {None: ""}
        self._repeats: dict[str, int] = {}

    def place(self, label: str | None, stem: str, suffix: str) -> Path:
        """A new path in the label's subfolder, or beside the subfolders for no label."""
        if label not in self._homes:
            self._homes[label] = self._unused(_safe(str(label))) + "/"
            (self._root / self._homes[label]).mkdir()
        return self._root / self._unused(self._homes[label] + _safe(stem), suffix)

    def _unused(self, stem: str, ending: str = "") -> str:
        name = stem + ending
        wanted = name.casefold()
        while name.casefold() in self._taken:
            self._repeats[wanted] = number = self._repeats.get(wanted, 1) + 1
            name = f"{stem} ({number}){ending}"
        self._taken.add(name.casefold())
        return name


def _safe(text: str) -> str:
    """A name that stays inside its folder, is not hidden, and suits every file system."""
    cut = valid_text(normalize("NFC", text)).encode()[:_MOST_NAME_BYTES]
    name = _UNSAFE.sub("_", cut.decode(errors="ignore"))
    return f"_{name}" if not name or _DEVICES.match(name) else name
