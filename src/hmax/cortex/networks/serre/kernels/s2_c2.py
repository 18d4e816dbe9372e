"""Dense S2 and global C2 in one search: each patch's least squared distance to any window.

The search is exact, but compares few windows in full. In an orthonormal basis (cosines over
rows and columns, principal axes over orientations) a few coefficients hold most of a patch.
After some of them, with the rest x′ and p′ of window and patch known only by their norms,

    |x − p|² ≥ |x|² + |p|² − 2·(Σ xᵢ·pᵢ + |x′|·|p′|).

This module lays out the patches and the maps; `window_search` applies the bound.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmax.cortex.arrays import pad

from .window_search import SIDE, STAGE, STRIP, search

_DEPTH = 1.25  # the coefficients tried, for each of the n² positions of a patch


class _Group(NamedTuple):
    """K patches of one size n, cut into t×t tiles of 4×4, and S stages of the bound."""

    tiles: np.ndarray  # (K, t, t, 4, 16) by patch, column, row and orientation
    masks: np.ndarray  # (t, t, 16) which cells of a tile belong to the patch
    energies: np.ndarray  # (K,) |p|²
    cosines: np.ndarray  # (n, n) the basis along either axis
    channels: np.ndarray  # (C, 2) the orientation and frequency of each pass along the rows
    terms: np.ndarray  # (16·S, 2) the channel and the frequency down the columns of each pᵢ
    coefficients: np.ndarray  # (S, K, 17) sixteen pᵢ, then |p′|


class NearestWindow:
    """Maps (4, H, W) to the least squared distance of each patch, group after group.

    Each group is (K, 4, n, n). A window stands at every position of each map, reaching
    (n − 1) // 2 before it and n // 2 after, over zeros.
    """

    def __init__(self, groups: Sequence[np.ndarray]) -> None:
        cells = groups[0].swapaxes(0, 1).reshape(4, -1).astype(np.float64)
        self._axes = np.linalg.eigh(cells @ cells.T)[1].T.astype(np.float32)
        self._groups = [_prepare(patches, self._axes) for patches in groups]
        self._margin = max(patches.shape[-1] for patches in groups) // 2

    def __call__(self, maps: Sequence[np.ndarray]) -> np.ndarray:
        sheet, strips = self._lay_out(maps)
        nearest = []
        for group in self._groups:
            skip = self._margin - (len(group.cosines) - 1) // 2
            nearest.append(np.full(len(group.tiles), np.inf, np.float32))
            search(sheet, strips, skip, *group, nearest[-1])
        return np.concatenate(nearest)

    def _lay_out(self, maps: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The padded maps end to end, (4, cells), and their strips of windows, (strips, 4).

        A strip is its first cell, its map's stride, and its rows and columns of windows. They
        come shuffled, which finds near windows early and so prunes the rest sooner.
        """
        margin, extra = self._margin, 2 * self._margin + 2 * SIDE
        sizes = [(one.shape[1] + extra) * (one.shape[2] + extra) for one in maps]
        sheet, strips, start = np.zeros((4, sum(sizes)), np.float32), [], 0
        for one, size in zip(maps, sizes, strict=True):
            _, height, width = one.shape
            stride = width + extra
            padded = sheet[:, start : start + size].reshape(4, -1, stride)
            inner = padded[:, margin : margin + height, margin : margin + width]
            np.einsum("ao,oyx->ayx", self._axes, one, out=inner)
            strips += [
                (start + y * stride + x, stride, min(STRIP, height - y), min(SIDE, width - x))
                for y in range(0, height, STRIP)
                for x in range(0, width, SIDE)
            ]
            start += size
        return sheet, np.array(strips, np.int64)[np.argsort(np.arange(len(strips)) * 0.618034 % 1)]


def _prepare(patches: np.ndarray, axes: np.ndarray) -> _Group:
    count, _, size, _ = patches.shape
    cosines = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    cells = (axes @ patches.reshape(count, 4, -1)).reshape(patches.shape)
    spectra = (cosines @ cells.swapaxes(2, 3) @ cosines.T).reshape(count, -1)
    energies = np.square(spectra).sum(axis=1)

    stages = min(math.ceil(_DEPTH * size * size / STAGE), spectra.shape[1] // STAGE)
    chosen = np.argsort(-np.square(spectra).sum(axis=0))[: stages * STAGE]
    passes, frequencies = np.divmod(chosen, size)
    used, channel = np.unique(passes, return_inverse=True)
    staged = spectra[:, chosen].reshape(count, stages, STAGE).swapaxes(0, 1)
    rest = np.sqrt(np.maximum(energies - np.square(staged).sum(axis=2).cumsum(axis=0), 0))
    return _Group(
        _tile(cells),
        _tile(np.ones((1, 1, size, size)))[0, :, :, 0],
        energies.astype(np.float32),
        cosines.astype(np.float32),
        np.stack(np.divmod(used, size), axis=1),
        np.stack([channel, frequencies], axis=1),
        np.ascontiguousarray(np.concatenate([staged, rest[..., None]], axis=2), np.float32),
    )


def _tile(cells: np.ndarray) -> np.ndarray:
    count, orientations, size, _ = cells.shape
    across = -(-size // SIDE)
    whole = pad(cells, 0, -size % SIDE).reshape(count, orientations, across, SIDE, across, SIDE)
    tiles = np.ascontiguousarray(whole.transpose(0, 4, 2, 1, 3, 5), np.float32)
    return tiles.reshape(count, across, across, orientations, -1)
