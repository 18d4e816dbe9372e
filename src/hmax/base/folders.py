"""Fill a new folder, whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmax.base.errors import HmaxError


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
