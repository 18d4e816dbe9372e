"""Find every taught object in a scene.

The numbers were chosen on the tuning half of the real photos; see docs/parts.md.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hmax.association.parts.kernels import poses
from hmax.association.parts.matching import joined
from hmax.cortex.parts.template import zoom_of
from hmax.memory.parts.scoring import presence
from hmax.memory.parts.search import EXACT, Candidate, PartSearch

#: An image of more pixels is searched at up to `MOST_EFFORT` times the usual area.
LARGE, MOST_EFFORT = 800 * 600, 2
#: The short edge past which more pixels add nothing to that.
SCENE_EDGE = 720
#: The support that a pose needs.
LEAST_SUPPORT = 0.7
#: A pose is a second reading of a stronger object if that covers this share of it: where its
#: keypoints have no support, and where they make it exact.
COVERED = 0.25, 0.5
#: It is still compared with the image if it has this share of the other's support.
RIVAL = 0.3
#: Something else in front of an object has at most this share of its area, is exact, and has
#: these log odds.
_IN_FRONT, _SURE = 0.4, 6.0
#: An example is given up after so many poses in a row that the image does not bear out.
_MISSES = 3
#: The temperature at which the detections of one label in one place are pooled.
_POOLING = 2.5
#: Points spread evenly over a square, no two in one row or column.
_LATTICE = (np.arange(144)[:, None] * [1, 89] % 144 + 0.5) / 144


class Detection(NamedTuple):
    """A compared candidate, its `outline` (n, 2) in fractions of the scene, and its `log_odds`."""

    candidate: Candidate
    label: int
    outline: np.ndarray
    log_odds: float

    @property
    def box(self) -> np.ndarray:
        """(left, top, right, bottom) round the outline, within the scene."""
        return np.concatenate([self.outline.min(axis=0), self.outline.max(axis=0)]).clip(0, 1)


class Found(NamedTuple):
    """An example's id, a score, and a box (left, top, right, bottom) in pixels."""

    example_id: int
    score: float
    box: list[int]


def effort_for(size: tuple[int, int]) -> float:
    """How many times the usual area and number of parts a scene of some size is given."""
    return min(max(size[0] * size[1] / LARGE, 1), MOST_EFFORT)


def locate(search: PartSearch, size: tuple[int, int]) -> list[Found]:
    """The objects in a scene that had `size` before it was reduced, best first."""
    found, ids = [], search.taught.examples.ids
    for group in non_max_suppression(detections(search)) if search.scales.usable else ():
        score, box = pooled(group)
        left, top, right, bottom = edges = np.rint(box * (size * 2)).astype(int).tolist()
        if right > left and bottom > top:
            found.append(Found(int(ids[group[0].candidate.row]), score, edges))
    return sorted(found, key=lambda one: -one.score)


def detections(search: PartSearch) -> list[Detection]:
    """Compare the poses with the image, best supported first, but for those already explained."""
    found = poses(joined(search.scene_runs), LEAST_SUPPORT, repeats=True)
    supports, zooms = found.support.sum(axis=1), np.array([*map(zoom_of, found.matrices)])
    centres = found.matrices[:, :2, 2] / found.matrices[:, 2:, 2] / search.scales.size + 0.5
    seen, misses, explained = list[Detection](), Counter[int](), np.zeros(len(supports), bool)
    for i in np.argsort(-supports, kind="stable"):
        candidate = Candidate(int(found.owners[i]), found.matrices[i], found.support[i])
        if explained[i] or misses[candidate.row] == _MISSES:
            continue
        candidate, template = search.compared(candidate), search.template(candidate)
        if template is None or candidate.agreement is None:
            continue
        outline = template.outline(candidate.pose, candidate.exact) / search.scales.size + 0.5
        log_odds = presence(candidate.support, candidate.agreement)
        label = int(search.taught.examples.labels[candidate.row])
        seen.append(Detection(candidate, label, outline, log_odds))
        misses[candidate.row] = (misses[candidate.row] + 1) * (log_odds < -2)
        if log_odds > 2:
            in_front = (zooms**2 < _IN_FRONT * zooms[i] ** 2) & (found.support[:, 0] > EXACT)
            explained |= (supports < RIVAL * supports[i]) & _within(outline, centres) & ~in_front
    return seen


def non_max_suppression(seen: list[Detection]) -> list[list[Detection]]:
    """Each object's best detection, followed by the weaker ones that it covers."""
    groups: list[list[Detection]] = []
    boxes = np.empty((len(seen), 4))
    for one in sorted((one for one in seen if one.log_odds > -4), key=lambda one: -one.log_odds):
        box, others = one.box, boxes[: len(groups)]
        touching = np.flatnonzero(((box[:2] < others[:, 2:]) & (others[:, :2] < box[2:])).all(1))
        if group := next((groups[i] for i in touching if _covers(groups[i][0], one)), None):
            group.append(one)
        else:
            boxes[len(groups)] = box
            groups.append([one])
    return groups


def pooled(group: list[Detection]) -> tuple[float, np.ndarray]:
    """A group's score and box. The best label's detections add up, and the next label competes."""
    best = group[0]
    own = [one for one in group if one.label == best.label]
    weights = np.exp([(one.log_odds - best.log_odds) / _POOLING for one in own])
    rival = max((one.log_odds for one in group if one.label != best.label), default=-np.inf)
    log_odds = best.log_odds + np.log(weights.sum()) - np.logaddexp(0, rival)
    box = np.average([one.box for one in own], axis=0, weights=weights)
    return float(0.5 + 0.5 * np.tanh(log_odds / 2)), box


def _covers(strong: Detection, weak: Detection) -> bool:
    keypoints = weak.candidate.support[0]
    small, large = sorted(zoom_of(one.candidate.pose) ** 2 for one in (strong, weak))
    if (
        weak.label != strong.label
        and weak.candidate.exact
        and weak.log_odds > _SURE
        and small < _IN_FRONT * large
    ):
        return False
    return (
        _share(weak, strong) > np.interp(keypoints, (0, EXACT), COVERED)
        or _share(strong, weak) > 0.7
    )


def _share(one: Detection, other: Detection) -> float:
    """How much of one outline lies within the other."""
    low = one.outline.min(axis=0)
    points = low + _LATTICE * (one.outline.max(axis=0) - low)
    own = _within(one.outline, points)
    return np.count_nonzero(own & _within(other.outline, points)) / (own.sum() or 1)


def _within(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points lie in a convex polygon whose corners run from the x axis towards the y axis."""
    sides, offsets = np.diff(polygon, axis=0, append=polygon[:1]), points[:, None] - polygon
    return (sides[:, 0] * offsets[..., 1] >= sides[:, 1] * offsets[..., 0]).all(axis=1)
