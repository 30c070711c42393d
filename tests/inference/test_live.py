"""`dragoman.load` gives a network whose every change counts in the next translation."""

import threading
from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import dragoman
from dragoman import DragomanError, Translator
from dragoman.model.layers import EncoderLayer
from dragoman.text.vocabulary import END
from tests.toys import FORMAT_1, toy_pairs, with_shape, write_corpus

PAIRS = toy_pairs()[:12]
SOURCES = [pair.source for pair in PAIRS]


@pytest.fixture
def live():
    return dragoman.load(FORMAT_1)


def searched(translator):
    return [best.score for (best,) in translator.n_best(SOURCES, guard=False)]


def silence(module, inputs, output):
    return 0 * output


def in_place(model):
    model.network.decoder[0].cross_attention.output.weight.data.mul_(0.5)  # This doesn't even raise its version.


def by_a_hook(model):
    model.network.decoder[0].feed_forward.expand.register_forward_hook(silence)


def by_a_module(model):
    model.network.encoder[0].feed_forward = nn.Identity()


def by_a_function(model):
    model.network.decoder[0].feed_forward.activation = torch.tanh


def by_a_further_layer(model):
    model.network.decoder.append(deepcopy(model.network.decoder[0]))


def by_a_network(model):
    model.network = deepcopy(model.network)
    in_place(model)


class Echo(nn.Module):
    """It adds a little of the previous token, which a cached step doesn't have."""

    def forward(self, x):
        return x + 0.1 * F.pad(x, (0, 0, 1, -1))


def by_what_no_cache_suits(model):
    layer = model.network.decoder[0]
    layer.feed_forward = nn.Sequential(layer.feed_forward, Echo())


@pytest.mark.parametrize(
    "edit",
    [in_place, by_a_hook, by_a_module, by_a_function, by_a_further_layer, by_a_network, by_what_no_cache_suits],
)
def test_an_edit_after_a_first_translation_counts_as_in_the_networks_own_pass(live, edit, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.MIN_WEIGHTS", 1)
    translator = Translator.load(live)
    before = searched(translator)
    edit(live)
    assert searched(translator) != pytest.approx(before, abs=1e-3)

    (best,) = translator.n_best(SOURCES[:1], guard=False)[0]
    target = live.batch([best.text], "target")
    log_probs = live.network(live.batch(SOURCES[:1]), target).log_softmax(dim=-1)
    expected = log_probs.gather(-1, target[..., None]).sum().item()
    penalty = ((5 + target.shape[1]) / 6) ** live.manifest.decoding.length_penalty
    assert best.score == pytest.approx(expected / penalty, abs=1e-4)
    assert translator.score(SOURCES[:1], [best.text])[0].log_probability == pytest.approx(expected, abs=1e-4)


def test_a_removed_hook_leaves_the_model_that_the_path_gives(live):
    translator = Translator(live)
    by_path = searched(Translator.load(FORMAT_1))
    with live.network.decoder[0].cross_attention.register_forward_hook(silence):
        assert searched(translator) != pytest.approx(by_path, abs=1e-2)
    assert searched(translator) == pytest.approx(by_path, abs=1e-4)


def test_hooks_fire_on_the_callers_thread_however_long_the_job(live, three_cores, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.torch.MIN_PROCESS_CHARACTERS", 1)
    monkeypatch.setattr("dragoman.inference.backends.torch.MIN_THREAD_TOKENS", 1)
    monkeypatch.setattr("dragoman.inference.backends.torch.SCORING_BATCH_TOKENS", 20)
    translator = Translator.load(live)
    calls = []
    live.network.encoder[0].register_forward_hook(lambda _, __, x: calls.append((threading.get_ident(), len(x))))
    translator.translate(SOURCES, guard=False)
    translator.score(SOURCES, SOURCES)
    assert {thread for thread, _ in calls} == {threading.get_ident()}
    assert sum(rows for _, rows in calls) >= 2 * len(SOURCES)


@pytest.mark.parametrize("name", ["", "decoder"])
def test_a_hook_that_cannot_fire_is_pointed_out(live, name):
    live.network.get_submodule(name).register_forward_hook(silence)
    with pytest.warns(UserWarning, match="does nothing"):
        Translator(live).translate("The dog")


def test_a_new_module_translates_without_dropout_and_keeps_its_mode(live):
    layer = EncoderLayer(live.network.config.model_copy(update={"dropout": 0.5}))
    layer.load_state_dict(live.network.encoder[0].state_dict())
    live.network.encoder[0] = layer
    assert searched(Translator(live)) == pytest.approx(searched(Translator.load(FORMAT_1)), abs=1e-4)
    assert dragoman.attention(live, SOURCES[0]).cross == pytest.approx(dragoman.attention(FORMAT_1, SOURCES[0]).cross)
    assert layer.training
    assert not live.network.training


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_the_network_may_change_its_precision(live, dtype, tmp_path):
    translator = Translator(live)
    expected = translator.translate(SOURCES[0])
    live.network.to(dtype)
    assert translator.translate(SOURCES[0], align=True) == expected
    assert dragoman.attention(live, SOURCES[0]).translation == expected
    live.save(tmp_path / "saved")
    assert Translator.load(tmp_path / "saved").translate(SOURCES[0]) == expected


def test_each_function_takes_a_live_model_and_sees_its_hook(live, tmp_path):
    corpus = write_corpus(tmp_path / "test", PAIRS)
    untouched = dragoman.load(FORMAT_1)
    live.network.encoder[0].register_forward_hook(silence)

    assert dragoman.evaluate(live, corpus).bleu < dragoman.evaluate(untouched, corpus).bleu - 20
    assert dragoman.score(live, corpus)[0].score < dragoman.score(untouched, corpus)[0].score - 0.1
    cross = dragoman.attention(live, SOURCES[0]).cross
    assert cross == pytest.approx(1 / cross.shape[-1])  # Every key is the same.
    by_path, same, silenced = dragoman.compare(corpus, FORMAT_1, untouched, live).systems
    assert by_path.bleu.score == same.bleu.score > silenced.bleu.score
    assert (by_path.name, silenced.name) == (str(FORMAT_1), f"{FORMAT_1} (live)")

    mixed, alone = (Translator.load(model).score(*zip(PAIRS[0]))[0].score for model in ([FORMAT_1, live], live))
    assert alone < mixed < Translator.load(FORMAT_1).score(*zip(PAIRS[0]))[0].score


class Nothing(nn.Module):
    def forward(self, x, *context):
        return 0 * x


def test_attention_is_read_from_the_layers_that_the_network_now_has(tmp_path):
    live = dragoman.load(with_shape(tmp_path / "model", encoder_layers=3))
    network = live.network
    before = dragoman.attention(live, *PAIRS[0])
    del network.encoder[2]
    network.encoder[1].self_attention = Nothing()
    network.decoder[0].cross_attention.attention = lambda q, k, v, mask: F.scaled_dot_product_attention(
        q, k, v, mask, scale=1e-9
    )
    hooked = []
    network.decoder[0].register_forward_hook(lambda module, *_: hooked.append(module))

    after = dragoman.attention(live, *PAIRS[0])
    assert (len(after.encoder_self), len(after.cross)) == (2, 2)
    assert after.encoder_self[0] == pytest.approx(before.encoder_self[0])
    assert not after.encoder_self[1].any()
    assert after.decoder_self[0] == pytest.approx(before.decoder_self[0])
    assert after.cross[0] == pytest.approx(1 / len(after.source_tokens))
    assert hooked == [network.decoder[0]]

    network.decoder[1].forward = lambda x, *context: x
    with pytest.raises(DragomanError, match="can't be read"):
        dragoman.attention(live, *PAIRS[0])


def test_ids_go_to_text_and_back(live):
    ids = live.encode("The dog sleeps. 비")
    assert ids[-1] == END
    assert live.decode(ids) == live.decode(torch.tensor(ids)) == "The dog sleeps. 비"
    assert "".join(live.tokens(live.encode("The dog"))) == " The dog</s>"
    short, long = live.batch(["The dog", "The dog sleeps at home."])
    assert (live.decode(short), live.decode(long)) == ("The dog", "The dog sleeps at home.")
    assert live.decode([]) == ""
    for bad in ([10**6], [-1], [[5]], [0.5]):
        with pytest.raises(DragomanError, match=r"no id|one sentence"):
            live.decode(bad)


def test_a_model_of_two_directions_loads_without_one_and_takes_a_default(train, tmp_path):
    train(steps=1, both_directions=True, settings={"corpus.valid_pairs": 2, "decoding.length_ratio": 0})
    either = dragoman.load(tmp_path / "out")
    backwards = dragoman.load(tmp_path / "out", target="en")
    assert Translator.load(either, target="en").source == Translator(backwards).source == "de"
    assert backwards.batch(["Hund"])[0].tolist() == [*backwards.direction().prefix, *either.encode("Hund")]
    assert backwards.direction().prefix != either.direction(target="de").prefix
    with pytest.raises(DragomanError, match="Choose among"):
        either.batch(["Hund"])
    with pytest.raises(DragomanError, match="not any language to fr"):
        dragoman.load(tmp_path / "out", target="fr")


def test_what_would_hide_an_edit_or_is_no_model_is_refused(live):
    with pytest.raises(DragomanError, match="miss changes"):
        Translator.load(live, fast=True)
    with pytest.raises(TypeError, match="not Transformer"):
        Translator.load(live.network)
    translator = Translator(live)
    live.network.encoder.to("meta")
    with pytest.raises(DragomanError, match="on cpu and meta"):
        translator.translate("The dog")
    live.network.to("meta")
    with pytest.raises(DragomanError, match="is on meta"):
        Translator.load(live, device="cpu")


@pytest.mark.parametrize("shape", [{}, {"positions": "learned", "learned_positions": 64, "tied_output": False}])
def test_a_saved_model_has_the_edited_weights(shape, tmp_path, caplog):
    live = dragoman.load(with_shape(tmp_path / "first", **shape))
    live.calibration = live.calibration.model_copy(update={"review_below": 7})
    in_place(live)
    live.network.encoder[0].register_forward_hook(lambda *_: None)
    live.save(tmp_path / "saved")
    saved = dragoman.load(tmp_path / "saved")
    torch.testing.assert_close(saved.network.state_dict(), live.network.state_dict(), rtol=0, atol=0)
    assert (saved.manifest, saved.calibration) == (live.manifest, live.calibration)
    assert "hooks aren't saved" in caplog.text
    with pytest.raises(DragomanError, match="isn't empty"):
        live.save(tmp_path / "first")


def by_a_module_without_weights(model):
    model.network.dropout = nn.Tanh()


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (by_a_hook, "A hook or"),
        (by_a_function, "replaced function"),
        (by_a_module, "shape"),
        (by_a_further_layer, "shape"),
        (by_a_module_without_weights, r"dropout \(Tanh\)"),
    ],
)
def test_an_edit_that_a_folder_would_lose_is_refused(live, edit, reason, tmp_path):
    edit(live)
    with pytest.raises(DragomanError, match=reason):
        live.save(tmp_path / "saved")
    assert not any(tmp_path.iterdir())
