"""The answer for one record. Nothing here changes the memory."""

import math

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import inlined, part_of_loop
from driftrecall.models.recall.concepts import (
    BAYES,
    OWN_OPINIONS,
    SHARED_OPINIONS,
    Concepts,
    Verdicts,
    appraise,
)
from driftrecall.models.recall.context_history import suggest
from driftrecall.models.recall.inputs import Inputs, encode
from driftrecall.models.recall.label_history import HISTORY_OPINIONS
from driftrecall.models.recall.memory import (
    FINAL_OPINIONS,
    MIXTURE,
    Memory,
    Scratch,
)
from driftrecall.models.recall.neighbours import vote
from driftrecall.models.recall.stacking import best_of, join, softmax, to_opinion
from driftrecall.models.recall.tracker import CHALLENGER, challenger_share, is_calm, lean
from driftrecall.models.steps import NONE, Answers, Steps

# The last note names the concept that answered, in a range that single precision holds exactly.
CONCEPT_NOTE = FINAL_OPINIONS
NOTED_CONCEPTS = 2**20


@inlined
def read(memory: Memory, scratch: Scratch, steps: Steps, step: int) -> None:
    """Encode the step's record and have the leader appraise it."""
    encode(memory.layout, steps, step, scratch.inputs, scratch.point)
    concepts, status, shared = memory.concepts, memory.tracker.status[0], scratch.shared
    for opinion in range(HISTORY_OPINIONS):
        for label in range(shared.shape[1]):
            shared[opinion, label] = memory.history.opinions[opinion, label]
    if status["remembered"]:
        vote(memory.window, status["remembered"], scratch.point, scratch.search, shared[-1])
    appraise(concepts, status["leader"], scratch.inputs, 0, shared, scratch.verdicts)


@part_of_loop
def consult_others(
    concepts: Concepts, leader: int, inputs: Inputs, shared: Singles, verdicts: Verdicts
) -> None:
    for lane in range(len(concepts.about)):
        if lane != leader and (lane == CHALLENGER or concepts.about[lane]["id"] != NONE):
            appraise(concepts, lane, inputs, 0, shared, verdicts)


@inlined
def believe_now(memory: Memory, scratch: Scratch, new_context: bool) -> int:
    """Fill `scratch.belief` for the record at hand, and return its heaviest lane.

    Labels may be late, so the tracker knows the concept then. Context tells what has changed since.
    """
    tracker, belief = memory.tracker, scratch.belief
    status = tracker.status[0]
    for lane in range(len(belief)):
        belief[lane] = tracker.belief[lane]
    if new_context:
        hinted = suggest(memory.concepts, scratch.inputs, status["leader"], scratch.shares)
        if memory.concepts.about[hinted]["id"] != status["hint"] and is_news(memory, hinted):
            lean(tracker, scratch.shares, belief)
    return best_of(belief)


@inlined
def is_news(memory: Memory, hinted: int) -> bool:
    """Context that points to the leader is no news, unless it had just pointed away."""
    status = memory.tracker.status[0]
    return bool(hinted != status["leader"] or status["trial"] != NONE)


@inlined
def answer(
    memory: Memory, scratch: Scratch, answers: Answers, row: int, new_context: bool, blend: bool
) -> int:
    """Answer for the record that `read` has read. Returns the heaviest lane."""
    heaviest = believe_now(memory, scratch, new_context)
    if is_calm(memory.tracker) and not new_context:
        for lane in range(len(scratch.belief)):
            scratch.belief[lane] = int(lane == heaviest)
    concept = memory.concepts.about[heaviest]["id"]
    classes = scratch.probabilities.shape[0]
    probabilities, notes = answers.probabilities[row, :classes], answers.notes[row]
    _mix(memory, scratch, blend, probabilities)
    if blend:
        for label in range(classes):
            notes[MIXTURE, label] = math.log(probabilities[label] + 1e-30)
            for opinion in range(SHARED_OPINIONS):
                notes[1 + opinion, label] = scratch.shared[opinion, label]
        to_opinion(notes[MIXTURE, :classes])
        notes[CONCEPT_NOTE, 0] = concept % NOTED_CONCEPTS + 1
        join(memory.stack, notes, FINAL_OPINIONS, probabilities)
    answers.label[row], answers.concept[row] = best_of(probabilities), concept
    return heaviest


@inlined
def _mix(memory: Memory, scratch: Scratch, blend: bool, mixture: Floats) -> None:
    """The lanes' own opinions only: the final stack knows how stale the shared ones are."""
    own, challenging = scratch.probabilities, challenger_share(memory.tracker)
    for lane in range(len(scratch.belief)):
        share = challenging if lane == CHALLENGER else (1 - challenging) * scratch.belief[lane]
        if share > 0:
            opinions = scratch.verdicts.opinions[lane]
            if blend:
                join(memory.concepts.stack[lane], opinions, OWN_OPINIONS, own)
            else:
                # Its weight was fitted beside the other opinions, and may even be negative.
                for label in range(len(own)):
                    own[label] = opinions[BAYES, label]
                softmax(own)
            for label in range(len(own)):
                mixture[label] += share * own[label]
