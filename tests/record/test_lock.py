"""The lock as a file: its lines, damage to them, merges, and runs that stop half-way."""

import itertools
import shutil
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError
from dragoman.record import sequences
from dragoman.record.entries import FileRecord, Guidance, RecordEntry, Status, text_hash
from dragoman.record.lock import format_lock, parse_lock
from tests.projects import GERMAN, SENTENCES, Project
from tests.toys import FORMAT_1

hashes = st.text().map(text_hash)
optional_hashes = st.just("") | hashes
guidances = st.builds(Guidance, optional_hashes, optional_hashes, st.booleans())
entries = st.builds(RecordEntry, st.text(), hashes, hashes, st.sampled_from(Status), guidances, *[st.booleans()] * 4)
records = st.builds(FileRecord, st.text(min_size=1), st.just("de"), st.lists(entries, max_size=3), optional_hashes)


@given(st.dictionaries(st.text(min_size=1), records, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_any_names_and_paths_come_back_from_a_lock(files, line_end):
    assert parse_lock(format_lock(files).replace("\n", line_end), "lock") == (files, [])


def test_no_damage_to_a_line_is_believed():
    entry = RecordEntry("menu.open", text_hash("Open"), text_hash("Öffnen"), Status.MACHINE)
    text = format_lock({"de.json": FileRecord("en.json", "de", [entry])})
    for index in range(text.index("de.json\tmenu"), len(text) - 1):
        lock = parse_lock(f"{text[:index]}~{text[index + 1 :]}", "lock")
        assert lock.files["de.json"].entries == []
        assert lock.damaged_lines == [4]


def test_a_lock_of_a_later_version_is_refused():
    with pytest.raises(DragomanError, match="version 2"):
        parse_lock("version 2\n", "lock")


def test_a_project_of_version_1_is_up_to_date(tmp_path):
    """The fixture has each format, with a correction in each. It fails if the way that texts are hashed changes."""
    folder = shutil.copytree(FORMAT_1.parent / "project-1", tmp_path / "project")
    report = dragoman.sync(folder, check=True)
    assert report.problems == []
    assert report.languages["de"].unverified == 0
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert dragoman.sync(folder).written == []
    assert {path: path.read_bytes() for path in files} == files


@pytest.mark.parametrize("has_lock", [True, False])
def test_a_translation_without_anchors_gains_them_and_loses_nothing(tmp_path, has_lock):
    shutil.copytree(FORMAT_1, tmp_path / FORMAT_1.name)
    folder = shutil.copytree(FORMAT_1.parent / "project-1", tmp_path / "project")
    page = folder / "de/markdown.md"
    with_anchor = page.read_text()
    page.write_text(with_anchor.replace('<a id="a-man-eats"></a>', ""))
    if not has_lock:
        (folder / "dragoman.lock").unlink()
    assert "de/markdown.md" in dragoman.sync(folder).written
    assert page.read_text().partition("\n# ")[2] == with_anchor.partition("\n# ")[2]
    assert dragoman.sync(folder, check=True).problems == []


@given(st.lists(st.sampled_from("abcdefgh")), st.lists(st.sampled_from("abcdefgh")), st.sampled_from([4, 10**8]))
def test_a_line_up_pairs_all_the_equal_items_that_it_can_and_leaves_the_rest_in_gaps(left, right, max_pairs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequences, "_MAX_PAIRS", max_pairs)
        equals, gaps = sequences.line_up(left, right)
    assert all(left[index] == right[other] for index, other in equals.items())
    assert sorted([*equals, *(index for gap in gaps for index in gap.left)]) == list(range(len(left)))
    assert sorted([*equals.values(), *(index for gap in gaps for index in gap.right)]) == list(range(len(right)))
    assert len(equals) == sum(min(left.count(item), right.count(item)) for item in set(left))


@pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
@pytest.mark.parametrize("format", ["json", "markdown", "po"])
def test_git_merges_the_locks_of_branches_that_change_strings_which_are_not_neighbours(tmp_path, models, format):
    def git(*arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=project.folder, check=True, capture_output=True)

    def commit(branch, position, edit):
        git("checkout", "-B", branch, "base")
        strings = {f"key{index}": text for index, text in enumerate(SENTENCES[:7])}
        if edit == "change":
            strings[f"key{position}"] = SENTENCES[10 + position]
        elif edit == "delete":
            del strings[f"key{position}"]
        else:
            project.edit(GERMAN[SENTENCES[position]], f"Von Hand, zum {position}. Mal.")
        project.write(**strings)
        project.sync()
        git("add", "--all")
        git("commit", "-m", branch)

    project = Project(tmp_path, format)
    project.write(*SENTENCES[:7])
    project.sync()
    (tmp_path / ".gitattributes").write_text("dragoman.memory.tsv merge=union\n")
    git("init", "-b", "base")
    git("add", "--all")
    git("commit", "-m", "base")
    for first, second in itertools.product(["change", "delete", "correct"], repeat=2):
        commit("first", 1, first)
        commit("second", 3, second)
        git("merge", "first", "-m", "merge")
        assert project.sync(check=True).problems == []


class KilledError(BaseException):
    pass


@pytest.mark.parametrize("format", ["json", "markdown"])
def test_a_run_that_stops_before_any_of_its_writes_is_finished_by_the_next(tmp_path, models, monkeypatch, format):
    def prepare(name):
        project = Project(tmp_path / name, format)
        project.write(*SENTENCES[:3])
        shutil.copy(project.source, project.source.with_stem("b"))
        project.sync()
        project.edit(GERMAN[SENTENCES[0]], "Von Hand.")
        project.sync()
        project.edit(GERMAN[SENTENCES[1]], "Auch von Hand.")
        project.write(SENTENCES[5], SENTENCES[1], SENTENCES[6])
        return project

    def contents(project):
        return {path.relative_to(project.folder): content for path, content in project.files().items()}

    def stop_at(number):
        calls = itertools.count()
        replace = type(tmp_path).replace

        def stopping(path, target):
            if next(calls) == number:
                raise KilledError
            return replace(path, target)

        return stopping

    undisturbed = prepare("undisturbed")
    undisturbed.sync()
    for number in range(5):  # The memory, the journal, two files and the lock.
        project = prepare(f"stopped-{number}")
        with monkeypatch.context() as patch:
            patch.setattr(type(tmp_path), "replace", stop_at(number))
            with pytest.raises(KilledError):
                project.sync()
        project.sync()
        assert contents(project) == contents(undisturbed)


def test_a_file_that_is_edited_during_a_run_is_not_overwritten(tmp_path, models):
    project = Project(tmp_path)
    project.write(SENTENCES[0])
    project.sync()
    project.write(*SENTENCES[:2])
    with pytest.raises(DragomanError, match="changed during this run"):
        project.sync(progress=lambda *_: project.edit(GERMAN[SENTENCES[0]], "Von Hand."))
    project.sync()
    assert project.translations() == ["Von Hand.", GERMAN[SENTENCES[1]]]


def test_a_second_run_waits_for_the_first(tmp_path, models, caplog):
    project = Project(tmp_path)
    project.write(*SENTENCES[:2])
    reports = []
    second = threading.Thread(target=lambda: reports.append(project.sync()))

    def start_second(*_):
        second.start()
        second.join(0.3)

    assert project.sync(progress=start_second).languages["de"].new == 2
    second.join()
    assert reports[0].languages["de"].kept == 2
    assert "Waiting for it" in caplog.text
