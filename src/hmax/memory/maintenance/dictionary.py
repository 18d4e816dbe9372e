"""Sample a memory's dictionary again as its images come and go, for presets that have none."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

import numpy as np

from hmax.base.errors import ImageError, caught
from hmax.base.parallel import ordered_map
from hmax.base.sequences import OnDemand
from hmax.images.decode import Decoding, decode
from hmax.memory.extractor import Extractor
from hmax.memory.labelled_images import LabelledImage, from_example
from hmax.memory.session import Session
from hmax.memory.snapshot import Snapshot
from hmax.memory.storage.images import fingerprint

#: A dictionary sampled from this many images is final.
ENOUGH_IMAGES = 1024


def resample_if_outgrown(
    session: Session, new: Sequence[LabelledImage], n_jobs: int | None, device: str | None
) -> None:
    """Sample the dictionary again if the `new` images double those that it could come from.

    The examples' features are then computed again from their copies. Doubling keeps that work
    linear, and it stops at `ENOUGH_IMAGES`.
    """
    with session.reading() as now:
        store, extractor = now.store, now.extractor()
        if extractor.sampled_from is None or extractor.sampled_from >= ENOUGH_IMAGES:
            return
        needed = min(max(1, 2 * extractor.sampled_from), ENOUGH_IMAGES)
        if store.count() + len(new) < needed:
            return
        old = [from_example(store, one) for one in store.examples()]
    offered = OnDemand(len(old) + len(new), lambda i: old[i] if i < len(old) else new[i - len(old)])
    if len(pool := _distinct(offered, extractor, n_jobs)) >= needed:
        sampled = _sampled(extractor, offered, pool)
        with session.writing() as now:
            if now.version.model == extractor.mark:  # unless another writer came first
                _adopt(now, sampled, pool, n_jobs, device)


def resample_without(now: Snapshot, erased: Set[bytes], n_jobs: int | None) -> None:
    """Sample the dictionary again if it may hold patches of the images with `erased` digests."""
    store, sources = now.store, now.store.fact("sampled images")
    if store.fact("sampled from") and (not sources or erased & {*map(bytes.fromhex, sources)}):
        extractor, examples = now.extractor(), store.examples()
        kept = OnDemand(len(examples), lambda i: from_example(store, examples[i]))
        pool = _distinct(kept, extractor, n_jobs)
        _adopt(now, _sampled(extractor, kept, pool), pool, n_jobs, None)


def usable_digest(extractor: Extractor, image: LabelledImage) -> bytes:
    """The fingerprint of an image, or `ImageError` if the network cannot take it."""
    region = image.region(extractor.decoding)
    extractor.network.prepare(region.inside)
    return fingerprint(*region)


def _distinct(
    images: Sequence[LabelledImage], extractor: Extractor, n_jobs: int | None
) -> dict[bytes, int]:
    """The fingerprints and places of up to `ENOUGH_IMAGES` usable images, drawn at random."""
    order = np.random.default_rng(extractor.settings.seed).permutation(len(images)).tolist()
    attempt, found = caught(partial(usable_digest, extractor)), dict[bytes, int]()
    digests = ordered_map(attempt, (images[place] for place in order), n_jobs)
    for place, digest in zip(order, digests, strict=True):
        if not isinstance(digest, ImageError):
            found[digest] = place
        if len(found) == ENOUGH_IMAGES:
            break
    return dict(sorted(found.items()))


def _sampled(
    extractor: Extractor, images: Sequence[LabelledImage], pool: Mapping[bytes, int]
) -> Extractor:
    if not (places := list(pool.values())):
        return replace(extractor, model=None, sampled_from=0)
    decoding = extractor.decoding
    return extractor.sampled(OnDemand(len(places), lambda i: _pixels(images[places[i]], decoding)))


def _adopt(
    now: Snapshot,
    extractor: Extractor,
    pool: Iterable[bytes],
    n_jobs: int | None,
    device: str | None,
) -> None:
    """Store a newly sampled dictionary, and the examples' features under it."""
    store, decoding = now.store, extractor.decoding
    extractor.write(store)
    store.set_fact("sampled images", [digest.hex() for digest in pool])
    now.vectors_changed()
    if examples := store.examples():
        jobs = ((one.id, from_example(store, one)) for one in examples)
        for found in extractor.extract_all(
            jobs, lambda x: (x[0], _pixels(x[1], decoding)), n_jobs, device
        ):
            if isinstance(found, ImageError):
                raise found
            now.keep([(*found, None)])


def _pixels(image: LabelledImage, decoding: Decoding) -> np.ndarray:
    return decode(image.region(decoding).inside if image.box else image.image, decoding)
