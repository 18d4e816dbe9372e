"""The read-outs that presets can name."""

from hmax.association.jalali.readout import Svm
from hmax.association.nearest import Nearest, Untuned
from hmax.association.readout import Readout
from hmax.association.ridge.dual import DualRidge
from hmax.base.errors import HmaxError

#: Add your own.
READOUTS: dict[str, type[Readout]] = {
    "nearest": Nearest,
    "ridge": DualRidge,
    "svm": Svm,
    "untuned": Untuned,
}


def get_readout(name: str) -> type[Readout]:
    """Look up a read-out."""
    if name not in READOUTS:
        raise HmaxError(f"There is no read-out {name!r}; choose from {', '.join(READOUTS)}.")
    return READOUTS[name]
