import json
from functools import partial

import pytest
import torch
from ctranslate2.specs.common_spec import LinearSpec

import dragoman
from dragoman import DragomanError, Translator, export
from dragoman.interop.families import choose_export_family, marian
from dragoman.interop.locate import model_folder
from dragoman.interop.to_ctranslate2 import _quantize, export_ctranslate2
from dragoman.storage.folder import load_model
from dragoman.storage.tensors import tensor_checksum
from tests.published import PREFIXES, VARIANTS, run_card, their_log_probabilities
from tests.toys import FORMAT_1, one_answer, toy_pairs, with_shape, write_corpus

PAIRS = toy_pairs()[:4]
AS_T5 = {"positions": "relative", "norm": "pre", "norm_kind": "rms", "biases": False, "start": "learned"}
AS_AUTO = AS_T5 | {"activation": "gelu"}


def our_log_probabilities(folder):
    found = Translator.load(folder, source="en", target="de").score(*zip(*PAIRS, strict=True))
    return pytest.approx([each.log_probability for each in found], abs=1e-3)


def in_ctranslate2(folder, prefix=(), tag=()):
    import ctranslate2
    from sentencepiece import SentencePieceProcessor

    source, target = (SentencePieceProcessor(str(folder / f"{side}.spm")) for side in ("source", "target"))
    sources = [[*prefix, *source.encode(pair.source, out_type=str)] for pair in PAIRS]
    targets = [[*tag, *target.encode(pair.target, out_type=str)] for pair in PAIRS]
    results = ctranslate2.Translator(str(folder)).score_batch(sources, targets)
    return [sum(result.log_probs[len(tag) :]) for result in results]


@pytest.mark.parametrize("format", ["hf", "ctranslate2"])
def test_the_example_in_an_exports_card_gives_our_translation(format, tmp_path, cli, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    result = cli("export", FORMAT_1, "--format", format, "-o", ".", "--json")
    assert (json.loads(result.out)["difference"] < 1e-4, result.err) == (True, "")
    assert run_card(tmp_path / "out", "A man waits on the street today.") == ["Ein Mann wartet heute auf der Straße."]


@pytest.mark.parametrize(
    "shape",
    [{"norm": "post"}, {"norm": "pre"}, {"biases": False, "output_bias": True, "activation": "gelu"}, AS_T5, AS_AUTO],
    ids=str,
)
def test_our_shapes_go_to_transformers(shape, tmp_path):
    model = with_shape(tmp_path / "model", **shape)
    export(model, format="hf", out=tmp_path / "out")
    assert their_log_probabilities(tmp_path / "out", PAIRS) == our_log_probabilities(model)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"norm": "pre"},
        AS_AUTO,
        {"d_k": 6, "d_v": 6, "gated": True, "tied_output": False},
        *({"positions": each} for each in ("learned", "relative", "rotary", "none")),
    ],
    ids=str,
)
def test_our_shapes_go_to_ctranslate2(shape, tmp_path):
    model = with_shape(tmp_path / "model", **shape)
    export(model, format="ctranslate2", out=tmp_path / "out")
    assert in_ctranslate2(tmp_path / "out") == our_log_probabilities(model)


@pytest.mark.parametrize("shape", [{}, AS_AUTO], ids=["marian", "t5"])
def test_an_export_survives_ctranslate2s_own_converter_and_our_own_import(shape, tmp_path):
    import ctranslate2
    from transformers import AutoTokenizer

    model = with_shape(tmp_path / "model", **shape)
    export(model, format="hf", out=tmp_path / "hf")
    reimported = Translator.load(tmp_path / "hf").score(*zip(*PAIRS, strict=True))
    assert [each.log_probability for each in reimported] == our_log_probabilities(model)
    ctranslate2.converters.TransformersConverter(str(tmp_path / "hf")).convert(str(tmp_path / "out"))
    tokenize = AutoTokenizer.from_pretrained(tmp_path / "hf").tokenize
    sides = [[*tokenize(pair.source), "</s>"] for pair in PAIRS], [tokenize(pair.target) for pair in PAIRS]
    results = ctranslate2.Translator(str(tmp_path / "out")).score_batch(*sides)
    assert [sum(result.log_probs) for result in results] == our_log_probabilities(model)


@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"t5-no-spiece", "marian-defaults"}))
def test_a_fine_tuned_import_goes_to_both(variant, published, tmp_path):
    corpus = write_corpus(tmp_path / "data", one_answer())
    tuned, options = tmp_path / "tuned", {"source": "en", "target": "de", "device": "cpu"}
    settings = {"training.learning_rate": 0.03, "corpus.valid_pairs": 8, "training.batch_tokens": 256}
    report = dragoman.train(corpus, init=published(variant), out=tuned, steps=30, settings=settings, **options)
    assert report.best_step == 30
    export(tuned, format="hf", out=tmp_path / "hf")
    assert their_log_probabilities(tmp_path / "hf", PAIRS, PREFIXES.get(variant, "")) == our_log_probabilities(tuned)
    export(tuned, format="ctranslate2", out=tmp_path / "ct2")
    stored = load_model(tuned, torch.device("cpu"))
    prefix = [stored.vocabularies.source.pieces[index] for index in stored.manifest.directions[0].prefix]
    assert in_ctranslate2(tmp_path / "ct2", *stored.manifest.split_target_tag(prefix)) == our_log_probabilities(tuned)
    assert our_log_probabilities(tuned) == our_log_probabilities(tmp_path / "hf").expected
    for folder in (tuned, tmp_path / "hf", tmp_path / "ct2"):
        assert ("non-commercial" in (folder / "README.md").read_text("utf-8")) == (variant == "nllb")


@pytest.mark.parametrize(
    ("format", "shape", "message"),
    [
        ("hf", {"positions": "learned"}, "model.positions is learned"),
        ("hf", {"d_k": 2, "d_v": 4}, "model.d_k is 2, and would have to be 4"),
        ("hf", {"positions": "rotary"}, "model.positions is rotary"),
        ("hf", {"positions": "relative"}, "model.norm is post"),
        ("hf", {"heads": 3, "d_k": 5, "d_v": 5}, "model.d_model is 16, and would have to be 15"),
        ("ctranslate2", {"d_k": 2, "d_v": 4}, "d_k 2 and d_v 4"),
        ("onnx", {}, "no format 'onnx'"),
    ],
)
def test_what_a_format_cannot_express_is_refused_and_leaves_nothing(format, shape, message, tmp_path):
    with pytest.raises(DragomanError, match=message):
        export(with_shape(tmp_path / "model", **shape), format=format, out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_wrong_export_fails_its_check(tmp_path, monkeypatch):
    export_model = marian.export_model

    def slightly_wrong(model, folder):
        model.network.decoder_norm.weight.data *= 1.05
        export_model(model, folder)

    monkeypatch.setattr(marian, "export_model", slightly_wrong)
    with pytest.raises(DragomanError, match="nothing was written"):
        export(FORMAT_1, format="hf", out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def export_transformers(model, folder):
    choose_export_family(model.manifest.model).export_model(model, folder)


@pytest.mark.parametrize("write", [export_transformers, partial(export_ctranslate2, positions=64, int8=True)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_export_leaves_the_weights_alone(published, tmp_path, write, variant):
    model = load_model(model_folder(published(variant)), torch.device("cpu"))
    before = tensor_checksum(model.network.state_dict())
    (tmp_path / "out").mkdir()
    write(model, tmp_path / "out")
    assert tensor_checksum(model.network.state_dict()) == before


def test_int8_weights_cannot_overflow_16_bits_on_any_processor():
    spec, weights = LinearSpec(), torch.cat([torch.randn(50, 64), torch.zeros(1, 64)])
    spec.weight = weights.numpy().copy()
    spec.validate()
    _quantize(spec)
    levels, scales = torch.tensor(spec.weight.numpy()).int(), torch.tensor(spec.weight_scale.numpy())
    assert 255 * levels.abs().view(-1, 2).sum(dim=1).max() < 2**15
    assert torch.allclose(levels / scales[:, None], weights, atol=0.03)


def test_int8_is_smaller_and_a_full_folder_is_never_overwritten(tmp_path):
    for name in ("float32", "int8"):
        export(FORMAT_1, format="ctranslate2", out=tmp_path / name, int8=name == "int8")
    assert (tmp_path / "int8" / "model.bin").stat().st_size < (tmp_path / "float32" / "model.bin").stat().st_size
    with pytest.raises(DragomanError, match="isn't empty"):
        export(FORMAT_1, format="hf", out=tmp_path / "int8")
