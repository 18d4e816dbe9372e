"""Simulated changes of light and place. Each takes and returns a uint8 image."""

import numpy as np
from PIL import Image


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
        fillcolor=tuple(np.atleast_1d(rim_colour(image)).astype(int).tolist()),
    )
    return np.asarray(moved)


def rim_colour(image: np.ndarray) -> np.ndarray:
    """The median colour of the outermost pixels."""
    return np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
