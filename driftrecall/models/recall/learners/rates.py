"""What is happening lately: how common each class is, in all and for each category's value.

Counts fade with the stream's records, so they say less the longer no label has come. They pass for
no concept: a storm that delays one airport's flights for a day moves only them.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints, Singles, arrays_of, compacted, resized
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.layout import features_of, slot_of
from driftrecall.models.recall.learners.shortlists import Shifts, make_place, place_of, places_for
from driftrecall.models.steps import CATEGORY, NONE, Steps

# The records over which a count fades to 1/e. Each is set against the next, and the last stands
# for what is usual.
_SPANS = np.array([128.0, 2048.0, 32768.0])
_RECENT_SPANS = len(_SPANS) - 1
RATE_OPINIONS = 2 * _RECENT_SPANS  # For each, one of the stream and one of the record's values.
_PRIOR = 8.0  # Labels' worth of belief that a rate is the same as the wider one.
_FLOOR = 0.01  # Added to each share, so that a rare class's swings do not drown the others.
_MOST_VALUES = 128  # Read from one record. Their product then stays within a float.
_STREAM = 0  # Its line. A slot's is one more than the slot.


class Rates(NamedTuple):
    overall: Singles  # [span, class]: the stream's counts. Its line in the next two stays empty.
    counts: Singles  # [line, span, place], as `shortlists` has them.
    shifts: Shifts  # [line, place]
    learnt: Singles  # [line]: labels of any class, over the longest span.
    clock: Ints  # [line]: when it last faded.


def no_rates() -> Rates:
    return Rates(
        np.zeros((len(_SPANS), 0), np.float32),
        np.zeros((0, len(_SPANS), 0), np.float32),
        np.zeros((0, 0), np.int16),
        np.zeros(0, np.float32),
        np.zeros(0, np.int64),
    )


def space_for_rates(classes: int) -> Floats:
    return np.zeros((len(_SPANS) + 2, classes))


def rates_with_room(rates: Rates, slots: int, classes: int) -> Rates:
    lines, places = 1 + slots, places_for(classes, rates.shifts)
    return Rates(
        resized(rates.overall, len(_SPANS), classes),
        resized(rates.counts, lines, len(_SPANS), places),
        resized(rates.shifts, lines, places),
        resized(rates.learnt, lines),
        resized(rates.clock, lines),
    )


def keep_rates(rates: Rates, slots: Ints) -> Rates:
    if not has_rates(rates):
        return rates
    lines = np.concatenate(([_STREAM], 1 + slots))
    return Rates._make([rates.overall, *(compacted(each, lines) for each in arrays_of(rates)[1:])])


@small_part
def has_rates(rates: Rates) -> bool:
    """Plain text has none."""
    return len(rates.clock) > 0


@part_on_demand
def note_rates(rates: Rates, steps: Steps, step: int, is_news: bool, is_learnt: bool) -> None:
    """Only if the stream `has_rates`.

    A label is news when it arrives. Where records wait for a default, it is learnt later.
    """
    now, truth = steps.clock[step], steps.label[step]
    _note(rates, _STREAM, rates.overall, now, truth if is_news else NONE, is_learnt)
    for entry in features_of(steps, step):
        if steps.kind[slot_of(steps, entry)] == CATEGORY:
            line = 1 + steps.slot[entry]
            place = _place_in(rates, line, truth) if is_news else NONE
            _note(rates, line, rates.counts[line], now, place, is_learnt)


@part_on_demand
def give_rates(
    rates: Rates, steps: Steps, step: int, of_records: bool, opinions: Singles, shares: Floats
) -> None:
    """Each opinion is the logarithm of how much commoner each class is than in a wider view.

    With `of_records`, most records get no label of their own, so a rate is of all records.
    `shares` is from `space_for_rates`.
    """
    now, classes = steps.clock[step], shares.shape[1]
    product, counts = shares[len(_SPANS)], shares[len(_SPANS) + 1]
    for span in range(len(_SPANS) - 1, -1, -1):
        fade = math.exp((rates.clock[_STREAM] - now) / _SPANS[span])
        records = -_SPANS[span] * math.expm1(-now / _SPANS[span])
        total = records if of_records else fade * _total(rates.overall[span])
        for label in range(classes):
            wider = shares[span + 1, label] if span < _RECENT_SPANS else 0.0
            count = fade * rates.overall[span, label]
            shares[span, label] = (count + _PRIOR * wider) / (total + _PRIOR)
            if span < _RECENT_SPANS:
                opinions[span, label] = math.log((shares[span, label] + _FLOOR) / (wider + _FLOOR))
    for span in range(_RECENT_SPANS):
        records, values = -_SPANS[span] * math.expm1(-now / _SPANS[span]), 0
        for label in range(classes):
            product[label], counts[label] = 1.0, 0.0
        for entry in features_of(steps, step):
            if steps.kind[slot_of(steps, entry)] != CATEGORY or values == _MOST_VALUES:
                continue
            line, values = 1 + steps.slot[entry], values + 1
            fade = math.exp((rates.clock[line] - now) / _SPANS[span])
            total = fade * _total(rates.counts[line, span])
            if of_records:
                total = max(total, records * rates.learnt[line] / (rates.learnt[_STREAM] + 1))
            for place in range(rates.shifts.shape[1]):
                counts[place + rates.shifts[line, place]] = rates.counts[line, span, place]
            for label in range(classes):
                usual = shares[span, label]
                own = (fade * counts[label] + _PRIOR * usual) / (total + _PRIOR)
                product[label] *= (own + _FLOOR) / (usual + _FLOOR)
                counts[label] = 0
        for label in range(classes):
            # Values overlap in what they say, as the features of Naive Bayes do.
            opinions[_RECENT_SPANS + span, label] = math.log(product[label]) / math.sqrt(values + 1)


@part_of_loop
def _place_in(rates: Rates, line: int, label: int) -> int:
    """It takes the place of the class that has lately been rarest, if it has none."""
    place = place_of(rates.shifts[line], label)
    if place == NONE:
        place = make_place(rates.shifts[line], rates.counts[line, _RECENT_SPANS - 1], label)
        for span in range(len(_SPANS)):
            rates.counts[line, span, place] = 0
    return place


@part_of_loop
def _note(rates: Rates, line: int, counts: Singles, now: int, news: int, is_learnt: bool) -> None:
    """`counts` are the line's, and `news` is the place among them that gains a label, or NONE."""
    fade, idle = 1.0, now - rates.clock[line]
    for span in range(len(_SPANS)):
        fade = math.exp(-idle / _SPANS[span]) if idle else 1.0
        for place in range(counts.shape[1]):
            count = fade * counts[span, place] + int(place == news)
            counts[span, place] = count if count > 1e-20 else 0  # Subnormals are slow.
    rates.learnt[line] = fade * rates.learnt[line] + int(is_learnt)
    rates.clock[line] = now


@part_of_loop
def _total(counts: Singles) -> float:
    total = 0.0
    for place in range(len(counts)):
        total += counts[place]
    return total
