"""The kernels of `Mutch`, joined from C1 to the features."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hmax.cortex.c2 import LOCAL
from hmax.cortex.kernels import screened_s2, sparse_s2
from hmax.cortex.kernels.atlas import corners
from hmax.cortex.layout import Layout
from hmax.cortex.network import Kernel
from hmax.cortex.prototypes import Prototypes
from hmax.cortex.s2 import tuning

if TYPE_CHECKING:
    from hmax.cortex.networks.mutch import Mutch


def joined(network: "Mutch", groups: dict[int, Prototypes]) -> Kernel:
    """The quickest way on this processor from a decoded image to its features."""
    screen = network.poolings == ("global",) and all(
        screened_s2.suits(group, network.orientations) for group in groups.values()
    )
    return (_screened if screen else _tiled)(network, groups)


def _screened(network: "Mutch", groups: dict[int, Prototypes]) -> Kernel:
    packed = {size: screened_s2.pack(group) for size, group in groups.items()}
    counts = [len(group.values) for group in groups.values()]
    sharpness = np.repeat(np.array([network.sharpness(n) for n in groups], np.float32), counts)

    def features(image: np.ndarray) -> np.ndarray:
        table = screened_s2.interleave(network.atlas(image))
        layout = network.layout(*image.shape[:2])
        least = [screened_s2.least_squares(table, corners(layout, n), packed[n]) for n in packed]
        return tuning(np.concatenate(least), sharpness)

    return features


def _tiled(network: "Mutch", groups: dict[int, Prototypes]) -> Kernel:
    packed = {size: sparse_s2.pack(group, network.orientations) for size, group in groups.items()}
    local = not LOCAL.isdisjoint(network.poolings)

    @lru_cache(maxsize=256 * len(groups))  # photos come in some hundreds of shapes
    def plan(layout: Layout, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        boxes = network.boxes(layout, size, groups[size].origins[: None if local else 0])
        return corners(layout, size), layout.places(size), boxes

    def features(image: np.ndarray) -> np.ndarray:
        atlas, layout = network.atlas(image), network.layout(*image.shape[:2])
        pooled = [
            sparse_s2.pooled(atlas, *plan(layout, n), group, network.sharpness(n), network.poolings)
            for n, group in packed.items()
        ]
        return np.concatenate(pooled, axis=1).ravel()

    return features
