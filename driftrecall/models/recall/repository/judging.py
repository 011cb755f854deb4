"""Tries concepts on the latest labelled records, to recall one or to find look-alikes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.recall.detector.evidence import log_likelihood
from driftrecall.models.recall.detector.hindsight import hindsight
from driftrecall.models.recall.detector.recent import Labelled
from driftrecall.models.recall.inputs.encoding import standalone
from driftrecall.models.recall.learners.concepts import Concepts
from driftrecall.models.recall.repository.stored import Stored, side_by_side

# Conceptual equivalence (MReC-DFS, equation 3) counts +1 where two models agree and -1 where not.
_EQUIVALENCE = 0.8
# Agreement alone would merge any two concepts that mostly predict one common class.
_TOLERATED_LOSS = 0.02  # Nats a record.


class Sample(NamedTuple):
    """Labelled records that stand alone: their inputs are indexes into `rows`."""

    rows: Ints
    records: Labelled
    classes: int


class Fit(NamedTuple):
    """One value a concept, against what the learner made of the same records."""

    gain: Floats  # In log-likelihood.
    equivalent: list[bool]


def sample_of(records: Labelled, classes: int) -> Sample:
    rows, inputs = standalone(records.inputs)
    return Sample(rows, records._replace(inputs=inputs), classes)


def fit_stored(concepts: Sequence[Stored], sample: Sample) -> Fit:
    lanes = side_by_side(concepts, sample.rows, sample.classes)
    return fit(lanes, range(len(concepts)), sample.records)


def fit(concepts: Concepts, lanes: Sequence[int], records: Labelled) -> Fit:
    outcome, count = records.outcome, len(records.outcome)
    gain, agreed = np.empty(len(lanes)), np.empty(len(lanes))
    for at, said in enumerate(hindsight(concepts, lanes, records)):
        gain[at] = log_likelihood(said, outcome["label"])
        agreed[at] = np.count_nonzero(said.argmax(axis=1) == outcome["predicted"])
    gain -= outcome["log_likelihood"].sum()
    equivalent = (2 * agreed / count - 1 >= _EQUIVALENCE) & (gain > -_TOLERATED_LOSS * count)
    return Fit(gain, equivalent.tolist())
