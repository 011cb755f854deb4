"""Keeps a record's notes small, however many classes there are, since they wait for its label.

With many classes, the likeliest keep a column each, and the rest share one that holds their mean.
The blend then learns as if the rest were one class. A last line, the key, gives each column's
class less the column. For the rest, it gives the nats by which they outweigh their mean.
"""

import math

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.learners.blend import NOTES, Blend

REST = 32  # Their column. With no more classes than this, each has its own, and the key is zeros.
KEY = NOTES
NOTE_LINES, NOTE_COLUMNS = KEY + 1, REST + 1

_LEAST_SHARE = 1e-100  # So that the rest always have a mean.


@part_on_demand
def condense(
    blend: Blend, whole: Singles, opinions: int, said: Floats, notes: Singles, spare: Floats
) -> None:
    """From notes with a column for each class, of which the blend has made `said`."""
    key, totals, mass = notes[KEY], spare[0], 0.0
    _rank(said, key)
    best, last = int(key[0]), int(key[REST - 1])
    for opinion in range(opinions):
        totals[opinion] = 0
    for label in range(len(said)):
        if said[label] < said[last] or (said[label] == said[last] and label > last):
            share = said[label] + _LEAST_SHARE
            mass += share
            for opinion in range(opinions):
                totals[opinion] += share * whole[opinion, label]
    excess = math.log(mass / said[best])
    for opinion in range(opinions):
        for column in range(REST):
            notes[opinion, column] = whole[opinion, int(key[column])]
        notes[opinion, REST] = totals[opinion] / mass
        excess += blend.weights[opinion] * (notes[opinion, 0] - notes[opinion, REST])
    for column in range(REST):
        key[column] -= column
    key[REST] = excess


@part_of_loop
def column_of(notes: Singles, label: int) -> int:
    for column in range(REST):
        if notes[KEY, column] == label - column:
            return column
    return REST


@part_on_demand
def weigh_rest(notes: Singles, said: Floats) -> None:
    """`said` is by column, and has taken the rest for a single class."""
    total = 0.0
    said[REST] *= math.exp(notes[KEY, REST])
    for column in range(NOTE_COLUMNS):
        total += said[column]
    for column in range(NOTE_COLUMNS):
        said[column] /= total


@part_of_loop
def _rank(said: Floats, likeliest: Singles) -> None:
    """The older class wins a tie."""
    bound = -1.0
    for label in range(len(said)):
        if label < REST or said[label] > bound:
            place = min(label, REST - 1)
            while place and said[int(likeliest[place - 1])] < said[label]:
                likeliest[place] = likeliest[place - 1]
                place -= 1
            likeliest[place] = label
            bound = said[int(likeliest[min(label, REST - 1)])]
