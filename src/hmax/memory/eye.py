"""From images to the vectors that a memory compares: a model's or a function's, and the cues."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import tee
from typing import Generic, TypeVar

import numpy as np

from hmax.association.readout import Query, Setup
from hmax.association.readouts import needed_cues
from hmax.association.schemes import Scheme, get_scheme
from hmax.base.errors import HmaxError, ImageError
from hmax.cortex.cues import compute_cues
from hmax.cortex.dictionary_file import checksum, read_dictionary
from hmax.cortex.model import Decoder, Model
from hmax.cortex.network import Dictionary, Network
from hmax.cortex.parts import dictionary as parts_dictionary
from hmax.cortex.presets import PRESETS, Preset, get_preset
from hmax.images.decode import Decoding, decode
from hmax.memory.database import Damaged
from hmax.memory.function import FunctionModel
from hmax.memory.settings import Request, Settings, mismatch
from hmax.memory.shelf import Shelf
from hmax.memory.store import Store

T = TypeVar("T")


@dataclass
class _Glance(Generic[T]):
    item: T
    cues: Query | None = None


@dataclass(frozen=True, eq=False)
class Eye:
    """One state of a memory's model.

    `model` is None while a dictionary has yet to be sampled, and `sampled_from` counts the
    images of a sampled one. `mark` is the file's name for this state, or None before it is saved.
    """

    settings: Settings
    scheme: Scheme
    model: Model | FunctionModel | None
    sampled_from: int | None = None
    own_dictionary: bool = False
    mark: str | None = None
    #: What codes the parts, or None if the memory has none.
    parts: Dictionary | None = None

    @classmethod
    def new(cls, request: Request) -> "Eye":
        """The eye of a memory that has yet to be made."""
        settings = request.resolve()
        scheme = _scheme(settings, request)
        if request.features is not None:
            return cls(settings, scheme, FunctionModel(request.features))
        network = _preset(settings).network
        dictionary = _given_dictionary(request)
        if dictionary is None:
            dictionary = network.default_dictionary(settings.seed)
        if dictionary is None:
            return cls(settings, scheme, None, sampled_from=0)
        model, own = Model(network, dictionary), request.dictionary is not None
        parts = read_dictionary(parts_dictionary.SHIPPED) if learns_parts(settings) else None
        return cls(settings, scheme, model, None, own, parts=parts)

    @classmethod
    def read(cls, store: Store, settings: Settings, request: Request) -> "Eye":
        """The eye in a file, which must agree with the request."""
        request.check(settings, store)
        scheme, arrays = _scheme(settings, request), dict(Shelf(store, "model"))
        given = _given_dictionary(request)
        if given is not None and checksum(given) != checksum(arrays):
            raise mismatch(store, "another dictionary")
        model: Model | FunctionModel | None = None
        if settings.preset is None:
            model = FunctionModel.matching(request.features, arrays, store)
        elif arrays:
            model = Model(_preset(settings).network, arrays)
        facts = map(store.fact, ("sampled from", "own dictionary", "model"))
        eye, parts = cls(settings, scheme, model, *facts), dict(Shelf(store, "parts"))
        if parts and not parts_dictionary.is_sound(parts):
            raise Damaged(store.path, "its dictionary of parts cannot be read")
        return replace(eye, parts=parts or None)

    def write(self, store: Store) -> None:
        """Make this the eye of a file. The caller gives the examples their new vectors."""
        self.settings.write(store)
        Shelf(store, "model").save(self.model.dictionary if self.model else {})
        Shelf(store, "parts").save(self.parts or {})
        store.set_fact("sampled from", self.sampled_from)
        store.set_fact("own dictionary", self.own_dictionary)
        store.mark("model", "vectors")

    @cached_property
    def network(self) -> Network:
        """The preset's network, with the memory's parameters."""
        return _preset(self.settings).network

    def sampled(self, images: Sequence[np.ndarray]) -> "Eye":
        """This eye with a dictionary sampled from a sequence of decoded images."""
        model = Model(self.network, self.network.learn(images, self.settings.seed))
        return replace(self, model=model, sampled_from=len(images), mark=None)

    @cached_property
    def readout(self) -> str:
        """The name of the read-out."""
        return "ridge" if self.settings.preset is None else _preset(self.settings).readout

    @cached_property
    def decoding(self) -> Decoding:
        """How images are decoded for the features."""
        if self.settings.preset is None:
            return FunctionModel.DECODING
        return self.network.decoding

    @cached_property
    def setup(self) -> Setup:
        """What the read-out needs to know."""
        assert self.model is not None
        blocks = {block.name: block.size for block in self.model.blocks}
        setup = Setup(blocks, {}, self.scheme, self.settings.seed)
        if isinstance(self.model, FunctionModel):
            return setup
        network = self.model.network
        choices = {choice.name: choice.options for choice in network.choices}
        return replace(
            setup, choices=choices, options=network.readout_options(self.model.dictionary)
        )

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """The cues that the read-out asks of each image."""
        return needed_cues(self.readout, self.setup)

    def vectors(self, pixels: np.ndarray) -> Query:
        """The vectors of one decoded image."""
        [(_, vectors)] = self.look([pixels], decode, 1, None)
        if isinstance(vectors, ImageError):
            raise vectors
        return vectors

    def look(
        self, items: Iterable[T], decode: Decoder[T], n_jobs: int | None, device: str | None
    ) -> Iterator[tuple[T, Query | ImageError]]:
        """Yield each item with its vectors, or with the error that `decode` or the model raised."""
        assert self.model is not None
        names = self.cues

        def decode_with_cues(glance: _Glance[T], decoding: Decoding) -> np.ndarray:
            pixels = decode(glance.item, decoding)
            glance.cues = compute_cues(names, pixels)
            return pixels

        glances, ahead = tee(map(_Glance, items))
        outputs = self.model.stream(ahead, decode_with_cues, n_jobs=n_jobs, device=device)
        for features, glance in zip(outputs, glances, strict=True):
            if isinstance(features, ImageError):
                yield glance.item, features
            else:
                yield glance.item, {"features": features, **(glance.cues or {})}


def learns_parts(settings: Settings) -> bool:
    """Whether a memory with these settings has parts."""
    return settings.preset in PRESETS and PRESETS[settings.preset].parts


def _preset(settings: Settings) -> Preset:
    if settings.preset is None:
        raise HmaxError("This memory's features come from a function, so it has no network.")
    return get_preset(settings.preset, **settings.parameters)


def _scheme(settings: Settings, request: Request) -> Scheme:
    return get_scheme(request.scheme or settings.hashing, settings.bits, settings.tables)


def _given_dictionary(request: Request) -> Dictionary | None:
    given = request.dictionary
    return read_dictionary(given) if isinstance(given, str | os.PathLike) else given
