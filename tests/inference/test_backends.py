"""Each fast path against its plain twin."""

import math
import subprocess
import sys

import pytest
import torch
from sacrebleu import corpus_bleu

from dragoman import Translator
from dragoman.inference.backends.packed_weights import AVAILABLE, MIN_WEIGHTS, Int8Linear, pack_weights
from dragoman.inference.backends.shortlist import make_shortlist
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.engine import Capacity
from dragoman.inference.loading import load
from dragoman.inference.requests import Request, SearchConfig
from dragoman.inference.tree_cache import TreeDecoder
from dragoman.interop.locate import model_folder
from dragoman.model.recording import record_attention
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END
from dragoman.warnings import WarningKind
from tests.published import write_marian
from tests.toys import FORMAT_1, random_ids, random_network, requests_for, searched, toy_pairs, with_shape


@pytest.fixture(params=[0, math.inf], ids=["sparse", "padded"])
def each_attention(request, monkeypatch):
    monkeypatch.setattr("dragoman.inference.cached_attention.MIN_SPARSE_WIDTH", request.param)
    monkeypatch.setattr("dragoman.inference.padding.MIN_MAPPED_BYTES", 2000)  # A cache passes this as it grows.


@pytest.mark.usefixtures("each_attention")
@pytest.mark.parametrize(
    "shape",
    [{}, {"positions": "relative"}, {"positions": "rotary"}, {"positions": "learned", "d_k": 3, "d_v": 5}],
    ids=str,
)
@pytest.mark.parametrize(
    "config", [SearchConfig(1, 2.0), SearchConfig(9, 2.0, 9), SearchConfig(4, 3.0, beam_threshold=0.3)], ids=range(3)
)
@torch.no_grad()
def test_sentences_that_come_and_go_get_what_each_gets_alone_from_the_plain_decoder(shape, config):
    network = random_network(**shape)
    requests = requests_for(random_ids(3, 2, 4, 19, 2, 3, 7), (2, 25, 3, 12, 2, 18, 5))  # They outgrow the room.
    alone = [searched(PlainDecoder(network), [request], config)[0] for request in requests]
    for decoder in (TreeDecoder(network), PlainDecoder(network)):
        found = searched(decoder, requests, config, capacity=Capacity(rows=3 * config.beam))
        assert [[each.ids for each in best] for best in found] == [[each.ids for each in best] for best in alone]
        assert [best[-1].score for best in found] == pytest.approx([best[-1].score for best in alone])


@pytest.mark.usefixtures("each_attention")
@torch.no_grad()
def test_relative_positions_hold_past_their_last_bucket():
    network = random_network(positions="relative")
    request = Request([5, END], 150, prefix=[2 + index * index % 17 for index in range(149)])
    (quick,), (plain,) = (
        searched(kind(network), [request], SearchConfig(1, 0))[0] for kind in (TreeDecoder, PlainDecoder)
    )
    assert quick.score == pytest.approx(plain.score, abs=1e-9)


@pytest.mark.skipif(not AVAILABLE, reason="Packing needs oneDNN on x86.")
@pytest.mark.parametrize("shape", [{"output_bias": True}, {"biases": False}], ids=str)
@torch.no_grad()
def test_packed_weights_equal_plain_ones_and_leave_them_alone(shape, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.MAX_PRODUCT", 0)
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.PREFER_ONEDNN", True)
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.MIN_TERMS", 50 * 16 * 16)  # Between the two sizes.
    network = random_network(dtype=torch.float32, d_ff=MIN_WEIGHTS // 16, **shape)
    twin, source = pack_weights(network), random_ids(11, 4, 9)
    for target in (random_ids(5, 13, 2), random_ids(5, 90, 2)):  # Logits in one block of rows, and in three.
        torch.testing.assert_close(twin(source, target), network(source, target))
    assert isinstance(network.encoder[0].feed_forward.expand, torch.nn.Linear)
    assert not isinstance(twin.encoder[0].feed_forward.expand, torch.nn.Linear)


@pytest.mark.skipif(not AVAILABLE, reason="Packing needs oneDNN on x86.")
@torch.no_grad()
def test_gelu_leaves_no_kernel_for_each_number_of_rows(monkeypatch):
    """oneDNN keeps such kernels. Its GELU rounds differently from PyTorch's, so the last bits show which one ran."""

    def runs_on_onednn(activation):
        x = torch.linspace(-4, 4, 2 * 13 * 64).view(2, 13, 64)
        with monkeypatch.context() as patch:
            patch.setattr(torch.backends.mkldnn, "enabled", False)
            without_onednn = activation(x)
        return not torch.equal(activation(x), without_onednn)

    def activations(network):
        return [layer.feed_forward.activation for layer in (*network.encoder, *network.decoder)]

    network = random_network(dtype=torch.float32, activation="gelu")
    twin = pack_weights(network)
    source, target = random_ids(11, 4), random_ids(5, 13)
    torch.testing.assert_close(twin(source, target), network(source, target))
    assert all(map(runs_on_onednn, activations(network)))
    assert not any(map(runs_on_onednn, activations(twin)))


@pytest.mark.skipif(not AVAILABLE, reason="Packing needs oneDNN on x86.")
@pytest.mark.parametrize("has_bias", [True, False])
def test_int8_is_near_float32_and_no_row_depends_on_another(has_bias):
    weight, bias = torch.randn(300, 200), torch.randn(300) if has_bias else None
    x = torch.randn(11, 200) * torch.logspace(-3, 3, 11)[:, None]
    layer, exact = Int8Linear(weight, bias), torch.nn.functional.linear(x, weight, bias)
    assert 0 < ((layer(x) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.03
    torch.testing.assert_close(layer(x)[:2], layer(x[:2]))


def test_the_fast_backend_agrees_with_ours():
    texts = [*(pair.source for pair in toy_pairs()[:60]), "", "***", "Dr. Oh sings.  The cat sleeps.\nA man eats."]
    translators = [Translator.load(FORMAT_1, fast=fast) for fast in (True, False)]
    fast, plain = ([found[0] for found in translator.n_best(texts)] for translator in translators)
    assert [each.text for each in fast] == [each.text for each in plain]
    assert [each.score for each in fast] == pytest.approx([each.score for each in plain], rel=0.15)
    fast, plain = (translator.score(*zip(*toy_pairs()[:9], strict=True)) for translator in translators)
    assert [each.score for each in fast] == pytest.approx([each.score for each in plain], abs=0.02)


def test_fast_runs_on_our_engine_what_ctranslate2_cannot(tmp_path):
    texts = [pair.source for pair in toy_pairs()[:9]]
    for models, options in (([FORMAT_1] * 2, {}), (FORMAT_1, {"sample": True, "temperature": 0.1, "seed": 3})):
        fast, plain = (Translator.load(models, fast=fast).translate(texts, **options) for fast in (True, False))
        assert fast == plain
    uneven = with_shape(tmp_path / "uneven", d_k=2, d_v=4)
    fast, plain = (Translator.load(uneven, fast=fast).score(texts, texts) for fast in (True, False))
    assert [each.score for each in fast] == pytest.approx([each.score for each in plain], rel=0.02)


def test_the_fast_backend_does_not_depend_on_the_batch_and_never_cuts_silently(tmp_path):
    translator = Translator.load(write_marian(tmp_path / "random"), fast=True)
    ((alone, *_),) = translator.n_best(["The cat."], 4, guard=False)
    four, (long, *_) = translator.n_best(["The cat.", "The dog sings in the garden " * 25], 4, guard=False)
    assert (four[0].text, four[0].score, len(four)) == (alone.text, pytest.approx(alone.score, abs=1e-3), 4)
    beside_a_prefix, _ = translator.translate(["The cat.", "The dog."], prefix=["", "Der"], guard=False)
    assert beside_a_prefix == translator.translate("The cat.", guard=False)
    assert translator.score(["dog " * 1100], ["Hund"])[0].score < 0
    assert WarningKind.HIT_LIMIT in long.warnings
    assert len(long.text) > 256


def test_once_converted_the_fast_backend_needs_no_torch_even_to_put_back_a_number():
    Translator.load(FORMAT_1, fast=True)
    code = f"""import sys, dragoman
plain, numbered = dragoman.Translator.load({str(FORMAT_1)!r}, fast=True).translate(["A man eats.", "A man eats 7."])
print(plain, "7" in numbered, "torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Ein Mann isst. True False\n"


@pytest.mark.parametrize("text", ["Ein Mann isst heute im Garten.", "isst", ""])
def test_the_fast_backends_rough_alignment_is_the_last_layers_attention(text):
    stored, fast = load_model(FORMAT_1, torch.device("cpu")), load(FORMAT_1, None, None, "cpu", fast=True).backend
    source, target = ([*stored.vocabularies.source.encode(each), END] for each in ("A man eats in the garden.", text))
    target = target if text else [END, END]  # As an empty translation is aligned.
    cross = record_attention(stored.network, torch.tensor([source]), torch.tensor([target])).cross[0]
    (found,) = fast.align([(source, target)], 1, rough=True)
    assert found == pytest.approx(cross[-1, :, :-1, 1:-1].mean(dim=0).numpy(), abs=0.05)


def test_marians_shortlist_is_all_that_its_target_side_can_write(tmp_path):
    model = load_model(model_folder(write_marian(tmp_path / "m")), torch.device("cpu"))
    listed, (source, target) = set(make_shortlist(model, model.manifest.directions[0])), model.vocabularies
    assert {index for pair in toy_pairs() for index in target.encode(pair.target)} <= listed
    assert not set(source.encode("the street")) <= listed


@pytest.mark.hub
def test_t5s_shortlist_drops_foreign_words_and_keeps_names():
    model = load_model(model_folder("google-t5/t5-small"), torch.device("cpu"))
    listed, encode = set(make_shortlist(model, model.manifest.direction("en", "de"))), model.vocabularies.target.encode
    assert set(encode("Gestern spielten 1.250 Kinder wunderbar mit Barack Obama in Manchester.")) <= listed
    assert listed.isdisjoint(encode("toujours"))
    assert len(listed) < 0.75 * model.manifest.vocabulary_size


@pytest.mark.hub
def test_t5_small_says_much_the_same_in_int8_with_its_shortlist():
    texts = ["The president of the bank and the minister spoke with the press.", "She gave the book to her brother."]
    fast, plain = (Translator.load("google-t5/t5-small", target="de", fast=fast) for fast in (True, False))
    assert corpus_bleu(fast.translate(texts), [plain.translate(texts)]).score > 60  # Processors round differently.
