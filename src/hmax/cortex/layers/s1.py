"""S1: simple cells, each tuned to an orientation."""

import numpy as np

from hmax.cortex.arrays import Array, correlate, like, namespace, window_sums

#: Keeps `signed_s1` from dividing by zero where the image is flat.
QUIET = 1e-8


def s1(images: Array, filters: Array) -> Array:
    """|Σ x·g| / √(Σ x²) over each whole window x, and 0 where the window is black.

    Grey images (B, H, W) and NumPy filters g (K, n, n) give (B, K, H − n + 1, W − n + 1).
    """
    xp = namespace(images)
    maps = images[:, None]
    energy = window_sums(maps * maps, filters.shape[-1])
    products = correlate(maps, like(filters[:, None], images))
    return xp.abs(products) / xp.sqrt(xp.where(energy > 0, energy, xp.inf))


def inhibit(maps: Array, share: float) -> Array:
    """At each position of (B, K, H, W), zero the orientations below min + share·(max − min)."""
    if share == 0:
        return maps
    xp = namespace(maps)
    least, most = xp.min(maps, axis=1, keepdims=True), xp.max(maps, axis=1, keepdims=True)
    return xp.where(maps < least + share * (most - least), 0.0, maps)


def signed_s1(images: Array, filters: Array) -> Array:
    """The positive and the negative part of 2r³ / Σₖ rₖ², where r = Σ x·g for each filter g.

    The division is a soft inhibition: it leaves the best orientation as it is and narrows the
    tuning. Grey images (B, H, W), whose edges are repeated, and odd NumPy filters (K, n, n)
    give (B, 2K, H, W).
    """
    xp = namespace(images)
    radius = filters.shape[-1] // 2
    rows, columns = (
        like(np.arange(-radius, edge + radius).clip(0, edge - 1), images)
        for edge in images.shape[1:]
    )
    products = correlate(images[:, None, rows[:, None], columns], like(filters[:, None], images))
    squares = products * products
    narrowed = 2 * products * squares / (xp.sum(squares, axis=1, keepdims=True) + QUIET)
    return xp.clip(xp.concat([narrowed, -narrowed], axis=1), min=0.0)
