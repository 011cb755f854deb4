"""`mrec`: Algorithm 1 of "Mining Recurring Concepts in a Dynamic Feature Space".

`loop.advance` takes the records one by one, and stops wherever the algorithm turns to the model
repository. This file has those lines. docs/papers-mrec.md lists where it departs from the paper.
"""

from copy import deepcopy

import numpy as np

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.papers.detectors.ddm import EVENT_ON_REACHING, NORMAL, WARNING, new_ddm
from driftrecall.models.papers.mrec import examples
from driftrecall.models.papers.mrec.loop import (
    BASE_LEARNER,
    CONTEXTS,
    MEMBERS,
    NEW_LEARNER,
    STATUS,
    Process,
    advance,
)
from driftrecall.models.papers.mrec.repository import (
    CalcEnsemble,
    GetPastModel,
    Member,
    ModelRepository,
    OpenConcept,
    SelectFeatures,
    Store,
    UpdateStatistics,
)
from driftrecall.models.papers.mrec.selection import best_features
from driftrecall.models.papers.mrec.settings import MAX_WINDOW, MrecSettings
from driftrecall.models.papers.naive_bayes.model import clear
from driftrecall.models.papers.naive_bayes.strategy import BankStrategy
from driftrecall.models.steps import NONE, Answers, Steps
from driftrecall.models.strategy import ConceptView, Dialogue, Event, State


class MrecDfs(BankStrategy[MrecSettings]):
    settings_type = MrecSettings
    explains = True
    arrays = ("status", "detector", "weights")
    repository: ModelRepository

    def __init__(self, settings: MrecSettings) -> None:
        super().__init__(settings, models=MEMBERS)
        self.repository = ModelRepository(settings)
        self.status = np.zeros(1, STATUS)
        self.detector = new_ddm()
        self.weights = np.zeros(0)
        self._in_use: list[int] = []  # The concepts of currentClassifier, the heaviest first.
        self._warning_window = examples.no_examples()

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        self.bank.admit(steps)
        status, first = self.status[0], 0
        while first < len(steps.action):
            before = status["level"]
            step = advance(self.bank.models, self._process(), steps, answers, first)
            stop = len(steps.action) if step == NONE else step + 1
            if status["level"] != NORMAL:  # Lines 20 and 24.
                since = step if before == NORMAL else first
                window = examples.extended(self._warning_window, steps, since, stop)
                self._warning_window = examples.newest(window, MAX_WINDOW)
            if step != NONE:
                yield from self._switch(before, step, int(steps.clock[step]), events)
            first = stop

    def _switch(self, before: int, step: int, clock: int, events: list[Event]) -> Dialogue[None]:
        """Line 6."""
        status, settings = self.status[0], self.settings
        if not self._in_use:
            yield from self._open_concept(step, events)
        yield self._statistics(clock)
        status["classified"] = status["correct"] = 0
        clear(self.bank.models, CONTEXTS)
        level, fields = status["level"], self.bank.models.field
        if level != before:
            events.append(Event(step, EVENT_ON_REACHING[level], self._concept, cause="error"))
        # Line 15. DDM may skip the warning, so a sudden drift stores too.
        if before == NORMAL and level != NORMAL and not status["recurrent"]:
            yield Store(self._concept, self.bank.extract(BASE_LEARNER), fields)
        if level == NORMAL:
            if before == WARNING:  # Line 32.
                self._end_alarm()
            if status["since_selection"] >= self._selection_period > 0:  # Line 11.
                selected = yield SelectFeatures(self.bank.extract(BASE_LEARNER), fields)
                self._classify_with([Member(self._concept, 1.0, selected)], recurrent=False)
        elif level == WARNING:
            if status["labelled"] >= settings.context_training_period:  # Lines 17 and 18.
                window = self._warning_window
                context = examples.context_of(window, len(window.label) - 1)
                if past := (yield GetPastModel(context, fields, self._in_use)):
                    self._recall(past, step, "context", events)
        elif status["window_size"] > settings.stability_period:
            yield from self._after_stability_period(step, events)

    def _after_stability_period(self, step: int, events: list[Event]) -> Dialogue[None]:
        """Lines 27 to 31."""
        new_learner, previous = self.bank.extract(NEW_LEARNER), self._concept
        ensemble = yield CalcEnsemble(new_learner, self._warning_window, self.bank.blank(1))
        if ensemble:
            self._recall(ensemble, step, "equivalence", events)
        else:
            self._classify_with([], recurrent=False)
            self.bank.install(BASE_LEARNER, new_learner)
            yield from self._open_concept(step, events)
            events.append(Event(step, "new_concept", self._concept, previous, "error"))
        self._end_alarm()

    def _open_concept(self, step: int, events: list[Event]) -> Dialogue[None]:
        concept, forgotten = yield OpenConcept()
        events.extend(Event(step, "forgotten", gone, cause="capacity") for gone in forgotten)
        self._in_use = [concept]

    def _recall(self, members: list[Member], step: int, cause: str, events: list[Event]) -> None:
        events.append(Event(step, "recalled", members[0].concept, self._concept, cause))
        clear(self.bank.models, BASE_LEARNER)
        self._classify_with(members, recurrent=True)

    def _classify_with(self, members: list[Member], recurrent: bool) -> None:
        self.bank.set_size(MEMBERS + len(members))
        for place, member in enumerate(members, MEMBERS):
            self.bank.install(place, member.model)
        self.weights = np.array([member.weight for member in members])
        self._in_use = [member.concept for member in members]
        self.status["recurrent"], self.status["since_selection"] = recurrent, 0

    def _end_alarm(self) -> None:
        """Lines 33 and 34."""
        self._warning_window = examples.no_examples()
        clear(self.bank.models, NEW_LEARNER)
        self.status["level"], self.status["window_size"] = NORMAL, 0

    def _statistics(self, clock: int) -> UpdateStatistics:
        classified, correct = self.status[["classified", "correct"]].item()
        contexts = self.bank.extract(CONTEXTS)
        return UpdateStatistics(self._in_use, classified, correct, contexts, clock)

    def _process(self) -> Process:
        periods = (self.settings.stability_period, self._selection_period)
        return Process(self.status, self.detector, self.weights, self._concept, *periods)

    @property
    def _concept(self) -> int:
        return self._in_use[0] if self._in_use else NONE

    @property
    def _selection_period(self) -> int:
        return 0 if self.settings.selection == "none" else self.settings.selection_period

    def trained_records(self, labelled: int) -> int:
        # After a warm start, the count includes another stream's records.
        return min(int(self.status["trained"][0]), labelled)

    def may_recall_by_context(self) -> bool:
        """Only a label, with the context of its record, makes it turn to MR."""
        return False

    def repository_bytes(self) -> int:
        return self.repository.nbytes()

    def concepts(self, top: int) -> list[ConceptView]:
        views = []
        for id, concept in self.repository.concepts.items():
            model = concept.model
            if active := id in self._in_use:
                concept = deepcopy(concept)
                self._statistics(concept.last_used).credit(concept)
            if model is None or (active and not self.status["recurrent"][0]):
                model = self.bank.extract(BASE_LEARNER)
            views.append(
                ConceptView(
                    id=id,
                    active=active,
                    records=int(model.records.sum()),
                    accuracy=concept.accuracy,
                    recalls=concept.recalls,
                    pinned=concept.pinned,
                    features=best_features(model, self.bank.models.field, self.settings, top),
                    contexts=concept.contexts.typical(top),
                )
            )
        return views

    def pin(self, concept: int, pinned: bool) -> None:
        self.repository.pin(concept, pinned)

    def forget(self, concept: int) -> None:
        """The rest of an ensemble goes on. If nothing is left, learning starts afresh."""
        del self.repository.concepts[concept]
        if concept not in self._in_use:
            return
        rest = [
            Member(id, float(self.weights[place]), self.bank.extract(MEMBERS + place))
            for place, id in enumerate(self._in_use)
            if id != concept
        ]
        self._classify_with(rest, recurrent=bool(rest))
        if not rest:
            self._end_alarm()
            self.detector = new_ddm()
            self.status["classified"] = self.status["correct"] = 0
            clear(self.bank.models, BASE_LEARNER)
            clear(self.bank.models, CONTEXTS)

    def keep_features(self, kept: Ints) -> None:
        super().keep_features(kept)
        self.repository.keep_features(kept)
        self._warning_window = examples.after_eviction(self._warning_window, kept)

    def state(self) -> State:
        return super().state() | {
            "in_use": self._in_use,
            "warning_window": self._warning_window._asdict(),
            "repository": self.repository.state(),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._in_use = state["in_use"]
        self._warning_window = examples.Examples(**state["warning_window"])
        self.repository.restore(state["repository"])
