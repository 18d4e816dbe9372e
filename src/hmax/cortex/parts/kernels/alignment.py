"""The tuned form of `warp` and `agreement`, in one call."""

from collections.abc import Sequence

import numpy as np

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import fma, load, maximum, minimum, splat, store

from ..alignment import CELL, Agreement
from ..scale_space import DARK, LEVELS, ScaleSpace
from .windows import INSIDE, bilinear

_V = 8
_STEPS = np.arange(_V, dtype=np.float32)


def compare(
    layers: Sequence[tuple[ScaleSpace, int]], poses: np.ndarray, mask: np.ndarray, half: np.ndarray
) -> Agreement:
    """`agreement` of the levels that `warp` gives, for float32 arrays.

    `layers` are the example's and the query's level in turn: fine grey, coarse grey and any two
    colours. `poses` (2, 2, 3, 3) are those of the example and of the query, for the fine and the
    coarse grid. What lies within `half` the query's size is seen.
    """
    spaces = [space.pixels for space, _ in layers]
    placings = []
    for space, level in layers:
        shrink, (x, y) = 0.5 ** (level // LEVELS), space.centre
        placings.append(
            (space.unit * shrink, x * shrink, y * shrink, *space.shapes[level].tolist())
        )
    padded = tuple(spaces + spaces[: 8 - len(spaces)])  # one signature, with or without colour
    return Agreement(*_compare(padded, np.array(placings), poses, mask, half, _STEPS))


@kernel
def _compare(
    spaces: tuple[np.ndarray, ...],
    placings: np.ndarray,
    poses: np.ndarray,
    mask: np.ndarray,
    half: np.ndarray,
    steps: np.ndarray,
) -> tuple[float, ...]:
    rows, columns = mask.shape
    fine, seen = np.empty((2, 2 * rows, 2 * columns), np.float32), np.empty_like(mask)
    coarse, m = np.zeros((2, 3, rows, columns), np.float32), poses[1, 1]
    for layer in range(len(placings)):
        out = fine[layer] if layer < 2 else coarse[layer % 2, layer // 2 - 1]
        _warp(spaces[layer], placings[layer], poses[layer % 2, min(layer // 2, 1)], steps, out)
    for y in range(rows):
        for x in range(columns):
            depth = m[2, 0] * x + m[2, 1] * y + m[2, 2]
            across, down = m[0, 0] * x + m[0, 1] * y + m[0, 2], m[1, 0] * x + m[1, 1] * y + m[1, 2]
            seen[y, x] = abs(across) < half[0] * depth and abs(down) < half[1] * depth
    return _agreement(fine, coarse, mask, seen)


@subkernel
def _warp(
    pixels: np.ndarray, placing: np.ndarray, m: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    """`placing` holds the level's pixels in a unit, its centre, first row, height and width."""
    (rows, columns), zero, top = out.shape, splat(0, _V), splat(placing[3], _V)
    right, bottom = splat(placing[5] - INSIDE, _V), splat(placing[4] - INSIDE, _V)
    unit, middle_x, middle_y = splat(placing[0], _V), splat(placing[1], _V), splat(placing[2], _V)
    for row in range(rows):
        for start in range(0, columns, _V):
            column = min(start, columns - _V)
            u = load(steps, 0, _V) + splat(column, _V)
            x = fma(u, splat(m[0, 0], _V), splat(m[0, 1] * row + m[0, 2], _V))
            y = fma(u, splat(m[1, 0], _V), splat(m[1, 1] * row + m[1, 2], _V))
            z = fma(u, splat(m[2, 0], _V), splat(m[2, 1] * row + m[2, 2], _V))
            x, y = fma(x, unit / z, middle_x), fma(y, unit / z, middle_y)
            x, y = minimum(maximum(x, zero), right), minimum(maximum(y, zero), bottom)  # NaN → 0
            store(out, row * columns + column, bilinear(pixels, pixels.shape[1], x, top + y))


@subkernel
def _agreement(
    fine: np.ndarray, coarse: np.ndarray, mask: np.ndarray, seen: np.ndarray
) -> tuple[float, ...]:
    (rows, columns), half = mask.shape, CELL // 2
    cells, planes = np.zeros((mask.size // half**2, 6)), np.zeros((4, 6))
    logs, whole = np.empty((2, rows, columns), np.float32), 0.0
    for y in range(rows):
        for x in range(columns):
            weight, whole = mask[y, x] * seen[y, x] + 1e-6, whole + mask[y, x] + 1e-6
            cell = y // half * (columns // half) + x // half
            for k in range(4):
                v, u = 2 * y + k // 2, 2 * x + k % 2
                _add(cells, cell, weight, fine[0, v, u], fine[1, v, u])
            for k in range(3):
                _add(planes, k, weight, coarse[0, k, y, x], coarse[1, k, y, x])
            for k in range(2):
                logs[k, y, x] = np.log(abs(coarse[k, 0, y, x]) + np.float32(DARK))
    for y in range(rows - 1):
        for x in range(columns - 1):
            (a, b), (c, d) = _edge(logs, 0, y, x), _edge(logs, 1, y, x)
            _add(planes, 3, seen[y, x] * seen[y, x], a, c)
            _add(planes, 3, seen[y, x] * seen[y, x], b, d)
    edges = planes[3, 5] / np.sqrt(planes[3, 3] * planes[3, 4] + 1e-9)
    _centre(cells)
    _centre(planes)
    first = second = 1e-5
    for i in range(len(cells)):
        share = 0.2 * cells[i, 0] / (4 * planes[0, 0])
        first, second = first + share * cells[i, 3], second + share * cells[i, 4]
    total = counted = 0.0
    for i in range(len(cells)):
        a, b = cells[i, 3], cells[i, 4]
        count = cells[i, 0] * max(a / (a + first), b / (b + second)) + 1e-9
        total += count * cells[i, 5] / np.sqrt((a + 0.2 * first) * (b + 0.2 * second))
        counted += count
    grey, red, blue = planes[0], planes[1], planes[2]
    redder, bluer = red[1] - red[2], blue[1] - blue[2]
    return (
        total / counted,
        (grey[5] + 1e-5) / np.sqrt((grey[3] + 1e-5) * (grey[4] + 1e-5)),
        edges,
        (red[5] + blue[5] + 1e-3) / np.sqrt((red[3] + blue[3] + 1e-3) * (red[4] + blue[4] + 1e-3)),
        np.sqrt(redder * redder + bluer * bluer),
        abs(np.log((abs(grey[1]) + DARK) / (abs(grey[2]) + DARK))),
        grey[0] / whole,
    )


@subkernel
def _add(sums: np.ndarray, row: int, weight: float, a: float, b: float) -> None:
    """A row holds the weighted sums of 1, a, b, a², b² and ab."""
    sums[row, 0] += weight
    sums[row, 1] += weight * a
    sums[row, 2] += weight * b
    sums[row, 3] += weight * a * a
    sums[row, 4] += weight * b * b
    sums[row, 5] += weight * a * b


@subkernel
def _centre(sums: np.ndarray) -> None:
    """Turn rows of sums into the weight, the means, the variances and the covariance."""
    for i in range(len(sums)):
        weight = sums[i, 0]
        a, b = sums[i, 1] / weight, sums[i, 2] / weight
        sums[i, 1], sums[i, 2], sums[i, 5] = a, b, sums[i, 5] / weight - a * b
        sums[i, 3] = max(sums[i, 3] / weight - a * a, 0)
        sums[i, 4] = max(sums[i, 4] / weight - b * b, 0)


@subkernel
def _edge(logs: np.ndarray, k: int, y: int, x: int) -> tuple[np.float32, np.float32]:
    """The gradient at twice its angle, with a length near the root of its own."""
    across, down = logs[k, y, x + 1] - logs[k, y, x], logs[k, y + 1, x] - logs[k, y, x]
    length = np.sqrt(across * across + down * down) + np.float32(0.05)
    gain = np.float32(1) / (length * np.sqrt(length))
    return (across * across - down * down) * gain, (across + across) * down * gain
