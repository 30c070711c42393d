"""A `sync` that is killed, mostly while it writes, is finished by the next with the files of an undisturbed run."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

import dragoman
from tests.projects import GERMAN, SENTENCES, source_file
from tests.toys import COMMAND, FORMAT_1

pytestmark = pytest.mark.slow

KILLS = 20
FILES = 12
FORMATS = {"json": "json", "md": "markdown", "po": "po", "docx": "docx"}
SETTINGS = f"""source = "en"
targets = ["de-AT", "de-CH"]
model = {json.dumps(str(FORMAT_1))}

[[files]]
source = "en/*"
target = "{{language}}/{{path}}"
"""


def write_sources(folder, offset):
    """Write the sources. With an offset, each file loses a text, keeps two and gains one."""
    for number in range(FILES):
        texts = SENTENCES[10 * number + offset :][:3]
        for ending, format in FORMATS.items():
            strings = {f"key{SENTENCES.index(text)}": text for text in texts}
            (folder / "en" / f"{number}.{ending}").write_bytes(source_file(format, strings))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kill_a_run(folder, seconds_after_journal):
    """Start a run, and kill it this long after it begins to write. Tell whether it was still running."""
    with subprocess.Popen([*COMMAND, "sync", folder], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(folder.glob("*dragoman.lock.pending*")):
            time.sleep(0.001)
        time.sleep(seconds_after_journal)
        process.kill()
        process.stderr.read()  # This ends when the run's other processes have ended too.
    return process.returncode == -signal.SIGKILL


def test_an_edit_stays_a_persons_if_the_run_stops_after_copying_it_into_another_file(tmp_path, monkeypatch):
    start = tmp_path / "start"
    (start / "en").mkdir(parents=True)
    (start / "dragoman.toml").write_text(SETTINGS)
    write_sources(start, offset=0)
    dragoman.sync(start)
    page = start / "de-AT" / "1.md"
    page.write_text(page.read_text("utf-8").replace(GERMAN[SENTENCES[11]], "Von Hand."), "utf-8")
    write_sources(start, offset=1)
    undisturbed = shutil.copytree(start, tmp_path / "undisturbed")
    dragoman.sync(undisturbed)
    replace = os.replace

    def stop_at_the_page(draft, path):
        if str(path) == str(page):
            raise KeyboardInterrupt
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", stop_at_the_page)
        with pytest.raises(KeyboardInterrupt):
            dragoman.sync(start)
    assert "Von Hand." in (start / "de-AT" / "1.json").read_text("utf-8")
    dragoman.sync(start)
    assert contents(start) == contents(undisturbed)


def test_killed_runs_end_in_the_files_of_an_undisturbed_one(tmp_path):
    start = tmp_path / "start"
    (start / "en").mkdir(parents=True)
    (start / "dragoman.toml").write_text(SETTINGS)
    write_sources(start, offset=0)
    dragoman.sync(start)
    for number, ending in [(0, "json"), (1, "md"), (11, "json")]:
        path = start / "de-AT" / f"{number}.{ending}"
        text = path.read_text(encoding="utf-8")
        for index in range(2):
            text = text.replace(GERMAN[SENTENCES[10 * number + index]], f"Von Hand, {number} und {index}.")
        path.write_text(text, encoding="utf-8")
    write_sources(start, offset=1)
    (start / "en" / "11.json").rename(start / "en" / "moved.json")
    undisturbed = shutil.copytree(start, tmp_path / "undisturbed")
    dragoman.sync(undisturbed)
    assert "Von Hand, 11 und 1." in (undisturbed / "de-AT" / "moved.json").read_text(encoding="utf-8")

    draw = random.Random(0)
    states = set()
    for number in range(KILLS):
        folder = shutil.copytree(start, tmp_path / f"killed-{number}")
        assert kill_a_run(folder, draw.uniform(0, 0.1) ** 2 * 20)
        states.add(hash(frozenset(contents(folder).items())))
        dragoman.sync(folder)
        assert contents(folder) == contents(undisturbed)
    assert len(states) > KILLS // 4
