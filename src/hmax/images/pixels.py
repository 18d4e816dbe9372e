"""Bring arrays of any type to one form: (H, W) or (H, W, 3), uint8 or float32 from 0 to 1."""

import numpy as np
from PIL import Image

from hmax.base.errors import ImageError
from hmax.base.limits import MAX_ASPECT_RATIO, MAX_PIXELS

_ROUNDING = 1e-3  # how far arithmetic may have pushed a value past its range or off its level


def check_size(width: int, height: int) -> None:
    """Raise `ImageError` for an image that is empty or past the limits."""
    if min(width, height) < 1:
        raise ImageError(f"The image of {width}×{height} pixels is empty.")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"The image of {width}×{height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; make it smaller."
        )
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise ImageError(
            f"The image of {width}×{height} pixels is over {MAX_ASPECT_RATIO} times "
            "as long as it is wide; crop it."
        )


def check_axes(array: np.ndarray) -> None:
    """Raise `ImageError` unless `array` is one image within the limits, with channels last."""
    if array.ndim == 3 and array.shape[2] > 4 and array.shape[0] <= 4:
        raise ImageError(
            f"An array of shape {array.shape} has its channels first, or holds several images; "
            "move channels last with np.moveaxis(image, 0, -1), or pass a list of images."
        )
    if array.ndim != 2 and not (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        raise ImageError(
            f"An array of shape {array.shape} is not one image; "
            "pass (height, width) or (height, width, channels), or a list of those."
        )
    check_size(array.shape[1], array.shape[0])


def from_array(array: np.ndarray) -> np.ndarray:
    """A user's array as uint8, or as float32 from 0 to 1. Its type must tell its range."""
    if array.dtype == np.uint8:
        return array
    if array.dtype == bool:
        return array.astype(np.uint8) * np.uint8(255)
    if array.dtype.kind == "u" and array.itemsize == 2:
        return _narrowest(array / np.float32(65535))
    if array.dtype.kind != "f":
        raise ImageError(
            f"An array of {array.dtype} does not tell which value is white; "
            "pass uint8, uint16, or floats from 0 to 1."
        )
    low, high = _extent(array)
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise ImageError(
            f"An array of floats from {low:.4g} to {high:.4g} does not tell which value is white; "
            "scale it to the range 0 to 1, or pass uint8."
        )
    return _narrowest(np.clip(array, 0, 1).astype(np.float32, copy=False))


def from_measurements(values: np.ndarray) -> np.ndarray:
    """The samples of a signed, 32-bit or float file, which has no white, brought within 0 to 1.

    Values from 0 to 1 stay as they are, and whole numbers from 0 to 255 are 8-bit levels.
    Any other range is shrunk just enough to fit, so nothing is clipped.
    """
    low, high = _extent(values)
    if low >= 0 and 1 < high <= 255 and np.array_equal(values, np.rint(values)):
        return values.astype(np.uint8)
    low, high = min(low, 0), max(high, 1)
    return from_array((values.astype(np.float64) - low) / (high - low))


def ground_of(pixels: np.ndarray) -> int:
    """What to lay float pixels (H, W, 2) or (H, W, 4) on: 1 for white, or 0 for black if they are
    partly transparent and what shows is mostly white itself."""
    alpha, white = pixels[..., -1], pixels[..., :-1].min(axis=2) >= 0.9
    return int(alpha.mean() > 0.9 or (alpha * white).sum() <= 0.75 * alpha.sum())


def flatten(pixels: np.ndarray) -> np.ndarray:
    """Lay float pixels (H, W, 2) or (H, W, 4) on their ground, by their last channel."""
    alpha = pixels[..., -1:]
    flat = pixels[..., :-1] * alpha + (1 - alpha) * ground_of(pixels)
    return flat[..., 0] if flat.shape[2] == 1 else flat


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    """A decoded image in 8 bits, to show or to store."""
    return pixels if pixels.dtype == np.uint8 else np.rint(pixels * 255).astype(np.uint8)


def exposed(pixels: np.ndarray) -> np.ndarray:
    """A decoded image, brightened if it is deep and uses under half of its range, as the 12 bits
    of a camera do in a file of 16."""
    dark = pixels.dtype != np.uint8 and 0 < (most := pixels.max()) < 0.5
    return pixels / most if dark else pixels


def in_colour(pixels: np.ndarray) -> np.ndarray:
    """A decoded image as uint8 (H, W, 3)."""
    return np.array(Image.fromarray(to_uint8(pixels)).convert("RGB"))


def is_featureless(pixels: np.ndarray) -> bool:
    """Whether a decoded image is blank or noise: its neighbouring pixels are hardly correlated."""
    a = np.atleast_3d(pixels).astype(np.float64)
    a -= a.mean(axis=(0, 1))
    along = max(np.vdot(a[1:], a[:-1]), np.vdot(a[:, 1:], a[:, :-1]))
    return bool(along <= 0.25 * np.vdot(a, a) or np.abs(a).max() < 1e-6)


def _extent(array: np.ndarray) -> tuple[float, float]:
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise ImageError("The image holds NaN or infinite values; replace them with numbers.")
    return low, high


def _narrowest(pixels: np.ndarray) -> np.ndarray:
    """Floats that hold only 8-bit levels, as uint8: the same picture then takes the same path."""
    for part in (pixels[len(pixels) // 2], pixels):  # one row settles it for most deep images
        scaled = part * 255
        levels = np.rint(scaled)
        scaled -= levels
        if max(scaled.max(), -scaled.min()) > _ROUNDING:
            return pixels
    return levels.astype(np.uint8)
