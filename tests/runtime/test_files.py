import os
import signal
import stat
import subprocess
import sys

import pytest

import dragoman
from dragoman import Translator
from dragoman.runtime.cache import cache_section
from dragoman.runtime.files import write_atomically
from tests.published import write_t5
from tests.toys import FORMAT_1


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("permissions", [0o600, 0o664])
def test_a_file_that_is_written_again_keeps_its_permissions_and_links(tmp_path, permissions):
    (tmp_path / "link").symlink_to(file := tmp_path / "file")
    file.touch()
    file.chmod(permissions)
    write_atomically(tmp_path / "link", "new")
    assert (file.read_text(), mode(file), (tmp_path / "link").is_symlink()) == ("new", permissions, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_writing_leaves_no_draft_and_still_ends_the_process(tmp_path, number):
    program = f"""
import pathlib, signal
from dragoman.runtime.files import new_folder, atomic_writer
signal.signal({number}, signal.SIG_DFL)
with new_folder(pathlib.Path("folder")), atomic_writer(pathlib.Path("file")):
    signal.raise_signal({number})
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False).returncode == -number
    assert not list(tmp_path.iterdir())


def test_only_its_owner_can_read_the_cache_and_the_command_shows_and_clears_just_that(train, cli):
    old = cache_section("fast", create=True)
    old.chmod(0o755)  # As the first release left it.
    (other := old / "notes.txt").write_text("Not ours.")
    train(steps=1)
    assert [mode(old.parent / name) for name in ("fast", "prepared")] == [0o700] * 2
    assert "Corpora, cleaned" in cli("cache").out
    assert cli("cache", "--clear").out.splitlines()[-1].startswith("Deleted ")
    assert (dragoman.cache().bytes, list(old.parent.glob("*/*"))) == ({}, [other])


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 9)], ids=["deleted", "cut short"])
def test_a_converted_model_with_a_file_missing_is_made_again(damage):
    Translator.load(FORMAT_1, fast=True)
    damage(*cache_section("fast").glob("*/model.bin"))
    assert Translator.load(FORMAT_1, fast=True).translate("The dog sleeps.") == "Der Hund schläft."


def test_an_open_translator_survives_the_clearing_of_the_cache(tmp_path):
    translator = Translator.load(write_t5(tmp_path / "t5"), target="de", fast=True)
    assert set(dragoman.cache(clear=True).bytes) == {"imported", "fast"}
    assert translator.n_best(["The dog."], align=True, beam=1)[0][0].alignment


def test_an_edited_model_card_stays(train, tmp_path):
    card = tmp_path / "out" / "README.md"
    train(steps=1)
    train(steps=2)
    assert "for 2 steps" in card.read_text()
    card.write_text(edited := card.read_text() + "Licence: ours.\n")
    train(steps=3)
    assert card.read_text() == edited
    assert "for 3 steps" in card.with_name("README.new.md").read_text()
