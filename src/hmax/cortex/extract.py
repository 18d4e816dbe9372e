"""Run a model over many images: on threads, on a PyTorch device or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from hmax.base.cluster import workers
from hmax.base.errors import HmaxError, ImageError
from hmax.cortex.model import Model
from hmax.cortex.network import Map
from hmax.images.decode import Decoding, ImageLike, decode
from hmax.images.given import each_owned

#: An image, or the error of one that could not be had, which keeps its place in the results.
Item: TypeAlias = ImageLike | ImageError


def extract(
    model: Model,
    images: Iterable[Item],
    *,
    n_jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
) -> Iterator[np.ndarray | ImageError]:
    """Yield each image's features in order, or the error of an image that cannot be used."""
    if scheduler is None:
        return model.stream(images, _decode, n_jobs=n_jobs, device=device)
    return _spread(_features, model, images, n_jobs, device, scheduler)


def extract_layer(
    model: Model,
    layer: str | None,
    images: Iterable[Item],
    *,
    n_jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
) -> Iterator[list[Map] | ImageError]:
    """As `extract`, but yield the arrays of a layer; with no `layer`, the features as one array."""
    if layer is None or [layer] == [block.name for block in model.blocks]:
        rows = extract(model, images, n_jobs=n_jobs, device=device, scheduler=scheduler)
        name = layer or "features"
        return (row if isinstance(row, ImageError) else [Map(name, row)] for row in rows)
    model.check_layer(layer)
    return _spread(partial(_layer, layer, device), model, images, n_jobs, device, scheduler)


def _spread(
    function: Callable[[Model, np.ndarray], Any],
    model: Model,
    images: Iterable[Item],
    n_jobs: int | None,
    device: str | None,
    scheduler: str | None,
) -> Iterator[Any]:
    images = each_owned(images)
    if scheduler is not None:
        if device is not None:
            raise HmaxError("A cluster's workers run on their CPUs; give a device or a scheduler.")
        images = map(_contents, images)
    with workers(scheduler, n_jobs) as spread:
        yield from spread(partial(_attempt, function), model, images)


def _attempt(function: Callable[[Model, np.ndarray], Any], model: Model, item: Any) -> Any:
    try:
        return function(model, _decode(item, model.network.decoding))
    except ImageError as error:
        return error.with_traceback(None)


def _features(model: Model, image: np.ndarray) -> np.ndarray:
    return model.kernel(image)


def _layer(name: str, device: str | None, model: Model, image: np.ndarray) -> list[Map]:
    if device is None:
        return model.layer(name, image)
    from hmax.cortex.gpu import layer_on

    return layer_on(device, model, name, image)


class _File(bytes):
    """The contents of a file, for a worker that cannot see it."""

    path: str


def _contents(item: Item) -> Item:
    if not isinstance(item, str | os.PathLike):
        return item
    try:
        file = _File(Path(item).read_bytes())
    except OSError as error:
        return ImageError(f"{item}: {error.strerror}.")
    file.path = os.fspath(item)
    return file


def _decode(item: Item, decoding: Decoding) -> np.ndarray:
    if isinstance(item, ImageError):
        raise item
    try:
        return decode(item, decoding)
    except ImageError as error:
        if isinstance(item, _File):
            raise ImageError(f"{item.path}: {error}") from error
        raise
