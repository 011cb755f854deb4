"""The parameters of `mrec`. Those that the paper's section V-D gives have its values."""

from typing import Annotated, Literal

from msgspec import Meta

from driftrecall.models.strategy import Settings

MAX_WINDOW = 1_000  # A warning can last for ever, so its window keeps only the latest records.

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Score = Literal["gain_ratio", "information_gain", "chi_squared"]


class MrecSettings(Settings, frozen=True, kw_only=True):
    stability_period: Annotated[int, Meta(ge=1, lt=MAX_WINDOW)] = 30
    similarity_threshold: Annotated[float, Meta(ge=-1, le=1)] = 0.6
    context_training_period: Annotated[int, Meta(ge=0, le=10**12)] = 900
    context_threshold: Share = 0.3
    context_weight: Share = 0.5  # The rest of a member's weight comes from its error.
    acceptance_factor: Share = 1.0
    capacity: Annotated[int, Meta(ge=2, le=1_000)] = 20

    selection: Literal["none", "top", "threshold", "percentile"] = "percentile"
    score: Score = "gain_ratio"
    top: Count = 300
    threshold: Annotated[float, Meta(ge=0)] = 0.05
    percentile: Annotated[float, Meta(gt=0, lt=100)] = 75.0
    max_selected: Count = 10_000
    selection_period: Count = 500
    gain_guard: bool = True
