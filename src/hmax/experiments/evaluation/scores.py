"""From each split's answers to the tables of an evaluation. Every share is in percent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmax.experiments.evaluation.splits import Splits
from hmax.experiments.labelled import Labelled, by_class, mean_and_spread
from hmax.memory.calibration import shares_at
from hmax.memory.settings import THRESHOLD

_THRESHOLDS = tuple(step / 100 for step in range(100))


class Split(NamedTuple):
    """The `tested` images of one split, each with its best match and its score.

    Then, with only the `known` classes taught, each one's best match and score.
    `curve` pairs numbers of taught images with accuracies.
    """

    tested: list[int]
    answers: list[int]
    scores: list[float]
    known: list[bool]
    open_answers: list[int]
    open_scores: list[float]
    curve: list[tuple[int, float]]


class Summary(NamedTuple):
    """The best match's mean accuracy over classes, and the shares of the tests that the default
    threshold leaves unknown and lets be named wrongly."""

    preset: str
    accuracy: float
    std: float
    refused: float
    classes: int
    train: int
    splits: int
    wrong: float


class Outcome(NamedTuple):
    """What one threshold makes of the tests of taught classes, and of any others in a test set."""

    preset: str
    threshold: float
    right: float
    wrong: float
    unknown: float
    strangers_named: float | None


class ClassScore(NamedTuple):
    """The accuracy on one class."""

    preset: str
    label: str
    accuracy: float
    std: float


class Point(NamedTuple):
    """The accuracy with `train` taught images in each class."""

    preset: str
    train: int
    accuracy: float
    std: float


class Confusion(NamedTuple):
    """How often images of `label` were taken for `answer`, and which images, commonest first."""

    preset: str
    label: str
    answer: str
    times: int
    share: float
    images: list[int]


class Rejection(NamedTuple):
    """With half the classes taught: their images named rightly and the others' refused, at the
    default threshold, and the area under the ROC curve of the score for telling the two apart."""

    preset: str
    named_rightly: float
    strangers_refused: float
    area: float


@dataclass(frozen=True)
class Evaluation:
    """The splits of each preset."""

    data: Labelled
    plan: Splits
    results: dict[str, list[Split]]

    @cached_property
    def measured(self) -> np.ndarray:
        """The columns of the classes that are both taught and tested."""
        tested = np.unique(self.data.columns[self.plan.ranks[0] >= self.plan.train])
        return tested[self._taught[tested]]

    @cached_property
    def _taught(self) -> np.ndarray:
        return np.isin(np.arange(len(self.data.labels)), self.data.columns[~self.data.held_out])

    def summary(self) -> Iterator[Summary]:
        """One row for each preset."""
        for row in self.outcomes([THRESHOLD]):
            splits = self.results[row.preset]
            accuracy = mean_and_spread(self._by_class(splits).mean(axis=1))
            sizes = int(self._taught.sum()), self.plan.train, len(splits)
            yield Summary(row.preset, *accuracy, row.unknown, *sizes, row.wrong)

    def outcomes(self, thresholds: Sequence[float] = _THRESHOLDS) -> Iterator[Outcome]:
        """One row for each preset and threshold, over the tests of all splits."""
        for preset, splits in self.results.items():
            tested, answers, scores = (np.concatenate([s[i] for s in splits]) for i in range(3))
            truth = self.data.columns[tested]
            for threshold in thresholds:
                at = shares_at(threshold, scores, answers == truth, self._taught[truth])
                shares = at.right, at.wrong, at.unknown, at.strangers_named
                yield Outcome(preset, threshold, *(one and round(one, 2) for one in shares))  # type: ignore[arg-type]

    def classes(self) -> Iterator[ClassScore]:
        """One row for each preset and class."""
        for preset, splits in self.results.items():
            for column, values in zip(self.measured, self._by_class(splits).T, strict=True):
                yield ClassScore(preset, self.data.labels[column], *mean_and_spread(values))

    def curve(self) -> Iterator[Point]:
        """One row for each preset and number of taught images."""
        for preset, splits in self.results.items():
            for points in zip(*(split.curve for split in splits), strict=True):
                yield Point(preset, points[0][0], *mean_and_spread([value for _, value in points]))

    def confusions(self) -> Iterator[Confusion]:
        """Each preset's mistaken pairs, the largest share of a class's tests first."""
        labels, columns = self.data.labels, self.data.columns
        for preset, splits in self.results.items():
            tests = np.bincount(np.concatenate([columns[split.tested] for split in splits]))
            mistakes, rows = defaultdict(list), []
            for split in splits:
                for image, answer in zip(split.tested, split.answers, strict=True):
                    if answer != columns[image] and self._taught[columns[image]]:
                        mistakes[columns[image], answer].append(image)
            for (truth, answer), images in mistakes.items():
                share = round(100 * len(images) / int(tests[truth]), 2)
                worst = sorted(set(images), key=lambda image: (-images.count(image), image))
                rows.append(
                    Confusion(preset, labels[truth], labels[answer], len(images), share, worst)
                )
            yield from sorted(rows, key=lambda row: (-row.share, row.label, row.answer))

    def rejection(self) -> Iterator[Rejection]:
        """One row for each preset."""
        from sklearn.metrics import roc_auc_score

        for preset, splits in self.results.items():
            values = []
            for split in splits:
                known, right, scores = self.open_set(split)
                named = scores >= THRESHOLD
                if known.any() and not known.all():
                    shares = (named & right)[known].mean(), (~named)[~known].mean()
                    values.append((*np.multiply(shares, 100), roc_auc_score(known, scores)))
            if values:
                rightly, refused, area = np.mean(values, axis=0).tolist()
                yield Rejection(preset, round(rightly, 2), round(refused, 2), round(area, 3))

    def open_set(self, split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With half the classes taught, whether each test is of one, is right, and its score."""
        truth = self.data.columns[split.tested]
        return (
            np.array(split.known)[truth],
            truth == split.open_answers,
            np.array(split.open_scores),
        )

    def _by_class(self, splits: list[Split]) -> np.ndarray:
        pairs = ((self.data.columns[split.tested], np.array(split.answers)) for split in splits)
        return np.array([by_class(a[self._taught[a]], b[self._taught[a]]) for a, b in pairs])
