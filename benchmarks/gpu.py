"""The GPU path: agreement with the CPU kernels, speed, and `serre` beside pytorch_hmax.

    python benchmarks/gpu.py [--peer PEER] [--photos FOLDER] [--device cuda]

The images are synthetic, and already decoded. PEER is a checkout of wmvanvliet/pytorch_hmax.
Every time runs from arrays in host memory to features in host memory. The JPEG files below FOLDER
are timed too, with their decoding.
"""

import argparse
import runpy
import statistics
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch

from hmax.cortex.dictionary_file import write_dictionary
from hmax.cortex.extract import extract
from hmax.cortex.model import Model
from hmax.cortex.presets import PRESETS
from hmax.images.synthetic import dead_leaves

COUNTS = {"plus": 24_576, "fhlib": 2048, "jalali": 2048, "serre": 1536}


def rate(work, count, repeats=3):
    """Images a second: the median of some runs, after one that warms up."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return count / statistics.median(seconds[1:])


def features(model, images, device):
    return extract(model, images, device=device)


def model_of(name, images):
    network = PRESETS[name].network
    return Model(network, network.default_dictionary(0) or network.learn(images, 0))


def beside_peer(model, images, checkout, device):
    """Time pytorch_hmax at its best batch size, with PyTorch's default precision."""
    with tempfile.TemporaryDirectory() as folder:
        write_dictionary(patches := Path(folder) / "patches.mat", model.dictionary)
        peer = runpy.run_path(str(Path(checkout) / "hmax.py"))["HMAX"](str(patches)).to(device)

    def run(images, batch):
        with torch.inference_mode():
            batches = torch.from_numpy(np.stack(images))[:, None].split(batch)
            return torch.cat([peer(each.to(device) / 255).flatten(1).cpu() for each in batches])

    rates = {n: rate(lambda n=n: run(images[:128], n), 128) for n in (4, 16, 64)}
    gap = np.abs(run(images[:8], 8).numpy() - list(features(model, images[:8], None))).max()
    batch = max(rates, key=rates.get)
    print(f"pytorch_hmax {rates[batch]:.0f} images/s in batches of {batch}; off by {gap:.1e}")
    return rates[batch]


def from_files(name, model, folder, device):
    """Photos of many shapes, which batch badly."""
    files = sorted(Path(folder).rglob("*.jpg"))
    files = np.resize(files, min(COUNTS[name], 8192)).tolist()
    gpu, cpu = (
        rate(lambda d=d: deque(extract(model, files, device=d), 0), len(files))
        for d in (device, None)
    )
    print(f"{name}, from files: {gpu:.0f} images/s, the CPU kernels {cpu:.0f}")


def main(options):
    print(torch.cuda.get_device_name(options.device), "with PyTorch", torch.__version__)
    colour = [dead_leaves(index, 1, 250, tint=0.2) for index in range(64)]
    for name in options.presets:
        some = [np.array(image[..., 1] if name == "serre" else image) for image in colour]
        model, images = model_of(name, some), some * (COUNTS[name] // len(some))
        gaps = np.abs(
            np.subtract(*(list(features(model, some, d)) for d in (None, options.device)))
        )
        gpu, cpu = (
            rate(lambda m=model, i=part, d=device: deque(features(m, i, d), 0), len(part))
            for part, device in ((images, options.device), (images[: len(images) // 16], None))
        )
        print(
            f"{name}: {gpu:.0f} images/s, the CPU kernels {cpu:.0f}; differences: "
            f"99.9% under {np.quantile(gaps, 0.999):.1e}, largest {gaps.max():.1e}"
        )
        if options.photos:
            from_files(name, model, options.photos, options.device)
        if name == "serre" and options.peer:
            print(f"{gpu / beside_peer(model, images, options.peer, options.device):.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--photos")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--presets", nargs="+", choices=COUNTS, default=list(COUNTS))
    main(parser.parse_args())
