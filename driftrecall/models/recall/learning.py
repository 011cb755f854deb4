"""What one label does. It returns signals for whatever needs the repository or an event."""

import math

from driftrecall.models.jit.arrays import Singles
from driftrecall.models.jit.compiled import inlined
from driftrecall.models.recall.concepts import appraise, erase, restart, train
from driftrecall.models.recall.context_history import suggest
from driftrecall.models.recall.inputs import Inputs
from driftrecall.models.recall.label_history import independence, note_label
from driftrecall.models.recall.memory import FINAL_OPINIONS, RECENT, Memory, Scratch
from driftrecall.models.recall.neighbours import remember
from driftrecall.models.recall.predicting import CONCEPT_NOTE, NOTED_CONCEPTS, is_news
from driftrecall.models.recall.signals import (
    CHALLENGER_WINS,
    FALSE_ALARM,
    QUIET,
    REVIEW,
    RIVAL_WINS,
    TRIAL_WON,
    UNANNOUNCED,
    WARNING,
)
from driftrecall.models.recall.stacking import best_of, join, reweigh
from driftrecall.models.recall.tracker import (
    CHALLENGER,
    HOLD,
    MIN_NEW_RECORDS,
    NOVEL,
    SWITCH,
    WARN,
    credit_context,
    judge_trial,
    lean,
    likelihood,
    on_trusted_trial,
    weigh_label,
)
from driftrecall.models.steps import NONE


@inlined
def enter_context(memory: Memory, scratch: Scratch, epoch: int) -> None:
    """Labels have reached a new context. If it points to another concept, put that on trial."""
    tracker, status = memory.tracker, memory.tracker.status[0]
    hinted = suggest(memory.concepts, scratch.inputs, status["leader"], scratch.shares)
    hint = memory.concepts.about[hinted]["id"]
    if hint != status["hint"] and is_news(memory, hinted):
        lean(tracker, scratch.shares, tracker.belief)
        if status["trial"] != NONE:
            credit_context(tracker, status["trial_score"] > 0)
        status["trial"] = hinted if hinted != status["leader"] else NONE
        status["trial_epoch"], status["trial_score"] = epoch, 0.0
    status["epoch_entered"] = status["labels"]
    status["hint"] = hint if hinted != status["leader"] else NONE


@inlined
def weigh(
    memory: Memory,
    scratch: Scratch,
    truth: int,
    record: int,
    notes: Singles,
    late: bool,
    all_read: bool,
) -> None:
    """Judge the concepts by a label, before any of them learns from it."""
    concepts, tracker, verdicts = memory.concepts, memory.tracker, scratch.verdicts
    status = tracker.status[0]
    leader = concepts.about[status["leader"]]
    line = status["labels"] % RECENT
    outcome = memory.recent.outcome[line]
    outcome["label"], outcome["record"] = truth, record
    outcome["predicted"] = best_of(verdicts.joined[status["leader"]])
    if all_read:
        worth = independence(memory.history)
        mixture = weigh_label(tracker, concepts.about, verdicts.joined, truth, worth)
    else:
        mixture = likelihood(verdicts.joined[status["leader"]], truth)
    outcome["log_likelihood"] = math.log(mixture)
    # Late labels go on reporting errors that a change of concept has already put right.
    outdated = status["held"] or notes[CONCEPT_NOTE, 0] != leader["id"] % NOTED_CONCEPTS + 1
    if not (late and outdated):
        join(memory.stack, notes, FINAL_OPINIONS, scratch.probabilities)
        reweigh(memory.stack, notes, scratch.probabilities, truth)


@inlined
def absorb(memory: Memory, scratch: Scratch, truth: int) -> int:
    """Learn from the record that `weigh` has weighed, or hold it back. Returns a signal."""
    tracker, status = memory.tracker, memory.tracker.status[0]
    _keep(memory, scratch, truth)
    # The ring is about to lose the first record that is at stake.
    out_of_time = status["held"] == RECENT
    challenger_age = memory.concepts.about[CHALLENGER]["records"]
    if tracker.cusum[CHALLENGER] > 0:
        teach(memory, scratch, CHALLENGER, truth)
        if tracker.cusum[CHALLENGER] > NOVEL and challenger_age + 1 >= MIN_NEW_RECORDS:
            return CHALLENGER_WINS
    if challenger_age and (tracker.cusum[CHALLENGER] == 0 or challenger_age + 1 == RECENT):
        dismiss_challenger(memory, challenger_age + 1)
    if judge_trial(tracker, out_of_time):
        return TRIAL_WON
    rival = 1 + best_of(tracker.cusum[1:])
    if tracker.cusum[rival] > SWITCH and (tracker.cusum[CHALLENGER] < HOLD or out_of_time):
        return RIVAL_WINS
    if out_of_time:
        dismiss_challenger(memory, memory.concepts.about[CHALLENGER]["records"])
        for lane in range(len(tracker.cusum)):
            tracker.cusum[lane] = 0
    suspicion = max(tracker.cusum[rival], tracker.cusum[CHALLENGER])
    if on_trusted_trial(tracker):
        return QUIET
    if suspicion > HOLD:
        return WARNING if suspicion > WARN and not status["warned"] else QUIET
    release(memory, scratch, status["held"] == 1)
    if status["warned"]:
        return FALSE_ALARM
    leading = memory.concepts.about[status["leader"]]["id"]
    if status["announced"] != leading and status["epoch"] >= status["epoch_now"]:
        return UNANNOUNCED
    return REVIEW if status["led"] >= status["review_at"] else QUIET


@inlined
def teach(memory: Memory, scratch: Scratch, lane: int, truth: int) -> None:
    """Train one lane on the record that `read` has read."""
    _train(memory, scratch, lane, scratch.inputs, 0, truth)


@inlined
def release(memory: Memory, scratch: Scratch, just_read: bool) -> None:
    """Train the leader on the held records."""
    concepts, recent, status = memory.concepts, memory.recent, memory.tracker.status[0]
    leader, about = status["leader"], concepts.about[status["leader"]]
    for age in range(status["held"], 0, -1):
        line = (status["labels"] - age) % RECENT
        truth = recent.outcome[line]["label"]
        if not just_read:
            appraise(concepts, leader, recent.inputs, line, recent.shared[line], scratch.verdicts)
        about["judged"] += 1
        about["correct"] += int(best_of(scratch.verdicts.joined[leader]) == truth)
        _train(memory, scratch, leader, recent.inputs, line, truth)
    about["used"], status["held"] = status["labels"], 0


@inlined
def dismiss_challenger(memory: Memory, age: int) -> None:
    """Blank the challenger, which has learnt from none but the last `age` records."""
    status = memory.tracker.status[0]
    for number in range(status["labels"] - age, status["labels"]):
        erase(memory.concepts, CHALLENGER, memory.recent.inputs, number % RECENT)
    restart(memory.concepts, CHALLENGER, status["leader"])
    memory.tracker.cusum[CHALLENGER] = 0


@inlined
def _train(
    memory: Memory, scratch: Scratch, lane: int, inputs: Inputs, line: int, truth: int
) -> None:
    concepts, verdicts = memory.concepts, scratch.verdicts
    reweigh(concepts.stack[lane], verdicts.opinions[lane], verdicts.joined[lane], truth)
    train(concepts, lane, inputs, line, truth, verdicts.linear[lane])


@inlined
def _keep(memory: Memory, scratch: Scratch, truth: int) -> None:
    status, recent, inputs = memory.tracker.status[0], memory.recent, scratch.inputs
    line = status["labels"] % RECENT
    recent.inputs.sections[line] = inputs.sections[0]
    for at in range(inputs.sections[0]["end"]):
        recent.inputs.row[line, at] = inputs.row[0, at]
    for at in range(inputs.sections[0]["end"]):
        recent.inputs.value[line, at] = inputs.value[0, at]
    for opinion in range(recent.shared.shape[1]):
        for label in range(recent.shared.shape[2]):
            recent.shared[line, opinion, label] = scratch.shared[opinion, label]
    note_label(memory.history, status["previous_label"], truth)
    if memory.layout.used[0]["codes"]:
        remember(memory.window, status["remembered"], scratch.point, truth)
        status["remembered"] += 1
    status["previous_label"] = truth
    status["labels"] += 1
    status["led"] += 1
    status["held"] += 1
