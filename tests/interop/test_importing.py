import json
import os
import shutil
from itertools import takewhile

import pytest
import torch
from safetensors.torch import load_file, save_file

from dragoman import DragomanError, Translator, attention, evaluate
from dragoman.inference.loading import load
from dragoman.inference.requests import Request, SearchConfig
from dragoman.interop.locate import model_folder
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import read_manifest
from dragoman.text.vocabulary import END, UNKNOWN
from dragoman.warnings import WarningKind
from dragoman.workflows.training.extending import prefix_for
from tests.published import (
    PREFIXES,
    VARIANTS,
    load_in_transformers,
    their_log_probabilities,
    their_scores,
    write_marian,
)
from tests.toys import toy_pairs, write_corpus

EN_DE = {"source": "en", "target": "de"}
PAIRS = [
    *toy_pairs()[:6],
    ("The ｃａｔ  sleeps 비.", "Die Katze ☃ schläft."),
    ("The dog " * 40 + ".", "Der Hund " * 40 + "."),
]


def stored(name):
    return load_model(model_folder(name), torch.device("cpu"))


@torch.no_grad()
def check_against_transformers(name, prefix, pairs):
    """Assert that the tokens, each one's log-probability and the greedy output are those of transformers."""
    tokenizer, theirs = load_in_transformers(name)
    ours, translator = stored(name), Translator.load(name, **EN_DE)
    (source, target), direction = ours.vocabularies, ours.manifest.direction("en", "de")
    source_ids = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
    ids = getattr(tokenizer, "target_encoder", source_ids)
    allowed = {ids[piece] for piece in set(target.pieces) - {target.pieces[each] for each in target.banned_in_search}}
    banned = [index for index in range(len(target)) if index not in allowed]
    limits, tag = {}, [ids[target.pieces[index]] for index in ours.manifest.split_target_tag(list(direction.prefix))[1]]
    for text, translation in pairs:
        their_source, their_target, expected = their_scores(tokenizer, theirs, prefix + text, translation)
        read, written = [*direction.prefix, *source.encode(text), END], [*target.encode(translation), END]
        assert [source_ids[source.pieces[index]] for index in read[len(tag) :]] == their_source
        assert tag + [ids[target.pieces[index]] for index in written] == their_target
        found = ours.network(torch.tensor([read]), torch.tensor([written]))[0].log_softmax(-1)
        assert (found.gather(1, torch.tensor([written]).T) - expected).abs().max() < 1e-4
        if len(read) < 100 and UNKNOWN not in read:  # We give what a model lacks its nearest form.
            limits[text] = ours.manifest.target_limit(len(read) - 1)

    batch = tokenizer([prefix + text for text in limits], padding=True, return_tensors="pt")
    batch["decoder_input_ids"] = torch.tensor([[theirs.config.decoder_start_token_id, *tag]] * len(limits))
    options = {"num_beams": 1, "suppress_tokens": banned, "min_length": 2 + len(tag)}
    outputs = theirs.generate(**batch, **options, max_length=max(limits.values()) + 2 + len(tag))[:, 1 + len(tag) :]
    backend = load(name, "en", "de", "cpu", fast=False).backend
    for output, (text, limit) in zip(outputs.tolist(), limits.items(), strict=True):
        greedy = list(takewhile(lambda index: index != ids["</s>"], output[:limit]))
        request = Request([*direction.prefix, *source.encode(text), END], limit)
        ((best,),) = backend.translate([request], SearchConfig(1, 0))
        assert [ids[target.pieces[index]] for index in best.ids] == greedy
        if UNKNOWN not in best.ids:  # We write a letter for that, where transformers writes nothing.
            expected = " ".join(tokenizer.decode(greedy, skip_special_tokens=True).split())
            assert translator.translate(text, beam=1, split=False, guard=False, protect=False) == expected


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_import_equals_transformers(variant, published):
    # T5Tokenizer takes id 2 for unknown characters, and in MADLAD that is the end.
    folder, prefix, pairs = published(variant), PREFIXES.get(variant, ""), PAIRS[: 6 if variant == "madlad" else None]
    check_against_transformers(folder, prefix, pairs[3:])
    found = Translator.load(folder, **EN_DE).score(*zip(*pairs, strict=True))
    expected = their_log_probabilities(folder, pairs, prefix)
    assert [each.log_probability for each in found] == pytest.approx(expected, rel=1e-5)


@pytest.mark.hub
def test_flan_t5_small_equals_transformers():
    check_against_transformers("google/flan-t5-small", "translate English to German: ", toy_pairs()[:6])
    fast = Translator.load("google/flan-t5-small", fast=True, **EN_DE)
    assert fast.translate("We need more time.") == "Wir brauchen mehr Zeit."  # Most of its choices are near ties.


@pytest.mark.hub
def test_t5_small_equals_transformers_and_works_by_name(cli, tmp_path):
    pairs = [*toy_pairs()[:4], ("Prices rose by 4.5% in São Paulo, {they} said.", "Die Preise stiegen um 4,5 %.")]
    check_against_transformers("google-t5/t5-small", "translate English to German: ", pairs)
    (tmp_path / "in").write_text("The house is wonderful.\n")
    for flags in ([], ["--fast"]):
        result = cli("translate", "google-t5/t5-small", tmp_path / "in", "--from", "en", "--to", "de", *flags)
        assert result.out == "Das Haus ist wunderbar.\n"
    assert json.loads(cli("info", "google-t5/t5-small", "--json").out)["parameters"] == 60_506_624


@pytest.mark.parametrize("variant", ["flan", "madlad", "nllb"])
def test_the_later_families_run_fast_and_with_every_aid(variant, published):
    exact, fast = (Translator.load(published(variant), fast=each, **EN_DE) for each in (False, True))
    sources, targets = zip(*PAIRS[:3], strict=True)
    expected = [each.log_probability for each in exact.score(sources, targets)]
    assert [each.log_probability for each in fast.score(sources, targets)] == pytest.approx(expected, rel=0.02)
    for translator in (exact, fast):
        ((found,),) = translator.n_best(["The <b>cat</b> has 12."], prefix="Die", align=True, beam=2, guard=False)
        assert ("Die" in found.text[:6], "12" in found.text, "<b>" in found.text, "_Latn" in found.text) == (
            True,
            True,
            True,
            False,
        )
    view = attention(published(variant), *PAIRS[0], **EN_DE)
    assert view.cross.shape[-2:] == (len(view.target_tokens), len(view.source_tokens))
    assert view.decoder_self.sum(axis=-1) == pytest.approx(1, abs=1e-5)


def test_nllb_takes_any_two_of_its_languages_and_says_what_it_may_be_used_for(published, cli, caplog):
    model = load(published("nllb"), "zh-TW", "pt", "cpu", fast=False)
    assert [model.vocabularies.source.pieces[index] for index in model.direction.prefix] == ["por_Latn", "zho_Hant"]
    assert [model.manifest.direction("en", each).prefix[0] for each in ("fa", "ps", "sr", "de-AT")] == [
        model.vocabularies.source.pieces.index(each) for each in ("pes_Arab", "pbt_Arab", "srp_Cyrl", "deu_Latn")
    ]
    assert (
        model.manifest.matching_directions("en", "sr-Latn"),
        len(model.manifest.matching_directions("en", None)),
    ) == ([], 201)
    with pytest.raises(DragomanError, match=r"between any two of 202 languages.*not en to tlh"):
        Translator.load(published("nllb"), source="en", target="tlh")
    for variant, warning in (("nllb", "non-commercial"), ("mt5", "can't translate"), ("m2m100", None)):
        caplog.clear()
        Translator.load(published(variant), **EN_DE)
        assert warning in caplog.text if warning else "WARNING" not in caplog.text
    assert "Narrow them with --from or --to" in cli("serve", published("nllb")).err


def test_the_other_commands_take_an_import(published, tmp_path, cli):
    folder = published("t5")
    assert evaluate(folder, write_corpus(tmp_path / "test", PAIRS[:3]), target="de").sentences == 3
    view = attention(folder, "The cat sleeps.", "Die Katze schläft.", target="de")
    assert "".join(view.source_tokens) == " Hund: The cat sleeps.</s>"
    assert json.loads(cli("info", folder, "--json").out)["config"]["model"]["norm_kind"] == "rms"


def test_characters_that_an_import_lacks_come_out(published):
    found = Translator.load(published("marian")).translate(["The 비 cat.", "The 2ⁿ cat."], beam=1)
    assert ("비" in found[0], "2ⁿ" in found[1]) == (True, True)
    ((plain,),) = Translator.load(published("marian")).n_best(["The 비 cat."], protect=False, beam=1)
    assert WarningKind.UNREADABLE in plain.warnings


def test_a_direction_must_be_one_of_the_models(published, tmp_path):
    with pytest.raises(DragomanError, match="translates en to de, en to fr, not en to ko"):
        Translator.load(published("t5"), source="en", target="ko")
    with pytest.raises(DragomanError, match=r"translates en to de, en to fr\. Choose"):
        Translator.load(published("t5"))
    unnamed = write_marian(tmp_path / "unnamed", languages=(None, None))
    assert Translator.load(unnamed, target="DE").target == "de"
    with pytest.raises(DragomanError, match="doesn't name its languages"):
        evaluate(unnamed, "test")


@pytest.mark.parametrize(("source", "target"), [("en", "de"), ("EN_us", "ger"), ("eng", "de-DE")])
def test_another_code_for_a_language_finds_its_tag(tmp_path, source, target):
    folder = write_marian(tmp_path / "m", tags=[">>fra<<", ">>deu<<", ">>por_BR<<"], languages=("eng", "mul"))
    manifest, model = Translator.load(folder, source=source, target=target).manifest, stored(folder)
    assert prefix_for(model, source, target, False) == prefix_for(model, "nl", target, False) == [">>deu<<"]
    assert (len(manifest.matching_directions(None, "pt")), manifest.matching_directions(None, "pt-PT")) == (1, [])


@pytest.mark.parametrize(
    ("asked", "tag"), [("pt", "por"), ("pt-BR", "pob"), ("zh", "cmn_Hans"), ("zh-TW", "cmn_Hant"), ("sr", None)]
)
def test_a_variety_finds_its_own_tag_and_an_ambiguous_code_is_refused(tmp_path, asked, tag):
    tags = [f">>{each}<<" for each in ("cmn_Hant", "cmn_Hans", "pob", "por", "srp_RS", "srp_ME")]
    model = stored(write_marian(tmp_path / "m", tags=tags, languages=("eng", "ine")))
    if tag:
        assert prefix_for(model, "en", asked, False) == [f">>{tag}<<"]
    else:
        with pytest.raises(DragomanError, match="sr-RS or sr-ME"):
            prefix_for(model, "en", asked, False)


def test_a_model_whose_ids_lack_its_pieces_is_refused(marian):
    ids = json.loads((marian / "vocab.json").read_bytes())
    (marian / "vocab.json").write_text(json.dumps({key + "?" * (key[0] != "<"): row for key, row in ids.items()}))
    with pytest.raises(DragomanError, match="of the commonest pieces of its source"):
        model_folder(marian)


def test_a_changed_model_is_converted_again_and_an_unchanged_one_is_not(marian):
    first = model_folder(marian)
    (marian / "notes.txt").write_text("This is no part of the model.")
    assert model_folder(marian) == first
    tokenizer = marian / "tokenizer_config.json"
    tokenizer.write_text(json.dumps(json.loads(tokenizer.read_bytes()) | {"target_lang": "nld"}))
    assert read_manifest(model_folder(marian)).directions[0].target == "nl"
    weights = load_file(marian / "model.safetensors")
    save_file(weights | {"final_logits_bias": 0 * weights["final_logits_bias"]}, marian / "model.safetensors")
    assert not load_model(model_folder(marian), torch.device("cpu")).manifest.model.output_bias


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickle_is_read_for_its_tensors_and_never_run(marian, tmp_path):
    expected = Translator.load(marian).score(["The cat."], ["Die Katze."])
    weights = load_file(marian / "model.safetensors")
    torch.save(weights, marian / "pytorch_model.bin")
    (marian / "model.safetensors").unlink()
    assert Translator.load(marian).score(["The cat."], ["Die Katze."]) == expected
    torch.save(weights | {"extra": MakesAFolder(str(tmp_path / "ran"))}, marian / "pytorch_model.bin")
    with pytest.raises(DragomanError, match="runs no code"):
        Translator.load(marian)
    assert not (tmp_path / "ran").exists()
    (marian / "pytorch_model.bin").write_bytes((marian / "pytorch_model.bin").read_bytes()[:3000])
    with pytest.raises(DragomanError, match="cut short"):
        Translator.load(marian)


@pytest.mark.parametrize(
    ("variant", "file", "change", "message"),
    [
        ("marian", "config.json", {"model_type": "bart"}, "of type bart"),
        ("marian", "config.json", {"decoder_ffn_dim": 25}, "decoder_ffn_dim = 25"),
        ("marian", "config.json", {"encoder_layers": 3}, "lacks 'model.encoder.layers.2"),
        ("marian", "config.json", {"encoder_layers": 1}, "no place for model.encoder.layers.1"),
        ("marian", "config.json", {"d_model": "wide"}, "impossible config.json"),
        ("marian", "vocab.json", {"new": 9999}, "vocab.json: its ids don't fit"),
        ("marian", "target.spm", None, "has no target.spm"),
        ("marian", "source.spm", b"", "isn't a SentencePiece model"),
        ("marian", "model.safetensors", None, "has no model.safetensors or .*pytorch_model.bin"),
        ("marian", "model.safetensors", b"version https://git-lfs", "without Git LFS"),
        ("t5", "config.json", {"dense_act_fn": "mish"}, "dense_act_fn = mish"),
        ("t5", "config.json", {"d_ff": 65_000, "d_model": 65_000, "num_layers": 200}, r"take [\d,.]+ GB, and this"),
        ("flan", "model-00002-of-00003.safetensors", None, "has no model-00002"),
        ("flan", "model.safetensors.index.json", {"weight_map": {"a": "../b"}}, "outside the model's folder"),
        ("nllb", "tokenizer_config.json", {"legacy_behaviour": True}, "legacy_behaviour = True"),
        ("t5", "config.json", {"num_layers": 1}, "no place for encoder.block.1"),
        ("t5", "config.json", {"task_specific_params": None}, "names no direction"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(published, tmp_path, variant, file, change, message):
    path = shutil.copytree(published(variant), tmp_path / "m") / file
    if change is None:
        path.unlink()
    elif isinstance(change, bytes):
        path.write_bytes(change)
    else:
        path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(DragomanError, match=message):
        Translator.load(tmp_path / "m", target="de")
