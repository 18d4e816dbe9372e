"""Teach and test each preset's read-out on repeated splits, as a memory would answer."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np

from hmax.base.output import check_output
from hmax.base.parallel import ordered_map
from hmax.base.progress import Progress, stage
from hmax.cortex.model import Model
from hmax.cortex.network import Network
from hmax.cortex.presets import DEFAULT_PRESET, get_preset
from hmax.experiments.cache import Cache, fingerprint
from hmax.experiments.evaluation import report
from hmax.experiments.evaluation.scores import Evaluation, Split
from hmax.experiments.evaluation.splits import given_splits, random_splits
from hmax.experiments.feature_source import FeatureSource
from hmax.experiments.labelled import Labelled, by_class
from hmax.images.find import Source
from hmax.memory.extractor import Extractor
from hmax.memory.labelled_images import LabelledImage, from_source
from hmax.memory.predict import Question, predict
from hmax.memory.results import Match
from hmax.memory.session import Session
from hmax.memory.settings import Request
from hmax.memory.teach import teach

_CURVE_SIZES = 1, 2, 4, 8, 15, 30, 60, 120


def evaluate(
    sources: Sequence[Source],
    output: Path | None = None,
    *,
    test_set: Sequence[Source] = (),
    presets: Sequence[str] = (DEFAULT_PRESET,),
    parameters: Mapping[str, Any] | None = None,
    dictionary: Path | None = None,
    train: int | None = None,
    test: int | None = None,
    splits: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Measure each preset on the same splits, and write the report to the folder `output`.

    Each class teaches `train` images, by default half of a typical class and at most 30, and
    tests up to `test` of the others. Given a `test_set`, it tests those and by default teaches
    all. With an `output`, an interrupted run goes on where it was.
    """
    networks = {name: get_preset(name, **(parameters or {})).network for name in presets}
    for name in report.FILES if output else ():
        check_output(cast(Path, output) / name, [source.path for source in (*sources, *test_set)])
    backgrounds = [from_source(source) for source in sources if source.background]
    objects, held_out = (
        [one for one in some if not one.background] for some in (sources, test_set)
    )
    data = Labelled.read(objects, networks.values(), n_jobs, held_out)
    if test_set:
        plan = given_splits(data, train, splits, seed)
    else:
        train = train or int(np.clip(np.median(data.counts) // 2, 1, 30))
        data = data.at_least(train + 1)
        plan = random_splits(data, train, splits, seed, n_jobs)
    ranks = np.where(plan.ranks < plan.train + (test or len(data.paths)), plan.ranks, -1)
    feature_source, results = FeatureSource(Cache.within(output), n_jobs, device, scheduler), {}
    for number, (name, network) in enumerate(networks.items()):
        keywords = {"preset": name, "hashing": "none", "seed": seed, "dictionary": dictionary}
        extractor = Extractor.new(Request.of(**keywords, **(parameters or {})))
        key = fingerprint("evaluate", keywords, network, data.paths, data.columns, data.boxes)
        key = fingerprint(key, [one.image for one in backgrounds], Split._fields)
        trials = _Trials(
            extractor, network, data, backgrounds, ranks, plan.train, feature_source, key
        )
        results[name] = trials.run(stage(progress, number, len(networks)))
    evaluation = Evaluation(data, plan, results)
    if output is not None:
        report.write(output, evaluation)
    return evaluation


@dataclass
class _Trials:
    """One preset on every split. `ranks` (splits, images) is −1 for an image that is not used."""

    extractor: Extractor
    network: Network
    data: Labelled
    backgrounds: list[LabelledImage]
    ranks: np.ndarray
    train: int
    feature_source: FeatureSource
    key: str
    _shared: np.ndarray | None = None

    def run(self, progress: Progress) -> list[Split]:
        cache, results = self.feature_source.cache, []
        for split, ranks in enumerate(self.ranks):
            key = fingerprint(self.key, ranks, self.train)
            run = partial(self._split, split, key, stage(progress, split, len(self.ranks)))
            results.append(Split(*cache.result(key, run)))
            cache.discard(key)
        cache.discard(fingerprint(self.key, self.ranks))
        return results

    def _split(self, split: int, key: str, progress: Progress) -> Split:
        ranks = self.ranks[split]
        extractor, rows, features = self._features(ranks, key, lambda i, n: progress(i, 2 * n))
        ranks, columns = ranks[rows], self.data.columns[rows]
        tested, n_jobs = np.flatnonzero(ranks >= self.train), self.feature_source.n_jobs
        column_of = {label: column for column, label in enumerate(self.data.labels)}

        def answers(session: Session, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Teach some more images, and ask about all the tested ones."""
            images = [
                self.data.labelled(rows[i])._replace(features=features[i])
                for i in np.flatnonzero(new)
            ]
            for some in filter(None, (images, self.backgrounds)):
                if errors := teach(session, some, n_jobs).errors:
                    raise errors[0]
            present = session.extractor()

            def ask(i: int) -> Match:
                known = present, {"features": features[i]}
                return predict(
                    session, self.data.image(rows[i]), Question(1), known
                ).result.matches[0]

            best = list(ordered_map(ask, tested.tolist(), n_jobs))
            labels, scores = [column_of[one.label] for one in best], [one.score for one in best]
            return np.array(labels), np.array(scores)

        sizes = *(n for n in _CURVE_SIZES if n < self.train), self.train
        classes = np.unique(columns[(ranks >= 0) & (ranks < self.train)])
        taught = np.isin(columns[tested], classes)
        curve, session = [], Session.scratch(extractor)
        with closing(session.store):
            for step, (before, size) in enumerate(pairwise((0, *sizes)), 1):
                labels, scores = answers(session, (ranks >= before) & (ranks < size))
                curve.append(
                    (size, float(by_class(columns[tested][taught], labels[taught]).mean()))
                )
                progress(len(sizes) + 1 + step, 2 * len(sizes) + 2)
        rng = np.random.default_rng([extractor.settings.seed, split])
        half_of = classes[rng.permutation(len(classes)) % 2 == 0]
        known, session = (
            np.isin(np.arange(len(self.data.labels)), half_of),
            Session.scratch(extractor),
        )
        with closing(session.store):
            half = answers(session, (ranks >= 0) & (ranks < self.train) & known[columns])
        progress(1, 1)
        arrays = rows[tested], labels, scores, known, *half
        return Split(*(array.tolist() for array in arrays), curve)  # type: ignore[call-arg]

    def _features(
        self, ranks: np.ndarray, key: str, progress: Progress
    ) -> tuple[Extractor, np.ndarray, np.ndarray]:
        """The extractor of a split, the rows that the split uses, and their features.

        A dictionary that is cut from images is cut from the taught ones, for each split anew.
        """

        def look(extractor: Extractor, rows: np.ndarray, key: str) -> np.ndarray:
            paths = [self.data.image(row) for row in rows]
            return self.feature_source.features(key, cast(Model, extractor.model), paths, progress)

        if self.extractor.model is None:
            taught = np.flatnonzero((ranks >= 0) & (ranks < self.train))
            extractor = self.extractor.sampled(self.data.decoded(taught, self.network))
            rows = np.flatnonzero(ranks >= 0)
            return extractor, rows, look(extractor, rows, key)
        rows = np.flatnonzero((self.ranks >= 0).any(axis=0))
        if self._shared is None:
            self._shared = look(self.extractor, rows, fingerprint(self.key, self.ranks))
        return self.extractor, rows, self._shared
