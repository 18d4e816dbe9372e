"""The vector operations that pooling needs, and scratch space aligned for them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hmax.base.jit import subkernel
from hmax.base.simd import broadcast, call

#: Positions that are worked on together: 4 registers of AVX-512, 8 of AVX2 or 16 of Arm.
TILE = 64


@subkernel
def scratch(size: int) -> np.ndarray:
    """Uninitialised floats that start on a cache line."""
    floats = np.empty(size + 16, np.float32)
    skip = -np.intp(floats.ctypes.data // 4) % 16
    return floats[skip : skip + size]


@intrinsic
def any_below(typing: Any, a: Any, b: Any) -> Any:
    """Whether a < b in any lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<", *args)
        return call(builder, f"llvm.vector.reduce.or.v{a.width}i1", ir.IntType(1), below)

    return types.boolean(a, a), emit


@intrinsic
def keep_from(typing: Any, values: Any, floor: Any) -> Any:
    """`values` where they reach `floor`, and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", *args), args[0], values.llvm(None))

    return values(values, values), emit


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """2ˣ for −125 ≤ x ≤ 0: a Taylor polynomial of the fraction, with the rest in the exponent."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(scalar: Any) -> Any:
            return broadcast(builder, scalar, vector.width)

        floats, ints = vector.llvm, ir.VectorType(ir.IntType(32), vector.width)
        whole = builder.fptosi(builder.fsub(args[0], constant(floats.element(0.5))), ints)
        fraction = builder.fsub(args[0], builder.sitofp(whole, floats))
        terms = np.cumprod([1, *(np.log(2) / np.arange(1, 7))]).tolist()
        power = constant(floats.element(terms.pop()))
        for term in reversed(terms):
            arguments = power, fraction, constant(floats.element(term))
            power = call(builder, f"llvm.fmuladd.v{vector.width}f32", floats, *arguments)
        exponent = builder.shl(whole, constant(ints.element(23)))
        return builder.bitcast(builder.add(builder.bitcast(power, ints), exponent), floats)

    return vector(vector), emit
