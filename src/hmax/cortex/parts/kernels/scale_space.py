"""The tuned forms of `scale_space` and `keypoints`."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import absolute, fma, greater_bits, load, load_splat, maximum, splat, store

from ..scale_space import FAINTEST, LEVELS, RADIUS, SIGMA, ScaleSpace, blurs, level_shapes

_RUN = 16  # a row's last run overlaps the one before, so a row needs this many pixels and 4 more


def scale_space(image: np.ndarray, present: float, octaves: int) -> ScaleSpace:
    """The scale space of a C-contiguous float32 image."""
    shapes = level_shapes(*image.shape, octaves)
    return ScaleSpace(_levels(image, shapes, blurs(present), blurs(SIGMA)), shapes)


def keypoints(space: ScaleSpace) -> np.ndarray:
    """Rows (x, y, level, response)."""
    return _keypoints(*space)


@kernel
def _levels(
    image: np.ndarray, shapes: np.ndarray, first: np.ndarray, later: np.ndarray
) -> np.ndarray:
    stride = image.shape[1]
    out = np.empty((shapes[-1, 0] + shapes[-1, 1], stride), np.float32)
    line = np.empty(stride + 2 * _RUN, np.float32)
    for index in range(len(shapes)):
        top, height, width = shapes[index, 0], shapes[index, 1], shapes[index, 2]
        if index and index % LEVELS == 0:
            for y in range(height):
                source, target = out[shapes[index - 2, 0] + 2 * y], out[top + y]
                for x in range(np.uintp(width)):
                    target[x] = source[x + x]
        else:
            source = out[shapes[index - 1, 0] :] if index else image
            half = (first if index < LEVELS else later)[index % LEVELS]
            _blur(source, out[top:], height, width, half, line)
    return out


@subkernel
def _blur(
    source: np.ndarray, out: np.ndarray, height: int, width: int, half: np.ndarray, line: np.ndarray
) -> None:
    stride, radius = source.shape[1], RADIUS
    while radius and half[radius] == 0:
        radius -= 1
    for y in range(height):
        for start in range(0, width, _RUN):
            x = min(start, width - _RUN)
            total = load(source, y * stride + x, _RUN) * load_splat(half, 0, _RUN)
            for tap in range(1, radius + 1):
                above = load(source, max(y - tap, 0) * stride + x, _RUN)
                below = load(source, min(y + tap, height - 1) * stride + x, _RUN)
                total = fma(above + below, load_splat(half, tap, _RUN), total)
            store(line, _RUN + x, total)
        store(line, 0, load_splat(line, _RUN, _RUN))
        store(line, _RUN + width, load_splat(line, _RUN + width - 1, _RUN))
        for start in range(0, width, _RUN):
            x = _RUN + min(start, width - _RUN)
            total = load(line, x, _RUN) * load_splat(half, 0, _RUN)
            for tap in range(1, radius + 1):
                pair = load(line, x - tap, _RUN) + load(line, x + tap, _RUN)
                total = fma(pair, load_splat(half, tap, _RUN), total)
            store(out, y * stride + x - _RUN, total)


@kernel
def _keypoints(pixels: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    stride = pixels.shape[1]
    ring = np.empty((3, LEVELS, stride), np.float32)  # the responses of the last three rows
    out, count = np.empty((shapes[0, 1] * stride // 3, 4), np.float32), 0
    for first in range(0, len(shapes), LEVELS):
        height, width, step = shapes[first, 1], shapes[first, 2], 1 << first // LEVELS
        for y in range(1, height - 1):
            for level in range(LEVELS):
                row, gain = (shapes[first + level, 0] + y) * stride, SIGMA**4 * (1 << 2 * level)
                _responses(pixels, row, width, gain, ring, (y % 3 * LEVELS + level) * stride)
            above, middle, below = (y - 2) % 3, (y - 1) % 3, y % 3
            for level in range(1, LEVELS - 1 if y >= 3 else 0):
                for start in range(2, width - 2, _RUN):
                    left = min(start, width - 2 - _RUN)
                    lanes = _peaks(ring, above, middle, below, level, left) >> (start - left)
                    while lanes and count < len(out):
                        x = start + trailing_zeros(lanes)
                        lanes &= lanes - 1
                        peak = ring[middle, level, x]
                        across = _vertex(
                            ring[middle, level, x - 1], peak, ring[middle, level, x + 1]
                        )
                        down = _vertex(ring[above, level, x], peak, ring[below, level, x])
                        up = _vertex(ring[middle, level - 1, x], peak, ring[middle, level + 1, x])
                        out[count, 0], out[count, 1] = (x + across) * step, (y - 1 + down) * step
                        out[count, 2], out[count, 3] = first + level + up, peak
                        count += 1
    return out[:count]


@subkernel
def _responses(
    pixels: np.ndarray, row: int, width: int, gain: float, out: np.ndarray, to: int
) -> None:
    stride, scale, quarter = pixels.shape[1], splat(gain, _RUN), splat(0.25, _RUN)
    for start in range(1, width - 1, _RUN):
        x = min(start, width - 1 - _RUN)
        up, at, down = row + x - stride, row + x, row + x + stride
        twice = load(pixels, at, _RUN) + load(pixels, at, _RUN)
        xx = load(pixels, at - 1, _RUN) + load(pixels, at + 1, _RUN) - twice
        yy = load(pixels, up, _RUN) + load(pixels, down, _RUN) - twice
        falling = load(pixels, up - 1, _RUN) + load(pixels, down + 1, _RUN)
        xy = (falling - load(pixels, up + 1, _RUN) - load(pixels, down - 1, _RUN)) * quarter
        store(out, to + x, absolute(xx * yy - xy * xy) * scale)


@subkernel
def _peaks(ring: np.ndarray, above: int, middle: int, below: int, level: int, x: int) -> np.int64:
    """A bit for each of a run's responses that exceeds its 26 neighbours."""
    stride = ring.shape[2]
    up, at = (above * LEVELS + level) * stride + x, (middle * LEVELS + level) * stride + x
    down, own = (below * LEVELS + level) * stride + x, load(ring, at, _RUN)
    most = maximum(load(ring, at - 1, _RUN), load(ring, at + 1, _RUN))
    most = maximum(most, splat(FAINTEST, _RUN))
    for dx in range(-1, 2):
        most = maximum(most, maximum(load(ring, up + dx, _RUN), load(ring, down + dx, _RUN)))
    if not greater_bits(own, most):
        return np.int64(0)
    for row in (up, at, down):
        for dx in range(-1, 2):
            finer, coarser = (
                load(ring, row + dx - stride, _RUN),
                load(ring, row + dx + stride, _RUN),
            )
            most = maximum(most, maximum(finer, coarser))
    return np.int64(greater_bits(own, most))


@subkernel
def _vertex(before: float, peak: float, after: float) -> float:
    return (after - before) / (peak - before + (peak - after)) / 2
