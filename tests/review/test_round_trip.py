"""Write a review file, correct it, and give it back as a memory."""

import json
import re

import openpyxl
import polib
import pytest

import dragoman
from dragoman import DragomanError, translate_file
from dragoman.data.locate import locate
from tests.review.editing import edit
from tests.scripted import scripted
from tests.toys import FORMAT_1

HEADER = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'


@pytest.mark.parametrize("ending", [".xlsx", ".xlf"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Open it. Shut it.\n\nOpen it.\nOpen it.\nGo <b>on. And</b> on.\nSay <i>so</i> now.\n"),
        (
            "a.html",
            "<p>Open it. Shut it.<p>Open it.<p>Open it.<p>Go <b>on. And</b> on.<p><i>Say</i> <code>x</code> so.",
        ),
    ],
)
def test_the_review_round_trip_goes_by_position(run, tmp_path, name, content, ending):
    review = tmp_path / f"review{ending}"
    first = run(name, content, writes="Erst so gesagt.", review=review)
    assert run(name, writes="Anders.", memory=review) == first
    assert run.report.from_memory == 0
    edit(review, {0: "Mach auf.", 3: "Öffne es."}, confirmed=[1, 2])
    parts = first.split("Erst so gesagt.", 4)
    expected = "".join(map(str.__add__, parts, ["Mach auf.", "Erst so gesagt.", "Erst so gesagt.", "Öffne es.", ""]))
    assert run(name, writes="Anders.", memory=review) == expected
    assert run.report.from_memory == 4

    approved = [("Open it.", "Mach auf."), ("Shut it.", "Erst so gesagt."), ("Open it.", "Erst so gesagt.")]
    approved.append(("Open it.", "Öffne es."))
    assert [pair for part in locate(review, "en", "de") for pair in part.read()] == approved
    other = run(f"other-{name}", re.sub("Shut|Go|And", "Lock", content), writes="Anders.", memory=review)
    assert (other.count("Öffne es."), "Erst" in other) == (3, False)
    with pytest.raises(DragomanError, match="holds corrections"):
        run(name, review=review)


@pytest.mark.parametrize("ending", [".xlsx", ".xlf"])
def test_a_reviewed_po_file_is_finished_in_place(run, tmp_path, ending):
    review, entries = tmp_path / f"review{ending}", ("_Save %d files", "Half done. Go on.")
    run("a.po", HEADER + "".join(f'#, c-format\nmsgid "{each}"\nmsgstr ""\n\n' for each in entries), writes="So 5% X1")
    first = polib.pofile(run("a.po", writes="Zu 50% X1", review=review))
    edit(review, {0: "%d Dateien _sichern"})
    second = polib.pofile(run("a.po", writes="Anders", memory=review))
    assert [entry.msgstr for entry in second] == ["%d Dateien _sichern", first[1].msgstr]
    assert ("%%" in first[1].msgstr, run.report.replaced) == (True, 1)
    assert [entry.fuzzy for entry in second] == [False, True]


def test_a_spreadsheet_shows_the_judgement_and_keeps_text_as_text(run, tmp_path):
    lines = '=HYPERLINK("x") now\nAsk the client \x1b today.\n'
    run("a.txt", lines, writes=None, pairs=[("Ask the rival today.", "=Frag")], review="r.xlsx")
    heading, formula, near = openpyxl.load_workbook(tmp_path / "r.xlsx").active.iter_rows()
    assert {cell.data_type for row in (formula, near) for cell in row} == {"s", "n"}
    row = {name.value: cell.value for name, cell in zip(heading, near, strict=True)}
    assert [row[name] for name in ("Line", "Origin", "Its translation")] == [2, "guided", "=Frag"]
    assert "untranslated" in row["Reasons"]
    assert formula[1].value == '=HYPERLINK("x") now'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"review": "r.csv"}, "End it in"),
        ({"review": "m.xlsx", "memory": "m.xlsx"}, "also an input"),
        ({"review": "m.xlsx"}, "would be lost"),
    ],
)
def test_a_review_file_replaces_nothing_of_value(run, options, message):
    workbook = openpyxl.Workbook()
    for row in (["en", "de"], ["One", "Eins"]):
        workbook.active.append(row)
    workbook.save("m.xlsx")
    with pytest.raises(DragomanError, match=message):
        run("a.txt", "One\n", **options)


def test_the_commands_take_memories(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("The dog sleeps.\nThe dog sleeps.\nThe cat sings.\n")
    assert cli("translate", FORMAT_1, "in.txt", "--review", "r.xlsx").status == 0
    edit(tmp_path / "r.xlsx", {1: "Der Hund pennt."})
    done = cli("translate", FORMAT_1, "in.txt", "--memory", "r.xlsx", "--json")
    lines = list(map(json.loads, done.out.splitlines()))
    assert [line["text"] for line in lines] == ["Der Hund pennt.", "Der Hund pennt.", "Die Katze singt."]
    match = {"source": "The dog sleeps.", "target": "Der Hund pennt.", "similarity": 100, "file": "r.xlsx"}
    assert (lines[1]["origin"], lines[1]["match"], lines[1]["sentences"][0]["match"]) == ("memory", match, match)
    assert "Sentences from the memory: 2." in done.err
    (tmp_path / "m.tsv").write_text("en\tde\nThe dog sleeps.\tDer Hund pennt ganz tief.\n")
    assert "would be lost" in cli("translate", FORMAT_1, "in.txt", "--memory", "m.tsv", "-o", "m.tsv").err
    scores = dragoman.evaluate(FORMAT_1, "m.tsv", memory=["r.xlsx", "m.tsv"])
    assert (round(scores.bleu), scores.from_memory) == (100, 1)


def test_a_correction_that_lost_a_marker_is_repaired_or_named(run, tmp_path):
    run("a.html", "<p>Press <code>Ctrl</code> now.<p>Press <b>Enter</b> now.", writes=None, review="r.xlsx")
    edit(tmp_path / "r.xlsx", {0: "Drücke jetzt Strg.", 1: "Drücke <m0>Enter jetzt."})
    assert "Drücke <b>Enter</b> jetzt." in run("a.html", writes=None, memory="r.xlsx")
    unused, repaired = ({each.kind.name: each.words for each in segment.warnings} for segment in run.report.segments)
    assert (unused["MATCH_UNUSED"], list(repaired)) == (("{m0}",), ["MATCH_TAGS"])


def test_a_draft_holds_only_in_its_own_document_and_undoes_no_correction(run, tmp_path, caplog):
    entry = 'msgctxt "verb"\nmsgid "Open"\nmsgstr ""\n\n'
    for name in ("first.xlsx", "second.xlf"):
        run("a.po", HEADER + entry, writes="Entwurf", review=name, force=True)
    assert "Entwurf" not in run("b.po", f'{HEADER}{entry}msgid "More"\nmsgstr ""\n', memory="first.xlsx")
    assert "of another document" in caplog.text
    edit(tmp_path / "first.xlsx", {0: "Öffnen"})
    assert "Öffnen" in run("a.po", memory=["first.xlsx", "second.xlf"])
    assert "Öffnen" in run("a.po", review="third.xlsx")
    edit(tmp_path / "second.xlf", {0: "Aufmachen"})
    for review in ("first.xlsx", "second.xlf"):
        run("c.txt", "Open\n", memory=review)
        assert [each.kind.name for each in run.report.segments[0].warnings] == ["MATCH_CONTEXT"]


@pytest.mark.parametrize("word", ["No.", "not yet", "?"])
def test_a_rejected_row_stays_marked_and_is_never_overwritten(run, tmp_path, word):
    run("a.txt", "Open it.\n", pairs=[("Open it.", "Öffne es.")], review="r.xlsx")
    workbook = openpyxl.load_workbook("r.xlsx")
    workbook.active["D2"] = word
    workbook.save("r.xlsx")
    assert (run("a.txt", "\nOpen it.\n", memory="r.xlsx"), run.report.review) == ("\nÖffne es.\n", 1)
    assert locate("r.xlsx", "en", "de")[0].read() == []
    with pytest.raises(DragomanError, match="holds a rejection in row 2"):
        run("a.txt", review="r.xlsx")


def test_a_review_that_a_tool_has_segmented_or_stripped_of_states_is_read_rightly(run, tmp_path):
    first = run("a.html", "<p>Click <b>Save</b> now.<p>Open it.", writes="Eins zwei drei.", review="r.xlf")
    text = (tmp_path / "r.xlf").read_text().replace(' state="needs-review-translation"', "")
    text = re.sub("<target>Eins (.*?)</target>", r'<target><mrk mtype="seg" mid="0">Eins \1</mrk></target>', text)
    (tmp_path / "r.xlf").write_text(text)
    assert (run("a.html", memory="r.xlf"), run.report.from_memory) == (first, 0)


@pytest.mark.parametrize("name", ["review.xlsx", "review.xlf"])
def test_a_review_file_of_release_778c690_opens_whole(name, tmp_path):
    """That release wrote the files. Two rows were then corrected, one confirmed, and one rejected."""
    folder = FORMAT_1.parent / "review-778c690"
    report = translate_file(scripted("MODEL"), folder / "page.html", tmp_path / "out.html", memory=folder / name)
    assert (tmp_path / "out.html").read_text("utf-8").splitlines() == [
        "<p>Die Katze döst. Ein Mann isst.</p>",
        "<p>Der <b>Köter</b> singt.</p>",
        "<p>Die Katze döst.</p>",
        "<p>Ein Mann singt.</p>",
    ]
    judged = [(segment.origin, segment.review) for segment in report.segments]
    assert judged == [("memory", False), ("memory", False), ("memory", False), ("model", True)]


def test_an_untouched_row_stays_if_it_already_showed_that_it_lacks_a_term(run):
    glossary = {"dog": {"Köter": "admitted"}}
    first = run("a.txt", "The dog sings.\n", writes="Der Hund singt.", review="r.xlsx", glossary=glossary)
    assert run("a.txt", writes="Anders.", memory="r.xlsx", glossary=glossary) == first
