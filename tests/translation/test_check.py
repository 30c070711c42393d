"""The checks mark the model's text and people's alike, and a person can clear a mark by confirming it."""

import json

import pytest

from dragoman import translate_file
from tests.projects import GERMAN, SENTENCES, Project, ToyModels, fill_in, rows_of
from tests.review.editing import edit
from tests.scripted import best, kinds, scripted

DOG, CAT, *_ = SENTENCES
SLIP = "Der Hund bellt 7 Mal."


def reasons(item):
    return [reason.kind for reason in item.reasons]


def test_only_the_sentence_at_fault_is_marked():
    translation = best(scripted("Der Hund schläft."), "The dog sleeps. The dog never sleeps.")
    assert ["negation_lost" in reasons(sentence) for sentence in translation.sentences] == [False, True]
    assert kinds(translation) == ["NEGATION_LOST"]


def test_an_approved_slip_stands_but_is_marked():
    translator = scripted(target="fr")
    translator.remember("File it within 60 days.", "Déposez-la dans les 90 jours.")
    translation = best(translator, "File it within 60 days.")
    assert translation.text == "Déposez-la dans les 90 jours."
    assert kinds(translation) == ["NUMBER_MISSING", "NUMBER_ADDED"]
    assert translation.confidence == translation.sentences[0].confidence < 100


def test_a_tag_that_spans_approved_sentences_is_no_fault():
    translator = scripted()
    translator.remember("The dog sleeps.", "Der Hund schläft.")
    translator.remember("The cat sings.", "Die Katze singt.")
    assert "MATCH_SPANS" not in kinds(best(translator, "The <b>dog sleeps. The cat</b> sings."))


class Rounds:
    """Each round translates a file with the review file of the round before as its memory."""

    def __init__(self, source, ending=".xlsx", score=-0.01):
        self.source = source
        self.ending = ending
        self.score = score
        self.output = source.with_stem("out")
        self.review = None
        self.count = 0

    def translate(self, **options):
        memory = self.review
        self.count += 1
        self.review = self.source.with_name(f"round-{self.count}{self.ending}")
        translator = scripted(GERMAN[DOG], score=self.score)
        return translate_file(translator, self.source, self.output, memory=memory, review=self.review, **options)

    def run(self, **options):
        return [reasons(segment) for segment in self.translate(**options).segments]


@pytest.mark.parametrize(("name", "ending"), [("a.txt", ".xlsx"), ("a.md", ".xlf")])
def test_a_slip_in_a_row_is_marked_until_the_row_is_confirmed(tmp_path, name, ending):
    (tmp_path / name).write_text(f"{DOG}\n")
    rounds = Rounds(tmp_path / name, ending)
    assert rounds.run() == [[]]
    edit(rounds.review, {0: SLIP})
    assert rounds.run() == [["number_added"]]
    assert rounds.run() == [["number_added"]]
    edit(rounds.review, {}, confirmed=[0])
    assert rounds.run() == [[]]
    assert rounds.run() == [[]]
    assert rounds.output.read_text() == f"{SLIP}\n"
    if name == "a.md":  # A document's record remembers the confirmation.
        rounds.review = None
        assert rounds.run() == [[]]
        assert rounds.output.read_text() == f"{SLIP}\n"


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_rows_that_translate_one_sentence_in_two_ways_are_marked(tmp_path, name):
    (tmp_path / name).write_text(f"{DOG}\n\n{DOG}\n")
    rounds = Rounds(tmp_path / name)
    rounds.run()
    edit(rounds.review, {0: "Der Köter pennt.", 1: "Der Hund ruht."})
    assert rounds.run() == [["two_translations"], ["two_translations"]]
    assert "line 3: Der Hund ruht." in rows_of(rounds.review)[0]["Reasons"]
    edit(rounds.review, {}, confirmed=[0, 1])
    assert rounds.run() == [[], []]


@pytest.mark.parametrize("ending", [".xlsx", ".xlf"])
def test_an_untouched_row_gives_the_same_reasons_round_after_round(tmp_path, ending):
    (tmp_path / "a.txt").write_text("The dog never sleeps.\n")
    rounds = Rounds(tmp_path / "a.txt", ending, score=-5.0)
    first, *later = [[reason.message for reason in rounds.translate().segments[0].reasons] for _ in range(3)]
    assert len(first) == 2
    assert later == [first, first]


def test_only_a_row_that_was_marked_is_let_off_the_glossary(tmp_path):
    glossary = {"dog": "Köter"}
    (tmp_path / "a.txt").write_text(f"{DOG}\n")
    rounds = Rounds(tmp_path / "a.txt")
    assert rounds.run() == [[]]
    edit(rounds.review, {}, confirmed=[0])
    assert rounds.run(glossary=glossary) == [["term_missing"]]
    edit(rounds.review, {}, confirmed=[0])
    assert rounds.run(glossary=glossary) == [[]]


def test_a_new_translation_is_compared_with_one_that_the_file_has(tmp_path):
    translator = scripted(GERMAN[DOG])
    (tmp_path / "a.json").write_text(json.dumps({"old": DOG, "new": DOG}))
    (tmp_path / "out.json").write_text(json.dumps({"old": "Der Köter pennt."}))
    (segment,) = translate_file(translator, tmp_path / "a.json", tmp_path / "out.json").segments
    assert segment.warnings[0].words == ("line 1: Der Köter pennt.",)


@pytest.fixture
def models(monkeypatch):
    return ToyModels(monkeypatch)


def marks_after_sync(project, **options):
    """Return how many units are marked, having seen that the next run changes nothing."""
    mark_count = project.sync(**options).languages["de"].review
    files = project.files()
    assert project.sync(**options).languages["de"].review == mark_count
    assert project.files() == files
    assert project.sync(check=True).is_up_to_date
    return mark_count


@pytest.mark.parametrize("format", ["json", "markdown", "po"])
@pytest.mark.parametrize("text", ["Fish swim quietly.", f"{CAT} Fish swim quietly."])
def test_a_project_marks_a_slip_in_a_row_and_remembers_its_confirmation(tmp_path, models, format, text):
    review = tmp_path / "review.xlsx"
    project = Project(tmp_path / "project", format)
    project.write(text)
    project.sync(review=review)
    fill_in(review, 0, Target="Fische schwimmen nicht.")
    assert marks_after_sync(project, review=review) == 1
    assert "'nicht'" in rows_of(review)[0]["Reasons"]

    fill_in(review, 0, Approved="x")
    assert marks_after_sync(project, review=review) == 0
    (project.source.with_stem("b")).write_bytes(project.source.read_bytes())
    assert marks_after_sync(project) == 0
    assert "Fische schwimmen nicht." in project.target.with_stem("b").read_text()


@pytest.mark.parametrize("format", ["json", "markdown", "po"])
def test_a_slip_in_a_persons_edit_stays_and_is_marked(tmp_path, models, format):
    project = Project(tmp_path, format)
    project.write(DOG, CAT)
    project.sync()
    project.edit(GERMAN[DOG], SLIP)
    if format == "po":
        project.edit("#, fuzzy\n", "")
    assert marks_after_sync(project) == 1
    assert project.translations()[0] == SLIP
    assert marks_after_sync(project, confirm=project.target) == 0


def test_edits_that_translate_one_source_in_two_ways_are_marked(tmp_path, models):
    review = tmp_path / "review.xlsx"
    project = Project(tmp_path / "project")
    project.write(DOG, DOG)
    project.sync()
    project.edit(GERMAN[DOG], "Der Köter pennt.")
    project.edit(GERMAN[DOG], "Der Hund ruht.")
    assert marks_after_sync(project, review=review) == 2
    assert "line 3: Der Hund ruht." in rows_of(review)[0]["Reasons"]
    project.edit("Der Hund ruht.", "Der Köter pennt.")
    assert marks_after_sync(project) == 0
