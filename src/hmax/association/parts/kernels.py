"""The tuned form of `pose`, for many examples and for repeats of one."""

import numpy as np

from hmax.association.parts.matching import Matches
from hmax.association.parts.pose import PROPOSALS, ROUNDS, STIFFNESS, TOLERANCES, Poses, matrices
from hmax.base.jit import kernel, subkernel

#: The rows of the table of matches. A tolerance's numbers follow from `_NEAR` on.
_QX, _QY, _EX, _EY, _WIDTH, _LOG, _COS, _SIN, _VOTE, _KIND, _NEAR = range(11)
_WIDE, _FAR, _SCALE, _ANGLE, _EXACT, _SHARP, _LENIENT = range(_NEAR + 1, _NEAR + 8)
#: The most matches gone through for one example, which bounds the time for a tiled floor.
_MOST_WORK = 400_000


def poses(matches: Matches, least: float, repeats: bool) -> Poses:
    """The poses with a support of at least `least`. `matches` are by example, then best first.

    With `repeats`, an example's next pose comes from the parts that its last ones left over.
    """
    ours, theirs = matches.ours.T, matches.theirs.T
    turns, logs = ours[3] - theirs[3], np.log(ours[2] / theirs[2])
    rows = *ours[:2], *theirs[:2], ours[2], logs, np.cos(turns), np.sin(turns), matches.votes
    table = np.vstack([*rows, matches.kinds, TOLERANCES.T[:, matches.kinds]], dtype=np.float32)
    keys = np.concatenate([-1 - matches.parts, 2 * matches.rows.astype(np.int64) + matches.kinds])
    ids = np.unique(keys, return_inverse=True)[1].reshape(2, -1)
    starts = np.flatnonzero(np.diff(matches.owners, prepend=-1, append=-1))
    members, found = np.full(len(logs), -1), np.empty((len(logs), 17))
    count = _poses(
        np.ascontiguousarray(table), ids, starts, least, repeats, STIFFNESS, members, found
    )
    owners = matches.owners[found[:count, 16].astype(np.intp)]
    return Poses(owners, matrices(found[:count, :14]), found[:count, 14:16], members)


@kernel
def _poses(
    table: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    least: float,
    repeats: bool,
    stiffness: np.ndarray,
    members: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill rows of `found` with what `matrices` takes, the two supports and a match's place."""
    size, count = table.shape[1], 0
    own, pairs = np.empty((len(table), size), np.float32), np.empty((3, size), np.int64)
    agreement, stamps = np.empty((2, size), np.float32), np.zeros(2 * size + 1, np.int64)
    claimed = np.zeros(2 * size, np.int64)
    for example in range(len(starts) - 1):
        work = 0
        while work < (_MOST_WORK if repeats else 1) and count < size:
            n, total = 0, 0.0
            for j in range(starts[example], starts[example + 1]):
                if claimed[ids[0, j]] != example + 1:
                    for row in range(len(table)):
                        own[row, n] = table[row, j]
                    pairs[0, n], pairs[1, n], pairs[2, n] = ids[0, j], ids[1, j], j
                    n, total = n + 1, total + table[_VOTE, j]
            if total <= least or _best_proposal(own, n, pairs, stamps, agreement) <= 0.8 * least:
                break
            out, work = found[count], work + n
            _refine(own, n, pairs, stamps, agreement, stiffness, out)
            out[14], out[15], out[16] = 0, 0, starts[example]
            for j in range(n):
                out[14 + int(own[_KIND, j])] += (
                    (agreement[0, j] + agreement[1, j]) * own[_VOTE, j] / 2
                )
            if out[14] + out[15] <= least:
                break
            for j in range(n):
                if agreement[0, j] + agreement[1, j] > 0:
                    members[pairs[2, j]], claimed[pairs[0, j]] = count, example + 1
            count += 1
    return count


@subkernel
def _best_proposal(
    m: np.ndarray, n: int, pairs: np.ndarray, stamps: np.ndarray, agreement: np.ndarray
) -> np.float32:
    """Leave the agreement with the best proposal in both rows, and return its support."""
    best, keypoints, patches = np.float32(0), 0, 0
    loose, trial, one = agreement[0], agreement[1], np.float32(1)
    for i in range(n):
        keypoints, patches = keypoints + (m[_KIND, i] == 0), patches + (m[_KIND, i] == 1)
        if (patches if m[_KIND, i] else keypoints) > PROPOSALS:
            continue
        qx, qy, ex, ey = m[_QX, i], m[_QY, i], m[_EX, i], m[_EY, i]
        log, cos, sin, s = m[_LOG, i], m[_COS, i], m[_SIN, i], np.exp(m[_LOG, i])
        bound = np.float32(0)
        for j in range(np.uintp(n)):
            x, y = s * (m[_EX, j] - ex), s * (m[_EY, j] - ey)
            dx, dy = cos * x - sin * y + qx - m[_QX, j], sin * x + cos * y + qy - m[_QY, j]
            reach = s * m[_NEAR, j] + m[_FAR, j] * np.sqrt(x * x + y * y)
            reach += m[_WIDE, j] * m[_WIDTH, j]
            scale, dc, ds = (m[_LOG, j] - log) / m[_SCALE, j], m[_COS, j] - cos, m[_SIN, j] - sin
            turn = (dc * dc + ds * ds) / (m[_ANGLE, j] * m[_ANGLE, j])
            trial[j] = one - (dx * dx + dy * dy) / (reach * reach) - scale * scale - turn
            bound += max(trial[j], np.float32(0)) * m[_VOTE, j]
        support = _once(m, n, pairs, stamps, trial) if bound > best else bound
        if support > best:
            best = support
            for j in range(np.uintp(n)):
                loose[j] = trial[j]
    for j in range(np.uintp(n)):
        trial[j] = loose[j]
    return best


@subkernel
def _refine(
    m: np.ndarray,
    n: int,
    pairs: np.ndarray,
    stamps: np.ndarray,
    agreement: np.ndarray,
    stiffness: np.ndarray,
    out: np.ndarray,
) -> None:
    """Leave the agreement with the refined pose in the second row, and its numbers in `out`."""
    space, tight, whole = np.zeros((11, 9)), agreement[1], 0.0
    system, real, imaginary, mean, h = space[:8], space[8], space[9], space[10], out[6:]
    for j in range(n):
        whole += tight[j] * m[_VOTE, j]
        for row in range(_VOTE):
            mean[row] += tight[j] * m[_VOTE, j] * m[row, j]
    for row in range(_VOTE):
        mean[row] /= whole if row < _COS else 1
    length, s = np.sqrt(mean[_COS] * mean[_COS] + mean[_SIN] * mean[_SIN]), np.exp(mean[_LOG])
    cos, sin = mean[_COS] / length, mean[_SIN] / length
    out[0], out[1] = s * cos, s * sin
    for row in range(4):
        out[2 + row] = mean[row]
    for j in range(n):  # the table now holds u, x and the reach, which is 0 for a misfit
        dx, dy = (m[_QX, j] - mean[_QX]) / s, (m[_QY, j] - mean[_QY]) / s
        m[_QX, j], m[_QY, j] = cos * dx + sin * dy, cos * dy - sin * dx
        m[_EX, j], m[_EY, j] = m[_EX, j] - mean[_EX], m[_EY, j] - mean[_EY]
        m[_EXACT, j] += m[_SHARP, j] * m[_WIDTH, j] / s
        turned = 2 - 2 * (cos * m[_COS, j] + sin * m[_SIN, j]) >= m[_ANGLE, j] * m[_ANGLE, j]
        m[_SHARP, j] = 0 if turned or abs(m[_LOG, j] - mean[_LOG]) >= m[_SCALE, j] else 1
    for share in ROUNDS:
        for row in range(8):
            for column in range(9):
                system[row, column] = stiffness[row] if row == column else 0
        for j in range(n):
            if tight[j] > 0:
                u, v, x, y = m[_QX, j], m[_QY, j], m[_EX, j], m[_EY, j]
                real[0], real[2], real[3], real[4], real[5] = 1, x, -y, x, y
                imaginary[1], imaginary[2], imaginary[3], imaginary[4], imaginary[5] = (
                    1,
                    y,
                    x,
                    -y,
                    x,
                )
                real[6], real[7], real[8] = -u * x, -u * y, u - x
                imaginary[6], imaginary[7], imaginary[8] = -v * x, -v * y, v - y
                weight = tight[j] * m[_VOTE, j] / (m[_EXACT, j] * m[_EXACT, j])
                for row in range(8):
                    a, b = weight * real[row], weight * imaginary[row]
                    for column in range(9):
                        system[row, column] += a * real[column] + b * imaginary[column]
        _solve(system, h)
        for j in range(n):
            x, y = m[_EX, j], m[_EY, j]
            depth = max(1 + h[6] * x + h[7] * y, 0.05)
            dx = (x * (1 + h[2] + h[4]) + y * (h[5] - h[3]) + h[0]) / depth - m[_QX, j]
            dy = (y * (1 + h[2] - h[4]) + x * (h[5] + h[3]) + h[1]) / depth - m[_QY, j]
            reach = m[_EXACT, j] * (1 + share * m[_LENIENT, j])
            off = (dx * dx + dy * dy) / (reach * reach)
            tight[j] = (1 - off * off) * m[_SHARP, j]
        _once(m, n, pairs, stamps, tight)


@subkernel
def _solve(system: np.ndarray, out: np.ndarray) -> None:
    """Gauss-Jordan on a positive definite matrix, beside which stands the right-hand side."""
    size = len(system)
    for pivot in range(size):
        for row in range(size):
            factor = 0.0 if row == pivot else system[row, pivot] / system[pivot, pivot]
            for column in range(pivot, size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        out[row] = system[row, size] / system[row, row]


@subkernel
def _once(
    m: np.ndarray, n: int, pairs: np.ndarray, stamps: np.ndarray, agreement: np.ndarray
) -> np.float32:
    """Zero what is negative or counts a part again, and return the support."""
    stamps[-1] += 1
    support, stamp = np.float32(0), stamps[-1]
    for j in range(n):
        if agreement[j] > 0 and stamps[pairs[0, j]] != stamp and stamps[pairs[1, j]] != stamp:
            stamps[pairs[0, j]] = stamps[pairs[1, j]] = stamp
            support += agreement[j] * m[_VOTE, j]
        else:
            agreement[j] = 0
    return support
