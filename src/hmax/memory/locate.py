"""Find every taught object in a scene."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hmax.association.parts.kernels import poses
from hmax.association.parts.matching import Matches
from hmax.cortex.parts import detect
from hmax.cortex.parts.dictionary import KEYPOINTS, PATCHES
from hmax.cortex.parts.template import project, zoom_of
from hmax.memory.part_search import Candidate, PartSearch
from hmax.memory.scoring import presence

#: A scene's keypoints and patches, and those at twice the resolution in a frame of 640×480.
#: A larger frame gets more of the latter, up to `_MOST_FRAMES` times as many.
COUNTS = {"keypoints": 800, "patches": 1000, "fine keypoints": 800, "fine patches": 1200}
_FRAME, _MOST_FRAMES = 640 * 480, 4
#: The support that a pose needs.
LEAST_SUPPORT = 0.6
#: A pose is a second reading of a stronger object if that covers this share of it.
COVERED = 0.5
#: It is still compared with the image if it has this share of the other's support.
RIVAL = 0.3
#: Something else in front of an object is at most this share of its area, and has these log odds.
_IN_FRONT, _SURE = 0.4, 6.0
#: An example is given up after so many poses in a row that the image does not bear out.
_MISSES = 3


class Sighting(NamedTuple):
    """A compared candidate, its `outline` (n, 2) in the scene's units, and its `log_odds`."""

    candidate: Candidate
    label: int
    outline: np.ndarray
    log_odds: float


class Found(NamedTuple):
    """An example's id, a score, and a box (left, top, right, bottom) in pixels."""

    example_id: int
    score: float
    box: list[int]


def locate(search: PartSearch, size: tuple[int, int]) -> list[Found]:
    """The objects in a scene, best first. It had `size` before it was reduced.

    A score allows for the other labels that could be read in the same place.
    """
    if not search.scales.usable:
        return []
    found = []
    for best, *others in grouped(sightings(search, size)):
        rivals = [one.log_odds for one in others if one.label != best.label]
        score = np.exp(
            best.log_odds - np.logaddexp.reduce([0, best.log_odds, max(rivals, default=-99)])
        )
        box, ids = box_of(best, search, size), search.taught.examples.ids
        if box[2] > box[0] and box[3] > box[1]:
            found.append(Found(int(ids[best.candidate.row]), float(score), box))
    return sorted(found, key=lambda one: -one.score)


def box_of(sighting: Sighting, search: PartSearch, size: tuple[int, int]) -> list[int]:
    """The box round a sighting's outline, within an image of `size`."""
    corners = np.rint(np.clip(sighting.outline / search.scales.size + 0.5, 0, 1) * size).astype(int)
    return [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]


def sightings(search: PartSearch, size: tuple[int, int]) -> list[Sighting]:
    """Compare the poses with the image, best supported first, but for those already explained."""
    found = poses(_matches(search, size), LEAST_SUPPORT, repeats=True)
    supports, labels = found.support.sum(axis=1), search.taught.examples.labels
    seen, misses = list[Sighting](), Counter[int]()
    centres = found.matrices[:, :2, 2] / found.matrices[:, 2:, 2]
    zooms, explained = np.array([*map(zoom_of, found.matrices)]), np.zeros(len(supports), bool)
    for i in np.argsort(-supports, kind="stable"):
        candidate = Candidate(int(found.owners[i]), found.matrices[i], found.support[i])
        if explained[i] or misses[candidate.row] == _MISSES:
            continue
        candidate, template = search.compared(candidate), search.template(candidate)
        if template is None or candidate.agreement is None:
            continue
        outline = project(candidate.pose, template.outline)
        log_odds = presence(candidate.support, candidate.agreement, zooms[i])
        seen.append(Sighting(candidate, int(labels[candidate.row]), outline, log_odds))
        misses[candidate.row] = (misses[candidate.row] + 1) * (log_odds < -2)
        if log_odds > 2:
            in_front = (zooms**2 < _IN_FRONT * zooms[i] ** 2) & (found.support[:, 0] > _SURE)
            explained |= (supports < RIVAL * supports[i]) & _within(outline, centres) & ~in_front
    return seen


def grouped(seen: list[Sighting]) -> list[list[Sighting]]:
    """Each object's best sighting, followed by the weaker ones that it covers."""
    groups: list[list[Sighting]] = []
    for one in sorted((one for one in seen if one.log_odds > -4), key=lambda one: -one.log_odds):
        centre = one.outline.mean(axis=0)
        points = centre + np.vstack([(one.outline - centre) * share for share in (0.4, 0.7, 0.92)])
        for group in groups:
            best = group[0]
            shared = _within(best.outline, points).mean()
            encloses = shared > 0 and _within(one.outline, best.outline).mean() > 0.6
            apart = one.label != best.label and one.log_odds > _SURE
            if (shared > COVERED or encloses) and not (apart and _differ_in_size(one, best)):
                group.append(one)
                break
        else:
            groups.append([one])
    return groups


def _matches(search: PartSearch, size: tuple[int, int]) -> Matches:
    scales, fine, match = search.scales, search.fine, search.taught.match
    runs = [
        match(KEYPOINTS, detect.keypoints(scales, COUNTS["keypoints"])),
        match(PATCHES, detect.patches(scales, COUNTS["patches"], range(6))),
    ]
    if fine:
        frames = np.clip(np.prod(size) / _FRAME, 1, _MOST_FRAMES)
        runs += [
            match(KEYPOINTS, detect.keypoints(fine, int(frames * COUNTS["fine keypoints"]))),
            match(PATCHES, detect.patches(fine, int(frames * COUNTS["fine patches"]), range(2))),
        ]
    return Matches.joined(runs)


def _within(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points lie in a convex polygon whose corners run from the x axis towards the y axis."""
    sides, offsets = np.diff(polygon, axis=0, append=polygon[:1]), points[:, None] - polygon
    return (sides[:, 0] * offsets[..., 1] >= sides[:, 1] * offsets[..., 0]).all(axis=1)


def _differ_in_size(one: Sighting, other: Sighting) -> bool:
    small, large = sorted(zoom_of(each.candidate.pose) ** 2 for each in (one, other))
    return small < _IN_FRONT * large
