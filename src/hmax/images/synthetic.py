"""Seeded synthetic images: scenes to learn a dictionary from, and objects to test a memory on."""

import numpy as np
from PIL import Image, ImageDraw

_PAINTS = (
    (200, 60, 50),
    (230, 170, 50),
    (70, 150, 80),
    (60, 100, 190),
    (225, 220, 210),
    (120, 110, 105),
)


def dead_leaves(index: int, seed: int = 0, size: int = 160, *, tint: float = 0) -> np.ndarray:
    """A scene of overlapping discs and polygons: grey (size, size), or in colour with a `tint`.

    Radii follow a power law, which gives the scene the edge statistics of a photograph at every
    scale. Their number varies, so that some scenes are busy and some are bare. `tint` is
    the spread of each leaf's log colour.
    """
    rng = np.random.default_rng([seed, index])
    side = 2 * size  # drawn large and reduced, for smooth edges
    picture = Image.new("RGB", (side, side), (int(rng.integers(256)),) * 3)
    draw = ImageDraw.Draw(picture)
    count = int(np.exp(rng.uniform(np.log(60), np.log(2500))))
    radii = side * np.minimum(0.6 / np.sqrt(count) * rng.uniform(size=count) ** -0.5, 0.5)
    centres = rng.uniform(0, side, (count, 2))
    tints = np.exp(tint * np.random.default_rng([seed, index, 1]).normal(size=(count, 3)))
    paints = np.minimum(rng.integers(256, size=count)[:, None] * tints, 255).astype(int).tolist()
    for radius, centre, paint in zip(radii, centres, paints, strict=True):
        if rng.random() < 0.4:
            draw.ellipse([*(centre - radius), *(centre + radius)], fill=tuple(paint))
        else:
            angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 7)))
            corners = centre + 1.5 * radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
            draw.polygon(corners.ravel().tolist(), fill=tuple(paint))
    return np.asarray(picture.reduce(2).convert("RGB" if tint else "L"))


def object_view(
    index: int, view: int, seed: int = 0, *, size: int = 96, variation: float = 1.0
) -> np.ndarray:
    """One view (size, size, 3) of a synthetic object: painted plates scattered in depth.

    All objects share six paints. Each view has its own direction, roll, distance, place and
    light, and the plates move a little; `variation` scales all of these.
    """
    plates = 7
    shape = np.random.default_rng([seed, index])
    angles = np.pi / 2 * (np.arange(4) + shape.uniform(0, 1, (plates, 4)))
    angles += shape.uniform(0, 2 * np.pi, (plates, 1))
    outlines = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
    outlines *= shape.uniform(0.07, 0.24, (plates, 4, 1))
    centres = shape.uniform(-0.19, 0.19, (plates, 1, 3))
    paints = np.array(_PAINTS)[shape.integers(len(_PAINTS), size=plates)]

    pose = np.random.default_rng([seed, index, view + 1])
    yaw, pitch, roll, zoom, x, y = variation * pose.uniform(-1, 1, 6)
    points = outlines + centres + variation * pose.normal(0, 0.015, centres.shape)
    points = points @ _rotation(0, 2, 0.6 * yaw) @ _rotation(1, 2, 0.3 * pitch)
    points = points @ _rotation(0, 1, 0.25 * roll) * np.exp(0.12 * zoom)
    corners = 2 * size * (points[..., :2] + 0.5 + 0.04 * np.array([x, y]))
    paints = np.clip(paints * np.exp(variation * pose.normal(0, 0.06, 3)), 0, 255).astype(int)

    picture = Image.new("RGB", (2 * size, 2 * size), (24, 24, 28))
    draw = ImageDraw.Draw(picture)
    for plate in np.argsort(centres[:, 0, 2]):
        draw.polygon(corners[plate].ravel().tolist(), fill=tuple(paints[plate].tolist()))
    return np.asarray(picture.reduce(2))


def _rotation(first: int, second: int, angle: float) -> np.ndarray:
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[first, second], matrix[second, first] = -np.sin(angle), np.sin(angle)
    return matrix
