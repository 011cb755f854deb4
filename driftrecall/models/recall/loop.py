"""The compiled loop. It takes steps until they end, or one needs what only Python can do."""

from driftrecall.models.jit.compiled import compiled_in_place, inlined, part_of_loop
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.detector.evidence import likelihood, weigh_label
from driftrecall.models.recall.detector.hints import (
    enter_epoch,
    on_trusted_trial,
    reach_epoch,
    weigh_trial,
)
from driftrecall.models.recall.detector.recent import can_hold, note_outcome
from driftrecall.models.recall.detector.reigns import FORGOTTEN, earlier_concept, leader_of
from driftrecall.models.recall.detector.transitions import (
    FIRST_LABEL,
    QUIET,
    decide,
    decide_on_context,
)
from driftrecall.models.recall.inputs.encoding import encode, encode_context_alone, width_needed
from driftrecall.models.recall.inputs.layout import (
    MAX_ENTRIES,
    Layout,
    admit,
    observe_numbers,
    room_needed,
)
from driftrecall.models.recall.learners.blend import correct_blend, was_answered_by
from driftrecall.models.recall.learners.explaining import credit_features, weigh_inputs
from driftrecall.models.recall.learners.label_history import independence
from driftrecall.models.recall.learners.neighbours import can_remember
from driftrecall.models.recall.learners.stacking import best_of
from driftrecall.models.recall.memory import Memory, Scratch
from driftrecall.models.recall.predicting import (
    answer,
    consult_others,
    follow_context,
    is_calm,
    read,
)
from driftrecall.models.recall.training import keep, teach
from driftrecall.models.steps import CONTEXT, LEARN, NONE, Answers, Steps

# Beside the detector's transitions, the loop stops for what a step lacks.
NEEDS_ROOM = -1
NEEDS_CONCEPT = -2  # A late label's concept is not at hand.


@compiled_in_place
def run_steps(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    answers: Answers,
    first: int,
    use_context: bool,
    blend: bool,
) -> tuple[int, int]:
    """Returns why it stopped, which is QUIET at the end, and at which step."""
    memory, scratch = by_reference(memory), by_reference(scratch)
    steps, answers = by_reference(steps), by_reference(answers)
    concepts, verdicts, leader = memory.concepts, scratch.verdicts, leader_of(memory.reigns)
    # A label that follows its own prediction finds the verdicts still there.
    row_read, others_read = NONE, False
    for step in range(first, len(steps.action)):
        action, row, stop = steps.action[step], steps.row[step], QUIET
        if action == LEARN and not _has_room(memory, steps, step):
            return NEEDS_ROOM, step
        if leader == NONE:
            stop = FIRST_LABEL if action == LEARN else QUIET
        elif action == CONTEXT:
            row_read = NONE
            if use_context:
                encode_context_alone(memory.layout, steps, step, scratch.inputs)
                stop = decide_on_context(memory, scratch, steps.epoch[step], steps.clock[step])
        else:
            if row != row_read:
                read(memory, scratch, steps, step)
                row_read, others_read = row, False
            new_context = use_context and steps.epoch[step] > memory.hints[0]["epoch"]
            in_doubt, owner = new_context or not is_calm(memory), NONE
            if action == LEARN:
                owner = past_owner(memory, steps.record[step], steps.epoch[step])
                in_doubt |= owner != NONE or verdicts.joined[leader, steps.label[step]] <= 0.5
            if in_doubt and not others_read:
                consult_others(concepts, leader, scratch.inputs, scratch.shared, verdicts)
                others_read = True
            if action != LEARN:
                _predict(memory, scratch, steps, step, answers, new_context, blend)
            elif owner == NONE:
                _weigh(memory, scratch, steps, step, answers, new_context, in_doubt)
                _widen(memory, scratch, steps, step)
                keep(memory, scratch, steps.label[step])
                row_read, stop = NONE, decide(memory, scratch, steps.label[step])
            else:
                row_read, stop = NONE, _teach_past_owner(memory, scratch, steps, step, owner)
        if stop != QUIET:
            return stop, step
    return QUIET, len(steps.action)


@part_of_loop
def past_owner(memory: Memory, record: int, epoch: int) -> int:
    """The id of a record's concept if that has given way since, or seems to have. Else NONE."""
    owner, hints = earlier_concept(memory.reigns, record, epoch), memory.hints[0]
    if owner == NONE and on_trusted_trial(hints) and epoch < hints["trial_epoch"]:
        return int(memory.concepts.about[leader_of(memory.reigns)]["id"])
    return owner


@compiled_in_place
def room_for(layout: Layout, steps: Steps, step: int, labels: int) -> tuple[int, int, int]:
    """The rows, the profiles and the entries that learning this step takes."""
    layout, steps = by_reference(layout), by_reference(steps)
    rows, profiles = room_needed(layout, steps, step, labels)
    return rows, profiles, _entries_read(steps, step)


@inlined
def _predict(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    answers: Answers,
    new_context: bool,
    blend: bool,
) -> None:
    lane = answer(memory, scratch, answers, steps.row[step], new_context, blend)
    if len(answers.evidence):
        probabilities = answers.probabilities[steps.row[step], : len(scratch.probabilities)]
        weigh_inputs(memory.concepts, lane, scratch.inputs, probabilities, blend, scratch.odds)
        credit_features(memory.layout, steps, step, scratch.inputs, scratch.odds, answers)


@inlined
def _weigh(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    answers: Answers,
    new_context: bool,
    all_read: bool,
) -> None:
    """Judge the concepts, the context and the blend by a label, before anything learns from it."""
    about, joined, hints = memory.concepts.about, scratch.verdicts.joined, memory.hints[0]
    leader, count = leader_of(memory.reigns), memory.recent.tally[0]
    truth, record, epoch = steps.label[step], steps.record[step], steps.epoch[step]
    if new_context:
        hinted = follow_context(memory, scratch, memory.evidence.belief)
        enter_epoch(hints, about, hinted, leader, epoch, count["labels"])
    reach_epoch(hints, epoch)
    if all_read:
        worth = independence(memory.history)
        mixture = weigh_label(memory.evidence, about, leader, joined, truth, worth)
        weigh_trial(hints, leader, joined, truth, worth)
    else:
        mixture = likelihood(joined[leader], truth)
    note_outcome(memory.recent, truth, record, best_of(joined[leader]), mixture)
    # Late labels go on reporting errors that a change of concept has already put right.
    notes, late = answers.notes[steps.row[step]], steps.clock[step] > record + 1
    if not late or (not count["held"] and was_answered_by(notes, about[leader]["id"])):
        correct_blend(memory.blend, notes, truth, scratch.probabilities)


@inlined
def _teach_past_owner(memory: Memory, scratch: Scratch, steps: Steps, step: int, owner: int) -> int:
    """Such a label says nothing of the present, so the detector never hears of it."""
    for lane in range(len(memory.concepts.about)):
        if memory.concepts.about[lane]["id"] == owner:
            _widen(memory, scratch, steps, step)
            teach(memory, scratch, lane, steps.label[step])
            return QUIET
    return QUIET if owner == FORGOTTEN else NEEDS_CONCEPT


@part_of_loop
def _widen(memory: Memory, scratch: Scratch, steps: Steps, step: int) -> None:
    """Take a labelled record's new features and its numbers into the layout."""
    admitted = admit(memory.layout, steps, step, memory.recent.tally[0]["labels"])
    observe_numbers(memory.layout, steps, step)
    if admitted:
        encode(memory.layout, steps, step, scratch.inputs, scratch.point)


@inlined
def _has_room(memory: Memory, steps: Steps, step: int) -> bool:
    rows, profiles = room_needed(memory.layout, steps, step, memory.recent.tally[0]["labels"])
    profiles_held = len(memory.layout.numbers.profile)
    return bool(
        rows <= memory.concepts.models.bayes.counts.shape[1]
        and profiles <= profiles_held
        and can_hold(memory.recent, width_needed(_entries_read(steps, step), profiles_held))
        and can_remember(memory.window)
    )


@part_of_loop
def _entries_read(steps: Steps, step: int) -> int:
    features = min(steps.split[step] - steps.start[step], MAX_ENTRIES)
    return int(features + steps.start[step + 1] - steps.split[step])
