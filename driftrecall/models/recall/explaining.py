"""What each feature added to the log-odds of the answer over the runner-up.

It counts the heaviest concept and the stream's forest. The short-term memory names no features.
"""

from driftrecall.models.jit.arrays import Floats
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import NUMBER_EXTRAS, Inputs, is_encoded
from driftrecall.models.recall.inputs.layout import VOID, Layout, features_of
from driftrecall.models.recall.learners.blend import FOREST, weight_of_learner
from driftrecall.models.recall.learners.concepts import OWN_OPINIONS
from driftrecall.models.recall.learners.registry import BAYES, TREES, explain_each
from driftrecall.models.recall.learners.stacking import WEIGHT
from driftrecall.models.recall.learners.trees import MAX_CLASSES, trace
from driftrecall.models.recall.memory import Memory, Scratch
from driftrecall.models.steps import NONE, Answers, Steps


@part_on_demand
def weigh_inputs(
    memory: Memory, scratch: Scratch, lane: int, probabilities: Floats, blend: bool
) -> None:
    """Fill `scratch.odds` for the likeliest class against the next."""
    concepts, inputs, odds = memory.concepts, scratch.inputs, scratch.odds
    chosen = other = NONE
    for label in range(len(probabilities)):
        if chosen == NONE or probabilities[label] > probabilities[chosen]:
            chosen, other = label, chosen
        elif other == NONE or probabilities[label] > probabilities[other]:
            other = label
    linear = inputs.sections[0]["linear"]
    width = linear + memory.layout.used[0]["columns"]
    for line in range(len(odds)):
        for at in range(width):
            odds[line, at] = 0
    if other == NONE:
        return
    explain_each(concepts.models, lane, inputs, (chosen, other), odds)
    trace(memory.forest, 0, inputs.columns[0], (chosen, other), odds[OWN_OPINIONS, linear:])
    for line in range(len(odds)):
        if line in (TREES, OWN_OPINIONS) and len(probabilities) > MAX_CLASSES:
            weight = 0.0
        elif not blend:
            weight = 1.0 if line == BAYES else 0.0
        elif line < OWN_OPINIONS:
            weight = weight_of_learner(memory.blend, line, concepts.stack[lane, WEIGHT, line])
        else:
            weight = memory.blend.weights[FOREST]
        for at in range(width):
            odds[line, at] *= weight


@part_on_demand
def credit_features(
    layout: Layout, steps: Steps, step: int, inputs: Inputs, odds: Floats, answers: Answers
) -> None:
    """Gives each feature the odds of its inputs, in the order in which `encode` wrote them."""
    at, extra, linear = 0, inputs.sections[0]["counted"] + 1, inputs.sections[0]["linear"]
    for entry in features_of(steps, step):
        place = layout.place[steps.slot[entry]]
        if place["row"] != VOID and place["column"] != NONE:
            answers.evidence[entry] += _total(odds, linear + place["column"], 1)
        if is_encoded(place, steps.value[entry]):
            extras = 0 if place["profile"] == NONE else NUMBER_EXTRAS
            answers.evidence[entry] += _total(odds, at, 1) + _total(odds, extra, extras)
            at, extra = at + 1, extra + extras


@part_of_loop
def _total(odds: Floats, first: int, count: int) -> float:
    total = 0.0
    for line in range(len(odds)):
        for at in range(first, first + count):
            total += odds[line, at]
    return total
