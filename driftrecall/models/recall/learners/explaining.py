"""What each feature added to one concept's log-odds of the answer over the runner-up."""

from driftrecall.models.jit.arrays import Floats
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.recall.inputs.encoding import NUMBER_EXTRAS, Inputs, is_encoded
from driftrecall.models.recall.inputs.layout import Layout, features_of
from driftrecall.models.recall.learners.concepts import OWN_OPINIONS, Concepts
from driftrecall.models.recall.learners.registry import BAYES, explain_each
from driftrecall.models.recall.learners.stacking import WEIGHT
from driftrecall.models.steps import NONE, Answers, Steps


@part_of_loop
def weigh_inputs(
    concepts: Concepts, lane: int, inputs: Inputs, probabilities: Floats, blend: bool, odds: Floats
) -> None:
    """Fill `odds`, by learner and input, for the likeliest class against the next."""
    chosen = other = NONE
    for label in range(len(probabilities)):
        if chosen == NONE or probabilities[label] > probabilities[chosen]:
            chosen, other = label, chosen
        elif other == NONE or probabilities[label] > probabilities[other]:
            other = label
    width = inputs.sections[0]["linear"]
    for learner in range(OWN_OPINIONS):
        for at in range(width):
            odds[learner, at] = 0
    if other != NONE:
        explain_each(concepts.models, lane, inputs, (chosen, other), odds)
    for learner in range(OWN_OPINIONS):
        weight = concepts.stack[lane, WEIGHT, learner] if blend else int(learner == BAYES)
        for at in range(width):
            odds[learner, at] *= weight


@part_of_loop
def credit_features(
    layout: Layout, steps: Steps, step: int, inputs: Inputs, odds: Floats, answers: Answers
) -> None:
    """Gives each feature the odds of its inputs, in the order in which `encode` wrote them."""
    at, extra = 0, inputs.sections[0]["counted"] + 1
    for entry in features_of(steps, step):
        place = layout.place[steps.slot[entry]]
        if is_encoded(place, steps.value[entry]):
            extras = 0 if place["profile"] == NONE else NUMBER_EXTRAS
            for learner in range(OWN_OPINIONS):
                answers.evidence[entry] += odds[learner, at]
                for offset in range(extras):
                    answers.evidence[entry] += odds[learner, extra + offset]
            at, extra = at + 1, extra + extras
