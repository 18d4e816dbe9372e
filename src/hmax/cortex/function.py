"""Features from a user's function, in place of a preset."""

import threading
from collections.abc import Callable, Mapping

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError, ImageError
from hmax.cortex.network import Block
from hmax.images.decode import Decoding
from hmax.images.pixels import in_colour

#: A user's function from one RGB Pillow image to a vector.
FeatureFunction = Callable[[Image.Image], np.ndarray]
_TOLERANCE = 0.02  # between unit vectors: room for another processor or half precision


class FunctionModel:
    """A function that stands in for a `Model`. It is called by one thread at a time.

    Its answer for a fixed test card stands in for a dictionary: the file keeps it, so that
    another function is noticed.
    """

    DECODING = Decoding(256)
    network = None

    def __init__(self, function: FeatureFunction) -> None:
        self._function = function
        self._lock = threading.Lock()
        probe = self._call(_test_card())
        if not probe.any() or not np.isfinite(probe).all():
            raise HmaxError(f"The feature function gave {probe[:3]}...; it must give a vector.")
        self.dictionary = {"probe": _unit(probe)}
        self.blocks = (Block("features", "shape", len(probe)),)

    def difference(self, saved: Mapping[str, np.ndarray]) -> str | None:
        """What kind of function gave a `saved` dictionary, unless it was this one."""
        then, now = saved.get("probe", np.empty(0)), self.dictionary["probe"]
        if then.shape != now.shape:
            return f"a function that gives {then.size} features, not {now.size}"
        return "another feature function" if np.linalg.norm(then - now) > _TOLERANCE else None

    def kernel(self, pixels: np.ndarray) -> np.ndarray:
        """The features of a decoded image, at unit length."""
        vector, size = self._call(pixels), self.blocks[0].size
        if len(vector) != size:
            raise ImageError(f"The feature function gave {len(vector)} features, not {size}.")
        if not np.isfinite(vector).all():
            raise ImageError(f"The feature function gave {vector[~np.isfinite(vector)][0]}.")
        return _unit(vector)

    def _call(self, pixels: np.ndarray) -> np.ndarray:
        with self._lock:
            output = self._function(Image.fromarray(in_colour(pixels)))
        return np.array(np.asarray(output), np.float64).ravel()


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)


def _test_card() -> np.ndarray:
    """Coloured rings, checks and ramps, in integer arithmetic so that they never change."""
    y, x = np.mgrid[:224, :256]
    rings = ((x - 90) ** 2 + (y - 130) ** 2) // 24
    checks = 160 * ((x // 32 + y // 20) % 2) + y // 3
    return (np.stack([rings, checks, x + y // 2], axis=-1) % 256).astype(np.uint8)
