"""The parts that an image shares with an example, in the pixels of both."""

from typing import NamedTuple

import numpy as np

from hmax.association.parts.kernels import poses
from hmax.association.parts.matching import EX, EY, KIND, LOG, OWNER, QX, QY, VOTE, WIDTH
from hmax.cortex.parts.alignment import Agreement
from hmax.images.decode import decode
from hmax.memory.parts.evidence import PartEvidence
from hmax.memory.parts.search import LEAST_SUPPORT
from hmax.memory.parts.taught import read_foreground
from hmax.memory.storage.store import Store


class MatchedParts(NamedTuple):
    """The matches that agree on one pose, strongest first.

    Each has a row (x, y, width) in `ours`, in pixels of `image`, and one in `theirs`, in pixels of
    `example`. `keypoints` tells which are keypoints and not patches. `outline` (n, 2) is where the
    example's object lies in the image, and `agreement` how alike the two are there.
    """

    image: np.ndarray
    example: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray
    keypoints: np.ndarray
    votes: np.ndarray
    outline: np.ndarray
    agreement: Agreement | None


def matched_parts(store: Store, matched: PartEvidence, label: int) -> MatchedParts | None:
    """Those of a label's best pose, if it has one. Call this inside a transaction."""
    search, candidate = matched.search, matched.candidates.get(label)
    if candidate is None or matched.matches is None or not (template := search.template(candidate)):
        return None
    own = matched.matches[matched.matches[:, OWNER] == candidate.row]
    own = own[poses(own, LEAST_SUPPORT, False).members == 0]
    theirs = np.column_stack([own[:, [EX, EY]], own[:, WIDTH] / np.exp(own[:, LOG])])
    example_id = int(search.taught.examples.ids[candidate.row])
    example = read_foreground(store, example_id).crop(decode(store.image(example_id)))
    return MatchedParts(
        search.pixels,
        example,
        _in_pixels(own[:, [QX, QY, WIDTH]], search.pixels),
        _in_pixels(theirs, example),
        own[:, KIND] == 0,
        own[:, VOTE],
        _in_pixels(template.outline(candidate.pose, candidate.exact), search.pixels),
        search.compared(candidate).agreement,
    )


def _in_pixels(rows: np.ndarray, image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    return rows * (height * width) ** 0.5 + [(width - 1) / 2, (height - 1) / 2, 0][: rows.shape[1]]
