"""Small examples of each part's arithmetic, worked out by hand."""

import math

import numpy as np
import pytest

from driftrecall.models.recall.detector import evidence, hints, reigns
from driftrecall.models.recall.inputs import numbers
from driftrecall.models.recall.inputs.encoding import empty_inputs, empty_point
from driftrecall.models.recall.learners import bayes, label_history, linear, neighbours, stacking
from driftrecall.models.recall.learners.concepts import blank_concepts
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.steps import NONE


def record(*rows):
    inputs = empty_inputs(1, len(rows), 0)
    inputs.row[0], inputs.value[0], inputs.sections[0] = rows, 1, (*[len(rows)] * 4, 0)
    return inputs


def scores_of(learner, models, inputs):
    scores = np.zeros((1, 2))
    learner.appraise(0, models, 0, inputs, 0, scores)
    return scores


def teach(learner, models, inputs, truth):
    learner.train(0, models, 0, inputs, 0, truth, scores_of(learner, models, inputs))


@pytest.fixture
def models():
    return blank_concepts(Sizes(lanes=1, rows=6, classes=2, trees=0)).models


def test_naive_bayes_smooths_by_a_quarter_and_ignores_what_it_never_saw(models):
    for rows, truth in [((2, 3), 0), ((2,), 0), ((3,), 1)]:
        teach(bayes, models, record(*rows), truth)
    # Each class's records plus one, then P(row 2 | class) with three pseudo-counts of a quarter.
    expected = [math.log(3 * 2.25 / 3.75), math.log(2 * 0.25 / 1.75)]
    assert scores_of(bayes, models, record(2, 5))[0] == pytest.approx(
        np.divide(expected, math.sqrt(2))
    )


def test_naive_bayes_takes_a_long_text_whose_words_were_counted_billions_of_times():
    counts = np.tile([[0, 4095], [4096, 3], [2**32 - 1, 70_000]], (100, 1))
    models = blank_concepts(Sizes(lanes=1, rows=len(counts), classes=2, trees=0)).models
    models.bayes.counts[0], models.bayes.seen[0], models.bayes.rows_seen[0] = counts, True, 300
    models.bayes.totals[0] = records, inputs = counts.max(axis=0), counts.sum(axis=0)
    expected = np.log(records + 1) + np.log((counts + 0.25) / (inputs + 0.25 * 301)).sum(axis=0)
    scores = scores_of(bayes, models, record(*range(len(counts))))[0]
    assert scores == pytest.approx(expected / math.sqrt(301))


def test_the_linear_model_takes_an_adagrad_step(models):
    teach(linear, models, record(2), 0)
    first = 0.1 * 0.5 / math.sqrt(0.25 + 0.01)
    assert scores_of(linear, models, record(2))[0] == pytest.approx([first, -first])
    teach(linear, models, record(2), 1)
    error = 1 / (1 + math.exp(-2 * first))
    second = 0.1 * error / math.sqrt(0.25 * 0.9995 + error**2 + 0.01)
    assert models.linear.weights[0, 2] == pytest.approx([first - second, second - first], abs=1e-7)


@pytest.mark.parametrize("learner", [bayes, linear])
def test_erasing_its_records_leaves_a_learner_blank(models, learner):
    teach(learner, models, record(2, 3), 1)
    assert scores_of(learner, models, record(2)).any()
    learner.erase(0, models, 0, record(2, 3), 0)
    assert not any(array.any() for array in getattr(models, learner.__name__.rpartition(".")[2]))


def test_an_opinion_spans_ten_nats():
    scores = np.array([-3, -5, -40], np.float32)
    stacking.to_opinion(scores)
    assert scores.tolist() == [10, 8, 0]


def test_a_stack_moves_weight_to_the_opinion_that_was_right():
    stack, probabilities = np.array([[0.5, 0.5], [0, 0]]), np.zeros(2)
    opinions = np.array([[10, 8], [8, 10]], np.float32)
    stacking.join(stack, opinions, 2, probabilities)
    assert probabilities.tolist() == [0.5, 0.5]
    stacking.reweigh(stack, opinions, probabilities, 0)
    step = 0.1 / math.sqrt(1 + 1)
    assert stack[stacking.WEIGHT] == pytest.approx([0.5 + step, 0.5 - step])


def test_a_label_moves_the_belief_and_the_cusums():
    about = blank_concepts(Sizes(3, 2, 2, 0)).about
    about["id"] = NONE, 0, 1
    seen = evidence.Evidence(np.array([0, 0.9, 0.1]), np.array([0, 0, 1.0]), np.zeros(1))
    joined = np.array([[0.5, 0.5], [0, 1], [1, 0]])
    # Label noise of 6% turns the two concepts' certainty into 0.03 and 0.97.
    mixture = evidence.weigh_label(seen, about, 1, joined, truth=0, worth=0.5)
    assert mixture == pytest.approx(0.9 * 0.03 + 0.1 * 0.97)
    assert seen.belief == pytest.approx(
        [0, 0.998 * 0.027 / 0.124 + 0.001, 0.998 * 0.097 / 0.124 + 0.001]
    )
    assert seen.cusum == pytest.approx(
        [math.log(0.5 / 0.124) / 2, 0, 1 + math.log(0.97 / 0.03) / 2]
    )


@pytest.mark.parametrize(
    ("score", "wins", "still_open"), [(3.9, False, True), (4.1, True, True), (-4.1, False, False)]
)
def test_four_nats_decide_a_trial(score, wins, still_open):
    (trial,) = hints.no_hints()
    trial["trial"], trial["trial_score"] = 2, score
    assert hints.judge_trial(trial, challenged=False, out_of_time=False) == wins
    assert (trial["trial"] != NONE) == still_open


def test_one_wrong_hint_ends_the_first_trust_in_context():
    (record,) = hints.no_hints()
    assert hints.trust(record) == pytest.approx(16 / 17)
    hints.credit(record, right=False)
    assert hints.trust(record) == pytest.approx(0.95**2 / (0.95**2 + 1.2375**2))


def test_a_record_belongs_to_the_reign_in_which_it_came():
    history = reigns.no_reigns()
    for concept, record, epoch in [(7, 0, NONE), (8, 100, NONE), (9, 200, 5)]:
        reigns.begin_reign(history, 1, concept, record, epoch, review_at=128)
    asked = [(99, 0), (100, 0), (250, 4), (150, 5)]
    assert [reigns.earlier_concept(history, *each) for each in asked] == [7, 8, 8, NONE]


def test_the_label_history_follows_at_three_speeds():
    history = label_history.history_with_classes(label_history.empty_history(), 2)
    for truth in (1, 0):
        label_history.note_label(history, truth)
    assert history.shares[:3, 0] == pytest.approx([0.3, 0.03, 0.002])
    assert history.shares[:3, 1] == pytest.approx([0.3 * 0.7, 0.03 * 0.97, 0.002 * 0.998])


def test_nearer_neighbours_weigh_more():
    window, point = neighbours.window_with_room(neighbours.empty_window(), 1), empty_point()
    for position, label in [(0.99, 0), (1.99, 1)]:
        point.position[0] = position
        neighbours.remember(window, point, 0, label)
    point.position[0], opinion = 0, np.zeros(2, np.float32)
    neighbours.vote(window, point, neighbours.new_search(window), opinion)
    assert opinion[0] - opinion[1] == pytest.approx(math.log((1 + 0.1) / (0.25 + 0.1)), rel=1e-5)


def test_a_value_is_placed_within_its_bin():
    edges = np.arange(numbers.BINS + 1) * 2.0
    assert [numbers.locate(edges, value) for value in (-1, 5, 99)] == [(0, 0), (2, 0.5), (15, 1)]
