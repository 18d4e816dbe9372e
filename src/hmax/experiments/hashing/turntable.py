"""Turntable data sets, read by their file names: ALOI and COIL-100."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmax.base.errors import HmaxError
from hmax.images.alter import relight
from hmax.images.decode import Decoding, decode
from hmax.images.find import find_images
from hmax.images.pixels import to_uint8

TAUGHT_ANGLES = (0, 90, 180, 270)
VIEW, COLOUR, DIRECTION, BOTH = "view", "light colour", "light direction", "light"
#: The arguments of `relight` that stand in for a test which the data set lacks.
SIMULATIONS = {COLOUR: {"ramp": 0.0}, DIRECTION: {"gain": 0.0}, BOTH: {}}

_NAMES = {
    VIEW: re.compile(r"(?:obj)?(?P<object>\d+)(?:_r|__)(?P<angle>\d+)"),
    COLOUR: re.compile(r"(?P<object>\d+)_i\d+"),
    DIRECTION: re.compile(r"(?P<object>\d+)_l\dc\d"),
}


class Trial(NamedTuple):
    """One test image. `light` seeds a simulated change of light, if there is one."""

    path: Path
    object: int
    test: str
    light: int | None = None

    @property
    def title(self) -> str:
        """The name of its test, which says so if it is simulated."""
        return self.test if self.light is None else f"simulated {self.test}"

    def image(self, decoding: Decoding | None = None) -> np.ndarray:
        """The decoded image, in its light."""
        image = decode(self.path, decoding)
        if self.light is None:
            return image
        return relight(to_uint8(image), np.random.default_rng(self.light), **SIMULATIONS[self.test])


@dataclass(frozen=True)
class Turntable:
    """Each object's four `taught` views, the `trials`, and the images that are not used."""

    taught: list[list[Path]]
    trials: list[Trial]
    unused: list[Path]


def read_turntable(folder: Path) -> Turntable:
    """Find the views and lights below `folder`. Without images of other lights, simulate them."""
    views: dict[int, dict[int, Path]] = defaultdict(dict)
    tested, unused, seen = [], [], set()
    for path, *_ in find_images(folder, labelled=False).sources:
        named = ((test, name.fullmatch(path.stem)) for test, name in _NAMES.items())
        test, match = next(((test, match) for test, match in named if match), (VIEW, None))
        if match is None or path.stem in seen:  # ALOI's collections come as separate archives
            unused.append(path)
        elif test == VIEW and int(match["angle"]) in TAUGHT_ANGLES:
            views[int(match["object"])][int(match["angle"])] = path
        else:
            tested.append(Trial(path, int(match["object"]), test))
        seen.add(path.stem)
    whole = sorted(number for number in views if len(views[number]) == len(TAUGHT_ANGLES))
    places = {number: place for place, number in enumerate(whole)}
    trials = [t._replace(object=places[t.object]) for t in tested if t.object in places]
    unused += [trial.path for trial in tested if trial.object not in places]
    unused += [path for number in views.keys() - places for path in views[number].values()]
    turned = [trial for trial in trials if trial.test == VIEW]
    if not turned:
        raise HmaxError(
            f"'{folder}' has no object with views at 0, 90, 180 and 270 degrees and others to "
            "test; name them as in ALOI (7/7_r45.png) or COIL-100 (obj7__45.png)."
        )
    if len(turned) == len(trials):
        for test in SIMULATIONS:
            trials += [t._replace(test=test, light=len(trials) + i) for i, t in enumerate(turned)]
    taught = [[views[number][angle] for angle in TAUGHT_ANGLES] for number in whole]
    return Turntable(taught, trials, unused)
