"""Does any reading of Jalali et al. give their gain from co-occurrence? Training images only.

python benchmarks/cooccurrence_readings.py DATA

Three-fold validation within the 30 training images of every third class of Caltech-101.
"""

import argparse
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.svm import SVC
from splits import split

from hmax.association.jalali.encoder import EncoderSpec
from hmax.cortex.extract import extract
from hmax.cortex.layers.c3 import c3
from hmax.cortex.model import Model
from hmax.cortex.networks.jalali import Jalali
from hmax.experiments.cooccurrence.paper import METHODS
from hmax.experiments.cooccurrence.trial import Trial
from hmax.experiments.labelled import by_class
from hmax.images.decode import decode

# Each reading: changes to the layers, which need new features, and changes to the read-out.
# All start from the first.
READINGS = {
    "Frequency by mean pooling": ({}, {}),
    "One-against-one SVM": ({}, {"one_against_one": True}),
    "Least squares": ({}, {"classifier": "least_squares"}),
    "Cost 3": ({}, {"cost": 3.0}),
    "Cost 300": ({}, {"cost": 300.0}),
    "Raw frequency": ({}, {"choose_by": "raw_frequency"}),
    "Frequency of winning": ({}, {"choose_from": "winners"}),
    "Chosen by C2": ({}, {"choose_from": "local"}),
    "Chosen by discrimination": ({}, {"choose_from": "local", "choose_by": "discrimination"}),
    "C2 standardised before the product": ({}, {"c3_input": "standard"}),
    "C2 squashed before the product": ({}, {"c3_input": "logistic"}),
    "C3 sigma 0.15": ({}, {"c3_sigma": 0.15}),
    "C3 sigma 1.5": ({}, {"c3_sigma": 1.5}),
    "Part and whole": ({}, {"part_whole": True}),
    "Three features": ({}, {"group_size": 3, "n_frequent": 12}),
    "Selection of 1,500": ({}, {"n_selected": 1500}),
    "Winning, squashed, C3 sigma 1.5": (
        {},
        {"choose_from": "winners", "c3_input": "logistic", "c3_sigma": 1.5},
    ),
    "S2 sigma 0.25": ({"sigma": 0.25}, {}),
    "S2 as in equation 3": ({"sigma": 0.5**0.5, "size_power": 0.0}, {}),
    "Global C2": ({"reach": 1.0, "level_reach": 32}, {}),
    "C1 of 3 by 3": ({"pool_size": 3, "pool_step": 3}, {}),
}


def one_against_one(trial, variant):
    products, known = trial.products(variant), trial.columns[trial.train]
    gram, queries = np.split(products / np.diag(products).mean(), [len(known)])
    answers = SVC(kernel="precomputed", C=variant.cost).fit(gram, known).predict(queries)
    return by_class(trial.columns[trial.test], answers).mean()


def anatomy(trial):
    """What the two factors of C3 add to C2, as medians over the pairs, on held-out images."""
    model, network = trial.model, replace(trial.model.network, choose_from="winners")
    blocks = {block.name: block.size for block in model.blocks}
    spec = EncoderSpec(blocks, **network.readout_options(model.dictionary))
    pairs = spec.groups(trial.features[trial.train], trial.columns[trial.train])
    c2, y, x = (trial.features[trial.test, spec.span(name)] for name in ("local", "y", "x"))
    product, nearness = c3(c2, y, x, pairs, None), c3(np.ones_like(c2), y, x, pairs, 0.5)
    first, second = c2[:, pairs[:, 0]], c2[:, pairs[:, 1]]
    linear = first * second.mean(axis=0) + second * first.mean(axis=0)
    share = 1 - (product - linear).var(axis=0) / product.var(axis=0)
    print(f"Variance of the product that is linear in C2: {np.median(share):.1%}")
    for name, factor in ("product", product), ("distance term", nearness):
        spread = np.median(factor.std(axis=0) / factor.mean(axis=0))
        ratio = np.nanmedian(f_classif(factor, trial.columns[trial.test])[0])
        print(f"The {name} varies by {spread:.1%}; F between classes {ratio:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds caltech101/")
    parser.add_argument("--every", type=int, default=3, help="take every Nth class")
    parser.add_argument("--only", nargs="*", choices=READINGS, default=READINGS)
    arguments = parser.parse_args()
    taught, _ = split(arguments.data, "caltech101")
    classes = sorted({label for _, label in taught})[:: -arguments.every]
    images = [decode(path) for path, label in taught if label in classes]
    columns = np.array([classes.index(label) for _, label in taught if label in classes])

    @lru_cache(maxsize=1)
    def folds(network):
        model = Model(network, network.learn(images, seed=0))
        features = np.stack(list(extract(model, images)))
        everything = np.arange(len(images))
        return list(Trial(model, features, columns, everything, everything[:0]).folds(3))

    anatomy(folds(Jalali(choose_from="mean", poolings=("winners",)))[0])
    print("| Reading |", " | ".join(METHODS), "|")
    for name in arguments.only:
        layers, readout = map(dict, READINGS[name])
        network = Jalali(poolings=("winners",), choose_from="mean", **layers)
        score = one_against_one if readout.pop("one_against_one", False) else Trial.accuracy
        variants = [replace(network, **readout, **method) for method in METHODS.values()]
        means = [np.mean([score(fold, one) for fold in folds(network)]) for one in variants]
        print(f"| {name} |", " | ".join(f"{mean:.1f}" for mean in means), "|", flush=True)


if __name__ == "__main__":
    main()
