"""Writes a strategy's answers out as predictions."""

from collections.abc import Sequence
from itertools import count, islice, repeat

import numpy as np

from driftrecall.models.features.columns import as_dicts
from driftrecall.models.messages import ClassLabel, Prediction
from driftrecall.models.steps import NONE, Answers
from driftrecall.models.stream.plan import Plan

_WORTH_COLUMNS = 16  # Fewer records are quicker row by row.


def predictions(
    plan: Plan,
    answers: Answers,
    stream: str,
    labels: Sequence[ClassLabel],
    names: Sequence[str],
    origin: int,
    brief: bool,
) -> list[Prediction]:
    """One for each of the plan's records, which are numbered from the stream's `origin`."""
    rows = np.array(plan.record_rows, np.int64)
    chosen, concepts = answers.label[rows].tolist(), answers.concept[rows].tolist()
    spelt = [*labels, None]  # NONE indexes the last.
    table = answers.probabilities.take(rows, axis=0)
    if brief and names:
        greatest = zip(chosen, table.max(axis=1).tolist(), strict=True)
        probabilities = [{names[label]: probability} for label, probability in greatest]
    elif len(rows) < _WORTH_COLUMNS:
        probabilities = [dict(zip(names, row, strict=True)) for row in table.tolist()]
    else:
        probabilities = as_dicts(names, table.T.tolist(), len(rows))
    made = list(
        map(
            Prediction,
            [record.id for record in plan.records],
            repeat(stream),
            map(spelt.__getitem__, chosen),
            probabilities,
            [None if each == NONE else each for each in concepts] if NONE in concepts else concepts,
            count(plan.first_record - origin),
        )
    )
    # Classes that came later in the plan must not show.
    first = 0
    for known, new in enumerate(plan.new_classes, len(labels) - len(plan.new_classes)):
        for prediction in made[first : new.predictions]:
            prediction.probabilities = dict(islice(prediction.probabilities.items(), known))
        first = new.predictions
    for prediction in made if NONE in chosen else ():
        if prediction.label is None:
            prediction.probabilities = {}
    for prediction, row in zip(made, plan.record_rows, strict=True) if plan.explanations else ():
        prediction.explanation = plan.explanations.get(row)
    return made
