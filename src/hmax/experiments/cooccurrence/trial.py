"""Try many read-outs on one split of one set of features, sharing their dot products."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from hmax.association.jalali import classifier
from hmax.association.jalali.encoder import CooccurrenceEncoder, EncoderSpec
from hmax.cortex.model import Model
from hmax.cortex.networks.jalali import Jalali
from hmax.experiments.labelled import by_class

#: The blocks that tuning chooses among.
CANDIDATES = ("local", "global", "local_mean", "mean", "c3")


@dataclass(frozen=True, eq=False)
class Trial:
    """`features` of `model` and their classes, with the rows to `train` and to `test` on."""

    model: Model
    features: np.ndarray
    columns: np.ndarray
    train: np.ndarray
    test: np.ndarray
    n_jobs: int | None = None
    _products: dict[Jalali, np.ndarray] = field(default_factory=dict, init=False)

    def accuracy(self, variant: Jalali) -> float:
        """The mean accuracy over classes, in percent, of the read-out that `variant` describes."""
        products, known = self.products(variant), self.columns[self.train]
        gram, queries = products[: len(known)], products[len(known) :]
        machine = classifier.fit(gram, known, variant.classifier, variant.cost, self.n_jobs)
        return float(by_class(self.columns[self.test], machine.predict(queries)).mean())

    def products(self, variant: Jalali) -> np.ndarray:
        """The dot products of the training rows, then the test rows, with the training rows."""
        if variant.n_selected:  # selection weighs the blocks against each other
            return self._multiply(variant)
        total: Any = 0
        for name in variant.joined:
            alone = self._alone(variant, name)
            if alone not in self._products:
                self._products[alone] = self._multiply(alone)
            total = total + self._products[alone]
        return total

    def folds(self, count: int) -> Iterator["Trial"]:
        """Trials within the training rows, each testing on its share of every class."""
        order = self.train[np.argsort(self.columns[self.train], kind="stable")]
        for fold in range(count):
            held = np.arange(len(order)) % count == fold
            yield replace(self, train=order[~held], test=order[held])

    def _alone(self, variant: Jalali, name: str) -> Jalali:
        """One block of `variant`, with what cannot change that block set to one value."""
        network = cast(Jalali, self.model.network)
        if name != "c3":
            return replace(network, joined=(name,), as_distances=variant.as_distances, n_selected=0)
        fixed: Any = {"as_distances": False, "classifier": "svm", "cost": 1.0}
        return replace(variant, joined=(name,), poolings=network.poolings, **fixed)

    def _multiply(self, variant: Jalali) -> np.ndarray:
        options = variant.readout_options(self.model.dictionary)
        spec = EncoderSpec({block.name: block.size for block in self.model.blocks}, **options)
        encoder, vectors = CooccurrenceEncoder.fit(
            spec, self.features[self.train], self.columns[self.train]
        )
        return np.vstack([vectors @ vectors.T, encoder(self.features[self.test]) @ vectors.T])


def tune(trial: Trial, network: Jalali) -> Jalali:
    """The blocks and classifier that do best in two-fold validation within the training rows.

    From every pooled block and least squares, each change is tried in turn and kept if it helps.
    """
    folds = list(trial.folds(2))

    def score(variant: Jalali) -> float:
        return sum(fold.accuracy(variant) for fold in folds)

    best = replace(network, joined=CANDIDATES[:-1], classifier="least_squares")
    record = score(best)
    for change in _changes():
        variant = replace(best, **change(best))
        if variant != best and (result := score(variant)) > record:
            best, record = variant, result
    return best


def describe(variant: Jalali) -> str:
    """The options that give this read-out to the preset."""
    blocks = ",".join(f'"{name}"' for name in variant.joined)
    return (
        f"joined=[{blocks}] as_distances={str(variant.as_distances).lower()} "
        f"classifier={variant.classifier} cost={variant.cost:g}"
    )


def _changes() -> Sequence[Callable[[Jalali], dict[str, Any]]]:
    def toggle(name: str) -> Callable[[Jalali], dict[str, Any]]:
        return lambda best: {
            "joined": tuple(n for n in CANDIDATES if (n in best.joined) != (n == name)) or (name,)
        }

    return [
        lambda best: {"as_distances": not best.as_distances},
        *map(toggle, reversed(CANDIDATES)),
        lambda best: {"cost": max(best.cost / 2, 0.001)},
        lambda best: {"cost": min(best.cost * 2, 1000.0)},
        lambda best: {"classifier": "svm"},
    ]
