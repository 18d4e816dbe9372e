"""Where the units of a pyramid of C1 levels lie in the image."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from hmax.cortex.layers.c1 import fields, same_area
from hmax.cortex.layers.pyramid import Shape

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Layout:
    """For each C1 level and for rows then columns: the fields in its `own` S1 level, those in
    the next `coarser` one, and the `centres` of the units as fractions of the image."""

    shapes: tuple[Shape, ...]
    own: tuple[Pair, ...]
    coarser: tuple[Pair, ...]
    centres: tuple[Pair, ...]

    def patch_centres(self, size: int) -> list[Pair]:
        """The y and x of the patches of size×size units, for each level where they fit."""
        return [
            (_middles(y, size), _middles(x, size))
            for y, x in self.centres
            if min(len(y), len(x)) >= size
        ]

    def places(self, size: int) -> np.ndarray:
        """The level, y and x (N, 3) of every patch, level by level and row by row."""
        grids = [
            np.stack(np.meshgrid(level, y, x, indexing="ij"), axis=-1).reshape(-1, 3)
            for level, (y, x) in enumerate(self.patch_centres(size))
        ]
        return np.concatenate(grids).astype(np.float32)

    def extents(self, size: int) -> np.ndarray:
        """The first place, last place and spacing of each level's patches: (levels, 3, 2)."""
        return np.array(
            [
                [(y[0], x[0]), (y[-1], x[-1]), (_spacing(y), _spacing(x))]
                for y, x in self.patch_centres(size)
            ]
        )


@lru_cache(maxsize=512)
def lay_out(shapes: tuple[Shape, ...], margin: int, pool: int, step: int) -> Layout:
    """The layout over images of these `shapes`, whose S1 loses `margin` pixels on each side."""

    def axis(edges: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = fields(edges[0] - 2 * margin, pool, step)
        return own, same_area(own, edges, margin), (own[:, 0] + margin + pool / 2) / edges[0]

    levels = [
        zip(axis((fine[0], coarse[0])), axis((fine[1], coarse[1])), strict=True)
        for fine, coarse in pairwise(shapes)
    ]
    return Layout(shapes, *zip(*levels, strict=True))


def _middles(centres: np.ndarray, size: int) -> np.ndarray:
    return (centres[: len(centres) - size + 1] + centres[size - 1 :]) / 2


def _spacing(centres: np.ndarray) -> float:
    return float(centres[1] - centres[0]) if len(centres) > 1 else 0.0
