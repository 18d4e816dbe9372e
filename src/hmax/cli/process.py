"""What a program may do to its process and a library may not: signals, streams and exit."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

_START_SECONDS = 1.0
_GRACE_SECONDS = 1.0
_INTERRUPTED = 128 + signal.SIGINT


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Run `command` and exit with its status, quietly after Ctrl-C or a closed pipe."""
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata that is not used
    gc.disable()  # imports make many objects and no garbage
    _later(_START_SECONDS, gc.enable)
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()  # or Python would search Numba's objects for cycles before it exits
    sys.exit(status)


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, but do not wait long for a thread that is compiling or deep in a kernel."""
    _later(_GRACE_SECONDS, _abandon)
    raise KeyboardInterrupt


def _abandon() -> NoReturn:
    from hmax.base.drafts import discard_drafts

    discard_drafts()  # a memory needs nothing: SQLite drops an open transaction
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")  # a progress bar has hidden the cursor
    os._exit(_INTERRUPTED)
