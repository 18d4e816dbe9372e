"""An example as it is laid over a query.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from functools import cached_property

import numpy as np

from hmax.images.foreground import Foreground

from .alignment import CELL, SAMPLES, Agreement
from .kernels.alignment import compare
from .scale_space import SIGMA
from .scales import Scales, level_for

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
        places = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) / (columns, rows) - 0.5
        self._mask = np.asarray(foreground.weights(places), np.float32).reshape(rows, columns)
        self._grids = np.array([_grid(self.size, self.size / (columns, rows) / k) for k in (2, 1)])
        self._foreground = foreground

    def outline(self, pose: np.ndarray, exact: bool) -> np.ndarray:
        """The corners (n, 2) of a convex polygon round the object at a pose.

        A pose that is not `exact` may be turned wrongly, and would swing a box's corners far out.
        """
        return project(pose, self._outlines[exact])

    @cached_property
    def _outlines(self) -> list[np.ndarray]:
        return [self._foreground.outline(rounded) * self.size for rounded in (True, False)]

    def compare(self, query: Scales, pose: np.ndarray) -> Agreement:
        """Both are blurred alike, and no less than the query's resolution demands."""
        zoom, ours, layers = zoom_of(pose), self._scales, []
        pairs = [(ours.grey, query.grey)] * 2 + list(zip(ours.colours, query.colours, strict=False))
        for (example, scene), sigma in zip(pairs, (FINE, COARSE, COLOUR, COLOUR), strict=False):
            sigma = max(sigma, SIGMA / scene.unit / zoom)
            layers += [
                (example, level_for(example, sigma)),
                (scene, level_for(scene, sigma * zoom)),
            ]
        poses = np.array([self._grids, pose @ self._grids])
        found = compare(layers, poses, self._mask, query.size / 2)
        return found if len(pairs) == 4 else found._replace(**NO_COLOUR)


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
