"""Cut an object from its plain ground and paste it elsewhere. The tests use this too."""

import numpy as np

from hmax.images.alter import rim_colour

_TOLERANCE = 20  # levels by which a pixel may differ from the ground and still belong to it


def mirror(image: np.ndarray) -> np.ndarray:
    """Swap left and right."""
    return np.ascontiguousarray(image[:, ::-1])


def silhouette(image: np.ndarray) -> np.ndarray:
    """Which pixels (H, W) of a colour image belong to the one object on its plain ground."""
    from scipy import ndimage

    levels, differs = np.arange(256), np.zeros(image.shape[:2], bool)
    for channel, ground in enumerate(rim_colour(image)):
        differs |= (np.abs(levels - ground) > _TOLERANCE).take(image[..., channel])
    # As `binary_fill_holes`, in one pass: the ground is what the outside can reach.
    parts = ndimage.label(np.pad(~ndimage.binary_opening(differs), 1, constant_values=True))[0]
    return parts[1:-1, 1:-1] != parts[0, 0]


def extent(mask: np.ndarray) -> np.ndarray:
    """The box (left, top, right, bottom) round the true pixels of a mask, or the whole mask."""
    columns, rows = mask.max(axis=0), mask.max(axis=1)
    after = len(columns) - columns[::-1].argmax(), len(rows) - rows[::-1].argmax()
    return np.array([columns.argmax(), rows.argmax(), *after])


def paste(
    image: np.ndarray,
    scene: np.ndarray,
    top: int = 0,
    left: int = 0,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """The colour `scene` with the object of `image` laid over it: its `mask`, or its silhouette."""
    scene, mask = scene.copy(), silhouette(image) if mask is None else mask
    np.copyto(
        scene[top : top + len(mask), left : left + mask.shape[1]], image, where=mask[..., None]
    )
    return scene
