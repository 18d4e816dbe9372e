"""The pose on which the matches with one example agree: co-occurrence at the right distances.

A pose is a homography from the example's places to the query's. Each match proposes a similarity,
from the widths and angles of its two parts. The proposal with most support is then refined.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from typing import NamedTuple

import numpy as np

from .matching import COS, EX, EY, KIND, LOG, OURS, QX, QY, SIN, THEIRS, VOTE, WIDTH, Matches


class Tolerance(NamedTuple):
    """How far a match may be from a pose. Lengths are in the example's units.

    Against a proposal, its place may be off by `near` + `wide` · its width + `far` · its distance
    from the proposer, its log width by `scale` and its angle by `angle`. Against a refined pose,
    its place may be off by `exact` + `sharp` · its width, and at first by `lenient` times more.
    """

    near: float
    wide: float
    far: float
    scale: float
    angle: float
    exact: float
    sharp: float
    lenient: float


#: Those of keypoints, and of patches, whose places are only as exact as their grid.
TOLERANCES = np.array(
    [
        Tolerance(0.02, 0.1, 0.4, 0.8, 0.9, 0.015, 0.06, 5.0),
        Tolerance(0.12, 0.35, 0.25, 1.1, 1.2, 0.08, 0.4, 1.0),
    ],
    np.float32,
)
#: The matches of each kind that may propose.
PROPOSALS = 24
#: What is left of `lenient` in each round of refinement.
ROUNDS = (1.0, 0.6, 0.3, 0.14, 0.06, 0.0)
#: The ridge on the shift, the scale and turn, the shear and the perspective, two numbers each.
STIFFNESS = np.repeat([1e-3, 1.0, 5.0, 5.0], 2)


class Poses(NamedTuple):
    """For each pose, the row of its example, its matrix (3, 3), and the `support` of each kind.

    For each match, `members` is the pose that it supports, or −1.
    """

    owners: np.ndarray
    matrices: np.ndarray
    support: np.ndarray
    members: np.ndarray


def pose(matches: Matches) -> tuple[np.ndarray, np.ndarray]:
    """The pose of one example's matches, which come best first, and how well each agrees with it.

    Agreement runs from 0 to 1. It is the mean of that with the proposal and with the refined pose.
    """
    m, kinds = matches.T.astype(float), matches[:, KIND].astype(int)
    q, e, turns = m[QX] + 1j * m[QY], m[EX] + 1j * m[EY], m[COS] + 1j * m[SIN]
    t, width, logs, votes = Tolerance(*TOLERANCES[kinds].T), m[WIDTH], m[LOG], m[VOTE]

    def misfits(log: float, turn: complex) -> np.ndarray:
        return np.square([(logs - log) / t.scale, np.abs(turns - turn) / t.angle])

    def proposed_by(i: int) -> np.ndarray:
        s = np.exp(logs[i])
        reach = s * (t.near + t.far * np.abs(e - e[i])) + t.wide * width
        off = np.abs(s * turns[i] * (e - e[i]) - (q - q[i])) / reach
        return _once(np.maximum(1 - off**2 - misfits(logs[i], turns[i]).sum(axis=0), 0), matches)

    seeds = np.concatenate([np.flatnonzero(kinds == k)[:PROPOSALS] for k in (0, 1)])
    loose = tight = max(map(proposed_by, np.sort(seeds)), key=lambda agreeing: agreeing @ votes)
    log, turn, e0, q0 = (np.average(one, weights=loose * votes) for one in (logs, turns, e, q))
    turn /= np.abs(turn)
    similarity = np.exp(log) * turn
    x, u = e - e0, (q - q0) / similarity
    reach, alike = t.exact + t.sharp * width / np.exp(log), misfits(log, turn).max(axis=0) < 1
    # u·(1 + h₆·Re x + h₇·Im x) = x + (h₀ + ih₁) + (h₂ + ih₃)·x + (h₄ + ih₅)·x̄ is linear in h.
    terms = np.array([1 + 0 * x, 1j + 0 * x, x, 1j * x, x.conj(), 1j * x.conj()])
    terms = np.vstack([terms, -u * x.real, -u * x.imag])
    for share in ROUNDS:
        weighted = terms.conj() * tight * votes / reach**2
        h = np.linalg.solve(
            (weighted @ terms.T).real + np.diag(STIFFNESS), (weighted @ (u - x)).real
        )
        depth = np.maximum(1 + h[6] * x.real + h[7] * x.imag, 0.05)
        off = np.abs((x + h[:6] @ terms[:6]) / depth - u) / (reach * (1 + share * t.lenient))
        tight = _once(np.maximum(1 - off**4, 0) * alike, matches)
    return matrices(np.array([[*np.array([similarity, q0, e0]).view(float), *h]]))[0], (
        loose + tight
    ) / 2


def matrices(numbers: np.ndarray) -> np.ndarray:
    """(n, 3, 3) from rows of a similarity, the query's centre, the example's centre, and h."""
    a, b, qx, qy, ex, ey, *h = numbers.T
    zero, one = 0 * a, 0 * a + 1
    factors = [
        [[a, -b, qx], [b, a, qy], [zero, zero, one]],
        [[1 + h[2] + h[4], h[5] - h[3], h[0]], [h[5] + h[3], 1 + h[2] - h[4], h[1]], [*h[6:], one]],
        [[one, zero, -ex], [zero, one, -ey], [zero, zero, one]],
    ]
    placed, refined, centred = np.moveaxis(np.array(factors), -1, 1)
    return placed @ refined @ centred


def _once(agreement: np.ndarray, matches: Matches) -> np.ndarray:
    """Count each part once, on either side, so that a plain wall cannot outvote an object."""
    used: set[float] = set()
    for i in np.flatnonzero(agreement):
        pair = {matches[i, OURS], -1 - matches[i, THEIRS]}
        if used & pair:
            agreement[i] = 0
        else:
            used |= pair
    return agreement
