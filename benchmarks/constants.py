"""Choose the read-outs' constants on taught images alone. No test image is opened.

    python benchmarks/constants.py DATA [--only ridge nearest] [--draws N]

A trial teaches some labels from a part of their taught images, and asks about their other taught
images and about those of other labels. Each constant is varied alone, and the mean over the data
sets decides. The gain is over the present value, with its standard error over the trials.
"""

import argparse
from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from PIL import Image
from splits import SETS, split

from hmax.association import nearest, standardizer
from hmax.association.examples import Examples
from hmax.association.hashing import fused
from hmax.association.open_set import OpenSetCalibration
from hmax.association.ridge import block_weights, scorer
from hmax.base.blas import blas_threads
from hmax.images.decode import decode
from hmax.memory.extractor import Extractor
from hmax.memory.settings import THRESHOLD, Request

MOST_LABELS, MOST_EACH = 200, 14
MARGINS = fused.MARGINS, (np.inf,), (1.0,), (0.5,), (0.0,)
SMALLEST = {"serre": 38}


class Answers(NamedTuple):
    """For each query: whether its label was taught and came first, its score, and if it passed."""

    familiar: np.ndarray
    right: np.ndarray
    scores: np.ndarray
    named: np.ndarray

    def accuracy(self):
        return self.right[self.familiar].mean()

    def area(self):
        """The share named rightly, averaged over the thresholds at which a stranger stands."""
        ours, theirs = self.scores[self.familiar, None], self.scores[~self.familiar]
        return np.mean(self.right[self.familiar, None] * (0.5 + 0.5 * np.sign(ours - theirs)))

    def balance(self):
        """The geometric mean of the shares named and refused rightly at the default threshold."""
        refused = ~self.named[~self.familiar]
        return np.sqrt((self.right & self.named)[self.familiar].mean() * refused.mean())


def priors(*boundaries):
    return [OpenSetCalibration(boundary, 0.25) for boundary in boundaries]


#: For each read-out: its presets, the numbers of labels and of examples of each, and what to vary.
PLANS = {
    "ridge": (
        ("plus",),
        ((2, 5, 20, 75), (1, 3, 10)),
        [
            (block_weights, "SOFTNESS", (0.05, 0.1, 0.25, 0.5, 1.0), Answers.area),
            (scorer, "RUNNER_UP_PENALTY", (0.0, 0.35, 0.7, 1.0, 1.4), Answers.area),
            (scorer, "LENGTH_POWER", (0.0, 0.5, 1.0, 1.5), Answers.area),
        ],
    ),
    "nearest": (
        ("fhlib", "serre"),
        ((1, 3, 8, 30, 100), (1, 3)),
        [
            (standardizer, "HANDFUL", (0.25, 0.5, 1, 2, 4, 8, 16), Answers.area),
            (nearest, "MARGIN", (0.0, 0.1, 0.2, 0.4, 0.6, 0.8), Answers.balance),
            (nearest, "ONE_EXAMPLE", priors(2.0, 3.0, 3.5, 4.0, 4.5, 5.0), Answers.balance),
            (fused, "MARGINS", MARGINS, Answers.accuracy),
        ],
    ),
}


def trials(taught, counts, eaches, draws):
    """Yield the (path, label) pairs to teach and to ask about. A label of −1 was not taught."""
    by_label, rng = defaultdict(list), np.random.default_rng(0)
    for path, label in taught:
        by_label[label].append(path)
    groups = [paths[:MOST_EACH] for paths in by_label.values()]
    groups = [groups[i] for i in rng.permutation(len(groups))[:MOST_LABELS]]
    for count, each, _ in product(counts, eaches, range(draws)):
        if each < len(groups[0]):
            mixed = [rng.permutation(groups[i]).tolist() for i in rng.permutation(len(groups))]
            known = list(enumerate(mixed[: min(count, len(mixed) * 3 // 4)]))
            lessons = [(path, label) for label, paths in known for path in paths[:each]]
            asked = [(path, label) for label, paths in known for path in paths[each:][:3]]
            yield lessons, asked + [(paths[0], -1) for paths in mixed[len(known) :][:30]]


def seen_trials(preset, taught, sizes, draws):
    """Yield for each trial the read-out's class and set-up, its examples, and the queries."""
    blank, seen, pixels = Extractor.new(Request.of(preset=preset)), {}, cache(decode)
    taught = [one for one in taught if min(Image.open(one[0]).size) >= SMALLEST.get(preset, 0)]
    for lessons, asked in trials(taught, *sizes, draws):
        extractor = blank
        if extractor.model is None:  # its dictionary is cut from the images that it is taught
            extractor, seen = (
                extractor.sampled([pixels(path, extractor.decoding) for path, _ in lessons]),
                {},
            )
        new = {path for path, _ in lessons + asked} - set(seen)
        seen |= extractor.extract_all(
            new, lambda path, how=extractor.decoding: (path, pixels(path, how))
        )
        yield (
            extractor.readout,
            extractor.setup,
            *([(seen[p], y) for p, y in one] for one in (lessons, asked)),
        )


def answers(kind, setup, lessons, asked):
    (rows, labels), (queries, truth) = (zip(*pairs, strict=True) for pairs in (lessons, asked))
    readout, truth = kind(setup), np.array(truth)
    vectors = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    readout.update(Examples.of(vectors, labels))
    with blas_threads(1):
        found = [readout.answer(query, 1, False) for query in queries]
    best, scores = np.array([(one.labels[0], one.scores[0]) for one in found]).T
    return Answers(truth >= 0, best == truth, scores, scores >= THRESHOLD)


def figures_of(plan, trials):
    """For each constant, the figures (trials, values)."""
    found = defaultdict(list)
    for trial in trials:
        present = answers(*trial)
        for module, name, values, figure in plan:
            found[name].append([])
            for value in values:
                same = value == getattr(module, name)
                with patch.object(module, name, value):
                    found[name][-1].append(100 * figure(present if same else answers(*trial)))
    return {name: np.array(rows) for name, rows in found.items()}


def show(plan, sets):
    for module, name, values, figure in plan:
        print(f"{name}, by {figure.__name__} in %: each preset on {', '.join(SETS)}; mean; gain")
        now = list(values).index(getattr(module, name))
        for place, value in enumerate(values):
            means = [found[name][:, place].mean() for found in sets]
            gains = [found[name][:, place] - found[name][:, now] for found in sets]
            gain = np.mean([one.mean() for one in gains])
            error = np.sqrt(sum(one.var(ddof=1) / len(one) for one in gains)) / len(sets)
            cells = " ".join(f"{mean:5.1f}" for mean in means)
            print(f"  {cells}  {np.mean(means):6.2f}  {gain:+.2f} ± {error:.2f}  {value}")


def main(options):
    for presets, sizes, plan in map(PLANS.get, options.only):
        print(*presets, flush=True)
        runs = (
            seen_trials(preset, split(options.data, name)[0], sizes, options.draws)
            for preset, name in product(presets, SETS)
        )
        show(plan, [figures_of(plan, run) for run in runs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", choices=PLANS, default=list(PLANS))
    parser.add_argument("--draws", type=int, default=6)
    main(parser.parse_args())
