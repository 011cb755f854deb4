"""The model repository, MR in Algorithm 1, and the requests that the learner makes of it."""

from collections import Counter
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict

from driftrecall.errors import InputError
from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.papers.mrec.examples import Examples, context_of
from driftrecall.models.papers.mrec.history import Contexts, Spread, concept_probabilities
from driftrecall.models.papers.mrec.measures import (
    conceptual_equivalence,
    ensemble_weights,
    mean_square_error,
    random_error,
)
from driftrecall.models.papers.mrec.selection import select
from driftrecall.models.papers.mrec.settings import MrecSettings
from driftrecall.models.papers.naive_bayes.bank import Bank, Estimators
from driftrecall.models.papers.naive_bayes.model import Features
from driftrecall.models.strategy import State


class Concept(Struct):
    model: Estimators | None = None  # None until it is first stored.
    contexts: Contexts = field(default_factory=Contexts)
    classified: int = 0
    correct: int = 0
    last_used: int = 0
    recalls: int = 0
    pinned: bool = False

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.classified if self.classified else None

    def state(self) -> State:
        numbers = {slot: each._asdict() for slot, each in self.contexts.numbers.items()}
        contexts = asdict(self.contexts) | {"numbers": numbers}
        return asdict(self) | {"model": self.model and self.model._asdict(), "contexts": contexts}

    @classmethod
    def restored(cls, state: State) -> Self:
        numbers = {slot: Spread(**each) for slot, each in state["contexts"]["numbers"].items()}
        contexts = Contexts(**state["contexts"] | {"numbers": numbers})
        model = state["model"] and Estimators(**state["model"])
        fields: State = state | {"model": model, "contexts": contexts}
        return cls(**fields)


class Member(NamedTuple):
    concept: int
    weight: float
    model: Estimators


class UpdateStatistics(NamedTuple):
    """Lines 4 and 8, for all the records since the last such request."""

    concepts: list[int]
    classified: int
    correct: int
    contexts: Estimators
    clock: int

    def credit(self, concept: Concept) -> None:
        concept.classified += self.classified
        concept.correct += self.correct
        concept.last_used = self.clock
        concept.contexts.train(self.contexts)


class Store(NamedTuple):
    """Line 15. It replaces what was stored of the same concept before a false alarm."""

    concept: int
    model: Estimators
    fields: Ints


class SelectFeatures(NamedTuple):
    """Line 11. The reply is the model with only its predictive features."""

    model: Estimators
    fields: Ints


class GetPastModel(NamedTuple):
    """Lines 17 and 18. The reply is one member, or none if the context points to no other."""

    context: Features
    fields: Ints
    in_use: list[int]


class CalcEnsemble(NamedTuple):
    """Lines 27 and 30. The reply is the members, heaviest first, or none if the concept is new."""

    new_learner: Estimators
    window: Examples
    workspace: Bank


class OpenConcept(NamedTuple):
    """Line 28. The reply is the new concept's id, and the concepts forgotten to make room."""


class ModelRepository:
    def __init__(self, settings: MrecSettings) -> None:
        self.settings = settings
        self.concepts: dict[int, Concept] = {}
        self._next_id = 0

    def answer(self, request: Any) -> Any:
        match request:
            case UpdateStatistics():
                for concept in request.concepts:
                    request.credit(self.concepts[concept])
            case Store(concept, model, fields):
                self.concepts[concept].model = select(model, fields, self.settings)
            case SelectFeatures(model, fields):
                return select(model, fields, self.settings)
            case GetPastModel(context, fields, in_use):
                return self._past_model(context, fields, in_use)
            case CalcEnsemble(new_learner, window, workspace):
                if self._contains_equivalent(new_learner, window, workspace):
                    return self._ensemble(window, workspace)
                return []
            case OpenConcept():
                return self._open_concept()
        return None

    def pin(self, concept: int, pinned: bool) -> None:
        others = sum(held.pinned for id, held in self.concepts.items() if id != concept)
        if pinned and others + 1 >= self.settings.capacity:
            raise InputError(
                f"at most {self.settings.capacity - 1} concepts can be pinned, one fewer than "
                "the capacity"
            )
        self.concepts[concept].pinned = pinned

    def nbytes(self) -> int:
        return sum(model.nbytes for model in self._stored().values())

    def keep_features(self, kept: Ints) -> None:
        for concept in self.concepts.values():
            concept.model = concept.model and concept.model.after_eviction(kept)
            concept.contexts = concept.contexts.after_eviction(kept)

    def state(self) -> State:
        concepts = [{"id": id, "concept": each.state()} for id, each in self.concepts.items()]
        return {"next_id": self._next_id, "concepts": concepts}

    def restore(self, state: State) -> None:
        self._next_id = state["next_id"]
        self.concepts = {
            each["id"]: Concept.restored(each["concept"]) for each in state["concepts"]
        }

    def _stored(self) -> dict[int, Estimators]:
        return {id: held.model for id, held in self.concepts.items() if held.model}

    def _history(self, context: Features, fields: Ints) -> Floats:
        """h(m | c) for each stored model."""
        history = [self.concepts[id].contexts for id in self._stored()]
        return concept_probabilities(history, context, fields)

    def _past_model(self, context: Features, fields: Ints, in_use: list[int]) -> list[Member]:
        probabilities = self._history(context, fields)
        if probabilities.max(initial=0) <= self.settings.context_threshold:
            return []
        concept, model = list(self._stored().items())[probabilities.argmax()]
        return [] if in_use == [concept] else self._recall([Member(concept, 1.0, model)])

    def _contains_equivalent(self, model: Estimators, window: Examples, workspace: Bank) -> bool:
        return any(
            conceptual_equivalence(model, stored, window, workspace)
            > self.settings.similarity_threshold
            for stored in self._stored().values()
        )

    def _ensemble(self, window: Examples, workspace: Bank) -> list[Member]:
        stored = self._stored()
        weights = ensemble_weights(
            np.array([mean_square_error(model, window, workspace) for model in stored.values()]),
            random_error(window.label),
            self._history(_most_frequent_context(window), workspace.models.field),
            self.settings.context_weight,
            self.settings.acceptance_factor,
        )
        members = map(Member, stored, weights.tolist(), stored.values())
        accepted = [member for member in members if member.weight > 0]
        return self._recall(sorted(accepted, key=lambda member: -member.weight))

    def _recall(self, members: list[Member]) -> list[Member]:
        for member in members:
            self.concepts[member.concept].recalls += 1
        return members

    def _open_concept(self) -> tuple[int, list[int]]:
        """When full, forget the concept unused for longest, and of those the least accurate."""
        unpinned = [
            (held.last_used, held.accuracy or 0.0, id)
            for id, held in self.concepts.items()
            if not held.pinned
        ]
        forgotten = [min(unpinned)[-1]] if len(self.concepts) >= self.settings.capacity else []
        for id in forgotten:
            del self.concepts[id]
        opened, self._next_id = self._next_id, self._next_id + 1
        self.concepts[opened] = Concept()
        return opened, forgotten


def _most_frequent_context(window: Examples) -> Features:
    """The latest of them, if several are equally frequent."""
    contexts = [context_of(window, example) for example in reversed(range(len(window.label)))]
    keys = [context.slot.tobytes() + context.value.tobytes() for context in contexts]
    return contexts[keys.index(Counter(keys).most_common(1)[0][0])]
