"""What concepts would say now of records that have been labelled."""

from collections.abc import Iterable, Iterator

import numpy as np

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import compiled_in_place
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.detector.recent import Labelled
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.learners.concepts import (
    Concepts,
    Verdicts,
    appraise,
    blank_verdicts,
    sizes_of,
)


def hindsight(concepts: Concepts, lanes: Iterable[int], records: Labelled) -> Iterator[Floats]:
    """Each lane's probabilities, one line a record."""
    classes = sizes_of(concepts).classes
    verdicts = blank_verdicts(len(concepts.about), classes)
    for lane in lanes:
        said = np.empty((len(records.outcome), classes))
        _appraise_all(concepts, lane, records.inputs, records.shared, verdicts, said)
        yield said


@compiled_in_place
def _appraise_all(
    concepts: Concepts, lane: int, inputs: Inputs, shared: Singles, verdicts: Verdicts, said: Floats
) -> None:
    concepts, inputs = by_reference(concepts), by_reference(inputs)
    verdicts = by_reference(verdicts)
    for line in range(len(said)):
        appraise(concepts, lane, inputs, line, shared[line], verdicts)
        for label in range(said.shape[1]):
            said[line, label] = verdicts.joined[lane, label]
