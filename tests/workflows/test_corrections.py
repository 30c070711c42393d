"""What a person has corrected is used or named, and no later run undoes it."""

import logging

import pytest

from dragoman import Translator
from tests import slides
from tests.projects import GERMAN, Project, ToyModels, fill_in, kinds_of, rows_of
from tests.scripted import TOY, scripted
from tests.workflows.test_second_runs import CAT, DOG, Pair, saved_copies

UNUSED = "An approved translation can't be used"
WRONG_PLACEHOLDERS = [
    ("yaml", "%{name}", "%{Name}"),
    ("json", "{{name}}", "{{Name}}"),
    ("xcstrings", "%@", "%d"),
    ("xcstrings", "%@", "%"),
    ("android", "%1$s", "%1$"),
]


@pytest.fixture
def review(tmp_path):
    return tmp_path / "review.xlsx"


@pytest.mark.parametrize(("format", "right", "wrong"), WRONG_PLACEHOLDERS)
def test_a_correction_with_a_wrong_placeholder_is_named_and_marked(tmp_path, review, caplog, format, right, wrong):
    pair = Pair(tmp_path, format)
    pair.write(f"The dog sees {right} today.")
    translator = scripted("Der Hund sieht X1 heute.")
    pair.translate(translator, review=review)
    fill_in(review, 0, Target=f"Der Köter sieht {wrong} heute.")
    report = pair.translate(translator, memory=review)

    (warning,) = [warning for warning in report.segments[0].warnings if warning.startswith(UNUSED)]
    assert right in warning.words
    assert (report.review, UNUSED in caplog.text) == (1, True)
    assert f"Der Hund sieht {right} heute." in pair.text


@pytest.mark.parametrize(("format", "right", "wrong"), [*WRONG_PLACEHOLDERS[:2], WRONG_PLACEHOLDERS[4]])
def test_so_is_a_wrong_correction_of_a_kept_message(tmp_path, review, caplog, format, right, wrong):
    pair = Pair(tmp_path, format)
    pair.write(f"The dog sees {right} today.")
    pair.target.parent.mkdir()
    kept = pair.source.read_text().replace("The dog sees", "Der Hund sieht").replace("today", "heute")
    pair.target.write_text(kept.replace("en:", "de:"))
    pair.translate(review=review)
    fill_in(review, 0, Target=f"Der Köter sieht {wrong} heute.")
    pair.translate(memory=review, review=tmp_path / "next.xlsx")
    assert UNUSED in caplog.text
    assert UNUSED in str(rows_of(tmp_path / "next.xlsx"))
    assert f"Der Hund sieht {right} heute." in pair.text


@pytest.mark.parametrize("source", ["The dog sees `code` today.", "The dog sees **it** today."])
def test_so_is_a_correction_of_a_kept_paragraph_that_has_lost_a_marker(tmp_path, review, caplog, source):
    pair = Pair(tmp_path, "markdown")
    pair.write(source)
    pair.translate(scripted())
    pair.target.write_text(source.replace("The dog sees", "Der Hund sieht").replace("today", "heute"))
    pair.translate(review=review)
    fill_in(review, 0, Target="Der Köter sieht es heute.")
    report = pair.translate(memory=review)
    assert UNUSED in caplog.text
    assert report.segments[0].review
    assert "Der Hund sieht" in pair.text


def test_sync_names_a_wrong_placeholder_in_its_memory(tmp_path, monkeypatch, caplog):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "yaml")
    project.write("Hello, %{name}.")
    project.sync()
    project.target.write_text('de:\n  key0: "Hallo, %{name}."\n')
    project.sync()
    project.memory.write_text(project.memory.read_text().replace("Hallo, %{name}", "Servus, %{Name}"))
    assert project.sync().languages["de"].review == 1
    assert UNUSED in caplog.text


@pytest.mark.parametrize(("format", "source"), [("json", DOG), ("po", DOG), ("markdown", f"{DOG} {CAT}")])
@pytest.mark.parametrize("was_shown", [True, False])
def test_a_correction_wins_over_a_later_runs_memory(tmp_path, review, caplog, format, source, was_shown):
    caplog.set_level(logging.INFO, "dragoman")
    pair = Pair(tmp_path, format)
    pair.write(source)
    memory = tmp_path / "memory.tsv"
    memory.write_text(f"en\tde\n{DOG}\tDer alte Hund schläft.\n")
    pair.translate(review=review, memory=memory if was_shown else None)
    fill_in(review, 0, Target="Der Köter pennt.")
    pair.translate(memory=[memory, review])
    memory.write_text(f"{memory.read_text()}{DOG} {CAT}\tDer alte Hund schläft, und die Katze singt.\n")
    for memories in [memory, memory, [review, memory], None]:
        pair.translate(memory=memories)
        assert "Der Köter pennt." in pair.text
    assert "win over a memory's other translation: 1." in caplog.text

    pair.translate(memory=memory, force=True)
    assert "Der alte Hund schläft" in pair.text


def test_a_review_replaces_a_correction_and_names_it_unless_the_reviewer_saw_it(tmp_path, review, caplog):
    pair = Pair(tmp_path, "markdown")
    pair.write(f"{DOG} {CAT}")
    pair.translate(review=review)
    fill_in(review, 0, Target="Der Köter pennt.")
    second_review = tmp_path / "second.xlsx"
    pair.translate(memory=review, review=second_review)
    fill_in(second_review, 0, Target="Der Rüde ruht.")
    for memory in [second_review, None]:
        pair.translate(memory=memory)
        assert "Der Rüde ruht." in pair.text
    assert "earlier correction" not in caplog.text

    pair.translate(memory=review)
    assert "Der Köter pennt." in pair.text
    assert "replaces an earlier correction" in caplog.text
    assert "'Der Rüde ruht.'" in caplog.text


LAYOUT_CHANGES = {
    "pptx": [("<a:bodyPr", '<a:bodyPr vert="vert"'), ("<a:rPr", '<a:rPr sz="900"')],
    "docx": [("<w:p>", "<w:p><w:pPr><w:keepNext/></w:pPr>"), ("<w:r>", '<w:r><w:rPr><w:sz w:val="9"/></w:rPr>')],
}


@pytest.mark.parametrize("format", ["pptx", "docx"])
@pytest.mark.parametrize("is_project", [True, False])
def test_a_change_of_layout_stays_until_the_source_changes(tmp_path, monkeypatch, format, is_project):
    ToyModels(monkeypatch)
    project = Project(tmp_path, format) if is_project else Pair(tmp_path, format)
    run = project.sync if is_project else lambda: project.translate(Translator(TOY))
    project.write(DOG, CAT)
    run()
    for old, new in [*LAYOUT_CHANGES[format], (GERMAN[CAT], "Die Mieze trällert.")]:
        project.edit(old, new)
        edited = project.target.read_bytes()
        run()
        run()
        assert project.target.read_bytes() == edited
    assert saved_copies() == []

    project.write(CAT)
    run()
    assert project.target.read_bytes() != edited
    assert saved_copies() == [edited]


def test_a_change_of_only_the_sources_layout_is_found_and_followed(tmp_path, monkeypatch):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "pptx")
    project.write(DOG)
    project.sync()
    project.source.write_bytes(slides.presentation(slides.shape(slides.paragraph(DOG), size=(333, 99))))
    assert kinds_of(project) == ["stale"]
    assert project.sync().written == ["de/a.pptx"]
    assert kinds_of(project) == []
