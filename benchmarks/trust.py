"""How often a name is right, wrong or withheld under the default threshold, in per cent.

    python benchmarks/trust.py DATA [--only sets halves few nothing large growth] [--preset P]
                                    [--sets books ...] [--plot FILE]

Nothing is fitted here. `sets` also compares the scores with the share that is right.
"""

import argparse
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from figures import report
from frames import frames_of_nothing
from photo_sets import PHOTOS, scenes_of
from readout import class_mean, taught_memory
from splits import SETS, split

from hmax.base.figures import figure
from hmax.images.decode import decode
from hmax.memory.settings import THRESHOLD

EVERY = (*PHOTOS, *SETS)


@cache
def rows(name):
    """The (path, label) to teach, and those to ask about."""
    return split(OPTIONS.data, name)


def some(items, count, seed=0):
    return [items[i] for i in np.random.default_rng(seed).permutation(len(items))[:count]]


def labels_of(name):
    return sorted({label for _, label in rows(name)[0]})


def memory_of(examples):
    return taught_memory(examples, preset=OPTIONS.preset)


def answers(memory, asked):
    """Each question's score, and whether its best match is right."""
    best = [one.matches[0] for one in memory.recognize([image for image, _ in asked], top=1)]
    right = [one.label == label for one, (_, label) in zip(best, asked, strict=True)]
    return np.array([one.score for one in best]), np.array(right)


def named(memory, strangers):
    return 100 * np.mean(answers(memory, strangers)[0] >= THRESHOLD)


def shares(scores, right):
    passed = scores >= THRESHOLD
    return {"rightly": 100 * np.mean(passed & right), "wrongly": 100 * np.mean(passed & ~right)}


@cache
def nothing():
    """The blurred frames are of a set that is never taught here."""
    photos = [decode(path) for path in list(scenes_of(OPTIONS.data, "fridge")[1])[1::5]]
    return [(frame, None) for frame in frames_of_nothing(photos, np.random.default_rng(1))]


def sets():
    """Every set asked about its own test images, and about 100 of each other set's."""
    pooled = []
    for name in OPTIONS.sets:
        (taught, tested), others = rows(name), [one for one in EVERY if one != name]
        with memory_of(taught) as memory:
            scores, right = answers(memory, tested)
            foreign = [answers(memory, some(rows(one)[1], 100))[0] for one in others]
            empty = named(memory, nothing())
        most = 100 * np.mean(np.array(foreign) >= THRESHOLD, axis=1)
        figures = {"best match": class_mean(right, tested), **shares(scores, right)}
        figures |= {"of other sets": most.mean(), f"of {others[most.argmax()]}": most.max()}
        report(name, figures | {"of nothing": empty})
        pooled.append([scores, right, np.full(len(scores), 3 / len(scores))])
        foreign = np.concatenate(foreign)
        pooled.append([foreign, np.zeros(len(foreign)), np.full(len(foreign), 1 / len(foreign))])
    reliability(*np.hstack(pooled))


def reliability(scores, right, weights):
    """Ten bins of score, in which every set counts alike and one question in four is a stranger."""
    bins = np.minimum(10 * scores, 9).astype(int)
    mass, claimed, found = (np.bincount(bins, weights * one, 10) for one in (1, scores, right))
    claimed, found = claimed / mass, found / mass
    gaps = np.abs(claimed - found)
    print(f"gap: {gaps.mean():.3f} over bins, {np.average(gaps, weights=mass):.3f} over answers")
    print("right in each bin:", found.round(2))
    if OPTIONS.plot:
        with figure(OPTIONS.plot, 4.4, 3.8) as drawing:
            axes = drawing.subplots()
            axes.plot([0, 1], [0, 1], color="grey", marker="", linewidth=0.8)
            axes.plot(claimed, found)
            axes.set(xlabel="Score", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))


def open_set(name, known, most, seed=0):
    """Teach some of a set's labels, and ask about up to `most` images of them and of the others."""
    taught, tested = rows(name)
    own, rest = ([row for row in tested if (row[1] in known) == side] for side in (True, False))
    with memory_of([row for row in taught if row[1] in known]) as memory:
        figures = shares(*answers(memory, some(own, most, seed)))
        return figures | {"of strangers": named(memory, some(rest, most, seed))}


def halves():
    for half in range(5):
        known = set(some(labels_of("coil100"), 50, half))
        report(f"coil100, half {half + 1}", open_set("coil100", known, 500))


def few():
    """The strangers are the other objects of the same set. Each size is drawn ten times."""
    for name in (one for one in OPTIONS.sets if one != "omniglot"):
        for count in 1, 2, 5:
            draws = (set(some(labels_of(name), count, seed)) for seed in range(10))
            found = [open_set(name, known, 30, seed) for seed, known in enumerate(draws)]
            means = {key: np.mean([one[key] for one in found]) for key in found[0]}
            report(f"{name}, {count} taught", means)


def frames():
    """Blank, noisy, blurred and text frames, asked of up to five examples a label."""
    sizes = {
        "books": (1, 10),
        "coil100": (1, 10),
        "caltech101": (1, 10, 50),
        "omniglot": (10, 1000),
    }
    for name, counts in sizes.items():
        for count in counts:
            labels = some(labels_of(name), count)
            taught = [one for x in labels for one in [r for r in rows(name)[0] if r[1] == x][:5]]
            with memory_of(taught) as memory:
                report(f"{name}, {count} taught", {"of nothing": named(memory, nothing())})


def large():
    """One memory as it grows, asked about photos of objects that it never gets."""
    pool = [
        (path, name + x) for name in SETS if name != "omniglot" for path, x in chain(*rows(name))
    ]
    pool, strangers = some(pool, 10_000), [x for n in PHOTOS for x in some(rows(n)[1], 100)]
    with memory_of(pool[:1000]) as memory:
        for more in [], pool[1000:]:
            memory.teach([path for path, _ in more], [label for _, label in more])
            figures = {"of strangers": named(memory, strangers)}
            report(f"{len(memory)} examples", figures | {"of nothing": named(memory, nothing())})


def growth():
    """A plankton class that grows, beside three images of another; over six pairs of classes."""
    folders = some(sorted((OPTIONS.data / "plankton").iterdir()), 12)
    files = [[(path, one.name) for path in some(sorted(one.iterdir()), 200)] for one in folders]
    for count in 3, 10, 30, 150:
        found = []
        for many, other in zip(files[::2], files[1::2], strict=True):
            with memory_of(many[:count] + other[:3]) as memory:
                found.append(shares(*answers(memory, many[150:]))["rightly"])
        report(f"{count} taught", {"rightly": np.mean(found)})


CASES = {case.__name__: case for case in (sets, halves, few, large, growth)} | {"nothing": frames}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--sets", nargs="+", choices=EVERY, default=EVERY)
    parser.add_argument("--preset", default="plus")
    parser.add_argument("--plot", type=Path, help="where to draw scores against the share right")
    OPTIONS = parser.parse_args()
    for case in OPTIONS.only:
        CASES[case]()
