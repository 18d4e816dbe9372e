"""A memory's settings and threshold, and whether what a caller asks for agrees with them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from hmax.base.errors import HmaxError
from hmax.memory.storage.database import Damaged
from hmax.memory.storage.store import Store

if TYPE_CHECKING:
    from hmax.association.schemes import Scheme
    from hmax.cortex.function import FeatureFunction

EXACT_LIMIT = 10_000
#: The default thresholds on the score of an answer, and on that of a box. They were chosen on
#: the tuning half of the real photos, and on the taught images of the other sets.
THRESHOLD, BOX_THRESHOLD = 0.8, 0.5


@dataclass(frozen=True)
class Settings:
    """The settings in a file. `preset` is None where features come from a user's function."""

    preset: str | None
    parameters: dict[str, Any]
    hashing: str = "auto"
    bits: int | None = None
    tables: int | None = None
    seed: int = 0
    exact_limit: int = EXACT_LIMIT

    @classmethod
    def read(cls, store: Store) -> "Settings | None":
        """The settings of a memory, or None if it has yet to be made."""
        values = store.fact("settings")
        if values is None and not store.exists:
            return None
        try:
            settings = cls(**values)
            if isinstance(settings.parameters, dict):
                return settings
        except TypeError:
            pass
        raise Damaged(store.path, "its settings cannot be read")

    def write(self, store: Store) -> None:
        """Put the settings in a file."""
        store.set_fact("settings", asdict(self))


@dataclass(frozen=True)
class Request:
    """What a caller asked for. `options` holds those fields of `Settings` that were given."""

    options: Mapping[str, Any] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    dictionary: Any = None
    features: "FeatureFunction | None" = None
    scheme: "Scheme | None" = None

    @classmethod
    def of(cls, **keywords: Any) -> "Request":
        """Sort the keywords of `Memory`. None means "not given", except in a parameter."""
        dictionary, features = keywords.pop("dictionary", None), keywords.pop("features", None)
        names = ("preset", "hashing", "bits", "tables", "seed", "exact_limit")
        options = {name: value for name in names if (value := keywords.pop(name, None)) is not None}
        scheme = options["hashing"] if hasattr(options.get("hashing"), "parameters") else None
        if scheme is not None:
            options = {**scheme.parameters, **options, "hashing": scheme.name}
        for name in options.keys() & names[2:]:
            if not isinstance(options[name], Integral) or options[name] < 0:
                raise HmaxError(f"{name} must be a whole number from 0 up, not {options[name]!r}.")
            options[name] = int(options[name])
        if features is not None and not callable(features):
            raise HmaxError(f"features must be a function of an image, not {features!r:.60}.")
        if features is not None and (keywords or dictionary is not None or "preset" in options):
            raise HmaxError("A feature function takes the place of a preset; give only one.")
        return cls(options, keywords, dictionary, features, scheme)

    def __bool__(self) -> bool:
        given = self.dictionary is not None or self.features is not None
        return given or bool(self.options or self.parameters)

    def resolve(self) -> Settings:
        """The settings of a new memory."""
        from hmax.association.schemes import get_scheme
        from hmax.cortex.presets import DEFAULT_PRESET

        options = dict(self.options)
        hashing = self.scheme or options.get("hashing", "auto")
        options |= get_scheme(hashing, options.get("bits"), options.get("tables")).parameters
        preset = options.pop("preset", DEFAULT_PRESET if self.features is None else None)
        return Settings(preset, _parameters(preset, self.parameters), **options)

    def check(self, settings: Settings, store: Store) -> None:
        """Refuse a request that an existing memory does not meet."""
        if self.features is not None and settings.preset is not None:
            raise mismatch(store, f"the preset {settings.preset}, not a feature function")
        _compare(self.options, asdict(settings), store)
        if self.parameters:
            wanted = _parameters(settings.preset, {**settings.parameters, **self.parameters})
            _compare(
                {name: wanted.get(name) for name in self.parameters}, settings.parameters, store
            )


def mismatch(store: Store, made_with: str) -> HmaxError:
    """The error for a request that only a rebuild can meet."""
    return HmaxError(
        f"The memory {str(store.path)!r} was made with {made_with}; "
        "open it as it was made, or change it with `hmax rebuild`."
    )


def _compare(wanted: Mapping[str, Any], found: Mapping[str, Any], store: Store) -> None:
    for name, value in wanted.items():
        if name not in found or found[name] != value:
            raise mismatch(store, f"{name} {found.get(name)!r}, not {value!r}")


def _parameters(preset: str | None, changes: Mapping[str, Any]) -> dict[str, Any]:
    """All of a preset's numbers, as JSON gives them back."""
    from hmax.cortex.presets import get_preset

    if preset is None:
        return {}
    numbers = get_preset(preset, **changes).parameters
    return json.loads(json.dumps(numbers, default=lambda value: value.tolist()))


def check_threshold(threshold: object) -> None:
    """Raise `HmaxError` unless this is a threshold, or None for the memory's own."""
    if not (threshold is None or (isinstance(threshold, Real) and 0 <= float(threshold) <= 1)):
        raise HmaxError(f"The threshold must lie between 0 and 1, not {threshold!r}.")


def threshold_of(store: Store) -> float:
    """The threshold that a memory has stored, or else the default."""
    stored = store.fact("threshold")
    try:
        check_threshold(stored)
    except HmaxError as error:
        raise Damaged(store.path, "its threshold cannot be read") from error
    return THRESHOLD if stored is None else float(stored)
