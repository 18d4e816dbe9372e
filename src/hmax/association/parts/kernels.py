"""The tuned form of `pose`, for many examples and for repeats of one."""

import numpy as np

from hmax.base.jit import kernel, subkernel

from .matching import (
    COS,
    EX,
    EY,
    KIND,
    LOG,
    NUMBERS,
    OURS,
    OWNER,
    QX,
    QY,
    SIN,
    THEIRS,
    VOTE,
    WIDTH,
    Matches,
)
from .pose import PROPOSALS, ROUNDS, STIFFNESS, TOLERANCES, Poses, matrices

#: A match's tolerances, in the kernels' table, follow its columns up to its kind.
_NEAR, _WIDE, _FAR, _SCALE, _ANGLE, _EXACT, _SHARP, _LENIENT = range(KIND + 1, KIND + 9)
#: The most matches gone through for one example, which bounds the time for a tiled floor.
_MOST_WORK = 400_000


def poses(matches: Matches, least: float, repeats: bool) -> Poses:
    """The poses with a support of more than `least`, from `joined` matches.

    With `repeats`, an example's next pose comes from the parts that its last ones left over.
    """
    members, found = np.full(len(matches), -1), np.empty((len(matches), 17))
    count = _poses(matches, least, repeats, TOLERANCES, STIFFNESS, members, found)
    owners = found[:count, 16].astype(np.intp)
    return Poses(owners, matrices(found[:count, :14]), found[:count, 14:16], members)


@kernel
def _poses(
    matches: Matches,
    least: float,
    repeats: bool,
    tolerances: np.ndarray,
    stiffness: np.ndarray,
    members: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill rows of `found` with what `matrices` takes, the two supports and the owner."""
    size, count, parts, end = len(matches), 0, 0, 0
    for j in range(size):
        parts = max(parts, int(matches[j, OURS]) + 1)
    own, pairs = np.empty((_LENIENT + 1, size), np.float32), np.empty((3, size), np.int64)
    agreement, stamps = np.empty((2, size), np.float32), np.zeros(NUMBERS + parts + 1, np.int32)
    claimed = np.zeros(NUMBERS + parts, np.int32)
    while end < size:
        start, work = end, 0
        while end < size and matches[end, OWNER] == matches[start, OWNER]:
            end += 1
        while work < (_MOST_WORK if repeats else 1):
            n, total = 0, 0.0
            for j in range(start, end):
                part, kind = NUMBERS + int(matches[j, OURS]), int(matches[j, KIND])
                if claimed[part] != end:
                    for row in range(_LENIENT + 1):
                        own[row, n] = (
                            matches[j, row] if row < _NEAR else tolerances[kind, row - _NEAR]
                        )
                    pairs[0, n], pairs[1, n], pairs[2, n] = part, int(matches[j, THEIRS]), j
                    n, total = n + 1, total + matches[j, VOTE]
            if total <= least or _best_proposal(own, n, pairs, stamps, agreement) <= 0.8 * least:
                break
            out, work = found[count], work + n
            _refine(own, n, pairs, stamps, agreement, stiffness, out)
            out[14], out[15], out[16] = 0, 0, matches[start, OWNER]
            for j in range(n):
                out[14 + int(own[KIND, j])] += (
                    (agreement[0, j] + agreement[1, j]) * own[VOTE, j] / 2
                )
            if out[14] + out[15] <= least:
                break
            for j in range(n):
                if agreement[0, j] + agreement[1, j] > 0:
                    members[pairs[2, j]], claimed[pairs[0, j]] = count, end
            count += 1
            if count == size:
                return count
    return count


@subkernel
def _best_proposal(
    m: np.ndarray, n: int, pairs: np.ndarray, stamps: np.ndarray, agreement: np.ndarray
) -> np.float32:
    """Leave the agreement with the best proposal in both rows, and return its support."""
    best, keypoints, patches = np.float32(0), 0, 0
    loose, trial, one = agreement[0], agreement[1], np.float32(1)
    for i in range(n):
        keypoints, patches = keypoints + (m[KIND, i] == 0), patches + (m[KIND, i] == 1)
        if (patches if m[KIND, i] else keypoints) > PROPOSALS:
            continue
        qx, qy, ex, ey = m[QX, i], m[QY, i], m[EX, i], m[EY, i]
        log, cos, sin, s = m[LOG, i], m[COS, i], m[SIN, i], np.exp(m[LOG, i])
        bound = np.float32(0)
        for j in range(np.uintp(n)):
            x, y = s * (m[EX, j] - ex), s * (m[EY, j] - ey)
            dx, dy = cos * x - sin * y + qx - m[QX, j], sin * x + cos * y + qy - m[QY, j]
            reach = s * m[_NEAR, j] + m[_FAR, j] * np.sqrt(x * x + y * y)
            reach += m[_WIDE, j] * m[WIDTH, j]
            scale, dc, ds = (m[LOG, j] - log) / m[_SCALE, j], m[COS, j] - cos, m[SIN, j] - sin
            turn = (dc * dc + ds * ds) / (m[_ANGLE, j] * m[_ANGLE, j])
            trial[j] = one - (dx * dx + dy * dy) / (reach * reach) - scale * scale - turn
            bound += max(trial[j], np.float32(0)) * m[VOTE, j]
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
        whole += tight[j] * m[VOTE, j]
        for row in range(VOTE):
            mean[row] += tight[j] * m[VOTE, j] * m[row, j]
    for row in range(VOTE):
        mean[row] /= whole if row < COS else 1
    length, s = np.sqrt(mean[COS] * mean[COS] + mean[SIN] * mean[SIN]), np.exp(mean[LOG])
    cos, sin = mean[COS] / length, mean[SIN] / length
    out[0], out[1] = s * cos, s * sin
    for row in range(4):
        out[2 + row] = mean[row]
    for j in range(n):  # the table now holds u, x and the reach, which is 0 for a misfit
        dx, dy = (m[QX, j] - mean[QX]) / s, (m[QY, j] - mean[QY]) / s
        m[QX, j], m[QY, j] = cos * dx + sin * dy, cos * dy - sin * dx
        m[EX, j], m[EY, j] = m[EX, j] - mean[EX], m[EY, j] - mean[EY]
        m[_EXACT, j] += m[_SHARP, j] * m[WIDTH, j] / s
        turned = 2 - 2 * (cos * m[COS, j] + sin * m[SIN, j]) >= m[_ANGLE, j] * m[_ANGLE, j]
        m[_SHARP, j] = 0 if turned or abs(m[LOG, j] - mean[LOG]) >= m[_SCALE, j] else 1
    for share in ROUNDS:
        for row in range(8):
            for column in range(9):
                system[row, column] = stiffness[row] if row == column else 0
        for j in range(n):
            if tight[j] > 0:
                u, v, x, y = m[QX, j], m[QY, j], m[EX, j], m[EY, j]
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
                weight = tight[j] * m[VOTE, j] / (m[_EXACT, j] * m[_EXACT, j])
                for row in range(8):
                    a, b = weight * real[row], weight * imaginary[row]
                    for column in range(9):
                        system[row, column] += a * real[column] + b * imaginary[column]
        _solve(system, h)
        for j in range(n):
            x, y = m[EX, j], m[EY, j]
            depth = max(1 + h[6] * x + h[7] * y, 0.05)
            dx = (x * (1 + h[2] + h[4]) + y * (h[5] - h[3]) + h[0]) / depth - m[QX, j]
            dy = (y * (1 + h[2] - h[4]) + x * (h[5] + h[3]) + h[1]) / depth - m[QY, j]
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
            support += agreement[j] * m[VOTE, j]
        else:
            agreement[j] = 0
    return support
