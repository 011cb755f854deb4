"""The default strategy on the three MReC-DFS streams."""

import random

import pytest
from msgspec.structs import replace

from driftrecall.models.stream import Stream
from tests.streams import accuracy, text_stream, with_late_labels

PERIOD = {"elist": 300, "r8": 500, "webkb": 500}
# Accuracy in percent with context, without it, and with labels 100 records late.
PINNED = {"elist": (95.1, 94.5, 80.7), "r8": (97.0, 96.7, 91.4), "webkb": (92.8, 92.4, 88.2)}

every_stream = pytest.mark.parametrize("name", PERIOD)


def without_context(records):
    return [replace(record, context=None) for record in records]


def percent(messages, records, **settings):
    return 100 * accuracy(Stream(settings=settings).process(list(messages)).predictions, records)


@every_stream
def test_accuracy_is_as_published(shared, name):
    records = text_stream(shared, name)
    runs = (records, without_context(records), with_late_labels(records, 100))
    assert [percent(run, records) for run in runs] == pytest.approx(PINNED[name], abs=0.2)


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize(
    ("name", "targets"), [("r8", (96.5, 96.0, 91.0)), ("webkb", (92.0, 91.5, 87.0))]
)
def test_the_order_of_documents_matters_little(shared, name, targets, seed):
    records = text_stream(shared, name, seed)
    runs = (records, without_context(records), list(with_late_labels(records, 100)))
    for messages, target in zip(runs, targets, strict=True):
        stream = Stream()
        assert 100 * accuracy(stream.process(messages).predictions, records) >= target - 1.5
        assert 3 <= stream.summary().concepts <= 5


@every_stream
def test_labels_alone_reveal_every_change_within_50(shared, name):
    records = without_context(text_stream(shared, name))
    events = Stream().process(records).events
    found = [event.record for event in events if event.kind in ("new_concept", "recalled")]
    changes = range(0, len(records), PERIOD[name])
    assert len(found) == len(changes)
    assert all(0 <= at - change < 50 for at, change in zip(found, changes, strict=True))


@every_stream
@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize(("values", "held_for"), [(2, 1), (1000, 1), (4, 37), (3, 400), (0, 1)])
def test_random_context_costs_under_a_point(shared, name, delay, values, held_for):
    records, rng = text_stream(shared, name), random.Random(1)
    draws = [f"v{rng.randrange(values)}" if values else rng.random() for _ in records]
    noisy = [replace(r, context={"noise": draws[n // held_for]}) for n, r in enumerate(records)]
    plain = percent(with_late_labels(without_context(records), delay), records)
    assert percent(with_late_labels(noisy, delay), records) > plain - 1


@pytest.mark.parametrize("seed", range(4))
def test_noise_that_once_changed_with_the_concept_misleads_at_most_twice(shared, seed):
    records, rng = text_stream(shared, "r8"), random.Random(seed)
    draws = [f"v{rng.randrange(3)}" for _ in records]
    noisy = [replace(r, context={"noise": draws[n // 170]}) for n, r in enumerate(records)]
    events = Stream().process(noisy).events
    by_context = [event for event in events if event.cause == "context"]
    true_concept = [0, 1, 0, 1, 2, 0, 1, 2, 0, 1]
    assert sum(event.concept != true_concept[event.record // 500] for event in by_context) <= 2


def test_a_noisy_field_does_not_hide_a_telling_one(shared):
    records, rng = text_stream(shared, "r8"), random.Random(1)
    noisy = [
        replace(record, context=record.context | {"session": f"s{rng.randrange(200)}"})
        for record in records
    ]
    assert percent(with_late_labels(noisy, 100), records) > 90


@every_stream
def test_probabilities_are_calibrated(shared, name):
    records = text_stream(shared, name)
    surplus = [0.0] * 10
    for prediction, record in zip(Stream().process(records).predictions, records, strict=True):
        confidence = max(prediction.probabilities.values(), default=0)
        surplus[min(int(10 * confidence), 9)] += confidence - (prediction.label == record.label)
    assert sum(map(abs, surplus)) / len(records) < 0.03
