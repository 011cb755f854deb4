"""Ebbinghaus's forgetting curve, as MAE uses it (Jiang, Zhao and Lu 2015, equations 12 and 13)."""

import math


def retention(idle: float, recalls: int, alpha: float) -> float:
    """How well a model is remembered, from 1 down to 0, `idle` chunks after its last use.

    `alpha` is the forgetting factor of a model that was never recalled. Each recall lowers it.
    """
    forgetting_factor = alpha / (recalls + 1)
    return math.exp(-forgetting_factor * idle)
