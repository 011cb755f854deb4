"""The answer for one record. Nothing here changes the memory."""

import math

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.recall.detector.evidence import (
    CHALLENGER,
    challenger_share,
    is_unopposed,
    lean,
)
from driftrecall.models.recall.detector.hints import is_news, trust
from driftrecall.models.recall.detector.reigns import leader_of
from driftrecall.models.recall.inputs.encoding import Inputs, encode
from driftrecall.models.recall.inputs.metric import has_learnt
from driftrecall.models.recall.learners.blend import (
    FIRST_LEARNER,
    FOREST,
    MIXTURE,
    NOTES,
    RATES,
    SHARED,
    blended,
)
from driftrecall.models.recall.learners.concepts import (
    OWN_OPINIONS,
    SHARED_OPINIONS,
    Concepts,
    Verdicts,
    appraise,
)
from driftrecall.models.recall.learners.label_history import HISTORY_OPINIONS
from driftrecall.models.recall.learners.neighbours import vote
from driftrecall.models.recall.learners.notes import REST, condense
from driftrecall.models.recall.learners.rates import give_rates, has_rates
from driftrecall.models.recall.learners.registry import BAYES
from driftrecall.models.recall.learners.stacking import best_of, join, softmax, to_opinion
from driftrecall.models.recall.learners.trees import score
from driftrecall.models.recall.memory import Memory, Scratch
from driftrecall.models.recall.repository.context_history import suggest
from driftrecall.models.recall.settings import Options
from driftrecall.models.steps import NONE, Answers, Steps


@part_of_loop
def read(memory: Memory, scratch: Scratch, steps: Steps, step: int) -> None:
    """Encode the step's record, ask the short-term memory, and have the leader appraise it."""
    encode(memory.layout, steps, step, scratch.inputs, scratch.point)
    shared = scratch.shared
    for opinion in range(HISTORY_OPINIONS):
        for label in range(shared.shape[1]):
            shared[opinion, label] = memory.history.opinions[opinion, label]
    if memory.window.given[0]:
        vote(memory.window, scratch.point, scratch.search, shared[HISTORY_OPINIONS])
    appraise(memory.concepts, leader_of(memory.reigns), scratch.inputs, 0, shared, scratch.verdicts)


@part_of_loop
def is_calm(memory: Memory) -> bool:
    """Whether nothing speaks for another lane. The others then rest until the leader errs."""
    no_trial = memory.hints[0]["trial"] == NONE
    return bool(no_trial and is_unopposed(memory.evidence, leader_of(memory.reigns)))


@part_of_loop
def consult_others(
    concepts: Concepts, leader: int, inputs: Inputs, shared: Singles, verdicts: Verdicts
) -> None:
    for lane in range(len(concepts.about)):
        if lane != leader and (lane == CHALLENGER or concepts.about[lane]["id"] != NONE):
            appraise(concepts, lane, inputs, 0, shared, verdicts)


@part_of_loop
def follow_context(memory: Memory, scratch: Scratch, belief: Floats) -> int:
    """Returns the lane that the scratch's context points to. If that is news, `belief` moves."""
    hints, leader = memory.hints[0], leader_of(memory.reigns)
    hinted = suggest(memory.concepts, scratch.inputs, leader, scratch.shares)
    if is_news(hints, memory.concepts.about, hinted, leader):
        lean(belief, scratch.shares, trust(hints))
    return hinted


@part_of_loop
def believe_now(memory: Memory, scratch: Scratch, new_context: bool) -> int:
    """Fill `scratch.belief` for the record at hand, and return its heaviest lane.

    Labels may be late, so the evidence is of the past. Context tells what has changed since.
    """
    for lane in range(len(scratch.belief)):
        scratch.belief[lane] = memory.evidence.belief[lane]
    if new_context:
        follow_context(memory, scratch, scratch.belief)
    return best_of(scratch.belief)


@part_of_loop
def answer(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    answers: Answers,
    new_context: bool,
    options: Options,
) -> int:
    """Answer for the record that `read` has read. Returns the heaviest lane."""
    blend, of_records = options.blend, options.default_label
    row, heaviest = steps.row[step], believe_now(memory, scratch, new_context)
    if is_calm(memory) and not new_context:
        for lane in range(len(scratch.belief)):
            scratch.belief[lane] = int(lane == heaviest)
    probabilities = answers.probabilities[row, : len(scratch.probabilities)]
    many, opinions = len(probabilities) > REST, blended_opinions(memory)
    notes = scratch.notes if many else answers.notes[row]
    for learner in range(FIRST_LEARNER, opinions if many else 0):
        for label in range(len(probabilities)):
            notes[learner, label] = 0
    _mix(memory, scratch, blend, probabilities, notes)
    if blend:
        _take_notes(memory, scratch, steps, step, probabilities, of_records, notes)
        blended(memory.blend, notes, opinions, probabilities)
        if many:
            kept, spare = answers.notes[row], scratch.for_blend
            condense(memory.blend, notes, opinions, probabilities, kept, spare)
    answers.label[row] = best_of(probabilities)
    answers.concept[row] = memory.concepts.about[heaviest]["id"]
    return heaviest


@small_part
def blended_opinions(memory: Memory) -> int:
    """A stream pays for no opinion that it lacks. Plain text has no rates, and few have vectors."""
    if has_learnt(memory.metric):
        return NOTES
    return NOTES - 1 if has_rates(memory.rates) else FOREST


@part_of_loop
def _mix(memory: Memory, scratch: Scratch, blend: bool, mixture: Floats, notes: Singles) -> None:
    """The lanes' own opinions only: the blend knows how stale the shared ones are."""
    own, challenging = scratch.probabilities, challenger_share(memory.evidence)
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
            for learner in range(blended_opinions(memory) - FIRST_LEARNER):
                for label in range(len(own)):
                    notes[FIRST_LEARNER + learner, label] += share * opinions[learner, label]


@part_of_loop
def _take_notes(
    memory: Memory,
    scratch: Scratch,
    steps: Steps,
    step: int,
    mixture: Floats,
    of_records: bool,
    notes: Singles,
) -> None:
    classes = len(mixture)
    for label in range(classes):
        notes[MIXTURE, label] = math.log(mixture[label] + 1e-30)
        for opinion in range(SHARED_OPINIONS):
            notes[SHARED + opinion, label] = scratch.shared[opinion, label]
    to_opinion(notes[MIXTURE, :classes])
    if has_rates(memory.rates):
        score(memory.forest, 0, scratch.inputs.columns[0], scratch.probabilities)
        for label in range(classes):
            notes[FOREST, label] = scratch.probabilities[label]
        to_opinion(notes[FOREST, :classes])
        give_rates(memory.rates, steps, step, of_records, notes[RATES:], scratch.for_rates)
