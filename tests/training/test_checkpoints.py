"""Whatever happens to a run, it ends as the undisturbed one. A benchmark does the same with real kills."""

import errno
import os
import shutil
import signal

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dragoman
from dragoman import DragomanError
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.run import CHECKPOINT_VERSION
from tests.toys import FORMAT_1

SETTINGS = {"model.dropout": 0.2, "training.validate_steps": 2, "training.average": 2, "corpus.valid_pairs": 2}
SETTINGS |= {"decoding.length_margin": 2}


def assert_same_end(tmp_path):
    found, expected = (read_checkpoint(tmp_path / name) for name in ("out", "whole"))
    torch.testing.assert_close(found.tensors, expected.tensors, atol=0, rtol=0)
    assert [each.perplexity for each in found.run.validations] == [each.perplexity for each in expected.run.validations]


def stop_at(step):
    """As a scheduler and then torchrun would."""
    return lambda progress: progress.step == step and [signal.raise_signal(signal.SIGTERM) for _ in range(2)]


def test_a_disk_that_fills_at_any_write_costs_one_interval(train, tmp_path, monkeypatch):
    train(SETTINGS, out="whole", steps=6)
    fsync = os.fsync
    for writes in range(9):  # The first run writes nothing, and each later one gets a file further.

        def full_after_some(file, left=iter(range(writes))):  # noqa: B008
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(file)

        monkeypatch.setattr(os, "fsync", full_after_some)
        with pytest.raises(DragomanError, match="No space left"):
            train(SETTINGS, steps=6)
        if (checkpoint := read_checkpoint(tmp_path / "out")) and checkpoint.run.finished:
            break
    monkeypatch.setattr(os, "fsync", fsync)
    assert train(SETTINGS, steps=6).resumed_from_step == 6
    assert_same_end(tmp_path)


def test_a_truncated_checkpoint_gives_way_to_the_one_before(train, tmp_path, caplog):
    train(SETTINGS, out="whole", steps=8)
    with pytest.raises(KeyboardInterrupt):
        train(SETTINGS, steps=8, progress=stop_at(5))
    _, newest = sorted((tmp_path / "out").glob("resume/checkpoint*"))
    os.truncate(newest, newest.stat().st_size // 2)
    assert train(SETTINGS, steps=8).resumed_from_step == 4
    assert f"{newest} is damaged" in caplog.text
    assert_same_end(tmp_path)

    for path in (tmp_path / "out").glob("resume/checkpoint*"):
        os.truncate(path, 100)
    with pytest.raises(DragomanError, match="Can't resume from"):
        train(SETTINGS, steps=8)


def test_tensorboard_shows_each_step_once_across_a_resume(train, corpus, tmp_path):
    with pytest.raises(DragomanError, match="Give --tensorboard another"):
        train(steps=1, tensorboard=f"{corpus}.en/logs")
    with pytest.raises(KeyboardInterrupt):
        train(SETTINGS, steps=6, tensorboard=tmp_path / "logs", progress=stop_at(3))
    train(SETTINGS, steps=6, tensorboard=tmp_path / "logs")
    logs, run = EventAccumulator(str(tmp_path / "logs")).Reload(), read_checkpoint(tmp_path / "out").run
    assert [each.step for each in logs.Scalars("validation/chrf")] == [2, 4, 6]
    assert [each.value for each in logs.Scalars("training/loss")] == pytest.approx([each.loss for each in run.points])


def test_a_run_begun_under_other_rules_of_auto_ends_as_it_would_have(tmp_path):
    """Commit 18ace51 stopped it at step 6, and reached this perplexity when undisturbed."""
    stored, resume = FORMAT_1.with_name("run-1"), tmp_path / "resume"
    resume.mkdir()
    shutil.copy(stored / "checkpoint-1.safetensors", resume)
    given = {"model.d_model": 8, "model.encoder_layers": 1, "model.decoder_layers": 1, "vocabulary.size": 120}
    report = dragoman.train(
        stored / "toy", source="en", target="de", out=tmp_path, settings=given, steps=12, device="cpu"
    )
    assert (report.resumed_from_step, report.steps) == (6, 12)
    assert report.valid_perplexity == pytest.approx(66.662, rel=1e-3)


def test_a_run_resumes_with_its_corpus_as_it_was_read_when_it_began(tmp_path, caplog):
    """Release 890f2ff kept the quote marks that Excel puts around a cell with a comma.

    It stopped this run at step 6 of 12, and wrote `model.safetensors` when undisturbed.
    """
    stored = FORMAT_1.with_name("run-890f2ff-excel")
    shutil.copytree(stored / "resume", tmp_path / "resume")
    halfway = read_checkpoint(tmp_path).tensors
    report = dragoman.train(stored / "excel.txt", source="en", target="de", out=tmp_path, steps=12, device="cpu")
    assert report.resumed_from_step == 6
    assert "as an earlier release read it" in caplog.text

    expected = load_file(stored / "model.safetensors")
    weights = load_file(tmp_path / "model.safetensors")
    torch.testing.assert_close(weights, expected, atol=1e-4, rtol=0)  # Other processors round differently.
    assert max((expected[name] - halfway[f"weights.{name}"]).abs().max() for name in expected) > 1e-2


def test_a_half_finished_run_of_version_1_resumes_to_the_weights_that_its_release_reached(tmp_path):
    """Commit 890f2ff stopped it at step 6 of 12, and wrote `model.safetensors` when undisturbed."""
    stored, corpus = FORMAT_1.with_name("run-890f2ff"), FORMAT_1.with_name("run-1") / "toy"
    shutil.copytree(stored / "resume", tmp_path / "resume")
    halfway = read_checkpoint(tmp_path).tensors
    report = dragoman.train(corpus, source="en", target="de", out=tmp_path, steps=12, device="cpu")
    assert (report.resumed_from_step, report.best_step) == (6, 12)

    found, expected = (load_file(folder / "model.safetensors") for folder in (tmp_path, stored))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)  # Other processors round differently.
    assert max((expected[name] - halfway[f"weights.{name}"]).abs().max() for name in expected) > 1e-2
    run = read_checkpoint(tmp_path).run
    assert (run.version, run.launch.settings.training.clip_norm) == (CHECKPOINT_VERSION, None)
