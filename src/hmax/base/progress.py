"""How long work reports its progress."""

from collections.abc import Callable

#: Is told how much is done, and of how much.
Progress = Callable[[int, int], None]


def stage(progress: Progress | None, number: int, stages: int) -> Progress:
    """Report one of several equal stages as part of the whole."""
    report = progress or (lambda done, total: None)
    return lambda done, total: report(100 * number + 100 * done // total, 100 * stages)
