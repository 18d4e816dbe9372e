"""Match an image's parts with the taught ones, and let the matches vote for examples.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from hmax.association.hashing.inverted_file import ProbeParams
from hmax.base.jit import kernel

from .index import PartIndex
from .records import Parts, unpack_frame

#: A part's neighbours, and the most of them that may share a label.
NEIGHBOURS, PER_LABEL = 6, 3
#: A part of no relation is taken to lie within this many times the squared distance to the query's
#: nearest centre, and within this share of that to a part of a background.
CHANCE, BACKGROUND_SHARE = 1.5, 0.7
#: A weaker match is not worth its time.
LEAST_VOTE = 0.02
_GOLDEN = 0x4F1BBCDCBFA53E0B


class Matcher(NamedTuple):
    """How parts of one kind are matched, among about `budget` taught ones each.

    With d a match's squared distance and D that of a part of no relation, its vote is
    `scale` · ((D − d) / (D + `noise`))^`power`, times the weights of both parts.
    The power is 1 or 2.
    """

    budget: int
    noise: float
    power: int
    scale: float


#: Those of keypoints and of patches.
MATCHERS = Matcher(800, 180.0**2, 1, 2.0), Matcher(700, 20.0**2, 2, 3.0)


#: The columns of a match: its places in the query and in the example, its width in the query, the
#: log of the ratio of its widths, the cosine and sine of the turn between them, and its vote.
#: Then whole numbers: its kind, the query's part, the taught part, and the example's row.
QX, QY, EX, EY, WIDTH, LOG, COS, SIN, VOTE, KIND, OURS, THEIRS, OWNER = range(13)
#: Pairs of a query's part and a taught one, as float32 rows of those columns.
Matches: TypeAlias = np.ndarray
#: A taught part's number is a hash of its frame, below this. It tells apart those of one example.
NUMBERS = 2**16


def match(index: PartIndex, parts: Parts, kind: int, background: int | None) -> Matches:
    """The matches that are nearer than a part of no relation, such as the last neighbour.

    There is no ratio test, which fails when an object has several examples. `background` is the
    label of the examples that show no object.
    """
    budget, *numbers = MATCHERS[kind]
    rows, distances = index.search(parts.codes, ProbeParams(NEIGHBOURS, PER_LABEL, budget, CHANCE))
    nothing, labels = -1 if background is None else background, index.examples.labels
    return _votes(parts.frames, rows, distances, *index.rows, labels, nothing, kind, *numbers)


def joined(runs: Sequence[Matches]) -> Matches:
    """The matches of several sets of one image's parts, by example and then best first."""
    every, first, count = np.concatenate(runs), 0, 0
    for run in runs:
        every[first : first + len(run), OURS] += count
        first, count = first + len(run), count + (run[-1, OURS] + 1 if len(run) else 0)
    # Positive floats are ordered as their bits are. The place in the lowest bits breaks ties.
    votes = ~every[:, VOTE].view(np.uint32) >> 10
    keys = every[:, OWNER].astype(np.int64) << 40 | votes.astype(np.int64) << 18
    return every.take(np.sort(keys | np.arange(len(keys))) & 2**18 - 1, axis=0)


def shortlist(matches: Matches, count: int) -> Matches:
    """Of `joined` matches, those of each kind's `count` examples of greatest Σ vote²."""
    places = np.cumsum(np.diff(matches[:, OWNER], prepend=matches[:1, OWNER]) > 0)
    bins, size = 2 * places + matches[:, KIND].astype(np.intp), 2 * places.max(initial=0) + 2
    sums = np.bincount(bins, matches[:, VOTE] ** 2, size).reshape(-1, 2)
    least = np.sort(sums, axis=0)[-count:][0]
    return matches[((sums >= least) & (sums > 0)).any(axis=1)[places]]


@kernel
def _votes(
    frames: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
    owners: tuple[np.ndarray, np.ndarray],
    packed: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
    background: int,
    kind: int,
    noise: float,
    power: int,
    scale: float,
) -> Matches:
    out, count, older = np.empty((rows.size, OWNER + 1), np.float32), 0, len(owners[0])
    for i in range(len(rows)):
        unrelated, first = distances[i, -1], count
        for k in range(rows.shape[1] - 1):
            row = rows[i, k]
            if row < 0:
                break
            owner = owners[0][row] if row < older else owners[1][row - older]
            word = packed[0][row] if row < older else packed[1][row - older]
            if labels[owner] == background:
                unrelated = min(unrelated, BACKGROUND_SHARE * distances[i, k])
            x, y, log, angle, weight = unpack_frame(word)
            m, turn = out[count], frames[i, 3] - angle
            m[QX], m[QY], m[EX], m[EY], m[WIDTH] = frames[i, 0], frames[i, 1], x, y, frames[i, 2]
            m[LOG], m[COS], m[SIN] = np.log(frames[i, 2]) - log, np.cos(turn), np.sin(turn)
            m[VOTE], m[KIND], m[OURS], m[OWNER] = scale * frames[i, 4] * weight, kind, i, owner
            m[THEIRS] = ((word + kind) * _GOLDEN >> 48) & (NUMBERS - 1)
            count += 1
        last, count = count, first
        for j in range(first, last):
            gain = max(unrelated - distances[i, j - first], 0) / (unrelated + noise)
            out[j, VOTE] *= gain if power == 1 else gain * gain
            for column in range(OWNER + 1):
                out[count, column] = out[j, column]
            count += out[count, VOTE] > LEAST_VOTE
    return out[:count]
