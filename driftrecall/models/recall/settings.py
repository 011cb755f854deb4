"""The default strategy's parameters."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from driftrecall.models.strategy import Settings


class RecallSettings(Settings, frozen=True, kw_only=True):
    capacity: Annotated[int, Meta(ge=2, le=1_000)] = 50
    ensemble: Annotated[int, Meta(ge=2, le=32)] = 3
    stored_features: Annotated[int, Meta(ge=1)] = 20_000
    # For ablations.
    memory: bool = True
    context: bool = True
    blend: bool = True


class Options(NamedTuple):
    """What the compiled loop needs of the settings."""

    context: bool
    blend: bool
    default_label: bool
