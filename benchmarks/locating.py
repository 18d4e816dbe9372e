"""Finding objects in simulated scenes, and whether explanations are faithful, on COIL-100.

python benchmarks/locating.py DATA [--scenes 200] [--queries 400] [--validate]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from figures import report
from photo_sets import hits
from scenes import backgrounds, coil, scene
from scipy.ndimage import uniform_filter

import hmax
from hmax.images.alter import relight
from hmax.images.decode import decode

HIDDEN = 32  # the edge of the hidden square, a quarter of the image's


def locate(memory, scenes, title):
    results = memory.recognize([image for image, _ in scenes], locate=True)
    found = [[(box.label, box[2:]) for box in result.boxes] for result in results]
    right = sum(hits(boxes, truths) for boxes, (_, truths) in zip(found, scenes, strict=True))
    figures = {"% found": 100 * right / (3 * len(scenes))}
    report(title, figures | {"% precision": 100 * right / sum(map(len, found))})


def faithfulness(memory, paths, rng):
    """Hide the square that is rated highest, and a random one, under the mean colour."""
    wins, errors = [], []
    for path in paths:
        why, image = memory.explain(path), decode(path)
        errors.append(abs(why.heat.sum() + why.baseline - why.evidence))
        sums = uniform_filter(why.heat, HIDDEN)[
            HIDDEN // 2 : -HIDDEN // 2, HIDDEN // 2 : -HIDDEN // 2
        ]
        raw = []
        for top, left in (np.unravel_index(sums.argmax(), sums.shape), rng.integers(sums.shape)):
            hidden = why.image.copy()
            hidden[top : top + HIDDEN, left : left + HIDDEN] = image.mean(axis=(0, 1))
            raw.append(why.weights @ memory.vectors(hidden)["features"])
        wins.append(raw[0] < raw[1])
    report("explanations", {"% faithful": 100 * np.mean(wins), "millionths off": 1e6 * max(errors)})


def main(options, folder):
    (taught, tested), rng = coil(options.data, options.validate), np.random.default_rng(0)
    grounds = backgrounds(options.data, (640, 480))
    grounds = grounds[:20] if options.validate else grounds[20:]
    scenes = [scene(grounds[i % len(grounds)], tested, rng) for i in range(options.scenes)]
    with hmax.Memory(folder / "coil.hmax") as memory:
        memory.teach(*zip(*taught, strict=True))
        if scenes:
            locate(memory, scenes, "scenes")
        if scenes and options.relit:
            locate(memory, [(relight(image, rng), truths) for image, truths in scenes], "relit")
        if options.queries:
            paths = rng.permutation([path for path, _ in tested])[: options.queries]
            faithfulness(memory, paths, rng)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--queries", type=int, default=400)
    parser.add_argument("--validate", action="store_true", help="use no test view")
    parser.add_argument("--relit", action="store_true", help="also relight the scenes")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
