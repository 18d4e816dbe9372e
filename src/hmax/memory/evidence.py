"""Gather what an image's parts and its features say of each label."""

from typing import NamedTuple

import numpy as np

from hmax.association.linear import Linear
from hmax.association.parts.matching import Matches, joined
from hmax.association.readout import Query
from hmax.images import background
from hmax.images.pixels import to_uint8
from hmax.memory import scoring
from hmax.memory.part_search import Candidate, PartSearch
from hmax.memory.taught_parts import TaughtParts

#: The labels whose best pose is compared with the image, and the share of the best support needed.
COMPARED, RIVAL = 3, 0.3
#: Keypoints decide alone with this support, this many times any other label's, and this agreement
#: in detail and in colours.
DECISIVE, LEAD, AGREEMENT = 20.0, 5.0, 0.3


class Sight(NamedTuple):
    """What the parts of an image show, as the best of the `candidates` of each label.

    If the image shows a known room, `search` is of what was `isolated` from it, and `emptiness`
    is 0 if something differs from the room, 1 if only what was never seen of it is left, and 2 if
    nothing is. With `decisive` keypoints, nothing more was looked at.
    """

    search: PartSearch
    matches: Matches | None
    candidates: dict[int, Candidate]
    decisive: bool
    isolated: bool
    emptiness: int


class Evidence(NamedTuple):
    """The best labels' `scores` and nearest examples, and the `table` of all `weighed`."""

    scores: np.ndarray
    example_ids: np.ndarray
    searched: int
    weighed: np.ndarray
    table: scoring.Table


def gather(taught: TaughtParts, pixels: np.ndarray, *, thorough: bool) -> Sight:
    """Match keypoints, and unless they settle it or the search is `thorough`, all other parts."""
    signature = background.signature(pixels) if taught.rooms.backgrounds else None
    room, comparison = taught.rooms.find(pixels, signature)
    isolated, emptiness = False, 0
    if comparison is not None:
        if foreground := comparison.foreground:
            pixels, isolated = foreground.isolate(pixels), True
        if not comparison.seen and room not in taught.rooms.occupied:
            emptiness = 1 if isolated else 2
    search = PartSearch(taught, pixels)
    if not search.scales.usable:
        return Sight(search, None, {}, False, isolated, emptiness)
    if not thorough:
        candidates = _best_of_each_label(search, matches := joined([search.keypoints]))
        if _leads(candidates) and not _on_plain_ground(pixels):
            label, best = next(iter(candidates.items()))
            candidates[label] = best = search.compared(best)
            if best.agreement and min(best.agreement.detail, best.agreement.colours) >= AGREEMENT:
                return Sight(search, matches, candidates, True, isolated, emptiness)
    candidates = _best_of_each_label(search, matches := joined(search.runs))
    if candidates and not _leads(candidates):
        best = next(iter(candidates.values()))
        if scoring.stands_out(best.support) and (closer := search.closer(best)):
            candidates = _best_of_each_label(search, matches := joined([*search.runs, *closer]))
    most = max((one.support.sum() for one in candidates.values()), default=0)
    for label, candidate in list(candidates.items())[:COMPARED]:
        if candidate.support.sum() >= RIVAL * most:
            candidates[label] = search.compared(candidate)
    return Sight(search, matches, candidates, False, isolated, emptiness)


def weigh(
    sight: Sight, readout: Linear | None, vectors: Query | None, exhaustive: bool, top: int
) -> Evidence:
    """Score the labels that the parts or the features put forward. Call this in a transaction."""
    taught = sight.search.taught
    examples = taught.examples
    posed = np.searchsorted(examples.classes, list(sight.candidates))
    if readout is None or vectors is None:
        columns = np.concatenate([posed, examples.shuffled_columns[: top + 1]])
        columns, whole, searched = np.unique(columns), None, 0
    else:
        ranking = readout.rank(vectors, top + (taught.background is not None), exhaustive, posed)
        columns, whole, searched = ranking.columns, ranking.log_odds, ranking.searched
    searched = searched or int(examples.counts[columns].sum())
    objects = examples.classes[columns] != taught.background
    columns, whole = columns[objects], whole if whole is None else whole[objects]
    candidates = [sight.candidates.get(label) for label in examples.classes[columns].tolist()]
    table = scoring.Table(
        whole,
        np.array([one.support if one else (0, 0) for one in candidates]),
        [one and one.agreement for one in candidates],
        examples.counts[columns],
        len(examples.classes),
        sight.emptiness,
        sight.search.n_keypoints,
    )
    strengths = scoring.strengths(table)
    best = np.argsort(-strengths, kind="stable")[:top]
    rows, cosines = [], []
    for place in best:
        row, cosine = examples.some_members(columns[place], 1)[0], table.nearness
        if readout is not None:
            [row], [cosine] = readout.gallery.nearest(examples, columns[place], ranking.unit)
        candidate, unconvinced = candidates[place], whole is None or whole[place] < 0
        by_parts = candidate and unconvinced and scoring.stands_out(candidate.support)
        rows.append(candidate.row if candidate and by_parts else row)
        cosines.append(cosine)
    table = table._replace(nearness=cosines[0], length=1 if readout is None else ranking.length)
    scores = scoring.scores(table, strengths)[best]
    return Evidence(scores, examples.ids[rows], searched, examples.classes[columns], table)


def _leads(candidates: dict[int, Candidate]) -> bool:
    first, second, *_ = [*(one.support.sum() for one in candidates.values()), 0, 0]
    return first >= max(DECISIVE, LEAD * second)


def _on_plain_ground(pixels: np.ndarray) -> bool:
    """There the whole image is the object, and is worth its time: it tells look-alikes apart."""
    step = max(min(pixels.shape[:2]) // 32, 1)
    return background.has_plain_rim(np.atleast_3d(to_uint8(pixels[::step, ::step])).astype(int))


def _best_of_each_label(search: PartSearch, matches: Matches) -> dict[int, Candidate]:
    best: dict[int, Candidate] = {}
    for candidate in search.candidates(matches):
        best.setdefault(int(search.taught.examples.labels[candidate.row]), candidate)
    return best
