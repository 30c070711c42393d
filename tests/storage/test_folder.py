import json

import pytest

from dragoman import DragomanError, Translator
from dragoman.config import BEAM_THRESHOLD
from dragoman.runtime.files import atomic_writer
from dragoman.storage.manifest import read_manifest
from tests.toys import FORMAT_1


def with_decoding(model, **settings):
    manifest = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(manifest | {"decoding": manifest["decoding"] | settings}))
    return model


def test_a_model_of_format_1_gets_pruning_unless_it_has_the_papers_search(model):
    assert read_manifest(model).decoding.beam_threshold == BEAM_THRESHOLD
    papers = with_decoding(model, length_penalty=0.6, length_ratio=1.0, length_margin=50)
    assert read_manifest(papers).decoding.beam_threshold is None


def test_without_pruning_a_model_of_format_1_still_translates_the_same(model):
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text(encoding="utf-8"))
    found = Translator.load(with_decoding(model, beam_threshold=None), device="cpu").n_best(list(expected))
    assert [[best.text, pytest.approx(best.score, abs=1e-3)] for (best,) in found] == list(expected.values())


@pytest.mark.parametrize(("positions", "most"), [("learned", 511), ("relative", 2047), ("sinusoidal", 8191)])
def test_no_translation_may_outgrow_what_ctranslate2_and_scoring_take(positions, most):
    manifest = read_manifest(FORMAT_1)
    shape = manifest.model.model_copy(update={"positions": positions, "learned_positions": 512})
    assert manifest.model_copy(update={"model": shape}).target_limit(10_000) == most


def flip_last_bit(content):
    return content[:-1] + bytes([content[-1] ^ 1])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("config.json", None, "it has no config.json"),
        ("config.json", lambda content: content[:50], "damaged at .*config.json"),
        ("config.json", lambda _: b'{"name": "mine"}', "no format_version"),
        ("config.json", lambda content: content.replace(b'version": 1', b'version": 4'), "format 4.*Upgrade"),
        ("config.json", lambda content: content.replace(b'"d_ff": 64', b'"d_ff": 65'), "don't have the shape"),
        ("config.json", lambda content: content.replace(b'"tokenizer.model', b'"../x'), "source_tokenizer.file"),
        ("model.safetensors", None, "model.safetensors: the file is missing"),
        ("model.safetensors", lambda content: content[:-100], "damaged at .*model.safetensors"),
        ("model.safetensors", flip_last_bit, "model.safetensors: its checksum differs"),
        ("tokenizer.model", None, "damaged at .*tokenizer.model"),
        ("tokenizer.model", flip_last_bit, "isn't the tokenizer that the weights were trained with"),
    ],
)
def test_a_damaged_model_is_refused_by_the_name_of_the_file(model, name, damage, message):
    if damage:
        (model / name).write_bytes(damage((model / name).read_bytes()))
    else:
        (model / name).unlink()
    with pytest.raises(DragomanError, match=message):
        Translator.load(model)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "file").write_text("old")

    def fill_the_disk():
        with atomic_writer(tmp_path / "file") as file:
            file.write(b"half of the new")
            raise OSError(28, "No space left on device")

    with pytest.raises(DragomanError, match="No space left"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
