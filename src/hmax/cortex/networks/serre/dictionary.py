"""A patch set: dense windows of C1, in groups of one size. It is the classic model's dictionary."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hmax.base.errors import HmaxError
from hmax.base.parallel import ordered_map
from hmax.cortex.arrays import pad
from hmax.cortex.network import MOST_IMAGES, Dictionary

ORIENTATIONS = (90.0, -45.0, 0.0, 45.0)
LARGEST_PATCH = 64


def patch_set(groups: Iterable[np.ndarray]) -> Dictionary:
    """Make a dictionary of arrays (K, 4, n, n). Those of one size are joined in the order given."""
    by_size: dict[int, list[np.ndarray]] = {}
    for patches in sorted(groups, key=lambda patches: patches.shape[-1]):
        by_size.setdefault(patches.shape[-1], []).append(patches)
    return {f"patches{n}": np.concatenate(same).astype("f4", "C") for n, same in by_size.items()}


def patch_groups(dictionary: Dictionary) -> list[np.ndarray]:
    """The arrays (K, 4, n, n) of a patch set, smallest n first."""
    return sorted(dictionary.values(), key=lambda patches: patches.shape[-1])


def check_patch_set(dictionary: Dictionary) -> None:
    """Raise `HmaxError` unless `dictionary` is a sound patch set."""
    if not dictionary:
        raise HmaxError("The dictionary holds no patches; make one with `hmax dictionary`.")
    for name, patches in dictionary.items():
        size = patches.shape[-1] if patches.ndim else 0
        if name != f"patches{size}" or patches.shape[1:] != (len(ORIENTATIONS), size, size):
            raise HmaxError(
                f"The dictionary holds {name!r}, shaped {patches.shape}, which is not part of a "
                "patch set; use a dictionary with the preset that it was made for."
            )
        if not patches.size or size > LARGEST_PATCH:
            raise HmaxError(
                f"The dictionary holds {len(patches)} patches of size {size}; "
                f"give at least one, of a size from 1 to {LARGEST_PATCH}."
            )
        if patches.dtype != np.float32 or not np.abs(patches).max() <= 1e6:
            raise HmaxError(
                f"The patches of size {size} are not all float32 C1 responses (their largest "
                f"value is {patches.max()}); sample the patch set again."
            )


def sample_patches(
    images: Sequence[np.ndarray],
    look: Callable[[np.ndarray], np.ndarray],
    counts: dict[int, int],
    seed: int,
) -> Dictionary:
    """Cut `counts[n]` patches of each size n, evenly from the images, at random places.

    `look` gives the C1 map (4, h, w) of an image. A map smaller than a patch is padded with
    zeros, as S2 would see it.
    """
    if not len(images):
        raise HmaxError("A patch set is cut from images, and none was given.")
    rng = np.random.default_rng(seed)
    sizes = rng.permutation(np.repeat(list(counts), list(counts.values())))
    sources = np.sort(rng.permutation(len(images))[: min(len(sizes), MOST_IMAGES)])
    patches = []
    for turn, whole in enumerate(ordered_map(lambda i: look(images[i]), sources.tolist())):
        for n in sizes[turn :: len(sources)]:
            margin = max(0, n - min(whole.shape[1:]) + 1) // 2
            padded = pad(whole, margin, margin) if margin else whole
            top, left = rng.integers(np.array(padded.shape[1:]) - n + 1)
            patches.append(padded[None, :, top : top + n, left : left + n].copy())
    return patch_set(patches)
