"""Patches of C1, decorrelated and brought to nearly unit length."""

from hmax.cortex.arrays import Array, namespace, windows

#: The edge of a patch, in C1 units.
PATCH = 4
#: The values in a whitened patch.
WIDTH = 64
#: Whitening leaves four of them empty, for where the patch lies: its level, a constant, y and x.
#: Each is in the class of `symmetry` that it belongs to: y changes sign when the image is flipped,
#: x when it is mirrored.
PLACES = (6, 7, 15, 23)


def patches(maps: Array) -> Array:
    """Every window of C1 (B, 8, h, w), row by row: (B, N, 4·4·8), directions fastest."""
    xp = namespace(maps)
    views = xp.permute_dims(windows(maps, PATCH), (0, 2, 3, 4, 5, 1))
    return xp.reshape(views, (maps.shape[0], -1, PATCH * PATCH * maps.shape[1]))


def whiten(vectors: Array, whitening: Array, floor: float) -> Array:
    """z = pW / √(|pW|² + floor²). A patch with less contrast than `floor` stays short."""
    xp = namespace(vectors)
    white = vectors @ whitening
    return white / xp.sqrt(xp.sum(white * white, axis=-1, keepdims=True) + floor**2)
