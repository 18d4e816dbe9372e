"""The tuned forms of `sample`, `directions` and `c1`. Each lane of a vector holds one window."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hmax.base import simd
from hmax.base.jit import kernel, subkernel
from hmax.base.simd import fma, load, load_splat, maximum, minimum, splat, sqrt, store

from ..scale_space import LEVELS, ScaleSpace
from ..windows import (
    ANGLES,
    CELLS,
    DIRECTIONS,
    FOCUS,
    HARMONICS,
    PATCH,
    STEPS,
    TINY,
    fields,
    harmonics,
)

_V = 8
_CELL = DIRECTIONS * _V
#: How far short of a level's last row and column a sample stays, so that it has four neighbours.
INSIDE = 1.002


def sample(space: ScaleSpace, windows: np.ndarray, count: int) -> np.ndarray:
    """(windows, count, count) for C-contiguous float32 windows."""
    return _samples(*space, windows, count).reshape(-1, count, count)


def directions(space: ScaleSpace, windows: np.ndarray) -> np.ndarray:
    """The angle of each upright window's strongest contrast."""
    return _directions(*space, windows, FOCUS, _series())


def c1(space: ScaleSpace, windows: np.ndarray, count: int, floor: float) -> np.ndarray:
    """The patches (windows, PATCH)."""
    return _c1(*space, windows, fields(count), floor)


@cache
def _series() -> np.ndarray:
    return harmonics().astype(np.complex64).view(np.float32)


@intrinsic
def bilinear(typing: Any, image: Any, stride: Any, x: Any, y: Any) -> Any:
    """A float32 image between its pixels. Each lane must lie left of and above the last ones."""
    width, word, long = x.width, ir.IntType(32), ir.IntType(64)
    words = ir.VectorType(word, width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def mix(a: Any, b: Any, place: Any, whole: Any) -> Any:
            share = builder.fsub(place, builder.sitofp(whole, x.llvm))
            return simd.call(
                builder, f"llvm.fmuladd.v{width}f32", x.llvm, builder.fsub(b, a), share, a
            )

        column, row = builder.fptosi(args[2], words), builder.fptosi(args[3], words)
        strides = simd.broadcast(builder, builder.trunc(args[1], word), width)
        firsts, lines = builder.add(column, builder.mul(row, strides)), []
        for offset in (long(0), args[1]):  # two neighbours in a row are loaded as one integer
            pairs = ir.Constant(ir.VectorType(long, width), ir.Undefined)
            for lane in map(word, range(width)):
                at = builder.add(builder.zext(builder.extract_element(firsts, lane), long), offset)
                pair = builder.load(
                    simd.address(context, builder, image, args[0], at, long), align=4
                )
                pairs = builder.insert_element(pairs, pair, lane)
            both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * width))
            left, right = (
                builder.shuffle_vector(both, both, words(list(range(first, 2 * width, 2))))
                for first in (0, 1)
            )
            lines.append(mix(left, right, args[2], column))
        return mix(lines[0], lines[1], args[3], row)

    return x(image, types.intp, x, x), emit


@subkernel
def _fill(
    pixels: np.ndarray,
    shapes: np.ndarray,
    windows: np.ndarray,
    count: int,
    edge: int,
    out: np.ndarray,
) -> None:
    """Write `edge`² samples of the first `_V` windows. `out` needs room for 7 vectors more."""
    lanes = edge * edge * _V
    for lane in range(_V):
        i = min(lane, len(windows) - 1)
        level = int(windows[i, 4])
        scale = np.float32(1 / (1 << level // LEVELS))
        step = windows[i, 2] * scale / np.float32(count)
        values = (
            windows[i, 0] * scale,
            windows[i, 1] * scale,
            step * np.cos(windows[i, 3]),
            step * np.sin(windows[i, 3]),
            np.float32(shapes[level, 0]),
            np.float32(shapes[level, 1] - INSIDE),
            np.float32(shapes[level, 2] - INSIDE),
        )
        for k in range(7):
            out[lanes + k * _V + lane] = values[k]
    x, y, zero = load(out, lanes, _V), load(out, lanes + _V, _V), splat(0, _V)
    across, down = load(out, lanes + 2 * _V, _V), load(out, lanes + 3 * _V, _V)
    top, bottom = load(out, lanes + 4 * _V, _V), load(out, lanes + 5 * _V, _V)
    right = load(out, lanes + 6 * _V, _V)
    for row in range(edge):
        v = splat(row - (edge - 1) / 2, _V)
        x0, y0 = x - v * down, y + v * across
        for column in range(edge):
            u = splat(column - (edge - 1) / 2, _V)
            xs = minimum(maximum(fma(u, across, x0), zero), right)
            ys = minimum(maximum(fma(u, down, y0), zero), bottom)
            store(out, (row * edge + column) * _V, bilinear(pixels, pixels.shape[1], xs, top + ys))


@kernel
def _samples(pixels: np.ndarray, shapes: np.ndarray, windows: np.ndarray, count: int) -> np.ndarray:
    out = np.empty((len(windows), count * count), np.float32)
    values = np.empty((count * count + 7) * _V, np.float32)
    for first in range(0, len(windows), _V):
        _fill(pixels, shapes, windows[first:], count, count, values)
        for lane in range(min(_V, len(windows) - first)):
            for k in range(count * count):
                out[first + lane, k] = values[k * _V + lane]
    return out


@kernel
def _directions(
    pixels: np.ndarray,
    shapes: np.ndarray,
    windows: np.ndarray,
    focus: np.ndarray,
    series: np.ndarray,
) -> np.ndarray:
    count = len(focus)
    edge, out = count + 2, np.empty(len(windows), np.float32)
    values = np.empty((edge * edge + 7) * _V, np.float32)
    terms, votes = np.empty(2 * HARMONICS * _V, np.float32), np.empty((ANGLES, _V), np.float32)
    for first in range(0, len(windows), _V):
        _fill(pixels, shapes, windows[first:], count, edge, values)
        for k in range(2 * HARMONICS):
            store(terms, k * _V, splat(0, _V))
        for row in range(STEPS):
            for column in range(STEPS):
                at = ((row + 1) * edge + column + 1) * _V
                gx = load(values, at + _V, _V) - load(values, at - _V, _V)
                gy = load(values, at + edge * _V, _V) - load(values, at - edge * _V, _V)
                gain = splat(1, _V) / sqrt(gx * gx + gy * gy + splat(TINY, _V))
                cos, sin, weight = gx * gain, gy * gain, splat(focus[row] * focus[column], _V)
                real, imaginary = gx * weight, gy * weight
                for k in range(0, 2 * HARMONICS * _V, 2 * _V):
                    store(terms, k, load(terms, k, _V) + real)
                    store(terms, k + _V, load(terms, k + _V, _V) + imaginary)
                    real, imaginary = real * cos - imaginary * sin, real * sin + imaginary * cos
        for angle in range(ANGLES):
            total = splat(0, _V)
            for k in range(2 * HARMONICS):
                total = fma(load(terms, k * _V, _V), splat(series[angle, k], _V), total)
            store(votes, angle * _V, total)
        for lane in range(min(_V, len(windows) - first)):
            best, peak = 0, votes[0, lane]
            for angle in range(ANGLES):
                best = angle if votes[angle, lane] > peak else best
                peak = max(peak, votes[angle, lane])
            before, after = votes[best - 1, lane], votes[best + 1 - ANGLES, lane]
            shift = (after - before) / (peak - before + (peak - after) + TINY) / 2
            out[first + lane] = (best + shift) * 2 * np.pi / ANGLES
    return out


@kernel
def _c1(
    pixels: np.ndarray, shapes: np.ndarray, windows: np.ndarray, fields: np.ndarray, floor: float
) -> np.ndarray:
    count, zero, diagonal = fields.shape[1], splat(0, _V), splat(0.5**0.5, _V)
    edge, out = count + 2, np.empty((len(windows), PATCH), np.float32)
    values, s1 = np.empty((edge * edge + 7) * _V, np.float32), np.empty(count * _CELL, np.float32)
    across, pooled = np.empty(count * CELLS * _CELL, np.float32), np.empty(PATCH * _V, np.float32)
    for first in range(0, len(windows), _V):
        _fill(pixels, shapes, windows[first:], count, edge, values)
        for row in range(count):
            for column in range(count):
                at = ((row + 1) * edge + column + 1) * _V
                gx = load(values, at + _V, _V) - load(values, at - _V, _V)
                gy = load(values, at + edge * _V, _V) - load(values, at - edge * _V, _V)
                gain = splat(1, _V) / (gx * gx + gy * gy + splat(TINY, _V))
                for k, r in enumerate((gx, (gx + gy) * diagonal, gy, (gy - gx) * diagonal)):
                    square = r * r * gain
                    tuned = r * square * square
                    store(s1, column * _CELL + k * _V, maximum(tuned, zero))
                    store(s1, column * _CELL + (k + 4) * _V, maximum(zero - tuned, zero))
            _pool(s1, 0, _CELL, fields, across, row * CELLS * _CELL)
        for column in range(CELLS):
            _pool(across, column * _CELL, CELLS * _CELL, fields, pooled, column * _CELL)
        whole = splat(PATCH * floor, _V)
        for k in range(0, PATCH * _V, _V):
            whole = whole + load(pooled, k, _V)
        gain = splat(1, _V) / whole
        for k in range(0, PATCH * _V, _V):
            store(pooled, k, sqrt((load(pooled, k, _V) + splat(floor, _V)) * gain))
        for lane in range(min(_V, len(windows) - first)):
            for k in range(PATCH):
                out[first + lane, k] = pooled[k * _V + lane]
    return out


@subkernel
def _pool(
    source: np.ndarray, at: int, step: int, fields: np.ndarray, out: np.ndarray, to: int
) -> None:
    """Pool along one axis, on which cells lie `step` apart in both `source` and `out`."""
    count = fields.shape[1]
    for cell in range(CELLS):
        total = splat(0, _CELL)
        first, last = (2 * cell - 1) * count // (2 * CELLS), (2 * cell + 3) * count // (2 * CELLS)
        for k in range(max(first, 0), min(last + 1, count)):
            weight = load_splat(fields, cell * count + k, _CELL)
            total = fma(load(source, at + k * step, _CELL), weight, total)
        store(out, to + cell * step, total)
