"""Whole studies, in real processes."""

import csv
import json
import multiprocessing
import os
import shutil
import signal
import subprocess

import psutil
import pytest
import torch

import dragoman
from dragoman import DragomanError
from dragoman.storage.tensors import read_tensors
from dragoman.studies.publishing import with_collapses
from dragoman.studies.records import read_outcomes, read_plan
from dragoman.studies.variations import Variations
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.cpu.matmul import rounded_rows
from tests.released import assert_keeps
from tests.studies.records import outcome, plan_of
from tests.toys import BRIEF, COMMAND, FORMAT_1, SMALL, as_flags, toy_pairs, until, write_corpus

ROWS = """
[wild]
training.learning_rate = 1e30
claim = "<b>Faster</b> is <script>alert(1)</script> better"
expect = "better"

[asleep]
training.learning_rate = 1e-5
expect = "better"
"""


@pytest.fixture
def study(corpus, tmp_path):
    def study(name, corpus=corpus, out="out", settings=SMALL | BRIEF, **options):
        options = {"source": "en", "target": "de", "device": "cpu"} | options
        return dragoman.study(name, corpus, out=tmp_path / out, settings=settings, **options)

    return study


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_variations_gives_verdicts_survives_divergence_and_adds_rows_later(study, tmp_path, page, caplog):
    (tmp_path / "rows.toml").write_text(ROWS)
    options = {"add_rows": tmp_path / "rows.toml", "base_seeds": 3}
    found = study("variations", rows="wild,asleep", steps=30, **options)
    assert caplog.text.count("Training on") == 1  # Not once more for each of the planner's guesses.
    assert "Runs to make: 7 of 7" in caplog.text
    lines = read_csv(found.csv)
    assert [(line["row"], line["seed"], line["status"], line["verdict"]) for line in lines] == [
        *(("asleep", seed, "done", "reversed") for seed in "12"),
        *(("base", seed, "done", "") for seed in "123"),
        *(("wild", seed, "diverged", "diverged") for seed in "12"),
    ]
    assert {line["steps"] for line in lines if line["status"] == "done"} == {"30"}
    assert len({line["perplexity"] for line in lines if line["row"] == "base"}) == 3

    page.goto(found.report.as_uri())
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    assert page.get_by_role("cell", name="<b>Faster</b> is <script>alert(1)</script> better").count() == 1
    assert page.get_by_role("cell", name="2 of 2 diverged").count() == 1
    text = page.locator("body").text_content()
    page.set_content(found._repr_html_())  # As a notebook shows it.
    assert page.locator("body").text_content().split() == text.split()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500

    again = read_csv(study("variations", rows=["E"]).csv)
    assert "Runs to make: 2 of 4" in caplog.text
    assert [line["paper_perplexity"] for line in again if line["row"] == "E"] == ["4.92", "4.92"]
    for column in ("perplexity", "verdict"):  # Though the file of rows wasn't given again.
        assert [line[column] for line in again if line["row"] != "E"] == [line[column] for line in lines]
    assert dragoman.Translator.load(tmp_path / "out" / "runs" / "E-seed2").translate("The dog sleeps.")

    (tmp_path / "rows.toml").write_text(ROWS.replace("1e-5", "1e-4"))
    with pytest.raises(DragomanError, match=r"a row asleep that has training.learning_rate = 1e-05, not 0.0001"):
        study("variations", **options)
    with pytest.raises(DragomanError, match=r"began with training.steps = 30, not 31"):
        study("variations", steps=31)
    with pytest.raises(DragomanError, match="began with study = variations, not positions"):
        study("positions")
    with pytest.raises(DragomanError, match="began with other text"):
        study("variations", corpus=write_corpus(tmp_path / "other", toy_pairs()[1:]))


@pytest.mark.slow
def test_architectures_spend_equal_flops_and_are_scored_on_the_test_set(study, tmp_path):
    for name, pairs in (("train", toy_pairs()[60:]), ("valid", toy_pairs()[:20]), ("test", toy_pairs()[20:60])):
        write_corpus(tmp_path / "parts" / name, pairs)
    found = study("architectures", tmp_path / "parts", epochs=1, seeds=1, rows=["transformer", "auto"])
    lines = read_csv(found.csv)
    finals = {line["row"]: line for line in lines if line["group"] == "test"}
    assert set(finals) == {"transformer", "auto"}
    budget = json.loads((tmp_path / "out" / "study.json").read_text())["flops"]
    for row, final in finals.items():
        assert budget <= int(final["flops"]) < budget * (1 + 1.3 / int(final["steps"]))
        tuning = [line for line in lines if (line["row"], line["status"]) == (row, "tuning")]
        shapes = [line for line in tuning if int(line["flops"]) >= budget / 2]
        best = min(shapes, key=lambda line: float(line["perplexity"]))
        assert (len(shapes), final["learning_rate"], final["parameters"]) == (
            4,
            best["learning_rate"],
            best["parameters"],
        )
        groups = [line for line in lines if line["row"] == row and " to " in line["group"]]
        assert sum(int(line["sentences"]) for line in groups) == int(final["sentences"]) == 40
    assert [row[-1] for row in found.tables[0].rows] == ["", "needs two seeds"]
    write_corpus(tmp_path / "parts" / "test", toy_pairs()[20:50])
    with pytest.raises(DragomanError, match="began with other text"):
        study("architectures", tmp_path / "parts")


@pytest.mark.slow
def test_positions_says_first_how_long_it_takes_and_reports_both_tasks(cli, corpus, tmp_path):
    brief = SMALL | {"decoding.beam": 1, "decoding.length_ratio": 0}
    options = "--rows", "Relative", "--seeds", 1, "--steps", 3, "--device", "cpu", *as_flags(brief)
    result = cli("study", "positions", corpus, "--from", "en", "--to", "de", "--out", tmp_path / "out", *options)
    assert result.status == 0
    assert result.err.index("That will take about") < result.err.index("-seed1: perplexity")
    assert "No run reached 5 BLEU" in result.err
    assert "Copying, trained on up to 20 tokens" in result.out
    runs = {(line["task"], line["row"]) for line in read_csv(tmp_path / "out" / "results.csv")}
    assert runs == {("corpus", "relative"), ("copy", "relative")}
    assert "Training limit" in (tmp_path / "out" / "figure.svg").read_text("utf-8")


@pytest.mark.skipif(os.name != "posix", reason="It signals a process group, as a terminal does.")
@pytest.mark.slow
def test_after_ctrl_c_a_run_resumes_to_the_weights_that_train_gives(study, corpus, tmp_path):
    settings = SMALL | BRIEF | {"model.dropout": 0.1, "training.checkpoint_seconds": 0.2}
    options = ["--from=en", "--to=de", "--rows=base", "--seeds=1", "--steps=60", "--device=cpu", *as_flags(settings)]
    command = [*COMMAND, "study", "variations", corpus, "--out", tmp_path / "out", *options]
    run = tmp_path / "out" / "runs" / "base-seed1"
    environment = os.environ | {"OMP_NUM_THREADS": "1"}  # As here, so that sums are in the same order.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as process:
        until(lambda: process.poll() is not None or (run / "config.json").exists(), seconds=300)
        os.killpg(process.pid, signal.SIGSTOP)  # The run can't end first, however slow this process is.
        try:
            with pytest.raises(DragomanError, match="Another study is training"):
                study("variations")
        finally:
            os.killpg(process.pid, signal.SIGINT)
            os.killpg(process.pid, signal.SIGCONT)
        messages = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "The same command resumes" in messages
    assert "Traceback" not in messages
    assert not (run / "outcome.json").exists()

    study("variations", settings=settings, rows=["base"], seeds=1)
    base = json.loads((tmp_path / "out" / "study.json").read_text())["base"]
    dragoman.train(corpus, source="en", target="de", out=tmp_path / "plain", settings=base, device="cpu")
    resumed, undisturbed = (read_tensors(folder / "model.safetensors")[0] for folder in (run, tmp_path / "plain"))
    assert all(resumed[name].equal(undisturbed[name]) for name in undisturbed)


@pytest.mark.slow
def test_a_process_that_dies_while_another_trains_ends_the_study_with_a_message(study, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.studies.workers.thread_count", lambda: 2)  # A worker for each row.
    (tmp_path / "rows.toml").write_text(ROWS)

    def kill_one(progress):
        if progress.runs_done:  # The wild row's process is idle by now, and the base's is training.
            psutil.Process(max(child.pid for child in multiprocessing.active_children())).kill()

    with pytest.raises(DragomanError, match="One of the study's processes has died"):
        study("variations", add_rows=tmp_path / "rows.toml", rows=["wild"], seeds=1, steps=10**6, progress=kill_one)
    assert not multiprocessing.active_children()


def test_a_folder_of_version_1_opens_though_it_lacks_later_settings(study, tmp_path, caplog):
    shutil.copytree(FORMAT_1.with_name("study-1"), tmp_path / "out")
    (line,) = read_csv(study("variations", rows=["base"], seeds=1, steps=5, settings=SMALL).csv)
    assert "All 1 runs are made already" in caplog.text
    assert (line["row"], line["steps"], line["status"]) == ("base", "5", "done")


def test_a_study_of_release_778c690_opens_whole_and_ends_as_it_would_have(tmp_path, caplog):
    """The release finished seed 1 and was stopped at step 6 of seed 2. It wrote the CSV file when undisturbed."""
    stored = FORMAT_1.with_name("study-778c690")
    folder = shutil.copytree(stored, tmp_path / "out")
    assert_keeps(read_plan(folder), stored / "study.json")
    assert_keeps(read_outcomes(folder)["base-seed1"], stored / "runs" / "base-seed1" / "outcome.json")
    halfway = read_checkpoint(folder / "runs" / "base-seed2").run
    assert halfway.clock.steps == 6

    corpus = FORMAT_1.with_name("run-1") / "toy"
    findings = dragoman.study("variations", corpus, source="en", target="de", out=folder, rows=["base"], device="cpu")
    assert "Runs to make: 1 of 2" in caplog.text
    assert read_outcomes(folder)["base-seed2"].seconds > halfway.step_seconds
    expected = read_csv(stored.with_suffix(".csv"))
    # The release ran on a processor for which a product's rows are rounded up, and those rows are counted.
    rounds_rows = rounded_rows(1, torch.device("cpu"), torch.float32) > 1
    flops_tolerance = 0 if rounds_rows else 0.05
    for line, expected_line in zip(read_csv(findings.csv), expected, strict=True):
        assert list(line) == list(expected_line)
        assert float(line["perplexity"]) == pytest.approx(float(expected_line["perplexity"]), rel=1e-3)
        for column in ("row", "seed", "status", "parameters", "steps", "epochs", "sentences"):
            assert line[column] == expected_line[column]
        assert int(line["flops"]) == pytest.approx(int(expected_line["flops"]), rel=flops_tolerance)
    assert "Variations on the Transformer" in findings.report.read_text("utf-8")


def test_one_collapsed_seed_counts_as_diverged_and_a_wild_row_is_named():
    study, plan = Variations(["A1", "C5", "big"], 2, 2, {}), plan_of({})
    values = {"base": [9.9, 10.1], "A1": [14, 14.2], "C5": [9, 300], "big": [250, 300]}
    outcomes = with_collapses([outcome(trial, values[trial.row].pop(0)) for trial in study.trials(plan, {})])
    assert [run.trial.name for run in outcomes if run.diverged] == ["C5-seed2"]
    note = study.report(plan, {}, outcomes).tables[1].note
    assert "mostly from the row big. Without it, it is 0.28" in note


def test_the_claims_table_follows_the_stated_rule():
    study, plan = Variations(["A1", "A2", "C5", "E"], 2, 2, {}), plan_of({})
    values = {"base": [9.9, 10.1], "A1": [10.2, 10.4], "A2": [10.1, 10.3], "C5": [11, None], "E": [9.8, 10.0]}
    outcomes = [outcome(trial, values[trial.row].pop(0)) for trial in study.trials(plan, {})]
    scores, claims = study.report(plan, {}, outcomes).tables
    assert "here, above 0.28" in claims.note
    assert [(row[0], *row[2:]) for row in claims.rows] == [
        ("A1", "+0.30", "holds"),
        ("A2", "+0.20", "within noise"),
        ("C5", "+1.00", "reversed"),
        ("E", "-0.10", "holds"),
    ]
    assert scores.rows[1][:4] == ("A1", "heads 1", "2", "10.30 ± 0.14")
    assert scores.rows[3][:4] == ("C5", "d_model 1024", "1 of 2 diverged", "11.00")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("variation", {}, "Did you mean variations"),
        ("variations", {"seeds": 0}, "--seeds is 0"),
        ("variations", {"settings": {"training.average": 5}}, "can't take training.average"),
        ("variations", {"pairs": 0}, "--pairs is 0"),
        ("variations", {"steps": 5, "time": "1m"}, "Give only one"),
        ("positions", {"rows": ["alibi"]}, "no row 'alibi'"),
        ("positions", {"base_seeds": 5}, "belong to variations"),
        ("positions", {"out": "data"}, "holds toy.de, and no study"),
    ],
)
def test_a_mistake_is_named_before_any_work(study, tmp_path, name, options, message):
    with pytest.raises(DragomanError, match=message):
        study(name, **options)
    assert not (tmp_path / "out").exists()
