"""The batch learners that turn a chunk into a component classifier."""

from typing import Protocol

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.papers.mae.c45.tree import Tree
from driftrecall.models.papers.mae.chunk import Records, Renumbering
from driftrecall.models.steps import Steps
from driftrecall.models.strategy import State


class Component(Protocol):
    """A classifier that was built on one chunk, and learns no more."""

    @property
    def nbytes(self) -> int: ...

    def predict(self, records: Records, classes: int) -> tuple[Ints, Floats]:
        """Each record's class and probabilities."""

    def keep_features(self, renumber: Renumbering) -> None: ...

    def top_features(self) -> list[tuple[int, int, float]]:
        """As `ConceptView.features`."""

    def state(self) -> State: ...


class Learner(Protocol):
    def learn(self, chunk: Records, classes: int) -> Component: ...

    def component(self, state: State) -> Component: ...

    # What its components share must follow the stream's features, as a strategy does.
    def admit(self, steps: Steps) -> None: ...

    def resize(self, slots: int, classes: int) -> None: ...

    def keep_features(self, kept: Ints) -> None: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class TreeLearner:
    """C4.5. Trees share nothing."""

    def learn(self, chunk: Records, classes: int) -> Component:
        return Tree.learn(chunk, classes)

    def component(self, state: State) -> Component:
        return Tree(**state)

    def admit(self, steps: Steps) -> None: ...

    def resize(self, slots: int, classes: int) -> None: ...

    def keep_features(self, kept: Ints) -> None: ...

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None: ...
