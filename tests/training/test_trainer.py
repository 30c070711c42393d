import json
import math
import signal

import pytest
import torch
from safetensors.torch import load_file, save_file

from dragoman import DragomanError, Translator, evaluate
from dragoman.runtime.devices import shared_zeros_like
from dragoman.training import passes
from dragoman.training.checkpoints import read_checkpoint
from tests.toys import toy_pairs, write_corpus


def interrupt_at(step):
    return lambda progress: progress.step == step and signal.raise_signal(signal.SIGINT)


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(inner) for key, inner in value.items() if "seconds" not in key}
    return list(map(timeless, value)) if isinstance(value, list) else value


@pytest.fixture
def poison(monkeypatch):
    """Make the gradient infinite, though not the loss, in the steps after the given ones."""
    poisoned, real_loss = shared_zeros_like(torch.tensor([False])), passes.smoothed_loss

    def loss(states, *arguments):
        if poisoned[0]:
            states.register_hook(lambda gradient: gradient * math.inf)
        return real_loss(states, *arguments)

    monkeypatch.setattr(passes, "smoothed_loss", loss)
    return lambda steps: lambda progress: poisoned.__setitem__(0, progress.step in steps)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_an_interrupted_run_ends_as_the_undisturbed_one(train, tmp_path, optimizer):
    settings = {"model.dropout": 0.2, "training.optimizer": optimizer, "training.validate_steps": 3}
    settings |= {"training.patience": 9, "training.average": 3, "training.sampled_softmax": 1}
    settings |= {"corpus.valid_pairs": 4, "decoding.length_margin": 2}
    train(settings, out="whole", steps=20)
    with pytest.raises(KeyboardInterrupt):
        train(settings, steps=20, progress=interrupt_at(7))
    assert Translator.load(tmp_path / "out").translate("The cat sleeps.")
    assert train(settings, steps=20).resumed_from_step == 7

    whole, resumed = (read_checkpoint(tmp_path / name) for name in ("whole", "out"))
    torch.testing.assert_close(resumed.tensors, whole.tensors, atol=0, rtol=0)
    records = [timeless(checkpoint.run.model_dump(exclude={"clock"})) for checkpoint in (whole, resumed)]
    assert records[0] == records[1]
    assert len(whole.run.validations) == 8


def test_an_infinite_gradient_skips_its_step(train, poison, tmp_path, caplog):
    report = train(steps=8, progress=poison({3}))
    assert (report.steps, report.skipped_steps) == (8, 1)
    assert "Skipped step 4" in caplog.text
    assert all(tensor.isfinite().all() for tensor in read_checkpoint(tmp_path / "out").tensors.values())


def test_infinite_gradients_that_persist_stop_the_run_and_keep_the_good_checkpoint(train, poison, tmp_path):
    with pytest.raises(DragomanError, match=r"diverged.*keeps the last good checkpoint"):
        train({"training.validate_steps": 4}, steps=50, progress=poison(range(5, 50)))
    assert read_checkpoint(tmp_path / "out").run.clock.steps == 4
    assert Translator.load(tmp_path / "out").translate("The cat sleeps.")


def test_the_best_weights_are_kept_and_patience_ends_the_run(train, tmp_path):
    # The better the model learns German, the worse it does on these.
    valid = write_corpus(tmp_path / "valid", [(source, "qx zq") for source, _ in toy_pairs()[:20]])
    report = train({"training.validate_steps": 10, "training.patience": 2}, steps=300, valid=valid)
    assert report.steps == report.best_step + 20 < 300
    assert evaluate(tmp_path / "out", valid, beam=1).perplexity == pytest.approx(report.valid_perplexity, rel=1e-4)


def test_the_mean_of_the_last_checkpoints_is_scored(train, tmp_path):
    valid = write_corpus(tmp_path / "valid", toy_pairs()[:20])
    train({"training.validate_steps": 5, "training.average": 3}, steps=20, valid=valid)
    out = tmp_path / "out"
    last = [load_file(out / "resume" / f"weights-{step}.safetensors") for step in (10, 15, 20)]
    assert len(list(out.glob("resume/weights-*"))) == 3
    scored = json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])

    save_file({name: sum(each[name] for each in last) / 3 for name in last[0]}, out / "model.safetensors")
    assert (scored["averaged"], scored["perplexity"]) == (3, pytest.approx(evaluate(out, valid).perplexity, rel=1e-4))


def test_a_time_budget_counts_across_resumes(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(time="1s", progress=lambda now: now.share_done > 0.5 and signal.raise_signal(signal.SIGTERM))
    shares = []
    report = train(time="1s", progress=lambda now: shares.append(now.share_done))
    assert all(share > 0.5 for share in shares)
    assert report.seconds >= 1
    assert report.resumed_from_step > 0
