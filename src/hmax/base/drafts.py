"""Files and folders that are being written, and must not outlive this process.

A process that is killed cannot tidy up, so a small second process does. It reads each draft's path
from a pipe, and removes whatever is still there once the pipe closes.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_PROGRAM = """
import os, shutil, sys
for path in sys.stdin.buffer.read().split(bytes(1)):
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.remove(path)
"""
_lock = threading.Lock()
_cleaners: list["subprocess.Popen[bytes]"] = []


def draft_beside(target: Path, suffix: str = "") -> Path:
    """A new path in the folder of `target`. It is not hidden, so a power cut hides nothing."""
    draft = target.absolute().with_name(f"hmax-unfinished-{os.urandom(6).hex()}{suffix}")
    with _lock:
        if not _cleaners or _cleaners[-1].poll() is not None:
            _cleaners.append(
                subprocess.Popen(
                    [sys.executable, "-I", "-S", "-c", _PROGRAM],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd=draft.anchor,
                    start_new_session=True,  # so that a signal to our group spares it
                )
            )
        assert _cleaners[-1].stdin is not None
        _cleaners[-1].stdin.write(os.fsencode(draft) + b"\0")
    return draft


@atexit.register
def discard_drafts() -> None:
    """Remove the drafts now, for a process that is about to exit."""
    while _cleaners:
        with suppress(subprocess.TimeoutExpired):
            _cleaners.pop().communicate(timeout=5)


def _leave_to_parent() -> None:
    global _lock
    _lock = threading.Lock()
    for cleaner in _cleaners:
        assert cleaner.stdin is not None
        cleaner.stdin.close()
        cleaner.returncode = 0  # it is not this process's child
    _cleaners.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
