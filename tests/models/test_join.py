"""Labels that come early, late, twice, corrected or never."""

import pytest

from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream, early_labels, join


def record(id, label=None):
    return Record(id=id, text="some words", label=label)


def label(id, label):
    return Label(id=id, label=label)


def after(*messages, **settings):
    stream = Stream(strategy="previous-label", settings=settings)
    stream.process(messages)
    return stream


def last_learnt(stream):
    """The strategy is `previous-label`."""
    return stream.peek(record(None)).label


def test_labels_out_of_order_are_joined_by_id():
    stream = after(record("a"), record(2), label("2", "x"), label("a", "y"))
    assert (stream.counters.labelled, stream.labels_awaited, last_learnt(stream)) == (2, 0, "y")


def test_an_early_label_waits_and_does_not_reach_its_own_prediction():
    stream = after(record("a", "x"), label("b", "y"))
    (prediction,) = stream.process([record("b")]).predictions
    assert (prediction.label, prediction.probabilities) == ("x", {"x": 1})
    assert last_learnt(stream) == "y"


@pytest.mark.parametrize(
    "messages",
    [
        [record("a"), label("a", "first"), label("a", "second")],
        [record("a", "first"), label("a", "second")],
        [label("a", "first"), record("a", "second")],
        [label("a", "first"), label("a", "second"), record("a")],
        [record("a", "first"), label("a", "second"), record("a")],
    ],
)
def test_the_first_label_wins_and_is_learnt_once(messages):
    stream = after(*messages)
    assert (stream.counters.labelled, stream.counters.duplicate_labels) == (1, 1)
    assert list(stream.labels) == ["first"]


def test_a_label_joins_the_latest_unlabelled_record_of_its_id():
    stream = after(record(0, "x"), record("a"), record(1, "y"), record("a"), label("a", "y"))
    assert (stream.counters.correct, stream.labels_awaited) == (1, 1)


def test_the_prediction_that_was_sent_is_the_one_scored():
    stream = after(record(0, "x"), record("a"), record(1, "y"))
    stream = Stream.load(stream.dump())
    stream.process([label("a", "x")])
    assert stream.counters.correct == 1


@pytest.mark.parametrize(("between", "joined"), [(3, 1), (4, 0)])
def test_a_record_waits_for_label_wait_more_records(between, joined):
    others = [record(None, "x")] * between
    stream = after(record("a"), *others, label("a", "y"), label_wait=3)
    assert stream.counters.labelled - between == joined == 1 - stream.counters.expired_records


def test_labels_whose_records_never_come_expire():
    stream = after(*(label(number, "x") for number in range(100)), label_wait=10)
    assert stream.counters.expired_labels >= 89
    stream.process([record(f"r{number}", "x") for number in range(12)])
    assert stream.counters.expired_labels == 100


def test_early_labels_are_bounded_in_length_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr(early_labels, "MAX_CHARACTERS", 1000)
    stream = after(*(label(number, "x") for number in range(10, 100)))
    stream.process([Label(id=n, label="y" * 98, correction=True) for n in range(90, 100)])
    stream = Stream.load(stream.dump())
    stream.process([record(number) for number in range(10, 100)])
    assert (stream.counters.expired_labels, stream.counters.labelled) == (80, 10)
    stream.process([label(n, "z" * 97) for n in range(100, 110)] + [record(100)])
    assert (stream.counters.expired_labels, last_learnt(stream)) == (80, "z" * 97)


def test_waiting_records_are_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(join, "MAX_WAITING_BYTES", 1000)
    stream = after(*(record(number) for number in range(500)))
    assert 0 < stream.labels_awaited < 60
    assert stream.labels_awaited + stream.counters.expired_records == 500


def test_classes_are_told_apart_by_their_text_and_spelt_as_first_given():
    stream = after(*(record(None, given) for given in (1, "1", True, 2, "true")))
    for each in (stream, Stream.load(stream.dump())):
        assert [(type(known), known) for known in each.labels] == [(int, 1), (bool, True), (int, 2)]
        assert list(each.peek(record(None)).probabilities) == ["1", "true", "2"]
        assert last_learnt(each) is True


def test_a_class_past_the_limit_is_refused_and_its_record_still_predicted():
    stream = after(record(0, "a"), record(1, "b"), max_classes=2)
    outputs = stream.process([record(2), record(3, "c"), label(2, "d")])
    assert len(outputs.predictions) == 2
    assert [refusal.position for refusal in outputs.refusals] == [1, 2]
    assert "already has 2 classes, the limit set by max_classes" in outputs.refusals[0].reason
    assert list(stream.labels) == ["a", "b"]
