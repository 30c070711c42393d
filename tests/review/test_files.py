"""Review files by themselves: several directions in one, and what a person has put into one."""

import shutil

import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill

from dragoman import DragomanError
from dragoman.data.locate import locate
from dragoman.memory.memory import Memory
from dragoman.results import Match, Reason, TranslatedSentence
from dragoman.review.inspecting import inspect_review_file
from dragoman.review.places import places_of, sentence_place
from dragoman.review.rows import ReviewRow
from dragoman.review.writing import write_review_file
from tests.review.editing import edit, open_sheet, reject, sort_rows
from tests.toys import FORMAT_1

OLD_FILES = FORMAT_1.parent / "review-778c690"
SOURCES = ["Two dogs run.", "A cat\x1b sleeps.", "Birds sing."]
ENDINGS = [".xlsx", ".xlf"]


def make_rows(label, **fields):
    match = Match("One dog runs.", "Ein Hund rennt.", 50, "client.tmx")
    reasons = (Reason("unsure_words", "The model is least sure of 'Hund'."),)
    sentence = TranslatedSentence((0, 0), (0, 0), confidence=40, reasons=reasons, match=match)
    rows = []
    for line, (source, place) in enumerate(zip(SOURCES, places_of(SOURCES), strict=True), start=1):
        rows.append(ReviewRow(line, sentence_place(place, 0), "", source, f"{label} {line}", sentence, **fields))
    return rows


def write(path):
    write_review_file(path, {("en", "de"): make_rows("Entwurf")})
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_memory_reads_only_its_own_direction(tmp_path, caplog, ending):
    path = tmp_path / f"r{ending}"
    directions = [("en", "pt-br"), ("en", "pt"), ("pt", "en"), ("en", "fr-ca")]
    rows = {languages: make_rows(" ".join(languages), file="a.json", carried="approved") for languages in directions}
    write_review_file(path, rows)
    for languages in directions:
        memory = Memory(languages).with_corpora(path)
        assert memory.exact("Birds sing.").translation.text == " ".join([*languages, "3"])
        assert len(locate(path, *languages)[0].read()) == 3
    assert len(locate(path, "en", "fr")[0].read()) == 3
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []

    contents = inspect_review_file(path)
    assert list(contents.entries) == directions
    assert (contents.has_approvals, contents.has_carried_work, contents.other_work) == (False, True, [])
    with pytest.raises(DragomanError, match=r"Check --from and --to"):
        Memory(("en", "ko")).with_corpora(path)


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_opposite_direction_gets_only_approved_rows(tmp_path, ending):
    path = write(tmp_path / f"r{ending}")
    edit(path, {2: "Vögel singen."})
    assert locate(path, "de", "en")[0].read() == [("Vögel singen.", "Birds sing.")]


def test_a_row_shows_its_file(tmp_path):
    for ending in ENDINGS:
        write_review_file(tmp_path / f"r{ending}", {("en", "de"): make_rows("Entwurf", file="de/a.md")})
    assert 'resname="de/a.md, line 2"' in (tmp_path / "r.xlf").read_text()
    with open_sheet(tmp_path / "r.xlsx") as sheet:
        assert [sheet["A1"].value, sheet["A2"].value] == ["File", "de/a.md"]


@pytest.mark.parametrize(
    ("nouns", "heading"), [(["slide"] * 3, "Slide"), (["paragraph"] * 3, "Paragraph"), (["line", "slide"] * 2, "Place")]
)
def test_a_review_file_says_what_its_numbers_count_and_is_read_back(tmp_path, nouns, heading):
    rows = [row._replace(place_noun=noun) for row, noun in zip(make_rows("Entwurf"), nouns, strict=False)]
    for ending in ENDINGS:
        path = tmp_path / f"r{ending}"
        write_review_file(path, {("en", "de"): rows})
        contents = inspect_review_file(path)
        assert contents.other_work == []
        assert "least sure" in str(contents.entries["en", "de"][0].draft)
    assert f'resname="{nouns[1]} 2"' in (tmp_path / "r.xlf").read_text()
    with open_sheet(tmp_path / "r.xlsx") as sheet:
        assert sheet["A1"].value == heading
        sheet["N1"] = "Slide"
    assert "the column Slide" in inspect_review_file(tmp_path / "r.xlsx").other_work


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("rows", [{}, {("en", "de"): [], ("en", "fr"): []}])
def test_a_file_with_no_rows_is_an_untouched_review_file(tmp_path, ending, rows):
    write_review_file(tmp_path / f"r{ending}", rows)
    contents = inspect_review_file(tmp_path / f"r{ending}")
    assert (contents.is_review_file, contents.has_approvals, contents.other_work) == (True, False, [])


@pytest.mark.parametrize("content", [b"", b"PK", b"<xliff><file original='a'/></xliff>"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_another_kind_of_file_is_no_review_file(tmp_path, ending, content):
    (tmp_path / f"r{ending}").write_bytes(content)
    assert not inspect_review_file(tmp_path / f"r{ending}").is_review_file


def test_the_quoted_memories_are_named(tmp_path, caplog):
    caplog.set_level("INFO", "dragoman")
    write(tmp_path / "r.xlf")
    assert "quotes from: client.tmx." in caplog.text


@pytest.mark.parametrize(
    ("change", "work"),
    [
        (lambda sheet: sort_rows(sheet, range(1, 13)), []),
        (lambda sheet: setattr(sheet.column_dimensions["B"], "width", 9), []),
        (lambda sheet: setattr(sheet["C3"], "comment", Comment("Ask.", "Ann")), ["a comment in C3"]),
        (lambda sheet: setattr(sheet["C3"], "fill", PatternFill("solid", "FF0000")), ["highlighting in C3"]),
        (lambda sheet: sheet.cell(1, 13, "Notes"), ["the column Notes"]),
        (lambda sheet: sheet.cell(3, 14, "Ask."), ["the column N"]),
        (lambda sheet: sheet.cell(4, 4, "no"), ["a rejection in row 4"]),
        (lambda sheet: sheet.cell(4, 3, ""), ["an emptied translation in row 4"]),
        (lambda sheet: sheet.cell(4, 2, "Birds sang."), ["a changed source in row 4"]),
        (lambda sheet: sheet.cell(4, 7, "Ask."), ["a changed cell in row 4"]),
        (lambda sheet: sheet.cell(7, 1, "Ask."), ["added text in row 7"]),
        (lambda sheet: sheet.parent.create_sheet("Terms").append(["dog"]), ["the sheet Terms"]),
        (lambda sheet: sheet.add_chart(BarChart()), ["a picture, chart or text box"]),
        (lambda sheet: sort_rows(sheet, range(1, 12)), ["rows that were sorted without the column Row key"]),
    ],
)
def test_work_in_a_spreadsheet_is_named(tmp_path, change, work):
    path = write(tmp_path / "r.xlsx")
    with open_sheet(path) as sheet:
        change(sheet)
    contents = inspect_review_file(path)
    assert (contents.is_review_file, contents.has_approvals, contents.other_work) == (True, False, work)


@pytest.mark.parametrize(
    ("old", "new", "work"),
    [
        (' from="dragoman"', "", []),
        (' state="needs-review-translation"', "", []),
        ("</note>", "</note><note>Ask.</note>", ["a note on line 7"]),
        ("</note>", " Ask.</note>", ["a note on line 7"]),
        ("</note>", "</note><!-- Ask. -->", ["a comment on line 7"]),
        ("Entwurf 1", '<mrk mtype="x-sdl-comment">Entwurf 1</mrk>', ["a comment on line 6"]),
        ("Entwurf 1", "", ["an emptied translation on line 4"]),
        ("<body>", '<body><trans-unit id="1"><source>More</source></trans-unit>', ["added text on line 3"]),
    ],
)
def test_work_in_xliff_is_named(tmp_path, old, new, work):
    path = write(tmp_path / "r.xlf")
    path.write_text(path.read_text().replace(old, new, 1))
    contents = inspect_review_file(path)
    assert (contents.has_approvals, contents.other_work) == (False, work)


@pytest.mark.parametrize(("name", "location"), [("review.xlsx", "in row 6"), ("review.xlf", "on line 24")])
def test_a_file_of_release_778c690_is_inspected(name, location):
    contents = inspect_review_file(OLD_FILES / name)
    assert [entry.draft for entry in contents.entries["en", "de"]] == ["", "", "", "model-85-0", "model-83-0-rejected"]
    assert (contents.has_approvals, contents.other_work) == (True, [f"a rejection {location}"])


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_review_file_with_work_in_it_is_not_replaced(run, tmp_path, ending):
    review = tmp_path / f"r{ending}"
    run("a.txt", "Open it.\n", review=review)
    run("a.txt", review=review)
    reject(review, 0)
    with pytest.raises(DragomanError, match="holds a rejection"):
        run("a.txt", review=review)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("columns", [range(1, 12), [2, 3]])
def test_a_sheet_sorted_without_its_keys_is_refused(tmp_path, is_old, columns):
    path = write(tmp_path / "r.xlsx")
    if is_old:
        shutil.copy(OLD_FILES / "review.xlsx", path)
    with open_sheet(path) as sheet:
        sort_rows(sheet, columns)
    with pytest.raises(DragomanError, match=r"r\.xlsx no longer stand beside their keys.*'Row key'"):
        Memory(("en", "de")).with_corpora(path)


def test_a_sort_is_noticed_even_if_every_row_was_corrected(tmp_path):
    path = write(tmp_path / "r.xlsx")
    edit(path, {0: "Eins", 1: "Zwei", 2: "Drei"})
    with open_sheet(path) as sheet:
        sort_rows(sheet, range(1, 12))
    with pytest.raises(DragomanError, match="sorted without"):
        locate(path, "en", "de")[0].read()
