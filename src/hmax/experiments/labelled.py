"""A user's labelled images, made fit for fair splits into taught and tested."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmax.base.errors import HmaxError, ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.sequences import OnDemand
from hmax.base.text import counted
from hmax.cortex.network import Network
from hmax.experiments.stimuli.inputs import named
from hmax.images.boxes import Edges
from hmax.images.decode import Decoding, ImageLike, decode
from hmax.images.find import Source
from hmax.memory.labelled_images import LabelledImage, from_source
from hmax.memory.storage.images import EDGE, fingerprint


class LeftOut(NamedTuple):
    """An image or a class that takes no part, with the `kind` of cause and a sentence."""

    kind: str
    name: str
    reason: str


UNREADABLE, COPY, CONFLICT, SMALL = "unreadable", "copy", "two labels", "small class"


@dataclass(frozen=True, eq=False)
class Labelled:
    """Distinct, readable images. Image i is of the class `labels[columns[i]]`.

    Those of a separate test set are `held_out`.
    """

    paths: list[Path]
    columns: np.ndarray
    labels: list[str]
    left_out: list[LeftOut]
    boxes: list[Edges | None]
    held_out: np.ndarray

    @classmethod
    def read(
        cls,
        sources: Sequence[Source],
        networks: Iterable[Network] = (),
        n_jobs: int | None = None,
        test_set: Sequence[Source] = (),
    ) -> "Labelled":
        """Look at every image. Of identical ones the first is kept, or none if labels differ."""
        networks, teachable, sources = list(networks), set(sources), [*sources, *test_set]
        for path, label, *_ in sources:
            if label is None:
                raise HmaxError(
                    f"'{path}' has no label; give a folder with one subfolder for each class, "
                    "or a CSV with the columns path,label."
                )

        def look(source: Source) -> bytes:
            region = from_source(source).region(Decoding(EDGE))
            for network in networks:
                network.prepare(region.inside)
            return fingerprint(*region)

        alike, left_out, kept = defaultdict(list), [], []
        for source, seen in zip(sources, ordered_map(caught(look), sources, n_jobs), strict=True):
            if isinstance(seen, ImageError):
                left_out.append(
                    LeftOut(UNREADABLE, str(source.path), str(named(source.path, seen)))
                )
            else:
                alike[seen].append(source)
        for first, *copies in alike.values():
            if others := {str(source.label) for source in copies} - {first.label}:
                reason = f"It is labelled both {first.label} and {min(others)}."
                left_out += [LeftOut(CONFLICT, str(path), reason) for path, *_ in (first, *copies)]
            else:
                kept.append(first)
                left_out += [LeftOut(COPY, str(p), f"It repeats {first.path}.") for p, *_ in copies]
        order = {label: i for i, label in enumerate(dict.fromkeys(str(s.label) for s in sources))}
        columns = np.array([order[str(source.label)] for source in kept], np.intp)
        paths, boxes = [source.path for source in kept], [source.box for source in kept]
        held_out = np.array([source not in teachable for source in kept], bool)
        return cls(paths, columns, list(order), left_out, boxes, held_out)

    @property
    def counts(self) -> np.ndarray:
        """The number of images in each class."""
        return np.bincount(self.columns, minlength=len(self.labels))

    def at_least(self, least: int) -> "Labelled":
        """The classes with `least` images or more, of which there must be two."""
        counts = self.counts
        if np.count_nonzero(counts >= least) < 2:
            raise HmaxError(
                f"Two classes of at least {least} different, readable images are needed, and the "
                f"largest have {' and '.join(map(str, np.sort(counts)[:-3:-1]))}; "
                "add images or lower --train."
            )
        small = [
            LeftOut(SMALL, label, f"It has {counted(int(count), 'image')} and needs {least}.")
            for label, count in zip(self.labels, counts, strict=True)
            if count < least
        ]
        classes, rows = (
            np.flatnonzero(counts >= least),
            np.flatnonzero(counts[self.columns] >= least),
        )
        return replace(
            self,
            paths=[self.paths[row] for row in rows],
            boxes=[self.boxes[row] for row in rows],
            held_out=self.held_out[rows],
            columns=np.searchsorted(classes, self.columns[rows]),
            labels=[self.labels[c] for c in classes],
            left_out=self.left_out + small,
        )

    def ranks(self, seed: int, split: int) -> np.ndarray:
        """Each image's place in a seeded shuffle of its class, the held-out ones apart."""
        shuffled = np.random.default_rng([seed, split]).permutation(len(self.paths))
        ranks = np.empty_like(shuffled)
        runs = 2 * self.columns + self.held_out
        by_class = shuffled[np.argsort(runs[shuffled], kind="stable")]
        ranks[by_class] = np.concatenate([np.arange(count) for count in np.bincount(runs)])
        return ranks

    def labelled(self, row: int) -> LabelledImage:
        """How image `row` is taught."""
        return from_source(Source(self.paths[row], self.labels[self.columns[row]], self.boxes[row]))

    def image(self, row: int) -> ImageLike:
        """Image `row`, or what lies within its box."""
        return (
            self.labelled(row).region(Decoding(EDGE)).inside if self.boxes[row] else self.paths[row]
        )

    def decoded(self, rows: np.ndarray, network: Network) -> Sequence[np.ndarray]:
        """Some of the images, decoded when they are asked for."""
        return OnDemand(len(rows), lambda i: decode(self.image(rows[i]), network.decoding))


def by_class(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The percentage of each class that was named rightly, of the classes that occur."""
    columns = np.unique(truth, return_inverse=True)[1]
    return 100 * np.bincount(columns, answers == truth) / np.bincount(columns)


def mean_and_spread(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation over splits, to two places."""
    spread = np.std(values, ddof=1) if len(values) > 1 else 0.0
    return round(float(np.mean(values)), 2), round(float(spread), 2)
