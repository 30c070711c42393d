"""A string catalogue is filled in place, in several languages, by `sync` and by `translate`."""

import itertools
import json
import os
from dataclasses import replace

import pytest

import dragoman
from dragoman import DragomanError
from dragoman.project.proposal import propose_settings
from dragoman.record.lock import parse_lock
from tests.projects import GERMAN, ToyModels, fill_in, rows_of
from tests.samples import localized, string_unit, varied, xcstrings
from tests.scripted import TOY

DOG = "The dog sleeps."
CAT = "The cat sings."
BY_HAND = "Der Köter pennt."
PATH = "App/Localizable.xcstrings"


def draft(text):
    return string_unit(text, "needs_review")


def drafts(text):
    return {"de": draft(GERMAN[text]), "nl": draft(GERMAN[text])}


class App:
    """An app whose catalogue is translated into de and nl, both in the toy language."""

    def __init__(self, folder, targets='["de", "nl"]', entry=""):
        self.folder = folder
        self.path = folder / PATH
        self.path.parent.mkdir(parents=True)
        self.write({CAT: {}, "dog": localized(en=DOG, fr="Le chien dort.")})
        (folder / "dragoman.toml").write_text(
            f'source = "en"\ntargets = {targets}\nmodel = "toy/model"\nfast = true\n\n'
            f'[[files]]\nsource = "**/*.xcstrings"\n{entry}\n'
        )

    def read(self):
        return json.loads(self.path.read_text("utf-8"))["strings"]

    def write(self, entries):
        self.path.write_text(xcstrings(entries), "utf-8")

    def edit(self, key, **localizations):
        entries = self.read()
        entries[key] = localized(**entries[key].get("localizations", {}) | localizations)
        self.write(entries)

    def text(self, key, language):
        return self.read()[key]["localizations"][language]

    def sync(self, **options):
        return dragoman.sync(self.folder, **options)

    def problems(self):
        return [problem.kind for problem in self.sync(check=True).problems]

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


class Models(ToyModels):
    def load(self, name, source, target, *arguments):
        return replace(super().load(), direction=TOY.direction.model_copy(update={"target": target}))


@pytest.fixture(autouse=True)
def models(monkeypatch):
    monkeypatch.setattr("dragoman.workflows.sync.models.ProjectModels.check", lambda self, language: None)
    return Models(monkeypatch)


@pytest.fixture
def app(tmp_path):
    app = App(tmp_path / "app")
    app.sync()
    return app


@pytest.mark.parametrize("entry", ["", 'target = "**/*.xcstrings"'])
def test_every_language_goes_into_the_source_and_a_second_run_does_nothing(tmp_path, models, entry):
    app = App(tmp_path, entry=entry)
    assert f"{PATH} (nl): the translation of dog is missing." in [p.message for p in app.sync(check=True).problems]
    assert app.sync().written == [PATH]
    expected = {CAT: localized(**drafts(CAT)), "dog": localized(en=DOG, fr="Le chien dort.", **drafts(DOG))}
    assert app.path.read_text("utf-8") == xcstrings(expected)

    files = app.files()
    assert list(parse_lock(files["dragoman.lock"].decode(), "lock").files) == [f"{PATH}//de", f"{PATH}//nl"]
    assert app.problems() == []
    assert app.sync().written == []
    assert app.files() == files
    assert models.load_count == 2


@pytest.mark.parametrize("language", ["de", "nl"])
def test_a_language_that_needs_nothing_leaves_the_work_on_another(app, language):
    before = app.path.read_bytes()
    app.edit("dog", **{language: string_unit("", "new")})
    assert app.sync().written == [PATH]
    assert app.path.read_bytes() == before


def test_a_source_that_is_edited_in_xcode_is_translated_again_and_a_persons_text_is_saved(app):
    app.edit("dog", de=BY_HAND)
    app.sync()
    app.edit("dog", en="The dog sleeps today.", de=draft(BY_HAND))
    assert app.problems() == ["stale", "stale"]
    app.sync()
    assert app.text("dog", "de") == app.text("dog", "nl") == draft(GERMAN["The dog sleeps today."])
    assert BY_HAND in app.files()["dragoman.memory.tsv"].decode()


def test_a_reviewed_text_whose_source_changed_under_it_stays_until_it_is_confirmed(app):
    app.edit("dog", de=BY_HAND)
    app.sync()
    app.edit("dog", en="The dog sleeps today.")
    for _ in range(2):
        app.sync()
        assert app.problems() == ["unconfirmed"]
    assert "today" not in app.files()["dragoman.memory.tsv"].decode()
    app.sync(confirm=app.path)
    assert app.problems() == []
    assert app.text("dog", "de") == string_unit(BY_HAND)


def test_our_translation_follows_its_source_into_a_plural_and_back_and_a_reviewed_one_stays(app):
    app.edit("dog", en=varied("plural", one=DOG, other=CAT), nl=BY_HAND)
    app.sync()
    assert app.text("dog", "de") == varied("plural", one=draft(GERMAN[DOG]), other=draft(GERMAN[CAT]))
    assert app.text("dog", "nl") == string_unit(BY_HAND)
    app.edit("dog", en=DOG)
    app.sync()
    assert app.text("dog", "de") == draft(GERMAN[DOG])
    assert app.problems() == []


def test_a_stale_string_keeps_its_translations_and_a_renamed_catalogue_its_record(app, models):
    entries = app.read()
    app.write(entries | {CAT: {"extractionState": "stale"} | entries[CAT]})
    assert app.sync().written == []
    app.write(entries)
    app.path = app.path.rename(app.path.with_stem("Other"))
    report = app.sync()
    assert not report.written
    assert report.languages["nl"].unverified == 0
    assert PATH not in app.files()["dragoman.lock"].decode()


def test_a_review_corrects_one_form_of_one_language_and_marks_it_as_translated(app, tmp_path):
    app.edit("dog", en=varied("plural", one=DOG, other=CAT))
    review = tmp_path / "review.xlsx"
    app.sync(review=review)
    (number,) = [number for number, row in enumerate(rows_of(review)) if CAT in row.values()]
    fill_in(review, number, Target=BY_HAND)
    app.sync(review=review)
    assert app.text("dog", "de") == varied("plural", one=draft(GERMAN[DOG]), other=BY_HAND)
    assert app.text("dog", "nl") == varied("plural", one=draft(GERMAN[DOG]), other=draft(GERMAN[CAT]))


class KilledError(BaseException):
    pass


def test_a_run_that_stops_before_any_of_its_writes_is_finished_by_the_next(tmp_path, app, monkeypatch):
    rename = os.replace
    for allowed_count in itertools.count():
        killed = App(tmp_path / str(allowed_count))
        writes = itertools.count()

        def rename_or_die(*paths, writes=writes, allowed_count=allowed_count):
            if next(writes) >= allowed_count:
                raise KilledError
            rename(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", rename_or_die)
            try:
                killed.sync()
                break
            except KilledError:
                pass
        killed.sync()
        assert killed.files() == app.files()
    assert allowed_count >= 6  # The journal, the catalogue and the lock, for each language.


def test_a_catalogue_that_xcode_saves_during_a_run_is_not_replaced(tmp_path):
    app = App(tmp_path)

    def save(translated_count, total):
        if translated_count:  # The first language is written.
            app.edit("dog", fr="Le cabot dort.")

    with pytest.raises(DragomanError, match="was changed during this run"):
        app.sync(progress=save)
    app.sync()
    assert app.read()["dog"] == localized(en=DOG, fr="Le cabot dort.", **drafts(DOG))


def test_an_entry_may_respell_a_language_but_not_fill_one_twice(tmp_path):
    app = App(tmp_path / "respelled", entry='languages.nl = "nl-BE"')
    app.sync()
    assert list(app.read()[CAT]["localizations"]) == ["de", "nl-BE"]
    assert app.problems() == []
    with pytest.raises(DragomanError, match="would both be the zh-Hans"):
        App(tmp_path / "twice", targets='["zh", "zh-Hans"]').sync()


def test_init_finds_catalogues_with_their_languages(tmp_path):
    app = App(tmp_path)
    app.path.write_text(xcstrings({"Öffnen": localized(de="Auf", en="Open", **{"zh-Hans": "开"})}, "de"), "utf-8")
    proposal = propose_settings(tmp_path)
    assert 'source = "de"\ntargets = ["en", "zh-Hans"]' in proposal
    assert proposal.endswith('source = "App/*.xcstrings"\n')


@pytest.mark.parametrize("in_project", [False, True])
def test_translate_fills_in_place_and_keeps_a_record_for_each_language(tmp_path, models, caplog, in_project):
    def translate_all():
        for language in ("de", "nl"):
            dragoman.translate_file(dragoman.Translator(models.load("", "en", language)), app.path, app.path)

    app = App(tmp_path)
    if in_project:
        app.sync()
    translate_all()
    app.edit("dog", en=CAT)
    translate_all()
    assert app.read()["dog"] == localized(en=CAT, fr="Le chien dort.", **drafts(CAT))
    assert "saved as" not in caplog.text
    assert app.sync(check=True).languages["nl"].unverified == (0 if in_project else 2)
