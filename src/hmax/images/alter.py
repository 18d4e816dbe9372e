"""Simulated changes of light, place and background. Each takes and returns a uint8 image."""

import numpy as np
from PIL import Image

_TOLERANCE = 20  # levels by which a pixel may differ from the ground and still belong to it


def relight(
    image: np.ndarray, rng: np.random.Generator, *, gain: float = 0.2, ramp: float = 0.3
) -> np.ndarray:
    """Scale red and blue by up to ±`gain`, and brightness by ±`ramp` from one side to the other."""
    height, width = image.shape[:2]
    direction = rng.uniform(0, 2 * np.pi)
    down, across = np.sin(direction), np.cos(direction)
    slope = np.add.outer(np.linspace(-down, down, height), np.linspace(-across, across, width))
    light = 1 + ramp * slope / (abs(down) + abs(across))
    red, blue = 1 + rng.uniform(-gain, gain, 2)
    if image.ndim == 3:
        light = light[..., None] * np.array([red, 1, blue])
    return np.clip(np.rint(image * light), 0, 255).astype(np.uint8)


def move(
    image: np.ndarray,
    *,
    shift: tuple[float, float] = (0, 0),
    zoom: float = 1,
    degrees: float = 0,
) -> np.ndarray:
    """Zoom and turn about the centre, then shift by fractions (right, down) of the image.

    What comes into view takes the median colour of the border.
    """
    height, width = image.shape[:2]
    cos, sin = np.cos(np.radians(degrees)) / zoom, np.sin(np.radians(degrees)) / zoom
    back = np.array([[cos, -sin], [sin, cos]])
    centre = np.array([width, height]) / 2
    origin = centre - back @ (centre + np.multiply(shift, (width, height)))
    moved = Image.fromarray(image).transform(
        (width, height),
        Image.Transform.AFFINE,
        np.column_stack([back, origin]).ravel().tolist(),
        Image.Resampling.BICUBIC,
        fillcolor=tuple(np.atleast_1d(_ground(image)).astype(int).tolist()),
    )
    return np.asarray(moved)


def mirror(image: np.ndarray) -> np.ndarray:
    """Swap left and right."""
    return np.ascontiguousarray(image[:, ::-1])


def silhouette(image: np.ndarray) -> np.ndarray:
    """Which pixels (H, W) of a colour image belong to the one object on its plain ground."""
    from scipy import ndimage

    levels, differs = np.arange(256), np.zeros(image.shape[:2], bool)
    for channel, ground in enumerate(_ground(image)):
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


def _ground(image: np.ndarray) -> np.ndarray:
    return np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
