"""Find the parts of stored examples again, when their room or their kind of label changes."""

from collections.abc import Mapping

import numpy as np

from hmax.base.errors import ImageError
from hmax.images.boxes import Region
from hmax.images.decode import decode
from hmax.images.labels import NO_OBJECT
from hmax.memory.labelled_images import LabelledImage, from_example
from hmax.memory.parts.imprint import Imprint, imprint
from hmax.memory.parts.rooms import Rooms
from hmax.memory.snapshot import Snapshot
from hmax.memory.storage.views import is_isolated


def imprint_again(now: Snapshot, rooms: Mapping[int, Rooms], n_jobs: int | None) -> None:
    """Imprint examples from their copies, each knowing the `rooms` given for its id.

    One that enters or leaves a room gets new features too.
    """
    store, extractor = now.store, now.extractor()

    def prepare(job: tuple[int, LabelledImage, bool]) -> tuple[Imprint, np.ndarray | None]:
        example_id, stored, was_isolated = job
        region = Region(decode(stored.image), stored.box)
        assert extractor.parts is not None
        found = imprint(region, extractor.parts, rooms[example_id], stored.label != NO_OBJECT)
        return found, region.inside if was_isolated and found.isolated is None else found.isolated

    jobs = ((i, from_example(store, store.example(i)), is_isolated(store, i)) for i in rooms)
    changed = False
    for example_id, found in zip(rooms, extractor.extract_all(jobs, prepare, n_jobs), strict=True):
        if isinstance(found, ImageError):
            raise found
        now.keep([(example_id, found[1], found[0])])
        changed |= bool(found[1])
    if changed:
        now.vectors_changed()
