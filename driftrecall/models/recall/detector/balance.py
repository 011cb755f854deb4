"""Tells a change in how common the classes are from a change in what they mean."""

import numpy as np

from driftrecall.models.recall.detector.evidence import log_likelihood
from driftrecall.models.recall.detector.hindsight import hindsight
from driftrecall.models.recall.detector.recent import Labelled
from driftrecall.models.recall.learners.bayes import records_by_class
from driftrecall.models.recall.learners.concepts import Concepts


def gain_by_balance(concepts: Concepts, lane: int, records: Labelled) -> float:
    """The nats that a concept would have gained on some records by knowing their balance.

    If nothing else has changed, Bayes's rule says how: scale each class's probability by how much
    commoner the class has become.
    """
    usual = records_by_class(concepts.models.bayes, lane) + 1
    usual /= usual.sum()
    truths, (said,) = records.outcome["label"], hindsight(concepts, [lane], records)
    scaled = said * ((np.bincount(truths, minlength=len(usual)) + usual) / usual)
    scaled /= scaled.sum(axis=1, keepdims=True)
    return log_likelihood(scaled, truths) - log_likelihood(said, truths)
