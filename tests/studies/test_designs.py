"""What each study decides to run, without running it."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from dragoman import DragomanError
from dragoman.config import VocabularyConfig, resolve
from dragoman.data.prepared import CleanCorpus
from dragoman.model.flops import parameter_count
from dragoman.presets import preset_layer
from dragoman.studies import reports
from dragoman.studies.architectures import Architectures
from dragoman.studies.design import StudyCorpus, choose_rows, token_lengths
from dragoman.studies.pace import Pace
from dragoman.studies.planning import Planner
from dragoman.studies.positions import COPY_LIMIT, Positions
from dragoman.studies.rows import StudyRow, papers_rows, read_user_rows
from dragoman.studies.variations import Variations
from dragoman.text.vocabulary import learn_vocabulary
from tests.studies.records import DIRECTION, outcome, plan_of, request
from tests.toys import toy_pairs


def rows_of(plan, asked=(), own=None):
    return {trial.row: trial.settings for trial in Variations(asked, 1, 1, own or {}).trials(plan, {})}


def test_at_full_size_the_rows_are_the_papers():
    rows = rows_of(plan_of(preset_layer("base")))
    assert len(rows) == 20
    shapes = {name: (each.model.heads, each.model.d_k, each.model.d_v) for name, each in rows.items()}
    assert [shapes[name] for name in ("A1", "A2", "A3", "A4")] == [
        (1, 512, 512),
        (4, 128, 128),
        (16, 32, 32),
        (32, 16, 16),
    ]
    assert [shapes[name] for name in ("B1", "B2", "C4", "C5")] == [(8, 16, 64), (8, 32, 64), (8, 32, 32), (8, 128, 128)]
    assert rows["big"].model == resolve(preset_layer("big")).model
    for name, row in papers_rows().items():
        if row.paper.millions:  # The paper's counts don't quite follow from its text.
            assert parameter_count(rows[name].model, 37_000) / 1e6 == pytest.approx(row.paper.millions, abs=4.5)
    assert {each.training.steps for each in rows.values()} == {100_000}


def test_each_claim_is_what_the_papers_perplexities_say():
    base, *rows = papers_rows().values()
    for row in rows:
        gap = row.paper.perplexity - base.paper.perplexity
        assert row.expect == ("same" if abs(gap) < 0.015 else "worse" if gap > 0 else "better")


def test_a_small_base_scales_every_row_and_the_rate_follows_the_width():
    small = {"model.d_model": 64, "model.d_ff": 256, "model.encoder_layers": 3, "model.decoder_layers": 3}
    rows = rows_of(plan_of(small | {"training.learning_rate": 0.01}))
    assert len(rows) == 20
    assert [rows[name].model.d_k for name in ("A1", "A4", "B1", "C4", "big")] == [64, 2, 2, 4, 8]
    assert [rows[name].model.decoder_layers for name in ("C1", "C2", "C3")] == [1, 2, 4]
    assert rows["C5"].training.learning_rate == pytest.approx(0.01 / math.sqrt(2))
    assert "C2" not in rows_of(plan_of({"model.encoder_layers": 1, "model.decoder_layers": 1}))


def test_more_dropout_is_more_whatever_the_base_has():
    rows = rows_of(plan_of(preset_layer("tiny")))
    assert [rows[name].model.dropout for name in ("D1", "base", "D2", "big")] == [0, 0.3, 0.4, 0.5]


def test_a_row_with_another_optimiser_gets_a_rate_that_suits_it():
    plan = plan_of({"training.optimizer": "muon", "training.learning_rate": 0.014})
    config = rows_of(plan, own={"adam": StudyRow(changes={"training.optimizer": "adam"})})["adam"].training
    assert (config.learning_rate, config.warmup_share) == pytest.approx((0.003, 0.15))


def test_more_steps_bring_more_of_the_corpus_and_then_a_larger_base():
    pairs = [pair._replace(source=f"{pair.source} {n}") for n in range(20) for pair in toy_pairs()]
    planner = Planner(Variations([], 2, 2, {}), request(), corpus_of(pairs), [], torch.device("cpu"))
    plans = [planner.draft(steps) for steps in (50, 800, 8000)]
    assert 1000 == plans[0].pairs < plans[1].pairs < plans[2].pairs == len(pairs)
    assert [plan.base.model.d_model for plan in plans] == [64, 64, 128]
    assert {(plan.base.model.norm, plan.base.model.dropout) for plan in plans} == {("post", 0.1)}


@pytest.mark.parametrize("study", [Variations([], 2, 5, {}), Architectures([], 3)], ids=lambda study: study.name)
@pytest.mark.parametrize("seconds", [600, 36_000])
def test_a_time_is_shared_out_among_all_the_runs_and_cores(study, seconds):
    def pace(trial):
        size = parameter_count(trial.settings.model, 500) * trial.settings.training.batch_tokens
        return Pace(step_seconds=size / 1e9, step_flops=6 * size, scoring_seconds=2, steps_per_epoch=10)

    asked = request().model_copy(update={"settings": {"training.time": seconds}})
    with ThreadPoolExecutor(1) as workers:
        workers.size, workers.paces = 4, lambda trials, _: {trial.row_key: pace(trial) for trial in trials}
        plan, _ = Planner(study, asked, corpus_of(toy_pairs()), [], torch.device("cpu")).fit(workers)
    work = sum(pace(trial).seconds(trial.settings) for trial in study.trials(plan, {}))
    assert work / workers.size == pytest.approx(seconds, rel=0.02)


def test_rows_are_chosen_by_name_or_letter_in_any_case():
    assert choose_rows(["b", "c1", "BIG"], list(papers_rows())) == ["B1", "B2", "C1", "big"]
    assert list(rows_of(plan_of({}), ["e"])) == ["base", "E"]
    with pytest.raises(DragomanError, match=r"no row 'bigg'. Did you mean big"):
        choose_rows(["bigg"], list(papers_rows()))


@pytest.mark.parametrize(
    "text",
    [
        '[mine]\nmodel.norm = "pre"\nexpect = "better"',
        '\ufeff[mine]\r\n"model.norm" = "PRE"\r\n\r\nexpect = "Better"\r\n',
        '[mine]\nexpect = "better"\n[mine.model]\nnorm = "pre"',
    ],
)
def test_a_users_row_however_it_is_written(tmp_path, text):
    (tmp_path / "rows.toml").write_bytes(text.encode())
    own = read_user_rows(tmp_path / "rows.toml", papers_rows())
    assert own["mine"].expect == "better"
    assert rows_of(plan_of({}), ["mine"], own)["mine"].model.norm == "pre"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has 0 rows"),
        ("heads = 2", "outside any row"),
        ("model.heads = 2", "Unknown setting heads in row model"),
        ("[x]\nmodel.head = 2", "in row x of .*Did you mean model.heads"),
        ("[x]\nmodel.heads = 0", "Row x: Impossible setting: model.heads"),
        ("[x]\nmodel.heads = 8", "Row x is the same as the base"),
        ("[x]\ntraining.steps = 5", "which all rows must share"),
        ("[x]\nvocabulary.size = 500", "which all rows must share"),
        ("[x]\nclaim = 'Nothing'", "changes nothing"),
        ("[x]\nmodel.heads = 2\nexpect = 'up'", "expect is 'up'"),
        ("[a1]\nmodel.heads = 2", "is taken"),
        ("[x]\nmodel.heads = 2\n[X]\nmodel.heads = 4", "is taken"),
        ('["../x"]\nmodel.heads = 2', "Use up to 40 letters"),
        ('["=1+1"]\nmodel.heads = 2', "Use up to 40 letters"),
    ],
)
def test_a_bad_row_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "rows.toml").write_text(text)
    with pytest.raises(DragomanError, match=message):
        rows_of(plan_of({}), own=read_user_rows(tmp_path / "rows.toml", papers_rows()))


def test_the_pooled_deviation_weighs_each_row_by_its_degrees_of_freedom():
    assert reports.pooled_deviation([[1, 2, 3], [10, 14], [99]]) == pytest.approx(math.sqrt((2 + 8) / 3))
    assert reports.pooled_deviation([[1], [2], []]) is None


@pytest.mark.parametrize(
    ("expected", "verdicts"),
    [
        ("better", ["reversed", "within noise", "holds"]),
        ("worse", ["holds", "within noise", "reversed"]),
        ("same", ["reversed", "holds", "reversed"]),
        (None, ["worse", "within noise", "better"]),
    ],
)
def test_a_gap_counts_above_two_deviations(expected, verdicts):
    values = {gain: [gain - 0.5, gain, gain + 0.5] for gain in (0, -1.0625, 1, 1.0625)}  # They deviate by 0.5.
    assert [reports.RowComparison(values, 0).verdict(gain, expected) for gain in list(values)[1:]] == verdicts


@pytest.mark.parametrize(
    ("ideal", "tried", "chosen"),
    [(1, [0.5, 1, 2], 1), (4, [0.5, 1, 2, 4, 8], 4), (0.5, [0.25, 0.5, 1, 2], 0.5), (99, [0.5, 1, 2, 4, 8, 16], 16)],
)
def test_the_search_for_a_rate_goes_on_until_the_best_has_worse_on_both_sides(ideal, tried, chosen):
    study, plan, done = Architectures(["lstm"], 2), plan_of({"training.learning_rate": 1}), {}
    plan = plan.model_copy(update={"version": 1})  # So that no shapes are tried.
    while unfinished := [trial for trial in study.trials(plan, done) if trial.name not in done]:
        trial = [trial for trial in unfinished if study.is_ready(trial, unfinished)][-1]
        done[trial.name] = outcome(trial, perplexity=2 + abs(math.log(trial.settings.training.learning_rate / ideal)))
    rates = {kind: [] for kind in (True, False)}
    for run in done.values():
        rates[run.trial.tuning].append(run.trial.settings.training.learning_rate)
    assert (sorted(rates[True]), rates[False]) == (tried, [chosen, chosen])


def test_each_row_gets_its_best_shape_at_its_best_rate():
    def perplexity(settings):
        shape = settings.model
        return (
            2 + abs(math.log(settings.training.learning_rate / 2)) + abs(shape.d_model - 64) + 1 / shape.encoder_layers
        )

    study, plan, done = (
        Architectures(["lstm", "auto"], 1),
        plan_of({"training.learning_rate": 1, "model.d_model": 48}),
        {},
    )
    with pytest.raises(DragomanError, match="began without the row auto"):
        study.trials(plan, {})
    plan = plan.model_copy(update={"auto": plan.base.with_layers({"model.d_model": 64, "model.positions": "relative"})})
    while unfinished := [trial for trial in study.trials(plan, done) if trial.name not in done]:
        trial = [trial for trial in unfinished if study.is_ready(trial, unfinished)][-1]
        done[trial.name] = outcome(trial, perplexity(trial.settings))
    lstm, auto = (done[f"{row}-seed1"].trial.settings for row in ("lstm", "auto"))
    assert (lstm.model.d_model, lstm.model.encoder_layers, lstm.training.flops) == (64, 6, plan.flops)
    assert (auto.model.d_model, auto.model.encoder_layers, auto.model.positions) == (64, 12, "relative")
    assert {run.trial.settings.training.learning_rate for name, run in done.items() if "-rate" not in name} == {2}
    shapes = study.report(plan, {}, list(done.values())).tables[-1]
    assert [[cell.endswith("(chosen)") for cell in row[3:]] for row in shapes.rows] == [[0, 0], [0, 0], [1, 0], [0, 1]]


def corpus_of(pairs):
    return CleanCorpus("toy", pairs, pairs[:5], 0, Counter(), "0")


def study_corpus(pairs):
    vocabulary = learn_vocabulary([side for pair in pairs for side in pair], VocabularyConfig(size=500))
    return StudyCorpus(corpus_of(pairs), [], DIRECTION, vocabulary)


def test_positions_trains_on_short_pairs_and_tests_on_unseen_ones_of_both_kinds():
    datasets = Positions([], 1).datasets(study_corpus(toy_pairs()), plan_of({}).base)
    for task in ("corpus", "copy"):
        dataset, control = datasets[task], datasets[f"{task}-control"]
        limit = dataset.store.lengths[dataset.pairs].max()
        lengths = token_lengths(dataset.test, dataset.vocabulary).max(axis=1)
        assert lengths.min() <= limit < lengths.max()
        assert all(len(set(lengths[group.pairs] > limit)) == 1 for group in dataset.groups)
        assert sorted(np.concatenate([group.pairs for group in dataset.groups])) == list(range(len(lengths)))
        assert control.store.lengths[control.pairs].max() > limit
        trained = {control.vocabulary.decode(ids.tolist()) for ids in control.store.batch(control.pairs).source}
        assert len(trained) == len(control.pairs)
        assert not trained & {pair.source for pair in dataset.test}
        if task == "copy":
            assert limit == COPY_LIMIT
            assert lengths.tolist() == [len(pair.source.split()) + 1 for pair in dataset.test]


def test_positions_refuses_a_corpus_with_nothing_longer_to_test_on():
    with pytest.raises(DragomanError, match="too few pairs on one side"):
        Positions([], 1).datasets(study_corpus(toy_pairs()[:20]), plan_of({}).base)
