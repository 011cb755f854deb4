"""Training and asking one model of a bank.

A word or a tag is a binary attribute, whose absence is evidence too. A categorical field is one
attribute, and a number is normal within each class. Counts have add-one smoothing. A model's
feature space is what it has learnt from: it ignores all else in a record.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Fields, Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.naive_bayes.absence import log_absence, move_word
from driftrecall.models.papers.naive_bayes.gaussian import add_log_densities, observe
from driftrecall.models.steps import CATEGORY, NONE, NUMBER, Steps

BINARY = 0  # The field that all words and tags share.

CLASS = np.dtype([("records", np.float64), ("log_absence", np.float64), ("tallies", np.int64)])


class Models(NamedTuple):
    kind: Bytes  # [slot]
    field: Ints  # [slot]
    classes: Fields  # [model, class] of CLASS.
    counts: Floats  # [model, slot, class]: the records that had the feature.
    moments: Fields  # [model, field, class] of MOMENTS. A categorical field uses only the count.
    values: Ints  # [model, field]: how many of the field's slots the model knows.
    tallies: Fields  # [model, class, tally] of TALLY.


class Features(NamedTuple):
    """One record."""

    slot: Ints
    value: Floats


@compiled
def features_of(steps: Steps, step: int) -> Features:
    first, stop = steps.start[step], steps.split[step]
    return Features(steps.slot[first:stop], steps.value[first:stop])


@compiled
def learn(models: Models, model: int, features: Features, label: int, weight: float) -> None:
    """The weight is a whole number of records. A negative one takes a record back."""
    counts, own = models.counts[model], models.classes[model, label]
    tallies = models.tallies[model, label]
    for entry in range(len(features.slot)):
        slot = features.slot[entry]
        field, old, total = models.field[slot], counts[slot, label], 0.0
        for other in range(counts.shape[1]):
            total += counts[slot, other]
        models.values[model, field] += int(total + weight > 0) - int(total > 0)
        counts[slot, label] = old + weight
        if field == BINARY:
            own["tallies"] = move_word(tallies, own["tallies"], old, old + weight)
        elif models.kind[slot] == CATEGORY:
            models.moments[model, field, label]["count"] += weight
        else:
            observe(models.moments[model, field, label], features.value[entry], weight)
    own["records"] += weight
    own["log_absence"] = log_absence(tallies, own["tallies"], own["records"])


@compiled
def retract(models: Models, model: int, features: Features, label: int) -> None:
    """Take a record back, but for features that were evicted and have lost its count."""
    slots, values, count = features.slot.copy(), features.value.copy(), 0
    for entry in range(len(slots)):
        if models.counts[model, slots[entry], label] > 0:
            slots[count], values[count] = slots[entry], values[entry]
            count += 1
    learn(models, model, Features(slots[:count], values[:count]), label, -1.0)


@compiled
def classify(models: Models, model: int, features: Features, probabilities: Floats) -> int:
    """The likeliest class, or NONE from an empty model. Fills in each class's probability."""
    classes, words = models.classes[model], models.values[model, BINARY]
    for label in range(len(classes)):
        records = classes[label]["records"]
        no_word = classes[label]["log_absence"] + words * math.log((records + 1) / (records + 2))
        probabilities[label] = math.log(records) + no_word if records else -math.inf
    _add_present_features(models, model, features, probabilities)
    top = -math.inf
    for label in range(len(classes)):
        top = max(top, probabilities[label])
    for label in range(len(classes)):
        known = classes[label]["records"] > 0
        probabilities[label] = math.exp(probabilities[label] - top) if known else 0.0
    return normalise(probabilities[: len(classes)])


@compiled
def normalise(votes: Floats) -> int:
    """Scale votes to sum to one, and return the first of the greatest, or NONE if all are zero."""
    total, best = 0.0, 0
    for label in range(len(votes)):
        total += votes[label]
    if total == 0:
        return NONE
    for label in range(len(votes)):
        votes[label] /= total
        if votes[label] > votes[best]:
            best = label
    return best


@compiled
def explain(models: Models, model: int, features: Features, label: int, evidence: Floats) -> None:
    """For each feature, its log likelihood ratio of `label` to the mean of the other classes."""
    classes = models.classes[model]
    scores = np.empty(len(classes))
    for entry in range(len(features.slot)):
        scores.fill(0.0)
        alone = Features(features.slot[entry : entry + 1], features.value[entry : entry + 1])
        _add_present_features(models, model, alone, scores)
        lead, rivals = 0.0, 0
        for other in range(len(classes)):
            if other != label and classes[other]["records"] > 0:
                lead += scores[label] - scores[other]
                rivals += 1
        evidence[entry] = lead / max(rivals, 1)


@compiled
def clear(models: Models, model: int) -> None:
    for label in range(models.classes.shape[1]):
        own = models.classes[model, label]
        own["records"], own["log_absence"], own["tallies"] = 0.0, 0.0, 0
        for field in range(models.values.shape[1]):
            moments = models.moments[model, field, label]
            moments["count"] = moments["mean"] = moments["squares"] = 0.0
            moments["aside"] = moments["aside_count"] = 0.0
    models.counts[model].fill(0.0)
    models.values[model].fill(0)


@compiled
def fill(models: Models, model: int, records: Floats, slots: Ints, counts: Floats) -> None:
    """Give a cleared model its counts, and work out all that follows from them."""
    for row in range(len(slots)):
        models.values[model, models.field[slots[row]]] += 1
    for label in range(len(records)):
        own, tallies = models.classes[model, label], models.tallies[model, label]
        for row in range(len(slots)):
            slot, count = slots[row], counts[row, label]
            models.counts[model, slot, label] = count
            if models.field[slot] == BINARY:
                own["tallies"] = move_word(tallies, own["tallies"], 0.0, count)
            elif models.kind[slot] == CATEGORY:
                models.moments[model, models.field[slot], label]["count"] += count
        own["records"] = records[label]
        own["log_absence"] = log_absence(tallies, own["tallies"], own["records"])


@compiled
def _add_present_features(models: Models, model: int, features: Features, scores: Floats) -> None:
    counts, classes, moments = models.counts[model], models.classes[model], models.moments[model]
    for entry in range(len(features.slot)):
        slot = features.slot[entry]
        field, total = models.field[slot], 0.0
        for label in range(len(classes)):
            total += counts[slot, label]
        if total == 0:
            continue
        if models.kind[slot] == NUMBER:
            add_log_densities(moments[field], features.value[entry], scores)
            continue
        for label in range(len(classes)):
            count = counts[slot, label]
            if field == BINARY:  # Its absence has been counted, and is divided out again.
                against = classes[label]["records"] - count + 1
            else:
                against = moments[field, label]["count"] + models.values[model, field]
            scores[label] += math.log((count + 1) / against)
