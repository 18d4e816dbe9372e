"""Draw a dissimilarity matrix with its images along the edges."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from hmax.base.errors import ImageError
from hmax.base.figures import figure
from hmax.images.decode import decode
from hmax.images.pixels import in_colour

_MOST_THUMBNAILS = 40
_EDGE = 96  # of a thumbnail, in pixels


def draw_heat_map(
    file: Path,
    matrix: np.ndarray,
    images: Sequence[Path],
    title: str,
    unit: str,
    split: int | None = None,
) -> None:
    """Of many images an evenly spaced few are shown. Lines mark the `split` between two sets."""
    count = len(images)
    shown = min(count, _MOST_THUMBNAILS)
    thumbnails = [_thumbnail(images[int((k + 0.5) * count / shown)]) for k in range(shown)]
    margin = min(count / shown, count / 10)

    with figure(file, 10, 9) as drawing:
        axes = drawing.subplots()
        distinct = np.where(
            np.eye(count, dtype=bool), np.nan, matrix
        )  # zeros would waste the scale
        colours = axes.imshow(
            distinct.astype(np.float32), extent=(0, count, count, 0), cmap="viridis"
        )
        for k, thumbnail in enumerate(thumbnails):
            start, end = (k + 0.5) * count / shown + np.array([-0.47, 0.47]) * margin
            axes.imshow(thumbnail, extent=(start, end, -0.1 * margin, -1.04 * margin))
            axes.imshow(thumbnail, extent=(-1.04 * margin, -0.1 * margin, end, start))
        if split:
            axes.vlines(split, -1.1 * margin, count, color="black")
            axes.hlines(split, -1.1 * margin, count, color="black")
        axes.set(xlim=(-1.1 * margin, count), ylim=(count, -1.1 * margin))
        axes.set_title(f"{title}: {count:,} images")
        axes.set_axis_off()
        drawing.colorbar(colours, ax=axes, label=unit, shrink=0.7)


def _thumbnail(path: Path) -> np.ndarray:
    """The image on a white square, which stays empty if it cannot be read."""
    image = Image.new("RGB", (1, 1), "white")
    with suppress(ImageError):
        image = Image.fromarray(in_colour(decode(path, _EDGE)))
    image.thumbnail((_EDGE, _EDGE))  # never to less than a pixel, however long the image
    return np.asarray(ImageOps.pad(image, (max(image.size),) * 2, color="white"))
