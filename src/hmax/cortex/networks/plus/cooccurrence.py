"""Which patterns occur together, and where: the second moments of whitened patches."""

import numpy as np

from hmax.cortex.arrays import Array, like, namespace


def moments(vectors: Array, regions: np.ndarray) -> Array:
    """Σ w·vvᵀ over vectors v (B, N, d), for each row w of `regions` (R, N): (B, R, d, d)."""
    xp = namespace(vectors)
    weights = like(regions, vectors)
    sums = [(vectors * weights[r, :, None]).mT @ vectors for r in range(len(regions))]
    return xp.stack(sums, axis=1)


def logarithm(matrices: Array, squarings: int) -> Array:
    """A matrix logarithm, which stops a pattern that repeats from drowning the rare ones.

    With M scaled to unit trace, this is Σₖ I − (I − M)^(2ᵏ) for k = 1 … `squarings`. On an
    eigenvalue λ that is close to log₂(1 + 2ⁿλ), and it needs no eigendecomposition. The mean
    of the diagonal is taken off, since it is much the same for every image.
    """
    xp = namespace(matrices)
    size = matrices.shape[-1]
    identity = like(np.eye(size), matrices)
    power = identity - matrices / xp.linalg.trace(matrices)[..., None, None]
    total = xp.zeros_like(matrices)
    for _ in range(squarings):
        power = power @ power
        total = total - power
    return total - xp.linalg.trace(total)[..., None, None] / size * identity
