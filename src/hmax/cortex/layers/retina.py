"""From decoded pixels to the light that the layers see."""

import numpy as np

from hmax.cortex.arrays import Array, like, namespace

#: The weights of red, green and blue in grey (ITU-R BT.601, as in MATLAB and Pillow).
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def intensities(images: Array) -> Array:
    """Decoded images as floats from 0 to 1."""
    xp = namespace(images)
    return xp.astype(images, xp.float32) / 255 if images.dtype == xp.uint8 else images


def grey(images: Array) -> Array:
    """Decoded images (B, H, W) or (B, H, W, 3) as grey levels (B, H, W) from 0 to 1."""
    light = intensities(images)
    return light if light.ndim == 3 else namespace(light).sum(light * like(LUMA, light), axis=-1)
