"""`sync` as a command, with its models and its review file."""

import json
import shutil

import polib
import pytest
from lxml import etree

import dragoman
from dragoman import DragomanError
from dragoman.documents import render, verifying
from dragoman.inference import loading
from dragoman.runtime.state import state_folder
from dragoman.warnings import WarningKind
from tests import slides
from tests.projects import GERMAN, Project, ToyModels, fill_in, rows_of
from tests.toys import FORMAT_1

DOG = "The dog sleeps."
CAT = "The cat sings."


@pytest.fixture
def models(monkeypatch):
    return ToyModels(monkeypatch)


def test_a_maintainer_goes_from_init_to_a_passing_check(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1, tmp_path / "runs" / "en-de")
    (tmp_path / "locales").mkdir()
    (tmp_path / "locales" / "en.json").write_text(json.dumps({"dog": DOG}))
    assert "sync --init" in cli("sync").err
    assert 'target = "locales/{language}.json"' in cli("sync", "--init").out
    assert "exists already" in cli("sync", "--init").err

    failed = cli("sync", "--check")
    assert failed.status == 1
    assert "locales/de.json is missing" in failed.err
    assert not (tmp_path / "dragoman.lock").exists()
    assert list(state_folder().iterdir()) == []

    heading, row = cli("sync").out.splitlines()
    assert heading.split()[:5] == ["Language", "New", "Changed", "Kept", "Removed"]
    assert row.split()[:5] == ["de", "1", "0", "0", "0"]
    assert json.loads((tmp_path / "locales" / "de.json").read_text("utf-8")) == {"dog": GERMAN[DOG]}
    passed = cli("sync", tmp_path, "--check", "--json")
    assert passed.status == 0
    assert json.loads(passed.out)["languages"]["de"]["kept"] == 1


def test_a_model_of_several_directions_is_loaded_once_and_files_share_its_batches(tmp_path, model, monkeypatch):
    manifest = json.loads((model / "config.json").read_text())
    manifest["directions"].append(manifest["directions"][0] | {"target": "nl"})
    (model / "config.json").write_text(json.dumps(manifest))
    project = Project(tmp_path / "project")
    settings = project.folder / "dragoman.toml"
    settings.write_text(settings.read_text().replace('["de"]', '["de", "nl"]').replace(str(FORMAT_1), str(model)))
    project.write(DOG)
    project.source.with_stem("b").write_text(json.dumps({"cat": CAT}))

    loads = []
    batches = []
    n_best = dragoman.Translator.n_best
    monkeypatch.setattr("dragoman.workflows.sync.models.load", lambda *given: loads.append(1) or loading.load(*given))
    monkeypatch.setattr(
        dragoman.Translator, "n_best", lambda self, texts, **options: batches.append(len(texts)) or n_best(self, texts)
    )
    assert project.sync().written == ["de/a.json", "de/b.json", "nl/a.json", "nl/b.json"]
    assert loads == [1]
    assert batches == [2, 2]


def test_a_model_that_lacks_a_language_is_refused_by_its_line_before_anything_is_written(tmp_path):
    project = Project(tmp_path)
    settings = tmp_path / "dragoman.toml"
    settings.write_text(settings.read_text().replace('["de"]', '["de", "fr"]'))
    project.write(DOG)
    files = project.files()
    with pytest.raises(DragomanError, match=r"dragoman\.toml, line 3: model"):
        project.sync()
    assert project.files() == files


@pytest.mark.parametrize("name", ["dragoman.lock", "dragoman.memory.tsv", "de"])
def test_no_link_leads_a_write_out_of_the_project(tmp_path, models, name):
    project = Project(tmp_path / "project")
    project.write(DOG)
    (project.folder / name).symlink_to(tmp_path / "outside")
    with pytest.raises(DragomanError, match="outside"):
        project.sync()
    assert not (tmp_path / "outside").exists()


def test_a_glossary_for_several_languages_must_name_them(tmp_path, models):
    project = Project(tmp_path, settings='glossary = "terms.tsv"')
    settings = tmp_path / "dragoman.toml"
    settings.write_text(settings.read_text().replace('["de"]', '["de", "fr"]'))
    (tmp_path / "terms.tsv").write_text("cat\tMieze\n")
    project.write(CAT)
    with pytest.raises(DragomanError, match="serves several languages"):
        project.sync()


def test_a_file_that_cannot_be_read_fails_the_command_and_the_others_are_translated(cli, tmp_path, models):
    project = Project(tmp_path)
    project.write(DOG)
    project.source.with_stem("b").write_text('{"a": ')
    done = cli("sync", tmp_path)
    assert done.status == 1
    assert "Error: en/b.json, line 1 isn't JSON" in done.err
    assert project.translations() == [GERMAN[DOG]]


@pytest.mark.parametrize("format", ["json", "yaml", "markdown", "docx", "pptx", "srt", "po", "xliff", "xcstrings"])
def test_a_review_lists_just_what_needs_it_and_takes_it_back(tmp_path, models, format):
    review = tmp_path / "review.xlsx"
    project = Project(tmp_path / "project", format)
    project.write(DOG, "Fish swim quietly.", CAT, "Cows graze slowly.")
    assert project.sync(review=review).languages["de"].review == 2
    assert [row["Source (en)"] for row in rows_of(review)] == ["Fish swim quietly.", "Cows graze slowly."]
    assert rows_of(review)[0]["File"].startswith(f"en/{project.source.name}")

    fill_in(review, 0, Target="Fische schwimmen leise.")
    assert project.sync(review=review).languages["de"].review == 1
    assert [row["Source (en)"] for row in rows_of(review)] == ["Cows graze slowly."]
    fill_in(review, 0, Approved="x")
    assert project.sync(review=review).languages["de"].review == 0
    assert rows_of(review) == []
    assert project.statuses() == ["machine", "approved", "machine", "approved"]
    assert project.translations()[1] == "Fische schwimmen leise."
    assert project.sync().written == []
    if format == "po":
        assert [entry.fuzzy for entry in polib.pofile(str(project.target))] == [True, False, True, False]


def test_a_review_corrects_one_sentence_of_a_paragraph(tmp_path, models):
    review = tmp_path / "review.xlf"
    project = Project(tmp_path / "project", "markdown")
    project.write(f"{DOG} Fish swim quietly.")
    project.sync(review=review)
    tree = etree.parse(review)
    (target,) = tree.iterfind(".//{*}trans-unit/{*}target")
    target.text = "Fische schwimmen leise."
    tree.write(review)
    assert project.sync(review=review).languages["de"].review == 0
    assert project.translations() == [f"{GERMAN[DOG]} Fische schwimmen leise."]
    assert project.sync().written == []


def test_a_review_confirms_stale_and_unverified_text_and_a_reviewers_notes_stay(tmp_path, models, caplog):
    review = tmp_path / "review.xlsx"
    project = Project(tmp_path / "project")
    project.write(DOG)
    project.sync()
    project.target.write_text(json.dumps({"key0": "Der Köter pennt.", "key1": "Die Mieze singt."}))
    project.write("The dog sleeps today.", CAT)
    project.sync(review=review)
    assert [row["Reasons"] for row in rows_of(review)] == [WarningKind.BOTH_CHANGED, WarningKind.UNVERIFIED]

    fill_in(review, 0, Approved="ok")
    fill_in(review, 1, Approved="not yet")
    content = review.read_bytes()
    assert project.sync(review=review).is_up_to_date
    assert project.statuses() == ["approved", "unverified"]
    assert review.read_bytes() == content
    assert "holds a rejection" in caplog.text


def test_the_mark_on_what_replaces_a_persons_text_lasts_until_it_is_reviewed(tmp_path, models):
    review = tmp_path / "review.xlsx"
    project = Project(tmp_path / "project")
    project.write(DOG)
    project.sync()
    project.edit(GERMAN[DOG], "Der Köter pennt.")
    project.sync()
    project.write("The dog sleeps today.")
    project.sync()
    for _ in range(2):
        project.sync(review=review)
        (row,) = rows_of(review)
        assert "a person may have written" in row["Reasons"]
        assert row["Its translation"] == "Der Köter pennt."


def test_translate_into_a_projects_file_keeps_its_lock_true(tmp_path, models):
    project = Project(tmp_path)
    project.write(DOG)
    project.sync()
    dragoman.translate_file(FORMAT_1, project.source, project.target, force=True, glossary={"dog": "Wauwau"})
    assert "Wauwau" in project.translations()[0]
    assert project.statuses() == ["machine"]


def test_a_translation_or_a_correction_that_overflows_its_box_is_named(tmp_path, models, caplog):
    project = Project(tmp_path, "pptx")
    small_box = slides.shape(slides.paragraph("Fish"), size=(40, 22))
    project.source.write_bytes(slides.presentation(slides.shape(slides.paragraph(DOG)), small_box))
    project.sync()
    assert "de/a.pptx: en/a.pptx, slide 2: This text may not fit its box, even in smaller type" in caplog.text

    project.edit("Zu Deutsch Fish", "Süßwasserfische und Meeresfische")
    project.sync()
    assert "even in smaller type: 'Süßwasserfische und Meeresfische'" in caplog.text


def test_a_text_that_keeps_its_source_for_the_sake_of_its_file_is_named(tmp_path, models, caplog, monkeypatch):
    monkeypatch.setattr(verifying, "render", lambda document: render(document).replace(b"Katze", b'"'))
    project = Project(tmp_path)
    project.write(DOG, CAT)
    project.sync()
    assert f"de/a.json: en/a.json, line 3: {WarningKind.MARKUP_LOST}" in caplog.text


def test_a_review_file_counts_a_presentation_in_slides(tmp_path, models):
    project = Project(tmp_path / "project", "pptx")
    project.write(DOG, "Fish swim quietly.")
    project.sync(review=tmp_path / "review.xlsx")
    assert rows_of(tmp_path / "review.xlsx")[0]["Slide"] == 1
