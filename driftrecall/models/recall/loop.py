"""The compiled loop. It takes steps until they end, or one needs what only Python can do."""

from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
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
from driftrecall.models.recall.explaining import credit_features, weigh_inputs
from driftrecall.models.recall.inputs.encoding import encode, encode_context_alone, width_needed
from driftrecall.models.recall.inputs.layout import (
    MAX_ENTRIES,
    Layout,
    admit,
    observe_numbers,
    room_needed,
)
from driftrecall.models.recall.inputs.metric import has_spaces, prepare_to_learn
from driftrecall.models.recall.learners.blend import blended, note_sway, train_blend
from driftrecall.models.recall.learners.boosting.examples import can_take
from driftrecall.models.recall.learners.label_history import (
    LEARNT_RUN,
    SORTED_RUN,
    independence,
    opening_run,
)
from driftrecall.models.recall.learners.neighbours import can_remember
from driftrecall.models.recall.learners.notes import NOTE_COLUMNS, column_of, weigh_rest
from driftrecall.models.recall.learners.pairs import has_spares
from driftrecall.models.recall.learners.rates import has_rates, note_rates
from driftrecall.models.recall.learners.registry import TREES
from driftrecall.models.recall.learners.reliability import (
    believe_label,
    count_record,
    has_corrections,
)
from driftrecall.models.recall.learners.stacking import WEIGHT, best_of
from driftrecall.models.recall.memory import Memory, Scratch, Workspace
from driftrecall.models.recall.predicting import (
    answer,
    blended_opinions,
    consult_others,
    follow_context,
    is_calm,
    read,
)
from driftrecall.models.recall.prefetching import look_ahead
from driftrecall.models.recall.refitting import refit_is_due
from driftrecall.models.recall.settings import Options
from driftrecall.models.recall.training import chunks_needed, keep, keep_example, teach
from driftrecall.models.steps import CONTEXT, LEARN, NONE, NOTICE, PREDICT, RETRACT, Answers, Steps

# Beside the detector's transitions, the loop stops before a step for what that lacks.
NEEDS_ROOM = -1
NEEDS_REFIT = -2
NEEDS_CONCEPT = -3  # A late label's concept is not at hand.
NEEDS_CORRECTING = -4  # Corrections are rare, so their code is compiled apart.
NEEDS_CHUNKS = -5

_SURE = 0.6


@compiled_in_place
def run_steps(
    workspace: Workspace, steps: Steps, answers: Answers, first: int, options: Options
) -> tuple[int, int]:
    """Returns why it stopped, which is QUIET at the end, and at which step.

    PREDICT   read the record, and answer
    LEARN     read it, weigh the label, hold the record, and let the detector decide
              (a label of a past reign only teaches that reign's concept)
    CONTEXT   let the detector decide
    NOTICE    move the rates
    RETRACT   stop: `correcting` takes this step and the next
    """
    memory, scratch = workspace.memory, workspace.scratch
    steps, answers = by_reference(steps), by_reference(answers)
    concepts, verdicts, leader = memory.concepts, scratch.verdicts, leader_of(memory.reigns)
    # A label that follows its own prediction finds the verdicts still there.
    row_read, others_read = NONE, False
    for step in range(first, len(steps.action)):
        action, row, stop = steps.action[step], steps.row[step], QUIET
        if action == LEARN:
            if not _has_room(memory, steps, step):
                return NEEDS_ROOM, step
            if not has_spares(concepts.models.pairs, chunks_needed(memory)):
                return NEEDS_CHUNKS, step
            if leader == NONE:
                return FIRST_LABEL, step
        if leader == NONE:
            continue
        if action in (LEARN, RETRACT) and refit_is_due(memory):
            return NEEDS_REFIT, step
        if action == RETRACT:
            return NEEDS_CORRECTING, step
        if action == NOTICE:
            if has_rates(memory.rates):
                note_rates(memory.rates, steps, step, True, False)
        elif action == CONTEXT:
            row_read = NONE
            if options.context:
                encode_context_alone(memory.layout, steps, step, scratch.inputs)
                stop = decide_on_context(memory, scratch, steps.epoch[step], steps.clock[step])
        else:
            if row != row_read:
                look_ahead(memory, leader, steps, step)
                read(memory, scratch, steps, step)
                row_read, others_read = row, False
            new_context = options.context and steps.epoch[step] > memory.hints[0]["epoch"]
            in_doubt, owner = new_context or not is_calm(memory), NONE
            if action == LEARN:
                owner = past_owner(memory, steps.record[step], steps.epoch[step])
                in_doubt |= owner != NONE or verdicts.joined[leader, steps.label[step]] <= 0.5
            if in_doubt and not others_read:
                consult_others(concepts, leader, scratch.inputs, scratch.shared, verdicts)
                others_read = True
            if action == PREDICT:
                _predict(memory, scratch, steps, step, answers, new_context, options)
            elif owner == NONE:
                _weigh(memory, scratch, steps, step, answers, new_context, in_doubt)
                _widen(memory, scratch, steps, step)
                keep(memory, scratch, steps.record[step], steps.label[step])
                row_read, stop = NONE, decide(memory, scratch, steps.label[step])
            else:
                row_read, stop = NONE, _teach_past_owner(memory, scratch, steps, step, owner)
        if action == LEARN and stop != NEEDS_CONCEPT and has_rates(memory.rates):
            note_rates(memory.rates, steps, step, not options.default_label, True)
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


@part_of_loop
def _predict(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    answers: Answers,
    new_context: bool,
    options: Options,
) -> None:
    lane = answer(memory, scratch, steps, step, answers, new_context, options)
    if len(answers.evidence):
        probabilities = answers.probabilities[steps.row[step], : len(scratch.probabilities)]
        weigh_inputs(memory, scratch, lane, probabilities, options.blend)
        credit_features(memory.layout, steps, step, scratch.inputs, scratch.odds, answers)


@part_of_loop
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
    notes, opinions = answers.notes[steps.row[step]], blended_opinions(memory)
    believed, column = scratch.believed, truth
    said = scratch.probabilities[: len(believed)]
    blended(memory.blend, notes, opinions, said)
    if len(said) == NOTE_COLUMNS:
        weigh_rest(notes, said)
        column = column_of(notes, truth)
    believe_label(memory.reliability, notes, column, said, believed)
    if has_corrections(memory.reliability):
        count_record(memory.reliability, truth, truth)
    # A class's first run tells whom to trust only where the learners know it and still doubt.
    run = opening_run(memory.history, truth)
    if run < SORTED_RUN or (run > LEARNT_RUN and said[column] < _SURE):
        train_blend(memory.blend, notes, opinions, said, believed, scratch.for_blend)
    if memory.forest.refits[0]:
        in_concept = memory.concepts.stack[leader, WEIGHT, TREES]
        note_sway(memory.blend, notes, in_concept, column, said)


@part_on_demand
def _teach_past_owner(memory: Memory, scratch: Scratch, steps: Steps, step: int, owner: int) -> int:
    """Such a label says nothing of the present, so the detector never hears of it."""
    for lane in range(len(memory.concepts.about)):
        if memory.concepts.about[lane]["id"] == owner:
            _widen(memory, scratch, steps, step)
            teach(memory, scratch, lane, steps.label[step])
            columns, record = scratch.inputs.columns[0], steps.record[step]
            keep_example(memory, columns, record, owner, steps.label[step])
            return QUIET
    return QUIET if owner == FORGOTTEN else NEEDS_CONCEPT


@part_of_loop
def _widen(memory: Memory, scratch: Scratch, steps: Steps, step: int) -> None:
    """Take a labelled record's new features and its numbers into the layout, and measure it."""
    admitted = admit(memory.layout, steps, step, memory.recent.tally[0]["labels"])
    observe_numbers(memory.layout, steps, step)
    if admitted:
        encode(memory.layout, steps, step, scratch.inputs, scratch.point)
    if has_spaces(memory.metric):
        prepare_to_learn(memory.metric, scratch.inputs)


@part_of_loop
def _has_room(memory: Memory, steps: Steps, step: int) -> bool:
    rows, profiles = room_needed(memory.layout, steps, step, memory.recent.tally[0]["labels"])
    profiles_held = len(memory.layout.numbers.profile)
    return bool(
        rows <= memory.concepts.models.bayes.counts.shape[1]
        and profiles <= profiles_held
        and can_hold(memory.recent, width_needed(_entries_read(steps, step), profiles_held))
        and can_remember(memory.window)
        and memory.examples.columns.shape[1] == memory.layout.used[0]["columns"]
        and can_take(memory.examples, memory.recent.tally[0]["held"] + 1)
    )


@part_of_loop
def _entries_read(steps: Steps, step: int) -> int:
    features = min(steps.split[step] - steps.start[step], MAX_ENTRIES)
    return int(features + steps.start[step + 1] - steps.split[step])
