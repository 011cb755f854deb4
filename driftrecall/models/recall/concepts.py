"""A concept's model: multinomial Naive Bayes, a softmax model, and the stack that joins them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Fields, Floats, Ints, Singles
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.recall.inputs import Inputs
from driftrecall.models.recall.label_history import HISTORY_OPINIONS
from driftrecall.models.recall.layout import MAX_CONTEXT_NUMBERS, VOID
from driftrecall.models.recall.sampling import reservoir_place
from driftrecall.models.recall.stacking import SQUARES, WEIGHT, join, softmax, to_opinion
from driftrecall.models.steps import NONE

# A concept's stack joins its own two opinions with those that all concepts share: the label
# history's, then the neighbours'. So a concept is judged only by what it adds to those.
BAYES, LINEAR, OWN_OPINIONS = 0, 1, 2
SHARED_OPINIONS = HISTORY_OPINIONS + 1
OPINIONS = OWN_OPINIONS + SHARED_OPINIONS
RECORDS, INPUTS = 0, 1  # The lines of `totals`.
CONTEXT_SAMPLE = 32
BY_ROW = 3  # The first arrays of `Concepts` have an axis of rows.

_SMOOTHING = 0.25
_RATE = 0.1
_MEMORY = 0.9995  # Of AdaGrad's squares, so that a concept never stops following slow drift.
_DAMPING = 0.01
_SEEN = 1e-12  # Keeps `squares` above zero for every row that a concept has learnt from.
_NEGLIGIBLE_ERROR = 0.01
_BAYES_WEIGHT = 0.7
_LINEAR_WEIGHT = 0.7
_LOG_COUNTS = np.log1p(np.arange(4096) / _SMOOTHING).astype(np.float32)

_ABOUT = np.dtype(
    [
        (name, np.int64)
        for name in ("id", "records", "rows_seen", "judged", "correct", "recalls", "used", "pinned")
    ]
)


class Concepts(NamedTuple):
    """Concepts side by side, one in each lane of the first axis."""

    counts: NDArray[np.uint32]  # [lane, row, class]
    weights: Singles  # [lane, row, class]
    squares: Singles  # [lane, row]: AdaGrad's sums of squared gradients.
    totals: Floats  # [lane, RECORDS or INPUTS, class]
    stack: Floats  # [lane, WEIGHT or SQUARES, opinion]
    context_sample: Singles  # [lane, number in the context, value]
    context_seen: Ints  # [lane, number in the context]
    about: Fields  # `id` is NONE in a free lane. `used` is the stream's label count at last use.


class Verdicts(NamedTuple):
    """What each lane makes of one record."""

    opinions: Singles  # [lane, opinion, class]
    linear: Floats  # [lane, class]: the softmax model's probabilities.
    joined: Floats  # [lane, class]: the stack's.


def blank_concepts(lanes: int, rows: int, classes: int) -> Concepts:
    concepts = Concepts(
        counts=np.zeros((lanes, rows, classes), np.uint32),
        weights=np.zeros((lanes, rows, classes), np.float32),
        squares=np.zeros((lanes, rows), np.float32),
        totals=np.zeros((lanes, 2, classes)),
        stack=np.zeros((lanes, 2, OPINIONS)),
        context_sample=np.zeros((lanes, MAX_CONTEXT_NUMBERS, CONTEXT_SAMPLE), np.float32),
        context_seen=np.zeros((lanes, MAX_CONTEXT_NUMBERS), np.int64),
        about=np.zeros(lanes, _ABOUT),
    )
    concepts.stack[:, WEIGHT, :OWN_OPINIONS] = _BAYES_WEIGHT, _LINEAR_WEIGHT
    concepts.about["id"] = NONE
    return concepts


def blank_verdicts(lanes: int, classes: int) -> Verdicts:
    opinions = np.zeros((lanes, OPINIONS, classes), np.float32)
    return Verdicts(opinions, np.zeros((lanes, classes)), np.zeros((lanes, classes)))


@part_of_loop
def log_count(count: int) -> float:
    return _LOG_COUNTS[count] if count < len(_LOG_COUNTS) else math.log1p(count / _SMOOTHING)


@part_of_loop
def log_total(concepts: Concepts, lane: int, label: int) -> float:
    """What `log_count` is measured against: their difference is log P(row | class)."""
    inputs = concepts.totals[lane, INPUTS, label]
    return math.log(inputs / _SMOOTHING + concepts.about[lane]["rows_seen"] + 1)


@part_of_loop
def appraise(
    concepts: Concepts, lane: int, inputs: Inputs, line: int, shared: Singles, verdicts: Verdicts
) -> None:
    """Fill the lane's verdict on one record."""
    counts, weights, sections = concepts.counts[lane], concepts.weights[lane], inputs.sections[line]
    rows, values = inputs.row[line], inputs.value[line]
    opinions, linear = verdicts.opinions[lane], verdicts.linear[lane]
    counted, squares, known = sections["counted"], concepts.squares[lane], 0
    # Two classes in a pass, since each sum waits for its own last addition.
    for one in range(0, len(linear), 2):
        other = min(one + 1, len(linear) - 1)
        evidence = math.log(concepts.totals[lane, RECORDS, one] + 1)
        other_evidence = math.log(concepts.totals[lane, RECORDS, other] + 1)
        score = other_score = np.float32(0)
        known = 0
        for at in range(counted):
            row, count, other_count = rows[at], counts[rows[at], one], counts[rows[at], other]
            evidence += log_count(count)
            other_evidence += log_count(other_count)
            score += weights[row, one] * values[at]
            other_score += weights[row, other] * values[at]
            # A row that this concept has never seen would only favour its rarest class.
            known += int(squares[row] > 0)
        for at in range(counted, sections["linear"]):
            score += weights[rows[at], one] * values[at]
            other_score += weights[rows[at], other] * values[at]
        linear[one], linear[other] = evidence, other_evidence
        opinions[LINEAR, one], opinions[LINEAR, other] = score, other_score
    for label in range(len(linear)):
        evidence = linear[label] - known * log_total(concepts, lane, label)
        # Features are not independent, and the root of their number undoes most of the excess.
        opinions[BAYES, label] = evidence / math.sqrt(known + 1)
        linear[label] = opinions[LINEAR, label]
        for opinion in range(SHARED_OPINIONS):
            opinions[OWN_OPINIONS + opinion, label] = shared[opinion, label]
    to_opinion(opinions[BAYES])
    to_opinion(opinions[LINEAR])
    softmax(linear)
    join(concepts.stack[lane], opinions, OPINIONS, verdicts.joined[lane])


@part_of_loop
def train(
    concepts: Concepts, lane: int, inputs: Inputs, line: int, truth: int, linear: Floats
) -> None:
    """Learn one record. `linear` is the lane's verdict on it, and is used up."""
    counts, weights, squares = concepts.counts[lane], concepts.weights[lane], concepts.squares[lane]
    rows, values, sections = inputs.row[line], inputs.value[line], inputs.sections[line]
    about = concepts.about[lane]
    about["records"] += 1
    concepts.totals[lane, RECORDS, truth] += 1
    for at in range(sections["counted"]):
        if rows[at] != VOID:
            if squares[rows[at]] == 0:
                squares[rows[at]] = _SEEN
                about["rows_seen"] += 1
            counts[rows[at], truth] += 1
            concepts.totals[lane, INPUTS, truth] += 1
    linear[truth] -= 1
    squared_error = 0.0
    for error in linear:
        squared_error += error * error / 2
    for at in range(sections["linear"] if squared_error > _NEGLIGIBLE_ERROR**2 else 0):
        row, value = rows[at], values[at]
        if row != VOID and value != 0:
            squares[row] = squares[row] * _MEMORY + squared_error * value * value + _SEEN
            step = np.float32(_RATE) * value / np.sqrt(squares[row] + np.float32(_DAMPING))
            for label in range(len(linear)):
                weights[row, label] -= step * linear[label]
    for at in range(sections["linear"], sections["context"]):
        if rows[at] != VOID:
            counts[rows[at], truth] += 1
    for at in range(sections["context"], sections["end"]):
        place = reservoir_place(concepts.context_seen[lane, rows[at]], CONTEXT_SAMPLE, 4096)
        if place < CONTEXT_SAMPLE:
            concepts.context_sample[lane, rows[at], place] = values[at]
        concepts.context_seen[lane, rows[at]] += 1


@part_of_loop
def erase(concepts: Concepts, lane: int, inputs: Inputs, line: int) -> None:
    """Blank the rows of one record. For a young concept that is far quicker than blanking all."""
    counts, weights, squares = concepts.counts[lane], concepts.weights[lane], concepts.squares[lane]
    # With the few classes innermost, the compiler would call `memset` twice for each row.
    for label in range(counts.shape[1]):
        for row in inputs.row[line, : inputs.sections[line]["context"]]:
            counts[row, label] = weights[row, label] = squares[row] = 0


@part_of_loop
def restart(concepts: Concepts, lane: int, mentor: int) -> None:
    """Finish what `erase` began. Trust in the shared opinions is taken from `mentor`."""
    concepts.about[lane]["records"] = concepts.about[lane]["rows_seen"] = 0
    for label in range(concepts.totals.shape[2]):
        concepts.totals[lane, RECORDS, label] = concepts.totals[lane, INPUTS, label] = 0
    for number in range(MAX_CONTEXT_NUMBERS):
        concepts.context_seen[lane, number] = 0
    for opinion in range(OPINIONS):
        concepts.stack[lane, WEIGHT, opinion] = concepts.stack[mentor, WEIGHT, opinion]
        concepts.stack[lane, SQUARES, opinion] = 0
    concepts.stack[lane, WEIGHT, BAYES] = _BAYES_WEIGHT
    concepts.stack[lane, WEIGHT, LINEAR] = _LINEAR_WEIGHT
