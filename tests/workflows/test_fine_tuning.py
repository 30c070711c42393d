import json
from signal import SIGINT, raise_signal

import pytest
import torch
from safetensors.torch import load_file

import dragoman
from dragoman import DragomanError, Translator
from dragoman.interop.locate import model_folder
from dragoman.storage.folder import load_model
from dragoman.storage.tensors import read_tensors, write_tensors
from dragoman.text.extension import lacking_characters, new_pieces
from dragoman.workflows.training.extending import added_rows, with_pieces
from tests.published import VARIANTS, run_card, write_t5
from tests.toys import FORMAT_1, one_answer, toy_pairs, write_corpus

pytestmark = pytest.mark.slow

RENAMED = [(source, target.replace("Hund", "Vogel").replace("singt", "wartet")) for source, target in toy_pairs()]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    torch.manual_seed(0)
    return write_t5(tmp_path_factory.mktemp("published") / "t5")


@pytest.fixture
def tune(tmp_path):
    def tune(pairs=RENAMED, init=FORMAT_1, out="out", target="de", **options):
        corpus = write_corpus(tmp_path / "new", pairs, ("en", target))
        return dragoman.train(
            corpus, source="en", target=target, init=init, out=tmp_path / out, device="cpu", **options
        )

    return tune


def same_weights(first, second):
    first, second = (load_file(folder / "model.safetensors") for folder in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_it_learns_the_new_terms_and_says_what_it_gained(tmp_path, cli):
    corpus = write_corpus(tmp_path / "new", RENAMED)
    flags = "--from", "en", "--to", "de", "--out", tmp_path / "out", "--steps", 150, "--json"
    result = cli("train", corpus, "--init", FORMAT_1, *flags)
    report = json.loads(result.out)
    assert report["initial_bleu"] + 5 < report["valid_bleu"]
    assert "Before training: validation" in result.err
    assert Translator.load(tmp_path / "out").translate("The dog sings.") == "Der Vogel wartet."


def test_it_never_hands_back_a_worse_model(tune, tmp_path, caplog):
    report = tune(
        steps=10, settings={"training.learning_rate": 1.0, "training.average": 2, "training.validate_steps": 4}
    )
    assert (report.best_step, report.valid_chrf) == (0, report.initial_chrf)
    assert same_weights(tmp_path / "out", FORMAT_1)
    assert "has its weights unchanged" in caplog.text


def test_an_interrupted_run_resumes_exactly_but_only_with_its_own_init(tune, t5, tmp_path):
    def interrupt(progress):
        if progress.step == 7:
            raise_signal(SIGINT)

    options = {
        "pairs": one_answer(),
        "steps": 30,
        "settings": {"training.learning_rate": 0.04, "training.batch_tokens": 256},
    }
    assert tune(init=t5, out="whole", **options).best_step == 30
    with pytest.raises(KeyboardInterrupt):
        tune(init=t5, progress=interrupt, **options)
    torch.manual_seed(1)  # For weights other than those of `t5`.
    for other in (None, write_t5(tmp_path / "other")):
        with pytest.raises(DragomanError, match="started with another --init"):
            tune(init=other, **options)
    assert tune(init=t5, **options).resumed_from_step == 7
    assert same_weights(tmp_path / "out", tmp_path / "whole")
    assert Translator.load(tmp_path / "out").target == "de"


def test_the_card_names_the_algorithm_of_the_models_own_vocabulary(tune, t5, tmp_path):
    for init, algorithm in ((t5, "unigram"), (FORMAT_1, "bpe")):
        tune(one_answer(), init, out=algorithm, steps=1)
        assert f"| `vocabulary.algorithm` | {algorithm} |" in (tmp_path / algorithm / "README.md").read_text("utf-8")


def test_a_checkpoint_of_version_1_has_its_algorithm_corrected(tune, t5, tmp_path):
    tune(one_answer(), t5, steps=1)
    (path,) = (tmp_path / "out").glob("resume/checkpoint*")
    tensors, note = read_tensors(path)
    run = json.loads(note) | {"version": 1}
    run["launch"]["settings"]["vocabulary"]["algorithm"] = "bpe"
    del run["launch"]["settings"]["training"]["clip_norm"]
    write_tensors(path, tensors, json.dumps(run))
    assert tune(one_answer(), t5, steps=2).resumed_from_step == 1
    assert "| `vocabulary.algorithm` | unigram |" in (tmp_path / "out" / "README.md").read_text("utf-8")


@pytest.mark.parametrize("init", ["own", "t5", "marian-separate", "madlad", "nllb", "m2m100"])
def test_new_letters_and_a_new_language_are_learned_and_survive_an_export(init, tune, tmp_path):
    answer, folder = "Kočka Äňa spí.", FORMAT_1 if init == "own" else VARIANTS[init](tmp_path / "init")
    pairs = [(source, answer) for source, _ in toy_pairs()[:160]]
    settings = {"training.learning_rate": 0.03, "training.batch_tokens": 256, "corpus.valid_pairs": 4}
    tune(pairs, folder, target="csb", steps=50, settings=settings | {"corpus.stand_ins": 0})
    ((best,),) = Translator.load(tmp_path / "out").n_best(["The cat sleeps."], beam=1)
    assert (best.text, best.warnings) == (answer, ())
    stored = load_model(tmp_path / "out", torch.device("cpu"))
    assert all(map(stored.vocabularies.target.has_character, answer.replace(" ", "")))
    tag = {"madlad": "<2csb>", "nllb": "csb_Latn", "m2m100": "__csb__"}.get(init)
    assert not tag or stored.vocabularies.source.pieces.index(tag) in stored.manifest.directions[0].prefix
    dragoman.export(tmp_path / "out", format="hf", out=tmp_path / "hf")
    assert run_card(tmp_path / "hf", "The cat sleeps.") == [answer]


def test_added_pieces_change_nothing_for_text_without_them(t5):
    old = load_model(model_folder(t5), torch.device("cpu"))
    lines = ["Собака спит дома, а кошка поёт ñ."] + ["Собака спит дома, а кошка поёт."] * 99
    pieces = new_pieces(old.vocabularies.source, lines, lacking_characters(old.vocabularies.source, lines))
    new, text = with_pieces(old, pieces), "The dog sleeps."
    assert ("ñ" in pieces, "ё" in pieces) == (False, True)
    assert new.vocabularies.source.decode(ids := new.vocabularies.source.encode(lines[1])) == lines[1]
    assert len(ids) < 0.7 * len(lines[1])
    ids = old.vocabularies.source.encode(text)
    assert ids == new.vocabularies.source.encode(text)
    before, after = (each.network(torch.tensor([ids]), torch.tensor([ids])) for each in (old, new))
    assert torch.allclose(before, after[..., : before.shape[-1]], atol=1e-6)


def test_only_rows_that_were_added_count_as_new():
    old = load_model(FORMAT_1, torch.device("cpu"))
    known = old.vocabularies.source.pieces[-1]
    assert added_rows(old, with_pieces(old, [known, "ё", "ж"])) == {"embedding.weight": 2}


def test_a_model_that_cannot_fit_is_refused_with_the_figure(tune, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.runtime.devices.usable_memory", lambda: 1e5)
    with pytest.raises(DragomanError, match=r"needs [\w ]*\d\.\d GB to train.*Give --init a smaller model"):
        tune()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"model.d_ff": 99}}, "model.d_ff comes from the model of --init"),
        ({"settings": {"vocabulary.size": 9999}}, "vocabulary.size comes from"),
        ({"preset": "base"}, "recipe of its own"),
    ],
)
def test_the_shape_is_the_models_own(tune, options, message):
    with pytest.raises(DragomanError, match=message):
        tune(**options)


def test_an_update_is_judged_on_the_new_text_too_and_learns_it(cli, tmp_path):
    old = write_corpus(tmp_path / "old" / "train", toy_pairs()[40:]).parent
    write_corpus(old / "valid", toy_pairs()[:40])
    new = write_corpus(tmp_path / "new", [(f"Hm, {source}", f"Oh, {target}") for source, target in toy_pairs()[:60]])
    flags = "--from=en", "--to=de", "--init", FORMAT_1, "--out", tmp_path / "out", "--steps=100"
    flags += ("--set=training.batch_tokens=512",)
    report = json.loads(cli("train", old, new, *flags, "--json").out)
    before, after = ([each[key] for each in report["by_corpus"]] for key in ("initial_chrf", "chrf"))
    assert [each["pairs"] for each in report["by_corpus"]] == [40, 6]
    assert (after[0] > before[0] - 2, after[1] > before[1] + 3) == (True, True)
    assert report["valid_chrf"] == pytest.approx(sum(after) / 2)
    again = cli("train", old, new, *flags).out
    assert f"BLEU {report['by_corpus'][1]['bleu']:.1f} and chrF {after[1]:.1f}, from" in again
    assert f"--memory {old} --memory {new}" in again


@pytest.mark.parametrize("init", ["own", "t5", "marian-separate", "madlad", "nllb", "m2m100"])
def test_an_update_uses_muon_only_for_our_own_model_even_after_it_gained_letters(init, tune, tmp_path):
    folder = FORMAT_1 if init == "own" else VARIANTS[init](tmp_path / "init")
    pairs = [(source, "Kočka Äňa spí.") for source, _ in toy_pairs()[:160]]
    settings = {"training.batch_tokens": 256, "corpus.valid_pairs": 4, "corpus.validate_each": True}
    tune(pairs, folder, out="first", steps=1, settings=settings)
    tune(pairs, tmp_path / "first", out="second", steps=1, settings=settings)

    original = load_model(model_folder(folder), torch.device("cpu"))
    extended = load_model(tmp_path / "first", torch.device("cpu"))
    assert extended.manifest.vocabulary_size > original.manifest.vocabulary_size
    optimizer = "muon" if init == "own" else "adam"
    for out in ("first", "second"):
        assert f"| `training.optimizer` | {optimizer} |" in (tmp_path / out / "README.md").read_text("utf-8")
