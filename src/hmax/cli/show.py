"""Messages and progress, on stderr. Users' text is escaped, and never read as markup."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hmax.base.text import terminal_text

if TYPE_CHECKING:
    from hmax.images.find import Found
    from hmax.memory.results import Move


def message(text: object) -> None:
    """Say one line."""
    print(terminal_text(str(text)), file=sys.stderr, flush=True)


def error(cause: object) -> None:
    """Say what went wrong."""
    message(f"Error: {cause}")


def skipped(found: "Found") -> None:
    """Say how much of each kind was passed over in folders, with an example."""
    for remark in found.remarks():
        message(remark)


def label(text: str) -> str:
    """A label within a sentence."""
    return f"'{text}'" if text else "the backgrounds"


def moves(moved: "Sequence[Move]") -> None:
    """Say which examples changed their label."""
    for name, now, before in moved:
        message(f"Moved {name} from {label(before)} to {label(now)}.")


@contextmanager
def progress(description: str, *, wanted: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Give a function of (done, total) that moves a bar, which only a terminal shows."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
    from rich.progress import TimeRemainingColumn as Remaining

    title = TextColumn("{task.description}", markup=False)
    with Progress(
        *(title, BarColumn(), MofNCompleteColumn(), Remaining()),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(terminal_text(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message(record.getMessage())


@contextmanager
def log_messages() -> Iterator[None]:
    """Show what the library logs, such as why the first run pauses."""
    logger, handler = logging.getLogger("hmax"), _Messages()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
