"""Every transition of the detector: what causes it (`decide`), and what it does (`Transition`).

Each labelled record is first held. What happens to it depends on the state:

    STEADY    Nothing speaks against the leader, which learns the record at once.
    HOLDING   A CUSUM is over HOLD, or a trusted hint is on trial. Records stay held, so that they
              train only the concept that they turn out to belong to.
    WARNED    As HOLDING, after a CUSUM has passed WARN and the repository has been asked.

    From      When                                            Transition       To
    STEADY    a CUSUM passes HOLD, or a trusted trial opens                    HOLDING
    HOLDING   a CUSUM passes WARN                             WARNING          WARNED
    HOLDING   all are back under HOLD, or the ring is full                     STEADY
    WARNED    the same                                        FALSE_ALARM      STEADY
    any       the challenger's passes NOVEL                   CHALLENGER_WINS  STEADY, new leader
    any       labels uphold a trusted hint                    TRIAL_WON        STEADY, new leader
    any       another concept's passes SWITCH                 RIVAL_WINS       STEADY, new leader
    STEADY    the latest event does not name the leader       UNANNOUNCED      STEADY
    STEADY    the reign has doubled in length                 REVIEW           STEADY
    STEADY    a stream with trees is due to be inspected      INSPECTION       STEADY, and a new
                                                                               leader if it finds
                                                                               a slight change
    any       the context changes                             NEW_CONTEXT      the same

A winner must wait while a change of class balance explains its lead, and is dismissed if the ring
fills meanwhile. The challenger is also dismissed while most labels still bring a new class, and
during a new class's first run.

`decide` runs in the compiled loop. A named transition needs the repository or makes an event, so
the loop stops for it.
"""

from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.recall.detector.announcements import Announcer, expect
from driftrecall.models.recall.detector.balance import gain_by_balance
from driftrecall.models.recall.detector.evidence import CHALLENGER, allow_for_swings, drop_cases
from driftrecall.models.recall.detector.hints import credit, judge_trial, on_trusted_trial
from driftrecall.models.recall.detector.inspection import (
    INSPECTION_INTERVAL,
    inspect,
)
from driftrecall.models.recall.detector.recent import RECENT, latest
from driftrecall.models.recall.detector.reigns import (
    leader_of,
    note_inspection,
    postpone_review,
    review_is_due,
)
from driftrecall.models.recall.ensemble import Ensemble
from driftrecall.models.recall.learners.blend import WORTH_HEEDING
from driftrecall.models.recall.learners.label_history import SORTED_RUN, independence
from driftrecall.models.recall.learners.stacking import best_of
from driftrecall.models.recall.memory import Memory, Scratch
from driftrecall.models.recall.predicting import believe_now
from driftrecall.models.recall.repository import questions
from driftrecall.models.recall.repository.catalogue import may_ask
from driftrecall.models.recall.settings import RecallSettings
from driftrecall.models.recall.training import dismiss_challenger, release, teach
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import Dialogue, Event

(
    QUIET,  # No transition that the loop must stop for.
    FIRST_LABEL,
    NEW_CONTEXT,
    WARNING,
    FALSE_ALARM,
    CHALLENGER_WINS,
    TRIAL_WON,
    RIVAL_WINS,
    UNANNOUNCED,
    REVIEW,
    INSPECTION,
) = range(11)

# Levels of a CUSUM, in nats. With a well-calibrated leader, level h is crossed by chance less than
# once in e^h labels. Holding costs little and a needless concept much, hence their order.
HOLD = 3.0
WARN = 6.0
SWITCH = 10.0
NOVEL = 12.0
_MIN_NEW_RECORDS = 20  # Fewer may be a burst of wrong labels.
_LABELS_A_CLASS = 3  # Until a stream has had so many, its first concept is not in doubt.
_SLACK = 16  # Labels by which a change may be older than the first evidence for it.


@part_of_loop
def decide(memory: Memory, scratch: Scratch, truth: int) -> int:
    """After a label has been weighed and its record held."""
    cusum, hints, said = memory.evidence.cusum, memory.hints[0], memory.announcements[0]
    held, about = memory.recent.tally[0]["held"], memory.concepts.about
    out_of_time = held == RECENT  # The ring is about to lose the first record that is at stake.

    # The challenger learns only while it is ahead, so it starts where the change did.
    challenger_age = about[CHALLENGER]["records"]
    if cusum[CHALLENGER] > 0:
        teach(memory, scratch, CHALLENGER, truth)
        if cusum[CHALLENGER] > NOVEL and challenger_age + 1 >= _MIN_NEW_RECORDS:
            return CHALLENGER_WINS
    if challenger_age and (cusum[CHALLENGER] == 0 or challenger_age + 1 == RECENT):
        dismiss_challenger(memory, challenger_age + 1)

    if judge_trial(hints, cusum[CHALLENGER] > HOLD, out_of_time):
        return TRIAL_WON
    rival = 1 + best_of(cusum[1:])
    if cusum[rival] > SWITCH and (cusum[CHALLENGER] < HOLD or out_of_time):
        return RIVAL_WINS
    # While classes are still coming, a leader that pauses falls behind even a blank concept.
    too_early = memory.recent.tally[0]["labels"] < _LABELS_A_CLASS * len(scratch.probabilities)
    only_a_class = (too_early and len(about) == 2) or memory.history.opening[0] >= SORTED_RUN
    if out_of_time or (only_a_class and cusum[CHALLENGER] > HOLD):
        dismiss_challenger(memory, about[CHALLENGER]["records"])
        drop_cases(memory.evidence)

    suspicion = max(cusum[rival], cusum[CHALLENGER])
    if on_trusted_trial(hints):
        return QUIET
    if suspicion > HOLD:
        return WARNING if suspicion > WARN and not said["warned"] else QUIET

    release(memory, scratch, held == 1)
    if said["warned"]:
        return FALSE_ALARM
    if said["concept"] != about[leader_of(memory.reigns)]["id"] and hints["epoch"] >= said["epoch"]:
        return UNANNOUNCED
    if memory.forest.refits[0] and memory.reigns.current[0]["uninspected"] >= INSPECTION_INTERVAL:
        return INSPECTION
    return REVIEW if review_is_due(memory.reigns) else QUIET


@part_of_loop
def decide_on_context(memory: Memory, scratch: Scratch, epoch: int, clock: int) -> int:
    """A new context matters if it changes the concept to announce, or may be put to the store."""
    said, heaviest = memory.announcements[0], believe_now(memory, scratch, True)
    # A passing doubt from the labels is not for context to announce.
    moved = scratch.belief[heaviest] > memory.evidence.belief[heaviest]
    lane = heaviest if moved or heaviest == memory.hints[0]["trial"] else leader_of(memory.reigns)
    expect(said, memory.concepts.about[lane]["id"], epoch)
    matters = may_ask(memory.catalogue[0], clock) or said["expected"] != said["concept"]
    return NEW_CONTEXT if matters else QUIET


class Transition:
    """Carries out the transition of one step."""

    def __init__(
        self, ensemble: Ensemble, settings: RecallSettings, events: list[Event], step: int
    ) -> None:
        self._ensemble, self._settings = ensemble, settings
        self._hints, self._said = ensemble.memory.hints[0], ensemble.memory.announcements[0]
        self._announce = Announcer(self._said, events, step)

    def make(self, transition: int, clock: int) -> Dialogue[bool]:
        """Returns whether the step must be taken again."""
        ensemble, announce = self._ensemble, self._announce
        if transition == FIRST_LABEL:
            yield from self._found_concept("first_label")
            return True
        if transition == NEW_CONTEXT:
            if (yield from questions.recall_by_context(ensemble, clock)):
                return True
            announce.change("recalled", self._said["expected"], "context")
        elif transition == WARNING:
            announce.warn(ensemble.leader_id)
            yield from questions.recall_by_labels(ensemble, least=HOLD, even_at=HOLD)
        elif transition == FALSE_ALARM:
            announce.call_off_warning(ensemble.leader_id)
        elif transition in (CHALLENGER_WINS, RIVAL_WINS) and self._is_only_balance():
            # A run of one class can hide a true change, so the case stays open while there is time.
            if ensemble.records_in_doubt == RECENT:
                ensemble.stand_by_leader()
                if self._said["warned"]:
                    announce.call_off_warning(ensemble.leader_id)
        elif transition == CHALLENGER_WINS:
            yield from self._recall_or_found()
        elif transition == TRIAL_WON:
            ensemble.crown(int(self._hints["trial"]), int(self._hints["trial_epoch"]))
        elif transition == RIVAL_WINS:
            self._return_to(1 + int(ensemble.memory.evidence.cusum[1:].argmax()))
        elif transition == UNANNOUNCED:
            blank = ensemble.about["records"][ensemble.leader] <= 1
            announce.change("new_concept" if blank else "recalled", ensemble.leader_id, "labels")
        elif transition == REVIEW:
            postpone_review(ensemble.memory.reigns)
            for kept, gone in (yield from questions.merge_look_alikes(ensemble)):
                announce.emit("merged", kept, gone, "equivalence")
        elif transition == INSPECTION:
            yield from self._inspect()
        return False

    def _is_only_balance(self) -> bool:
        """Whether the winner would not have won, had the leader known the classes' new shares."""
        ensemble, memory = self._ensemble, self._ensemble.memory
        count = ensemble.records_in_doubt
        gain = gain_by_balance(memory.concepts, ensemble.leader, latest(memory.recent, count))
        # The allowance for swings is a guess at the same thing, and must not count twice.
        unallowed = gain - count * memory.evidence.allowance[0]
        return bool(memory.evidence.cusum.max() - independence(memory.history) * unallowed < SWITCH)

    def _inspect(self) -> Dialogue[None]:
        ensemble, memory = self._ensemble, self._ensemble.memory
        note_inspection(memory.reigns)
        # The errors of trees that no one heeds, as beside text, say nothing of the stream.
        heeded = memory.blend.sway.max() >= WORTH_HEEDING
        steadiness, change = inspect(memory.examples, ensemble.leader_id) if heeded else (1.0, None)
        allow_for_swings(memory.evidence, steadiness)
        # Context may have announced a later change, which these labels have yet to reach.
        if change is None or self._said["concept"] != ensemble.leader_id:
            return
        former = ensemble.leader
        self._announce.emit("drift", ensemble.leader_id, cause="labels")
        known = yield from questions.recall_by_examples(ensemble, change)
        if known == NONE:
            yield from ensemble.split_leader(change.since)
            yield from self._welcome(former, "labels")
        else:
            ensemble.crown_in_hindsight(known, change.since)
            self._announce.change("recalled", ensemble.leader_id, "labels")

    def _recall_or_found(self) -> Dialogue[None]:
        """The challenger becomes a new concept, unless a stored one does even better."""
        ensemble = self._ensemble
        lead = ensemble.memory.evidence.cusum[CHALLENGER]
        known = yield from questions.recall_by_labels(ensemble, least=lead, even_at=HOLD)
        if known != NONE:
            self._return_to(known)
            return
        self._announce.emit("drift", ensemble.leader_id, cause="labels")
        if ensemble.catalogue["next_id"] == 1 and self._hints["epoch"]:
            # With a second concept, context can begin to mislead. Did it change when that came?
            began = ensemble.now - ensemble.records_in_doubt
            credit(self._hints, self._hints["entered"] > began - _SLACK)
        yield from self._found_concept("labels")

    def _return_to(self, lane: int) -> None:
        ensemble, said = self._ensemble, self._said
        # Context may have announced a later change, which these labels have yet to reach.
        overtaken = said["concept"] != ensemble.leader_id and self._hints["epoch"] < said["epoch"]
        if not overtaken and said["concept"] != ensemble.id_of(lane):
            self._announce.emit("drift", ensemble.leader_id, cause="labels")
            self._announce.change("recalled", ensemble.id_of(lane), "labels")
        ensemble.crown(lane)

    def _found_concept(self, cause: str) -> Dialogue[None]:
        ensemble, former = self._ensemble, self._ensemble.leader
        yield from ensemble.promote_challenger()
        yield from self._welcome(former, cause)

    def _welcome(self, former: int, cause: str) -> Dialogue[None]:
        """A new concept has taken over from the one in the lane `former`."""
        ensemble = self._ensemble
        self._announce.change("new_concept", ensemble.leader_id, cause)
        if not self._settings.memory and former != NONE:
            ensemble.disown(ensemble.remove(former).id)
        for concept in (yield from questions.forget_surplus(ensemble, self._settings.capacity)):
            self._announce.emit("forgotten", concept, cause="retention")
