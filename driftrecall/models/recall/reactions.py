"""What the learner does when its loop stops: ask the repository, move concepts, and report."""

import math
from itertools import compress

from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.messages import EventKind
from driftrecall.models.recall import signals
from driftrecall.models.recall.judging import fit, latest, standalone
from driftrecall.models.recall.loop import room_for
from driftrecall.models.recall.memory import RECENT, with_room
from driftrecall.models.recall.repository import (
    Forget,
    RecallByContext,
    RecallById,
    RecallByLabels,
    RecallEquivalent,
    Store,
    faintness,
)
from driftrecall.models.recall.settings import RecallSettings
from driftrecall.models.recall.stored import Stored, merge_into, take
from driftrecall.models.recall.tracker import (
    CHALLENGER,
    FORGOTTEN,
    HOLD,
    credit_context,
    earlier_concept,
)
from driftrecall.models.recall.working_set import WorkingSet
from driftrecall.models.steps import NONE, Steps
from driftrecall.models.strategy import Dialogue, Event

# Context may change with every record, so its questions to the repository are rationed.
_RECORDS_PER_QUESTION = 64
_QUESTIONS_IN_A_BURST = 8
_SLACK = 16  # Labels by which a change may be older than the first evidence for it.


class Reaction:
    """To the signal of one step."""

    def __init__(
        self,
        working: WorkingSet,
        settings: RecallSettings,
        steps: Steps,
        step: int,
        events: list[Event],
    ) -> None:
        self._working, self._settings = working, settings
        self._steps, self._step, self._events = steps, step, events
        self._status = working.status

    def to(self, signal: int) -> Dialogue[int]:
        """Returns the step at which the loop goes on."""
        working, status = self._working, self._status
        match signal:
            case signals.NEEDS_ROOM:
                yield from self._make_room()
                return self._step
            case signals.NEEDS_CONCEPT:
                yield from self._recall_for_late_label()
                return self._step
            case signals.NEW_CONTEXT:
                if (yield from self._recall_by_context()):
                    return self._step
                self._announce("recalled", status["expected"], "context")
            case signals.WARNING:
                status["warned"] = 1
                self._emit("warning", working.leading)
                yield from self._recall_by_labels(least=HOLD)
            case signals.FALSE_ALARM:
                status["warned"] = 0
                self._emit("false_alarm", working.leading)
            case signals.TRIAL_WON:
                working.crown(int(status["trial"]), int(status["trial_epoch"]))
            case signals.RIVAL_WINS:
                self._return_to(1 + int(working.memory.tracker.cusum[1:].argmax()))
            case signals.CHALLENGER_WINS:
                yield from self._take_up_challenger()
            case signals.UNANNOUNCED:
                blank = working.about["records"][working.leader] <= 1
                self._announce("new_concept" if blank else "recalled", working.leading, "labels")
            case signals.REVIEW:
                status["review_at"] = 2 * status["led"]
                yield from self._merge_look_alikes()
        return self._step + 1

    def _make_room(self) -> Dialogue[None]:
        working = self._working
        room = unchecked(room_for)(working.memory.layout, self._steps, self._step, working.now)
        working.replace(with_room(working.memory, *room))
        if working.leader == NONE:
            yield from self._found_concept("first_label")

    def _recall_for_late_label(self) -> Dialogue[None]:
        working = self._working
        record, epoch = self._steps.record[self._step], self._steps.epoch[self._step]
        id = earlier_concept(working.memory.tracker, working.about, record, epoch)
        if concept := (yield RecallById(id)):
            yield from working.admit(concept)
        else:
            working.rename(id, FORGOTTEN)

    def _recall_by_context(self) -> Dialogue[bool]:
        working, status, clock = self._working, self._status, self._steps.clock[self._step]
        if not status["stored"] or clock < status["ask_from"]:
            return False
        earliest = clock - _QUESTIONS_IN_A_BURST * _RECORDS_PER_QUESTION
        status["ask_from"] = max(status["ask_from"], earliest) + _RECORDS_PER_QUESTION
        rows, context = standalone(working.scratch.inputs)
        lanes = [working.leader, *working.resting()]
        at_hand = [take(working.memory.concepts, lane, rows) for lane in lanes]
        if concept := (yield RecallByContext(rows, context, at_hand)):
            yield from working.admit(concept)
        return concept is not None

    def _recall_by_labels(self, least: float) -> Dialogue[int]:
        """Returns the lane of a stored concept that fits the records in doubt better, or NONE."""
        working = self._working
        if not self._status["stored"]:
            return NONE
        in_doubt = int(max(self._status["held"], working.about["records"][CHALLENGER]))
        reply = yield RecallByLabels(latest(working.memory, in_doubt), least)
        if reply is None:
            return NONE
        concept, gain = reply
        lane = yield from working.admit(concept)
        # As if it had been in the mixture all along.
        _, belief, cusum, _ = working.memory.tracker
        cusum[lane], cusum[CHALLENGER] = gain, max(cusum[CHALLENGER] - gain, 0.0)
        share = 1 / (1 + math.exp(HOLD - gain))
        belief *= 1 - share
        belief[lane] = share
        return lane

    def _return_to(self, lane: int) -> None:
        working, status = self._working, self._status
        # Context may have announced a later change, which these labels have yet to reach.
        overtaken = status["announced"] != working.leading and status["epoch"] < status["epoch_now"]
        if not overtaken and status["announced"] != working.id_of(lane):
            self._emit("drift", working.leading, cause="labels")
            self._announce("recalled", working.id_of(lane), "labels")
        working.crown(lane)

    def _take_up_challenger(self) -> Dialogue[None]:
        working = self._working
        known = yield from self._recall_by_labels(least=working.memory.tracker.cusum[CHALLENGER])
        if known != NONE:
            self._return_to(known)
        else:
            self._emit("drift", working.leading, cause="labels")
            self._first_impression_of_context()
            yield from self._found_concept("labels")

    def _first_impression_of_context(self) -> None:
        """With a second concept, context can begin to mislead. Did it change when that came?"""
        working, status = self._working, self._status
        if status["next_id"] == 1 and status["epoch"]:
            began = working.now - max(status["held"], working.about["records"][CHALLENGER])
            credit_context(working.memory.tracker, status["epoch_entered"] > began - _SLACK)

    def _found_concept(self, cause: str) -> Dialogue[None]:
        working, former = self._working, self._working.leader
        yield from working.promote_challenger()
        self._announce("new_concept", working.leading, cause)
        if not self._settings.memory and former != NONE:
            working.remove(former)
        elif len(working.lanes()) + self._status["stored"] > self._settings.capacity:
            yield from self._forget_faintest()

    def _forget_faintest(self) -> Dialogue[None]:
        """The faintest concept at hand is stored first, to compete with the others there."""
        working = self._working
        lane = min(working.resting(), key=lambda lane: faintness(working.about[lane], working.now))
        yield Store(working.remove(lane))
        gone = yield Forget(self._settings.capacity - len(working.lanes()), working.now)
        self._status["stored"] += 1 - len(gone)
        for concept in gone:
            self._emit("forgotten", concept, cause="retention")

    def _merge_look_alikes(self) -> Dialogue[None]:
        working, memory, pinned = self._working, self._working.memory, self._working.about["pinned"]
        if pinned[working.leader]:
            return
        if others := [lane for lane in working.resting() if not pinned[lane]]:
            for lane in compress(others, fit(memory.concepts, others, memory.recent).equivalent):
                self._merge(working.remove(lane))
        if self._status["stored"] and (concept := (yield RecallEquivalent(latest(memory, RECENT)))):
            self._status["stored"] -= 1
            self._merge(concept)

    def _merge(self, other: Stored) -> None:
        """The older id lives on, since it is the one that users know."""
        working = self._working
        kept, gone = sorted((other.id, working.leading))
        merge_into(working.memory.concepts, working.leader, other)
        working.about["id"][working.leader] = kept
        working.rename(gone, kept)
        self._emit("merged", kept, gone, "equivalence")

    def _announce(self, kind: EventKind, concept: int, cause: str) -> None:
        if concept != self._status["announced"]:
            self._emit(kind, int(concept), int(self._status["announced"]), cause)
            self._status["announced"] = concept

    def _emit(
        self, kind: EventKind, concept: int, previous: int = NONE, cause: str | None = None
    ) -> None:
        self._events.append(Event(self._step, kind, concept, previous, cause))
