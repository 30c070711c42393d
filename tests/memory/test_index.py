import gzip
import os
import random
import stat
import time

import pytest

import dragoman
from dragoman import DragomanError
from dragoman.memory import building
from dragoman.memory.keys import keys_of, similarity
from dragoman.memory.memory import Memory
from dragoman.runtime.cache import cache_section
from tests.toys import toy_pairs, write_corpus

EN_DE = "en", "de"


def opened(*corpora):
    return Memory(EN_DE).with_corpora(corpora)


def written(path, text):
    path.write_text(text)
    return path


def test_the_index_is_private_built_once_and_follows_its_files(tmp_path, caplog, monkeypatch):
    path = written(tmp_path / "a.tsv", "en\tde\nThe secret plan\tDer geheime Plan\n")
    opened(path)
    monkeypatch.setattr("dragoman.data.parts.SETTLED_SECONDS", 0)
    opened(path)
    with monkeypatch.context() as patch:
        patch.setattr(building, "_spool_entries", None)  # With the same stamp, the corpus isn't even read.
        assert opened(path).exact("The secret plan").translation.text == "Der geheime Plan"
    assert caplog.text.count("Indexing") == 1
    assert stat.S_IMODE(cache_section("memory").stat().st_mode) == 0o700

    times = path.stat()
    time.sleep(0.02)
    written(path, "en\tde\nThe secret plan\tDer geheime Plot\n")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert opened(path).exact("The secret plan").translation.text == "Der geheime Plot"
    assert not any(
        b"geheime Plan" in each.read_bytes() for each in cache_section("memory").rglob("*") if each.is_file()
    )
    assert "memory" in dragoman.cache(clear=True).bytes
    assert not any(cache_section("memory").iterdir())


@pytest.mark.parametrize("damage", [lambda b: b.replace(b"Hund", b"Mund"), lambda b: b[: len(b) // 2], lambda b: b""])
@pytest.mark.parametrize("pattern", ["*/entries.sqlite", "*/words/*", "*.json"])
def test_a_damaged_index_is_built_again(corpus, pattern, damage, monkeypatch):
    monkeypatch.setattr("dragoman.data.parts.SETTLED_SECONDS", 0)
    write_corpus(corpus, [("The dog sleeps.", "Der Hund schläft.")])
    opened(corpus)
    for path in list(cache_section("memory").glob(pattern)):
        path.write_bytes(damage(path.read_bytes()))
    memory = opened(corpus)
    assert memory.exact("The dog sleeps.").match.target == "Der Hund schläft."
    assert memory.nearest("The dog sings.", 1)[0].target == "Der Hund schläft."


def test_the_inverted_index_finds_what_comparing_with_every_source_finds(corpus):
    on_disk, in_ram, draw = opened(corpus), Memory(EN_DE), random.Random(0)
    for pair in toy_pairs():
        in_ram.remember(*pair)
    for source, _ in toy_pairs()[:40]:
        words = source.split()
        words[draw.randrange(len(words))] = draw.choice(["never", "a fox", ""])
        text = " ".join(words)
        nearest = max(similarity(keys_of(text).words, keys_of(other).words) for other, _ in toy_pairs())
        assert [each.nearest(text, 1)[0].similarity for each in (on_disk, in_ram)] == [int(round(100 * nearest, 6))] * 2
    assert on_disk.nearest("Nothing like any of them here", 4) == []


def test_only_the_newest_translation_of_a_source_is_a_near_match(tmp_path):
    memory = opened(written(tmp_path / "a.tsv", "en\tde\nThe red door\tAlt\nThe red door\tNeu\n"))
    assert [match.target for match in memory.nearest("The blue door", 4)] == ["Neu"]
    memory.remember("The red door", "Neuer")
    assert [(match.target, match.similarity) for match in memory.nearest("The blue door", 4)] == [("Neuer", 66)]


def test_a_folders_test_set_stays_out_of_the_memory(tmp_path, caplog):
    write_corpus(tmp_path / "data" / "train", [("One", "Eins")])
    write_corpus(tmp_path / "data" / "test", [("Two", "Zwei")])
    assert [bool(opened(tmp_path / "data").exact(text)) for text in ("One", "Two")] == [True, False]
    assert "Not in the memory" in caplog.text


FRENCH = (
    "The minister must publish the notice in both languages.\tLe ministre doit publier l'avis dans les deux langues.\n"
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "", "no approved translation"),
        ("a.tsv", "en\tde\nHello\t\n", "no approved translation"),
        ("de.po", '#, fuzzy\nmsgid "a"\nmsgstr "b"\n', "no approved translation"),
        ("a.tsv", "en\tfr\nHello\tBonjour\n", "no columns for en and de"),
        ("a.tsv", FRENCH + FRENCH.replace("notice", "order"), "seem to be in fr, not de"),
        ("a.tmx.gz", "no gzip", "damaged"),
    ],
)
def test_a_memory_that_is_empty_or_for_other_languages_is_refused(tmp_path, name, content, message):
    for _ in range(2):
        with pytest.raises(DragomanError, match=message):
            opened(written(tmp_path / name, content))


def test_a_memory_is_read_in_either_direction(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"de": "Hallo\\nWelt", "en": "Hello"}\n'))
    assert opened(tmp_path / "a.jsonl.gz").exact("Hello").translation.text == "Hallo\nWelt"
    assert Memory(("de", "en")).with_corpora(tmp_path / "a.jsonl.gz").exact("Hallo Welt").translation.text == "Hello"
