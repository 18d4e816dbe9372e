"""A second look, in a small memory, at an image that the first look refused.

An image much darker or lighter than its nearest example is given that one's exposure. A plain
image is turned by 45°, half way to the quarter turns that `plus` tolerates, and a cluttered one
goes to the rehearsed read-out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmax.association.readout import Answer, Query, Readout
from hmax.images import alter
from hmax.images.decode import ImageLike, decode
from hmax.images.pixels import in_colour, to_uint8
from hmax.memory.rehearsal import FORMS, Rehearsal, is_plain

#: What a changed image must score. Turning gives every stranger a second chance, so it needs more.
SURE_EXPOSED, SURE_TURNED = 0.5, 0.9
#: The least ratio of two exposures that is worth correcting, and the greatest that is corrected.
UNLIKE, MOST_GAIN = 1.25, 4.0
_NEAR = 0.05  # what a cluttered image must score at first to be worth a rehearsal
_BARE = 0.65


class Look(NamedTuple):
    """An answer and what gave it. `ids` are the examples of the read-out's rows.

    `pixels` is the image that was looked at, where that is not the query as given.
    """

    readout: Readout
    query: Query
    answer: Answer
    ids: np.ndarray
    pixels: np.ndarray | None = None


class SecondLook:
    """Changed forms of one image, and their features. Making them needs no transaction.

    `exposure` is that of the image's nearest example.
    """

    def __init__(self, rehearsal: Rehearsal, image: ImageLike, exposure: float) -> None:
        pixels = to_uint8(decode(image, rehearsal.eye.decode_edge))
        gain = exposure / alter.exposure(pixels)
        forms = []
        if not 1 / UNLIKE < gain < UNLIKE:
            gain = min(max(gain, 1 / MOST_GAIN), MOST_GAIN)
            forms.append((alter.expose(pixels, gain), SURE_EXPOSED))
        # An object that runs off a plain ground puts edges on the border, but is not in clutter.
        self.cluttered = alter.bare_border(in_colour(pixels)) < _BARE and not is_plain(pixels)
        if not self.cluttered:
            forms.append((alter.move(pixels, zoom=0.5**0.5, degrees=45), SURE_TURNED))
        self._rehearsal = rehearsal
        self._forms = [(form, rehearsal.model.kernel(form), sure) for form, sure in forms]

    def reconsider(self, first: Look, ask: Callable[[Readout, Query], Answer]) -> Look:
        """The better of the `first` look and a second. Call this inside a transaction."""
        for pixels, features, sure in self._forms:
            query = {**first.query, "features": features}
            if (answer := ask(first.readout, query)).scores[0] >= sure:
                return first._replace(query=query, answer=answer, pixels=pixels)
        if not self.cluttered or first.answer.scores[0] < _NEAR:
            return first
        if (readout := self._rehearsal.readout(first.readout)) is first.readout:
            return first
        answer = ask(readout, first.query)._replace(searched=first.answer.searched)
        return Look(readout, first.query, answer, readout.examples.ids // FORMS)
