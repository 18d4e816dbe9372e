"""Where the patches of a square pyramid lie, and how soft regions share them out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmax.cortex.layers.c2 import soft_regions

from .whitening import PATCH, PLACES, WIDTH

#: The edge of one level over that of the next.
RATIO = 2**0.5


@dataclass(frozen=True)
class PatchGrid:
    """The patches of all levels of a `canvas`, finest level first and row by row."""

    canvas: int
    levels: int
    step: int
    regions: int
    region_width: float

    @cached_property
    def edges(self) -> list[int]:
        """The edge of each level in pixels."""
        return [round(self.canvas / RATIO**level) for level in range(self.levels)]

    @cached_property
    def counts(self) -> list[int]:
        """The patches along the edge of each level."""
        return [edge // self.step - PATCH + 1 for edge in self.edges]

    @cached_property
    def starts(self) -> np.ndarray:
        """The first patch of each level, then the number of patches N."""
        return np.cumsum([0, *np.square(self.counts)])

    @cached_property
    def rows(self) -> np.ndarray:
        """The first patch of each row, then N."""
        return np.cumsum([0, *np.repeat(self.counts, self.counts)])

    @cached_property
    def centres(self) -> np.ndarray:
        """(N, 3): each patch's level, and its y and x as fractions of the canvas."""
        levels = []
        for level, (edge, count) in enumerate(zip(self.edges, self.counts, strict=True)):
            along = 0.5 + (np.arange(count) - (count - 1) / 2) * self.step / edge
            levels.append(np.stack(np.meshgrid([level], along, along, indexing="ij"), axis=-1))
        return np.concatenate([level.reshape(-1, 3) for level in levels])

    @cached_property
    def places(self) -> np.ndarray:
        """(N, 64): what co-occurrence adds to each whitened patch to say where it lies."""
        level, y, x = self.centres.T
        depth = level / max(self.levels - 1, 1)
        places = np.zeros((len(y), WIDTH), np.float32)
        places[:, PLACES] = np.stack(
            [0.3 * depth - 0.15, 0 * y + 0.15, y / 2 - 0.25, x / 2 - 0.25]
        ).T
        return places

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """`weights` as a factor down and a factor across, each (N, regions), not normalised.

        A coarse patch counts for more than a fine one, since there are fewer of them.
        """
        level, y, x = self.centres.T
        down, across = (soft_regions(at, self.regions, self.region_width) for at in (y, x))
        return (down * RATIO ** level[:, None]).astype(np.float32), across.astype(np.float32)

    @cached_property
    def masses(self) -> np.ndarray:
        """(regions²,): the sum of the factors' product over each region."""
        down, across = self.factors
        return np.einsum("ny,nx->yx", down, across).ravel()

    @cached_property
    def weights(self) -> np.ndarray:
        """(regions², N): the weight of each patch in each region's mean."""
        products = np.einsum("ny,nx->yxn", *self.factors)
        return products.reshape(self.regions**2, -1) / self.masses[:, None]
