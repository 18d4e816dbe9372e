"""Mutch and Lowe's model: an image pyramid, sparse prototypes, and global or local pooling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from hmax.base.errors import HmaxError
from hmax.cortex import prototypes
from hmax.cortex.arrays import Array, namespace
from hmax.cortex.bounds import between, distinct
from hmax.cortex.c1 import pool
from hmax.cortex.c2 import POOLINGS, c2, neighbourhoods
from hmax.cortex.filters import gabor
from hmax.cortex.layout import Layout, lay_out
from hmax.cortex.network import Block, Dictionary, Kernel, Map, Network
from hmax.cortex.prototypes import Prototypes
from hmax.cortex.pyramid import base_shape, level_shapes, pyramid
from hmax.cortex.retina import grey
from hmax.cortex.s1 import inhibit, s1
from hmax.cortex.s2 import squared_distances, tuning


@dataclass(frozen=True)
class Mutch(Network):
    """Mutch and Lowe (2008), Object class recognition and localization using sparse features
    with limited receptive fields, IJCV 80. docs/models.md explains each number.

    The features are one block of prototypes for each of the `poolings`, by size within a block.
    """

    LAYERS: ClassVar[tuple[str, ...]] = ("image", "s1", "c1", "s2", "c2")

    short_edge: int = 140
    levels: int = 9
    level_factor: float = 2**0.25
    orientations: int = 12
    filter_size: int = 11
    wavelength: float = 5.641
    filter_sigma: float = 4.5128
    aspect: float = 0.3
    inhibition: float = 0.5
    pool_size: int = 10
    pool_step: int = 5
    n_prototypes: int = 4096
    sizes: tuple[int, ...] = (4, 8, 12, 16)
    sparse: bool = True
    sigma: float = 1.0
    size_power: float = 2.0
    poolings: tuple[str, ...] = ("global",)
    reach: float = 0.0575
    level_reach: int = 1
    inward: bool = False

    def __post_init__(self) -> None:
        between(self, 8, 512, "short_edge")
        between(self, 2, 32, "levels", "orientations")
        between(self, 1, 31, "pool_size", "pool_step")
        between(self, 0, 32, "level_reach")
        between(self, 3, 63, "filter_size")
        between(self, 1, 100_000, "n_prototypes")
        between(self, 1.01, 2.0, "level_factor")
        between(self, 0.01, 100.0, "wavelength", "filter_sigma", "aspect", "sigma")
        between(self, 0.0, 1.0, "inhibition", "reach")
        between(self, 0.0, 4.0, "size_power")
        between(self, False, True, "sparse", "inward")
        distinct(self, "sizes", range(1, 65))
        distinct(self, "poolings", POOLINGS)
        if self.filter_size % 2 == 0:
            raise HmaxError(f"filter_size must be odd, not {self.filter_size}.")
        edges = [round(self.short_edge / self.level_factor**k) for k in (0, self.levels - 2)]
        units = [(e - self.filter_size + 1 - self.pool_size) // self.pool_step + 1 for e in edges]
        coarsest = round(self.short_edge / self.level_factor ** (self.levels - 1))
        if units[0] < max(self.sizes) or units[1] < 1 or coarsest < self.filter_size:
            raise HmaxError(
                f"A short edge of {self.short_edge} is too small for {self.levels} levels and "
                f"prototypes of size {max(self.sizes)}; raise short_edge or lower levels or sizes."
            )

    @property
    def decode_edge(self) -> int:
        return 2 * self.short_edge

    @property
    def degrees(self) -> tuple[float, ...]:
        """The orientations of the filters."""
        return tuple(180 * k / self.orientations for k in range(self.orientations))

    def sharpness(self, size: int) -> float:
        """1 / 2σ²α, where α = (n / 4)² makes up for the greater distances of larger patches."""
        return 1 / (2 * self.sigma**2 * (size / 4) ** self.size_power)

    def layout(self, height: int, width: int) -> Layout:
        """Where the units lie for an image of this shape."""
        base = base_shape(height, width, self.short_edge)
        shapes = level_shapes(base, self.levels, self.level_factor)
        return lay_out(shapes, self.filter_size // 2, self.pool_size, self.pool_step)

    def prototypes(self, dictionary: Dictionary) -> dict[int, Prototypes]:
        """The dictionary's prototypes by size, in the order of the features."""
        return prototypes.by_size(dictionary, self.sizes)

    def boxes(self, layout: Layout, size: int, origins: np.ndarray) -> np.ndarray:
        """The neighbourhood of each prototype, over which the local poolings work."""
        reach = self.level_reach, self.reach, self.reach
        return neighbourhoods(origins, layout.extents(size), reach, inward=self.inward)

    def blocks(self, dictionary: Dictionary) -> tuple[Block, ...]:
        count = sum(len(group.values) for group in self.prototypes(dictionary).values())
        return tuple(
            Block(name, "position" if name in ("y", "x") else "shape", count)
            for name in self.poolings
        )

    def check(self, dictionary: Dictionary) -> None:
        prototypes.check(dictionary, self.sizes, self._depth, self.orientations)

    def learn(self, images: Sequence[np.ndarray], seed: int) -> Dictionary:
        def look(image: np.ndarray) -> tuple[list[np.ndarray], Layout]:
            return self.tuned_c1(image), self.layout(*image.shape[:2])

        counts = prototypes.share_out(self.n_prototypes, self.sizes)
        return prototypes.sample(images, look, counts, self._depth, seed)

    def layer(self, name: str, images: Array, dictionary: Dictionary) -> list[Map]:
        layout = self.layout(*images.shape[1:3])
        if name == "c2":
            return [Map("c2", self.features(images, dictionary))]
        if name == "s2":
            c1 = self._c1(images, layout)
            return [
                Map(f"s2_size{n}_level{k}", tuning(squares, self.sharpness(n)), self._scale(k))
                for n, group in self.prototypes(dictionary).items()
                for k, squares in enumerate(self._squares(c1, group))
            ]
        levels = {"image": self._pyramid, "s1": self._s1, "c1": self._c1}[name](images, layout)
        return self._named(name, levels)

    def features(self, images: Array, dictionary: Dictionary) -> Array:
        xp, layout = namespace(images), self.layout(*images.shape[1:3])
        c1, pooled = self._c1(images, layout), []
        for n, group in self.prototypes(dictionary).items():
            levels = [xp.reshape(s2, (*s2.shape[:2], -1)) for s2 in self._squares(c1, group)]
            squares, places = xp.concat(levels, axis=-1), layout.places(n)
            boxes = self.boxes(layout, n, group.origins)
            blocks = [c2(squares, places, boxes, self.sharpness(n), how) for how in self.poolings]
            pooled.append(xp.stack(blocks, axis=1))
        return xp.reshape(xp.concat(pooled, axis=-1), (images.shape[0], -1))

    def prepare(self, image: np.ndarray) -> np.ndarray:
        from hmax.cortex.kernels import resample

        return resample.resize(resample.grey(image), self.layout(*image.shape[:2]).shapes[0])

    def maps(self, name: str, image: np.ndarray, dictionary: Dictionary) -> list[Map]:
        if name == "c1":
            return self._named(name, self.tuned_c1(image))
        if name == "c2":
            return [Map(name, self.kernel(dictionary)(image))]
        return super().maps(name, self.prepare(image), dictionary)

    def atlas(self, image: np.ndarray) -> np.ndarray:
        """The C1 levels of one decoded image, as the kernels pass them on."""
        from hmax.cortex.kernels.atlas import c1

        layout = self.layout(*image.shape[:2])
        return c1(self.prepare(image), _folded_filters(self), self.inhibition, layout)

    def tuned_c1(self, image: np.ndarray) -> list[np.ndarray]:
        """The C1 levels (orientations, h, w) of one decoded image, by the kernels."""
        from hmax.cortex.kernels.atlas import levels

        return levels(self.atlas(image), self.layout(*image.shape[:2]))

    def kernel(self, dictionary: Dictionary) -> Kernel:
        from hmax.cortex.kernels.mutch import joined

        return joined(self, self.prototypes(dictionary))

    @property
    def _depth(self) -> int:
        return 1 if self.sparse else self.orientations

    def _scale(self, level: int) -> float:
        return self.level_factor**level

    def _named(self, name: str, levels: list[Array]) -> list[Map]:
        degrees = None if name == "image" else self.degrees
        return [
            Map(f"{name}_level{k}", maps, self._scale(k), degrees) for k, maps in enumerate(levels)
        ]

    def _pyramid(self, images: Array, layout: Layout) -> list[Array]:
        return pyramid(grey(images), layout.shapes)

    def _s1(self, images: Array, layout: Layout) -> list[Array]:
        levels = self._pyramid(images, layout)
        return [inhibit(s1(level, _filters(self)), self.inhibition) for level in levels]

    def _c1(self, images: Array, layout: Layout) -> list[Array]:
        xp, levels = namespace(images), self._s1(images, layout)
        return [
            inhibit(xp.maximum(pool(fine, *own), pool(coarse, *coarser)), self.inhibition)
            for fine, coarse, own, coarser in zip(
                levels, levels[1:], layout.own, layout.coarser, strict=False
            )
        ]

    def _squares(self, c1: list[Array], group: Prototypes) -> list[Array]:
        patches, mask = group.dense(self.orientations, c1[0])
        fitting = [maps for maps in c1 if min(maps.shape[-2:]) >= patches.shape[-1]]
        return [squared_distances(maps, patches, mask) for maps in fitting]


@lru_cache(maxsize=16)
def _filters(network: Mutch) -> np.ndarray:
    return gabor(
        network.filter_size,
        network.degrees,
        wavelength=network.wavelength,
        sigma=network.filter_sigma,
        aspect=network.aspect,
    )


@lru_cache(maxsize=16)
def _folded_filters(network: Mutch) -> tuple[np.ndarray, np.ndarray, int]:
    from hmax.cortex.kernels.mirrored_s1 import fold

    return fold(_filters(network))
