"""Colour: which colours an image holds, and which meet at its edges.

Like double-opponent cells, the edges compare log colour between nearby points. A tint or a ramp
of the light cancels in that difference, while the plain histogram is the surer under one light.

The numbers were chosen by cross-validation within the benchmarks' taught images.
"""

from typing import NamedTuple

import numpy as np

from hmax.cortex.arrays import Array, like, namespace

#: Red against green, yellow against blue, and intensity (equation 6 of Lee, Tsai and Chen).
OPPONENTS = (np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]])).astype("f4")
#: The edge of the thumbnail whose pixels are counted, and how far apart an edge's ends are.
SIDE, GAP = 32, 4
#: Added before a logarithm, because the colour of a dark pixel is mostly noise.
DARK = 0.15
#: Channels that never differ by this much count only in part as colour; equal ones not at all.
FAINT = 0.03
#: Added to each bin before its root is taken.
EMPTY = 1e-5

_PLACES = (np.arange(SIDE) + 0.5) / SIDE - 0.5
#: How much each pixel counts. The subject is likelier in the middle.
FOCUS = np.exp(-np.add.outer(_PLACES**2, _PLACES**2) / (2 * 0.25**2)).astype(np.float32)
FOCUS /= FOCUS.sum()


class Bins(NamedTuple):
    """Evenly spaced bins on the three opponent axes."""

    counts: tuple[int, int, int]
    low: tuple[float, float, float]
    high: tuple[float, float, float]

    @property
    def mapping(self) -> np.ndarray:
        """(4, 3): takes (R, G, B, 1) to a place among the bins of each axis."""
        steps = (np.array(self.counts) - 1) / np.subtract(self.high, self.low)
        return (np.vstack([OPPONENTS.T, np.negative(self.low)]) * steps).astype(np.float32)


TONES = Bins((1, 1, 16), (-1, -1, 0), (1, 1, 3**0.5))
COLOURS = Bins((15, 15, 5), (-0.53, -0.53, 0), (0.53, 0.53, 3**0.5))
EDGES = Bins((15, 15, 5), (-0.45, -0.45, -1.5), (0.45, 0.45, 1.5))


class Histograms(NamedTuple):
    """Flat histograms (B, bins), and how `colourful` each image is (B, 1), from 0 to 1."""

    tones: Array
    colours: Array
    edges: Array
    colourful: Array


def thumbnail(canvas: Array) -> Array:
    """Canvases (B, 3, S, S) averaged down to (B, SIDE, SIDE, 3)."""
    xp = namespace(canvas)
    each = canvas.shape[-1] // SIDE
    small = xp.mean(xp.reshape(canvas, (-1, 3, SIDE, each, SIDE, each)), axis=(3, 5))
    return xp.moveaxis(small, 1, -1)


def edge_steps(pixels: Array) -> tuple[Array, np.ndarray]:
    """The steps in log colour (B, N, 3) down and across thumbnails, and their weights (N,)."""
    xp = namespace(pixels)
    logs = xp.log(pixels + DARK)
    logs = xp.stack([logs, xp.permute_dims(logs, (0, 2, 1, 3))], axis=1)
    steps = xp.reshape(logs[:, :, GAP:] - logs[:, :, :-GAP], (pixels.shape[0], -1, 3))
    return steps, np.tile((FOCUS[GAP:] + FOCUS[:-GAP]).ravel() / 4, 2)


def shares(values: Array, bins: Bins) -> list[Array]:
    """For each axis, how much (B, N, count) each of `values` (B, N, 3) lies in each bin."""
    xp = namespace(values)
    mapping = like(bins.mapping, values)
    places = values @ mapping[:3] + mapping[3]
    return [
        xp.clip(1 - xp.abs(xp.clip(places[..., axis, None], 0.0, n - 1.0) - centres), min=0.0)
        for axis, n in enumerate(bins.counts)
        for centres in [like(np.arange(float(n)), values)]
    ]


def histogram(values: Array, weights: np.ndarray, bins: Bins) -> Array:
    """The weight in each bin, with each of `values` (B, N, 3) shared among its neighbours."""
    xp = namespace(values)
    first, second, third = shares(values, bins)
    others = xp.reshape(second[..., None] * third[..., None, :], (*values.shape[:2], -1))
    counts = (first * like(weights[:, None], values)).mT @ others
    return xp.reshape(counts, (values.shape[0], -1))


def histograms(canvas: Array) -> Histograms:
    """The three histograms of canvases (B, 3, S, S)."""
    xp = namespace(canvas)
    small = thumbnail(canvas)
    pixels = xp.reshape(small, (-1, SIDE * SIDE, 3))
    chroma = xp.max(xp.max(pixels, axis=2) - xp.min(pixels, axis=2), axis=1, keepdims=True)
    return Histograms(
        histogram(pixels, FOCUS.ravel(), TONES),
        histogram(pixels, FOCUS.ravel(), COLOURS),
        histogram(*edge_steps(small), EDGES),
        xp.clip(chroma / FAINT, max=1.0),
    )


def folded(edges: Array) -> Array:
    """An edge is the same from either side: add opposite bins, and keep one of each pair."""
    both = edges + namespace(edges).flip(edges, axis=-1)
    return both[..., : edges.shape[-1] // 2 + 1]


def tempered(counts: Array) -> Array:
    """The fourth root, so that a small patch of colour is heard beside a large one."""
    xp = namespace(counts)
    return xp.sqrt(xp.sqrt(counts + EMPTY)) - EMPTY**0.25
