"""The `recall` strategy, as a stream sees it."""

from driftrecall.errors import InputError
from driftrecall.models.jit.arrays import Ints, check_types
from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.recall.describing import describe
from driftrecall.models.recall.loop import run_steps
from driftrecall.models.recall.memory import Memory, from_state, to_state, with_only, with_shape
from driftrecall.models.recall.predicting import CONCEPT_NOTE
from driftrecall.models.recall.reactions import Reaction
from driftrecall.models.recall.repository import Repository
from driftrecall.models.recall.settings import RecallSettings
from driftrecall.models.recall.signals import QUIET
from driftrecall.models.recall.stored import Stored, recount, renumber, take
from driftrecall.models.recall.working_set import WorkingSet
from driftrecall.models.steps import NONE, Answers, Steps
from driftrecall.models.strategy import ConceptView, Dialogue, Event, State, Strategy


class Recall(Strategy[RecallSettings]):
    settings_type = RecallSettings
    notes = CONCEPT_NOTE + 1
    explains = True

    repository: Repository

    def __init__(self, settings: RecallSettings) -> None:
        super().__init__(settings)
        self.repository = Repository(settings.stored_features)
        self._working = WorkingSet(min(settings.ensemble, settings.capacity))

    def resize(self, slots: int, classes: int) -> None:
        self._working.replace(with_shape(self._working.memory, slots, classes))

    def keep_features(self, kept: Ints) -> None:
        memory, new_row = with_only(self._working.memory, kept)
        recount(memory.concepts)
        self._working.replace(memory)
        self.repository.concepts = [renumber(each, new_row) for each in self.repository.concepts]

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        working, settings, step = self._working, self.settings, 0
        use_context = settings.context and settings.memory
        while step < len(steps.action):
            signal, step = unchecked(run_steps)(
                working.memory, working.scratch, steps, answers, step, use_context, settings.blend
            )
            if signal != QUIET:
                step = yield from Reaction(working, settings, steps, step, events).to(signal)

    def state(self) -> State:
        return {
            "memory": to_state(self._working.memory),
            "repository": [to_state(concept) for concept in self.repository.concepts],
        }

    def restore(self, state: State) -> None:
        memory = from_state(Memory, state["memory"])
        check_types(memory, self._working.memory)
        self._working.replace(memory)
        self.repository.concepts = [from_state(Stored, each) for each in state["repository"]]

    def repository_bytes(self) -> int:
        return sum(each.nbytes for each in self._all() if each.id != self._working.leading)

    def concepts(self, top: int) -> list[ConceptView]:
        working = self._working
        layout, active = working.memory.layout, int(working.status["announced"])
        return [describe(each, layout, each.id == active, working.now, top) for each in self._all()]

    def pin(self, concept: int, pinned: bool) -> None:
        others = sum(view.pinned for view in self.concepts(0) if view.id != concept)
        if pinned and others + 1 >= self.settings.capacity:
            raise InputError("pins must leave room for a new concept: unpin another first")
        stored = (each.model.about for each in self.repository.concepts)
        for about in (self._working.about, *stored):
            about["pinned"][about["id"] == concept] = pinned

    def forget(self, concept: int) -> None:
        working = self._working
        if concept == working.leading:
            working.blank_leader()
        for lane in working.resting():
            if working.id_of(lane) == concept:
                working.remove(lane)
        self.repository.concepts = [each for each in self.repository.concepts if each.id != concept]
        working.status["stored"] = len(self.repository.concepts)
        if working.status["announced"] == concept:
            working.status["announced"] = NONE

    def _all(self) -> list[Stored]:
        at_hand = [take(self._working.memory.concepts, lane) for lane in self._working.lanes()]
        return sorted([*at_hand, *self.repository.concepts], key=lambda concept: concept.id)
