import os
import shutil

import pytest
import torch

from dragoman import DragomanError, Translator, evaluate
from dragoman.storage.tensors import write_tensors
from dragoman.training import curve, trainer
from dragoman.training.checkpoints import read_checkpoint
from tests.toys import toy_pairs, write_corpus

ACCELERATORS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("device", ["cpu", *(name for name, present in ACCELERATORS.items() if present)])
def test_it_learns_the_toy_language_and_the_folder_stands_alone(train, tmp_path, device, precision, monkeypatch):
    monkeypatch.setattr(trainer, "can_draw", curve.can_draw)
    corpus, test = write_corpus(tmp_path / "a", toy_pairs()[40:]), write_corpus(tmp_path / "b", toy_pairs()[:40])
    train({"training.precision": precision}, corpus, steps=120, device=device)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    shutil.rmtree(moved / "resume")
    shutil.rmtree(os.environ["DRAGOMAN_CACHE"])
    assert evaluate(moved, test, device=device).bleu > 90
    files = {"README.md", "config.json", "learning-curve.png", "metrics.jsonl", "model.safetensors", "tokenizer.model"}
    assert {path.name for path in moved.iterdir()} == files | {"confidence.json"}


@pytest.mark.parametrize("preset", ["base", "big", "tiny"])
def test_the_published_presets_train(train, preset):
    report = train({"model.positions": "learned"}, preset=preset, epochs=1)
    assert (report.epochs, report.skipped_steps) == (1, 0)


def test_twenty_pairs_train_with_a_smaller_vocabulary_than_was_asked_for(train, tmp_path, caplog):
    assert train({"vocabulary.size": 32_000}, write_corpus(tmp_path / "few", toy_pairs()[:20]), steps=2).steps == 2
    assert "in place of 32,000: the text yields no more" in caplog.text


def test_3000_han_characters_train_with_a_larger_vocabulary_than_was_asked_for(train, tmp_path, caplog):
    pairs = [(f"line {n}", "".join(chr(0x4E00 + 10 * n + i) for i in range(10))) for n in range(300)]
    assert train(corpus=write_corpus(tmp_path / "han", pairs, ("en", "zh")), target="zh", steps=2).steps == 2
    assert "in place of 500: the text's 2,8" in caplog.text


def test_the_report_accounts_for_every_pair(train, tmp_path):
    pairs = [*toy_pairs(), toy_pairs()[0], ("lonely", ""), ("word " * 5000, "Wort " * 5000)]
    report = train(corpus=write_corpus(tmp_path / "dirty", pairs), steps=1)
    assert (report.pairs_kept, report.pairs_held_out) == (640, 32)
    assert report.pairs_dropped == {"duplicate": 1, "empty": 1, "too_long": 1}


def test_with_no_budget_it_chooses_one_and_says_so(train, tmp_path, caplog):
    report = train(corpus=write_corpus(tmp_path / "few", toy_pairs()[:20]))
    assert f"No budget was given, so it is {report.epochs:g} epochs" in caplog.text


def test_a_finished_run_stays_as_it_is_until_it_gets_a_larger_budget(train, tmp_path):
    def norms_rate():
        return read_checkpoint(tmp_path / "out").run.launch.settings.training.norm_and_bias_rate

    first = train(steps=10)
    assert (train(steps=10).flops, norms_rate()) == (first.flops, 6)
    further = train(steps=60)
    assert (train(steps=60).flops, norms_rate()) == (further.flops, 1)
    assert (further.resumed_from_step, further.steps) == (10, 60)
    assert further.valid_perplexity < first.valid_perplexity
    rates = [point.learning_rate for point in read_checkpoint(tmp_path / "out").run.points if point.step > 10]
    assert rates[0] > 5 * rates[-1]


def test_any_other_change_is_refused_by_name(train, tmp_path):
    train(steps=5)
    changes = {
        "model.d_ff = 64, not 128": {"settings": {"model.d_ff": 128}},
        "training.seed = 1, not 2": {"seed": 2},
        "the preset auto, not tiny": {"preset": "tiny"},
        "translates en to de": {"source": "de", "target": "en"},
        r"other training or validation text: \S+other.de is new or changed": {
            "corpus": write_corpus(tmp_path / "other", toy_pairs()[1:])
        },
        "Give a larger one": {"steps": 3},
    }
    for message, change in changes.items():
        with pytest.raises(DragomanError, match=message):
            train(**change)
    assert read_checkpoint(tmp_path / "out").run.clock.steps == 5


def test_a_later_versions_checkpoint_asks_for_an_upgrade(train, tmp_path):
    write_tensors(
        tmp_path / "out/resume/checkpoint-1.safetensors",
        {"x": torch.zeros(1)},
        '{"version": 99, "launch": "something new"}',
    )
    with pytest.raises(DragomanError, match="Upgrade"):
        train(steps=1)


def test_a_command_that_leaves_accumulation_to_the_device_resumes(train):
    reports = [train({"training.accumulation": "none"}, steps=2) for _ in range(2)]
    assert reports[1].resumed_from_step == 2


def test_passes_too_small_for_a_pair_get_a_warning(train, caplog):
    train({"training.batch_tokens": 64, "training.accumulation": 16}, steps=1)
    assert "more than the 4 of one pass" in caplog.text


def test_the_curve_reaches_the_last_step(train, tmp_path):
    train(preset="tiny", settings={"training.validate_steps": 1000}, steps=3)
    assert [point.step for point in read_checkpoint(tmp_path / "out").run.points] == [3]


def test_a_folder_with_other_files_or_another_run_is_left_alone(train, model, tmp_path):
    with pytest.raises(DragomanError, match="no run to resume"):
        train(out=model, steps=1)
    with pytest.raises(DragomanError, match="Can't train into"):
        train(out=model / "config.json", steps=1)
    with pytest.raises(DragomanError, match="Another run is training"):
        train(steps=1, progress=lambda _: train(steps=1))
    assert Translator.load(model).translate("The cat sleeps.") == "Die Katze schläft."


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.heads": 5}, "isn't a multiple of model.heads"),
        ({"training.batch_tokens": 4}, "the longest pair has"),
        ({"corpus.max_tokens": 2}, "dropped: 608 too long"),
        ({"model.d_model": 65_536, "model.encoder_layers": 256}, "GB to train"),
    ],
)
def test_a_run_that_cannot_work_is_refused_and_leaves_nothing(train, tmp_path, settings, message):
    with pytest.raises(DragomanError, match=message):
        train(settings, steps=1)
    assert not (tmp_path / "out").exists()
