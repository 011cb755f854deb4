"""The lines of Algorithm 1 that run for every record. `learner` has those that need MR."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.detectors.ddm import DRIFT, NORMAL, WARNING, update_ddm
from driftrecall.models.papers.naive_bayes.model import (
    Features,
    Models,
    classify,
    explain,
    features_of,
    learn,
    normalise,
)
from driftrecall.models.papers.naive_bayes.strategy import FIRST
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps

# The models of the learner's bank.
BASE_LEARNER = FIRST  # Learns a new concept, with all of its features.
NEW_LEARNER = FIRST + 1
CONTEXTS = FIRST + 2  # What the history has yet to be told.
MEMBERS = FIRST + 3  # From here: the recalled models, or the base learner's selected features.

STATUS = np.dtype(
    [
        ("level", np.int64),
        ("recurrent", np.bool_),
        ("epoch", np.int64),  # Of the last label's context.
        ("labelled", np.int64),
        ("trained", np.int64),
        ("classified", np.int64),  # Since the repository was last told, as is `correct`.
        ("correct", np.int64),
        ("window_size", np.int64),
        ("since_selection", np.int64),
    ]
)


class Process(NamedTuple):
    status: Fields
    detector: Fields
    weights: Floats  # Of the members. With none, the base learner classifies.
    concept: int
    stability_period: int
    selection_period: int


@compiled
def advance(models: Models, process: Process, steps: Steps, answers: Answers, first: int) -> int:
    """Take steps from `first`, and return the one after which MR is needed, or NONE at the end."""
    status = process.status[0]
    for step in range(first, len(steps.action)):
        features, label, row = features_of(steps, step), steps.label[step], steps.row[step]
        if steps.action[step] == PREDICT:  # Line 3.
            evidence = answers.evidence[steps.start[step] :]
            votes = answers.probabilities[row]
            answers.label[row] = _classify(models, process.weights, features, votes, evidence)
            answers.concept[row] = process.concept
        if steps.action[step] != LEARN:
            continue
        wrong = answers.label[row] != label
        status["labelled"] += 1
        status["classified"] += 1  # Line 4.
        status["correct"] += not wrong
        before, new_context = status["level"], status["epoch"] != steps.epoch[step]
        status["epoch"] = steps.epoch[step]
        if before != DRIFT:  # Line 5. A drift lasts until the stability period is over.
            status["level"] = update_ddm(process.detector, wrong)
        if status["level"] == NORMAL:
            entries = slice(steps.split[step], steps.start[step + 1])
            context = Features(steps.slot[entries], steps.value[entries])
            learn(models, CONTEXTS, context, FIRST, 1.0)  # Line 8.
            if not status["recurrent"]:
                learn(models, BASE_LEARNER, features, label, 1.0)  # Line 10.
                if len(process.weights):
                    learn(models, MEMBERS, _known_to(models, MEMBERS, features), label, 1.0)
                status["trained"] += 1
                status["since_selection"] += 1
            due = status["since_selection"] >= process.selection_period > 0
        else:
            learn(models, NEW_LEARNER, features, label, 1.0)  # Lines 21 and 25.
            status["trained"] += 1
            status["window_size"] += 1
            stable = status["window_size"] > process.stability_period
            due = new_context if status["level"] == WARNING else stable
        if due or status["level"] != before or process.concept == NONE:
            return step
    return NONE


@compiled
def _classify(
    models: Models, weights: Floats, features: Features, votes: Floats, evidence: Floats
) -> int:
    own = np.empty(models.classes.shape[1])
    heaviest = MEMBERS if len(weights) else BASE_LEARNER
    for member in range(max(len(weights), 1)):
        classify(models, heaviest + member, features, own)
        for label in range(len(own)):
            votes[label] += own[label] * (weights[member] if len(weights) else 1.0)
    best = normalise(votes)
    if len(evidence) and best != NONE:
        explain(models, heaviest, features, best, evidence)
    return best


@compiled
def _known_to(models: Models, model: int, features: Features) -> Features:
    slots, values, count = np.empty_like(features.slot), np.empty_like(features.value), 0
    for entry in range(len(slots)):
        slots[count], values[count] = features.slot[entry], features.value[entry]
        total = 0.0
        for label in range(models.counts.shape[2]):
            total += models.counts[model, slots[count], label]
        count += total > 0
    return Features(slots[:count], values[:count])
