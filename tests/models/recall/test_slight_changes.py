"""A boundary that moves a little and stays is a concept. A passing change of balance is not."""

import math
import random

import numpy as np
import pytest
from sklearn.metrics import log_loss

from driftrecall.models.messages import Record
from driftrecall.models.recall.detector.inspection import slight_change, steadiness
from driftrecall.models.stream import Stream
from tests.streams import with_late_labels


def threshold_records(thresholds, period=2500):
    rng, records = random.Random(1), []
    for threshold in thresholds:
        for _ in range(period):
            features = {name: 10 * rng.random() for name in "abc"}
            label = (features["a"] + features["b"] < threshold) != (rng.random() < 0.1)
            records.append(Record(features=features, label=label))
    return records


@pytest.mark.parametrize("ensemble", [2, 3])
def test_a_moved_threshold_is_found_kept_and_recalled(ensemble):
    stream = Stream(settings={"ensemble": ensemble})
    events = stream.process(threshold_records([7, 9, 11, 7, 9])).events
    changes = [each for each in events if each.kind in ("new_concept", "recalled", "merged")]
    assert [(each.record // 2500, each.concept) for each in changes] == list(
        enumerate([0, 1, 2, 0, 1])
    )


def commoner_class(rng, spell):
    label = rng.random() < (0.6 if spell else 0.2)
    return {"x": rng.gauss(label, 1), "y": rng.gauss(-label, 2), "desk": rng.choice("ab")}, label


def commoner_inputs(rng, spell):
    x = rng.gauss(0.5 if spell else -1.5, 1)
    return {"x": x, "y": rng.random()}, rng.random() < 1 / (1 + math.exp(-2 * x))


@pytest.mark.parametrize("draw", [commoner_class, commoner_inputs])
@pytest.mark.parametrize("spell", [100, 600])
def test_a_passing_change_of_balance_is_no_drift(draw, spell):
    rng, stream = random.Random(2), Stream()
    drawn = (draw(rng, number % 2000 >= 2000 - spell) for number in range(16_000))
    stream.process([Record(features=features, label=label) for features, label in drawn])
    assert stream.counters.drifts == 0


def test_one_values_bad_spell_shows_in_its_probabilities_before_any_refit():
    rng, records, in_spell = random.Random(3), [], []
    for number in range(12_000):
        if number % 300 == 0:
            stormy = rng.randrange(6)
        port = rng.randrange(6)
        in_spell.append(port == stormy and number % 300 > 150 and number > 8000)
        label = rng.random() < (0.7 if port == stormy else 0.1)
        records.append(Record(features={"port": f"p{port}", "size": rng.random()}, label=label))
    predictions = Stream().process(list(with_late_labels(records, 50))).predictions[8000:]
    said = np.array([each.probabilities["true"] for each in predictions])
    assert said[in_spell[8000:]].mean() > 0.4
    # Knowing only the overall share of a fifth gives 0.50.
    assert log_loss([each.label for each in records[8000:]], said) < 0.47


def errors_at(rates, block=128):
    """Classes take turns, and each block has so many records of class 1 that are called 0."""
    truth = np.arange(block * len(rates)) % 2
    said = truth.copy()
    for number, errors in enumerate(rates):
        said[number * block + 1 : number * block + 2 * errors : 2] = 0
    return truth, said


def test_errors_that_swing_lower_the_steadiness():
    assert steadiness(*errors_at([10] * 8)) == 1
    # A surplus of 8 in one class and a lack of 8 in the other, against four times the errors.
    assert steadiness(*errors_at([6, 14] * 4)) == pytest.approx((1.3 * 41 / 128) ** 2)
    assert steadiness(*errors_at([0, 40] * 4)) < 0.01


@pytest.mark.parametrize(("later_errors", "since"), [(10, None), (13, 512)])
def test_a_slight_change_needs_twelve_nats(later_errors, since):
    truth, said = errors_at([4] * 8 + [later_errors] * 4)
    change = slight_change(truth, said, doubt=np.full(len(truth), 0.05))
    assert (change and change.since) == since
    if change:
        assert change.fitting_errors == pytest.approx(4 * (13 - 0.6 * (13 - 4)))


def test_thousands_of_classes_overflow_no_tally():
    truth = np.arange(4096, dtype=np.int16)
    assert steadiness(truth, truth) == 1
