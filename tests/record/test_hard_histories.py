"""Histories in which one text could be taken for another."""

import json
import shutil
import subprocess

import polib
import pytest

import dragoman
from dragoman.runtime.state import state_folder
from tests.projects import GERMAN, SENTENCES, Project, approved_pairs, fill_in, kinds_of, rows_of
from tests.scripted import scripted
from tests.toys import FORMAT_1

DOG = "The dog sleeps."
CAT = "The cat sings."
DOG_TODAY = "The dog sleeps today."
BY_HAND = "Der Köter pennt."


@pytest.fixture
def project(tmp_path, models, request):
    return Project(tmp_path / "project", getattr(request, "param", "json"))


def in_format(*formats):
    return pytest.mark.parametrize("project", formats, indirect=True)


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def read_json(path):
    return json.loads(path.read_text("utf-8"))


@in_format("markdown", "html", "srt")
@pytest.mark.parametrize("has_record", [False, True])
def test_prose_that_is_a_copy_of_its_source_is_translated(project, has_record):
    project.write(*SENTENCES[:4])
    project.sync()
    if not has_record:
        project.lock.unlink()
    project.target.write_bytes(
        project.source.read_bytes().replace(SENTENCES[0].encode(), b"It was all different once.")
    )
    project.sync()
    assert project.translations() == [GERMAN[sentence] for sentence in SENTENCES[:4]]
    assert approved_pairs(project) == []


@in_format("markdown")
def test_corrected_prose_needs_no_copy_and_a_formatter_changes_nothing(project):
    table = "| {} | {} |\n|---|---|\n\n* {}\n"
    project.source.write_text(table.format(DOG, CAT, DOG_TODAY))
    project.sync()
    project.edit(GERMAN[DOG], BY_HAND)
    project.source.write_text(table.format(DOG, CAT, SENTENCES[0]))
    project.sync()
    assert not (state_folder() / "copies").exists()

    project.edit("|---|---|\n\n*", "| ------- | ------- |\n\n-")
    assert kinds_of(project) == []
    assert project.sync().written == []
    project.source.write_text(table.format(DOG, CAT, SENTENCES[0]).replace("*", "1."))
    assert kinds_of(project) == ["stale"]


@in_format("markdown")
def test_two_cells_can_be_corrected_to_one_word(project):
    project.source.write_text("| Included | Yes | Soon |\n|---|---|---|\n")
    project.sync()
    for text in ("Zu Deutsch Yes", "Zu Deutsch Included"):
        project.edit(text, "Ja")
        project.sync()
    assert project.statuses() == ["approved", "approved", "machine"]
    assert approved_pairs(project) == [("Included", "Ja"), ("Yes", "Ja")]


@in_format("text")
def test_plain_text_that_translate_writes_into_a_project_is_never_approved(project):
    project.write(DOG)
    project.sync()
    dragoman.translate_file(scripted("Ganz anders."), project.source, project.target)
    project.sync()
    assert project.statuses() == ["unverified"]


def test_translate_finds_a_projects_record_through_a_link(project):
    (project.folder / "real").mkdir()
    project.target.parent.symlink_to("real")
    project.write(DOG)
    project.sync()
    dragoman.translate_file(scripted("Ganz anders."), project.source, project.target, force=True)
    assert project.statuses() == ["machine"]


def test_items_that_shift_in_a_translated_list_go_back_to_their_sources(project):
    write_json(project.source, {"tips": SENTENCES[:4]})
    project.sync()
    translations = read_json(project.target)["tips"]
    write_json(project.target, {"tips": translations[1:]})
    project.sync()
    assert read_json(project.target)["tips"] == translations
    assert approved_pairs(project) == []


def test_an_edit_of_a_place_with_two_recorded_sources_is_not_approved(project):
    project.write(DOG)
    project.sync()
    lock = project.lock.read_text()
    project.write(DOG_TODAY)
    project.sync()
    project.lock.write_text(project.lock.read_text() + lock)
    project.edit(GERMAN[DOG_TODAY], BY_HAND)
    project.sync()
    assert kinds_of(project) == ["unconfirmed"]
    assert approved_pairs(project) == []


@pytest.mark.parametrize("renamed", ["key", "file"])
def test_a_rename_on_both_sides_hides_no_change_of_the_source(project, renamed):
    project.write(DOG)
    project.sync()
    project.edit(GERMAN[DOG], BY_HAND)
    project.sync()
    if renamed == "key":
        project.edit("key0", "button")
        project.write(button=DOG_TODAY)
    else:
        project.source = project.source.rename(project.source.with_stem("b"))
        project.target = project.target.rename(project.target.with_stem("b"))
        project.write(DOG_TODAY)
    assert project.sync().languages["de"].review == 1
    assert project.translations() == [GERMAN[DOG_TODAY]]


def test_a_plural_forms_correction_leaves_the_other_form_alone(project):
    write_json(project.source, {"n_one": "{{count}} selected", "n_other": "{{count}} selected"})
    project.sync()
    strings = read_json(project.target) | {"n_one": "{{count}} ist gewählt"}
    write_json(project.target, strings)
    project.sync()
    assert read_json(project.target) == strings


@in_format("po")
def test_a_plural_of_two_authors_is_stable_and_is_reviewed_form_by_form(project, tmp_path):
    project.write()
    entry = '\nmsgid "Fish swim quietly."\nmsgid_plural "Many fish"\nmsgstr[0] ""\nmsgstr[1] "{}"\n'
    header = project.source.read_text()
    project.source.write_text(header + entry.format(""))
    project.target.parent.mkdir()
    project.target.write_text(header + entry.format("Viele Fische"))
    project.sync()
    files = project.files()
    project.sync()
    assert project.files() == files

    review = tmp_path / "review.xlsx"
    project.sync(review=review)
    fill_in(review, 0, Target="Ein Fisch")
    project.sync(review=review)
    (entry,) = polib.pofile(str(project.target))
    assert entry.msgstr_plural == {0: "Ein Fisch", 1: "Viele Fische"}
    assert not entry.fuzzy


@in_format("po")
@pytest.mark.skipif(not shutil.which("msgmerge"), reason="It needs gettext.")
def test_what_msgmerge_carries_to_a_changed_source_is_translated_again(project):
    project.write(DOG)
    project.sync()
    project.edit(GERMAN[DOG], BY_HAND)
    project.edit("#, fuzzy\n", "")
    project.sync()
    project.write(DOG_TODAY)
    subprocess.run(["msgmerge", "-qU", "--backup=none", "--previous", project.target, project.source], check=True)
    project.sync()
    assert project.translations() == [GERMAN[DOG_TODAY]]
    assert f"Earlier, “{DOG}” was translated as “{BY_HAND}”" in project.target.read_text("utf-8")


def test_an_edit_of_the_memory_reaches_the_translation_that_it_came_from(project):
    project.write(DOG)
    project.sync()
    project.edit(GERMAN[DOG], "Der Köter penntt.")
    project.sync()
    project.memory.write_bytes(project.memory.read_bytes().replace(b"penntt", b"pennt"))
    assert kinds_of(project) == ["stale"]
    project.sync()
    assert project.translations() == [BY_HAND]
    assert approved_pairs(project) == [(DOG, BY_HAND)]


def test_a_row_of_a_review_changes_no_other_persons_text(project, tmp_path):
    project.write(button="Open", status="Open")
    write_json(project.target, {"button": "Offen", "status": "Offen"})
    review = tmp_path / "review.xlsx"
    project.sync(review=review)
    assert [row["File"] for row in rows_of(review)] == ["en/a.json: button", "en/a.json: status"]
    fill_in(review, 0, Target="Öffnen")
    project.sync(review=review)
    assert read_json(project.target) == {"button": "Öffnen", "status": "Offen"}
    assert project.statuses() == ["approved", "unverified"]


@pytest.mark.parametrize("is_late", [True, False])
def test_a_correction_that_is_late_or_would_break_its_message_is_saved_and_named(project, tmp_path, caplog, is_late):
    project.write("Fish swim quietly {{where}}.")
    review = tmp_path / "review.xlsx"
    project.sync(review=review)
    correction = "Fische paddeln {{where}}." if is_late else "Fische paddeln {{wo}}."
    fill_in(review, 0, Target=correction)
    if is_late:
        write_json(project.target, {"key0": "Fische schwimmen {{where}}."})
    before = read_json(project.target)
    project.sync(review=review)
    assert read_json(project.target) == before
    assert correction not in dict(approved_pairs(project)).values()
    assert correction in project.memory.read_text("utf-8")
    assert repr(correction) in caplog.text


@pytest.mark.parametrize(
    ("project", "source", "translation", "row"),
    [
        ("markdown", "![A fish](a.png) It swims.\n", "![Ein Fisch](a.png) Er paddelt.\n", 1),
        (
            "srt",
            "1\n00:00:01,000 --> 00:00:02,000\nThe big fish\n\n2\n00:00:02,000 --> 00:00:03,000\nswims away.\n",
            "1\n00:00:01,000 --> 00:00:02,000\nDer große Fisch\n\n2\n00:00:02,000 --> 00:00:03,000\npaddelt weg.\n",
            0,
        ),
    ],
    indirect=["project"],
    ids=["image", "cues"],
)
def test_a_review_corrects_a_unit_that_is_not_just_one_segment(project, tmp_path, source, translation, row):
    project.source.write_text(source)
    project.target.parent.mkdir()
    project.target.write_text(translation, encoding="utf-8")
    review = tmp_path / "review.xlsx"
    project.sync(review=review)
    shown = rows_of(review)[row]["Target (de)"]
    fill_in(review, row, Target=shown.replace("paddelt", "schwimmt").replace("<br m0/>", " "))
    project.sync(review=review)
    assert project.target.read_text("utf-8") == translation.replace("paddelt", "schwimmt")
    assert project.sync().written == []


@in_format("markdown")
def test_front_matter_that_is_the_sources_again_stays_marked_until_it_is_confirmed(project):
    project.source.write_text(f"---\ncategory: Pets\n---\n\n{DOG}\n")
    project.sync()
    project.edit("Pets", "Haustiere")
    project.sync()
    project.source.write_text(f"---\ncategory: Animals\n---\n\n{DOG}\n")
    for _ in range(2):
        assert project.sync().languages["de"].review == 1
    assert "Haustiere" in project.memory.read_text("utf-8")
    assert project.sync(confirm=project.target).languages["de"].review == 0


def test_conflict_marks_in_a_translation_are_named(project):
    project.write(DOG)
    project.sync()
    project.edit("{", "<<<<<<< HEAD\n{")
    (problem,) = project.sync().problems
    assert "marks of a merge conflict" in problem.message


@pytest.mark.parametrize("other", ["b.md", "a.md"])
def test_no_correction_reaches_another_document_that_is_written_to_the_same_name(tmp_path, other):
    out = tmp_path / "out.md"
    (tmp_path / "a.md").write_text("\n\n".join(SENTENCES[:6]))
    dragoman.translate_file(FORMAT_1, tmp_path / "a.md", out)
    out.write_text(out.read_text("utf-8").replace(GERMAN[SENTENCES[0]], "Acme kauft Globex."), encoding="utf-8")
    dragoman.translate_file(FORMAT_1, tmp_path / "a.md", out)
    (tmp_path / other).write_text("\n\n".join([SENTENCES[0], *SENTENCES[10:15]]))
    report = dragoman.translate_file(FORMAT_1, tmp_path / other, out)
    assert "Acme" not in out.read_text("utf-8")
    assert [segment.match for segment in report.segments] == [None] * 6
    assert any(b"Acme" in copy.read_bytes() for copy in state_folder().glob("copies/*/out.md"))
