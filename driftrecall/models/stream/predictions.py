"""Writes a strategy's answers out as predictions."""

from collections.abc import Sequence
from itertools import count, islice, repeat
from typing import NamedTuple

import numpy as np

from driftrecall.models.features.columns import as_dicts
from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.messages import ClassLabel, Prediction
from driftrecall.models.steps import NONE, Answers
from driftrecall.models.stream.plan import Plan

_WORTH_COLUMNS = 16  # Fewer records are quicker row by row.


class Listing(NamedTuple):
    """The classes whose probabilities a prediction gives."""

    likeliest: int | None  # So many, likeliest first. None: all, in the order in which they came.
    also: str | None  # One more, however unlikely.
    brief: bool  # In place of those, only its own label.


def predictions(
    plan: Plan,
    answers: Answers,
    stream: str,
    labels: Sequence[ClassLabel],
    names: Sequence[str],
    origin: int,
    listing: Listing,
) -> list[Prediction]:
    """One for each of the plan's records, which are numbered from the stream's `origin`."""
    if len(answers.label) < _WORTH_COLUMNS and _is_plain(plan, listing):
        return _row_by_row(plan, answers, stream, labels, names, origin)
    rows = np.array(plan.record_rows, np.int64)
    chosen, concepts = answers.label[rows], answers.concept[rows]
    spelt = np.array([*labels, None], object)  # NONE indexes the last.
    before = len(labels) - len(plan.new_classes)  # The classes that the plan began with.
    table = answers.probabilities.take(rows, axis=0)
    if listing.brief and names:
        greatest = zip(chosen.tolist(), table.max(axis=1).tolist(), strict=True)
        probabilities = [{names[label]: probability} for label, probability in greatest]
    elif listing.likeliest and names:
        best = _likeliest(table, min(listing.likeliest, len(names)))
        lines = zip(best.tolist(), np.take_along_axis(table, best, 1).tolist(), strict=True)
        probabilities = [dict(zip(map(names.__getitem__, a), b, strict=True)) for a, b in lines]
        if listing.also in names:
            also = names.index(listing.also)
            since = plan.new_classes[also - before].predictions if also >= before else 0
            for row in range(since, len(rows)):
                probabilities[row][listing.also] = table.item(row, also)
    else:
        probabilities = as_dicts(names, table.T.tolist(), len(rows))
    made = list(
        map(
            Prediction,
            [record.id for record in plan.records],
            repeat(stream),
            spelt[chosen].tolist(),
            probabilities,
            _ids(concepts),
            count(plan.first_record - origin),
        )
    )
    # Classes that came later in the plan must not show.
    first = 0
    for known, new in enumerate(plan.new_classes, before):
        for prediction in made[first : new.predictions]:
            prediction.probabilities = dict(islice(prediction.probabilities.items(), known))
        first = new.predictions
    for at in np.flatnonzero(chosen == NONE).tolist():
        made[at].probabilities = {}
    for prediction, row in zip(made, plan.record_rows, strict=True) if plan.explanations else ():
        prediction.explanation = plan.explanations.get(row)
    if [record for record in plan.records if record.meta is not None]:
        for prediction, record in zip(made, plan.records, strict=True):
            prediction.meta = record.meta
    return made


def _ids(concepts: Ints) -> list[int | None]:
    ids: list[int | None] = concepts.tolist()
    return [None if each == NONE else each for each in ids] if NONE in concepts else ids


def _is_plain(plan: Plan, listing: Listing) -> bool:
    return not (listing.brief or listing.likeliest or plan.new_classes or plan.explanations)


def _row_by_row(
    plan: Plan,
    answers: Answers,
    stream: str,
    labels: Sequence[ClassLabel],
    names: Sequence[str],
    origin: int,
) -> list[Prediction]:
    made, number = [], plan.first_record - origin
    chosen, concepts = answers.label.tolist(), answers.concept.tolist()
    table = answers.probabilities.tolist()
    for record, row in zip(plan.records, plan.record_rows):  # noqa: B905
        concept = None if concepts[row] == NONE else concepts[row]
        if chosen[row] == NONE:
            made.append(Prediction(record.id, stream, None, {}, concept, number))
        else:
            shares = dict(zip(names, table[row]))  # noqa: B905
            made.append(Prediction(record.id, stream, labels[chosen[row]], shares, concept, number))
        made[-1].meta = record.meta
        number += 1
    return made


def _likeliest(table: Floats, count: int) -> Ints:
    """Each row's likeliest classes, in order. The older class wins a tie."""
    least = np.partition(table, -count, axis=1)[:, -count, None]
    chosen = table >= least
    for row in np.flatnonzero(chosen.sum(axis=1) > count):
        surplus = chosen[row].sum() - count
        chosen[row, np.flatnonzero(table[row] == least[row])[-surplus:]] = False
    classes = np.flatnonzero(chosen).reshape(-1, count) % table.shape[1]
    order = np.argsort(-np.take_along_axis(table, classes, 1), axis=1, kind="stable")
    return np.take_along_axis(classes, order, 1)
