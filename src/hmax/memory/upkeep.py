"""What a memory does by itself as it grows."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain

import numpy as np

from hmax.association.projection import Projection
from hmax.association.readout import Query
from hmax.association.readouts import can_be_compact
from hmax.base.errors import ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.sequences import OnDemand
from hmax.cortex.parts.dictionary import KINDS
from hmax.images.boxes import Region
from hmax.images.decode import Decoding, decode
from hmax.images.labels import NO_OBJECT
from hmax.memory.copies import fingerprint
from hmax.memory.eye import Eye
from hmax.memory.imprint import Imprint, imprint, strongest
from hmax.memory.lessons import Lesson, stored_lesson
from hmax.memory.recall import Recall
from hmax.memory.rooms import Rooms
from hmax.memory.shelf import Shelf

#: A dictionary sampled from this many images is final.
ENOUGH_IMAGES = 1024
_MOST_UNSEEN = 32
_MOST_UNCACHED = 0.2


def resample_if_outgrown(
    recall: Recall, lessons: Sequence[Lesson], n_jobs: int | None, device: str | None
) -> None:
    """Sample the dictionary again if the lessons double the images that it could come from.

    The examples' features are then computed again from their copies. Doubling keeps that work
    linear, and it stops at `ENOUGH_IMAGES`.
    """
    store, eye = recall.store, recall.eye()
    if eye.sampled_from is None or eye.sampled_from >= ENOUGH_IMAGES:
        return
    needed = min(max(1, 2 * eye.sampled_from), ENOUGH_IMAGES)
    if store.count() + len(lessons) < needed:
        return
    with store.reading():
        kept = [stored_lesson(store, one) for one in store.examples()]
    offered = OnDemand(
        len(kept) + len(lessons), lambda i: kept[i] if i < len(kept) else lessons[i - len(kept)]
    )
    pool = _distinct(offered, eye, n_jobs)
    if len(pool) < needed:
        return
    new = _sampled(eye, offered, pool)
    with store.writing():
        if recall.eye().mark == eye.mark:  # unless another writer came first
            _adopt(recall, new, pool, n_jobs, device)


def resample_without(recall: Recall, erased: Set[bytes], n_jobs: int | None) -> None:
    """Sample the dictionary again if patches of it may be of the images with `erased` fingerprints.

    Call this inside the transaction that erases them.
    """
    store, sources = recall.store, recall.store.fact("sampled images")
    if not store.fact("sampled from") or (
        sources and erased.isdisjoint(map(bytes.fromhex, sources))
    ):
        return
    eye, examples = recall.eye(), store.examples()
    kept = OnDemand(len(examples), lambda i: stored_lesson(store, examples[i]))
    pool = _distinct(kept, eye, n_jobs)
    _adopt(recall, _sampled(eye, kept, pool), pool, n_jobs, None)


def _sampled(eye: Eye, lessons: Sequence[Lesson], pool: Mapping[bytes, int]) -> Eye:
    places = list(pool.values())
    if not places:
        return replace(eye, model=None, sampled_from=0)
    return eye.sampled(
        OnDemand(len(places), lambda i: _object_of(lessons[places[i]], eye.decoding))
    )


def _adopt(
    recall: Recall, eye: Eye, pool: Iterable[bytes], n_jobs: int | None, device: str | None
) -> None:
    """Store a newly sampled dictionary, and the examples' features under it."""
    store = recall.store
    eye.write(store)
    store.set_fact("sampled images", [digest.hex() for digest in pool])
    Shelf(store, "cache").save({})
    if copies := store.examples():
        lessons = ((one.id, stored_lesson(store, one)) for one in copies)
        seen = eye.look(lessons, lambda job, how: _object_of(job[1], how), n_jobs, device)
        for (example_id, _), vectors in seen:
            if isinstance(vectors, ImageError):
                raise vectors
            recall.keep(example_id, vectors)


def _object_of(lesson: Lesson, decoding: Decoding) -> np.ndarray:
    return decode(lesson.region(decoding).inside if lesson.box else lesson.image, decoding)


def _distinct(lessons: Sequence[Lesson], eye: Eye, n_jobs: int | None) -> dict[bytes, int]:
    """The fingerprints and places of up to `ENOUGH_IMAGES` readable images, drawn at random."""
    order = np.random.default_rng(eye.settings.seed).permutation(len(lessons)).tolist()

    def digest_of(lesson: Lesson) -> bytes:
        region = lesson.region(eye.decoding)
        eye.network.prepare(region.inside)
        return fingerprint(*region)

    digests = ordered_map(caught(digest_of), (lessons[place] for place in order), n_jobs)
    found: dict[bytes, int] = {}
    for place, digest in zip(order, digests, strict=True):
        if not isinstance(digest, ImageError):
            found[digest] = place
        if len(found) == ENOUGH_IMAGES:
            break
    return dict(sorted(found.items()))


def compact_if_large(recall: Recall) -> None:
    """Past the exact limit, learn a projection and replace every example's features."""
    store = recall.store
    with store.reading():
        eye = recall.eye()
        if recall.projection() or not can_be_compact(eye.readout):
            return
        if store.count() <= eye.settings.exact_limit:
            return
        recall.drop()
        projection, before = Projection.fit(recall.examples(), eye.setup), store.fact("vectors")
    with store.writing():
        if store.fact("vectors") != before:  # another writer came first
            return
        examples = recall.examples()
        compact = chain.from_iterable(map(projection.apply, examples.batches()))
        for example_id, features in zip(examples.ids.tolist(), compact, strict=True):
            recall.keep(example_id, {"features": features})
            if eye.parts is not None:
                parts = {kind: next(store.vectors([example_id], kind)) for kind in KINDS}
                store.set_vectors(example_id, strongest(parts))
        Shelf(store, "projection").save(projection.state())
        Shelf(store, "cache").save({})
        store.mark("vectors")


def imprint_again(recall: Recall, rooms: Mapping[int, Rooms], n_jobs: int | None) -> None:
    """Imprint stored examples, each knowing the `rooms` given for its id.

    One that enters or leaves a room gets new features too. Call this inside a transaction.
    """
    store, eye, projection = recall.store, recall.eye(), recall.projection()

    def see(job: tuple[int, Lesson, bool]) -> tuple[Imprint, Query | None]:
        example_id, lesson, was_isolated = job
        region = Region(decode(lesson.image), lesson.box)
        assert eye.parts is not None
        found = imprint(region, eye.parts, rooms[example_id], lesson.label != NO_OBJECT)
        if found.isolated is None and not was_isolated:
            return found, None
        return found, eye.vectors(region.inside if found.isolated is None else found.isolated)

    isolated = "SELECT 1 FROM views WHERE example = ? AND isolated"
    jobs = (
        (i, stored_lesson(store, store.example(i)), bool(store.rows(isolated, i))) for i in rooms
    )
    for example_id, (found, vectors) in zip(rooms, ordered_map(see, jobs, n_jobs), strict=True):
        recall.keep_imprint(example_id, found)
        if vectors is not None:
            features = projection.apply(vectors["features"]) if projection else vectors["features"]
            recall.keep(example_id, {**vectors, "features": features})
            Shelf(store, "cache").save({})
            store.mark("vectors")


def settle(recall: Recall) -> None:
    """After teaching, do now what would make the next answer slow, here or in another process.

    Smaller arrears wait for the next answer or for `close`, so that teaching in a loop is cheap.
    """
    with recall.store.reading():
        if recall.unseen() >= _MOST_UNSEEN:
            recall.readout()
        behind = recall.cached() < (1 - _MOST_UNCACHED) * recall.store.count()
    if behind:
        recall.save()
