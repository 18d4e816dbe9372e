"""C3: cells that respond when several C2 features occur together and near each other."""

from itertools import combinations
from math import prod

import numpy as np

from hmax.cortex.arrays import Array, like, namespace


def c3(c2: Array, y: Array, x: Array, groups: np.ndarray, sigma: float | None) -> Array:
    """C3(i, j) = C2(i)·C2(j)·exp(−|Sᵢ − Sⱼ|² / σ²), where S = (y, x) is the place of the maximum.

    `c2`, `y` and `x` are (B, K), and `groups` (G, members) lists the features of each cell; the
    result is (B, G). A group of three has three factors, and the sum of three squared distances.
    With no `sigma` the exponential is left out.
    """
    xp = namespace(c2)

    def members(values: Array) -> list[Array]:
        return [xp.take(values.T, like(column, c2), axis=0) for column in groups.T]

    product: Array = prod(members(c2))
    if sigma is not None:
        squares = sum((a - b) ** 2 for axis in (y, x) for a, b in combinations(members(axis), 2))
        product = product * xp.exp(squares * (-1 / sigma**2))
    return product.T
