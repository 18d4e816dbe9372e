"""Objects taught before one cluttered background, with no box. The frames are composites.

    python benchmarks/room.py DATA [--rooms 12] [--validate]

COIL-100 objects are pasted on a photo. The camera shakes by up to 5 pixels of 640, its exposure
drifts by 10%, and its frames are noisy JPEG files. `--validate` opens no test view, and takes
other photos as rooms.
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from composites import paste
from figures import report
from PIL import Image
from scenes import backgrounds
from splits import split

import hmax
from hmax.images.alter import move
from hmax.images.decode import decode

WIDTH, HEIGHT, SHAKE, FRAMES, ASKED = 640, 480, 5, 8, 8
#: The objects taught, whether they move while they are, and the frames of the empty room taught.
WAYS = {
    "5 objects, moved about": (5, True, 0),
    "5 objects, held in the middle": (5, False, 0),
    "2 objects, held in the middle": (2, False, 0),
    "1 object, moved about": (1, True, 0),
    "1 object in the middle, and a background": (1, False, 1),
}


def frame(room, rng, view=None, anywhere=True):
    if view is not None:
        edge = int(rng.uniform(170, 230))
        turned = move(decode(view), degrees=rng.uniform(-10, 10), zoom=0.9)
        room_left = np.array(room.shape[:2]) - edge
        top, left = (
            rng.integers(room_left) if anywhere else room_left // 2 + rng.integers(-15, 15, 2)
        )
        room = paste(np.array(Image.fromarray(turned).resize((edge, edge))), room, top, left)
    top, left = rng.integers(2 * SHAKE + 1, size=2)
    seen = room[top : top + HEIGHT, left : left + WIDTH] * rng.uniform(0.9, 1.1)
    file = io.BytesIO()
    noisy = seen + 2 * rng.standard_normal(seen.shape, np.float32)
    Image.fromarray(np.uint8(noisy.clip(0, 255))).save(file, "JPEG", quality=88)
    return file.getvalue()


def rooms(data, validate):
    """Photos of which much is edges."""
    photos = backgrounds(data, (WIDTH + 2 * SHAKE, HEIGHT + 2 * SHAKE))
    busy = [one for one in photos if np.mean(np.abs(np.diff(one[::6, ::6, 1] / 1)) > 10) > 0.25]
    return busy[validate::2]


def lesson(room, views, labels, moving, rng):
    """Frames of some labels, and the label of each."""
    pairs = [
        (views[label][i % len(views[label])], label) for label in labels for i in range(FRAMES)
    ]
    return [frame(room, rng, view, moving) for view, _ in pairs], [label for _, label in pairs]


def trial(path, room, views, way, rng):
    (count, moving, empties), (taught, tested) = way, views
    labels = rng.permutation(sorted(taught)).tolist()
    frames = lesson(room, taught, labels[:count], moving, rng)
    with hmax.Memory(path) as memory:
        start = time.perf_counter()
        memory.teach([frame(room, rng) for _ in range(empties)], background=True)
        memory.teach(*frames)
        seconds = time.perf_counter() - start

        def answers(wanted):
            images = [frame(room, rng, label and rng.choice(tested[label])) for label in wanted]
            return np.array([result.label for result in memory.recognize(images)])

        known = np.repeat(labels[:count], ASKED).tolist()
        return {
            "% of taught named rightly": 100 * np.mean(answers(known) == known),
            "% of untaught named": 100 * np.mean(answers(labels[count:][:20]).astype(bool)),
            "% of empty frames named": 100 * np.mean(answers([None] * ASKED).astype(bool)),
            "s to teach": seconds,
        }


def by_label(rows):
    return {label: [path for path, own in rows if own == label] for _, label in rows}


def main(options, folder):
    taught, tested = map(by_label, split(options.data, "coil100"))
    views = taught, taught if options.validate else tested
    for number, (title, way) in enumerate(WAYS.items()):
        trials = [
            trial(
                folder / f"{number}-{i}.hmax", room, views, way, np.random.default_rng([number, i])
            )
            for i, room in enumerate(rooms(options.data, options.validate)[: options.rooms])
        ]
        report(title, {name: np.mean([one[name] for one in trials]) for name in trials[0]})
        if options.validate:
            print([tuple(round(value) for value in one.values())[:3] for one in trials])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rooms", type=int, default=12)
    parser.add_argument("--validate", action="store_true")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
