"""An example as it is laid over a query."""

from functools import cached_property

import numpy as np

from hmax.cortex.parts.alignment import CELL, SAMPLES, Agreement
from hmax.cortex.parts.kernels.alignment import agreement, warp
from hmax.cortex.parts.scale_space import SIGMA
from hmax.cortex.parts.scales import Scales, level_for
from hmax.images.foreground import Foreground

#: The blurs, in the example's units, of fine grey, of coarse grey and of colour.
FINE, COARSE, COLOUR = 1 / 64, 0.04, 0.06
#: What stands for `colours` and `tint` where one of the images is grey.
NO_COLOUR = {"colours": 0.6, "tint": 0.3}
_SIDE = 84


class Template:
    """The `pixels` within an example's `foreground`. Threads may share one."""

    def __init__(self, pixels: np.ndarray, foreground: Foreground) -> None:
        self._scales = Scales.small(pixels, _SIDE)
        #: The width and the height, in the example's units.
        self.size = self._scales.size
        columns, rows = np.clip(np.rint(self.size * SAMPLES / CELL), 2, 16).astype(int) * CELL // 2
        self._shape = rows, columns
        places = (np.indices(self._shape)[::-1].reshape(2, -1).T + 0.5) / (columns, rows) - 0.5
        self._mask = np.asarray(foreground.weights(places), np.float32).reshape(self._shape)
        self._grids = np.array([_grid(self.size, self.size / (columns, rows) / k) for k in (2, 1)])
        self._places, self._foreground = places * self.size, foreground

    @cached_property
    def outline(self) -> np.ndarray:
        """The corners (n, 2) of a convex polygon round the object, in the example's units."""
        return self._foreground.outline() * self.size

    def compare(self, query: Scales, pose: np.ndarray) -> Agreement:
        """Both are blurred alike, and no less than the query's resolution demands."""
        zoom, (rows, columns) = zoom_of(pose), self._shape
        fine = np.empty((2, 2 * rows, 2 * columns), np.float32)
        coarse = np.zeros((2, 3, rows, columns), np.float32)
        ours, grids = self._scales, (self._grids, pose @ self._grids)
        layers = [
            (ours.grey, query.grey, FINE, fine),
            (ours.grey, query.grey, COARSE, coarse[:, 0]),
        ]
        pairs = enumerate(zip(ours.colours, query.colours, strict=False), 1)
        layers += [(example, scene, COLOUR, coarse[:, k]) for k, (example, scene) in pairs]
        for example, scene, sigma, out in layers:
            sigma, which = max(sigma, SIGMA / scene.unit / zoom), int(out is not fine)
            warp(example, level_for(example, sigma), grids[0][which], out[0])
            warp(scene, level_for(scene, sigma * zoom), grids[1][which], out[1])
        x, y = np.abs(project(pose, self._places).T)
        seen = np.asarray((x < query.size[0] / 2) & (y < query.size[1] / 2), np.float32)
        found = agreement(fine, coarse, self._mask, seen.reshape(self._shape))
        return found if len(layers) == 4 else found._replace(**NO_COLOUR)


def _grid(size: np.ndarray, steps: np.ndarray) -> list[list[float]]:
    """The homography from the pixels of a grid to the example's units."""
    (across, down), (x, y) = steps, (steps - size) / 2
    return [[across, 0, x], [0, down, y], [0, 0, 1]]


def project(pose: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where a pose takes places (n, 2). Those past its horizon stay at a bounded distance."""
    moved = places @ pose[:, :2].T + pose[:, 2]
    return moved[:, :2] / np.maximum(moved[:, 2:], 0.2)


def zoom_of(pose: np.ndarray) -> float:
    """The query's units in one of the example's, at the example's centre."""
    (a, b, c), (d, e, f), (g, h, i) = pose.tolist()
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return max(abs(determinant / max(i, 0.2) ** 3) ** 0.5, 1e-3)
