"""The whole experiment: every repeat, resumed where it stopped, and its figures."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hmax.base.blas import blas_threads
from hmax.base.errors import HmaxError, ImageError
from hmax.base.parallel import batched, ordered_map
from hmax.base.progress import Progress
from hmax.experiments.cache import Cache, fingerprint
from hmax.experiments.hashing import figures
from hmax.experiments.hashing.comparison import Setting
from hmax.experiments.hashing.points import Point, summarise
from hmax.experiments.hashing.repeat import Count, Repeat
from hmax.experiments.hashing.turntable import VIEW, Trial, Turntable, read_turntable

_PIECE = 128


@dataclass
class Report:
    """The measured `points`, the images that could not be read, and those that were not used."""

    points: list[Point]
    errors: list[str]
    unused: list[Path]


def reproduce_hashing(
    folder: Path,
    output: Path,
    *,
    repeats: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Write figures 2 to 5 of Lee, Tsai and Chen to `output`, each with its CSV file."""
    if repeats < 1:
        raise HmaxError(f"There must be at least one repeat, not {repeats}.")
    if output.exists() and not output.is_dir():
        raise HmaxError(f"The output '{output}' is a file; give the name of a folder.")
    turntable = read_turntable(folder)
    tests = defaultdict(list)
    for trial in turntable.trials:
        tests[trial.title].append(trial)
    pieces = [piece for trials in tests.values() for piece in batched(trials, _PIECE)]
    counts: list[list[Count]] = []
    errors: dict[str, None] = {}
    done = 0
    with blas_threads(1):
        for number in range(repeats):
            repeat = _Resumed(turntable, seed + number, n_jobs, Cache.within(output))
            results = ordered_map(repeat.run, pieces, n_jobs)
            counts.append([])
            for piece, (found, failed) in zip(pieces, results, strict=True):
                counts[-1] = _added(counts[-1], found)
                errors |= dict.fromkeys(failed)
                done += len(piece)
                if progress:
                    progress(done, repeats * len(turntable.trials))
            if number == 0:
                examples = list(repeat.examples(tests[VIEW]))
    if not examples:
        raise HmaxError(f"No untaught view in '{folder}' can be read: {next(iter(errors))}")
    points = summarise(counts)
    figures.draw_all(points, examples, output)
    return Report(points, list(errors), turntable.unused)


@dataclass
class _Resumed:
    """A repeat that is taught only if some of its results are not in the cache."""

    turntable: Turntable
    seed: int
    n_jobs: int | None
    cache: Cache
    _repeat: Repeat | None = None
    _lock: Any = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self._key = fingerprint("hashing", self.seed, self.turntable.taught)

    def run(self, trials: list[Trial]) -> tuple[list[Count], list[str]]:
        def compute() -> tuple[list[Count], list[str]]:
            counts, errors = self._taught().run(trials)
            return counts, list(map(str, errors))

        counts, errors = self.cache.result(fingerprint(self._key, trials), compute)
        return [
            Count(test, n, Setting(*setting), *rest) for test, n, setting, *rest in counts
        ], errors

    def examples(self, trials: list[Trial], count: int = 2) -> Iterator[figures.Example]:
        """The neighbours of the first readable trial in each of `count` parts of the list."""
        for part in batched(trials, -(-len(trials) // count)):
            for trial in part[len(part) // 2 :] + part[: len(part) // 2]:
                try:
                    key = fingerprint(self._key, "neighbours", trial)
                    yield trial.path, self.cache.result(key, partial(self._neighbours, trial))
                    break
                except ImageError:
                    continue

    def _neighbours(self, trial: Trial) -> Any:
        return self._taught().neighbours(trial)

    def _taught(self) -> Repeat:
        with self._lock:
            if self._repeat is None:
                self._repeat = Repeat(self.turntable, self.seed, self.n_jobs)
            return self._repeat


def _added(counts: list[Count], more: list[Count]) -> list[Count]:
    totals = {count[:3]: count for count in counts}
    for count in more:
        if old := totals.get(count[:3]):
            count = count._replace(
                queries=old.queries + count.queries,
                right=old.right + count.right,
                candidates=old.candidates + count.candidates,
            )
        totals[count[:3]] = count
    return list(totals.values())
