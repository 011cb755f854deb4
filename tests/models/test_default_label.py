"""Streams in which no label means the default one, and the clock that ends their waits."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest

from driftrecall import Classifier, InputError
from driftrecall.models.messages import Context, Label, Record
from driftrecall.models.parsing import parse_message
from driftrecall.models.stream import Stream, default_label, join
from driftrecall.models.stream.driving import drive
from driftrecall.models.stream.runner import Runner
from driftrecall.models.times import milliseconds
from driftrecall.topics.wire.decoding import decode_message
from tests.models.spying import spied
from tests.streams import with_late_labels

HOUR, NOON = 3_600_000, 1_714_564_800_000  # On 1 May 2024.


def record(id=None, label=None, time=None):
    return Record(id=id, text=f"w{id}", label=label, time=time)


def waiting(after, **settings):
    settings |= {"default_label": "fine", "default_label_after": after}
    return Stream(strategy="majority", settings=settings)


def learnt_after_each(times, after="10h"):
    stream, learnt = waiting(after), []
    for time in times:
        stream = Stream.load(stream.dump())
        stream.process([record(time=time)])
        learnt.append(stream.counters.labelled)
    return learnt


def hours(*each):
    return [NOON + hour * HOUR for hour in each]


def test_every_record_is_learnt_in_order_when_its_wait_ends(monkeypatch):
    stream, steps = spied(monkeypatch, default_label="fine", default_label_after=2)
    stream.process([record("a"), record(None, "bad"), Label(id="a", label="odd")])
    stream.process([record(), record("d"), record("e")])
    assert steps == [
        *("predict 0", "predict 1", "notice 1 bad", "notice 0 odd"),
        *("predict 2", "learn 0 odd", "predict 3", "learn 1 bad", "predict 4", "learn 2 fine"),
    ]
    assert (stream.counters.labelled, stream.counters.defaulted, stream.labels_awaited) == (3, 1, 2)


def test_a_label_after_the_default_corrects_it_once(monkeypatch):
    stream, steps = spied(monkeypatch, default_label="fine", default_label_after=0)
    stream.process([record("a"), record("b")])
    stream.process([Label(id=id, label=label) for id in "ab" for label in (id == "a" or "fine", 7)])
    assert steps[4:] == ["retract 0 fine", "correct 0 True"]
    counters = stream.counters
    assert (counters.labelled, counters.corrections, counters.duplicate_labels) == (2, 1, 2)


def test_a_strategy_that_takes_no_notices_meets_a_class_only_when_it_learns_it():
    stream = waiting(1)
    predictions = stream.process([record(0, "bad"), record(), record()]).predictions
    assert [each.probabilities for each in predictions] == [{}, {}, {"bad": 1}]


def test_early_positives_do_not_skew_the_probabilities():
    records = [record(at, "bad" if at % 10 == 0 else None) for at in range(601)]
    assert waiting(500).process(records).predictions[-1].probabilities["bad"] == 0.1


@pytest.mark.parametrize("limit", ["records", "bytes"])
def test_a_record_with_no_room_to_wait_is_learnt_with_one_warning(limit, monkeypatch):
    if limit == "bytes":
        monkeypatch.setattr(join, "MAX_WAITING_BYTES", 200)
    stream = waiting(1000, label_wait=10 if limit == "records" else 1000)
    [warning] = stream.process([record(at) for at in range(100)]).warnings
    assert "label_wait" in warning
    assert stream.counters.shortened_waits == stream.counters.labelled > 80
    assert stream.counters.labelled + stream.labels_awaited == 100


def test_waits_that_end_together_are_learnt_in_small_plans_to_the_same_effect(monkeypatch):
    def outcome():
        settings = {"default_label": "fine", "default_label_after": "10h", "ask_rate": 0.5}
        stream = Stream(settings=settings)
        records = [
            record(at, "bad" if at % 7 == 0 else None, NOON + at // 200 * 6 * HOUR)
            for at in range(800)
        ]
        outputs = [stream.process(records[at : at + 100]) for at in range(0, 600, 100)]
        outputs.append(stream.process_then_ask(records[600:610], record("question")))
        return outputs, stream.counters.labelled, stream.dump()

    def run(self, plan, explain, run=Runner.run):
        resumed.append(len(plan.resumed))
        return run(self, plan, explain)

    expected, resumed = outcome(), []
    monkeypatch.setattr(default_label, "_ENDED_BYTES_A_PLAN", 5000)
    monkeypatch.setattr(Runner, "run", run)
    assert outcome() == expected
    assert (max(resumed), sum(resumed)) == (10, 400)


def test_a_label_looks_only_at_the_latest_records_of_its_id(monkeypatch):
    monkeypatch.setattr(join, "SEARCHED_NAMESAKES", 5)
    stream = waiting(100)
    stream.process([record("same")] * 8 + [Label(id="same", label="bad")] * 8)
    assert stream.counters.duplicate_labels == 3


@pytest.mark.parametrize(
    ("text", "labels", "spelt"),
    [
        ("0", (1, 0), 0),
        ("false", (True, False), False),
        ("0", ("1", 0), "0"),
        ("00", (1, "00"), "00"),
    ],
)
def test_a_default_given_as_text_is_the_class_of_that_label(text, labels, spelt):
    stream = Stream(strategy="majority", settings={"default_label": text, "default_label_after": 0})
    stream.process([record(0, labels[0]), record(1), record(2, labels[1])])
    assert [(type(each), each) for each in stream.labels[1:]] == [(type(spelt), spelt)]


def test_a_class_past_the_limit_is_refused_when_it_comes_and_the_default_never():
    stream = waiting(3, max_classes=2)
    outputs = stream.process([record(0, "a"), record(1, "b"), *map(record, range(2, 6))])
    assert [refusal.position for refusal in outputs.refusals] == [1]
    assert list(stream.labels) == ["a", "fine"]


@pytest.mark.parametrize("strategy", ["majority", "mae"])
@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"default_label": 0}, "go together"),
        ({"default_label_after": 0}, "go together"),
        *(
            ({"default_label": 0, "default_label_after": wait}, "is no wait")
            for wait in ("soon", -1, "0h", "1.5", "12 hours")
        ),
    ],
)
def test_bad_settings_are_named(strategy, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        Classifier(strategy, **settings)


def test_a_wait_ends_by_the_latest_time_seen():
    assert learnt_after_each(hours(0, 4, 9, 10, 3, 14, 19, 20)) == [0, 0, 0, 1, 1, 2, 3, 5]


@pytest.mark.parametrize("wild", [0, "9999-12-31T23:59:59Z", NOON * 1000, NOON + 99 * HOUR, "soon"])
@pytest.mark.parametrize("at", [0, 1, 2, 15])
def test_one_wild_time_neither_ends_the_waits_nor_stops_the_clock(wild, at):
    times = hours(*range(30))
    usual = learnt_after_each(times)
    times[at] = wild
    learnt = learnt_after_each(times)
    assert learnt[-1] == usual[-1] == 20
    assert all(-1 <= expected - found <= 3 for expected, found in zip(usual, learnt, strict=True))


def test_a_real_gap_passes_once_a_second_time_backs_it():
    assert learnt_after_each(hours(0, 1, 2, 60, 61, 69, 70)) == [0, 0, 0, 0, 3, 3, 4]
    assert learnt_after_each(hours(0, 24, 48, 72, 96)) == [0, 0, 1, 2, 3]


def test_labels_that_bear_old_times_do_not_hold_a_gap_back():
    stream = waiting("10h")
    stream.process([record(at, time=time) for at, time in enumerate(hours(0, 1, 60))])
    stream.process([Label(id=0, label="bad", time=NOON), Context(context={}, time=hours(61)[0])])
    assert stream.counters.labelled == 2


def test_the_clock_comes_back_from_a_run_of_wild_times():
    learnt = learnt_after_each([*hours(0, 1), *["9999-01-01"] * 3, *hours(*range(2, 130))])
    assert (max(learnt[:100]), learnt[-1]) == (0, 123)


def test_kafkas_timestamp_stands_in_but_not_for_the_labels_of_records_with_times():
    def learnt(messages):
        stream = waiting("10h")
        outputs = drive(stream.run(messages, stamps=hours(0, 1, 50, 51)), None)
        assert not outputs.warnings
        return stream.counters.labelled

    labels = [Label(id=0, label="bad"), Label(id=1, label="bad")]
    assert learnt([record(0), record(1), *labels]) == 2
    assert learnt([record(0, time=NOON), record(1, time=NOON), *labels]) == 0


def test_a_duration_with_no_times_draws_one_warning(caplog):
    model = Classifier("majority", default_label=0, default_label_after="1h")
    model.process([{"text": "a"}] * 3)
    [warning] = caplog.messages
    assert "no `time`" in warning


def test_learn_one_takes_a_record_with_no_label_and_a_time():
    model = Classifier("majority", default_label=0, default_label_after="90m")
    for hour, label in enumerate((1, None, None, None, 1, 1)):
        model.learn_one({"x": 1}, label, time=datetime(2024, 5, 1, hour, tzinfo=UTC))
    assert model.predict_proba_one({"x": 1}) == {1: 0.25, 0: 0.75}


@pytest.mark.parametrize(
    "time",
    [
        *("2024-05-01T12:00:00Z", "2024-05-01T14:00+02:00", "2024-05-01 12:00", "20240501T12Z"),
        *(NOON, float(NOON), str(NOON), Decimal(NOON), np.int64(NOON)),
        *(datetime(2024, 5, 1, 12, tzinfo=UTC), np.datetime64("2024-05-01T12:00", "ns")),
    ],
)
def test_a_time_may_be_spelt_in_many_ways(time):
    assert milliseconds(parse_message({"text": "a", "time": time}).time) == NOON


@pytest.mark.parametrize("time", ['"noon"', "true", "[1]", '{"$date":1}', "1e999", "9" * 40, '""'])
def test_an_odd_time_costs_no_message_and_draws_a_warning_only_where_it_is_read(time):
    message = decode_message(b'{"text":"a","label":1,"time":%s}' % time.encode())
    assert not waiting(5).process([message]).warnings
    assert "neither ISO 8601" in waiting("5h").process([message]).warnings[0]


@pytest.mark.parametrize("time", [object(), b"\xff", "\ud800", float("nan"), 10**400, {1: {2}}])
def test_the_library_takes_any_time(time):
    assert Classifier("majority").process([{"text": "a", "time": time}]).predictions


class TestTheWarningOfOneClass:
    def warnings(self, messages):
        stream, warnings, messages = Stream(strategy="majority"), [], list(messages)
        for start in range(0, len(messages), 700):
            stream = Stream.load(stream.dump())
            warnings += stream.process(messages[start : start + 700]).warnings
        return warnings, stream.closing_warnings()

    def reports(self, count, delay):
        records = [record(label="fraud" if at % 20 == 0 else None) for at in range(count)]
        return [m for m in with_late_labels(records, delay) if type(m) is Record or m.label]

    @pytest.mark.parametrize("delay", [0, 600])
    def test_it_comes_once(self, delay):
        [warning], _ = self.warnings(self.reports(2000, delay))
        assert "'fraud'" in warning
        assert "default_label" in warning

    def test_a_short_stream_gets_it_at_its_end(self):
        warnings, closing = self.warnings(self.reports(60, 5))
        assert (len(warnings), len(closing)) == (0, 1)

    def test_labels_that_are_merely_late_draw_none(self):
        assert self.warnings(with_late_labels([record(label="a")] * 3000, 2500)) == ([], [])

    def test_few_labels_of_two_classes_draw_none(self):
        records = [record(label=at % 40 if at % 20 == 0 else None) for at in range(3000)]
        assert self.warnings(records) == ([], [])
