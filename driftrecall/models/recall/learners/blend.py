"""The last stack, which joins the concepts' mixture with the opinions that they share.

It learns from notes of what each part said when the record was predicted. So its weights know how
stale late labels make the short-term memory, which a concept's own stack cannot.
"""

import math

import numpy as np

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.recall.learners.concepts import SHARED_OPINIONS
from driftrecall.models.recall.learners.stacking import WEIGHT, join, reweigh, to_opinion

_MIXTURE = 0
_OPINIONS = 1 + SHARED_OPINIONS
# The last note names the concept that answered, in a range that single precision holds exactly.
_CONCEPT_NOTE, _NOTED_CONCEPTS = _OPINIONS, 2**20
NOTES = _OPINIONS + 1


def first_blend() -> Floats:
    stack = np.zeros((2, _OPINIONS))
    stack[WEIGHT, _MIXTURE] = 1.0
    return stack


@part_of_loop
def blend_in(
    blend: Floats, concept: int, shared: Singles, notes: Singles, probabilities: Floats
) -> None:
    """Turn the mixture's `probabilities` into the answer, and take notes."""
    classes = len(probabilities)
    for label in range(classes):
        notes[_MIXTURE, label] = math.log(probabilities[label] + 1e-30)
        for opinion in range(SHARED_OPINIONS):
            notes[1 + opinion, label] = shared[opinion, label]
    to_opinion(notes[_MIXTURE, :classes])
    notes[_CONCEPT_NOTE, 0] = concept % _NOTED_CONCEPTS + 1
    join(blend, notes, _OPINIONS, probabilities)


@small_part
def was_answered_by(notes: Singles, concept: int) -> bool:
    return bool(notes[_CONCEPT_NOTE, 0] == concept % _NOTED_CONCEPTS + 1)


@part_of_loop
def correct_blend(blend: Floats, notes: Singles, truth: int, working_space: Floats) -> None:
    join(blend, notes, _OPINIONS, working_space)
    reweigh(blend, notes, working_space, truth)
