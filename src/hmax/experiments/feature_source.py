"""Compute an experiment's features, keeping them so that it can resume."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hmax.base.errors import ImageError
from hmax.base.progress import Progress
from hmax.cortex.extract import extract
from hmax.cortex.model import Model
from hmax.experiments.cache import Cache
from hmax.images.decode import ImageLike


@dataclass(frozen=True)
class FeatureSource:
    """Where features are computed and kept."""

    cache: Cache
    n_jobs: int | None = None
    device: str | None = None
    scheduler: str | None = None

    def features(
        self, key: str, model: Model, paths: Sequence[ImageLike], progress: Progress
    ) -> np.ndarray:
        """The features (N, D) of readable images, kept under `key` as they come."""

        def compute(some: Sequence[ImageLike]) -> Iterator[np.ndarray]:
            where = {"device": self.device, "scheduler": self.scheduler}
            for row in extract(model, some, n_jobs=self.n_jobs, **where):
                if isinstance(row, ImageError):  # the file has changed since it was read
                    raise row
                yield row

        features, done = np.empty((len(paths), model.n_features), np.float32), 0
        for batch in self.cache.batches(key, paths, compute, 256):
            features[done : done + len(batch)] = batch
            done += len(batch)
            progress(done, len(paths))
        return features
