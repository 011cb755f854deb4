"""P(concept | context): Naive Bayes over the contexts in which each concept was learnt."""

import math

from driftrecall.models.jit.arrays import Floats
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.learners.concepts import CONTEXT_SAMPLE, Concepts
from driftrecall.models.recall.learners.pairs import count_of, has_pairs
from driftrecall.models.recall.learners.stacking import best_of, softmax
from driftrecall.models.steps import NONE

# Added to both what a concept has seen of a value and what chance would give it, so that a rare
# value says nothing.
_DOUBT = 2.0
_NEAREST = 3  # One or two near values may be strays.
_REACH_BY_CHANCE = 2.0  # Two samples of one distribution often differ this much in reach.
_MOST_ODDS = 50.0  # That one number can give.
_DECISIVE_ODDS = 4.0  # Over the leader. Noise seldom gives as much.


@compiled_in_place
def suggest_over_first(concepts: Concepts, inputs: Inputs, shares: Floats) -> int:
    """`suggest`, for a caller outside the loops whose leader is in the first lane."""
    return suggest(by_reference(concepts), by_reference(inputs), 0, shares)


@part_of_loop
def suggest(concepts: Concepts, inputs: Inputs, leader: int, shares: Floats) -> int:
    """Fill `shares` by lane. Returns the lane that the context clearly prefers, else `leader`."""
    sections, records = inputs.sections[0], 0
    for lane in range(len(shares)):
        held = concepts.about[lane]["id"] != NONE
        shares[lane] = 0.0 if held else -math.inf
        records += concepts.about[lane]["records"] * int(held)
    for row in inputs.row[0, sections["linear"] : sections["context"]]:
        everywhere = 0
        for lane in range(len(shares)):
            everywhere += _times_seen(concepts, lane, row)
        for lane in range(len(shares)):
            by_chance = everywhere * concepts.about[lane]["records"] / max(records, 1)
            shares[lane] += math.log(
                (_times_seen(concepts, lane, row) + _DOUBT) / (by_chance + _DOUBT)
            )
    for at in range(sections["context"], sections["end"]):
        _weigh_number(concepts, inputs.row[0, at], inputs.value[0, at], shares)
    softmax(shares)
    best = best_of(shares)
    return best if shares[best] > _DECISIVE_ODDS * shares[leader] else leader


@part_of_loop
def _times_seen(concepts: Concepts, lane: int, row: int) -> int:
    times = 0
    if concepts.about[lane]["id"] != NONE:
        for count in concepts.models.bayes.counts[lane, row]:
            times += int(count)
        if has_pairs(concepts.models.pairs):
            times += count_of(concepts.models.pairs, lane, row)
    return times


@part_on_demand
def _weigh_number(concepts: Concepts, number: int, value: float, shares: Floats) -> None:
    """A nearest-neighbour density, which needs no scale and allows several modes."""
    nearest, farthest = math.inf, 0.0
    for lane in range(len(shares)):
        reach = _reach(concepts, lane, number, value)
        if reach >= 0:
            nearest, farthest = min(nearest, reach), max(farthest, reach)
    if farthest > 0:
        near_enough = max(_REACH_BY_CHANCE * nearest, farthest / _MOST_ODDS)
        for lane in range(len(shares)):
            reach = _reach(concepts, lane, number, value)
            shares[lane] -= math.log(max(reach if reach >= 0 else farthest, near_enough))


@part_of_loop
def _reach(concepts: Concepts, lane: int, number: int, value: float) -> float:
    """The distance to the third nearest of the lane's sample, or -1 if it has too few."""
    size = min(concepts.context_seen[lane, number], CONTEXT_SAMPLE)
    if size < _NEAREST or concepts.about[lane]["id"] == NONE:
        return -1.0
    first = second = third = math.inf
    for other in concepts.context_sample[lane, number, :size]:
        distance = abs(float(other) - float(value))
        third = min(third, max(second, distance))
        second = min(second, max(first, distance))
        first = min(first, distance)
    return third
