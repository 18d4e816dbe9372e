"""From a part's values to its code of 32 bytes, by a dictionary learned from synthetic images.

For each kind of part, a dictionary has the `mean` and the `axes` of the C1 patches, and the
`centres` and `offsets` by which codes are hashed.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hmax.cortex.network import Dictionary

from . import detect
from .scales import Scales
from .windows import PATCH

#: The dictionary that `synthetic_dictionary` learns.
SHIPPED = Path(__file__).with_name("parts.npz")
KINDS = KEYPOINTS, PATCHES = "keypoints", "patches"
LENGTH = 32
#: The length of a keypoint's code, and the usual length of the shape in a patch's.
KEYPOINT_NORM, PATCH_NORM = 180, 50
#: The weights of a patch's extras, against its shape.
EXTRA_WEIGHTS = np.asarray([2.0] * detect.COLOURS + [0.6, 0.3, 0.3], np.float32)
#: Each axis is divided by this power of its variance.
WHITENING = 0.3


def encode(kind: str, described: detect.Described, dictionary: Dictionary) -> np.ndarray:
    """The codes (n, LENGTH), as int8."""
    values = (described.c1 - dictionary[f"{kind} mean"]) @ dictionary[f"{kind} axes"]
    if kind == KEYPOINTS:
        values *= KEYPOINT_NORM / np.sqrt(np.vecdot(values, values) + 1e-12)[:, None]
    else:
        values = PATCH_NORM * np.hstack([values, described.extras * EXTRA_WEIGHTS])
    return np.rint(values).clip(-127, 127).astype(np.int8)


def is_sound(dictionary: Dictionary) -> bool:
    """Whether a stored dictionary has the arrays that kernels, which check no index, expect."""
    expected: dict[str, tuple[type, tuple[int, ...]]] = {}
    for kind, extras in zip(KINDS, (0, detect.EXTRAS), strict=True):
        expected[f"{kind} mean"] = np.float32, (PATCH,)
        expected[f"{kind} axes"] = np.float32, (PATCH, LENGTH - extras)
        expected[f"{kind} centres"] = expected[f"{kind} offsets"] = np.int8, (256, LENGTH)
    return expected == {name: (array.dtype, array.shape) for name, array in dictionary.items()}


def synthetic_dictionary(
    quantizer: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> Dictionary:
    """Learn from 160 synthetic scenes. `quantizer` gives the centres and offsets of some codes."""
    from hmax.images.synthetic import dead_leaves

    scenes = [Scales(dead_leaves(i, 0, 256, tint=(1 + i % 8) / 24), 360) for i in range(160)]
    samples = {
        KEYPOINTS: [detect.keypoints(scene, 600) for scene in scenes],
        PATCHES: [detect.patches(scene, 1200, range(1, 7)) for scene in scenes],
    }
    dictionary: dict[str, np.ndarray] = {}
    for kind, sample in samples.items():
        described = detect.Described(*map(np.concatenate, zip(*sample, strict=True)))
        variances, axes = np.linalg.eigh(np.cov(described.c1.T))
        kept = slice(None, described.extras.shape[1] - LENGTH - 1, -1)
        gains = variances[kept] ** -WHITENING
        gains /= np.sqrt(variances[kept] @ gains**2)
        dictionary[f"{kind} mean"] = described.c1.mean(axis=0)
        dictionary[f"{kind} axes"] = (axes[:, kept] * gains).astype(np.float32, order="C")
        hashes = quantizer(encode(kind, described, dictionary))
        dictionary[f"{kind} centres"], dictionary[f"{kind} offsets"] = hashes
    return dictionary
