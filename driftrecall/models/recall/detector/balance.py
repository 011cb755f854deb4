"""Tells a change in how common the classes are from a change in what they mean."""

import math

import numpy as np

from driftrecall.models.jit.arrays import Floats
from driftrecall.models.jit.compiled import compiled_in_place
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.detector.evidence import likelihood
from driftrecall.models.recall.detector.recent import Labelled
from driftrecall.models.recall.learners.bayes import records_by_class
from driftrecall.models.recall.learners.concepts import (
    Concepts,
    Verdicts,
    appraise,
)


def gain_by_balance(concepts: Concepts, lane: int, records: Labelled, verdicts: Verdicts) -> float:
    """The nats that a concept would have gained on some records by knowing their balance.

    If nothing else has changed, Bayes's rule says how: scale each class's probability by how much
    commoner the class has become.
    """
    usual = records_by_class(concepts.models.bayes, lane) + 1
    usual /= usual.sum()
    counts = np.bincount(records.outcome["label"], minlength=len(usual))
    return _gain(concepts, lane, records, verdicts, (counts + usual) / usual)


@compiled_in_place
def _gain(
    concepts: Concepts, lane: int, records: Labelled, verdicts: Verdicts, scale: Floats
) -> float:
    concepts, records = by_reference(concepts), by_reference(records)
    verdicts = by_reference(verdicts)
    gain, probabilities = 0.0, verdicts.joined[lane]
    for line in range(len(records.outcome)):
        outcome, total = records.outcome[line], 0.0
        appraise(concepts, lane, records.inputs, line, records.shared[line], verdicts)
        gain -= math.log(likelihood(probabilities, outcome["label"]))
        for label in range(len(probabilities)):
            probabilities[label] *= scale[label]
            total += probabilities[label]
        for label in range(len(probabilities)):
            probabilities[label] /= total
        gain += math.log(likelihood(probabilities, outcome["label"]))
    return gain
