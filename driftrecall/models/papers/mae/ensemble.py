"""The learner's side of MDSM: the recalled ensemble votes while the next chunk gathers."""

from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from msgspec import Meta

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.papers.mae.bayes import BayesLearner
from driftrecall.models.papers.mae.chunk import MAX_CHUNK, ChunkBuffer, Renumbering, records_of
from driftrecall.models.papers.mae.learners import Learner, TreeLearner
from driftrecall.models.papers.mae.repository import (
    KnowledgeRepository,
    Lesson,
    Member,
    Recollection,
)
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps
from driftrecall.models.strategy import ConceptView, Dialogue, Event, Settings, State, Strategy

LEARNERS: dict[str, type[Learner]] = {"c45": TreeLearner, "nb": BayesLearner}

Count = Annotated[int, Meta(ge=1, le=1_000)]


class ChunkSettings(Settings, frozen=True, kw_only=True):
    chunk: Annotated[int, Meta(ge=10, le=MAX_CHUNK)] = 500  # Labelled records.
    learner: Literal["c45", "nb"] = "c45"


class EnsembleSettings(ChunkSettings, frozen=True, kw_only=True):
    k: Count = 10  # The most classifiers that vote.


OwnSettings = TypeVar("OwnSettings", bound=ChunkSettings)


class ChunkEnsemble(Strategy[OwnSettings]):
    """Each component classifier is a concept. There is no prediction until the first is built."""

    soft_votes: ClassVar[bool] = False  # Whether members vote with their probabilities.

    repository: KnowledgeRepository

    def __init__(self, settings: OwnSettings, repository: KnowledgeRepository) -> None:
        super().__init__(settings)
        self.repository = repository
        self._learner = LEARNERS[settings.learner]()
        self._buffer = ChunkBuffer()
        self._ensemble: list[Member] = []  # The paper's ES.
        self._classes = 0

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        self._learner.admit(steps)
        done = 0
        while done < len(steps.action):
            stop, cause = self._advance(steps, done, answers)
            self._buffer.add(records_of(steps, _doing(LEARN, steps, done, stop)))
            if cause:
                chunk = self._buffer.take(steps)
                component = self._learner.learn(chunk, self._classes)
                voters = [member.id for member in self._ensemble]
                recollection = yield Lesson(component, chunk, self._classes, voters)
                self._adopt(recollection, stop - 1, cause, events)
            done = stop

    def _advance(self, steps: Steps, first: int, answers: Answers) -> tuple[int, str | None]:
        """Predict up to the end of the steps or of the chunk. Says where, and why if the latter."""
        stop, cause = len(steps.action), None
        labels, room = _doing(LEARN, steps, first, stop), self.settings.chunk - self._buffer.size
        if len(labels) >= room:
            stop, cause = int(labels[room - 1]) + 1, "chunk"
        asked = _doing(PREDICT, steps, first, stop)
        if self._ensemble and len(asked):
            self._vote(steps, asked, answers)
        return stop, cause

    def _vote(self, steps: Steps, asked: Ints, answers: Answers) -> None:
        records, rows, each = records_of(steps, asked), steps.row[asked], np.arange(len(asked))
        votes = np.zeros((len(asked), self._classes))
        # Where none has earned a weight, the most useful decides.
        weighty = [member for member in self._ensemble if member.weight]
        for member in weighty or [self._ensemble[0]._replace(weight=1.0)]:
            labels, probabilities = member.component.predict(records, self._classes)
            if self.soft_votes:
                votes += member.weight * probabilities
            else:
                votes[each, labels] += member.weight
        votes /= votes.sum(axis=1, keepdims=True)
        answers.probabilities[rows, : self._classes] = votes
        answers.label[rows], answers.concept[rows] = votes.argmax(axis=1), self._ensemble[0].id

    def _adopt(self, reply: Recollection, step: int, cause: str, events: list[Event]) -> None:
        previous = self._ensemble[0].id if self._ensemble else NONE
        events.append(Event(step, "new_concept", reply.stored, previous, cause))
        voted = {member.id for member in self._ensemble}
        for member in reply.ensemble:
            returns = member.id not in voted and member.id != reply.stored
            # One that was passed over when new, and votes for the first time, has not come back.
            if returns and self.repository.stored[member.id].tested:
                events.append(Event(step, "recalled", member.id, previous, cause))
        if reply.forgotten is not None:
            events.append(Event(step, "forgotten", reply.forgotten, cause="capacity"))
        self._ensemble = reply.ensemble

    def resize(self, slots: int, classes: int) -> None:
        self._classes = classes
        self._learner.resize(slots, classes)

    def keep_features(self, kept: Ints) -> None:
        renumber = Renumbering(kept)
        self._learner.keep_features(kept)
        self._buffer.keep_features(renumber)
        for knowledge in self.repository.stored.values():
            knowledge.component.keep_features(renumber)

    def state(self) -> State:
        return {
            "classes": self._classes,
            "learner": self._learner.state(),
            "buffer": self._buffer.state(),
            "repository": self.repository.state(),
            "ensemble": [[member.id, member.weight] for member in self._ensemble],
        }

    def restore(self, state: State) -> None:
        self._classes = state["classes"]
        self._learner.restore(state["learner"])
        self._buffer.restore(state["buffer"])
        self.repository.restore(state["repository"], self._learner)
        stored = self.repository.stored
        self._ensemble = [Member(id, stored[id].component, w) for id, w in state["ensemble"]]

    def trained_records(self, labelled: int) -> int:
        return max(labelled - self._buffer.size, 0)

    def may_recall_by_context(self) -> bool:
        """The paper has no context."""
        return False

    def repository_bytes(self) -> int:
        return sum(knowledge.component.nbytes for knowledge in self.repository.stored.values())

    def concepts(self, top: int) -> list[ConceptView]:
        voters = {member.id for member in self._ensemble}
        return [
            ConceptView(
                id=knowledge.id,
                active=knowledge.id in voters,
                records=knowledge.records,
                accuracy=knowledge.correct / knowledge.tested if knowledge.tested else None,
                recalls=knowledge.recalls,
                retention=knowledge.retention,
                pinned=knowledge.pinned,
                features=tuple(knowledge.component.top_features()[:top]) if top else (),
            )
            for knowledge in self.repository.stored.values()
        ]

    def pin(self, concept: int, pinned: bool) -> None:
        self.repository.pin(concept, pinned)

    def forget(self, concept: int) -> None:
        del self.repository.stored[concept]
        self._ensemble = [member for member in self._ensemble if member.id != concept]


def _doing(action: int, steps: Steps, first: int, stop: int) -> Ints:
    return np.flatnonzero(steps.action[first:stop] == action) + first
