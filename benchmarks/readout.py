"""What the short list and compact features cost in accuracy.

python benchmarks/readout.py DATA [--sets coil100 ...] [--preset P]
"""

import argparse
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from figures import report
from splits import SETS, split

from hmax import Memory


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
                }
                report(f"{name}, {form}, {'exhaustive' if exhaustive else 'default'}", figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--preset", default="plus")
    arguments = parser.parse_args()
    for name in arguments.sets:
        compact(name, *split(arguments.data, name), arguments.preset)


if __name__ == "__main__":
    main()
