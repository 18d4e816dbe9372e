"""Add images to a memory, a batch to a transaction, so that an interruption loses little."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hmax.association.readout import Query
from hmax.base.blas import blas_threads
from hmax.base.errors import ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.progress import Progress
from hmax.images.boxes import Edges
from hmax.images.decode import Decoding, decode
from hmax.images.labels import NO_OBJECT
from hmax.memory.copies import Copy, fingerprint, make_copy
from hmax.memory.corrections import Claims
from hmax.memory.eye import Eye
from hmax.memory.imprint import Imprint, imprint
from hmax.memory.lessons import Lesson, named_error
from hmax.memory.migration import migrate
from hmax.memory.recall import Recall
from hmax.memory.results import Taught
from hmax.memory.room_discovery import regroup
from hmax.memory.rooms import Rooms
from hmax.memory.upkeep import compact_if_large, resample_if_outgrown, settle

_BATCH_SIZE = 256
_BATCH_SECONDS = 1.0


class _Repeated(ImageError):
    """Spares the features of an image that is taught already."""


@dataclass
class _Draft:
    lesson: Lesson
    copy: Copy | None = None
    box: Edges | None = None
    imprint: Imprint | None = None
    known: tuple[int, ...] = ()


class Teaching:
    """One call of `teach`. Unless it `corrects`, it takes another memory's examples as they are."""

    def __init__(
        self, recall: Recall, n_jobs: int | None, device: str | None, corrects: bool = True
    ) -> None:
        self._corrects = corrects
        self._recall = recall
        self._store = recall.store
        self._workers = n_jobs, device
        self._claims = Claims()
        self._errors: list[ImageError] = []

    def run(self, lessons: Sequence[Lesson], progress: Progress | None) -> Taught:
        """Teach the lessons, in order."""
        self._store.verify(budget=2**21 * len(lessons))
        if self._store.outdated():
            migrate(self._recall, self._workers[0])
        resample_if_outgrown(self._recall, lessons, *self._workers)
        eye = self._recall.eye()
        batch: list[tuple[_Draft, Query]] = []
        committed = time.monotonic()
        for done, (draft, vectors) in enumerate(self._look(eye, lessons), 1):
            if isinstance(vectors, _Repeated):
                self._claims.add(draft.known, draft.lesson.name, draft.lesson.label)
            elif isinstance(vectors, ImageError):
                self._errors.append(named_error(draft.lesson, vectors))
            else:
                batch.append((draft, vectors))
            due = done == len(lessons) or time.monotonic() > committed + _BATCH_SECONDS
            if batch and (due or len(batch) == _BATCH_SIZE):
                eye = self._commit(eye, batch)
                compact_if_large(self._recall)
                batch, committed = [], time.monotonic()
            if progress:
                progress(done, len(lessons))
        added, repeated, conflicts, moved = self._claims.settle(self._recall, self._workers[0])
        if self._claims:
            regroup(self._recall, self._workers[0])
            compact_if_large(self._recall)
            settle(self._recall)
        taught = Taught(added, repeated, conflicts, self._errors)
        taught.moved = moved
        return taught

    def _look(
        self, eye: Eye, lessons: Sequence[Lesson]
    ) -> Iterator[tuple[_Draft, Query | ImageError]]:
        drafts, prepare = map(_Draft, lessons), partial(self._prepare, eye, self._recall.rooms())

        def without_model(draft: _Draft) -> Query:
            """Either the features are known, or no image could be read to sample a dictionary."""
            pixels, features = prepare(draft, eye.decoding), draft.lesson.features
            if features is None:
                return {"features": eye.network.prepare(pixels)}
            isolated = draft.imprint is not None and draft.imprint.isolated is not None
            return eye.vectors(pixels) if isolated else {"features": features}

        if eye.model is not None and not (lessons and lessons[0].features is not None):
            return eye.look(drafts, prepare, *self._workers)
        attempt = caught(without_model)
        seen = ordered_map(lambda draft: (draft, attempt(draft)), drafts, self._workers[0])
        return (pair for pair in seen if eye.model is not None or isinstance(pair[1], ImageError))

    def _prepare(self, eye: Eye, rooms: Rooms, draft: _Draft, decoding: Decoding) -> np.ndarray:
        """Give a draft its copy and its imprint, and return the pixels for its features."""
        lesson = draft.lesson
        region = lesson.region(decoding)
        draft.box = region.box
        if lesson.copy is None:
            digest = fingerprint(*region)
            draft.known = self._store.known([digest])
            if draft.known:
                raise _Repeated
            draft.copy, kept = make_copy(lesson.image, region, digest, decoding.short_edge is None)
        else:
            draft.copy, kept = lesson.copy, region.pixels
        if eye.parts is not None:
            copied = region._replace(pixels=kept)
            draft.imprint = imprint(copied, eye.parts, rooms, lesson.label != NO_OBJECT)
            if draft.imprint.isolated is not None:
                return decode(draft.imprint.isolated, decoding)
        return decode(region.inside, decoding)

    def _commit(self, eye: Eye, batch: list[tuple[_Draft, Query]]) -> Eye:
        """Add a batch that `eye` saw, and return that eye as the file now knows it."""
        with self._store.writing():
            present = self._recall.eye()
            if present.mark is None:
                present.write(self._store)
                eye = present = self._recall.eye()
            if present.mark != eye.mark:  # another writer changed the model meanwhile
                batch = list(self._seen_again(present, [draft for draft, _ in batch]))
            features = [vectors["features"] for _, vectors in batch]
            if (projection := self._recall.projection()) and batch:
                with blas_threads(1):
                    features = list(projection.apply(np.stack(features)))
            for (draft, vectors), stored in zip(batch, features, strict=True):
                self._add(draft, {**vectors, "features": stored})
            self._store.mark("revision")
        return eye

    def _seen_again(self, eye: Eye, drafts: list[_Draft]) -> Iterator[tuple[_Draft, Query]]:
        lessons = (
            one.lesson._replace(image=one.copy.data, box=one.box, copy=one.copy)
            for one in drafts
            if one.copy
        )
        rooms = self._recall.rooms()
        for draft, vectors in eye.look(
            map(_Draft, lessons), partial(self._prepare, eye, rooms), *self._workers
        ):
            if isinstance(vectors, ImageError):
                self._errors.append(named_error(draft.lesson, vectors))
            else:
                yield draft, vectors

    def _add(self, draft: _Draft, vectors: Query) -> None:
        lesson, copy = draft.lesson, draft.copy
        assert copy is not None
        if self._corrects and (known := self._store.known(copy.digests)):
            self._claims.add(known, lesson.name, lesson.label)
            return
        key = int.from_bytes(min(copy.digests)[-8:], "little", signed=True)
        added = self._store.add(lesson.label, lesson.name, key, copy.digests, copy.data, draft.box)
        self._recall.keep(added, vectors)
        if draft.imprint is not None:
            self._recall.keep_imprint(added, draft.imprint)
        self._claims.add((added,), lesson.name, lesson.label, new=True)
