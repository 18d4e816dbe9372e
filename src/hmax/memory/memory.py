"""`Memory`: teach objects from images, and recognise them.

Whatever needs Numba is imported on first use, so that listing and renaming start quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

from hmax.base.errors import HmaxError, ImageError
from hmax.base.parallel import thread_count
from hmax.base.progress import Progress
from hmax.base.text import valid_text
from hmax.images.labels import NO_OBJECT, clean_label
from hmax.memory.results import Box, Calibration, Example, LabelTaken, Move, Object, Result, Taught
from hmax.memory.settings import Request, Settings
from hmax.memory.store import Store
from hmax.memory.threshold import check_threshold, threshold_of

if TYPE_CHECKING:
    from hmax.association.activity import Activity
    from hmax.association.readout import Query
    from hmax.images.decode import Decoding, ImageLike
    from hmax.memory.explaining import Explanation
    from hmax.memory.lessons import Lesson
    from hmax.memory.recall import Recall


class Memory:
    """Objects taught from a few images each, in one self-contained file.

    `settings` are fixed when the file is made: `preset` and its parameters, `dictionary`,
    `hashing`, `bits`, `tables`, `seed` and `exact_limit`, or `features`, a function from an RGB
    Pillow image to a vector. Any that are given for an existing file must match it.
    Threads may share a memory, and it sees what other processes commit.

    >>> with Memory("things.hmax") as memory:  # doctest: +SKIP
    ...     memory.teach(["mug1.jpg", "mug2.jpg"], "mug")
    ...     memory.recognize("new.jpg").label
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        create: bool = True,
        n_jobs: int | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> None:
        thread_count(n_jobs)
        self.path = Path(path).expanduser()
        self._workers = n_jobs, device
        self._request = Request.of(**settings)
        self._store = Store(self.path)
        self._taught = False
        with self._store.reading():
            made = Settings.read(self._store) is not None
        self._to_create = not made
        if not (made or create):
            raise self._missing()
        if self._request:
            self._recall.eye()

    @cached_property
    def _recall(self) -> Recall:
        from hmax.memory.recall import Recall

        return Recall(self._store, self._request)

    @property
    def settings(self) -> Settings:
        """What the file was made with, or will be."""
        with self._store.reading():
            return Settings.read(self._store) or self._request.resolve()

    @property
    def decoding(self) -> Decoding:
        """How the memory wants its images decoded."""
        from hmax.memory.predict import PARTS_EDGE

        eye = self._recall.eye()
        return eye.decoding if eye.parts is None else eye.decoding._replace(short_edge=PARTS_EDGE)

    @property
    def n_objects(self) -> int:
        """The number of labels."""
        return self._store.count_objects()

    @property
    def threshold(self) -> float:
        """The score below which an answer is unknown. Setting it stores it; None resets it."""
        return threshold_of(self._store)

    @threshold.setter
    def threshold(self, threshold: float | None) -> None:
        check_threshold(threshold)
        self.create()
        self._migrate()
        self._store.set_fact("threshold", None if threshold is None else float(threshold))

    def create(self) -> None:
        """Make the file now. Otherwise it appears with the first image taught, or on closing."""
        self._recall.create()

    def teach(
        self,
        images: ImageLike | Iterable[ImageLike],
        labels: str | Iterable[str] | None = None,
        *,
        names: Iterable[str] | None = None,
        boxes: Any = None,
        background: bool = False,
        progress: Progress | None = None,
    ) -> Taught:
        """Add images under one label, or one label each; or a folder or a CSV list of them.

        An image that its label has already adds nothing, and one that another label has is
        `moved`. One that is given two labels at once is left out, and goes to `conflicts`. In a
        list, one that cannot be read goes to `errors` and the others are taught; given alone, it
        raises `ImageError`. `names` stand for the images in answers.

        `boxes` say where the object is, as (left, top, right, bottom) in pixels: one box for all
        the images, or a box or None for each. With `background`, the images show no object and
        take no label.
        """
        from hmax.memory.lessons import is_one_image, lessons_of

        self._to_create = False
        lessons = lessons_of(images, labels, names, boxes, background)
        taught = self.teach_lessons(lessons, progress)
        if taught.errors and len(lessons) == 1 and is_one_image(images):
            raise taught.errors[0]
        return taught

    def teach_lessons(self, lessons: Sequence[Lesson], progress: Progress | None = None) -> Taught:
        """As `teach`, for images that are paired with their labels and boxes already."""
        from hmax.memory.teaching import Teaching

        self._to_create = False
        taught = Teaching(self._recall, *self._workers).run(lessons, progress)
        self._taught |= taught.added + taught.repeated > 0
        return taught

    def recognize(
        self,
        images: ImageLike | Iterable[ImageLike],
        *,
        top: int = 3,
        threshold: float | None = None,
        exhaustive: bool = False,
        locate: bool = False,
    ) -> Any:
        """The `Result` for an image, or a list of them for a list. A bad image raises `ImageError`.

        The label is None if the score is under `threshold`. `exhaustive` compares the whole image
        with every example, and takes no short cut. With `locate` each result is a `Scene`,
        which adds the boxes of taught objects.
        """
        from hmax.memory.lessons import is_one_image

        single = is_one_image(images)
        batch: Any = [images] if single else images
        results = []
        choices = {"top": top, "threshold": threshold, "exhaustive": exhaustive, "locate": locate}
        for result in self.stream(batch, **choices):  # type: ignore[arg-type]
            if isinstance(result, ImageError):
                raise result
            results.append(result)
        return results[0] if single else results

    def stream(
        self,
        images: Iterable[ImageLike],
        *,
        top: int = 3,
        threshold: float | None = None,
        exhaustive: bool = False,
        locate: bool = False,
    ) -> Iterator[Any]:
        """As `recognize`, but yield results as they come, and a bad image's error in its place."""
        from hmax.memory.predict import Question, stream

        with self._store.reading():
            if not self._store.exists:
                self._to_create = False
                raise self._missing()
        question = Question(top, threshold, exhaustive, locate)
        return stream(self._recall, images, question, *self._workers)

    def calibrate(
        self,
        images: ImageLike | Iterable[ImageLike],
        labels: str | Iterable[str] | None = None,
        *,
        wrong: float = 1.0,
        strangers: ImageLike | Iterable[ImageLike] | None = None,
        progress: Progress | None = None,
    ) -> Calibration:
        """Find and store the threshold at which `wrong` per cent of new photos get a wrong name.

        `images` and `labels` are as in `teach`, but must not have been taught. `strangers` show
        nothing that is taught, and as few of them are to be named.
        """
        from hmax.memory.calibration import calibrate
        from hmax.memory.lessons import lessons_of

        photos = [*lessons_of(images, labels, None, None, False)]
        photos += () if strangers is None else lessons_of(strangers, None, None, None, True)
        self._migrate()
        found = calibrate(self._recall, photos, wrong, self._workers[0], progress)
        self.threshold = found.now.threshold
        return found

    def vectors(self, image: ImageLike) -> Query:
        """The first half of `recognize`: an image's "features" and any cues, by name.

        In a memory with parts, the decoded image is there too, as "pixels".
        """
        from hmax.memory.predict import vectors_of

        return vectors_of(self._recall, image)

    def match(self, vectors: Query, **options: Any) -> Result:
        """As `recognize`, for an image's `vectors`. Without "pixels", the features decide alone."""
        from hmax.memory.predict import Question, from_vectors

        return from_vectors(self._recall, vectors, Question(**options))

    def activity(self, image: ImageLike) -> Activity:
        """What fires for one image: the C2 units, the hash tables' buckets, and the winner."""
        from hmax.association.activity import Activity

        with self._store.reading():
            query, readout = self.vectors(image), self._recall.readout()
            result = self.match(query)
            columns = readout.activity(query) if readout else []
        return Activity(query["features"], columns, result.label, result.searched)

    def explain(self, image: ImageLike) -> Explanation:
        """Why an image gets its answer. The explanation's `save` draws it."""
        from hmax.memory.explaining import explain

        return explain(self._recall, image)

    def locate(self, image: ImageLike, *, threshold: float | None = None) -> list[Box]:
        """The taught objects in a larger scene that score `threshold` or more, best first."""
        from hmax.memory.predict import Question, predict

        question = Question(1, threshold, locate=True)
        return predict(self._recall, image, question).boxes

    def objects(self, search: str = "", offset: int = 0, limit: int | None = None) -> list[Object]:
        """The taught labels in order, or a page of those that contain `search`."""
        return self._store.objects(normalize("NFC", valid_text(search)), offset, limit)

    def examples(self, label: str | None = None) -> list[Example]:
        """The examples of one label, or all of them, in the order taught."""
        found = self._store.examples(None if label is None else clean_label(label))
        return [example for example in found if example.label != NO_OBJECT]

    def backgrounds(self) -> list[Example]:
        """The images that were taught as showing no object, in the order taught."""
        return self._store.backgrounds()

    def image(self, example_id: int) -> bytes:
        """The copy of an example's image, as a PNG or JPEG file."""
        from hmax.memory.copies import impersonal

        return impersonal(self._store.image(example_id))

    def remove(self, example_id: int, *more: int) -> None:
        """Erase examples or backgrounds by id, and any label that is left with none."""
        self._erase(lambda: [self._store.example(one) for one in (example_id, *more)])

    def forget(self, label: str) -> int:
        """Erase a label with its images and features, and return how many examples it had."""
        return self._erase(partial(self._store.examples, clean_label(label)))

    def relabel(self, label: str | Mapping[int, str], *example_ids: int) -> list[Move]:
        """Move examples to a label by id, or each to its own by a mapping from ids to labels.

        If one id is wrong, nothing is moved. Returns those that had another label.
        """
        from hmax.memory.corrections import relabel

        if isinstance(label, Mapping) == bool(example_ids):
            raise HmaxError("Give either a label and ids, or a mapping from ids to labels.")
        given = label if isinstance(label, Mapping) else dict.fromkeys(example_ids, label)
        labels = {self._store.example(one).id: clean_label(given[one]) for one in given}
        self._migrate()
        return relabel(self._recall, labels, self._workers[0])

    def rename(self, old: str, new: str, *, merge: bool = False) -> None:
        """Give a label another name. Only with `merge` may that be the name of another label."""
        old, new, store = clean_label(old), clean_label(new), self._store
        store.owner(old)
        self._migrate()
        with store.writing():
            source, target = store.owner(old), store.label_id(new)
            if target in (None, source):
                store.rename(source, new)
            elif merge:
                self.relabel(new, *(example.id for example in store.examples(old)))
            else:
                raise LabelTaken(
                    f"The label {new!r} exists already; choose another name, "
                    "or ask to merge the two objects."
                )

    def export(self, folder: str | os.PathLike[str], *, progress: Progress | None = None) -> int:
        """Write the images to a new folder, one subfolder per label, and return their number."""
        from hmax.memory.export import export

        return export(self._store, Path(folder), progress)

    def rebuild(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        """Compute everything again from the stored images, in place or into the new file `output`.

        Settings that are not given stay, except that naming a preset takes its present defaults.
        """
        from hmax.memory.rebuild import inherited, rebuild

        request = inherited(self._store, self._request, Request.of(**settings))
        if output is None:
            rebuild(self._store, self._store, request, self._workers, progress)
            self._request = Request(features=request.features, scheme=request.scheme)
            self._drop()
        elif os.path.lexists(output):
            raise HmaxError(f"{os.fspath(output)!r} exists already; name a new file.")
        else:
            with closing(Store(Path(output))) as target:
                rebuild(self._store, target, request, self._workers, progress)

    def close(self) -> None:
        """Save what spares the next process a wait, and release the file."""
        try:
            if self._to_create:
                self.create()
            elif self._taught:
                self._recall.save()
        finally:
            self._release()

    def __len__(self) -> int:
        """The number of examples, without the backgrounds."""
        with self._store.reading():
            return self._store.count() - len(self.backgrounds())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close() if error is None else self._release()

    def __repr__(self) -> str:
        return f"Memory({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same file, with the same wishes."""
        (n_jobs, device), request = self._workers, self._request
        wishes = {"dictionary": request.dictionary, "features": request.features}
        wishes |= {**request.options, **request.parameters}
        wishes["hashing"] = request.scheme or wishes.get("hashing")
        return partial(Memory, self._store.location, n_jobs=n_jobs, device=device, **wishes), ()

    def _release(self) -> None:
        self._to_create = self._taught = False
        self._store.close()
        self._drop()

    def _drop(self) -> None:
        vars(self).pop("_recall", None)

    def _erase(self, find: Callable[[], list[Example]]) -> int:
        from hmax.memory.corrections import erase

        find()
        self._migrate()
        return erase(self._recall, find, self._workers[0])

    def _migrate(self) -> None:
        """Check the file and bring it to the present format, as every first write does."""
        self._store.verify()
        if self._store.outdated():
            from hmax.memory.migration import migrate

            migrate(self._recall, self._workers[0])

    def _missing(self) -> HmaxError:
        return HmaxError(f"There is no memory at {str(self.path)!r}; teach something to make one.")
