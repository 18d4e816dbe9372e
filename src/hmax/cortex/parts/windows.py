"""S1 and C1 in a window that is moved, scaled and turned.

Windows are rows (x, y, width, angle, level): the centre and the width in pixels of level 0, the
angle in radians from the x axis towards the y axis, and the level that is sampled.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from functools import cache

import numpy as np

from .scale_space import LEVELS, ScaleSpace

#: The C1 cells along a window's edge, the directions of contrast, and the values of a patch.
CELLS, DIRECTIONS = 4, 8
PATCH = CELLS * CELLS * DIRECTIONS
#: A direction is found from so many steps along each edge, as a Fourier series of so many terms.
STEPS, HARMONICS = 10, 8
ANGLES = 36
#: How much each of those steps counts, along one axis.
FOCUS = np.exp(-((np.arange(STEPS) - (STEPS - 1) / 2) ** 2) / 8).astype(np.float32)
TINY = 1e-12


def sample(space: ScaleSpace, windows: np.ndarray, count: int, margin: int = 0) -> np.ndarray:
    """(windows, n, n): `count` bilinear samples along each edge, and `margin` more on each side."""
    from scipy.ndimage import map_coordinates

    steps = (np.arange(-margin, count + margin) + 0.5) / count - 0.5
    samples = np.empty((len(windows), len(steps), len(steps)), np.float32)
    for out, (x, y, width, angle, level) in zip(samples, windows, strict=True):
        places = x + 1j * y + width * np.exp(1j * angle) * (steps + 1j * steps[:, None])
        places /= 2 ** (int(level) // LEVELS)
        map_coordinates(space.level(int(level)), [places.imag, places.real], out, 1, "nearest")
    return samples


def gradients(space: ScaleSpace, windows: np.ndarray, count: int) -> np.ndarray:
    """(windows, count, count) complex: the differences across and down, in the window's axes."""
    s = sample(space, windows, count, margin=1)
    return s[:, 1:-1, 2:] - s[:, 1:-1, :-2] + 1j * (s[:, 2:, 1:-1] - s[:, :-2, 1:-1])


@cache
def harmonics() -> np.ndarray:
    """(ANGLES, HARMONICS) complex: what smooths a Fourier series by 15° and evaluates it."""
    k = np.arange(1, HARMONICS + 1)
    turns = np.arange(ANGLES)[:, None] * 2 * np.pi / ANGLES
    return np.exp(1j * k * turns - (k * np.radians(15)) ** 2 / 2)


def directions(space: ScaleSpace, windows: np.ndarray) -> np.ndarray:
    """The angle of each upright window's strongest contrast: the peak of Σ |g|·δ(θ − arg g)."""
    g = gradients(space, windows, STEPS)[..., None]
    terms = np.abs(g) * np.exp(-1j * np.arange(1, HARMONICS + 1) * np.angle(g))
    votes = (np.einsum("nyxk,y,x->nk", terms, FOCUS, FOCUS) @ harmonics().T).real
    best, rows = votes.argmax(axis=1), np.arange(len(votes))
    before, peak, after = (votes[rows, (best + k) % ANGLES] for k in (-1, 0, 1))
    return (best + (after - before) / (2 * peak - before - after + TINY) / 2) * 2 * np.pi / ANGLES


@cache
def fields(count: int) -> np.ndarray:
    """(CELLS, count): triangular C1 fields along one axis, weaker towards the window's edge."""
    places = (np.arange(count) + 0.5) / count * CELLS - CELLS / 2
    centres = np.arange(CELLS)[:, None] - (CELLS - 1) / 2
    weights = np.maximum(1 - np.abs(places - centres), 0) * np.exp(-(places**2) / 8)
    return np.asarray(weights * CELLS / count, np.float32)


def c1(space: ScaleSpace, windows: np.ndarray, count: int, floor: float) -> np.ndarray:
    """The patches (windows, PATCH) of unit length, from `count` steps along each edge.

    S1 is |g|·max(cos(arg g − θ), 0)⁵ for eight directions θ. C1 is its mean in each field plus
    `floor`, as the square root of its share of the whole patch.
    """
    g = gradients(space, windows, count)[..., None]
    cosines = np.cos(np.angle(g) - np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS)
    s1 = np.abs(g) * np.maximum(cosines, 0) ** 5
    pooled = np.einsum("nyxd,ry,cx->nrcd", s1, fields(count), fields(count)) + floor
    return np.sqrt(pooled / pooled.sum(axis=(1, 2, 3), keepdims=True)).reshape(-1, PATCH)
