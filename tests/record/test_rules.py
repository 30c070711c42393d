"""Each rule of a project, by example."""

import json

import polib
import pytest

from dragoman.documents.registry import FORMATS
from dragoman.record.lock import parse_lock, recorded_path
from dragoman.runtime.state import state_folder
from tests.projects import GERMAN, Project, approved_pairs, kinds_of

DOG = "The dog sleeps."
CAT = "The cat sings."
BIRD = "The bird eats."
DOG_TODAY = "The dog sleeps today."
BY_HAND = "Der Köter pennt."

every_format = pytest.mark.parametrize("format", FORMATS)
unmarked_formats = pytest.mark.parametrize("format", [name for name in FORMATS if not FORMATS[name].is_bilingual])


@pytest.fixture
def make(tmp_path, models):
    def make(format="json", *texts, **arguments):
        project = Project(tmp_path / "project", format, **arguments)
        project.write(*(texts or (DOG, CAT)))
        project.sync()
        models.backend.read.clear()
        models.load_count = 0
        return project

    return make


def counts_of(report):
    return {name: count for name, count in vars(report.languages["de"]).items() if count}


@every_format
def test_only_a_new_unit_reaches_the_model_and_a_second_run_does_nothing(make, models, format):
    project = make(format)
    project.write(BIRD, DOG, CAT)
    assert "missing" in kinds_of(project) or "stale" in kinds_of(project)
    assert counts_of(project.sync()) == {"new": 1, "kept": 2}
    assert models.backend.read == [BIRD]
    assert project.translations() == [GERMAN[BIRD], GERMAN[DOG], GERMAN[CAT]]

    files = project.files()
    times = [path.stat().st_mtime_ns for path in files]
    assert counts_of(project.sync()) == {"kept": 3}
    assert kinds_of(project) == []
    assert project.files() == files
    assert [path.stat().st_mtime_ns for path in files] == times
    assert models.load_count == 1


@every_format
def test_a_unit_that_moves_or_gets_another_key_needs_no_model(make, models, format):
    project = make(format)
    project.edit(GERMAN[DOG], BY_HAND)
    project.write(second=CAT, first=DOG)
    assert counts_of(project.sync())["kept"] == 2
    assert project.translations() == [GERMAN[CAT], BY_HAND]
    assert models.load_count == 0


@unmarked_formats
def test_a_correction_is_approved_and_reaches_equal_units_until_it_is_undone(make, models, format):
    project = make(format, DOG, CAT, DOG)
    project.edit(GERMAN[DOG], BY_HAND)
    project.sync()
    assert project.translations() == [BY_HAND, GERMAN[CAT], BY_HAND]
    assert project.statuses() == ["approved", "machine", "machine"]
    assert approved_pairs(project) == [(DOG, BY_HAND)]
    assert models.backend.read == []

    project.edit(BY_HAND, GERMAN[DOG], count=2)
    project.sync()
    assert project.statuses() == ["machine"] * 3
    assert project.translations() == [GERMAN[DOG], GERMAN[CAT], GERMAN[DOG]]
    assert approved_pairs(project) == []
    assert BY_HAND in project.memory.read_text("utf-8")


@unmarked_formats
def test_a_persons_translation_guides_that_of_a_changed_source_which_is_marked(make, models, format):
    project = make(format)
    project.edit(GERMAN[DOG], BY_HAND)
    project.sync()
    project.write(DOG_TODAY, CAT)
    assert kinds_of(project) == ["stale"]
    assert counts_of(project.sync()) == {"changed": 1, "kept": 1, "review": 1}
    assert project.translations() == [GERMAN[DOG_TODAY], GERMAN[CAT]]
    assert len(models.backend.examples) == 1

    project.write(DOG, CAT)
    project.sync()
    assert project.translations() == [BY_HAND, GERMAN[CAT]]


@unmarked_formats
def test_a_text_that_changed_with_its_source_stays_and_fails_the_check_until_it_is_confirmed(make, format):
    project = make(format)
    project.edit(GERMAN[DOG], BY_HAND)
    project.write(DOG_TODAY, CAT)
    assert [problem.kind for problem in project.sync().problems] == ["unconfirmed"]
    assert project.translations() == [BY_HAND, GERMAN[CAT]]
    assert kinds_of(project) == ["unconfirmed"]
    assert approved_pairs(project) == []

    project.sync(confirm=project.target)
    assert kinds_of(project) == []
    assert project.statuses() == ["approved", "machine"]
    assert approved_pairs(project) == [(DOG_TODAY, BY_HAND)]


@pytest.mark.parametrize("format", ["json", "markdown", "po"])
@pytest.mark.parametrize(
    ("setting", "content", "word"),
    [("glossary", "en\tde\ncat\tMieze\n", "Mieze"), ("memory", f"en\tde\n{CAT}\tMiau.\n", "Miau")],
)
def test_the_units_that_a_memory_or_glossary_bears_on_are_made_again(make, models, format, setting, content, word):
    project = make(format)
    settings = project.folder / "dragoman.toml"
    without = settings.read_text()
    (project.folder / "pairs.tsv").write_text(content)
    settings.write_text(f'{setting} = "pairs.tsv"\n{without}')
    assert kinds_of(project) == ["stale"]
    assert counts_of(project.sync())["changed"] == 1
    assert word in project.translations()[1]
    assert DOG not in models.backend.read
    assert project.sync().written == []

    settings.write_text(without)
    project.sync()
    assert project.translations() == [GERMAN[DOG], GERMAN[CAT]]


def test_a_persons_text_that_lacks_a_term_stays_marked(make):
    project = make()
    project.edit(GERMAN[DOG], BY_HAND)
    (project.folder / "terms.tsv").write_text("en\tde\ndog\tWauwau\n")
    settings = project.folder / "dragoman.toml"
    settings.write_text(f'glossary = "terms.tsv"\n{settings.read_text()}')
    assert counts_of(project.sync()) == {"kept": 2, "review": 1}
    assert project.translations()[0] == BY_HAND
    assert kinds_of(project) == []


def test_a_recorded_unit_is_removed_with_its_text_saved_and_any_other_stays(make):
    project = make()
    project.target.write_text(json.dumps({"key0": GERMAN[DOG], "key1": "Von Hand.", "ours": "Nur hier."}))
    project.write(DOG)
    assert counts_of(project.sync()) == {"kept": 1, "removed": 1, "unused": 1}
    assert json.loads(project.target.read_text("utf-8")) == {"key0": GERMAN[DOG], "ours": "Nur hier."}
    assert "Von Hand." in project.memory.read_text("utf-8")


def test_in_po_a_removed_entry_becomes_obsolete_and_its_marks_outrank_the_record(make):
    project = make("po", DOG, CAT, BIRD)
    catalogue = polib.pofile(str(project.target))
    catalogue.find(DOG).flags.remove("fuzzy")
    catalogue.find(CAT).msgstr = "Noch ein Entwurf."
    catalogue.save()
    project.write(DOG, CAT)
    project.sync()
    assert project.statuses() == ["approved", "unverified"]
    assert approved_pairs(project) == [(DOG, GERMAN[DOG])]
    assert [entry.msgid for entry in polib.pofile(str(project.target)).obsolete_entries()] == [BIRD]


@unmarked_formats
def test_without_a_lock_all_stays_and_only_what_the_memory_knows_is_approved(make, models, format):
    project = make(format)
    project.edit(GERMAN[DOG], BY_HAND)
    project.sync()
    project.lock.unlink()
    assert counts_of(project.sync()) == {"kept": 2, "unverified": 1}
    assert project.statuses() == ["approved", "unverified"]

    project.write(DOG, CAT, CAT)
    project.sync()
    assert models.backend.read == [CAT]


@pytest.mark.parametrize("has_lock", [True, False])
def test_a_text_with_other_placeholders_is_saved_and_translated_again(make, has_lock):
    project = make("json", "The dog sleeps {{when}}.")
    project.target.write_text(json.dumps({"key0": "Der Hund schläft {{wann}}."}))
    if not has_lock:
        project.lock.unlink()
    assert kinds_of(project) == ["placeholders"]
    project.sync()
    assert "{{when}}" in project.target.read_text("utf-8")
    assert "{{wann}}" in project.memory.read_text("utf-8")
    assert approved_pairs(project) == []
    assert kinds_of(project) == []


def test_a_memory_never_gives_a_message_other_placeholders(tmp_path, models):
    project = Project(tmp_path, settings='memory = "pairs.tsv"')
    (tmp_path / "pairs.tsv").write_text("en\tde\nThe dog sleeps {{when}}.\tDer Hund schläft.\n")
    project.write("The dog sleeps {{when}}.")
    project.sync()
    assert "{{when}}" in project.target.read_text("utf-8")


def test_a_skipped_key_is_copied_even_if_it_was_translated_before(make, models):
    project = make()
    settings = project.folder / "dragoman.toml"
    settings.write_text(settings.read_text() + 'skip = ["*1"]\n')
    project.sync()
    assert project.translations() == [GERMAN[DOG], CAT]
    assert models.load_count == 0


def test_a_copy_of_the_source_is_no_correction(make):
    project = make("json", DOG, CAT, BIRD)
    project.target.write_bytes(project.source.read_bytes())
    project.sync()
    assert project.translations() == [GERMAN[DOG], GERMAN[CAT], GERMAN[BIRD]]
    assert not project.memory.exists()


def test_an_inserted_list_item_leaves_each_translation_with_its_source(make, models):
    project = make()
    project.source.write_text(json.dumps({"steps": [DOG, CAT]}))
    project.sync()
    project.edit(GERMAN[CAT], "Die Mieze singt.")
    project.sync()
    project.source.write_text(json.dumps({"steps": [BIRD, DOG, CAT]}))
    project.sync()
    assert json.loads(project.target.read_text("utf-8")) == {"steps": [GERMAN[BIRD], GERMAN[DOG], "Die Mieze singt."]}
    assert models.backend.read == [BIRD]


@every_format
def test_a_renamed_file_takes_its_translation_along(make, models, format):
    project = make(format)
    project.edit(GERMAN[DOG], BY_HAND)
    project.sync()
    old_target = project.target
    project.source = project.source.rename(project.source.with_stem("b"))
    project.target = old_target.with_stem("b")
    project.sync()
    assert project.translations() == [BY_HAND, GERMAN[CAT]]
    assert not old_target.exists()
    assert models.load_count == 0
    (name,) = parse_lock(project.lock.read_text(), "lock").files
    assert recorded_path(name) == f"de/{project.target.name}"


def test_translations_stay_while_all_their_sources_are_missing(make):
    project = make()
    project.source.unlink()
    assert [problem.kind for problem in project.sync().problems] == ["stale"]
    assert project.target.exists()


@pytest.mark.parametrize("format", ["markdown", "html", "wrapped"])
def test_a_paragraph_that_cannot_be_placed_stops_its_file_and_no_other(make, format):
    project = make(format)
    other = project.source.with_stem("b")
    other.write_bytes(project.source.read_bytes())
    project.edit(GERMAN[DOG], f"{GERMAN[DOG]}\n\n<p>Eine Anmerkung.")
    edited = project.target.read_bytes()
    project.write(DOG, CAT, BIRD)
    (problem,) = project.sync().problems
    assert problem.kind == "error"
    assert "line 3 has text that isn't ours" in problem.message
    assert project.target.read_bytes() == edited
    assert project.target.with_stem("b").exists()


def test_a_paragraph_added_to_both_files_stays_as_unverified(make, models):
    project = make("markdown")
    project.edit(GERMAN[DOG], f"{GERMAN[DOG]}\n\nDer Piepmatz frisst.")
    project.write(DOG, BIRD, CAT)
    project.sync()
    assert project.statuses() == ["machine", "unverified", "machine"]
    assert models.load_count == 0


def test_front_matter_and_code_that_a_person_translated_stay(make):
    project = make("markdown")
    page = "---\ntitle: Pets\n---\n\n{}\n\n```sh\nfeed  # Twice a day\n```\n"
    project.source.write_text(page.format(DOG))
    project.sync()
    project.edit("Zu Deutsch Pets", "Haustiere")
    project.edit("Twice a day", "Zweimal am Tag")
    project.source.write_text(page.format(f"{DOG}\n\n{CAT}"))
    project.sync()
    expected = page.format(f"{GERMAN[DOG]}\n\n{GERMAN[CAT]}").replace("Pets", "Haustiere")
    assert project.target.read_text("utf-8") == expected.replace("Twice a day", "Zweimal am Tag")


def test_timings_follow_the_source_and_a_persons_own_are_saved(make, caplog):
    project = make("srt")
    project.edit("00:00:05,000", "00:00:07,654")
    edited = project.target.read_bytes()
    project.sync()
    assert b"07,654" not in project.target.read_bytes()
    assert next(state_folder().glob("copies/*/a.srt")).read_bytes() == edited
    assert "is saved as" in caplog.text


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [("po", "Language: ", "Language: en"), ("xliff", 'datatype="plaintext"', 'target-language="en"')],
)
def test_a_catalogue_of_the_source_language_serves_as_a_template(tmp_path, models, format, old, new):
    project = Project(tmp_path, format)
    project.write(DOG)
    content = project.source.read_text().replace(old, new).replace("</source>", f"</source><target>{DOG}</target>")
    project.source.write_text(content.replace(f'"{DOG}"\nmsgstr ""', f'"{DOG}"\nmsgstr "{DOG}"'))
    project.sync()
    assert project.translations() == [GERMAN[DOG]]
    assert kinds_of(project) == []


def test_a_corrected_heading_and_title_stay_and_the_heading_has_its_sources_id(make):
    project = make("markdown")
    page = "---\ntitle: Pets\ndate: {}\n---\n\n## {}\n"
    project.source.write_text(page.format("2020-01-01", DOG))
    project.sync()
    project.edit("Zu Deutsch Pets", "Haustiere")
    project.edit(GERMAN[DOG], "Schlafende Hunde")
    project.sync()
    project.source.write_text(page.format("2021-02-02", DOG) + f"\n{CAT}\n")
    assert not project.sync().problems
    expected = page.format("2021-02-02", '<a id="the-dog-sleeps"></a>Schlafende Hunde').replace("Pets", "Haustiere")
    assert project.target.read_text("utf-8") == f"{expected}\n{GERMAN[CAT]}\n"
