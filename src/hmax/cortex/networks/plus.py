"""`plus`: the default network. It needs no photograph to learn its dictionary from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from hmax.base.errors import HmaxError
from hmax.cortex import attention, colour, joining
from hmax.cortex.arrays import Array, like, namespace
from hmax.cortex.bounds import between, one_of
from hmax.cortex.c1 import soft_fields, soft_pool
from hmax.cortex.cooccurrence import logarithm, moments
from hmax.cortex.filters import gabor
from hmax.cortex.joining import Joiner, Pooled
from hmax.cortex.mosaic import RATIO, Mosaic
from hmax.cortex.network import Block, Choice, Dictionary, Kernel, Map, Network, unbatched
from hmax.cortex.pyramid import pyramid
from hmax.cortex.retina import LUMA
from hmax.cortex.s1 import signed_s1
from hmax.cortex.s2 import cosine_tuning
from hmax.cortex.symmetry import are_parities, orbits
from hmax.cortex.whitening import PATCH, WIDTH, patches, whiten

#: The directions of contrast in S1 and C1, in degrees. 0° is brighter on the right.
DIRECTIONS = tuple(range(0, 360, 45))
#: The dictionary that `Plus().synthetic_dictionary(0)` learns.
SHIPPED = Path(__file__).with_name("plus.npz")
_KINDS = {"c2": "shape", "cooccurrence": "co-occurrence", "colour": "colour"}


@dataclass(frozen=True)
class Plus(Network):
    """Signed edges and whitened patches, pooled as prototypes and as pairs; and colour."""

    LAYERS: ClassVar[tuple[str, ...]] = ("image", "s1", "c1", "s2", "c2", "cooccurrence", "colour")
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
        if self.mosaic.counts[-1] < 1:
            raise HmaxError(f"A canvas of {self.canvas} is too small for {self.levels} levels.")

    @property
    def decode_edge(self) -> int:
        return self.canvas

    @property
    def choices(self) -> tuple[Choice, ...]:
        return joining.CHOICES

    @cached_property
    def mosaic(self) -> Mosaic:
        """Where the patches lie."""
        return Mosaic(self.canvas, self.levels, self.step, self.regions, self.region_width)

    @cached_property
    def filters(self) -> np.ndarray:
        """The odd Gabor filters (4, 3, 3)."""
        return gabor(3, DIRECTIONS[:4], wavelength=4, sigma=0.5, phase=90)

    @cached_property
    def fields(self) -> list[np.ndarray]:
        """The C1 fields along the edge of each level."""
        return [soft_fields(edge, self.step / 2, self.step) for edge in self.mosaic.edges]

    def joiner(self, dictionary: Dictionary) -> Joiner:
        """What joins the pooled responses into features."""
        return _joiner(self.regions, len(dictionary["seeds"]), dictionary["parities"].tobytes())

    def blocks(self, dictionary: Dictionary) -> tuple[Block, ...]:
        return self.joiner(dictionary).blocks

    def features(self, images: Array, dictionary: Dictionary) -> Array:
        return self.respond(self.fixated(images), dictionary)

    def fixated(self, images: Array) -> Array:
        """The canvases (B, 3, S, S) of decoded images."""
        light = attention.planes(images)
        return attention.fixate(light, attention.find_frame(light), self.canvas)

    def s1(self, canvases: Array) -> list[Array]:
        """(B, 8, H, H) for each level."""
        grey = namespace(canvases).sum(canvases * like(LUMA[:, None, None], canvases), axis=1)
        levels = pyramid(grey, [(edge, edge) for edge in self.mosaic.edges])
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
        regions = moments(whitened + like(self.mosaic.places, whitened), self.mosaic.weights)
        return xp.concat([regions, xp.sum(regions, axis=1, keepdims=True)], axis=1)

    def pooled(self, canvases: Array, dictionary: Dictionary) -> Pooled:
        """Everything that is pooled over the canvases."""
        whitened = self.whitened(canvases, dictionary)
        return Pooled(
            like(self.mosaic.weights, whitened) @ self.s2(whitened, dictionary),
            logarithm(self.moments(whitened), self.squarings),
            colour.histograms(canvases),
        )

    def respond(self, prepared: Array, dictionary: Dictionary) -> Array:
        return self.joiner(dictionary)(self.pooled(prepared, dictionary), dictionary["centre"])

    def layer(self, name: str, images: Array, dictionary: Dictionary) -> list[Map]:
        xp, canvases = namespace(images), self.fixated(images)
        if name == "image":
            return [Map("image", canvases, 1.0)]
        if name in ("s1", "c1"):
            levels = self.s1(canvases) if name == "s1" else self.c1(canvases)
            return _named(name, levels, DIRECTIONS)
        if name == "s2":
            s2 = self.s2(self.whitened(canvases, dictionary), dictionary).mT
            spans = zip(self.mosaic.starts.tolist(), self.mosaic.counts, strict=False)
            grids = [xp.reshape(s2[..., at : at + n * n], (*s2.shape[:2], n, n)) for at, n in spans]
            return _named(name, grids, None)
        return _pooled_maps(name, self.pooled(canvases, dictionary))

    def maps(self, name: str, image: np.ndarray, dictionary: Dictionary) -> list[Map]:
        from hmax.cortex.kernels.pooler import Pooler

        if name == "c1":
            return unbatched(_named(name, self.c1(self.prepare(image)[None]), DIRECTIONS))
        if name in _KINDS:
            return unbatched(_pooled_maps(name, Pooler(self, dictionary)(self.prepare(image))))
        return super().maps(name, image, dictionary)

    def prepare(self, image: np.ndarray) -> np.ndarray:
        from hmax.cortex.kernels.fixation import canvas

        return canvas(image, self.canvas)

    def kernel(self, dictionary: Dictionary) -> Kernel:
        from hmax.cortex.kernels.join import TunedJoiner
        from hmax.cortex.kernels.pooler import Pooler

        pool = Pooler(self, dictionary)
        join = TunedJoiner(self.joiner(dictionary), dictionary["centre"])
        return lambda image: join(pool(self.prepare(image)))

    def learn(self, images: Sequence[np.ndarray], seed: int) -> Dictionary:
        from hmax.cortex.codebook import learn_codebook, some
        from hmax.cortex.kernels.pooler import Pooler

        rng = np.random.default_rng(seed)
        canvases = [self.prepare(images[index]) for index in some(len(images), rng)]
        cut = (self.patches(canvas[None])[0] for canvas in canvases)
        codebook = learn_codebook(
            cut, len(canvases), self.n_prototypes // 16, self.patch_floor, rng
        )
        pooled = map(Pooler(self, codebook), canvases)
        return codebook | {"centre": self.joiner(codebook).centre(pooled)}

    def default_dictionary(self, seed: int) -> Dictionary:
        """The shipped dictionary; for other numbers, one learned likewise from synthetic images."""
        from hmax.cortex.dictionary_file import read_dictionary

        return read_dictionary(SHIPPED) if self == Plus() else self.synthetic_dictionary(seed)

    def synthetic_dictionary(self, seed: int) -> Dictionary:
        """Learn from 150 synthetic scenes and 50 synthetic objects."""
        from hmax.images.synthetic import dead_leaves, object_view

        scenes = [dead_leaves(index, seed, self.canvas, tint=index / 500) for index in range(150)]
        objects = [object_view(index, 0, seed, size=self.canvas) for index in range(50)]
        greys = [view[..., 1] for view in objects]  # six paints would bias colour
        return self.learn(scenes + greys, seed)

    def check(self, dictionary: Dictionary) -> None:
        seeds = len(np.atleast_1d(dictionary.get("seeds", ())))
        shapes = {
            "whitening": (PATCH * PATCH * len(DIRECTIONS), WIDTH),
            "parities": (WIDTH,),
            "seeds": (min(max(seeds // 8, 1), 64) * 8, WIDTH),
        }
        for name, shape in shapes.items():
            _demand(dictionary, name, shape)
        if not are_parities(dictionary["parities"]):
            raise HmaxError("The dictionary's parities are damaged; make it again.")
        _demand(dictionary, "centre", (sum(block.size for block in self.blocks(dictionary)),))


@lru_cache(maxsize=4)
def _joiner(regions: int, seeds: int, parities: bytes) -> Joiner:
    return Joiner(regions, seeds, np.frombuffer(parities, np.float32))


def _named(name: str, levels: list[Array], directions: tuple[float, ...] | None) -> list[Map]:
    return [Map(f"{name}_level{k}", maps, RATIO**k, directions) for k, maps in enumerate(levels)]


def _pooled_maps(name: str, pooled: Pooled) -> list[Map]:
    parts = joining.parts(pooled)
    return [Map(part, parts[part]) for part in parts if joining.PARTS[part].kind == _KINDS[name]]


def _demand(dictionary: Dictionary, name: str, shape: tuple[int, ...]) -> None:
    array = dictionary.get(name)
    if array is None or (array.shape, array.dtype) != (shape, np.float32):
        found = "none" if array is None else f"{array.dtype} of shape {array.shape}"
        raise HmaxError(
            f"This network needs {name!r} as float32 of shape {shape}, and the dictionary has "
            f"{found}; make one with `hmax dictionary` and the same preset and parameters."
        )
    if not np.isfinite(array).all():
        raise HmaxError(f"The dictionary's {name!r} is not finite; make it again.")
