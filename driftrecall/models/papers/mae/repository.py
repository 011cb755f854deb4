"""MDSM's knowledge repository. `answer` is steps 2.2 to 2.10 of the paper's Algorithm 1."""

from typing import NamedTuple

import numpy as np

from driftrecall.errors import InputError
from driftrecall.models.papers.mae.chunk import Records
from driftrecall.models.papers.mae.forgetting import Forgetting
from driftrecall.models.papers.mae.knowledge import Knowledge
from driftrecall.models.papers.mae.learners import Component, Learner
from driftrecall.models.papers.mae.recall import Recall, Validation
from driftrecall.models.strategy import State


class Lesson(NamedTuple):
    """The learner's request at a chunk's end."""

    component: Component  # Built on the chunk.
    chunk: Records
    classes: int
    voters: list[int]  # The ids of the ensemble that predicted it.


class Member(NamedTuple):
    id: int
    component: Component
    weight: float


class Recollection(NamedTuple):
    """The repository's reply."""

    ensemble: list[Member]  # The most useful first.
    stored: int
    forgotten: int | None


class KnowledgeRepository:
    def __init__(self, recall: Recall, forgetting: Forgetting, k: int, m: int) -> None:
        self._recall, self._forgetting, self._k, self._m = recall, forgetting, k, m
        self._t = 0
        self.stored: dict[int, Knowledge] = {}  # The paper's MS, by id, the oldest first.

    def answer(self, request: Lesson) -> Recollection:
        t = self._t
        self.stored[t] = Knowledge(t, request.component, len(request.chunk.label), last_recall=t)
        stored = list(self.stored.values())

        weights = self._recall(self._validate(request), self._k)
        ensemble = {stored[at].id: weight for at, weight in weights.items()}
        for id in ensemble:
            self.stored[id].last_recall = t
            self.stored[id].recalls += 1
        for knowledge in stored:
            knowledge.retention = self._forgetting(knowledge, t)

        forgotten = None
        if len(stored) > self._m:
            unpinned = (knowledge for knowledge in stored if not knowledge.pinned)
            forgotten = min(unpinned, key=lambda each: (each.retention, each.id in ensemble)).id
            del self.stored[forgotten]
            ensemble.pop(forgotten, None)

        self._t += 1
        members = [Member(id, self.stored[id].component, ensemble[id]) for id in ensemble]
        return Recollection(members, t, forgotten)

    def pin(self, concept: int, pinned: bool) -> None:
        others = sum(each.pinned for each in self.stored.values() if each.id != concept)
        if pinned and others + 1 >= self._m:
            raise InputError(
                f"pinning concept {concept} would leave no room to learn: at most {self._m - 1} "
                f"of the {self._m} stored concepts can be pinned"
            )
        self.stored[concept].pinned = pinned

    def state(self) -> State:
        stored = [vars(k) | {"component": k.component.state()} for k in self.stored.values()]
        return {"t": self._t, "stored": stored}

    def restore(self, state: State, learner: Learner) -> None:
        self._t = state["t"]
        self.stored = {
            each["id"]: Knowledge(**each | {"component": learner.component(each["component"])})
            for each in state["stored"]
        }

    def _validate(self, lesson: Lesson) -> Validation:
        truth, shape = lesson.chunk.label, (len(self.stored), len(lesson.chunk.label))
        predicted, belief = np.empty(shape, np.int64), np.empty(shape)
        true_cells = np.arange(len(truth)) * lesson.classes + truth
        for at, knowledge in enumerate(self.stored.values()):
            predicted[at], probabilities = knowledge.component.predict(lesson.chunk, lesson.classes)
            belief[at] = probabilities.take(true_cells)
            if knowledge.id in lesson.voters:
                knowledge.tested += len(truth)
                knowledge.correct += int(np.count_nonzero(predicted[at] == truth))
        voted = np.array([id in lesson.voters for id in self.stored])
        return Validation(truth, predicted, belief, voted)
