"""Output files appear whole or not at all, and never in place of a memory or an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hmax.base.drafts import draft_beside
from hmax.base.errors import HmaxError

_SQLITE = b"SQLite format 3\0"
_MEMORY_ENDINGS = (".hmax", ".hmax-journal")


def check_output(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Raise `HmaxError` if writing the file `path` would destroy a memory or one of `inputs`."""
    path = Path(path)
    if path.name.lower().endswith(_MEMORY_ENDINGS) or _is_database(path):
        raise HmaxError(f"The output '{path}' names a memory; choose another name.")
    if not path.exists():
        return
    if not path.is_file():
        raise HmaxError(f"The output '{path}' is a folder or a device; give the name of a file.")
    output = path.stat()
    for source in inputs:
        with suppress(OSError):
            if os.path.samestat(output, Path(source).stat()):
                raise HmaxError(f"The output '{path}' is one of the inputs; choose another name.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write, with the same suffix, that becomes `path` if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    draft = draft_beside(target, target.suffix)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        raise HmaxError(f"Cannot write '{path}': {error.strerror}.") from error
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):  # a private file stays private when it is replaced
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a folder to fill, whose contents appear in the new or empty `folder` at the end."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise HmaxError(f"{str(folder)!r} is not an empty folder; name a new one.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        (draft := draft_beside(folder.resolve())).mkdir(0o700)
        try:
            (filled := draft / "files").mkdir()
            yield filled
            if folder.exists():
                for entry in list(filled.iterdir()):
                    shutil.move(entry, folder)
            else:
                filled.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HmaxError(f"Cannot write into {str(folder)!r}: {error.strerror}.") from error
