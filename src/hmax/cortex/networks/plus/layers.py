"""The numbers of `plus`, and the plain definition of its layers.

Every number was chosen by cross-validation within the taught images of the benchmarks' four sets.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hmax.base.errors import HmaxError
from hmax.cortex.arrays import Array, like, namespace
from hmax.cortex.bounds import between, one_of
from hmax.cortex.layers import colour
from hmax.cortex.layers.c1 import soft_fields, soft_pool
from hmax.cortex.layers.filters import gabor
from hmax.cortex.layers.pyramid import pyramid
from hmax.cortex.layers.retina import LUMA
from hmax.cortex.layers.s1 import signed_s1
from hmax.cortex.layers.s2 import cosine_tuning
from hmax.cortex.network import Block, Choice, Dictionary, Layer, Map, Network

from . import assembly, attention
from .assembly import FeatureAssembler, Pooled
from .cooccurrence import logarithm, moments
from .grid import RATIO, PatchGrid
from .symmetry import orbits
from .whitening import patches, whiten

#: The directions of contrast in S1 and C1, in degrees. 0° is brighter on the right.
DIRECTIONS = tuple(range(0, 360, 45))
#: The layers that are pooled over the image, and the kind of feature that each is.
POOLED = {"c2": "shape", "cooccurrence": "co-occurrence", "colour": "colour"}


@dataclass(frozen=True)
class PlusLayers(Network):
    """Signed edges and whitened patches, pooled as prototypes and as pairs; and colour."""

    SRGB = True

    #: The edge of the square that the image's frame is resampled to, and the levels made from it.
    canvas: int = 160
    levels: int = 5
    #: The pixels between C1 units, whose Gaussian fields have half that σ, and their resting level.
    step: int = 5
    c1_floor: float = 1e-3
    #: The length of a whitened patch below which it counts as faint.
    patch_floor: float = 0.25
    #: Sixteen forms of each seed make the prototypes.
    n_prototypes: int = 1024
    #: The cosine at which an S2 cell starts to respond.
    threshold: float = 0.2
    #: The soft regions along each edge, and their σ over the distance between them.
    regions: int = 3
    region_width: float = 0.42
    #: The range of the matrix logarithm, as a power of two.
    squarings: int = 9

    def __post_init__(self) -> None:
        one_of(self, "canvas", range(64, 513, colour.SIDE))
        one_of(self, "n_prototypes", range(128, 8193, 128))
        between(self, 1, 8, "levels", "step", "regions")
        between(self, 1, 16, "squarings")
        between(self, 1e-6, 0.9, "c1_floor", "patch_floor", "threshold")
        between(self, 0.2, 10.0, "region_width")
        if self.grid.counts[-1] < 1:
            raise HmaxError(f"A canvas of {self.canvas} is too small for {self.levels} levels.")

    @property
    def decode_edge(self) -> int:
        return self.canvas

    @property
    def choices(self) -> tuple[Choice, ...]:
        return assembly.CHOICES

    @cached_property
    def grid(self) -> PatchGrid:
        """Where the patches lie."""
        return PatchGrid(self.canvas, self.levels, self.step, self.regions, self.region_width)

    @cached_property
    def filters(self) -> np.ndarray:
        """The odd Gabor filters (4, 3, 3)."""
        return gabor(3, DIRECTIONS[:4], wavelength=4, sigma=0.5, phase=90)

    @cached_property
    def fields(self) -> list[np.ndarray]:
        """The C1 fields along the edge of each level."""
        return [soft_fields(edge, self.step / 2, self.step) for edge in self.grid.edges]

    def assembler(self, dictionary: Dictionary) -> FeatureAssembler:
        """What joins the pooled responses into features."""
        return _assembler(self.regions, len(dictionary["seeds"]), dictionary["parities"].tobytes())

    def blocks(self, dictionary: Dictionary) -> tuple[Block, ...]:
        return self.assembler(dictionary).blocks

    def features(self, images: Array, dictionary: Dictionary) -> Array:
        return self.respond(self.framed(images), dictionary)

    def framed(self, images: Array) -> Array:
        """The canvases (B, 3, S, S) of decoded images."""
        light = attention.planes(images)
        return attention.crop_and_resize(light, attention.find_frame(light), self.canvas)

    def s1(self, canvases: Array) -> list[Array]:
        """(B, 8, H, H) for each level."""
        grey = namespace(canvases).sum(canvases * like(LUMA[:, None, None], canvases), axis=1)
        levels = pyramid(grey, [(edge, edge) for edge in self.grid.edges])
        return [signed_s1(level, self.filters) for level in levels]

    def c1(self, canvases: Array) -> list[Array]:
        """(B, 8, h, h) for each level."""
        levels = zip(self.s1(canvases), self.fields, strict=True)
        return [soft_pool(maps, fields, self.c1_floor) for maps, fields in levels]

    def patches(self, canvases: Array) -> Array:
        """The patches (B, N, 128) of all levels."""
        return namespace(canvases).concat([patches(maps) for maps in self.c1(canvases)], axis=1)

    def whitened(self, canvases: Array, dictionary: Dictionary) -> Array:
        """The whitened patches (B, N, 64)."""
        whitening = like(dictionary["whitening"], canvases)
        return whiten(self.patches(canvases), whitening, self.patch_floor)

    def s2(self, whitened: Array, dictionary: Dictionary) -> Array:
        """(B, N, K)."""
        prototypes = orbits(dictionary["seeds"], dictionary["parities"])
        return cosine_tuning(whitened, like(prototypes, whitened), self.threshold)

    def moments(self, whitened: Array) -> Array:
        """(B, R + 1, 64, 64): those of each region, then of the whole image."""
        xp = namespace(whitened)
        regions = moments(whitened + like(self.grid.places, whitened), self.grid.weights)
        return xp.concat([regions, xp.sum(regions, axis=1, keepdims=True)], axis=1)

    def pooled(self, canvases: Array, dictionary: Dictionary) -> Pooled:
        """Everything that is pooled over the canvases."""
        whitened = self.whitened(canvases, dictionary)
        return Pooled(
            like(self.grid.weights, whitened) @ self.s2(whitened, dictionary),
            logarithm(self.moments(whitened), self.squarings),
            colour.histograms(canvases),
        )

    def respond(self, prepared: Array, dictionary: Dictionary) -> Array:
        return self.assembler(dictionary)(self.pooled(prepared, dictionary), dictionary["centre"])

    def definitions(self) -> dict[str, Layer]:
        def pooled(kind: str) -> Layer:
            return lambda x, known: pooled_maps(kind, self.pooled(self.framed(x), known))

        return {
            "image": lambda x, _: [Map("image", self.framed(x), 1.0)],
            "s1": lambda x, _: level_maps("s1", self.s1(self.framed(x)), DIRECTIONS),
            "c1": lambda x, _: level_maps("c1", self.c1(self.framed(x)), DIRECTIONS),
            "s2": self._s2_maps,
            **{name: pooled(kind) for name, kind in POOLED.items()},
        }

    def _s2_maps(self, images: Array, dictionary: Dictionary) -> list[Map]:
        xp, s2 = (
            namespace(images),
            self.s2(self.whitened(self.framed(images), dictionary), dictionary).mT,
        )
        spans = zip(self.grid.starts.tolist(), self.grid.counts, strict=False)
        levels = [xp.reshape(s2[..., at : at + n * n], (*s2.shape[:2], n, n)) for at, n in spans]
        return level_maps("s2", levels, None)


@lru_cache(maxsize=4)
def _assembler(regions: int, seeds: int, parities: bytes) -> FeatureAssembler:
    return FeatureAssembler(regions, seeds, np.frombuffer(parities, np.float32))


def level_maps(name: str, levels: list[Array], directions: tuple[float, ...] | None) -> list[Map]:
    """The levels of a pyramid, named and with their scales."""
    return [Map(f"{name}_level{k}", maps, RATIO**k, directions) for k, maps in enumerate(levels)]


def pooled_maps(kind: str, pooled: Pooled) -> list[Map]:
    """The pooled vectors of one kind."""
    parts = assembly.parts(pooled)
    return [Map(part, parts[part]) for part in parts if assembly.PARTS[part].kind == kind]
