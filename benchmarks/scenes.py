"""Simulated scenes: COIL-100 objects cut out and pasted on Caltech-101's backgrounds."""

from pathlib import Path

import numpy as np
from composites import extent, paste, silhouette
from PIL import Image
from splits import split


def coil(data, validate):
    """(taught, tested). To `validate`, teach three of the taught views and test the fourth."""
    taught, tested = split(data, "coil100")
    if validate:
        tested = [pair for pair in taught if pair[0].stem.endswith("__180")]
        taught = [pair for pair in taught if pair not in tested]
    return taught, tested


def backgrounds(data, size):
    """The background photos, resized to (width, height)."""
    paths = sorted((Path(data) / "caltech101" / "BACKGROUND_Google").iterdir())
    return [np.array(Image.open(path).convert("RGB").resize(size)) for path in paths]


def scene(ground, views, rng, sizes=(96, 128, 160, 208)):
    """Paste three of the (path, label) `views` apart. Return the image and (label, box) pairs."""
    while True:
        edges = rng.choice(sizes, 3)
        corners = rng.integers(np.array(ground.shape[:2]) - edges[:, None])
        past = (corners[:, None] >= corners + edges[:, None]).any(axis=2)
        if np.count_nonzero(past | past.T) == 6:
            break
    truths = []
    for index, edge, (top, left) in zip(rng.permutation(len(views)), edges, corners, strict=False):
        path, label = views[index]
        view = np.array(Image.open(path).convert("RGB").resize((edge, edge)))
        ground = paste(view, ground, top, left)
        truths.append((label, extent(silhouette(view)) + np.tile([left, top], 2)))
    return ground, truths
