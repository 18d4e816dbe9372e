"""Find the threshold that keeps wrong names to a wanted share, on photos that were not taught."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from hmax.base.errors import HmaxError, ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.progress import Progress
from hmax.images.labels import NO_OBJECT
from hmax.memory.labelled_images import LabelledImage, named_error
from hmax.memory.predict import EMPTY, Question, predict
from hmax.memory.results import Calibration, Match, Shares
from hmax.memory.session import Session
from hmax.memory.settings import THRESHOLD, threshold_of
from hmax.memory.storage.images import fingerprint

#: Thresholds are whole multiples of one over this.
_STEPS = 10_000
_CONFIDENCE = 0.95


def calibrate(
    session: Session,
    photos: Sequence[LabelledImage],
    wrong: float,
    n_jobs: int | None,
    progress: Progress | None,
) -> Calibration:
    """Ask about labelled photos, and choose the threshold for `wrong` per cent of wrong names.

    A photo whose label is not taught is a stranger, and one that is taught itself is left out.
    """
    if not (isinstance(wrong, Real) and 0 < wrong < 100):
        raise HmaxError(f"The share of wrong names is a per cent between 0 and 100, not {wrong!r}.")
    store, decoding = session.store, session.extractor().decoding
    labels = {one.label for one in store.objects()}
    if not labels:
        raise HmaxError(EMPTY)
    if not any(photo.label in labels for photo in photos):
        raise HmaxError("No photo has a label that is taught; `hmax list` shows those that are.")

    def ask(photo: LabelledImage) -> tuple[bytes, Match | None]:
        region = photo.region(decoding)
        if store.known([digest := fingerprint(*region)]):
            return digest, None
        image = region.inside if photo.box else photo.image
        return digest, predict(session, image, Question(1)).result.matches[0]

    answers, errors, left_out = dict[bytes, tuple[float, bool, bool]](), [], 0
    asked = zip(photos, ordered_map(caught(ask), photos, n_jobs), strict=True)
    for done, (photo, answer) in enumerate(asked, 1):
        if isinstance(answer, ImageError):
            errors.append(named_error(photo, answer))
        elif (best := answer[1]) is None or answer[0] in answers:
            left_out += 1
        else:
            answers[answer[0]] = best.score, best.label == photo.label, photo.label in labels
        if progress:
            progress(done, len(photos))
    if not any(known for *_, known in answers.values()):
        raise HmaxError(
            "Every photo of a taught object is unreadable or was taught itself; give new photos."
        )
    scores, right, known = map(np.array, zip(*answers.values(), strict=True))
    threshold = choose_threshold(scores, right, known, wrong / 100)
    return Calibration(
        *(shares_at(one, scores, right, known) for one in (threshold, threshold_of(store))),
        int(known.sum()),
        int((~known).sum()),
        sorted({photo.label for photo in photos} - labels - {NO_OBJECT}),
        left_out,
        errors,
    )


def choose_threshold(
    scores: np.ndarray, right: np.ndarray, known: np.ndarray, share: float
) -> float:
    """The threshold at which a `share` of new photos is expected to get a wrong name, at most.

    Of n photos, k may be named wrongly if (k + 1) / (n + 1) ≤ share: conformal risk control, by
    Angelopoulos et al. That holds for those of `known` objects and for strangers, each apart.
    The default is lowered only as far as gains right names, and not if the photos are too few.
    """
    least = 0.0
    for group in (group for group in (known, ~known) if group.any()):
        allowed = math.floor(share * (group.sum() + 1) + 1e-9) - 1
        mistakes = np.sort(scores[group & ~right])[::-1]
        for highest in mistakes[max(allowed, 0) :][:1]:
            least = max(least, min(math.floor(highest * _STEPS) + 1, _STEPS) / _STEPS)
        least = max(least, THRESHOLD * (allowed < 0))
    useful = scores[right & (scores >= least)].min(initial=THRESHOLD)
    return max(least, math.floor(useful * _STEPS + 1e-9) / _STEPS)


def shares_at(threshold: float, scores: np.ndarray, right: np.ndarray, known: np.ndarray) -> Shares:
    """What a threshold makes of some answers."""
    from scipy.special import betaincinv

    named = scores >= threshold

    def with_bound(mistakes: np.ndarray) -> tuple[float, float]:
        """Their share, and its one-sided Clopper-Pearson bound."""
        k, n = mistakes.sum(), len(mistakes)
        bound = betaincinv(k + 1, n - k, _CONFIDENCE) if k < n else 1
        return float(100 * k / n), float(100 * bound)

    wrong, at_most = with_bound((named & ~right)[known])
    strangers = with_bound(named[~known]) if not known.all() else (None, None)
    rightly, unknown = (100 * float(one[known].mean()) for one in (named & right, ~named))
    return Shares(threshold, rightly, wrong, unknown, at_most, *strangers)
