"""Accuracy of `plus` through `Memory`, beside pretrained networks and a colour histogram.

    python benchmarks/accuracy.py DATA [--sets ...] [--peers resnet18 dinov2] [--cache DIR]

The peers' vectors get the same read-out and splits. With no `--peers`, PyTorch is not needed.
"""

import argparse

import numpy as np
from figures import report
from photo_sets import PHOTOS
from readout import class_mean, taught_memory
from splits import SETS, split

from hmax.association.examples import Examples
from hmax.association.readout import Setup
from hmax.association.ridge.dual import DualRidge
from hmax.base.parallel import ordered_map
from hmax.cortex.layers import colour
from hmax.images.decode import decode
from hmax.images.pixels import in_colour


def ours(taught, tested):
    with taught_memory(taught) as memory:
        results = memory.recognize([path for path, _ in tested], top=1)
    hits = [one.matches[0].label == label for one, (_, label) in zip(results, tested, strict=True)]
    return {"plus": class_mean(hits, tested)}


def with_our_readout(vectors, taught, tested):
    """Vectors at unit length, as a memory takes them from a function."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = np.unique([label for _, label in taught + tested], return_inverse=True)[1]
    readout = DualRidge(Setup({"features": vectors.shape[1]}, {}, "none"))
    readout.update(Examples.of({"features": vectors[: len(taught)]}, labels[: len(taught)]))
    found = [readout.rank({"features": one}, 1, True).columns[0] for one in vectors[len(taught) :]]
    return class_mean(found == labels[len(taught) :], tested)


def histograms(paths):
    """Fourth roots of 25×25×8 opponent-colour histograms, less the bins that are always empty."""
    bins = colour.COLOURS._replace(counts=(25, 25, 8))

    def shares(path):
        pixels = in_colour(decode(path, 64)).reshape(-1, 3) / 255
        places = (pixels @ bins.mapping[:3] + bins.mapping[3] + 0.5).astype(np.intp)
        flat = np.ravel_multi_index(places.T, bins.counts, mode="clip")
        return np.float32(np.bincount(flat, minlength=np.prod(bins.counts)) / len(flat))

    counts = np.stack(list(ordered_map(shares, paths)))
    return colour.tempered(counts[:, counts.any(axis=0)])


def main(options):
    for name in options.sets:
        taught, tested = split(options.data, name)
        paths = [path for path, _ in taught + tested]
        figures = ours(taught, tested)
        figures["histogram"] = with_our_readout(histograms(paths), taught, tested)
        for peer in options.peers:
            from networks import embed

            vectors = np.float32(embed(peer, paths, options.device, options.cache))
            figures[peer] = with_our_readout(vectors, taught, tested)
        report(name, figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--sets", nargs="+", choices=(*PHOTOS, *SETS), default=(*PHOTOS, *SETS))
    parser.add_argument("--peers", nargs="*", choices=["resnet18", "dinov2"], default=[])
    parser.add_argument("--cache", help="a folder that keeps the networks' vectors")
    parser.add_argument("--device", default="cpu", help="where the networks run")
    main(parser.parse_args())
