"""The score below which an answer is unknown. Only its user ever changes it."""

from numbers import Real

from hmax.base.errors import HmaxError
from hmax.memory.database import Damaged
from hmax.memory.store import Store

#: The default thresholds on the score of an answer, and on that of a box.
THRESHOLD, BOX_THRESHOLD = 0.8, 0.5


def check_threshold(threshold: object) -> None:
    """Raise `HmaxError` unless this is a threshold, or None for the memory's own."""
    if not (threshold is None or (isinstance(threshold, Real) and 0 <= float(threshold) <= 1)):
        raise HmaxError(f"The threshold must lie between 0 and 1, not {threshold!r}.")


def threshold_of(store: Store) -> float:
    """The threshold that a memory has stored, or else the default."""
    stored = store.fact("threshold")
    try:
        check_threshold(stored)
    except HmaxError as error:
        raise Damaged(store.path, "its threshold cannot be read") from error
    return THRESHOLD if stored is None else float(stored)
