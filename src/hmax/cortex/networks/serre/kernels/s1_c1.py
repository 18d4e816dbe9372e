"""S1 and C1 of the classic model in one pass, so that S1 is never stored.

Mirroring or transposing an even Gabor at 0°, 90° or ±45° gives another of the four. So the
eight pixels at (±i, ±j) and (±j, ±i) round a centre enter every response through three sums:

    P  all eight
    M  the four at (±i, ±j), less the four at (±j, ±i)
    Q  the four whose offsets agree in sign, less the four whose offsets differ

With A = a·P, B = b·M, E = e·P and O = o·Q, the responses are A − B at 90°, E − O at −45°,
A + B at 0° and E + O at 45°. That is an eighth of the products, and all sizes share the sums.
"""

from collections.abc import Sequence

import numpy as np

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import absolute, fma, load, load_splat, maximum, splat, sqrt, store
from hmax.base.simd.lanes import scratch
from hmax.cortex.arrays import Array, pad

_RUN = 16  # the pixels of a row that are filtered at once


class GaborBands:
    """A grey image (H, W) to the C1 of each band, (4, ⌈H / step⌉, ⌈W / step⌉).

    `filters` holds two banks (4, n, n) for each step, at 90°, −45°, 0° and 45°. Each band is
    the maximum over both of its banks and over windows of twice its step, or of just its
    step without `overlap`.
    """

    def __init__(
        self, filters: Sequence[np.ndarray], steps: Sequence[int], *, overlap: bool = True
    ) -> None:
        self._overlap = overlap
        self._radii = np.array([bank.shape[-1] // 2 for bank in filters])
        self._steps = np.array(steps)
        reach = self._radii.max()
        folded = np.stack([_fold_filters(bank, reach) for bank in filters])
        pairs = folded.reshape(len(steps), 2, -1, 4).transpose(0, 2, 1, 3)
        self._weights = np.ascontiguousarray(pairs, np.float32)

    def __call__(self, grey: np.ndarray) -> list[np.ndarray]:
        height, width = grey.shape
        reach = int(self._radii.max())
        shapes = [(4, -(-height // step), -(-width // step)) for step in self._steps]
        starts = np.cumsum([0, *map(np.prod, shapes)])
        span = -(-width // _RUN) * _RUN
        columns, radii = np.arange(span), self._radii[:, None]
        inside = ((radii < columns) & (columns < width - radii)).astype(np.float32)
        pooled = np.zeros(starts[-1], np.float32)
        _filter_and_pool(
            pad(grey, reach, reach + _RUN),
            (height, width, reach),
            self._weights,
            self._radii,
            self._steps,
            self._overlap,
            inside,
            np.zeros((reach + 1, span + 2 * reach + _RUN), np.float32),
            np.zeros((len(shapes), 4, span), np.float32),
            starts,
            pooled,
        )
        parts = np.split(pooled, starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _fold_filters(bank: np.ndarray, reach: int) -> np.ndarray:
    """The weights a, b, e and o at each offset i ≥ j ≥ 0, ring after ring: (offsets, 4)."""
    radius = bank.shape[-1] // 2
    i, j = np.tril_indices(reach + 1)
    across, falling, upright, rising = pad(bank[:, radius:, radius:], 0, reach - radius)[:, i, j]
    repeats = np.where(i == 0, 8, np.where((j == 0) | (i == j), 2, 1))
    halves = [upright + across, upright - across, rising + falling, rising - falling]
    return np.stack(halves, axis=1) / (2 * repeats[:, None])


@kernel
def _filter_and_pool(
    image: Array,
    extent: tuple[int, int, int],
    weights: Array,
    radii: Array,
    steps: Array,
    overlap: bool,
    inside: Array,
    energies: Array,
    peaks: Array,
    starts: Array,
    pooled: Array,
) -> None:
    """`peaks` (bands, 4, columns) holds each column's maximum since its band's last step."""
    height, width, reach = extent
    stride, span = image.shape[1], peaks.shape[2]
    sums = scratch(weights.shape[1] * 3 * _RUN)
    for y in range(height):
        _sum_squares(image, y + reach, reach, energies)
        for x in range(0, width, _RUN):
            _fold_pixels(image, (y + reach) * stride + x + reach, reach, sums)
            for band in range(len(steps)):
                first, second = radii[2 * band], radii[2 * band + 1]
                margin = min(y - 1, height - 1 - y)
                if margin < min(first, second):
                    continue
                rings = max(first, second) + 1
                responses = _respond(sums, weights, band, rings * (rings + 1) // 2)
                for member in range(2):
                    size = 2 * band + member
                    if margin >= radii[size]:
                        gain = load(inside, size * span + x, _RUN)
                        gain = gain / _window_norm(energies, x + reach, radii[size])
                        for orientation in range(4):
                            at = (4 * band + orientation) * span + x
                            response = absolute(responses[4 * member + orientation]) * gain
                            store(peaks, at, maximum(load(peaks, at, _RUN), response))
        for band in range(len(steps)):
            if (y + 1) % steps[band] == 0 or y + 1 == height:
                _pool(peaks, band, steps[band], overlap, y, extent, pooled, starts[band])


@subkernel
def _sum_squares(image: Array, y: int, reach: int, energies: Array) -> None:
    """energies[r] is each column's sum of squares over the rows y − r to y + r."""
    stride, span = image.shape[1], energies.shape[1]
    for x in range(0, span - _RUN, _RUN):
        centre = load(image, y * stride + x, _RUN)
        energy = centre * centre
        for r in range(1, reach + 1):
            above = load(image, (y - r) * stride + x, _RUN)
            below = load(image, (y + r) * stride + x, _RUN)
            energy = energy + fma(above, above, below * below)
            store(energies, r * span + x, energy)


@subkernel
def _window_norm(energies: Array, x: int, radius: int) -> Array:
    """Never quite zero, so that a black window responds with zero."""
    at = radius * energies.shape[1] + x
    left, right = splat(1e-36, _RUN), load(energies, at, _RUN)
    for offset in range(1, radius + 1):
        left = left + load(energies, at - offset, _RUN)
        right = right + load(energies, at + offset, _RUN)
    return sqrt(left + right)


@subkernel
def _fold_pixels(image: Array, centre: int, reach: int, sums: Array) -> None:
    """Write P, M and Q for each offset i ≥ j ≥ 0."""
    stride, at = image.shape[1], 0
    for i in range(reach + 1):
        for j in range(i + 1):
            down, side = i * stride, j * stride
            agree = load(image, centre + down + j, _RUN) + load(image, centre - down - j, _RUN)
            differ = load(image, centre + down - j, _RUN) + load(image, centre - down + j, _RUN)
            agree_t = load(image, centre + side + i, _RUN) + load(image, centre - side - i, _RUN)
            differ_t = load(image, centre + side - i, _RUN) + load(image, centre - side + i, _RUN)
            straight, transposed = agree + differ, agree_t + differ_t
            store(sums, at, straight + transposed)
            store(sums, at + _RUN, straight - transposed)
            store(sums, at + 2 * _RUN, (agree - differ) + (agree_t - differ_t))
            at += 3 * _RUN


@subkernel
def _respond(sums: Array, weights: Array, band: int, offsets: int) -> tuple[Array, ...]:
    """The four responses of a band's first size, then those of its second."""
    a = b = e = o = a2 = b2 = e2 = o2 = splat(0.0, _RUN)
    for offset in range(offsets):
        at, weight = 3 * _RUN * offset, 8 * (band * weights.shape[1] + offset)
        p, m, q = load(sums, at, _RUN), load(sums, at + _RUN, _RUN), load(sums, at + 2 * _RUN, _RUN)
        a = fma(p, load_splat(weights, weight, _RUN), a)
        b = fma(m, load_splat(weights, weight + 1, _RUN), b)
        e = fma(p, load_splat(weights, weight + 2, _RUN), e)
        o = fma(q, load_splat(weights, weight + 3, _RUN), o)
        a2 = fma(p, load_splat(weights, weight + 4, _RUN), a2)
        b2 = fma(m, load_splat(weights, weight + 5, _RUN), b2)
        e2 = fma(p, load_splat(weights, weight + 6, _RUN), e2)
        o2 = fma(q, load_splat(weights, weight + 7, _RUN), o2)
    return a - b, e - o, a + b, e + o, a2 - b2, e2 - o2, a2 + b2, e2 + o2


@subkernel
def _pool(
    peaks: Array,
    band: int,
    step: int,
    overlap: bool,
    y: int,
    extent: Array,
    pooled: Array,
    start: int,
) -> None:
    """Move a band's peaks into the rows of C1 whose windows hold them."""
    height, width, _ = extent
    rows, columns, row = -(-height // step), -(-width // step), y // step
    for orientation in range(4):
        at = start + (orientation * rows + row) * columns
        following = np.float32(0)
        for column in range(columns - 1, -1, -1):
            peak = np.float32(0)
            for x in range(column * step, min((column + 1) * step, width)):
                peak = max(peak, peaks[band, orientation, x])
                peaks[band, orientation, x] = 0
            pooled[at + column] = both = max(peak, following)
            if row and overlap:
                pooled[at + column - columns] = max(pooled[at + column - columns], both)
            following = peak if overlap else following
