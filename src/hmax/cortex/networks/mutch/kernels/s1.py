"""The tuned form of S1 and its inhibition for even filters at the orientations kπ/K.

An even filter is unchanged by a half turn, so it is the sum of a part that is even in both axes
and a part that is odd in both. The filter at π − θ is their difference. Folding each window onto
one quadrant therefore gives both responses for a quarter of the products.
"""

from typing import Any

import numpy as np

from hmax.base.jit import subkernel
from hmax.base.simd import absolute, fma, load, load_splat, maximum, minimum, splat, sqrt, store
from hmax.base.simd.lanes import TILE, keep_from, scratch


def fold(filters: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The even parts (K // 2 + 1, r + 1, r + 1) and odd parts (…, r, r) of the filters, and K."""
    radius = filters.shape[-1] // 2
    right = filters[: len(filters) // 2 + 1, radius:, radius:]
    left = filters[: len(filters) // 2 + 1, radius:, radius::-1]
    even = (right + left) / 2
    even[:, 0] /= 2  # folding counts the pixels on an axis twice
    even[:, :, 0] /= 2
    odd = (right - left)[:, 1:, 1:] / 2
    return np.ascontiguousarray(even), np.ascontiguousarray(odd), len(filters)


@subkernel
def s1(
    image: np.ndarray, even: np.ndarray, odd: np.ndarray, count: int, share: float
) -> np.ndarray:
    """S1 (K, positions), taking the image as one long row: y·W + x is the window at y, x."""
    radius, (height, width) = odd.shape[1], image.shape
    length = ((height - 2 * radius) * width // TILE + 2) * TILE
    flat = scratch(length + 2 * radius * (width + 1) + 2 * TILE)
    for y in range(height):
        for x in range(width):
            flat[np.uintp(y * width + x)] = image[y, x]
    for i in range(height * width, len(flat)):
        flat[i] = 0
    out = scratch(count * length)
    sums, differences = scratch((radius + 1) ** 2 * TILE), scratch(radius**2 * TILE)
    columns, responses = scratch(2 * radius + 2 * TILE), scratch(count * TILE)
    for start in range(0, length, TILE):
        _fold_windows(flat, start + radius * (width + 1), width, radius, sums, differences)
        least, most = splat(np.inf, TILE), splat(0, TILE)
        for k in range(len(even)):
            both = _weigh(sums, even, k)
            one = _weigh(differences, odd, k) if 0 < 2 * k < count else splat(0, TILE)
            a, b = absolute(both + one), absolute(both - one)
            store(responses, k * TILE, a)
            store(responses, (count - k) % count * TILE, b)
            least, most = minimum(least, minimum(a, b)), maximum(most, maximum(a, b))
        floor = fma(splat(share, TILE), most - least, least)
        energy = _energy(flat, start, width, 2 * radius + 1, columns)
        tiny = splat(1e-37, TILE)
        scale = minimum(splat(1, TILE), energy / tiny) / sqrt(maximum(energy, tiny))
        for k in range(count):
            kept = keep_from(load(responses, k * TILE, TILE), floor)
            store(out, k * length + start, kept * scale)
    return out.reshape(count, length)


@subkernel
def _fold_windows(
    flat: np.ndarray, centre: int, width: int, radius: int, sums: np.ndarray, odd: np.ndarray
) -> None:
    for y in range(radius + 1):
        below, above = centre + y * width, centre - y * width
        for x in range(radius + 1):
            falling = load(flat, below + x, TILE) + load(flat, above - x, TILE)
            rising = load(flat, below - x, TILE) + load(flat, above + x, TILE)
            store(sums, (y * (radius + 1) + x) * TILE, falling + rising)
            if y and x:
                store(odd, ((y - 1) * radius + x - 1) * TILE, falling - rising)


@subkernel
def _weigh(terms: np.ndarray, filters: np.ndarray, k: int) -> Any:
    count = filters.shape[1] * filters.shape[2]
    total = splat(0, TILE)
    for i in range(count):
        total = fma(load_splat(filters, k * count + i, TILE), load(terms, i * TILE, TILE), total)
    return total


@subkernel
def _energy(flat: np.ndarray, start: int, width: int, size: int, columns: np.ndarray) -> Any:
    for x in range(0, TILE + size - 1, 16):
        squares = splat(0, 16)
        for y in range(size):
            pixels = load(flat, start + y * width + x, 16)
            squares = fma(pixels, pixels, squares)
        store(columns, x, squares)
    energy = splat(0, TILE)
    for x in range(size):
        energy = energy + load(columns, x, TILE)
    return energy
