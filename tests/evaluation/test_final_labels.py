"""Files with times, corrections and labels of one class."""

import pytest

from driftrecall import Classifier
from tests.files import json_lines, lines_of, read, run, run_json
from tests.streams import chargebacks

DEFAULT = "--strategy=majority", "--set=default_label=0"


@pytest.fixture
def lines(saved):
    return lambda objects: saved(json_lines(objects))


def label(id, label, **more):
    return {"type": "label", "id": id, "label": label, **more}


def counts(result):
    return {name: scores["records"] for name, scores in result["classes"].items()}


@pytest.mark.parametrize("delay", [0, 7])
def test_a_record_is_scored_and_learnt_by_its_corrected_label(lines, delay, tmp_path):
    records = [{"id": at, "features": {}, "label": "a"} for at in range(40)]
    file = lines([*records, label(3, "b", correction=True), label(4, "c")])
    options = "--strategy=majority", f"--label-delay={delay}", "--save", tmp_path / "model"
    assert counts(run_json("evaluate", file, *options)) == {"a": 39, "b": 1}
    assert Classifier.load(tmp_path / "model").predict_proba_one({}) == {"a": 0.975, "b": 0.025}


def test_records_whose_wait_is_open_are_not_scored_even_with_a_label(lines):
    file = lines([*({"id": at, "features": {}} for at in range(20)), label(2, 1), label(18, 1)])
    assert counts(run_json("evaluate", file, *DEFAULT, "--set=default_label_after=5")) == {
        "0": 14,
        "1": 1,
    }


def test_compare_pairs_only_the_records_that_both_score(lines):
    file = lines({"features": {}, "label": 1} for _ in range(200))
    entries = "majority,majority:default_label=0:default_label_after=50"
    [(_, waiting)] = run_json("compare", file, "--strategy", entries).values()
    assert (waiting["scored_records"], waiting["difference"]) == (150, pytest.approx(-50 / 150))


@pytest.mark.parametrize("after", ["30m", 30])
def test_evaluate_and_the_library_agree(lines, tmp_path, after):
    messages, out = chargebacks(500), tmp_path / "predictions"
    settings = "--set=default_label=0", f"--set=default_label_after={after}"
    run("evaluate", lines(messages), "--strategy=nb", *settings, "--predictions", out)
    model = Classifier("nb", default_label=0, default_label_after=after)
    expected = [(each.label, each.probabilities) for each in model.process(messages).predictions]
    assert [(each["label"], each["probabilities"]) for each in lines_of(out)] == expected
    assert {label for label, _ in expected} == {None, 0, 1}


def test_a_table_gives_its_times_from_a_column(saved):
    rows = [f"2024-05-01 {hour:02}:00,{hour % 3},{'1' * (hour % 4 == 0)}\n" for hour in range(24)]
    options = saved("".join(["at,x,fraud\n", *rows])), *DEFAULT, "--set=default_label_after=4h"
    assert counts(run_json("evaluate", *options, "--time=at")) == {"0": 15, "1": 5}
    assert "--time" in run("evaluate", *options).stderr


@pytest.mark.parametrize("records", [60, 1500])
def test_labels_of_one_class_draw_one_warning(lines, records):
    file = lines(each for each in chargebacks(records) if not each.get("correction"))
    assert run("evaluate", file, "--strategy=majority").stderr.count("default_label ") == 1


def test_a_time_makes_no_flat_object_a_message(lines):
    [record] = read(lines([{"text": "a b", "time": 5, "label": "x"}]))
    assert (record.features, record.time) == ({"time": 5}, None)


@pytest.mark.parametrize("labels", [[], [label(1, "x", time=6)]])
def test_texts_with_times_and_no_labels_of_their_own_are_messages(lines, labels):
    record, *_ = read(lines([{"id": 1, "text": "a b", "time": 5}, *labels]))
    assert (record.features, record.time) == (None, 5)
