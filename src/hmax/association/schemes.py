"""Hashing schemes: which cues are hashed, and how. Importing this module does not load Numba."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Literal

import numpy as np

from hmax.association.hashing.families import ComponentSigns, Family, FilledBins, Projections
from hmax.association.hashing.index import VECTOR, FlatIndex, Index, Rows
from hmax.association.hashing.state import Arrays
from hmax.base.errors import HmaxError

MOST_BITS, MOST_TABLES = 256, 256


@dataclass(frozen=True)
class Scheme:
    """What to hash and how.

    With a `family` it is the paper's index: `tables` (L) tables of `bits` (K) digits of one cue,
    or of the compared vector if `cues` is empty. Without one the index is learned, and fuses the
    compared vector with all the `cues`.
    """

    name: str
    cues: tuple[str, ...] = ()
    family: Family | None = None
    bits: int = 7
    tables: int = 20
    exhaustive: bool = False

    def __post_init__(self) -> None:
        for what, value, most in (
            ("bits (K)", self.bits, MOST_BITS),
            ("tables (L)", self.tables, MOST_TABLES),
        ):
            if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= most:
                raise HmaxError(f"{what} must be a whole number from 1 to {most}, not {value!r}.")
        if check := getattr(self.family, "check", None):
            check(self.bits, self.tables)
        if isinstance(self.cues, str) or VECTOR in self.cues:
            raise HmaxError(
                f"cues must be a tuple of names other than {VECTOR!r}, not {self.cues!r}."
            )
        if self.family is not None and len(self.cues) > 1:
            raise HmaxError(
                f"A hash family takes one cue, not {self.cues!r}; leave it out to fuse them."
            )

    @property
    def search(self) -> Literal["tables", "learned", "none"]:
        """The kind of index."""
        return "none" if self.exhaustive else "learned" if self.family is None else "tables"

    @property
    def parameters(self) -> dict[str, int]:
        """What `get_scheme` needs, beside the name, to give this scheme again."""
        sizes = {"bits": int(self.bits), "tables": int(self.tables)}
        return sizes if self.search == "tables" else {}

    def build(
        self,
        vectors: Rows,
        cues: Mapping[str, Rows],
        labels: np.ndarray | None = None,
        seed: int = 0,
        effort: float | None = None,
    ) -> Index:
        """Index some rows. A learned index uses the `labels` to weigh its cues, and sets its own
        `effort` unless given one."""
        from hmax.association.hashing.fused import FusedIndex
        from hmax.association.hashing.lsh import LSHIndex

        rng = np.random.default_rng(seed)
        if self.exhaustive:
            return FlatIndex(len(vectors))
        if self.family is None:
            return FusedIndex.fit(
                vectors, {name: cues[name] for name in self.cues}, labels, rng, effort
            )
        rows = {**cues, VECTOR: vectors}[self._cue]
        return LSHIndex.fit(self._cue, self.family, rows, self.bits, self.tables, rng)

    def restore(self, state: Arrays) -> Index:
        """The index that gave `state`."""
        from hmax.association.hashing.fused import FusedIndex
        from hmax.association.hashing.lsh import LSHIndex

        if "everything" in state:
            return FlatIndex(int(state["everything"][0]))
        if self.family is None:
            return FusedIndex.restore(self.cues, state)
        return LSHIndex.restore(self._cue, self.family, state)

    @property
    def _cue(self) -> str:
        return self.cues[0] if self.cues else VECTOR


#: The schemes that can be asked for by name. Add your own.
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("auto", cues=("colour", "contrast", "layout")),
        Scheme("lfsh", family=ComponentSigns()),
        Scheme("gfsh", cues=("gist",), family=ComponentSigns()),
        Scheme("cfsh", cues=("histogram",), family=FilledBins(), bits=32, tables=1),
        Scheme("lsh", family=Projections()),
        Scheme("none", exhaustive=True),
    )
}


def get_scheme(name: str | Scheme, bits: int | None = None, tables: int | None = None) -> Scheme:
    """Look up a scheme, and change its K or L."""
    if isinstance(name, Scheme):
        scheme = name
    elif isinstance(name, str) and name in SCHEMES:
        scheme = SCHEMES[name]
    else:
        known = ", ".join(SCHEMES)
        raise HmaxError(
            f"There is no hashing scheme {name!r}; choose from {known}, or register it."
        )
    changed = replace(
        scheme,
        bits=scheme.bits if bits is None else bits,
        tables=scheme.tables if tables is None else tables,
    )
    if scheme.search != "tables" and (bits, tables) != (None, None):
        raise HmaxError(
            f"The scheme {scheme.name!r} has no bits or tables to set to {bits or tables!r}; "
            "leave them out, or choose a scheme with tables such as 'lfsh'."
        )
    return changed
