"""Joins several opinions of a record by a weighted sum of their log-probabilities.

An opinion is a score for each class, shifted so that the best is `SPAN` and cut off at zero. No
part can then veto a class, and a class that is newer than an opinion gets its lowest score.
"""

import math

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part

SPAN = 10.0  # Nats: no part is believed beyond odds of about 20,000 to 1.
WEIGHT, SQUARES = 0, 1  # The two lines of a stack, which has a column for each opinion.

_RATE = 0.1  # A weight can cross from 0 to 1 within a few dozen labels.
_MEMORY = 0.999  # Of AdaGrad's squares, so that the weights never stop following.
_DAMPING = 1.0  # Keeps the first steps small where the gradient is.


@part_of_loop
def to_opinion(scores: Singles) -> None:
    shift = SPAN - scores[best_of(scores)]
    for label in range(len(scores)):
        scores[label] = max(scores[label] + shift, 0.0)


@small_part
def best_of(scores: Floats | Singles) -> int:
    """The first of the greatest."""
    best = 0
    for index in range(1, len(scores)):
        if scores[index] > scores[best]:
            best = index
    return best


@part_of_loop
def softmax(scores: Floats) -> None:
    top, total = scores[best_of(scores)], 0.0
    for label in range(len(scores)):
        scores[label] = math.exp(scores[label] - top)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total


@part_of_loop
def join(stack: Floats, opinions: Singles, count: int, probabilities: Floats) -> None:
    """The probabilities that the first `count` opinions give."""
    for label in range(len(probabilities)):
        score = 0.0
        for part in range(count):
            score += stack[WEIGHT, part] * opinions[part, label]
        probabilities[label] = score
    softmax(probabilities)


@part_of_loop
def reweigh(stack: Floats, opinions: Singles, probabilities: Floats, truth: int) -> None:
    """One AdaGrad step on the log loss of `probabilities`, which `join` gave."""
    for part in range(stack.shape[1]):
        gradient = float(opinions[part, truth])
        for label in range(len(probabilities)):
            gradient -= probabilities[label] * opinions[part, label]
        stack[SQUARES, part] = squares = stack[SQUARES, part] * _MEMORY + gradient * gradient
        stack[WEIGHT, part] += _RATE * gradient / math.sqrt(squares + _DAMPING)
