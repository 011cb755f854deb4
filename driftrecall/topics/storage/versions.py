"""What each version of the journal added. Every field, strategy and setting is declared here once.

An entry is written with the lowest version that covers what it holds. So an older release goes on
reading entries until something new is in use, and then it refuses them instead of dropping that.
What a release has published here never changes: anything new goes into a further version.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import attrgetter, is_not
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from driftrecall.models.registry import plugins, strategy_type

EVERY_STRATEGY = "*"
_PLUGINS_SINCE = 3  # A strategy of another package declares its own settings.


class Added(NamedTuple):
    # By the `type` of a message or an entry. A field at its default is not written.
    fields: Mapping[str, Sequence[str]] = {}
    # By strategy. The first version to name a strategy is the one that added it.
    settings: Mapping[str, Sequence[str]] = {}
    # The value at which a new setting asks for nothing new. A setup leaves it out at that value,
    # and one that lacks it means that value, whatever the setting's default may become.
    off: Mapping[str, object] = {}
    # Fields that only this version's settings read. They raise no entry's version: a release that
    # would drop them has already refused the setup or the checkpoint of any stream that reads them.
    passive: Mapping[str, Sequence[str]] = {}


VERSIONS = {
    1: Added(
        fields={
            "batch": ["version", "setup", "time", "partitions", "origins", "offsets", "messages"],
            "setup": ["strategy", "settings", "max_streams", "warm_start"],
            "model": ["version", "upload", "last", "content"],
            "record": ["stream", "id", "features", "text", "context", "label"],
            "label": ["stream", "id", "label"],
            "context": ["stream", "context"],
            "concept": ["stream", "action", "concept", "name"],
            "delete": ["stream"],
        },
        settings={
            EVERY_STRATEGY: ["label_wait", "max_classes", "max_features"],
            "recall": ["capacity", "ensemble", "stored_features", "memory", "context", "blend"],
            "mrec": [
                "stability_period",
                "similarity_threshold",
                "context_training_period",
                "context_threshold",
                "context_weight",
                "acceptance_factor",
                "capacity",
                "selection",
                "score",
                "top",
                "threshold",
                "percentile",
                "max_selected",
                "selection_period",
                "gain_guard",
            ],
            "nb": [],
            "window": ["window"],
            "ddm": [],
            "dwm": ["period", "beta", "gamma", "max_experts"],
            "ozaboost": ["members", "delta", "seed"],
            "mae": ["chunk", "learner", "k", "m", "alpha", "always_newest"],
            "win": ["chunk", "learner"],
            "sea": ["chunk", "learner", "k"],
            "awe": ["chunk", "learner", "k"],
            "ace": ["chunk", "learner", "k"],
            "majority": [],
            "previous-label": [],
        },
    ),
    2: Added(
        fields={"label": ["correction"]},
        settings={EVERY_STRATEGY: ["correction_window", "default_label", "default_label_after"]},
        off={"correction_window": 10_000, "default_label": None, "default_label_after": None},
        passive={"batch": ["stamps"], "record": ["time"], "label": ["time"], "context": ["time"]},
    ),
    3: Added(
        fields={
            "batch": ["headers"],
            "record": ["vectors", "meta"],
            "settings": ["stream", "settings"],
            "rename": ["stream", "old", "new"],
            "import": ["stream", "upload", "part", "last", "content", "learnt_only"],
        },
        settings={EVERY_STRATEGY: ["ask_rate", "listed_classes"]},
        off={"ask_rate": 0.0, "listed_classes": None},
    ),
}


def version_for_fields(parts: Sequence[Struct]) -> int:
    """The lowest version that has every field that these messages, entries or setups use."""
    kinds = {kind: [part for part in parts if type(part) is kind] for kind in set(map(type, parts))}
    for version in range(max(VERSIONS), 1, -1):
        for kind, own in kinds.items():
            for name in VERSIONS[version].fields.get(type_name(kind), ()):
                if any(map(is_not, map(attrgetter(name), own), repeat(_defaults(kind)[name]))):
                    return version
    return 1


def settings_to_store(strategy: str, settings: Mapping[str, Any]) -> tuple[dict[str, Any], int]:
    """The settings less those that are off, and the lowest version that has them all."""
    first, versions, off = _declared(strategy, settings)
    kept = {name: value for name, value in settings.items() if (name, value) not in off.items()}
    return kept, max([first, *(versions[name] for name in kept)])


def stored_settings(strategy: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a stored setup means. Raises `ValueError` for one that is not declared."""
    return {**_declared(strategy, stored).off, **stored}


def type_name(kind: type[Struct]) -> str:
    return str(kind.__struct_config__.tag or kind.__name__.lower())


class _Declared(NamedTuple):
    first: int  # The version that added the strategy.
    versions: dict[str, int]  # The version that added each of its settings.
    off: dict[str, object]


def _declared(strategy: str, settings: Mapping[str, Any]) -> _Declared:
    naming = [version for version, added in VERSIONS.items() if strategy in added.settings]
    if naming and strategy != EVERY_STRATEGY:
        declared = _Declared(min(naming), {}, {})
    elif strategy in plugins():
        own = strategy_type(strategy).settings_type.__struct_fields__
        declared = _Declared(_PLUGINS_SINCE, dict.fromkeys(own, _PLUGINS_SINCE), {})
    else:
        raise ValueError(f"unknown strategy {strategy!r}")
    for version, added in VERSIONS.items():
        for name in (*added.settings.get(EVERY_STRATEGY, ()), *added.settings.get(strategy, ())):
            declared.versions[name] = version
            if name in added.off:
                declared.off[name] = added.off[name]
    if unknown := settings.keys() - declared.versions.keys():
        raise ValueError(f"unknown setting {min(unknown)!r} of the strategy {strategy}")
    return declared


@cache
def _defaults(kind: type[Struct]) -> dict[str, object]:
    return {field.name: field.default for field in msgspec.structs.fields(kind)}
