import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from filelock import FileLock

from dragoman import DragomanError
from dragoman.data.prepared import locked_cache_folder
from dragoman.formats.pairs import Entry
from dragoman.memory import candidates
from dragoman.memory.building import open_index
from dragoman.memory.written import WrittenMemory
from dragoman.runtime.cache import cache_section, cached_folder

EN_DE = ("en", "de")
USUAL_MESSAGE = r"Can't index .* Make room, or set DRAGOMAN_CACHE\.$"
KILLED_BUILD = """
import os, signal, sys
from dragoman.memory import building, candidates
candidates.write_index = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
building.open_index(sys.argv[1], ("en", "de"))
"""


@pytest.fixture
def memory_file(tmp_path):
    path = tmp_path / "memory.tsv"
    rows = [f"The secret plan {number}\tDer geheime Plan {number}\n" for number in range(200)]
    path.write_text("en\tde\n" + "".join(rows))
    return path


@contextmanager
def limited_file_size(byte_count):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def has_secret():
    files = [path for path in cache_section("memory").rglob("*") if path.is_file()]
    return any(b"geheime" in path.read_bytes() for path in files)


@pytest.mark.parametrize("byte_count", [1_000, 20_000, 40_000])  # The spool, the schema or the rows don't fit.
def test_a_full_disk_gives_the_usual_message(memory_file, byte_count):
    with pytest.raises(DragomanError, match=USUAL_MESSAGE), limited_file_size(byte_count):
        open_index(memory_file, EN_DE)
    assert not has_secret()
    assert open_index(memory_file, EN_DE).store.row(1).entry.target == "Der geheime Plan 0"


@pytest.mark.parametrize("byte_count", [0, 600])
def test_so_does_a_disk_that_fills_while_the_words_are_indexed(memory_file, monkeypatch, byte_count):
    write_index = candidates.write_index

    def write_on_full_disk(*arguments):
        with limited_file_size(byte_count):
            write_index(*arguments)

    monkeypatch.setattr(candidates, "write_index", write_on_full_disk)
    with pytest.raises(DragomanError, match=USUAL_MESSAGE):
        open_index(memory_file, EN_DE)
    assert not list(cache_section("memory").glob(".*.part"))


@pytest.mark.parametrize("next_name", ["memory.tsv", "other.tsv"])
def test_the_next_build_removes_what_a_killed_one_left(memory_file, next_name):
    killed = subprocess.run([sys.executable, "-c", KILLED_BUILD, memory_file], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert has_secret()

    next_file = memory_file.with_name(next_name)
    next_file.write_text("en\tde\nOpen\tÖffnen\n")
    open_index(next_file, EN_DE)
    assert not has_secret()


def test_a_draft_stays_while_its_entry_is_locked():
    section = cache_section("fast", create=True)
    draft = section / f".{'a' * 32}.0123abcd.part"
    draft.mkdir()
    with FileLock(section / f"{'a' * 32}.lock"):
        cached_folder("fast", [], "first", lambda _: None)
    assert draft.exists()
    cached_folder("fast", [], "second", lambda _: None)
    assert not draft.exists()


def test_preparing_a_corpus_removes_the_drafts_of_others():
    with locked_cache_folder("a" * 32) as folder:
        draft = folder / ".train.tsv.0123abcd.part"
        draft.write_text("The secret plan")
        with locked_cache_folder("b" * 32):
            assert draft.exists()
    with locked_cache_folder("b" * 32):
        assert not draft.exists()


def test_text_that_no_index_can_hold_is_counted(tmp_path, caplog):
    memory = WrittenMemory.read(tmp_path / "dragoman.memory.tsv", "en")
    memory.approve("de", Entry("Owl", "Eule \ud83e"))
    memory.approve("de", Entry("Open", "Öffnen"))
    memory.write()
    open_index(memory.path, EN_DE)
    assert "1 with half of a surrogate pair" in caplog.text
