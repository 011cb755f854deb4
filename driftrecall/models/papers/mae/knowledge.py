"""A component classifier with its history: MDSM's piece of knowledge."""

from dataclasses import dataclass

from driftrecall.models.papers.mae.learners import Component


@dataclass
class Knowledge:
    id: int  # The number of the chunk that it was built on.
    component: Component
    records: int
    last_recall: int  # The paper's tau: the chunk that last recalled it, or else built it.
    recalls: int = 0  # The paper's R.
    retention: float = 1.0  # The paper's w.
    pinned: bool = False
    # The labelled records of the chunks in which it had a vote, and those that it got right.
    tested: int = 0
    correct: int = 0
