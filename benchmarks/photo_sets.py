"""The sets of real photos. docs/benchmarks.md has their sources."""

import csv
from pathlib import Path

import numpy as np

from hmax.images.boxes import SIDES

PHOTOS, SCENES = ("books", "cards", "ukbench", "dreambooth"), ("shelves", "cards", "fridge")


def listed(data, name, file):
    """The rows (path, label, box or None) of one of a set's lists."""
    folder = Path(data) / "photos" / name
    with (folder / file).open(newline="") as rows:
        return [
            (
                folder / row["path"],
                row["label"],
                tuple(int(row[s]) for s in SIDES if s in row) or None,
            )
            for row in csv.DictReader(rows)
        ]


def for_tuning(path):
    """Whether a test photo is of the half on which constants may be chosen."""
    return int(path.stem) % 2 == 0


def scenes_of(data, name):
    """The rows to teach, and each scene's path with its (label, box) pairs."""
    truths = {}
    for path, label, box in listed(data, name, "scenes.csv"):
        truths.setdefault(path, []).append((label, box))
    return listed(data, name, "teach_boxes.csv" if name == "cards" else "teach.csv"), truths


def overlap(a, b):
    """The intersection of two boxes over their union, and over the smaller."""
    a, b = np.array(a), np.array(b)
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    areas = np.prod(a[2:] - a[:2]), np.prod(b[2:] - b[:2])
    return shared / (sum(areas) - shared + 1e-12), shared / (min(areas) + 1e-12)


def hits(found, truths):
    """How many of the (label, box) pairs `found`, best first, overlap a truth of their own."""
    left = list(truths)
    for label, box in found:
        fits = [one for one in left if one[0] == label and overlap(one[1], box)[0] >= 0.5]
        left = [one for one in left if not fits or one is not fits[0]]
    return len(truths) - len(left)
