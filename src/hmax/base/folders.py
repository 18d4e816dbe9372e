"""Fill a new folder, whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmax.base.drafts import draft_beside
from hmax.base.errors import HmaxError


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
