"""When labels arrive, which label a record is scored by, and the measures."""

import copy
import random

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from driftrecall.evaluation.comparison import paired_t_test
from driftrecall.evaluation.evaluate import evaluate
from driftrecall.evaluation.schedule import Schedule
from driftrecall.evaluation.trial import Trial
from driftrecall.models.messages import Label, Prediction, Record
from tests.streams import disordered, mixed_records


class Messages:
    def __init__(self, messages, size=100):
        self._messages, self._size = list(messages), size

    def batches(self):
        for start in range(0, len(self._messages), self._size):
            yield [copy.copy(each) for each in self._messages[start : start + self._size]]


def record(id, label=None, stream="default"):
    return Record(id=id, text="x", label=label, stream=stream)


def sent(messages, size=100, **schedule):
    """Records as `id` or `id:label`, and label messages as `id=label`."""
    batches = Trial(Messages(messages, size), Schedule(**schedule)).messages()
    return " ".join(
        f"{each.id}{'=' if type(each) is Label else ':' * bool(each.label)}{each.label or ''}"
        for batch in batches
        for each in batch
    )


def scored(truth, predicted, confidence=None):
    trial = Trial(Messages(record(at, label) for at, label in enumerate(truth)))
    list(trial.messages())
    trial.take(
        [
            Prediction(at, "default", label, {label: confidence[at] if confidence else 1}, None, at)
            for at, label in enumerate(predicted)
        ]
    )
    return trial.result([])


def test_a_label_comes_after_so_many_more_records():
    records = [record(at, label) for at, label in enumerate("abcd")]
    assert sent(records) == "0:a 1:b 2:c 3:d"
    assert sent(records, apart=True) == "0 0=a 1 1=b 2 2=c 3 3=d"
    assert sent(records, delay=2) == sent(records, 1, delay=2) == "0 1 2 0=a 3 1=b 2=c 3=d"


def test_a_delay_counts_the_records_of_the_labels_own_stream():
    records = [record(0, "a", "s"), record(1, "b", "t"), record(2, "c", "s")]
    assert sent(records, delay=1) == "0 1 2 0=a 2=c 1=b"


def test_a_late_label_does_not_join_a_later_namesake():
    assert sent([record("x", "a"), record("x", "b")], delay=1) == "x row-1 x=a row-1=b"


def test_label_messages_are_delayed_from_their_own_place():
    messages = [Label(id=2, label="c"), record(0), record(1), Label(id=0, label="a"), record(2)]
    assert sent([*messages, Label(id=0, label="z")]) == "0 1 0=a 2:c"
    assert sent([*messages, record(3)], delay=1) == "0 1 2 0=a 3 2=c"


def test_the_seed_draws_the_labels_that_arrive_and_every_record_is_scored():
    records = [record(at, "a") for at in range(2000)]
    drawn = sent(records, rate=0.25)
    assert drawn.count(":") == pytest.approx(500, abs=60)
    assert drawn == sent(records, 7, rate=0.25) != sent(records, rate=0.25, seed=1)
    result = evaluate(Trial(Messages(records), Schedule(rate=0.25)), "majority").result
    assert (result.scored_records, result.trained_records) == (2000, drawn.count(":"))


def test_disordered_labels_are_scored_as_the_learner_joins_them():
    messages = disordered(mixed_records(600))
    result, streams = evaluate(Trial(Messages(messages)), "previous-label")
    direct = type(streams["default"])(strategy="previous-label")
    direct.process(messages)
    assert result.records == 600 > result.scored_records == direct.counters.labelled
    assert result.accuracy == direct.counters.correct / direct.counters.labelled


def test_the_late_baseline_repeats_the_last_label_to_arrive():
    records = [record(at, label) for at, label in enumerate("aabbb")]
    for delay, late in ((0, 0.6), (1, 0.2), (5, 0)):
        result = evaluate(Trial(Messages(records), Schedule(delay=delay)), "majority").result
        assert (result.previous_label_accuracy, result.late_previous_label_accuracy) == (0.6, late)


@pytest.mark.parametrize("schedule", [{}, {"delay": 7}, {"rate": 0.3}, {"apart": True}])
def test_the_late_baseline_is_what_a_learner_that_repeats_would_score(schedule):
    messages = disordered(mixed_records(300))
    messages[100:100] = [record(at, "aab"[at % 3], "other") for at in range(40)]
    result = evaluate(Trial(Messages(messages, 17), Schedule(**schedule)), "previous-label").result
    assert result.late_previous_label_accuracy == result.accuracy != result.previous_label_accuracy


def test_streams_are_learnt_apart():
    records = [record(at // 2, "ab"[at % 2], "st"[at % 2]) for at in range(20)]
    result = evaluate(Trial(Messages(records)), "previous-label").result
    assert (result.streams, result.accuracy, result.previous_label_accuracy) == (2, 0.9, 0.9)


def test_measures_match_scikit_learn():
    rng = random.Random(0)
    truth = rng.choices("abcd", (5, 3, 2, 1), k=1700)
    predicted = [
        label if rng.random() < 0.6 and label != "d" else rng.choice("abc") for label in truth
    ]
    result = scored(truth, predicted)
    macro = {"average": "macro", "zero_division": 0}
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert result.precision == pytest.approx(metrics.precision_score(truth, predicted, **macro))
    assert result.recall == pytest.approx(metrics.recall_score(truth, predicted, **macro))
    assert result.kappa == pytest.approx(metrics.cohen_kappa_score(truth, predicted))


def test_measures_worked_by_hand():
    result = scored("aabbb", [None, "a", "a", "b", "b"], [0, 0.95, 0.91, 0.6, 0.65])
    assert (result.accuracy, result.previous_label_accuracy) == (0.6, 0.6)
    assert result.kappa == pytest.approx((0.6 - 0.4) / (1 - 0.4))  # By chance, 4/25 + 6/25.
    assert result.calibration_error == pytest.approx((abs(1 - 1.86) + abs(2 - 1.25)) / 4)
    assert scored("abab", "abaa").kappa_temporal == 0.75
    assert scored("aabb", "abba").kappa_temporal == 0
    assert scored([1, "1", True], ["1", 1, 1]).accuracy == pytest.approx(2 / 3)
    assert scored([None], ["a"]).accuracy is None


def test_chunks_are_whole_and_the_window_is_the_last_thousand():
    result = scored("a" * 1100, "a" * 500 + "ab" * 250 + "b" * 100)
    assert (result.chunk_accuracy, result.window_accuracy) == (0.75, 0.65)
    assert result.chunk_deviation == pytest.approx(0.125**0.5)


def test_the_t_test_pairs_windows_of_fifty():
    one, other = np.random.default_rng(0).random((2, 520)) < [[0.7], [0.62]]
    windows = [[hits[at : at + 50].mean() for at in range(0, 500, 50)] for hits in (one, other)]
    assert paired_t_test(one, other) == pytest.approx(stats.ttest_rel(*windows).pvalue)
    assert paired_t_test(one, one) == 1
    assert paired_t_test(one[:99], other[:99]) is None


@pytest.mark.parametrize(
    ("labels", "warned"),
    [
        *(((">50K", ">50K."), True), (("Spam", "spam"), True), (("not_ok", "not ok"), True)),
        *((("<=50K", ">50K"), False), (("-1", "1"), False), (("A+", "A-"), False)),
        (("1.5", "15"), False),
    ],
)
def test_labels_that_look_alike_draw_a_warning(caplog, labels, warned):
    assert len(scored(labels, labels).classes) == 2
    assert ("differ only in" in caplog.text) == warned
