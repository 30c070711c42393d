"""`translate -o` and `align -o` onto what an earlier run wrote, outside any project."""

import json
import shutil

import openpyxl
import pytest

import dragoman
from dragoman import DragomanError, Translator, translate_file
from dragoman.runtime.state import state_folder
from tests import samples
from tests.projects import GERMAN, Project
from tests.scripted import TOY, scripted
from tests.toys import FORMAT_1

DOG = "The dog sleeps."
CAT = "The cat sings."
BIRD = "The bird eats."
PROSE = ["markdown", "html", "srt", "vtt", "docx", "pptx", "wrapped"]


class Pair(Project):
    """A source and its translation, with no settings beside them."""

    def __init__(self, folder, format):
        super().__init__(folder, format)
        (folder / "dragoman.toml").unlink()

    def translate(self, translator=None, **options):
        return translate_file(translator or Translator(TOY), self.source, self.target, format=self.format, **options)

    @property
    def text(self):
        return samples.source_of(self.target.read_bytes())


def saved_copies():
    return [path.read_bytes() for path in state_folder().glob("copies/*/*")]


@pytest.mark.parametrize("format", PROSE)
def test_corrections_to_prose_stay_and_the_rest_follows_the_source_and_the_model(tmp_path, format):
    pair = Pair(tmp_path, format)
    pair.write(DOG, CAT)
    pair.translate()
    pair.edit(GERMAN[CAT], "Die Mieze trällert.")
    pair.write(BIRD, DOG, CAT)
    for _ in range(2):
        report = pair.translate(scripted("Anders."))
        assert [segment.text for segment in report.segments] == ["Anders.", "Anders.", "Die Mieze trällert."]
        assert pair.text.count("Anders.") == 2
        assert "Die Mieze trällert." in pair.text
    assert list(pair.files()) == [pair.target, pair.source]

    corrected = pair.target.read_bytes()
    pair.translate(force=True)
    pair.translate()
    assert GERMAN[CAT] in pair.text
    assert corrected in saved_copies()


@pytest.mark.parametrize("format", ["markdown", "html", "wrapped"])
def test_prose_with_a_correction_that_cannot_be_placed_is_refused(tmp_path, format):
    pair = Pair(tmp_path, format)
    pair.write(DOG, CAT)
    pair.translate()
    pair.edit(GERMAN[DOG], "Der Hund.\n\n<p>Er schläft.")
    edited = pair.text
    with pytest.raises(DragomanError, match="can't be told which part"):
        pair.translate()
    assert pair.text == edited


@pytest.mark.parametrize("format", [*PROSE, "text"])
def test_without_a_record_prose_is_replaced_once_a_differing_one_is_saved(cli, tmp_path, format, caplog):
    pair = Pair(tmp_path, format)
    pair.write(DOG)
    pair.translate()
    pair.translate(scripted("Anders."))
    pair.translate()
    shutil.rmtree(state_folder())
    pair.translate()
    assert saved_copies() == []

    pair.edit(GERMAN[DOG], "Von Hand.")
    edited = pair.target.read_bytes()
    shutil.rmtree(state_folder())
    pair.translate()
    assert GERMAN[DOG] in pair.text
    assert saved_copies() == [edited]
    assert f"is saved as {state_folder()}" in caplog.text
    assert (state_folder() / "copies").stat().st_mode & 0o077 == 0

    assert "copies" in cli("cache", "--clear").out
    assert saved_copies() == [edited]
    assert cli("cache", "--clear", "copies").status == 0
    assert saved_copies() == []


def test_a_state_folder_that_cannot_be_written_stops_only_what_would_lose_text(tmp_path, monkeypatch):
    pair = Pair(tmp_path, "markdown")
    pair.write(DOG)
    monkeypatch.setenv("DRAGOMAN_STATE", str(pair.source / "state"))
    pair.translate()
    pair.translate()
    pair.edit(GERMAN[DOG], "Von Hand.")
    with pytest.raises(DragomanError, match="DRAGOMAN_STATE"):
        pair.translate()
    assert "Von Hand." in pair.text


@pytest.mark.parametrize("format", ["json", "android", "strings"])
def test_a_changed_source_is_translated_again_and_no_unit_is_removed(tmp_path, format):
    pair = Pair(tmp_path, format)
    pair.write(DOG, CAT)
    pair.translate()
    pair.write(BIRD)
    assert pair.translate().replaced == 1
    assert [text in pair.text for text in (GERMAN[BIRD], GERMAN[DOG], GERMAN[CAT])] == [True, False, True]


def test_without_a_record_a_memorys_other_match_is_shown_and_unchecked_values_are_counted(tmp_path, caplog):
    pair = Pair(tmp_path, "json")
    pair.write("Delete my files")
    pair.target.parent.mkdir()
    pair.target.write_text('{"key0": "Meine Dateien behalten"}')
    (tmp_path / "memory.tsv").write_text("en\tde\nDelete my files\tMeine Dateien löschen\n")
    pair.translate(memory=tmp_path / "memory.tsv")
    assert "behalten" in pair.text
    assert "the memory has another: 'Meine Dateien löschen'" in caplog.text
    assert "may be of another wording of their source: 1." in caplog.text

    pair.write("Delete all my files")
    pair.translate(scripted("Alle löschen"))
    assert "Alle löschen" in pair.text
    assert "behalten" in next(state_folder().glob("records/*/*.tsv")).read_text()


@pytest.mark.parametrize(
    "earlier", ["Du hast %1$d Hunde.", "%1$s has %2$s dogs.", "%1$s used to have %2$s of these dogs."]
)
def test_a_value_that_would_crash_or_is_english_is_translated_again_with_no_record(tmp_path, earlier):
    pair = Pair(tmp_path, "android")
    pair.write("%1$s has %2$s dogs.")
    pair.target.parent.mkdir()
    pair.target.write_text(f'<resources><string name="key0">{earlier}</string></resources>')
    pair.translate(scripted("X1 hat X2 Hunde."))
    assert "%1$s hat %2$s Hunde." in pair.text


def test_strings_of_another_language_are_refused_with_or_without_a_record(tmp_path):
    pair = Pair(tmp_path, "json")
    pair.write(DOG, CAT)
    pair.translate(scripted("Oui.", target="fr"))
    with pytest.raises(DragomanError, match="into fr, not de"):
        pair.translate()
    shutil.rmtree(state_folder())
    pair.target.write_text(
        json.dumps({"key0": "Le chien dort dans le jardin.", "key1": "Le chat chante toute la nuit."})
    )
    with pytest.raises(DragomanError, match="into fr, not de"):
        pair.translate()


def test_the_same_review_command_twice_gives_the_same_rows(tmp_path):
    pair = Pair(tmp_path, "json")
    pair.write(DOG, CAT)
    sheets = []
    for _ in range(2):
        pair.translate(review=tmp_path / "review.xlsx")
        sheets.append(list(openpyxl.load_workbook(tmp_path / "review.xlsx").active.values))
    assert len(sheets[0]) == 3
    assert sheets[1] == sheets[0]


def test_a_reviewers_correction_outlasts_a_run_without_the_review_file(tmp_path):
    pair = Pair(tmp_path, "markdown")
    pair.write(f"{DOG} {CAT}")
    review = tmp_path / "review.xlsx"
    pair.translate(review=review)
    workbook = openpyxl.load_workbook(review)
    workbook.active["C2"] = "Der Köter pennt."
    workbook.save(review)
    with pytest.raises(DragomanError, match="holds corrections") as refusal:
        pair.translate(review=review)
    assert "--force" not in str(refusal.value)

    pair.translate(memory=review)
    pair.translate()
    assert pair.text == f"Der Köter pennt. {GERMAN[CAT]}\n"


@pytest.mark.parametrize(
    ("source", "out"), [("a.md", "b.xlsx"), ("a.TXT", "b.docx"), ("a.TXT", "b.tmx"), ("a.TXT", "b.md"), ("a.html", "b")]
)
def test_a_file_of_another_kind_is_replaced_only_by_force(cli, tmp_path, source, out):
    (tmp_path / source).write_bytes(samples.sample(source, DOG))
    content = b"<tmx/>" if out in ("b.tmx", "b.md") else samples.docx(document="")
    (tmp_path / out).write_bytes(content)
    command = ["translate", FORMAT_1, tmp_path / source, "-o", tmp_path / out]
    assert "another kind of file" in cli(*command).err
    assert (tmp_path / out).read_bytes() == content
    assert cli(*command, "--force").status == 0
    assert saved_copies() == [content]
    assert cli(*command).status == 0


@pytest.mark.parametrize("name", ["pairs.tsv", "pairs.tmx"])
def test_a_corrected_alignment_is_replaced_only_by_force(tmp_path, name):
    def align(count, **options):
        pairs = list(GERMAN.items())[:count]
        (tmp_path / "a.en").write_text("".join(f"{source}\n" for source, _ in pairs))
        (tmp_path / "a.de").write_text("".join(f"{target}\n" for _, target in pairs), encoding="utf-8")
        dragoman.align(tmp_path / "a.en", tmp_path / "a.de", out=tmp_path / name, source="en", target="de", **options)

    align(10)
    align(12)
    corrected = (tmp_path / name).read_bytes().replace(b"Der ", b"Jener ")
    (tmp_path / name).write_bytes(corrected)
    with pytest.raises(DragomanError, match="may have corrections"):
        align(12)
    assert (tmp_path / name).read_bytes() == corrected
    align(12, force=True)
    assert b"Jener" not in (tmp_path / name).read_bytes()
