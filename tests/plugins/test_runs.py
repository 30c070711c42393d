"""A plugin trains, resumes and translates, and its folder holds nothing but its name."""

import json
import pickle
import sys
import threading
from pathlib import Path

import pytest
import torch

import dragoman
from dragoman import DragomanError, plugins
from dragoman.runtime.processes import ProcessPool
from dragoman.storage.tensors import read_tensors
from dragoman.training.checkpoints import read_checkpoint
from tests.plugins import layers
from tests.toys import BRIEF, SMALL, as_flags, one_answer, write_corpus

pytestmark = pytest.mark.slow

IDEAS = {"model.positions": "alibi", "model.self_attention": "grouped", "model.feed_forward": "odd"} | BRIEF
SQUARED = dragoman.ModelConfig(d_model=8, d_ff=8, feed_forward="squared")


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "data" / "toy", one_answer())


def forget_plugins():
    for key in list(plugins._classes):
        if key.name not in plugins.BUILT_IN_LAYERS[key.setting]:
            del plugins._classes[key]


def stop_at(step):
    def progress(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return progress


def test_opening_a_model_warns_if_its_class_has_changed(train, tmp_path, caplog):
    @dragoman.register("steep")
    class Steep(layers.ALiBi): ...

    train({"model.positions": "steep"}, steps=1)
    dragoman.load(tmp_path / "out")
    assert "computes something else" not in caplog.text

    @dragoman.register("steep")
    class Steeper(layers.ALiBi):
        def score_bias(self, layout):
            return 2 * super().score_bias(layout)

    dragoman.load(tmp_path / "out")
    assert "model.positions = steep computes something else" in caplog.text


def test_a_resumed_run_ends_with_the_same_weights_unless_its_class_has_changed(train, tmp_path):
    settings = IDEAS | {"training.checkpoint_seconds": 1e-9}
    train(settings, steps=6, out="whole")
    with pytest.raises(KeyboardInterrupt):
        train(settings, steps=6, progress=stop_at(3))

    @dragoman.register("alibi")
    class Steeper(layers.ALiBi):
        def score_bias(self, layout):
            return 2 * super().score_bias(layout)

    with pytest.raises(DragomanError, match=r"alibi.* computes something else"):
        train(settings, steps=6)

    @dragoman.register("alibi")
    class Again(layers.ALiBi): ...

    train(settings, steps=6)
    whole, _ = read_tensors(tmp_path / "whole" / "model.safetensors")
    resumed, _ = read_tensors(tmp_path / "out" / "model.safetensors")
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    torch.testing.assert_close(dragoman.load(tmp_path / "out").network.state_dict(), whole, rtol=0, atol=0)


def test_a_folder_names_its_plugin_and_opens_only_with_it(cli, corpus, tmp_path):
    forget_plugins()
    out = tmp_path / "out"
    plugin = ["--plugin", layers.__file__]
    trained = cli(
        "train", corpus, "--from=en", "--to=de", "--out", out, "--steps=20", *as_flags(SMALL | IDEAS), *plugin
    )
    assert trained.status == 0
    assert "--plugin" in trained.out
    assert json.loads((out / "config.json").read_text())["model"]["positions"] == "alibi"
    assert not any(b"layers.py" in path.read_bytes() for path in out.rglob("*") if path.is_file())

    forget_plugins()
    (tmp_path / "in.txt").write_text("The <b>cat</b> sleeps.\n")
    refused = cli("translate", out, tmp_path / "in.txt")
    assert refused.status == 1
    assert "needs the plugin that registers 'alibi'" in " ".join(refused.err.split())
    for flags in ([], ["--fast"]):
        assert "Katze" in cli("translate", out, tmp_path / "in.txt", *flags, *plugin).out
    for format in ("hf", "ctranslate2"):
        with pytest.raises(DragomanError, match=r"can't run the plugin model\.positions = alibi"):
            dragoman.export(out, format=format, out=tmp_path / "exported")

    dragoman.register("grouped")(layers.Window)
    with pytest.raises(DragomanError, match=r"don't fit the plugin .*query_key_value"):
        dragoman.load(out)


def test_a_leak_is_refused_before_anything_is_trained(train, tmp_path):
    with pytest.raises(DragomanError, match=r"peeking \(Peeking\) sees the future"):
        train({"model.self_attention": "peeking"}, steps=1)
    assert not list(tmp_path.glob("out/**/*.safetensors"))


@pytest.mark.parametrize(("name", "is_packed"), [("squared", True), ("shifting", False)])
def test_a_gpus_run_is_packed_only_if_its_plugin_allows(name, is_packed, train, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.training.hardware.PACKING_DEVICES", ("cpu",))
    train(IDEAS | {"model.feed_forward": name, "training.precision": "bfloat16"}, steps=2)
    assert bool(read_checkpoint(tmp_path / "out").run.packing) == is_packed


def name_in_worker(name):
    return plugins.layer_class(dragoman.ModelConfig(positions=name), "positions").__name__


def test_a_class_that_came_as_code_can_be_compiled(monkeypatch):
    monkeypatch.setattr(plugins, "_received", plugins._received)
    plugins.import_plugin(Path(layers.__file__))
    plugins.receive_plugins(pickle.loads(pickle.dumps(plugins.pack_plugins())))
    # A worker doesn't have the file's module.
    monkeypatch.delitem(sys.modules, plugins.layer_class(SQUARED, "feed_forward").__module__)
    forget_plugins()
    layer, x = plugins.layer_class(SQUARED, "feed_forward")(SQUARED), torch.randn(1, 2, 8)
    torch.testing.assert_close(torch.compile(layer, fullgraph=True, backend="eager")(x), layer(x))


def test_a_worker_gets_classes_that_it_could_not_import():
    lock = threading.Lock()
    dragoman.register("local")(type("Local", (dragoman.Positions,), {"__module__": "__main__"}))
    dragoman.register("locked")(type("Locked", (dragoman.Positions,), {"__module__": "__main__", "lock": lock}))
    with ProcessPool(1) as pool:
        assert pool.call(name_in_worker, "local") == "Local"
        with pytest.raises(DragomanError, match="locked can't be sent to another process"):
            pool.call(name_in_worker, "locked")
