"""Real photos, from files to answers, beside OpenCV. Both use every core and take turns.

    python benchmarks/photo_speed.py DATA [--only books locate among] [--folder DIR]

`among` adds 10,000 other images to the books. `--folder` keeps that memory for another run.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from figures import in_fresh_process, report
from photo_sets import listed
from splits import split

import hmax
from hmax.base.parallel import ordered_map

#: The side and the keypoints of OpenCV's images, from the usual down to the least that works.
SETTINGS = (400, 1000), (400, 500), (320, 500), (256, 400), (200, 300)


def in_turns(runs, count, rounds=5):
    """Each run's answers, and its median milliseconds a photo."""
    answers, times = {name: run() for name, run in runs.items()}, {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            times[name].append(1e3 * (time.perf_counter() - start) / count)
    return answers, {name: np.median(own) for name, own in times.items()}


def best_matches(memory, paths):
    return [result.matches[0].label for result in memory.recognize(paths)]


def books(memory, taught, paths, labels):
    from opencv import Sift

    runs = {"hmax": lambda: best_matches(memory, paths)}
    for side, count in SETTINGS:
        peer = Sift(taught, side, count)
        runs[f"OpenCV {side}, {count}"] = lambda peer=peer: list(ordered_map(peer.recognize, paths))
    answers, times = in_turns(runs, len(paths))
    for name, ms in times.items():
        right = 100 * np.mean(np.array(answers[name]) == labels)
        report(name, {"% right": right, "ms a photo": ms, "times ours": ms / times["hmax"]})


def locate(memory, taught, paths, labels):
    """The photos are 640×480, and OpenCV takes them at that size."""
    from opencv import Sift

    peer = Sift(taught, 400, 1000)
    runs = {
        "hmax": lambda: [scene.boxes for scene in memory.recognize(paths, locate=True)],
        "OpenCV": lambda: list(ordered_map(lambda path: peer.locate(path, 554, 2000), paths)),
    }
    answers, times = in_turns(runs, len(paths), 3)
    for name, ms in times.items():
        found = [
            label in [box[0] for box in boxes]
            for boxes, label in zip(answers[name], labels, strict=True)
        ]
        report(
            name,
            {
                "% with their book": 100 * np.mean(found),
                "ms a frame": ms,
                "times ours": ms / times["hmax"],
            },
        )


def teach_others(data, path):
    others = [(one, one.parent.name) for one in sorted(Path(data, "caltech101").glob("*/*"))]
    others += [row for rows in split(data, "coil100") for row in rows]
    plankton = sorted(Path(data, "plankton").glob("*/*"), key=lambda one: one.name)
    others = (others + [(one, one.parent.name) for one in plankton])[:10_000]
    start = time.perf_counter()
    with hmax.Memory(path) as memory:
        memory.teach(*zip(*others, strict=True))
    return {"s": time.perf_counter() - start, "MB of file": path.stat().st_size / 1e6}


def among(small, large, paths, labels):
    with hmax.Memory(small) as few, hmax.Memory(large) as many:
        runs = {
            "alone": lambda: best_matches(few, paths),
            "among": lambda: best_matches(many, paths),
        }
        answers, times = in_turns(runs, len(paths))
    figures = {f"% right {name}": 100 * np.mean(np.array(answers[name]) == labels) for name in runs}
    return figures | {f"ms {name}": ms for name, ms in times.items()}


def main(options, folder):
    taught = listed(options.data, "books", "teach.csv")
    paths, labels, _ = zip(*listed(options.data, "books", "test.csv"), strict=True)
    small, large = folder / "books.hmax", folder / "among.hmax"
    with hmax.Memory(small) as memory:
        memory.teach(Path(options.data, "photos", "books", "teach.csv"))
        for run in (books, locate):
            if run.__name__ in options.only:
                run(memory, taught, list(paths), labels)
    if "among" in options.only:
        if not large.exists():
            shutil.copy(small, large)
            report("teaching 10,000", in_fresh_process(teach_others, options.data, large))
        report("books", in_fresh_process(among, small, large, list(paths), labels))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", default=["books", "locate", "among"])
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments, arguments.folder or Path(temporary))
