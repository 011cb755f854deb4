"""MDSM's forgetting mechanism: how well each stored classifier is remembered after a chunk."""

from collections.abc import Callable

from driftrecall.models.papers.mae.knowledge import Knowledge
from driftrecall.models.papers.retention import retention

# Gives a classifier's memory retention at chunk t. When the repository is full, the lowest goes.
Forgetting = Callable[[Knowledge, int], float]


def ebbinghaus(alpha: float) -> Forgetting:
    return lambda knowledge, t: retention(t - knowledge.last_recall, knowledge.recalls, alpha)


def at_once(knowledge: Knowledge, t: int) -> float:
    """Earlier ensembles keep no history: only the newest chunk speaks for a classifier."""
    return float(knowledge.last_recall == t)
