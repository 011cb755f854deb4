"""The learner's compiled loop. It runs until the steps end or something needs the repository."""

from driftrecall.models.jit.compiled import compiled_in_place, inlined, part_of_loop
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.explaining import explain
from driftrecall.models.recall.inputs import encode, encode_context, width_needed
from driftrecall.models.recall.layout import (
    MAX_ENTRIES,
    Layout,
    admit,
    observe_numbers,
    room_needed,
)
from driftrecall.models.recall.learning import (
    absorb,
    dismiss_challenger,
    enter_context,
    release,
    teach,
    weigh,
)
from driftrecall.models.recall.memory import RECENT, Memory, Scratch
from driftrecall.models.recall.neighbours import WINDOW
from driftrecall.models.recall.predicting import answer, believe_now, consult_others, read
from driftrecall.models.recall.signals import NEEDS_CONCEPT, NEEDS_ROOM, NEW_CONTEXT, QUIET
from driftrecall.models.recall.tracker import CHALLENGER, FORGOTTEN, earlier_concept, is_calm
from driftrecall.models.steps import CONTEXT, LEARN, NONE, Answers, Steps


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
    """Returns a signal and its step."""
    memory, scratch = by_reference(memory), by_reference(scratch)
    steps, answers = by_reference(steps), by_reference(answers)
    concepts, verdicts, status = memory.concepts, scratch.verdicts, memory.tracker.status[0]
    # A label that follows its own prediction finds the verdicts still there.
    row_read, others_read = NONE, False
    for step in range(first, len(steps.action)):
        action, row, leader = steps.action[step], steps.row[step], status["leader"]
        if action == LEARN and not _has_room(memory, steps, step):
            return NEEDS_ROOM, step
        if leader == NONE:
            continue
        if action == CONTEXT:
            if use_context and _context_matters(memory, scratch, steps, step):
                return NEW_CONTEXT, step
            row_read = NONE
            continue
        if row != row_read:
            read(memory, scratch, steps, step)
            row_read, others_read = row, False
        new_context = use_context and steps.epoch[step] > status["epoch"]
        in_doubt, earlier = new_context or not is_calm(memory.tracker), NONE
        if action == LEARN:
            record, epoch = steps.record[step], steps.epoch[step]
            earlier = earlier_concept(memory.tracker, concepts.about, record, epoch)
            in_doubt |= earlier != NONE or verdicts.joined[leader, steps.label[step]] <= 0.5
        if in_doubt and not others_read:
            consult_others(concepts, leader, scratch.inputs, scratch.shared, verdicts)
            others_read = True
        if action == LEARN:
            row_read = NONE
            signal = _learn(memory, scratch, steps, step, answers, earlier, new_context, in_doubt)
            if signal != QUIET:
                return signal, step
        else:
            lane = answer(memory, scratch, answers, row, new_context, blend)
            if len(answers.evidence):
                explain(concepts, memory.layout, lane, steps, step, scratch.inputs, answers, blend)
    return QUIET, len(steps.action)


@compiled_in_place
def settle(memory: Memory, scratch: Scratch) -> None:
    """For a new leader: give it the held records, and blank the challenger."""
    memory, scratch = by_reference(memory), by_reference(scratch)
    release(memory, scratch, False)
    dismiss_challenger(memory, memory.concepts.about[CHALLENGER]["records"])


@compiled_in_place
def room_for(layout: Layout, steps: Steps, step: int, labels: int) -> tuple[int, int, int]:
    """The rows, the profiles and the entries that learning this step takes."""
    layout, steps = by_reference(layout), by_reference(steps)
    rows, profiles = room_needed(layout, steps, step, labels)
    return rows, profiles, _entries_read(steps, step)


@part_of_loop
def _entries_read(steps: Steps, step: int) -> int:
    features = min(steps.split[step] - steps.start[step], MAX_ENTRIES)
    return int(features + steps.start[step + 1] - steps.split[step])


@inlined
def _context_matters(memory: Memory, scratch: Scratch, steps: Steps, step: int) -> bool:
    """Whether it changes the concept to announce, or the repository may be asked about it."""
    status = memory.tracker.status[0]
    scratch.inputs.sections[0]["counted"] = scratch.inputs.sections[0]["linear"] = 0
    encode_context(memory.layout, steps, step, scratch.inputs)
    heaviest = believe_now(memory, scratch, True)
    # A passing doubt from the labels is not for context to announce.
    moved = scratch.belief[heaviest] > memory.tracker.belief[heaviest]
    lane = heaviest if moved or heaviest == status["trial"] else status["leader"]
    status["expected"], status["epoch_now"] = memory.concepts.about[lane]["id"], steps.epoch[step]
    may_ask = status["stored"] > 0 and steps.clock[step] >= status["ask_from"]
    return bool(may_ask or status["expected"] != status["announced"])


@inlined
def _has_room(memory: Memory, steps: Steps, step: int) -> bool:
    status, profiles_held = memory.tracker.status[0], len(memory.layout.numbers.profile)
    rows, profiles = room_needed(memory.layout, steps, step, status["labels"])
    lines, width = memory.recent.inputs.row.shape
    return bool(
        rows <= memory.concepts.counts.shape[1]
        and profiles <= profiles_held
        and width_needed(_entries_read(steps, step), profiles_held) <= width
        and min(status["labels"], RECENT - 1) < lines
        and min(status["remembered"], WINDOW - 1) < len(memory.window.label)
    )


@inlined
def _learn(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    answers: Answers,
    own: int,
    new_context: bool,
    in_doubt: bool,
) -> int:
    """`own` is the concept of the label's record, if its reign has ended."""
    status, about, truth = memory.tracker.status[0], memory.concepts.about, steps.label[step]
    if own == FORGOTTEN:
        return QUIET
    own_lane = NONE
    for lane in range(len(about)):
        if own != NONE and about[lane]["id"] == own:
            own_lane = lane
    if own != NONE and own_lane == NONE:
        return NEEDS_CONCEPT
    if own == NONE:
        if new_context:
            enter_context(memory, scratch, steps.epoch[step])
        status["epoch"] = max(status["epoch"], steps.epoch[step])
        late = steps.clock[step] > steps.record[step] + 1
        weigh(
            memory,
            scratch,
            truth,
            steps.record[step],
            answers.notes[steps.row[step]],
            late,
            in_doubt,
        )
    admitted = admit(memory.layout, steps, step, status["labels"])
    observe_numbers(memory.layout, steps, step)
    if admitted:
        encode(memory.layout, steps, step, scratch.inputs, scratch.point)
    if own == NONE:
        return absorb(memory, scratch, truth)
    teach(memory, scratch, own_lane, truth)
    return QUIET
