import json
import shutil
from signal import SIGINT, raise_signal

import pytest

import dragoman
from dragoman import DragomanError, Translator
from dragoman.storage.tensors import read_tensors, tensor_checksum
from dragoman.workflows.training import phase_translation
from dragoman.workflows.training.monolingual import loose_hash
from tests.published import VARIANTS, run_card
from tests.toys import BRIEF, FORMAT_1, SMALL, as_flags, toy_pairs, write_corpus

PAIRS = toy_pairs()
QUICK = {"training.learning_rate": 0.03, "corpus.stand_ins": 0, "corpus.joined": 0, "decoding.length_ratio": 1}
QUICK |= {"decoding.length_margin": 10}


@pytest.fixture
def few(tmp_path):
    """Some pairs in which no bird comes, a validation set, and the other sentences of each language alone."""
    write_corpus(tmp_path / "few" / "train", [pair for pair in PAIRS[20:200] if "bird" not in pair.source])
    write_corpus(tmp_path / "few" / "valid", PAIRS[:20])
    write_corpus(tmp_path / "text", PAIRS[200:])
    return tmp_path / "few"


def weights(folder):
    return tensor_checksum(read_tensors(folder / "model.safetensors")[0])


@pytest.mark.slow
def test_a_student_learns_what_only_its_teacher_knew_and_stands_beside_it(few, tmp_path, cli):
    flags = "--from=en", "--to=de", "--out", tmp_path / "out", "--steps=150", *as_flags(SMALL | QUICK)
    flags += "--teacher", FORMAT_1, "--source-text", tmp_path / "text.en"
    report = json.loads(cli("train", few, *flags, "--json").out)
    assert Translator.load(tmp_path / "out").translate("The bird sings at home.") == "Der Vogel singt zu Hause."
    assert report["distillation"]["pairs"] == 440 + report["pairs_kept"]
    assert (report["teacher"]["bleu"] > 95, report["student"]["pairs"]) == (True, 20)
    assert all("Teacher" in each for each in (cli("train", few, *flags).out, (tmp_path / "out/README.md").read_text()))
    assert not any(PAIRS[300].source.encode() in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))


@pytest.mark.slow
def test_back_translation_divides_the_budget_and_keeps_the_validation_set_out(few, train, tmp_path):
    text = tmp_path / "text.de"
    more = [PAIRS[0].target.upper(), f"{PAIRS[1].target} {PAIRS[600].target}", PAIRS[21].target, "12", ""]
    text.write_text(text.read_text("utf-8") + "\n".join(more), "utf-8")
    report = train(QUICK, few, target_text=text, steps=200)
    made = report.back_translation
    expected = {"in_validation_set": 2, "duplicate": 1, "in_corpus": 1, "no_letters": 1}
    assert {reason: made["left_out"][reason] for reason in expected} == expected
    assert made["pairs"] + sum(made["left_out"].values()) == 440 + 5
    assert (report.steps, made["pairs"] > 300, report.pairs_kept < 180) == (160, True, True)
    assert report.seconds > made["seconds"] > 0


@pytest.mark.slow
def test_a_kill_in_any_phase_resumes_to_the_same_weights_even_without_the_cache(few, train, tmp_path, monkeypatch):
    def run(out, stop_at=None, **options):
        def progress(now):
            if now.step == stop_at:
                raise_signal(SIGINT)

        options = {"target_text": tmp_path / "text.de", "steps": 60} | options
        return train(QUICK, few, out, progress=progress, **options)

    monkeypatch.setattr(phase_translation, "MAX_BLOCK", 100)
    run("whole")
    dragoman.cache(clear=True)
    with pytest.raises(KeyboardInterrupt):
        run("out", stop_at=5)
    for options, message in (({"target_text": None}, "with --target-text"), ({"steps": 70}, "other settings")):
        with pytest.raises(DragomanError, match=message):
            run("out", **options)
    calls, n_best = [], Translator.n_best

    def until_killed(self, texts, **options):
        calls.extend(texts if options == {"beam": 1} else ())
        if len(calls) > 200:
            raise KeyboardInterrupt
        return n_best(self, texts, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Translator, "n_best", until_killed)
        with pytest.raises(KeyboardInterrupt):
            run("out", steps=None)
    assert (
        0
        < json.loads((tmp_path / "out/resume/phases.json").read_text())["by_kind"]["back_translation"]["translated"]
        < 440
    )
    with pytest.raises(KeyboardInterrupt):
        run("out", stop_at=20)
    with pytest.raises(DragomanError, match="on other text"):
        run("out", target_text=write_corpus(tmp_path / "other", PAIRS[300:]).with_suffix(".de"))
    dragoman.cache(clear=True)
    assert run("out").resumed_from_step == 20
    assert weights(tmp_path / "out") == weights(tmp_path / "whole")


def test_a_presets_own_budget_is_for_each_model(few, train, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.workflows.training.recipe.preset_layer", lambda name: {"training.steps": 3})
    assert train(BRIEF, few, preset="tiny", target_text=tmp_path / "text.de").steps == 3


def test_sentences_that_differ_only_in_a_vowel_sign_are_different():
    assert loose_hash("मैं खाता हूँ") != loose_hash("मैं खाती हूँ") == loose_hash("मैं  खाती हूँ।")


def test_text_for_which_there_is_no_time_is_counted(few, train, tmp_path, monkeypatch):
    monkeypatch.setitem(phase_translation.TRANSLATING_SHARE, "distillation", 1e-9)
    report = train(BRIEF, few, teacher=FORMAT_1, source_text=[tmp_path / "text.en"], time=0.5)
    assert report.distillation["pairs"] == phase_translation.MIN_BLOCK
    assert report.distillation["left_out"] == {"no_time": 440 + report.pairs_kept - phase_translation.MIN_BLOCK}


def test_a_student_of_nllb_is_for_non_commercial_use_too(few, train, tmp_path):
    shutil.rmtree(few)
    train(
        BRIEF,
        write_corpus(few, [("Hi.", "Hallo."), ("Bye.", "Tschüss.")]),
        teacher=VARIANTS["nllb"](tmp_path / "nllb"),
        steps=1,
    )
    assert "non-commercial" in (tmp_path / "out" / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source_text": "text.en"}, "Add --teacher"),
        ({"teacher": FORMAT_1, "source": "de", "target": "en"}, "The teacher translates en to de, not de to en"),
        ({"target_text": "text.en"}, "seems to be in en"),
        ({"target_text": "few/valid.de"}, r"no sentence to learn from \(left out: 20 in validation set"),
        ({"target_text": "missing.de"}, "Can't read missing.de"),
    ],
)
def test_a_wrong_text_or_teacher_is_refused_before_any_work(options, message, few, train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DragomanError, match=message):
        train(corpus=few, steps=10, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_one_model_translates_serves_and_exports_both_directions(train, tmp_path):
    from dragoman.server.registry import read_registry

    report, folder = train(QUICK, both_directions=True, steps=220), tmp_path / "out"
    assert [(each["target"], each["bleu"] > 90) for each in report.by_direction] == [("de", True), ("en", True)]
    assert report.pairs_kept == 640
    english, german = "A man waits on the street today.", "Ein Mann wartet heute auf der Straße."
    for fast in (False, True):
        assert Translator.load(folder, target="de", fast=fast).translate(english) == german
        assert Translator.load(folder, source="de", fast=fast).translate(german) == english
    assert list(read_registry([folder], None, None, None, False).by_direction) == [("en", "de"), ("de", "en")]
    for format in ("hf", "ctranslate2"):
        dragoman.export(folder, format=format, out=tmp_path / format)
        assert run_card(tmp_path / format, english, german) == [german, english]
    assert Translator.load(tmp_path / "hf", target="en").translate(german) == english
    with pytest.raises(DragomanError, match="was started with --both-directions"):
        train(QUICK, steps=220)


def test_each_direction_has_its_own_confidence(train, tmp_path):
    from dragoman.inference.loading import load

    pairs = [(source, f"{target} {target}") for source, target in PAIRS[:120]]
    valid = write_corpus(tmp_path / "valid", pairs[:50])
    train(BRIEF, write_corpus(tmp_path / "long", pairs[50:]), valid=valid, both_directions=True, steps=1)
    forwards, backwards = (load(tmp_path / "out", None, each, "cpu", False).calibration for each in ("de", "en"))
    assert (forwards.length_ratio > 2, backwards.length_ratio < 0.5) == (True, True)
    assert forwards.familiar != backwards.familiar
