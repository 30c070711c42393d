import gzip

import pytest

from dragoman import DragomanError, formats
from dragoman.data import bilingual_files
from dragoman.data.locate import locate, locate_for
from tests.toys import write_corpus

PAIRS = [("one", "eins"), ("two", "zwei")]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(corpus):
    return [pair for part in locate(corpus, "en", "de") for pair in part.read()]


@pytest.mark.parametrize("corpus", ["data/v1.2", "data/v1.2.EN.gz,data/v1.2.de.txt", "data"])
def test_each_form_of_corpus_gives_the_pairs(tmp_path, corpus):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/v1.2.EN.gz").write_bytes(gzip.compress(b"one\ntwo\n"))
    (tmp_path / "data/v1.2.de.txt").write_bytes(b"eins\r\nzwei\r\n\r\n")
    assert read(corpus) == PAIRS


def test_a_files_code_may_have_a_region_or_three_letters_unless_another_has_the_very_code(tmp_path):
    write_corpus(tmp_path / "a", PAIRS, ("EN_gb", "deu"))
    write_corpus(tmp_path / "b", PAIRS)
    (tmp_path / "b.de-CH").write_text("eis\nzwöi\n")
    assert read("a") == read("b") == PAIRS


def test_a_folder_may_mix_formats_and_languages_and_says_what_it_does_not_read(tmp_path, caplog):
    write_corpus(tmp_path / "data" / "a", PAIRS)
    files = {"b.en-de.txt": "three\tdrei\n", "c.csv": "de,en\nvier,four\n", "french.csv": "en,fr\nfive,cinq\n"}
    files |= {"README.txt": "Notes.\n", "config.json": "{}", "test.jsonl": '{"en": "six", "de": "sechs"}'}
    for name, text in files.items():
        (tmp_path / "data" / name).write_text(text)
    assert read("data") == [*PAIRS, ("three", "drei"), ("four", "vier"), ("six", "sechs")]
    assert [part.name for part in locate_for("test", "data", "en", "de")] == ["data/test.jsonl"]
    assert "README.txt, config.json" in caplog.text
    assert "Not read: data/french.csv has no columns for en and de" in caplog.text


def test_a_new_format_is_one_module_and_one_entry(tmp_path, monkeypatch):
    (tmp_path / "arrows.py").write_text(
        "from dragoman.formats.pairs import Pair, Reading\n"
        "def read(path, sides):\n"
        "    return Reading('arrows', [Pair(*line.split('->')) for line in path.read_text().splitlines()])\n"
    )
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    monkeypatch.setitem(bilingual_files.READERS, ".arrows", "arrows")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.arrows").write_text("one -> eins\ntwo -> zwei\n")
    assert read("data/a.arrows") == read("data") == PAIRS


def test_blank_lines_at_the_end_do_not_hide_a_lost_line(tmp_path, caplog):
    (tmp_path / "x.en").write_text("a\nb\nc\n")
    (tmp_path / "x.de").write_text("A\nC\n\n\n")
    with pytest.raises(DragomanError, match=r"x\.en has 3 lines but x\.de has 2"):
        read("x")
    (tmp_path / "x.de").write_text("A\nC\n\n")
    assert len(read("x")) == 3
    assert "x.en ends at line 3, and that of x.de at line 2" in caplog.text


def test_a_folders_files_get_the_roles_of_their_names(tmp_path):
    roles = {"contest": "train", "dev": "valid", "devices": "train", "newstest2014": "test", "Test/a": "test"}
    roles |= {"testdata": "test", "valset": "valid", "held-out": "test", "newsdiscussdev2015": "valid", "news": "train"}
    for name in roles:
        write_corpus(tmp_path / "data" / name, PAIRS)
    found = {part.name.split(".")[0].removeprefix("data/"): part.split for part in locate("data", "en", "de")}
    assert found == roles
    assert [part.split for part in locate_for("valid", "data", "en", "de")] == ["valid"] * 3


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("nowhere", "there is no nowhere.en"),
        ("~nobody-at-all/a", "there is no ~nobody-at-all/a.en"),
        ("a.en,missing.de", "Can't read missing.de"),
        ("a.en", "a.en is one file"),
        ("a.de,a.en", "Swap the files"),
        ("half", "half.en has no partner half.de"),
        ("uneven", "uneven.en has 5 lines but uneven.de has 4"),
        ("twice", "twice.en and twice.en.gz could each be"),
        ("multi30k:tset", "Did you mean test"),
    ],
)
def test_mistakes_are_named(tmp_path, corpus, message):
    files = {"a.en": 1, "a.de": 1, "half.en": 1, "uneven.en": 5, "uneven.de": 4, "twice.en": 1, "twice.en.gz": 1}
    for name, lines in files.items():
        (tmp_path / name).write_text("text\n" * lines)
    with pytest.raises(DragomanError, match=message):
        read(corpus)
