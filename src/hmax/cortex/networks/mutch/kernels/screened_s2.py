"""Sparse S2 and global C2 in two steps, for processors with AVX-512 VNNI.

First every distance is computed from values rounded to 16 bits, with one prototype in each lane.
A register holds all the orientations of two neighbouring cells, and one permute hands each
prototype its own. Rounding moves a distance by at most one unit per cell, so only the positions
that come that close to the least can hold the true minimum. Those are computed again in floats.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from hmax.base.jit import kernel, subkernel
from hmax.base.simd import (
    FEATURES,
    address,
    as_floats,
    call,
    greater_bits,
    load,
    minimum,
    splat,
    sqrt,
    store,
)
from hmax.base.simd.lanes import any_below, scratch

from ..dictionary import Prototypes

_SLOTS = 16  # for the orientations of one position
_GROUP = 32  # prototypes, and
_RUN = 4  # positions, whose sums are held in registers
_SUMS = _GROUP * _RUN


class Packed(NamedTuple):
    """`words` (groups, pairs of cells, 2, 32, 2) holds each prototype's slots in a register and
    its values times `scale`; `slots` (K, n, n) tells where in a row of the table each of
    its `values` belongs."""

    words: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    scale: np.float32


def suits(prototypes: Prototypes, n_orientations: int) -> bool:
    """Whether this kernel can serve these prototypes on this processor."""
    _, depth, size, _ = prototypes.values.shape
    able = {"avx512bw", "avx512vnni"} <= FEATURES
    return able and depth == 1 and size % 2 == 0 and n_orientations <= _SLOTS


def pack(prototypes: Prototypes) -> Packed:
    """Arrange prototypes for `least_squares`, at the finest scale at which no sum overflows."""
    values, orientations = prototypes.values[:, 0].copy(), prototypes.orientations[:, 0]
    count, size, _ = values.shape
    scale = np.float32(min(32_000, 46_000 / size))
    both = np.stack([orientations + np.arange(size) % 2 * _SLOTS, np.rint(values * scale)], axis=1)
    both = np.pad(both, [(0, -count % _GROUP), (0, 0), (0, 0), (0, 0)])
    words = both.reshape(-1, _GROUP, 2, size * size // 2, 2).transpose(0, 3, 2, 1, 4)
    slots = (orientations + np.arange(size) * _SLOTS).astype(np.uint16)
    return Packed(np.ascontiguousarray(words, np.int16), slots, values, scale)


def interleave(stacked: np.ndarray) -> np.ndarray:
    """Stacked C1 with the orientations of each position side by side."""
    table = np.zeros((*stacked.shape[1:], _SLOTS), np.float32)
    table[..., : len(stacked)] = stacked.transpose(1, 2, 0)
    return table


def least_squares(table: np.ndarray, starts: np.ndarray, packed: Packed) -> np.ndarray:
    """Each prototype's least d² over the windows at `starts` in a `table` from `interleave`."""
    return _screen(table.ravel(), table.shape[1], starts, *packed)


@kernel
def _screen(
    table: np.ndarray,
    width: int,
    starts: np.ndarray,
    words: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    scale: float,
) -> np.ndarray:
    (count, size, _), runs = values.shape, -(-len(starts) // _RUN)
    rounded, at = scratch(len(table) // 2).view(np.int16), np.empty(runs * _RUN, np.intp)
    for i in range(len(table)):
        rounded[i] = np.int32(min(table[i], np.float32(1)) * scale + np.float32(0.5))
    for i in range(len(at)):
        at[i] = starts[min(i, len(starts) - 1)]
    out, last = np.full(len(words) * _GROUP, np.inf, np.float32), np.empty(_GROUP, np.float32)
    rough, lows = scratch(runs * _SUMS), scratch(runs * _GROUP)
    for group in range(len(words)):
        reach = sqrt(_rough(rounded, width, at, words, group, size, rough, lows))
        reach = reach + splat(2.01 * size, _GROUP)
        bounds, real = reach * reach, (1 << min(_GROUP, count - group * _GROUP)) - 1
        store(last, 0, splat(-1, _GROUP))
        for run in range(runs):
            if not any_below(load(lows, run * _GROUP, _GROUP), bounds):
                continue
            for i in range(run * _RUN, (run + 1) * _RUN):
                lanes = np.int64(greater_bits(bounds, load(rough, i * _GROUP, _GROUP))) & real
                while lanes:
                    lane, lanes = trailing_zeros(lanes), lanes & (lanes - 1)
                    # Blank windows all round to one sum, and the first stands for the rest.
                    if last[lane] != rough[i * _GROUP + lane]:
                        p, last[lane] = group * _GROUP + lane, rough[i * _GROUP + lane]
                        out[p] = min(out[p], _exact(table, width, at[i], slots, values, p))
    return out[:count]


@subkernel
def _rough(
    rounded: np.ndarray,
    width: int,
    starts: np.ndarray,
    words: np.ndarray,
    group: int,
    size: int,
    rough: np.ndarray,
    lows: np.ndarray,
) -> Any:
    """Fill `rough` with a group's rounded d² and `lows` with each run's least; return the least."""
    least = splat(np.inf, _GROUP)
    for first in range(0, len(starts), _RUN):
        sums, shift, x = splat(0, _SUMS), 0, 0
        for pair in range(group * words.shape[1], (group + 1) * words.shape[1]):
            sums = _add_two_cells(sums, rounded, starts, first, shift + x, words, pair)
            shift, x = (shift + width, 0) if x + 2 == size else (shift, x + 2)
        store(rough, first * _GROUP, as_floats(sums))
        low = load(rough, first * _GROUP, _GROUP)
        for i in range(1, _RUN):
            low = minimum(low, load(rough, (first + i) * _GROUP, _GROUP))
        store(lows, first // _RUN * _GROUP, low)
        least = minimum(least, low)
    return least


@subkernel
def _exact(
    table: np.ndarray, width: int, start: int, slots: np.ndarray, values: np.ndarray, p: int
) -> np.float32:
    total = np.float32(0)
    for y in range(values.shape[1]):
        row = np.uintp((start + y * width) * _SLOTS)
        for x in range(values.shape[1] // 2):
            left = table[row + slots[p, y, 2 * x]] - values[p, y, 2 * x]
            right = table[row + slots[p, y, 2 * x + 1]] - values[p, y, 2 * x + 1]
            total += left * left + right * right
    return total


@intrinsic
def _add_two_cells(
    typing: Any, sums: Any, table: Any, starts: Any, first: Any, shift: Any, words: Any, pair: Any
) -> Any:
    """Add two cells' squared gaps to `sums`, whose lanes hold the bits of 32-bit integers:
    position by position from `starts[first]`, moved by `shift`, then prototype by prototype."""
    index, lane = ir.IntType(64), ir.IntType(32)
    shorts, ints = ir.VectorType(ir.IntType(16), 32), ir.VectorType(lane, 16)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def read(number: int, base: Any, times: int, plus: int, kind: Any) -> Any:
            at = builder.add(builder.mul(base, index(times)), index(plus))
            pointer = address(context, builder, signature.args[number], args[number], at, kind)
            return builder.load(pointer, align=2)

        def lanes(start: int, stop: int) -> Any:
            return ir.VectorType(lane, stop - start)(list(range(start, stop)))

        before = builder.bitcast(args[0], ir.VectorType(lane, _SUMS))
        parts: list[Any] = []
        for position in range(_RUN):
            place = builder.add(read(2, args[3], 1, position, index), args[4])
            cells = read(1, place, _SLOTS, 0, shorts)
            for half in range(0, 2 * _GROUP, 32):
                slots = read(5, args[6], 4 * _GROUP, half, shorts)
                picked = call(builder, "llvm.x86.avx512.permvar.hi.512", shorts, cells, slots)
                gaps = builder.sub(picked, read(5, args[6], 4 * _GROUP, 2 * _GROUP + half, shorts))
                here = lanes(16 * len(parts), 16 * len(parts) + 16)
                part = builder.shuffle_vector(before, before, here)
                squares = call(builder, "llvm.x86.avx512.pmaddw.d.512", ints, gaps, gaps)
                parts.append(builder.add(part, squares))  # LLVM fuses the two as vpdpwssd
        while len(parts) > 1:
            joined = lanes(0, 2 * parts[0].type.count)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.shuffle_vector(a, b, joined) for a, b in pairs]
        return builder.bitcast(parts[0], sums.llvm)

    return sums(sums, table, starts, types.intp, types.intp, words, types.intp), emit
