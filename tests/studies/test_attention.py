import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import torch
from matplotlib import font_manager
from matplotlib.image import imread

import dragoman
from dragoman import DragomanError
from dragoman.model.recording import Recorder
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END
from tests.toys import FORMAT_1, random_ids, random_network

SENTENCE = "The dog sleeps in the garden today."


@pytest.mark.parametrize("shape", [{}, {"norm": "pre", "d_k": 3}, {"positions": "relative"}], ids=str)
def test_the_recorded_weights_reproduce_the_fused_kernels_output(shape):
    network, source, target = random_network(**shape), random_ids(7, 4), random_ids(3, 5)
    with Recorder() as recorder:
        recorded = network(source, target)
    assert len(recorder.weights) == 2 + 2 * 2
    torch.testing.assert_close(recorded, network(source, target))


def test_the_json_weights_times_the_values_give_what_each_layer_really_passed_on(train, tmp_path, cli):
    """Each kind and layer is found by its module, so that no mix-up of their order goes unseen."""
    train({"model.encoder_layers": 3, "model.decoder_layers": 2}, steps=30)
    result = cli("attention", tmp_path / "out", SENTENCE, "--translation", "Der Hund isst.", "-o", tmp_path / "a.json")
    assert (result.status, result.out) == (0, "Der Hund isst.\n")
    shown = json.loads((tmp_path / "a.json").read_text("utf-8"))

    model, seen = load_model(tmp_path / "out", torch.device("cpu")), {}
    for module in model.network.modules():
        module.register_forward_hook(lambda module, inputs, output: seen.update({module: (inputs[0], output)}))
    with torch.no_grad():
        encode = model.vocabularies.source.encode
        model.network(*(torch.tensor([[*encode(text), END]]) for text in (SENTENCE, "Der Hund isst.")))
    layers = {
        "encoder_self": [layer.self_attention for layer in model.network.encoder],
        "decoder_self": [layer.self_attention for layer in model.network.decoder],
        "cross": [layer.cross_attention for layer in model.network.decoder],
    }
    for kind, modules in layers.items():
        for module, weights in zip(modules, shown[kind], strict=True):
            projection = module.key_value if kind == "cross" else module.query_key_value
            values = module.split_heads(seen[projection][1][..., -module.value_width :])
            heads = (torch.tensor(weights) @ values).transpose(1, 2).flatten(2)
            torch.testing.assert_close(heads, seen[module.output][0], atol=1e-5, rtol=1e-4)
    assert np.shape(shown["cross"]) == (2, 2, len(shown["target_tokens"]), len(shown["source_tokens"]))
    assert not np.triu(shown["decoder_self"], 1).any()


def test_it_shows_the_translation_that_translate_gives():
    view = dragoman.attention(FORMAT_1, SENTENCE)
    assert view.translation == dragoman.Translator.load(FORMAT_1).translate(SENTENCE)
    assert "".join(view.source_tokens) == f" {SENTENCE}</s>"
    assert "".join(view.target_tokens) == f" {view.translation}</s>"
    assert view.decoder_inputs == ["<start>", *view.target_tokens[:-1]]


def test_a_character_that_is_spelled_in_bytes_reads_as_itself():
    view = dragoman.attention(FORMAT_1, "비 <", "é")
    assert view.source_tokens == [" ", "비(1/3)", "비(2/3)", "비(3/3)", " ", "<", "</s>"]
    assert view.target_tokens == [" ", "é(1/2)", "é(2/2)", "</s>"]


def test_svg_holds_the_tokens_as_text(tmp_path):
    dragoman.attention(FORMAT_1, "The dog 비 $<&$", "Der Hund").save(tmp_path / "a.SVG", layer=1, head=2)
    texts = [element.text for element in ET.parse(tmp_path / "a.SVG").iter("{http://www.w3.org/2000/svg}text")]
    assert {"dog", "비(1/3)", "$", "<", "&", "</s>", "Hund", "Layer 1, head 2"} <= set(texts)
    assert "Layer 1, head 1" not in texts


def test_png_draws_hangul_or_says_that_no_font_can(tmp_path, monkeypatch, caplog):
    def picture(text):
        view = dragoman.attention(FORMAT_1, "The dog", "Der Hund")
        view.source_tokens[0] = text
        view.save(tmp_path / "a.png")
        return imread(tmp_path / "a.png")

    if not any(font_manager.get_font(path).get_char_index(ord("비")) for path in font_manager.findSystemFonts()):
        pytest.skip("No font here has Hangul.")
    assert not np.array_equal(picture("비"), picture("눈"))
    assert "No font" not in caplog.text
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    picture("비")
    assert "No font on this machine has 비" in caplog.text


def test_several_sentences_are_read_whole_with_a_warning(caplog):
    dragoman.attention(FORMAT_1, "Dr. Oh sings.")
    assert not caplog.text
    dragoman.attention(FORMAT_1, "Dr. Oh sings. The cat sleeps.")
    assert "reads this text whole" in caplog.text


@pytest.mark.parametrize(
    ("text", "translation", "options", "message"),
    [
        (" ", None, {}, "The text is empty"),
        ("dog", "", {}, "The translation is empty"),
        ("dog \udcff", None, {}, "isn't UTF-8"),
        ("dog " * 300, None, {}, "The text has 301 tokens"),
        ("dog", "Hund " * 300, {}, "The translation has 301 tokens"),
        ("dog", None, {"path": "a.pdf"}, "End its name with one of .html"),
        ("dog", None, {"kind": "encodr"}, "Did you mean encoder"),
        ("dog", None, {"layer": 0}, "no layer 0. Choose one from 1 to 1"),
        ("dog", None, {"head": 3}, "no head 3. Choose one from 1 to 2"),
        ("dog", None, {"path": "a.json", "head": 1}, "JSON holds every"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, monkeypatch, text, translation, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DragomanError, match=message):
        dragoman.attention(FORMAT_1, text, translation).save(**{"path": "a.html"} | options)
    assert not list(tmp_path.iterdir())
