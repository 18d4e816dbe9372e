"""Compare an example with the part of a query that a pose lays over it.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from typing import NamedTuple

import numpy as np

from .scale_space import DARK, LEVELS, ScaleSpace

#: The samples along the edge of a square example, at the fine scale, and along that of a cell.
SAMPLES, CELL = 48, 8


class Agreement(NamedTuple):
    """How well two aligned images agree on the example's mask.

    `detail` is the mean correlation of grey in small cells, `shading` its correlation as a whole,
    `edges` that of their directions whichever side is lighter, and `colours` that of colour less
    its mean. `tint` is the distance between the mean colours, `exposure` the size of the log ratio
    of the mean greys, and `visible` the share of the mask that lies within the query.
    """

    detail: float
    shading: float
    edges: float
    colours: float
    tint: float
    exposure: float
    visible: float


def warp(space: ScaleSpace, level: int, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Sample a level where a homography takes the pixels (x, y) of a grid, to places in units."""
    from scipy.ndimage import map_coordinates

    x, y, z = np.tensordot(matrix, [*np.indices(shape)[::-1], np.ones(shape)], 1)
    places = (np.array([x, y]) / z * space.unit + np.reshape(space.centre, (2, 1, 1)))[::-1]
    return map_coordinates(space.level(level), places / 2 ** (level // LEVELS), None, 1, "nearest")


def agreement(
    fine: np.ndarray, coarse: np.ndarray, mask: np.ndarray, seen: np.ndarray
) -> Agreement:
    """Compare the example and the query, which are the two entries of the first axis.

    `fine` (2, H, W) is grey, and `coarse` (2, 3, H/2, W/2) is grey and the two colours. `mask`
    and `seen` (H/2, W/2) weigh what is the object, and what lies within the query.
    """
    weights = mask * seen + 1e-6

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * weights).sum(axis=(-2, -1)) / weights.sum()

    def correlation(a: np.ndarray, b: np.ndarray, floor: float) -> float:
        product, first, second = (mean(x * y).sum() + floor for x, y in ((a, b), (a, a), (b, b)))
        return product / np.sqrt(first * second)

    means = mean(coarse)
    centred = coarse - means[..., None, None]
    logs = np.log(np.abs(coarse[:, 0]) + DARK)
    g = np.diff(logs, axis=2)[:, :-1] + 1j * np.diff(logs, axis=1)[:, :, :-1]
    a, b = seen[:-1, :-1] * g * g / (np.abs(g) + 0.05) ** 1.5
    return Agreement(
        _local_correlation(fine, np.kron(weights, np.ones((2, 2)))),
        correlation(centred[0, 0], centred[1, 0], 1e-5),
        np.vdot(a, b).real / np.sqrt(np.vdot(a, a).real * np.vdot(b, b).real + 1e-9),
        correlation(centred[0, 1:], centred[1, 1:], 1e-3),
        np.hypot(*(means[0, 1:] - means[1, 1:])),
        np.abs(np.log((np.abs(means[0, 0]) + DARK) / (np.abs(means[1, 0]) + DARK))),
        weights.sum() / (mask + 1e-6).sum(),
    )


def _local_correlation(images: np.ndarray, weights: np.ndarray) -> float:
    """A cell counts by the greater of its two variances, against a fifth of its image's mean."""

    def sums(values: np.ndarray) -> np.ndarray:
        return (values * weights).reshape(len(weights) // CELL, CELL, -1, CELL).sum(axis=(1, 3))

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return sums(a * b) / mass - sums(a) * sums(b) / mass**2

    mass = sums(np.ones(1))
    variances = np.array([np.maximum(covariance(image, image), 0) for image in images])
    floors = 0.2 * (variances * mass).sum(axis=(1, 2), keepdims=True) / mass.sum() + 1e-5
    correlations = covariance(*images) / np.sqrt(np.prod(variances + 0.2 * floors, axis=0))
    counts = mass * np.max(variances / (variances + floors), axis=0) + 1e-9
    return np.average(correlations, weights=counts)
