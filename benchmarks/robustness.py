"""Accuracy on COIL-100 when the test views are changed in simulated ways.

    python benchmarks/robustness.py DATA [--every N] [--validate]

The four taught views are left as they are. `--validate` never opens a test view: it teaches
three of the four and changes the other, which is how settings are chosen.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from composites import mirror, paste
from PIL import Image
from scenes import backgrounds, coil

import hmax
from hmax.images.alter import move, relight
from hmax.images.decode import decode


def changes(data, rng):
    scenes = backgrounds(data, (256, 256))

    def either(amount):
        return amount * rng.choice([-1, 1])

    def on_scene(image):
        top, left = rng.integers(128, size=2)
        return paste(image, scenes[rng.integers(len(scenes))][top : top + 128, left : left + 128])

    def aside(image):
        return move(image, zoom=0.6, shift=(either(0.18), either(0.18)))

    return {
        "Unchanged": lambda image: image,
        "Relit": lambda image: relight(image, rng),
        "Half as bright": lambda image: image // 2,
        "Grey": lambda image: np.array(Image.fromarray(image).convert("L")),
        "Farther, 0.5×": lambda image: move(image, zoom=0.5),
        "Nearer, 1.3×, cut by the frame": lambda image: move(image, zoom=1.3),
        "Off centre, at 0.6×": aside,
        "Mirrored": mirror,
        "Turned 15°": lambda image: move(image, zoom=0.8, degrees=either(15)),
        "Turned 45°": lambda image: move(image, zoom=0.8, degrees=either(45)),
        "Turned 90°": lambda image: move(image, degrees=either(90)),
        "Upside down": lambda image: move(image, degrees=180),
        "On another background": on_scene,
        "On another background, at 0.75×": lambda image: on_scene(move(image, zoom=0.75)),
        "On another background, off centre, at 0.6×": lambda image: on_scene(aside(image)),
    }


def main(options, folder):
    taught, tested = coil(options.data, options.validate)
    paths, labels = zip(*tested[:: options.every], strict=True)
    views = [decode(path) for path in paths]
    with hmax.Memory(folder / "coil.hmax") as memory:
        memory.teach(*zip(*taught, strict=True))
        print("| Change | Best match right | Named rightly | Named wrongly |\n|---|---|---|---|")
        for name, change in changes(options.data, np.random.default_rng(0)).items():
            results = memory.recognize([change(view) for view in views], top=1)
            right = np.array([result.matches[0].label for result in results]) == labels
            named = np.array([result.label is not None for result in results])
            shares = (100 * share.mean() for share in (right, right & named, ~right & named))
            print("| {} | {:.1f} | {:.1f} | {:.1f} |".format(name, *shares), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--every", type=int, default=1, help="test every Nth view")
    parser.add_argument("--validate", action="store_true")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
