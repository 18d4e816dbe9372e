"""Search one image for the parts of a memory's examples."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmax.association.parts.kernels import poses
from hmax.association.parts.matching import Matches, shortlist
from hmax.cortex.parts import detect
from hmax.cortex.parts.alignment import Agreement
from hmax.cortex.parts.dictionary import KEYPOINTS, PATCHES
from hmax.cortex.parts.scales import Scales
from hmax.cortex.parts.template import Template, zoom_of
from hmax.memory.taught_parts import TaughtParts

#: How many parts of a query are matched. The fine ones are found at twice the resolution.
COUNTS = {"keypoints": 600, "patches": 800, "fine keypoints": 600, "fine patches": 1100}
#: The examples that each kind of part puts forward.
SHORTLIST = 8
#: The support that a pose needs.
LEAST_SUPPORT = 0.2
#: The σ about the centre, over the image's size, from which a query's patches are preferred.
_CENTRAL = 0.4
#: An image of a smaller side has nothing to add at twice the resolution.
_FINE_FROM = 300
#: An object that spans less of the image is compared at twice the resolution.
_SMALL = 0.25


class Candidate(NamedTuple):
    """The example in `row` at a `pose`, with the `support` of its keypoints and of its patches."""

    row: int
    pose: np.ndarray
    support: np.ndarray
    agreement: Agreement | None = None


class PartSearch:
    """A decoded image beside the `taught` parts. Each step is taken when it is first needed.

    With more `effort`, the image is searched at that many times the area and the number of parts.
    """

    def __init__(self, taught: TaughtParts, pixels: np.ndarray, effort: float = 1) -> None:
        self.taught, self.pixels = taught, pixels
        self.scales = Scales(pixels, Scales.of(pixels).side * effort**0.5)
        self._counts = {kind: round(effort * count) for kind, count in COUNTS.items()}

    @cached_property
    def fine(self) -> Scales | None:
        """The one octave below those of `scales`, if the image has the pixels for it."""
        large = self.pixels.shape[0] * self.pixels.shape[1] >= _FINE_FROM**2
        return Scales(self.pixels, 2 * self.scales.side, 1) if large else None

    @cached_property
    def keypoints(self) -> Matches:
        """The matches of the strongest keypoints."""
        return self.taught.match(KEYPOINTS, self._keypoints)

    @property
    def has_parts(self) -> bool:
        """False for an image that is blank, tiny or very long."""
        return self.scales.usable and len(self._keypoints.frames) > 0

    @cached_property
    def _keypoints(self) -> detect.Described:
        return detect.keypoints(self.scales, self._counts["keypoints"])

    @cached_property
    def runs(self) -> list[Matches]:
        """Those, the matches of patches, which prefer the centre, and those of finer keypoints."""

        def central(places: np.ndarray) -> np.ndarray:
            x, y = places.T / self.scales.size[:, None].astype(np.float32)
            return np.exp((x * x + y * y) / (-2 * _CENTRAL**2))

        patches = detect.patches(self.scales, self._counts["patches"], range(6), central)
        runs = [self.keypoints, self.taught.match(PATCHES, patches)]
        if self.fine:
            keypoints = detect.keypoints(self.fine, self._counts["fine keypoints"])
            runs.append(self.taught.match(KEYPOINTS, keypoints))
        return runs

    @property
    def scene_runs(self) -> list[Matches]:
        """Those, and the matches of finer patches, for the small objects of a scene."""
        if not self.fine:
            return self.runs
        patches = detect.patches(self.fine, self._counts["fine patches"], range(2))
        return [*self.runs, self.taught.match(PATCHES, patches)]

    def candidates(self, matches: Matches) -> list[Candidate]:
        """The pose of each example that some `joined` matches put forward, by their support."""
        found = poses(shortlist(matches, SHORTLIST), LEAST_SUPPORT, repeats=False)
        order = np.argsort(-found.support.sum(axis=1), kind="stable")
        return [Candidate(int(found.owners[i]), found.matrices[i], found.support[i]) for i in order]

    def template(self, candidate: Candidate) -> Template | None:
        """The candidate's example, unless that has been removed."""
        return self.taught.template(int(self.taught.examples.ids[candidate.row]))

    def compared(self, candidate: Candidate) -> Candidate:
        """A candidate with the agreement of the aligned images."""
        if (template := self.template(candidate)) is None:
            return candidate
        scales = self.fine if self.fine and zoom_of(candidate.pose) < _SMALL else self.scales
        return candidate._replace(agreement=template.compare(scales, candidate.pose))
