"""Hash families: how a cue becomes digits. A family is any object with `draw` and `digits`.

It may also have `check(bits, tables)`, to refuse a size before anything is taught.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hmax.base.errors import HmaxError

from .state import Arrays


class Family(Protocol):
    """Hash functions that tend to give near cues the same digit."""

    def draw(self, sample: np.ndarray, count: int, rng: np.random.Generator) -> Arrays:
        """The parameters of `count` functions, given the cues (n, k) of some taught rows."""

    def digits(self, functions: Arrays, cues: np.ndarray) -> np.ndarray:
        """Each function's value (n, count) for each cue: booleans or small integers."""


@dataclass(frozen=True)
class ComponentSigns:
    """Equations 4 and 5: h(x) = [x_d ≥ its taught mean], for a random component d."""

    def draw(self, sample: np.ndarray, count: int, rng: np.random.Generator) -> Arrays:
        varying = np.flatnonzero(np.ptp(sample, axis=0))
        components = rng.choice(varying if len(varying) else sample.shape[1], count)
        return {"components": components, "means": sample[:, components].mean(axis=0)}

    def digits(self, functions: Arrays, cues: np.ndarray) -> np.ndarray:
        return cues[:, functions["components"]] >= functions["means"]


@dataclass(frozen=True)
class Projections:
    """Equation 2: h(x) = floor((w·x + b) / s), with w Gaussian and b uniform from 0 to s.

    The step s is `step` times the typical spread of w·x over the taught rows.
    """

    step: float = 2.0

    def draw(self, sample: np.ndarray, count: int, rng: np.random.Generator) -> Arrays:
        spread = float(np.linalg.norm(sample.std(axis=0))) or 1.0
        weights = rng.standard_normal((sample.shape[1], count), np.float32) / (self.step * spread)
        offsets = rng.random(count, np.float32) - sample.mean(axis=0) @ weights
        return {"weights": weights, "offsets": offsets}

    def digits(self, functions: Arrays, cues: np.ndarray) -> np.ndarray:
        return np.floor(cues @ functions["weights"] + functions["offsets"])


@dataclass(frozen=True)
class FilledBins:
    """Equation 7: h_k(c) = [bin k of a histogram holds at least `share` of the image].

    Runs of neighbouring bins are merged until there is one bin for each function. The default
    share is the paper's 100 pixels of 192×144.
    """

    share: float = 100 / (192 * 144)

    def check(self, bits: int, tables: int) -> None:
        """Refuse a K or L that no histogram of the colour cue can give."""
        if tables != 1 or bits & (bits - 1):
            raise HmaxError(
                "Histogram bins make one table whose bits are a power of two, "
                f"not {tables} of {bits} bits; try 32 bits."
            )

    def draw(self, sample: np.ndarray, count: int, rng: np.random.Generator) -> Arrays:
        bins = sample.shape[1]
        if bins % count:
            raise HmaxError(
                f"A histogram of {bins} bins cannot give {count} bits; choose a divisor of {bins}."
            )
        return {"firsts": np.arange(0, bins, bins // count)}

    def digits(self, functions: Arrays, cues: np.ndarray) -> np.ndarray:
        return np.add.reduceat(cues, functions["firsts"], axis=1) >= self.share
