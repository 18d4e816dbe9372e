"""Add images to a memory, a batch to a transaction, so that an interruption loses little."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from hmax.association.readout import Query
from hmax.base.errors import ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.progress import Progress
from hmax.images.boxes import Region
from hmax.images.labels import NO_OBJECT
from hmax.memory.corrections import Assignments
from hmax.memory.extractor import Extractor
from hmax.memory.labelled_images import LabelledImage, named_error
from hmax.memory.maintenance.compaction import compact_if_large
from hmax.memory.maintenance.dictionary import resample_if_outgrown, usable_digest
from hmax.memory.maintenance.migration import migrate
from hmax.memory.maintenance.rooms import regroup
from hmax.memory.parts.imprint import Imprint, imprint
from hmax.memory.parts.rooms import Rooms
from hmax.memory.results import Taught
from hmax.memory.session import Session
from hmax.memory.snapshot import Snapshot
from hmax.memory.storage.images import fingerprint, make_copy
from hmax.memory.storage.store import Store

_BATCH_SIZE = 256
_BATCH_SECONDS = 1.0


class NewExample(NamedTuple):
    """An image with its copy and what was extracted from it, or the ids by which it is `known`."""

    source: LabelledImage
    known: tuple[int, ...] = ()
    imprint: Imprint | None = None
    vectors: Query = MappingProxyType({})


def teach(
    session: Session,
    images: Sequence[LabelledImage],
    n_jobs: int | None = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> Taught:
    """Teach images in order. One that comes with its stored copy is added even if it is known."""
    session.store.verify(budget=2**21 * len(images))
    migrate(session, n_jobs)
    resample_if_outgrown(session, images, n_jobs, device)
    with session.reading() as now:
        extractor, rooms = now.extractor(), now.rooms()
    extract = partial(_extract, session.store, n_jobs=n_jobs, device=device)
    assignments, errors, batch = Assignments(), list[ImageError](), list[NewExample]()
    mark, committed = extractor.mark, time.monotonic()
    for done, one in enumerate(extract(extractor, rooms, images), 1):
        if isinstance(one, ImageError):
            errors.append(one)
        elif one.known:
            assignments.add(one.known, one.source.name, one.source.label)
        else:
            batch.append(one)
        due = done == len(images) or time.monotonic() > committed + _BATCH_SECONDS
        if batch and (due or len(batch) == _BATCH_SIZE):
            with session.writing() as now:
                if now.version.model is None:  # the first batch makes the file
                    extractor.write(now.store)
                    mark = now.version.model
                if now.version.model != mark:  # another writer changed the model meanwhile
                    again = [*extract(now.extractor(), now.rooms(), [new.source for new in batch])]
                    errors += [new for new in again if isinstance(new, ImageError)]
                    batch = [new for new in again if not isinstance(new, ImageError)]
                _store(now, batch, assignments, as_they_are=images[0].copy is not None)
            compact_if_large(session)
            batch, committed = [], time.monotonic()
        if progress:
            progress(done, len(images))
    taught = assignments.settle(session, n_jobs, errors)
    if assignments:
        regroup(session, n_jobs)
        compact_if_large(session)
        session.catch_up()
    return taught


def _extract(
    store: Store,
    extractor: Extractor,
    rooms: Rooms,
    images: Sequence[LabelledImage],
    n_jobs: int | None,
    device: str | None,
) -> Iterator[NewExample | ImageError]:
    if extractor.model is None:  # no image was fit to sample a dictionary from, so say why
        checked = enumerate(ordered_map(caught(partial(usable_digest, extractor)), images, n_jobs))
        yield from (
            named_error(images[i], one) for i, one in checked if isinstance(one, ImageError)
        )
        return
    prepare = partial(_prepare, store, extractor, rooms)
    for index, found in enumerate(extractor.extract_all(images, prepare, n_jobs, device)):
        if isinstance(found, ImageError):
            yield named_error(images[index], found)
        else:
            yield found[0]._replace(vectors=found[1] or found[0].vectors)


def _prepare(
    store: Store, extractor: Extractor, rooms: Rooms, source: LabelledImage
) -> tuple[NewExample, np.ndarray | None]:
    """Make an image's copy and its imprint, and give any pixels that need features."""
    region = source.region(extractor.decoding)
    copy, kept, found = source.copy, region.pixels, None
    if copy is None:
        if known := store.known([digest := fingerprint(*region)]):
            return NewExample(source, known), None
        copy, kept = make_copy(source.image, region, digest, extractor.decoding.short_edge is None)
    if extractor.parts is not None:
        found = imprint(Region(kept, region.box), extractor.parts, rooms, source.label != NO_OBJECT)
    example = NewExample(source._replace(image=copy.data, box=region.box, copy=copy), (), found)
    if found and found.isolated is not None:
        return example, found.isolated
    if source.features is not None:
        return example._replace(vectors={"features": source.features}), None
    return example, region.inside


def _store(
    now: Snapshot, batch: list[NewExample], assignments: Assignments, as_they_are: bool
) -> None:
    added = []
    for source, _, found, vectors in batch:
        assert source.copy is not None
        data, digests = source.copy
        if not as_they_are and (known := now.store.known(digests)):
            assignments.add(known, source.name, source.label)
            continue
        key = int.from_bytes(min(digests)[-8:], "little", signed=True)
        example_id = now.store.add(source.label, source.name, key, digests, data, source.box)
        assignments.add((example_id,), source.name, source.label, new=True)
        added.append((example_id, vectors, found))
    now.keep(added)
    now.store.mark("revision")
