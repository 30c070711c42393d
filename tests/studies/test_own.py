"""A study of a user's own rows."""

import math
import random
import statistics

import pytest

import dragoman
from dragoman import DragomanError, plugins
from dragoman.studies.own import Own
from dragoman.studies.reports import TTestComparison, critical_t
from dragoman.studies.rows import StudyRow
from tests.studies.records import outcome, plan_of
from tests.toys import BRIEF, SMALL


@pytest.fixture
def study(corpus, tmp_path, monkeypatch):
    assert dragoman.Transformer  # This registers the built-in layers, which must outlive the test.
    monkeypatch.setattr(plugins, "_classes", dict(plugins._classes))

    def study(**options):
        options = {"source": "en", "target": "de", "device": "cpu", "settings": SMALL | BRIEF} | options
        return dragoman.study("own", corpus, out=tmp_path / "out", **options)

    return study


def run_cell(power):
    """Define a plugin as a notebook does, in a module that no worker can import."""
    code = f"""
import dragoman

@dragoman.register("powered")
class Powered(dragoman.FeedForward):
    def forward(self, x):
        return super().forward(x.relu() ** {power})
"""
    exec(code, {"__name__": "__main__"})


@pytest.mark.slow
def test_a_notebooks_class_gets_a_verdict_and_is_never_mixed_with_an_edit(study, caplog):
    run_cell(power=2)
    options = {"rows": ["powered", "asleep"], "add_rows": {"asleep": {"training.learning_rate": 1e-6}}, "seeds": 2}
    findings = study(steps=15, **options)
    assert findings.verdicts.keys() == {"powered", "asleep"}
    assert findings.verdicts["asleep"] == "worse"
    assert "feed_forward powered" in findings.report.read_text("utf-8")
    assert "paper" not in findings.csv.read_text("utf-8")

    run_cell(power=2)
    assert study(**options).tables == findings.tables
    assert "All 6 runs are made already" in caplog.text
    run_cell(power=3)
    with pytest.raises(DragomanError, match="powered computes something else than when the run powered-seed1 began"):
        study(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a row"),
        ({"rows": ["alibo"]}, "No layer is registered as 'alibo'"),
        ({"add_rows": {"Base": {"model.heads": 1}}}, "is taken"),
        ({"add_rows": {"wide": {"model.d_modle": 8}}}, "Did you mean model.d_model"),
        ({"add_rows": {"model.heads": 1}}, "outside any row"),
    ],
)
def test_a_mistake_is_named_before_any_work(study, tmp_path, options, message):
    with pytest.raises(DragomanError, match=message):
        study(**options)
    assert not (tmp_path / "out").exists()


def test_a_row_differs_from_the_base_only_by_its_change_and_has_its_seeds():
    plan = plan_of({})
    design = Own(["Rotary", "A1"], 2, 3, {"A1": StudyRow(changes={"model.norm": "pre"})})
    differences = [
        (trial.name, trial.settings.differences(plan.base, ignoring=["training.seed"]))
        for trial in design.trials(plan, {})
    ]
    assert differences[:3] == [
        ("base-seed1", ""),
        ("A1-seed1", "model.norm = pre, not post"),
        ("rotary-seed1", "model.positions = rotary, not sinusoidal"),
    ]
    assert len(differences) == 7


def test_two_seeds_of_one_row_need_a_wider_gap_than_twice_the_deviation():
    plan, design = plan_of({}), Own(["rotary"], 2, 2, {})
    values = {"base": [9.9, 10.1], "rotary": [9.4, 9.6]}
    _, claims = design.report(plan, {}, [outcome(t, values[t.row].pop(0)) for t in design.trials(plan, {})]).tables
    assert "here, above 0.61" in claims.note
    assert claims.rows == [("rotary", "positions rotary", "-0.50", "within noise")]


@pytest.mark.parametrize(("base_seeds", "seeds"), [(2, 2), (3, 3), (4, 1), (8, 8)])
def test_a_change_that_does_nothing_passes_one_time_in_twenty(base_seeds, seeds):
    draw = random.Random(0)

    def passes():
        values = {"base": [draw.gauss() for _ in range(base_seeds)], "row": [draw.gauss() for _ in range(seeds)]}
        comparison = TTestComparison(values, against="base")
        return abs(comparison.gap("row")) > comparison.noise("row")

    assert statistics.fmean(passes() for _ in range(1000)) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("degrees", [*range(1, 13), 30])
def test_the_critical_values_enclose_95_per_cent_of_students_density(degrees):
    scale = math.gamma((degrees + 1) / 2) / math.gamma(degrees / 2) / math.sqrt(degrees * math.pi)
    step = critical_t(degrees) / 2000
    heights = [(1 + ((index + 0.5) * step) ** 2 / degrees) ** -((degrees + 1) / 2) for index in range(2000)]
    assert 2 * scale * step * sum(heights) == pytest.approx(0.95, abs=0.0015)
