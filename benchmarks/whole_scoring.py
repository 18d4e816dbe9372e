"""Fit the weights of hmax/association/open_set.py, which score the answers that use no parts.

    python benchmarks/whole_scoring.py DATA [--only resnet18 plus thumbnail fhlib] [--cache FOLDER]

The images and the kinds of question are those of scoring.py, in memories of up to 40 labels. Least
squares gets three unlike kinds of feature, so that its weights suit any. The nearest neighbour gets
`fhlib`, with a dictionary cut from each memory's own images.
"""

import argparse
import pickle
from functools import cache
from itertools import cycle
from pathlib import Path
from zlib import crc32

import numpy as np
from frames import frames_of_nothing
from PIL import Image
from scoring import (
    CLASSES,
    COUNTS,
    EXTRACTOR,
    RNG,
    memory_of,
    show,
    softmax_fit,
    some,
    validation,
    weights_of,
)

from hmax.images.alter import move
from hmax.images.decode import decode
from hmax.memory.extractor import Extractor
from hmax.memory.settings import Request

SETS = "ukbench", "dreambooth", "fridge", "coil100", *CLASSES
DRAWS = {1: 4, 2: 4, 5: 3, 15: 2, 40: 1}
#: How much the thumbnail counts. Few users bring features that crude.
CRUDE = 0.25


def resnet18(image):
    import networks
    import torch

    pixels = torch.from_numpy(np.array(image.resize((networks.SIZE,) * 2))).permute(2, 0, 1)
    with torch.inference_mode():
        return networks.load("resnet18")((pixels[None] - networks.MEAN) / networks.STD)[0].numpy()


def plus(image):
    return EXTRACTOR.extract(np.array(image))["features"]


def thumbnail(image):
    return np.asarray(image.resize((12, 12), Image.Resampling.BOX)) + 1.0


def remembering(function):
    known = {}

    def features(image):
        if (key := (image.size, crc32(image.tobytes()))) not in known:
            known[key] = function(image)
        return known[key]

    return features


@cache
def subset(data, name):
    """Up to 60 of a set's labels, and up to 12 rows and 6 questions of each."""
    taught, asked = validation(data, name)
    labels = some(sorted({row[1] for row in taught}), 60)
    rows = {x: [row for row in taught if row[1] == x][:12] for x in labels}
    questions = {x: some([pixels for pixels, _, y in asked if y == x], 6) for x in labels}
    return rows, questions


def trial(data, name, extractor, function, n_labels, counts, nothing):
    """One memory's answers, as (group, kind, terms, whether the best label is right)."""
    rows, asked = subset(data, name)
    kept = some(list(rows), n_labels)
    taught = [row for label, count in zip(kept, cycle(counts)) for row in rows[label][:count]]
    if extractor.model is None:
        extractor = extractor.sampled([decode(row[0], extractor.decoding) for row in taught])
    own = some([(image, label) for label in kept for image in asked[label]], 100)
    for number, (image, label, *_) in enumerate(some(taught, 3)):  # as a camera's next frame
        own.append((move(decode(image), zoom=1 + number / 50, degrees=2 * number), label))
    rest = [(image, None) for label in asked if label not in kept for image in asked[label]]
    others = [x for other in SETS if other != name for x in subset(data, other)[1].values() if x]
    questions = {
        "own": own,
        "same set": some(rest, max(12, len(own) // 2)),
        "other set": [(images[0], None) for images in some(others, 8)],
        "nothing": [(image, None) for image in some(nothing, 6)],
    }
    session, found = memory_of(taught, extractor, function), []
    jobs = [(kind, *one) for kind in questions for one in questions[kind]]
    for (kind, _, label), vectors in extractor.extract_all(jobs, lambda job: (job, job[1])):
        with session.reading() as now:
            answer = now.readout().answer(vectors, 1, False)
        right = label is not None and answer.labels[0] == session.store.label_id(label)
        found.append(((name, "few" if n_labels < 10 else "all"), kind, answer.fit, right))
    return found


def answers(data, source):
    nothing = frames_of_nothing([pixels for pixels, *_ in validation(data, "ukbench")[1]], RNG)
    wishes = {"preset": source} if source == "fhlib" else {"features": remembering(SOURCES[source])}
    extractor, found = Extractor.new(Request.of(**wishes)), []
    for name in SETS:
        for n_labels, times in DRAWS.items():
            for draw in range(times * (n_labels <= len(subset(data, name)[0]))):
                counts = COUNTS[draw % len(COUNTS) if name in CLASSES else 0]
                found += trial(
                    data, name, extractor, wishes.get("features"), n_labels, counts, nothing
                )
    return [((f"{source} {group[0]}", group[1]), *rest) for group, *rest in found]


def fit(title, found):
    terms, right = np.array([one[2].terms() for one in found]), np.array([one[3] for one in found])
    counts = weights_of(found) * [CRUDE if "thumbnail" in one[0][0] else 1 for one in found]
    weights = softmax_fit(terms, np.arange(len(terms)), right, counts, 1)
    print(title, weights.tolist())
    show(found, right, terms @ weights)


SOURCES = {"resnet18": resnet18, "plus": plus, "thumbnail": thumbnail, "fhlib": None}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", default=list(SOURCES), choices=SOURCES)
    parser.add_argument("--cache", type=Path, help="a folder of your own that keeps the evidence")
    options, evidence = parser.parse_args(), {"LINEAR_TRUST": [], "NEAREST_TRUST": []}
    for source in options.only:
        file = options.cache and options.cache / f"{source}.pickle"
        kept = file and file.exists()
        found = pickle.loads(file.read_bytes()) if kept else answers(options.data, source)
        if file:
            file.write_bytes(pickle.dumps(found))
        evidence["NEAREST_TRUST" if source == "fhlib" else "LINEAR_TRUST"] += found
    for title, found in evidence.items():
        if found:
            fit(title, found)
