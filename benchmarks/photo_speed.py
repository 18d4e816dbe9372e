"""Real photos, from files to answers, beside OpenCV. Both use every core and take turns.

    python benchmarks/photo_speed.py DATA [--only books locate repetitive among] [--folder DIR]

`among` adds 10,000 other images to the books. `--folder` keeps that memory for another run.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from figures import in_fresh_process, milliseconds, report
from frames import text_page
from photo_sets import listed
from PIL import Image
from scenes import backgrounds, coil, scene
from splits import split

import hmax
from hmax.base.parallel import ordered_map
from hmax.images.decode import decode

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


def locate(title, memory, taught, paths):
    """OpenCV takes the frames of 640×480 at that size, with the keypoints that scenes need."""
    from opencv import Sift

    peer = Sift(taught, 400, 1000)
    runs = {
        "hmax": lambda: [scene.boxes for scene in memory.recognize(paths, locate=True)],
        "OpenCV": lambda: list(ordered_map(lambda path: peer.locate(path, 554, 3000), paths)),
    }
    answers, times = in_turns(runs, len(paths))
    for name, ms in times.items():
        figures = {"boxes": sum(map(len, answers[name])), "ms a frame": ms}
        report(f"{title}, {name}", figures | {"times ours": ms / times["hmax"]})


def pasted(data, folder):
    """COIL-100's four views of 100 objects, and frames with three other views pasted in each."""
    (taught, tested), rng = coil(data, False), np.random.default_rng(0)
    paths = [folder / f"{number}.jpg" for number in range(50)]
    for path, ground in zip(paths, backgrounds(data, (640, 480)), strict=False):
        Image.fromarray(scene(ground, tested, rng)[0]).save(path, quality=90)
    with hmax.Memory(folder / "coil.hmax") as memory:
        memory.teach(*zip(*taught, strict=True))
        locate("pasted scenes", memory, taught, paths)


def repetitive(folder, paths):
    """Text and tiles, each taught and then asked about, beside a photo."""
    rng, (y, x) = np.random.default_rng(0), np.indices((1500, 2000))
    frames = {
        "photo": decode(paths[0]),
        "text": text_page(rng, (1500, 2000), 22),
        "tiles": np.uint8(60 + 140 * ((x // 40 + y // 40) % 2)),
    }
    with hmax.Memory(folder / "repetitive.hmax") as memory:
        for name, frame in frames.items():
            memory.teach([np.roll(frame, 7 * k, axis=1) for k in range(24)], name)
        memory.teach(frames["tiles"][:160, :160], "one tile")
        for name, frame in frames.items():
            times = (
                milliseconds(memory.recognize, [frame] * 5),
                milliseconds(memory.locate, [frame] * 3),
            )
            report(
                name,
                {"ms to recognise": times[0]["median ms"], "ms to locate": times[1]["median ms"]},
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
        if "books" in options.only:
            books(memory, taught, list(paths), labels)
        if "locate" in options.only:
            locate("book photos", memory, taught, list(paths[:50]))
            pasted(options.data, folder)
    if "repetitive" in options.only:
        repetitive(folder, paths)
    if "among" in options.only:
        if not large.exists():
            shutil.copy(small, large)
            report("teaching 10,000", in_fresh_process(teach_others, options.data, large))
        report("books", in_fresh_process(among, small, large, list(paths), labels))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", default=["books", "locate", "repetitive", "among"])
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments, arguments.folder or Path(temporary))
