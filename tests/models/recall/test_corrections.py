"""Corrections, and labels of one class only."""

import random

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream
from tests.models.recall.test_memory import PERIOD, story
from tests.streams import accuracy


def text(rng, label):
    return {"text": f"about{label}{rng.randrange(5)} filler{rng.randrange(20)}"}


def table(rng, label):
    return {"features": {"x": rng.gauss(3 * label, 1), "desk": f"d{label}{rng.randrange(3)}"}}


@pytest.mark.parametrize("draw", [text, table])
def test_correcting_a_batch_of_swapped_labels_turns_the_answers_round(draw):
    rng, stream = random.Random(0), Stream()
    records = [
        Record(id=n, **draw(rng, y), label=y) for n, y in enumerate(rng.choices((0, 1), k=700))
    ]
    learnt, later = records[:500], records[500:]
    questions = [replace(each, id=None, label=None) for each in later]
    stream.process([replace(each, label=1 - each.label) for each in learnt])
    assert accuracy(stream.process(questions).predictions, later) < 0.05
    outputs = stream.process([Label(id=r.id, label=r.label, correction=True) for r in learnt])
    assert outputs.events == []
    assert accuracy(stream.process(questions).predictions, later) > 0.95
    assert [each.records for each in stream.concepts()] == [500]


@pytest.mark.parametrize("later", [[1], [1, 2, 3, 4]], ids=["at hand", "stored"])
def test_a_correction_goes_to_the_concept_of_its_record(later):
    records, stream = story([0, *later]), Stream()
    stream.process(records)
    wrong = [each for each in records[:PERIOD] if each.label == 3]
    before = stream.concepts(top=20)
    stream.process([Label(id=each.id, label=4, correction=True) for each in wrong])
    after = stream.concepts(top=20)
    assert {top.feature: top.label for top in after[0].features}["text:topic3"] == 4
    assert after[-1].features == before[-1].features


def test_early_positives_raise_the_alarm_but_do_not_skew_the_probabilities():
    rng, messages, truth, due = random.Random(1), [], [], {}
    for number in range(20_000):
        if number % 400 == 0:
            raided = rng.randrange(8)
        shop = rng.randrange(8)
        truth.append(rng.random() < (0.4 if shop == raided else 0.02))
        messages.append(Record(id=number, features={"shop": f"s{shop}", "sum": rng.random()}))
        if truth[-1]:
            due[number + 30] = Label(id=number, label="fraud")
        messages += [due.pop(number)] if number in due else []
    stream = Stream(settings={"default_label": "honest", "default_label_after": 1000})
    said = [each.probabilities["fraud"] for each in stream.process(messages).predictions[10_000:]]
    assert np.mean(said) == pytest.approx(np.mean(truth[10_000:]), abs=0.01)
    # A raid is over before its records are learnt, so only the early labels can tell of it.
    assert roc_auc_score(truth[10_000:], said) > 0.7


def test_labels_that_mostly_come_after_the_default_do_not_skew_the_probabilities():
    rng, timed, truth = random.Random(2), [], []
    for number in range(8000):
        x, y = rng.random(), rng.random()
        truth.append((x > 0.5) != (y > 0.5))
        timed.append((number, Record(id=number, features={"x": x, "y": y})))
        timed += [(number + rng.randrange(400) + 0.5, Label(id=number, label="yes"))] * truth[-1]
    stream = Stream(settings={"default_label": "no", "default_label_after": 100})
    messages = [message for _, message in sorted(timed, key=lambda pair: pair[0])]
    said = [each.probabilities["yes"] for each in stream.process(messages).predictions[6000:]]
    assert np.mean((np.array(said) > 0.5) == truth[6000:]) > 0.95
    assert np.mean(said) == pytest.approx(0.5, abs=0.05)


def test_right_labels_after_a_corrected_batch_are_believed():
    rng, stream = random.Random(3), Stream()
    records = [
        Record(id=n, **table(rng, y), label=y) for n, y in enumerate(rng.choices((0, 1), k=2500))
    ]
    stream.process([replace(each, label=1 - each.label) for each in records[:500]])
    stream.process([Label(id=r.id, label=r.label, correction=True) for r in records[:500]])
    assert accuracy(stream.process(records[500:]).predictions, records[500:]) > 0.98


def test_times_in_seconds_draw_a_warning():
    stream = Stream(settings={"default_label": "no", "default_label_after": "1h"})
    (warning,) = stream.process(
        [Record(text="a", time=1_700_000_000 + n) for n in range(3)]
    ).warnings
    assert "looks like seconds" in warning
