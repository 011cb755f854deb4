"""Labels that take the place of earlier ones."""

import pytest
from msgspec.structs import replace

from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream, correctable
from tests.models.spying import NAMES, spied
from tests.streams import mixed_records


def record(id, label=None):
    return Record(id=id, text="some words", label=label)


def correction(id, label):
    return Label(id=id, label=label, correction=True)


def after(*messages, strategy="majority", **settings):
    stream = Stream(strategy=strategy, settings=settings)
    stream.process(messages)
    return stream


def shares(stream):
    return stream.peek(record(None)).probabilities


@pytest.mark.parametrize(
    "messages",
    [
        [record("a"), correction("a", "x")],
        [correction("a", "x"), record("a")],
        [Label(id="a", label="y"), correction("a", "x"), record("a")],
        [record("a", "x"), correction("a", "x")],
        [record("a"), correction("a", "x"), Label(id="a", label="y")],
    ],
)
def test_one_that_changes_nothing_learnt_is_only_a_label(messages):
    stream = after(*messages)
    assert (stream.counters.labelled, stream.counters.corrections) == (1, 0)
    assert shares(stream) == {"x": 1}


def test_it_goes_to_the_latest_record_of_its_id():
    assert shares(after(record("a"), record("a", "x"), correction("a", "y"))) == {"x": 0, "y": 1}
    assert shares(after(record("a", "x"), record("a"), correction("a", "y")))["x"] == 0.5


@pytest.mark.parametrize("strategy", ["majority", "previous-label"])
def test_the_counters_follow_it(strategy):
    stream = after(record(0, "x"), record(1, "x"), strategy=strategy)
    for label, correct in (("y", 0), ("z", 0), ("x", 1)):
        stream.process([correction(1, label)])
        assert (stream.counters.labelled, stream.counters.correct) == (2, correct)
    assert (stream.counters.corrections, stream.counters.overturned) == (3, 1)


@pytest.mark.parametrize("strategy", ["majority", "nb"])
def test_counting_strategies_end_as_if_the_label_had_been_right(strategy):
    right = [replace(each, context=None) for each in mixed_records(200, period=10**6)]
    wrong = [replace(each, label="keep") if int(each.id) % 3 == 2 else each for each in right]
    mended = after(*wrong, *(correction(each.id, each.label) for each in right), strategy=strategy)
    assert mended.counters.corrections > 10
    expected = after(*right, strategy=strategy)
    for each in right[:20]:
        assert mended.peek(each).probabilities == pytest.approx(expected.peek(each).probabilities)


def test_its_steps_are_those_of_a_late_label_but_give_no_slot(monkeypatch):
    def describe(steps, at):
        start, split, stop = steps.start[at], steps.split[at], steps.start[at + 1]
        sizes = split - start, stop - split
        return NAMES[steps.action[at]], steps.record[at], steps.epoch[at], *sizes

    stream, steps = spied(monkeypatch, describe, default_label="x", default_label_after=1)
    stream.process([Record(id=0, text="a b", context={"c": "d"})])
    stream.process([Record(id=1, text="a new one", context={}, label="y"), correction(0, "y")])
    assert steps[-4:] == [
        ("notice", 1, 2, 0, 0),
        ("learn", 0, 1, 2, 1),
        ("retract", 0, 1, 2, 1),
        ("correct", 0, 1, 2, 1),
    ]
    assert stream.summary().features == 3


@pytest.mark.parametrize("batch", [1, 50, 300])
def test_past_the_window_it_is_counted_and_warned_of(batch):
    stream, warnings = Stream(strategy="majority", settings={"correction_window": 70}), []
    messages = [record(at, "x") for at in range(200)] + [correction(at, "y") for at in range(200)]
    for start in range(0, len(messages), batch):
        warnings += stream.process(messages[start : start + batch]).warnings
    assert (stream.counters.corrections, stream.counters.late_corrections) == (70, 130)
    assert ["correction_window" in warning for warning in warnings] == [True]


def test_the_window_is_bounded_in_bytes_however_the_records_were_batched(monkeypatch):
    monkeypatch.setattr(correctable, "MOST_BYTES", 2000)
    records = [Record(id=at, text="w " * (at % 40), label=at % 2) for at in range(500)]
    whole, singly = after(*records), after()
    for each in records:
        singly.process([each])
    assert whole.dump() == singly.dump()
    whole.process([correction(at, 2) for at in range(500)])
    assert 20 < whole.counters.corrections < 60
