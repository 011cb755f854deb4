import gzip
import subprocess
import sys

import msgspec
import numba
import pytest
from sklearn import metrics

from driftrecall import Classifier
from driftrecall.models.stream import Stream
from tests.files import json_lines, lines_of, run, run_json
from tests.streams import mixed_records

TABLE = "size,kind\n1,a\n2,a\n3,b\n4,b\n5,b\n"
PREVIOUS = ("--strategy", "previous-label")


@pytest.fixture
def stream(saved):
    return saved(msgspec.json.Encoder().encode_lines(list(mixed_records(900))), "stream.jsonl")


def test_the_result_the_predictions_and_the_columns(saved, tmp_path):
    path, predictions = saved(TABLE), tmp_path / "predictions.jsonl"
    result = run_json("evaluate", path, *PREVIOUS, "--predictions", predictions)
    expected = {"records": 5, "accuracy": 0.6, "chunk_accuracy": 0.6, "trained_records": 5}
    assert (
        result.items() >= (expected | {"concepts": 0, "drifts": 0, "repository_bytes": 0}).items()
    )
    assert [each["label"] for each in lines_of(predictions)] == [None, *"aabb"]
    assert [each["id"] for each in lines_of(predictions)] == [f"row-{n}" for n in range(5)]
    shown = run("evaluate", path, *PREVIOUS)
    assert "60.00%" in shown.stdout
    assert shown.stderr.split() == ["Numbers", "size", "Label", "kind"]


def test_late_labels_are_late(saved):
    assert run_json("evaluate", saved(TABLE), *PREVIOUS, "--label-delay", 1)["accuracy"] == 0.2
    impatient = (*PREVIOUS, "--set", "label_wait=1", "--label-delay")
    assert "too late" not in run("evaluate", saved(TABLE), *impatient, 1).stderr
    assert run_json("evaluate", saved(TABLE), *impatient, 1)["trained_records"] == 5
    assert "too late" in run("evaluate", saved(TABLE), *impatient, 2).stderr


def test_standard_input_is_read_like_a_file(saved):
    piped = run_json("evaluate", "-", *PREVIOUS, input=gzip.compress(TABLE.encode()))
    assert piped == run_json("evaluate", saved(TABLE), *PREVIOUS)


def test_the_library_goes_on_from_a_saved_model_as_evaluate_would(stream, saved, tmp_path):
    model, predictions = tmp_path / "model", tmp_path / "predictions.jsonl"
    lines = lines_of(stream)
    run("evaluate", saved(json_lines(lines[:600]), "a.jsonl"), "--strategy", "nb", "--save", model)
    run("evaluate", stream, "--strategy", "nb", "--predictions", predictions, "--explain", 2)
    continued = Classifier.load(model).process(lines[600:], explain=2).predictions
    assert msgspec.to_builtins(continued) == lines_of(predictions)[600:]
    assert {len(each.explanation) for each in continued} >= {2}


def test_costs_are_measured_only_when_asked_for(stream):
    plain = run_json("evaluate", stream, "--strategy", "nb")
    measured = run_json("evaluate", stream, "--strategy", "nb", "--costs")
    assert measured | {"costs": None} == plain
    assert measured["costs"].keys() == {"training_seconds", "predicting_seconds", "model_bytes"}
    assert measured["costs"]["model_bytes"] > 1000


def test_compare_tests_each_strategy_against_the_first(stream):
    named = ("--strategy", "nb,majority", "--strategy", "nb:max_classes=9")
    first, worse, same = run_json("compare", stream, *named)["strategies"]
    assert first["accuracy"] == run_json("evaluate", stream, "--strategy", "nb")["accuracy"]
    assert worse["difference"] == pytest.approx(worse["accuracy"] - first["accuracy"])
    assert (first["p_value"], same["p_value"]) == (None, 1)
    assert 0 < worse["p_value"] < 1
    assert "nb:max_classes=9" in run("compare", stream, *named).stdout


def test_a_class_is_scored_by_its_own_probability_even_where_another_won(stream, tmp_path):
    options = ("--strategy", "nb", "--label-delay", 5)
    plain = run_json("evaluate", stream, *options, "--predictions", tmp_path / "predictions")
    result = run_json("evaluate", stream, *options, "--positive", "later")
    answered = [
        (record["label"] == "later", prediction["probabilities"].get("later", 0))
        for record, prediction in zip(
            lines_of(stream), lines_of(tmp_path / "predictions"), strict=True
        )
        if prediction["label"]
    ]
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(*zip(*answered, strict=True)))
    assert result["unanswered_records"] == 900 - len(answered) == 6
    assert all(result[name] == each for name, each in plain.items() if each is not None)
    assert plain["auc"] is None

    half = next(each for each in result["thresholds"] if each["threshold"] == 0.5)
    shown = " ".join(run("evaluate", stream, *options, "--positive", "later").stdout.split())
    assert f"AUC {result['auc']:.3f}" in shown
    assert f"50% {half['flagged']} {half['precision']:.2%} {half['recall']:.2%}" in shown
    assert f"last label to arrive {result['late_previous_label_accuracy']:.2%}" in shown

    compared = ("compare", stream, *options, "--strategy", "majority", "--positive", "later")
    assert run_json(*compared)["strategies"][0]["auc"] == result["auc"]
    assert f"{100 * half['precision']:.1f}/{100 * half['recall']:.1f}" in run(*compared).stdout


@pytest.mark.parametrize("command", [("evaluate",), ("compare", "--strategy", "majority")])
def test_a_positive_class_that_never_occurs_draws_one_warning(saved, command):
    shown = run(*command, saved(TABLE), *PREVIOUS, "--positive", "B")
    assert shown.stderr.count("class 'B', so it cannot be scored: the classes are 'b', 'a'") == 1
    assert "60.00%" in shown.stdout


def test_adults_two_spellings_draw_one_warning(shared):
    files = [shared / "data" / f"adult-{part}.csv.gz" for part in ("train", "test")]
    shown = run("evaluate", *files, *PREVIOUS).stderr
    assert shown.count("Warning: the labels '>50K' and '>50K.' differ only") == 1


def test_a_failed_run_leaves_its_output_as_it_was(saved, tmp_path):
    kept = saved("precious", "predictions.jsonl")
    path = saved(TABLE + "6,a\n" * 2000 + "broken\n")
    failed = run("evaluate", path, *PREVIOUS, "--predictions", kept, exit_code=1)
    assert "Error: data.csv: line 2007" in failed.stderr
    assert (kept.read_text(), len(list(tmp_path.iterdir()))) == ("precious", 2)


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["--predictions", "data.csv"], 2, "would be written over"),
        (["--report", "absent/report.html"], 2, "no folder 'absent'"),
        (["--events", "-"], 2, "standard output has the result"),
        (["--label-rate", "nan"], 2, "--label-rate"),
        (["--label", "size", "--set", "max_classes=3"], 1, "the limit set by max_classes"),
        (["--explain", "3"], 1, "previous-label cannot explain"),
    ],
)
def test_a_mistake_is_named(saved, monkeypatch, options, exit_code, message):
    monkeypatch.chdir(saved(TABLE).parent)
    assert message in run("evaluate", "data.csv", *PREVIOUS, *options, exit_code=exit_code).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that even root cannot write in")
@pytest.mark.parametrize("option", ["--predictions", "--events", "--report", "--save"])
def test_an_unwritable_folder_is_found_before_the_run(saved, option):
    refused = run("evaluate", saved(TABLE), *PREVIOUS, option, "/proc/output", exit_code=2)
    assert "cannot write in '/proc'" in refused.stderr


def test_standard_input_and_standard_output_are_not_one_file():
    corpus = "".join(f"{topic}\tsome words on {topic}\n" for topic in "abc" * 4)
    generated = run("generate", "interests", "-", "--records", 6, "--period", 2, input=corpus)
    assert len(generated.stdout.splitlines()) == 6


def test_a_file_cannot_send_codes_to_the_terminal(saved):
    shown = run("evaluate", saved(TABLE.replace("size", "\x1b[31m[bold]x")), *PREVIOUS, color=True)
    assert r"\x1b[31m[bold]x" in shown.stderr


def test_help_imports_neither_numba_nor_faust():
    for command in ([], ["evaluate"], ["worker"]):
        arguments = [sys.executable, "-X", "importtime", "-m", "driftrecall", *command, "--help"]
        imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
        packages = {line.split()[-1].partition(".")[0] for line in imports.splitlines()}
        assert "click" in packages
        assert not packages & {"numba", "faust"}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_command_starts_no_threads_for_linear_algebra(saved, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    program = (
        "import os, threading; from driftrecall.cli import main; main(standalone_mode=False);"
        "print(len(os.listdir('/proc/self/task')) - threading.active_count())"
    )
    arguments = [sys.executable, "-c", program, "evaluate", saved(TABLE), *PREVIOUS]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1] == "0"


def test_only_a_run_that_compiles_says_so(saved, monkeypatch):
    summary, loops = Stream.summary, [numba.njit(lambda: 1), numba.njit(lambda: 2)]
    monkeypatch.setattr(Stream, "summary", lambda own: [loop() for loop in loops] and summary(own))
    runs = [run("evaluate", saved(TABLE), *PREVIOUS) for _ in range(2)]
    assert [each.stderr.count("Compiling") for each in runs] == [1, 0]
