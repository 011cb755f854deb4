"""What each feature added to the heaviest concept's log-odds of the answer over the runner-up."""

import math

from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.recall.concepts import BAYES, LINEAR, Concepts, log_count, log_total
from driftrecall.models.recall.inputs import Inputs
from driftrecall.models.recall.layout import VOID, Layout, features_of
from driftrecall.models.recall.stacking import WEIGHT
from driftrecall.models.steps import NONE, Answers, Steps


@part_of_loop
def explain(
    concepts: Concepts,
    layout: Layout,
    lane: int,
    steps: Steps,
    step: int,
    inputs: Inputs,
    answers: Answers,
    blend: bool,
) -> None:
    """Walks the inputs in the order in which `encode` wrote them."""
    rows, values = inputs.row[0], inputs.value[0]
    counts, weights, squares = concepts.counts[lane], concepts.weights[lane], concepts.squares[lane]
    chosen, other = answers.label[steps.row[step]], NONE
    probabilities = answers.probabilities[steps.row[step]]
    for label in range(counts.shape[1]):
        if label != chosen and (other == NONE or probabilities[label] > probabilities[other]):
            other = label
    if other == NONE:
        return
    counted, known = inputs.sections[0]["counted"], 0
    for at in range(counted):
        known += int(squares[rows[at]] > 0)
    bayes_weight = (concepts.stack[lane, WEIGHT, BAYES] if blend else 1.0) / math.sqrt(known + 1)
    linear_weight = concepts.stack[lane, WEIGHT, LINEAR] if blend else 0.0
    imbalance = log_total(concepts, lane, chosen) - log_total(concepts, lane, other)
    at, linear = 0, counted + 1
    for entry in features_of(steps, step):
        place = layout.place[steps.slot[entry]]
        if place["row"] == VOID or (steps.value[entry] == 0 and place["profile"] == NONE):
            continue
        row = rows[at]
        odds = log_count(counts[row, chosen]) - log_count(counts[row, other]) - imbalance
        score = (weights[row, chosen] - weights[row, other]) * values[at]
        for _ in range(0 if place["profile"] == NONE else 4):
            score += (weights[rows[linear], chosen] - weights[rows[linear], other]) * values[linear]
            linear += 1
        evidence = linear_weight * score
        answers.evidence[entry] = evidence + (bayes_weight * odds if squares[row] > 0 else 0.0)
        at += 1
