"""Random histories of edits to a source and its translation, with the record's promises checked after each run."""

import os
import random
import re
import shutil
import subprocess

import pytest

from dragoman.documents.registry import FORMATS
from dragoman.memory.written import WrittenMemory
from tests.projects import GERMAN, SENTENCES, Project
from tests.samples import source_of

SEEDS = range(int(os.environ.get("DRAGOMAN_TEST_HISTORIES", "3")))
ROUNDS = 12
MACHINE_TEXTS = set(GERMAN.values())
PERSONS_TEXT = re.compile(r"Das schrieb ein Mensch als Nummer \d+\.")
REWRAPPED = {
    "markdown": "\n",
    "mdx": "\n",
    "html": "\n  ",
    "srt": "\n",
    "vtt": "\n",
    "json": "\\u0020",
    "po": ' "\n"',
    "xliff": "\n  ",
}


class History:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.strings = {}
        self.key_count = 0
        self.written_for = {}  # Each text that a person wrote, with the source of the translation that it replaced.
        self.shown = []  # Each source and translation after the last run.
        self.snapshots = []
        self.has_lost_entries = False
        for _ in range(5):
            self.insert()

    # Edits of the source.

    def insert(self):
        self._put(self._new_key(), self._new_sentence(), self.random.randint(0, len(self.strings)))

    def delete(self):
        if len(self.strings) > 2:
            del self.strings[self._some_key()]

    def move(self):
        key = self._some_key()
        self._put(key, self.strings.pop(key), self.random.randint(0, len(self.strings)))

    def rename(self):
        key = self._some_key()
        position = list(self.strings).index(key)
        self._put(self._new_key(), self.strings.pop(key), position)

    def change(self):
        self.strings[self._some_key()] = self._new_sentence()

    # Edits of the translation.

    def correct(self):
        source, text = self._some_shown()
        if text:
            correction = f"Das schrieb ein Mensch als Nummer {len(self.written_for)}."
            self.written_for[correction] = source
            self.project.edit(text, correction)

    def rewrap(self):
        _, text = self._some_shown()
        if text and self.project.format in REWRAPPED:
            self.project.edit(text, text.replace(" ", REWRAPPED[self.project.format], 1))

    # What git and accidents do.

    def revert_translation(self):
        _, files = self.random.choice(self.snapshots)
        self.project.target.write_bytes(files[self.project.target])

    def revert_source(self):
        strings, _ = self.random.choice(self.snapshots)
        self.strings = dict(strings)

    def revert_lock(self):
        _, files = self.random.choice(self.snapshots)
        self.project.lock.write_bytes(files[self.project.lock])
        self.has_lost_entries = True

    def lose_lock(self):
        self.project.lock.unlink()
        self.has_lost_entries = True

    def damage_lock(self):
        content = bytearray(self.project.lock.read_bytes())
        content[self.random.randrange(100, len(content))] ^= 1 << self.random.randrange(8)
        self.project.lock.write_bytes(content)
        self.has_lost_entries = True

    def merge(self):
        """Merge two branches, and leave any conflict in the lock and the memory unresolved."""
        project = self.project
        base = self.snapshots[-1]
        base_shown = self.shown
        branches = []
        for _ in range(2):
            self._restore(base)
            self.shown = base_shown
            self.edit_and_run([self.change, self.insert, self.correct])
            branches.append(self.snapshots[-1])
        self._restore(self.random.choice(branches))
        for path in (project.lock, project.memory):
            versions = [files.get(path, b"") for _, files in (branches[0], base, branches[1])]
            path.write_bytes(_merge_file(project.folder.parent, versions))

    # Running and checking.

    def edit_and_run(self, edits):
        for edit in self.random.choices(edits, k=self.random.randint(1, 3)):
            edit()
        self.run()

    def run(self):
        project = self.project
        project.write(**self.strings)
        before = project.files()
        report = project.sync()
        if any(problem.kind == "error" for problem in report.problems):
            self._start_afresh(before)
            return

        self._check_nothing_is_lost(before.get(project.target, b""))
        self._check_units()
        after = project.files()
        assert project.sync().written == []
        assert project.files() == after
        assert {problem.kind for problem in project.sync(check=True).problems} <= {"unconfirmed"}
        self.snapshots.append((dict(self.strings), after))

    def _start_afresh(self, before):
        """Prose may be refused if its record is incomplete. Do as the message says."""
        project = self.project
        assert self.has_lost_entries
        assert not FORMATS[project.format].has_keys
        assert project.target.read_bytes() == before[project.target]
        project.target.unlink()
        self.run()

    def _check_nothing_is_lost(self, old_content):
        project = self.project
        kept = _words(project.target.read_bytes())
        if project.memory.exists():
            kept += _words(project.memory.read_bytes())
        for text in PERSONS_TEXT.findall(_words(old_content)):
            assert text in kept

    def _check_units(self):
        project = self.project
        units = project.units()
        self.shown = [(source, text) for source, text, _ in units]
        assert list(dict.fromkeys(source for source, _ in self.shown)) == list(dict.fromkeys(self.strings.values()))
        for source, text, entry in units:
            assert entry.status != "approved" or text not in MACHINE_TEXTS
            is_of_this_source = text == GERMAN[source] or self.written_for.get(text) == source
            could_not_be_known = self.has_lost_entries and (entry.status == "unverified" or text in self.written_for)
            assert is_of_this_source or entry.needs_review or could_not_be_known
        for entry in WrittenMemory.read(project.memory, "en").entries("de"):
            assert _words(entry.target.encode()) not in MACHINE_TEXTS

    def _restore(self, snapshot):
        strings, files = snapshot
        self.strings = dict(strings)
        for path in self.project.files():
            path.unlink()
        for path, content in files.items():
            path.write_bytes(content)

    def _put(self, key, text, position):
        items = list(self.strings.items())
        items.insert(position, (key, text))
        self.strings = dict(items)

    def _new_key(self):
        self.key_count += 1
        return f"key{self.key_count}"

    def _new_sentence(self):
        return self.random.choice(SENTENCES[:60])  # They are few enough for some to repeat.

    def _some_key(self):
        return self.random.choice(list(self.strings))

    def _some_shown(self):
        """Return a source and its translation, if the file has that text just once and as it was written."""
        source, text = self.random.choice(self.shown)
        if (
            source_of(self.project.target.read_bytes()).count(text) != 1
            or _words(self.project.target.read_bytes()).count(text) != 1
        ):
            return source, None
        return source, text


def _words(content):
    text = source_of(content).replace("\\u0020", " ").replace('"\n"', "").replace("␊", " ")
    return " ".join(re.sub("<br m\\d/>", " ", text).split())


def _merge_file(folder, versions):
    paths = [folder / name for name in ("ours", "base", "theirs")]
    for path, content in zip(paths, versions, strict=True):
        path.write_bytes(content)
    return subprocess.run(["git", "merge-file", "--stdout", *paths], capture_output=True).stdout


@pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", FORMATS)
def test_no_history_loses_a_persons_text_approves_ours_or_hides_a_stale_one(tmp_path, models, format, seed):
    history = History(Project(tmp_path / "project", format), f"{format} {seed}")
    history.run()
    edits = [history.insert, history.delete, history.move, history.rename, history.change, history.rewrap]
    edits += [history.correct] * 3
    accidents = [history.revert_translation, history.revert_source, history.merge]
    if seed % 3 == 2:
        accidents += [history.lose_lock, history.damage_lock, history.revert_lock]
    for _ in range(ROUNDS):
        if history.random.random() < 0.6:
            history.edit_and_run(edits)
            continue
        history.random.choice(accidents)()
        history.edit_and_run([history.insert, history.change, lambda: None])
