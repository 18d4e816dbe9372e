"""The one way from an image to its answer."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from hmax.association.linear import Linear
from hmax.association.readout import Query
from hmax.base.blas import blas_threads
from hmax.base.errors import HmaxError, ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.images.decode import ImageLike, decode, full_size
from hmax.images.given import contents, each_owned
from hmax.images.labels import NO_OBJECT
from hmax.images.pixels import is_featureless
from hmax.memory.evidence import (
    SURE,
    Evidence,
    Sight,
    by_all_parts,
    by_keypoints,
    weigh,
    without_room,
)
from hmax.memory.eye import Eye, learns_parts
from hmax.memory.locate import SCENE_EDGE, Found, effort_for, locate
from hmax.memory.migration import migrated_copy
from hmax.memory.part_search import PartSearch
from hmax.memory.recall import Recall
from hmax.memory.results import Box, Match, Result, Scene
from hmax.memory.threshold import BOX_THRESHOLD, check_threshold, threshold_of

EMPTY = "The memory is empty; teach it something first."
#: The short edge past which more pixels add nothing to an image's parts.
PARTS_EDGE = 480


@dataclass(frozen=True)
class Question:
    """How many matches are wanted, at what threshold, from all examples or not, and with boxes."""

    top: int = 3
    threshold: float | None = None
    exhaustive: bool = False
    locate: bool = False

    def __post_init__(self) -> None:
        top, threshold = self.top, self.threshold
        if not isinstance(top, int | Integral) or top < 1:
            raise HmaxError(f"top must be a whole number from 1 up, not {top!r}.")
        check_threshold(threshold)


class Prediction(NamedTuple):
    """A result, any boxes that were asked for, and what they rest on.

    A memory without parts has no `sight` and no `evidence`.
    """

    result: Result
    boxes: list[Box]
    vectors: Query | None = None
    sight: Sight | None = None
    evidence: Evidence | None = None


def predict(
    recall: Recall, image: ImageLike, question: Question, known: tuple[Eye, Query] | None = None
) -> Prediction:
    """Answer for one image, whose vectors may be `known` from some eye.

    In turn come the keypoints, the whole image and all other parts, each only if what came before
    leaves a doubt. The slow steps run outside any transaction, so that threads share the cores.
    """
    store, image = recall.store, contents(image)
    with store.reading():
        eye, taught, version = recall.eye(), recall.parts(), recall.version()
    vectors = known[1] if known and known[0] is eye else None
    if taught is None or not taught.has_objects:
        return _without_parts(recall, image, question, eye, vectors)
    with blas_threads(1):  # idle BLAS threads spin, and the cores are busy with images
        pixels = decode(image, PARTS_EDGE)
        sight, whole, thorough = without_room(taught, pixels), None, question.exhaustive
        if not thorough:
            sight = by_keypoints(sight)
        if sight.decisive:
            with store.reading():
                if recall.version() != version:
                    return predict(recall, image, question, known)
                sight = sight._replace(decisive=weigh(sight, None, 1).scores[0] >= SURE)
        if not sight.decisive:
            if vectors is None or sight.isolated:
                vectors = eye.vectors(sight.search.pixels)
            with store.reading():
                if recall.version() != version:  # a writer came between, and now cannot
                    return predict(recall, image, question, known)
                readout, top = recall.readout(), max(question.top + bool(taught.background), 3)
                assert isinstance(readout, Linear)
                whole = readout, readout.rank(vectors, top, thorough)
                thorough = thorough or weigh(sight, whole, 1).scores[0] < SURE
            if thorough:
                sight = by_all_parts(sight)
        found = _located(sight, image, pixels) if question.locate else []
        featureless = not sight.decisive and _featureless(pixels)
        with store.reading():
            if recall.version() != version:
                return predict(recall, image, question, known)
            evidence = weigh(sight, whole, question.top)
            result = _result(recall, *evidence[:3], question.threshold, featureless)
            boxes = _boxes(recall, found, question.threshold)
            return Prediction(result, boxes, vectors if whole else None, sight, evidence)


def stream(
    recall: Recall,
    images: Iterable[ImageLike],
    question: Question,
    n_jobs: int | None,
    device: str | None,
) -> Iterator[Result | Scene | ImageError]:
    """Yield each image's result in order, or the error of one that cannot be used.

    Where every image needs its features, or a device computes them, they come in batches first.
    """
    eye, has_parts, images = recall.eye(), recall.parts() is not None, each_owned(images)

    def answer(job: tuple[ImageLike, Query | ImageError | None]) -> Result | Scene | ImageError:
        image, vectors = job
        if isinstance(vectors, ImageError):
            return vectors
        found = predict(recall, image, question, None if vectors is None else (eye, vectors))
        return Scene(*found.result, found.boxes) if question.locate else found.result

    if eye.model is None or (has_parts and device is None):
        return ordered_map(caught(answer), ((image, None) for image in images), n_jobs)
    jobs = eye.look(images, decode, n_jobs, device)
    return ordered_map(caught(answer), jobs, n_jobs if has_parts else 1)


def vectors_of(recall: Recall, image: ImageLike) -> Query:
    """An image's features and cues, and for a memory with parts its "pixels"."""
    eye = recall.eye()
    if eye.model is None:
        raise HmaxError(EMPTY)
    if eye.parts is None:
        return eye.vectors(decode(image, eye.decoding))
    pixels = decode(image, PARTS_EDGE).copy()
    return {**eye.vectors(pixels), "pixels": pixels}


def from_vectors(recall: Recall, vectors: Query, question: Question) -> Result:
    """The answer for what `vectors_of` gave, or for the whole image's vectors alone."""
    if "pixels" in vectors:
        return predict(recall, vectors["pixels"], question, (recall.eye(), vectors)).result
    with recall.store.reading():
        return _by_whole_image(recall, vectors, question)


def _located(sight: Sight, image: ImageLike, pixels: np.ndarray) -> list[Found]:
    """A scene's search goes on from the answer's, unless the scene is large or in a known room."""
    size, search = full_size(image, pixels), sight.search
    if (effort := effort_for(size)) > 1:
        search = PartSearch(search.taught, decode(image, SCENE_EDGE), effort)
    elif sight.isolated:
        search = PartSearch(search.taught, pixels)
    return locate(search, size)


def _without_parts(
    recall: Recall, image: ImageLike, question: Question, eye: Eye, vectors: Query | None
) -> Prediction:
    """For the published presets, feature functions, and files of format 1 or of no object."""
    if learns_parts(eye.settings) and recall.parts() is None and "warned" not in recall.derived:
        recall.derived["warned"] = None, True
        logging.getLogger("hmax").warning(
            "The memory '%s' is from an earlier hmax and answers without parts. It gains them "
            "when it is next changed, or from `hmax rebuild`.",
            recall.store.path,
        )
    if vectors is None:
        pixels = decode(image, eye.decoding)
        vectors = {} if eye.model is None else eye.vectors(pixels)  # no dictionary, no examples
    featureless = _featureless(image)
    with recall.store.reading():
        if recall.eye() is not eye:  # a writer changed the model, and now cannot
            return predict(recall, image, question)
        result = _by_whole_image(recall, vectors, question, featureless)
        copy = _with_parts(recall) if question.locate and result.matches else None
    return Prediction(result, predict(copy, image, question).boxes if copy else [], vectors)


def _with_parts(recall: Recall) -> Recall:
    """A question never writes, so to locate, a file of format 1 gets parts in this process."""
    if not learns_parts(recall.eye().settings):
        raise HmaxError("Locating needs a memory of the preset plus; rebuild it with that.")
    version = recall.version(), recall.store.objects()
    if recall.derived.get("migrated", (None,))[0] != version:
        recall.derived["migrated"] = version, migrated_copy(recall)
    return recall.derived["migrated"][1]


def _featureless(image: ImageLike) -> bool:
    return is_featureless(decode(image, 64))


def _by_whole_image(
    recall: Recall, vectors: Query, question: Question, featureless: bool = False
) -> Result:
    """The read-out's own answer. No object is likely where a background fits best."""
    if not recall.store.count_objects() or (readout := recall.readout()) is None:
        return Result(None, 0.0, [], 0)
    background = recall.store.label_id(NO_OBJECT)
    with blas_threads(1):
        answer = readout.answer(vectors, question.top + bool(background), question.exhaustive)
    objects = np.flatnonzero(answer.labels != background)[: question.top]
    scores = answer.scores[objects] * (answer.labels[0] != background)
    ids = readout.examples.ids[answer.rows[objects]]
    return _result(recall, scores, ids, answer.searched, question.threshold, featureless)


def _result(
    recall: Recall,
    scores: np.ndarray,
    ids: np.ndarray,
    searched: int,
    threshold: float | None,
    featureless: bool,
) -> Result:
    """A `featureless` image, blank or noise, shows no object unless its nearest example is one."""
    if featureless and len(ids) and not _featureless(recall.store.image(ids[0])):
        scores = np.zeros(len(ids))
    matches = [
        Match(example.label, score, example.name, example.id)
        for example, score in zip(
            map(recall.store.example, ids.tolist()), scores.tolist(), strict=True
        )
    ]
    label, score = matches[0][:2] if matches else (None, 0.0)
    named = score >= (threshold_of(recall.store) if threshold is None else threshold)
    return Result(label if named else None, score, matches, int(searched))


def _boxes(recall: Recall, found: list[Found], threshold: float | None) -> list[Box]:
    least = BOX_THRESHOLD if threshold is None else threshold
    return [
        Box(recall.store.example(example_id).label, score, *box)
        for example_id, score, box in found
        if score >= least
    ]
