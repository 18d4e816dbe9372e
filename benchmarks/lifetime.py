"""A memory of 30,000 synthetic objects, four views each, beside one of 3,000.

    python benchmarks/lifetime.py FOLDER [--objects 3000 30000]

FOLDER receives the images and the memories, about 5 GB. What is there already is used again.
"""

import argparse
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from figures import in_fresh_process, milliseconds, report
from PIL import Image
from processes import HMAX, measure

from hmax import Memory
from hmax.images.synthetic import object_view

VIEWS, VARIATION, QUERIES = 4, 1.4, 2000


def image_file(folder, index, view):
    path = folder / "images" / f"{index // 1000}" / f"{index}-{view}.jpg"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(object_view(index, view, variation=VARIATION)).save(path, quality=90)
    return str(path)


def teach(path, files):
    wall, processor = time.perf_counter(), time.process_time()
    with Memory(path) as memory:
        memory.teach(files, [str(row // VIEWS) for row in range(len(files))])
    return {"s": time.perf_counter() - wall, "processor s": time.process_time() - processor}


def accuracy(path, files, labels):
    figures = {}
    with Memory(path) as memory:
        for name, exhaustive in (("default", False), ("exhaustive", True)):
            results = memory.recognize(files, exhaustive=exhaustive)
            best = np.array([result.matches[0].label for result in results])
            figures[f"% right ({name})"] = 100 * np.mean(best == labels)
            if not exhaustive:
                searched = np.mean([result.searched for result in results])
                figures["% compared"] = 100 * searched / len(memory)
                figures["% refused"] = 100 * np.mean([one.label is None for one in results])
    return figures


def matching(path, files):
    """From a file to the result, one at a time, once the first has been answered."""
    with Memory(path) as memory:
        memory.recognize(files[0])
        return milliseconds(memory.recognize, files[1:])


def one_more(path, files):
    """Teach a new object's first view and recognise it; afterwards, forget those objects."""
    with Memory(path) as memory:

        def teach_and_recognise(file):
            memory.teach(file, file)
            assert memory.recognize(file).label == file

        memory.recognize(files[0])
        figures = milliseconds(teach_and_recognise, files)
        return figures | {"ms to forget": milliseconds(memory.forget, files)["median ms"]}


def sizes(path):
    with closing(sqlite3.connect(path)) as connection:
        [(count, images)] = connection.execute("SELECT count(*), sum(length(data)) FROM images")
    size = path.stat().st_size
    return {"MB": size / 1e6, "KB an example, beside its image": (size - images) / count / 1e3}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--objects", type=int, nargs="+", default=[3000, 30000])
    arguments = parser.parse_args()
    folder = arguments.folder
    for count in arguments.objects:
        print(f"{count:,} synthetic objects")
        path = folder / f"{count}.hmax"
        if not path.exists():
            files = [image_file(folder, i, view) for i in range(count) for view in range(VIEWS)]
            report("teach", in_fresh_process(teach, path, files))
        asked = np.random.default_rng(0).permutation(count)[:QUERIES]
        queries = [image_file(folder, i, VIEWS) for i in asked]
        report("file", sizes(path))
        report("recognise", in_fresh_process(accuracy, path, queries, asked.astype(str)))
        report("one image", in_fresh_process(matching, path, queries[:500]))
        print("hmax recognize, whole process:", measure(HMAX, "recognize", path, queries[0]))
        news = [image_file(folder, count + i, 0) for i in range(3)]
        report("one more example", in_fresh_process(one_more, path, news))


if __name__ == "__main__":
    main()
