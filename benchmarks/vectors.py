"""Real vectors of every image of the data sets, for the benchmarks of search."""

from pathlib import Path

import numpy as np
from splits import SETS

from hmax.association.standardizer import Standardizer
from hmax.cortex.extract import extract
from hmax.cortex.model import Model
from hmax.cortex.networks.mutch import Mutch
from hmax.images.decode import decode
from hmax.images.find import find_images

KINDS = ("fhlib", "resnet18")


def image_files(data):
    """The images of each data set, in a fixed order."""
    return [sorted(one.path for one in find_images(Path(data) / name).sources) for name in SETS]


def c2(data, cache):
    """Raw `fhlib` C2 vectors (images, 4096), with a dictionary cut from 512 of the images."""
    file = Path(cache) / "fhlib" / "c2.npy"
    if not file.exists():
        paths = [path for files in image_files(data) for path in files]
        network = Mutch()
        images = [decode(path, network.decoding) for path in paths[:: len(paths) // 512]]
        features = np.stack(list(extract(Model(network, network.learn(images, 0)), paths)))
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, features)
    return np.load(file)


def real_vectors(kind, data, cache, n_queries=3000):
    """Return (rows, queries), split at random. C2 is standardised over the rows."""
    if kind == "fhlib":
        vectors = c2(data, cache)
    else:
        from networks import embed

        vectors = np.concatenate([embed(kind, files, cache=cache) for files in image_files(data)])
    vectors = vectors[np.random.default_rng(0).permutation(len(vectors))]
    if kind == "fhlib":
        vectors = Standardizer.of(np.array_split(vectors[n_queries:], 32))(vectors)
    return vectors[n_queries:], vectors[:n_queries]
