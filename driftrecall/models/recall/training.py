"""What can be done with a labelled record. The detector's transitions say which, and when."""

from driftrecall.models.jit.arrays import Singles
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.detector.evidence import CHALLENGER, drop_case
from driftrecall.models.recall.detector.recent import hold, let_go, line_of
from driftrecall.models.recall.detector.reigns import count_label, leader_of
from driftrecall.models.recall.inputs.encoding import RAW
from driftrecall.models.recall.inputs.metric import has_spaces, observe
from driftrecall.models.recall.learners.boosting.examples import add_example, note_answer
from driftrecall.models.recall.learners.concepts import appraise, note_use, restart, train
from driftrecall.models.recall.learners.label_history import note_label
from driftrecall.models.recall.learners.neighbours import remember
from driftrecall.models.recall.learners.pairs import erase_pairs, has_pairs
from driftrecall.models.recall.learners.registry import TREES, erase_each
from driftrecall.models.recall.learners.trees import can_answer, count_unfitted
from driftrecall.models.recall.memory import Memory, Scratch, Workspace


@small_part
def chunks_needed(memory: Memory) -> int:
    """For the leader to learn the held records and one more, and the challenger that one.

    Each of their inputs may bring a new pair.
    """
    return int((memory.recent.tally[0]["held"] + 2) * memory.recent.ring.inputs.row.shape[1])


@part_of_loop
def keep(memory: Memory, scratch: Scratch, record: int, truth: int) -> None:
    """Hold the record that `read` has read. The short-term memory takes it at once."""
    hold(memory.recent, scratch.inputs, scratch.shared)
    count_label(memory.reigns)
    note_label(memory.history, truth)
    if memory.layout.used[0]["codes"]:
        remember(memory.window, scratch.point, record, truth)


@part_of_loop
def teach(memory: Memory, scratch: Scratch, lane: int, truth: int) -> None:
    """Train one lane on the record that `read` has read."""
    train(memory.concepts, lane, scratch.inputs, 0, truth, scratch.verdicts)


@part_of_loop
def keep_example(memory: Memory, columns: Singles, record: int, concept: int, truth: int) -> None:
    add_example(memory.examples, columns, record, concept, truth)
    count_unfitted(memory.forest, 0)


@part_on_demand
def release(memory: Memory, scratch: Scratch, just_read: bool) -> None:
    """Train the leader on the held records."""
    concepts, leader, verdicts = memory.concepts, leader_of(memory.reigns), scratch.verdicts
    ring, count = memory.recent.ring, memory.recent.tally[0]
    for age in range(count["held"], 0, -1):
        line = line_of(memory.recent, age)
        truth = ring.outcome[line]["label"]
        if not just_read:
            appraise(concepts, leader, ring.inputs, line, ring.shared[line], verdicts)
        note_use(concepts, leader, verdicts, truth, count["labels"])
        record, id = ring.outcome[line]["record"], concepts.about[leader]["id"]
        keep_example(memory, ring.inputs.columns[line], record, id, truth)
        if can_answer(concepts.models.trees, leader, verdicts.joined.shape[1]):
            note_answer(memory.examples, verdicts.scores[leader, TREES])
        if has_spaces(memory.metric):
            _observe_vectors(memory, ring.inputs.vectors[line, RAW], truth, scratch.for_metric[0])
        train(concepts, leader, ring.inputs, line, truth, verdicts)
    let_go(memory.recent)


@part_on_demand
def _observe_vectors(memory: Memory, vectors: Singles, truth: int, spare: Singles) -> None:
    sums, leader = memory.concepts.models.prototypes.sums, leader_of(memory.reigns)
    for space in range(len(vectors)):
        if vectors[space, 0]:
            observe(memory.metric, space, vectors[space], sums[leader, RAW, space, :, truth], spare)


@part_on_demand
def dismiss_challenger(memory: Memory, records: int) -> None:
    """Blank the challenger, which has learnt from none but so many of the last records.

    Erasing their rows is far quicker than blanking all.
    """
    concepts, recent = memory.concepts, memory.recent
    for age in range(records, 0, -1):
        erase_each(concepts.models, CHALLENGER, recent.ring.inputs, line_of(recent, age))
        if has_pairs(concepts.models.pairs):
            erase_pairs(concepts.models.pairs, CHALLENGER, recent.ring.inputs, line_of(recent, age))
    restart(concepts, CHALLENGER, leader_of(memory.reigns))
    drop_case(memory.evidence, CHALLENGER)


@compiled_in_place
def settle(workspace: Workspace) -> None:
    """For a new leader: give it the held records, and blank the challenger."""
    memory, scratch = workspace.memory, workspace.scratch
    release(memory, scratch, False)
    dismiss_challenger(memory, memory.concepts.about[CHALLENGER]["records"])
