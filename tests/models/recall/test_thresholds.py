"""Both sides of each threshold that short streams seldom reach."""

import math

import numpy as np
import pytest

from driftrecall.models.recall import refitting
from driftrecall.models.recall.detector import evidence, inspection, reigns, transitions
from driftrecall.models.recall.detector.recent import no_recent
from driftrecall.models.recall.inputs import layout, numbers
from driftrecall.models.recall.inputs.encoding import empty_inputs
from driftrecall.models.recall.learners import blend
from driftrecall.models.recall.learners.boosting import examples
from driftrecall.models.recall.learners.concepts import blank_concepts
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.repository import catalogue, context_history, judging, repository
from driftrecall.models.steps import NONE
from driftrecall.models.stream import Stream
from tests.models.recall.test_memory import story
from tests.models.recall.test_slight_changes import errors_at
from tests.models.recall.test_trees import stored_memory


def test_bins_follow_a_rising_number_ever_more_seldom():
    field, moved = layout.layout_with_profiles(layout.empty_layout(), 1).numbers, []
    for value in range(1, 20_001):
        median = field.edges[0, 8]
        numbers.observe(field, 0, float(value))
        moved += [value] * int(field.edges[0, 8] != median)
    assert [value for value in moved if value > 500][:5] == [512, 1024, 2048, 4096, 6144]
    # Half of a sample that fades over 8,192 values is younger than 5,700.
    assert np.median(field.sample) == pytest.approx(20_000 - 5_700, abs=1000)


@pytest.mark.parametrize(("shift", "moves"), [(0.14, False), (0.16, True)])
def test_settled_bins_move_only_for_a_large_shift(shift, moves):
    assert numbers._has_shifted(np.linspace(0, 1, 256) + shift, np.linspace(0, 1, 17)) == moves


@pytest.mark.parametrize(("belief", "rest"), [(0.97, False), (0.99, True)])
def test_the_other_concepts_rest_when_the_leader_is_nearly_sure(belief, rest):
    seen = evidence.Evidence(np.array([0, belief, 1 - belief]), np.zeros(3), np.ones(1))
    assert evidence.is_unopposed(seen, 1) == rest


def test_thirty_two_reigns_are_remembered():
    history = reigns.no_reigns()
    for concept in range(40):
        reigns.begin_reign(history, 1, concept, 10 * concept, NONE, review_at=128)
    assert [reigns.earlier_concept(history, record, 0) for record in (0, 85, 95)] == [8, 8, 9]


@pytest.mark.parametrize(("later_doubt", "found"), [(0.07, True), (0.095, False)])
def test_errors_that_the_forest_foresaw_are_no_change(later_doubt, found):
    truth, said = errors_at([4] * 8 + [15] * 4)
    doubt = np.repeat([0.05, later_doubt], [1024, 512])
    assert bool(inspection.slight_change(truth, said, doubt)) == found


@pytest.mark.parametrize(
    ("before", "after", "since"), [(1024, 50, 96), (190, 1024, 928), (1000, 144, 160)]
)
def test_a_slight_change_is_placed_with_enough_records_on_each_side(before, after, since):
    truth = np.arange(before + after) % 2
    said = np.concatenate((truth[:before], 0 * truth[before:]))
    assert inspection.slight_change(truth, said, np.full(len(truth), 0.05)).since == since


@pytest.mark.parametrize(("swing", "steadiness", "found"), [(3, 0.9, True), (4, 0.4, False)])
def test_slight_changes_are_looked_for_only_in_a_steady_stream(swing, steadiness, found):
    truth, said = errors_at([0, 40] * 4 + [10 - swing, 10 + swing] * 12 + [20] * 8)
    kept = examples.examples_with_room(examples.no_examples(), len(truth), columns=1)
    kept.about["label"], kept.about["said"], kept.about["doubt"] = truth, said, 0.05
    kept.tally["kept"] = len(truth)
    measured, change = inspection.inspect(kept, leader=0)
    assert (measured, bool(change)) == (pytest.approx(steadiness, abs=0.1), found)


@pytest.mark.parametrize(("left", "drifts"), [(10.1, 1), (9.9, 0)])
def test_a_winner_needs_ten_nats_that_balance_does_not_explain(left, drifts, monkeypatch):
    stream = Stream()

    def gain(*_):
        memory = stream._strategy._ensemble.memory
        return (memory.evidence.cusum.max() - left) / transitions.independence(memory.history)

    monkeypatch.setattr(transitions, "gain_by_balance", gain)
    stream.process(story([0, 1])[:330])
    assert stream.counters.drifts == drifts


@pytest.mark.parametrize(("early_by", "trusted"), [(12, True), (20, False)])
def test_context_is_trusted_if_it_changed_just_before_the_first_drift(early_by, trusted):
    records, stream = story([0, 1]), Stream()
    for number, record in enumerate(records):
        record.context = {"late": number >= 300 - early_by}
    stream.process(records)
    (hints,) = stored_memory(stream)["hints"]
    assert (hints["right"] > hints["wrong"]) == trusted


@pytest.mark.parametrize(("concepts", "review_at"), [([0, 1], 128), ([0, 1, 0], 512)])
def test_a_new_leader_is_reviewed_sooner_than_a_recalled_one(concepts, review_at):
    stream = Stream()
    stream.process(story(concepts)[:-260])
    assert stored_memory(stream)["reigns"]["current"]["review_at"] == review_at


@pytest.mark.parametrize(
    ("agreed", "loss", "equivalent"), [(91, 1.9, True), (89, 1.9, False), (91, 2.1, False)]
)
def test_equivalent_concepts_agree_and_fit_as_well(agreed, loss, equivalent, monkeypatch):
    said, outcome = np.tile([0.5, 0.5], (100, 1)), np.zeros(100, no_recent().ring.outcome.dtype)
    outcome["predicted"][agreed:], outcome["log_likelihood"] = 1, math.log(0.5) + loss / 100
    monkeypatch.setattr(judging, "hindsight", lambda *_: [said])
    records = no_recent().ring._replace(outcome=outcome)
    assert judging.fit(blank_concepts(Sizes(1, 2, 2, 0)), [0], records).equivalent == [equivalent]


def test_retention_fades_by_the_chunk_and_more_slowly_after_a_recall():
    assert repository.retention_of({"used": 500, "recalls": 1}, 2000) == pytest.approx(
        math.exp(-1.5)
    )


def test_context_may_ask_the_repository_in_bursts_and_then_seldom():
    (known,), asked = catalogue.empty_catalogue(), []
    catalogue.count_stored(known, 1)
    for clock in range(1000, 1200):
        if catalogue.may_ask(known, clock):
            catalogue.spend_question(known, clock)
            asked.append(clock)
    assert asked == [*range(1000, 1009), 1064, 1128, 1192]


@pytest.mark.parametrize(("leaders_reach", "suggested"), [(7.9, 0), (8.1, 1)])
def test_a_number_in_the_context_must_clearly_prefer_another_concept(leaders_reach, suggested):
    concepts, context = blank_concepts(Sizes(2, 2, 2, 0)), empty_inputs(1, 1, 0)
    concepts.about["id"], concepts.context_seen[:, 0], context.sections["end"] = (0, 1), 3, 1
    # The third nearest counts. Twice the other's reach is chance, and four times that decides.
    concepts.context_sample[:, 0, :3] = [[0, 0, leaders_reach], [1, 1, 1]]
    assert context_history.suggest(concepts, context, 0, np.zeros(2)) == suggested
    concepts.context_seen[1, 0] = 2
    assert context_history._reach(concepts, 1, 0, 0.0) == -1


@pytest.mark.parametrize(
    ("labels", "sway", "stream_waits", "concept_waits"),
    [(64, 1, 32, 48), (1200, 0.011, 100, 200), (1200, 0.009, 800, 1600), (10**6, 1, 512, 2048)],
)
def test_refits_grow_rarer_with_age_and_with_uselessness(labels, sway, stream_waits, concept_waits):
    for pace, wait in (
        (refitting._STREAM_PACE, stream_waits),
        (refitting._CONCEPT_PACE, concept_waits),
    ):
        assert [refitting._is_due(n, labels, sway, pace) for n in (wait - 1, wait)] == [False, True]


def test_the_sway_of_silent_trees_fades_over_a_thousand_labels():
    weights, notes = blend.first_blend(), np.zeros((blend.NOTES, 2), np.float32)
    blend.note_sway(weights, notes, 0.5, 0, np.array([0.5, 0.5]))
    assert weights.sway == pytest.approx([0.999, 0.999])


def test_in_a_swinging_stream_a_lane_must_gain_more_than_an_allowance():
    about, seen = blank_concepts(Sizes(2, 2, 2, 0)).about, evidence.no_evidence(2)
    about["id"][1] = 0
    evidence.believe_only(seen, 1)
    evidence.allow_for_swings(seen, steadiness=0.25)
    evidence.weigh_label(seen, about, 1, np.array([[0.5, 0.5], [0, 1]]), truth=0, worth=1)
    assert seen.cusum == pytest.approx([math.log(0.5 / 0.03) - 0.75 * 0.4, 0])
