"""Every hashing scheme on COIL-100 with `fhlib`: four views taught, the rest plain and relit.

    python benchmarks/schemes.py DATA

The features are computed once, and each scheme gets the read-out that a memory would give it.
"""

import argparse

import numpy as np
from splits import split

from hmax.association.examples import Examples
from hmax.association.readout import Setup
from hmax.association.readouts import READOUTS
from hmax.association.schemes import SCHEMES
from hmax.base.parallel import ordered_map
from hmax.cortex.cues import CUES, compute_cues
from hmax.cortex.model import Model
from hmax.cortex.presets import get_preset
from hmax.images.alter import relight
from hmax.images.decode import decode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    taught, tested = split(parser.parse_args().data, "coil100")
    labels = np.unique([label for _, label in taught + tested], return_inverse=True)[1]
    known, truth = labels[: len(taught)], labels[len(taught) :]
    taught, tested = ([decode(path) for path, _ in part] for part in (taught, tested))
    preset, rng = get_preset("fhlib"), np.random.default_rng(0)
    model = Model(preset.network, preset.network.learn(taught, 0))

    def describe(image):
        return {"features": model.kernel(image), **compute_cues(CUES, image)}

    rows, plain, relit = (
        list(ordered_map(describe, images))
        for images in (taught, tested, [relight(image, rng) for image in tested])
    )
    examples = Examples.of({name: np.stack([r[name] for r in rows]) for name in rows[0]}, known)
    print("scheme\tplain, %\tcompared, %\trelit, %\tcompared, %")
    for scheme in SCHEMES.values():
        readout = READOUTS[preset.readout](Setup({"c2": model.n_features}, {}, scheme))
        readout.update(examples)
        figures = []
        for queries in (plain, relit):
            answers = [readout.answer(query, 1, False) for query in queries]
            figures.append(np.mean([answer.labels[0] for answer in answers] == truth))
            figures.append(np.mean([answer.searched for answer in answers]) / len(taught))
        print(scheme.name, *(f"{100 * figure:.2f}" for figure in figures), sep="\t")


if __name__ == "__main__":
    main()
