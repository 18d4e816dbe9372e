"""What the short list and compact features cost in accuracy, and how often "unknown" is right.

python benchmarks/readout.py DATA [--only compact unknown few] [--sets coil100 ...] [--preset P]
"""

import argparse
import tempfile
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
from figures import report
from splits import SETS, split

from hmax import Memory

HALVES = {"coil100": 5}


@contextmanager
def taught_memory(examples, **settings):
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "m"), **settings) as memory:
        memory.teach(*zip(*examples, strict=True))
        yield memory


def class_mean(hits, examples):
    """The mean over classes, in per cent."""
    _, classes, counts = np.unique([label for _, label in examples], False, True, True)
    return 100 * np.mean(np.bincount(classes, hits) / counts)


def compact(name, taught, tested, preset):
    """The move is forced once the last example is taught."""
    queries = None
    for form, limit in (("exact", None), ("compact", len(taught) - 1)):
        with taught_memory(taught, preset=preset, exact_limit=limit) as memory:
            queries = queries or [memory.vectors(image) for image, _ in tested]
            for exhaustive in (True, False):
                results = [memory.match(query, exhaustive=exhaustive) for query in queries]
                pairs = zip(results, tested, strict=True)
                hits = [result.matches[0].label == label for result, (_, label) in pairs]
                figures = {
                    "% right": class_mean(hits, tested),
                    "% compared": 100 * np.mean([one.searched for one in results]) / len(taught),
                    "% refused": class_mean([one.label is None for one in results], tested),
                }
                report(f"{name}, {form}, {'exhaustive' if exhaustive else 'default'}", figures)


def open_set(taught, tested, known, preset):
    """Teach only the `known` labels."""
    with taught_memory([one for one in taught if one[1] in known], preset=preset) as memory:
        answers = np.array([one.label for one in memory.recognize([image for image, _ in tested])])
    labels = np.array([label for _, label in tested])
    familiar, refused = np.isin(labels, list(known)), np.equal(answers, None)
    return {
        "% of taught named rightly": 100 * np.mean((answers == labels)[familiar]),
        "% of taught refused": 100 * np.mean(refused[familiar]),
        "% of others refused": 100 * np.mean(refused[~familiar]),
    }


def unknown(name, taught, tested, preset):
    """Random halves of the labels: which look-alikes are taught moves the threshold."""
    labels, rng = sorted({label for _, label in taught}), np.random.default_rng(0)
    asked = tested[:: max(1, len(tested) // 1000)]
    for half in range(HALVES.get(name, 1)):
        known = set(rng.permutation(labels)[::2])
        report(f"{name}, half {half + 1} taught", open_set(taught, asked, known, preset))


def few(name, taught, tested, preset):
    """Memories of a few objects, with one example of each and with four, drawn several times."""
    labels, rng = sorted({label for _, label in taught}), np.random.default_rng(0)
    for count, each in product((1, 2, 5, 20), (1, 4)):
        found = []
        for _ in range(min(20, 80 // count)):
            known = set(rng.choice(labels, count, replace=False))
            some = [one for label in sorted(known) for one in of_label(taught, label)[:each]]
            shuffled = [tested[i] for i in rng.permutation(len(tested))]
            asked = [one for one in shuffled if one[1] in known][: 5 * count]
            others = [one for one in shuffled if one[1] not in known][: 10 + 2 * count]
            found.append(open_set(some, asked + others, known, preset))
        means = {key: np.mean([figures[key] for figures in found]) for key in found[0]}
        report(f"{name}, {count} objects × {each}", means)


def of_label(examples, label):
    return [example for example in examples if example[1] == label]


def main():
    cases = {"compact": compact, "unknown": unknown, "few": few}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--preset", default="plus")
    arguments = parser.parse_args()
    for case in arguments.only:
        for name in arguments.sets:
            cases[case](name, *split(arguments.data, name), arguments.preset)


if __name__ == "__main__":
    main()
