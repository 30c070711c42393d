"""A memory in documents: their own translations, what replaces our earlier ones, and the review round trip."""

import json
import re

import openpyxl
import polib
import pytest
from lxml import etree

import dragoman
from dragoman import DragomanError, translate_file
from dragoman.data.locate import locate
from dragoman.runtime.cache import cache_section
from tests.scripted import scripted
from tests.toys import FORMAT_1

HEADER = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
XLIFF_1 = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
    '<file original="a" source-language="en" target-language="de"><body>{}</body></file></xliff>'
)
XLIFF_2 = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="a">{}</file></xliff>'
)


def xliff(version, *sources):
    unit = '<trans-unit id="{}">{}</trans-unit>' if version == 1 else '<unit id="{}"><segment>{}</segment></unit>'
    sides = (each if "<source>" in each else f"<source>{each}</source>" for each in sources)
    return (XLIFF_1 if version == 1 else XLIFF_2).format("".join(unit.format(*each) for each in enumerate(sides)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, content=None, writes="MODEL", pairs=(), target="de", **options):
        if content is not None:
            (tmp_path / name).write_text(content)
        if pairs:
            (tmp_path / "memory.tsv").write_text(f"en\t{target}\n" + "".join(f"{en}\t{de}\n" for en, de in pairs))
            options["memory"] = "memory.tsv"
        run.report = translate_file(scripted(writes, target=target), name, f"out-{name}", **options)
        return (tmp_path / f"out-{name}").read_text()

    return run


def test_a_po_file_is_its_own_memory_and_its_fills_stay_fuzzy(run, tmp_path):
    entry = 'msgctxt "{}"\nmsgid "The seal is broken. Refusing it."\nmsgstr "{}"\n\n'
    content = HEADER + entry.format("log", "Siegel kaputt; abgelehnt.") + entry.format("dialog", "")
    _, filled = polib.pofile(run("a.po", content))
    assert (filled.msgstr, filled.fuzzy) == ("Siegel kaputt; abgelehnt.", True)
    assert "another context" in filled.tcomment.replace("\n", " ")
    assert not cache_section("memory").exists()
    assert "MODEL" in run("fr.po", content.replace("Language: de", "Language: fr"))


def test_a_po_memory_gives_its_messages_to_the_letter_with_every_plural_form(run, tmp_path):
    rule = "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"
    header = HEADER.replace("Language: de", f"Language: ru\\nPlural-Forms: {rule}")
    template = (
        '#, c-format\nmsgid "_Copy %s to %s, 5%% done\\n"\nmsgstr "{}"\n\n'
        '#, c-format\nmsgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"\n'
    )
    approved = "В %2$s _из\\n  %1$s, 5%%\\n", "%d файл", "%d файла", "%d файлов"
    (tmp_path / "old.po").write_text(header + template.format(*approved))
    first, second = polib.pofile(run("a.po", header + template.format(*[""] * 4), target="ru", memory="old.po"))
    assert [polib.escape(first.msgstr), *second.msgstr_plural.values()] == list(approved)
    assert (run.report.from_memory, run.report.review) == (4, 0)


def test_a_plain_memory_fills_a_message_with_its_shortcut_and_a_page_with_its_tags(run):
    pairs = [("Open file", "Datei öffnen"), ("Read the <a>terms</a> & go.", "<a>AGB</a> lesen & los.")]
    assert 'msgstr "Datei öffnen(_O)"' in run("a.po", HEADER + 'msgid "_Open file"\nmsgstr ""\n', pairs=pairs)
    page = run("a.html", '<p>Read the <a href="/t">terms</a> &amp; go.</p>', pairs=pairs)
    assert (page, run.report.review) == ('<p><a href="/t">AGB</a> lesen &amp; los.</p>', 0)


def test_plain_text_keeps_one_line_for_each(run, tmp_path):
    (tmp_path / "m.jsonl").write_text(json.dumps({"en": "Hello", "de": "Hallo\nWelt"}))
    assert run("a.txt", "Hello\nHello\n", memory="m.jsonl") == "Hallo Welt\nHallo Welt\n"


def test_xliff_says_the_origin_and_similarity_in_its_own_attributes_but_never_the_matched_pair(run):
    own = '<source>Press <g id="1">Save</g> <x id="2"/>.</source><target><x id="2"/> <g id="1">sichern</g>.</target>'
    sources = own, 'Press <g id="7">Save</g> <x id="8"/>.', "Wait 9 days.", "Ask the client today.", "Birds sing."
    pairs = [("Wait 5 days.", "Warte 5 Tage."), ("Ask the rival today.", "Frag heute den Rivalen.")]
    text = run("a.xlf", xliff(1, *sources), pairs=pairs)
    units = list(etree.fromstring(text).iter("{*}trans-unit"))[1:]
    qualifiers = [unit.find("{*}target").get("state-qualifier") for unit in units]
    assert qualifiers == ["exact-match", "fuzzy-match", "mt-suggestion", "mt-suggestion"]
    assert {unit.find("{*}target").get("state") for unit in units} == {"needs-review-translation"}
    assert [each.get("match-quality") for unit in units for each in unit.iter("{*}alt-trans")] == ["100", "75", "80"]
    assert '<x id="8"/> <g id="7">sichern</g>.' in text
    assert "ival" not in text
    text = run("b.xlf", xliff(2, *sources[2:]), pairs=pairs)
    assert re.findall(r'<mtc:match .*?similarity="(\d+)" type="(\w+)"', text) == [("75", "tm"), ("80", "mt")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.po", HEADER + "".join(f'msgid "{each}"\nmsgstr ""\n\n' for each in ("One dog", "Two cats", "Six", "Ten"))),
        *(("a.xlf", xliff(version, "One dog", "Two cats", "Six", "Ten")) for version in (1, 2)),
    ],
    ids=["po", "xliff 1", "xliff 2"],
)
def test_a_match_replaces_only_what_we_filled_and_nobody_touched(run, tmp_path, name, content, caplog):
    first = run(name, content, writes="Modell sagt 7")
    assert "Needs review" in first
    assert run(name, writes="Anders") == first
    before, _, after = first.rpartition("Modell sagt 7")
    (tmp_path / f"out-{name}").write_text(f"{before}Von Hand{after}")
    pairs = [("One dog", "Ein Hund"), ("Ten", "Zehn"), ("Two dogs", "Zwei Hunde")]
    second = run(name, writes="Anders", pairs=pairs)
    assert ["Ein Hund" in second, "Von Hand" in second, "Zehn" in second, "Anders" in second] == [1, 1, 0, 0]
    assert (second.count("Modell sagt 7"), second.count("Needs review"), run.report.replaced) == (2, 3, 1)
    assert "are replaced: 1." in caplog.text
    assert (run(name, pairs=pairs), run.report.replaced) == (second, 0)
    assert "Der Hund" in run(name, pairs=[("One dog", "Der Hund")])
    assert [pair for part in locate(tmp_path / f"out-{name}", "en", "de") for pair in part.read()] == []


def edit(path, changes, confirmed=()):
    """Change and confirm rows, numbered from 0, as a person would in a spreadsheet or a translator's tool."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.load_workbook(path)
        for row, text in changes.items():
            workbook.active.cell(row + 2, 3).value = text
        for row in confirmed:
            workbook.active.cell(row + 2, 4).value = "x"
        return workbook.save(path)
    tree = etree.parse(path)
    targets = [unit.find("{*}target") for unit in tree.iter("{*}trans-unit")]
    for row, text in changes.items():
        targets[row].text = text
    for row in confirmed:
        targets[row].set("state", "signed-off")
    return tree.write(path)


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
    edit(review, {0: "Mach auf.", 3: "Öffne es."}, confirmed=[1])
    parts = first.split("Erst so gesagt.", 4)
    expected = "".join(map(str.__add__, parts, ["Mach auf.", "Erst so gesagt.", "Erst so gesagt.", "Öffne es.", ""]))
    assert run(name, writes="Anders.", memory=review) == expected
    assert run.report.from_memory == 3

    approved = [("Open it.", "Mach auf."), ("Shut it.", "Erst so gesagt."), ("Open it.", "Öffne es.")]
    assert [pair for part in locate(review, "en", "de") for pair in part.read()] == approved
    other = run(f"other-{name}", content.replace("Shut", "Lock"), writes="Anders.", memory=review)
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
    assert ("%%" in first[1].msgstr, run.report.replaced, second[0].fuzzy) == (True, 1, True)


def test_a_spreadsheet_shows_the_judgement_and_keeps_text_as_text(run, tmp_path):
    lines = '=HYPERLINK("x") now\nAsk the client \x1b today.\n'
    run("a.txt", lines, writes=None, pairs=[("Ask the rival today.", "=Frag")], review="r.xlsx")
    heading, formula, near = openpyxl.load_workbook(tmp_path / "r.xlsx").active.iter_rows()
    assert {cell.data_type for row in (formula, near) for cell in row} == {"s", "n"}
    row = {name.value: cell.value for name, cell in zip(heading, near, strict=True)}
    assert [row[name] for name in ("Line", "Origin", "Its translation")] == [2, "guided", "=Frag"]
    assert "untranslated" in row["Warnings"]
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
    assert [line["text"] for line in lines] == ["Der Hund schläft.", "Der Hund pennt.", "Die Katze singt."]
    match = {"source": "The dog sleeps.", "target": "Der Hund pennt.", "similarity": 100, "file": "r.xlsx"}
    assert (lines[1]["origin"], lines[1]["match"], lines[1]["sentences"][0]["match"]) == ("memory", match, match)
    assert "Sentences from the memory: 1." in done.err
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
    with pytest.raises(DragomanError, match="holds corrections"):
        run("a.txt", review="r.xlsx")


@pytest.mark.parametrize(
    ("unit", "target"), [('approved="no"', ""), ("", 'state-qualifier="leveraged-mt"'), ("", 'state="x-rejected"')]
)
def test_a_segment_with_any_sign_of_being_unreviewed_is_not_approved(run, unit, target):
    content = xliff(1, f"<source>Open</source><target {target}>Falsch</target>", "Open")
    assert run("a.xlf", content.replace('id="0"', f'id="0" {unit}')).count("Falsch") == 1


def test_a_review_that_a_tool_has_segmented_or_stripped_of_states_is_read_rightly(run, tmp_path):
    first = run("a.html", "<p>Click <b>Save</b> now.<p>Open it.", writes="Eins zwei drei.", review="r.xlf")
    text = (tmp_path / "r.xlf").read_text().replace(' state="needs-review-translation"', "")
    text = re.sub("<target>Eins (.*?)</target>", r'<target><mrk mtype="seg" mid="0">Eins \1</mrk></target>', text)
    (tmp_path / "r.xlf").write_text(text)
    assert (run("a.html", memory="r.xlf"), run.report.from_memory) == (first, 0)


def test_a_message_keeps_its_own_edges_and_never_gets_a_stray_directive(run, tmp_path):
    entries = 'msgid "Name: "\nmsgstr "{}"\n\n#, c-format\nmsgid "Saved %d percent"\nmsgstr "{}"\n'
    (tmp_path / "old.po").write_text(HEADER + entries.format("Name\u00a0:\u00a0", "%d % gespart"))
    done = polib.pofile(run("a.po", HEADER + entries.format("", ""), memory="old.po"))
    assert [entry.msgstr for entry in done] == ["Name\u00a0:\u00a0", "%d %% gespart"]


@pytest.mark.parametrize("name", ["review.xlsx", "review.xlf"])
def test_a_review_file_of_release_778c690_opens_whole(name, tmp_path):
    """That release wrote the files. Two rows were then corrected, one confirmed, one left and one rejected."""
    folder = FORMAT_1.parent / "review-778c690"
    report = translate_file(scripted("MODEL"), folder / "page.html", tmp_path / "out.html", memory=folder / name)
    assert (tmp_path / "out.html").read_text("utf-8").splitlines() == [
        "<p>Die Katze döst. Ein Mann isst.</p>",
        "<p>Der <b>Köter</b> singt.</p>",
        "<p>Die Katze schläft.</p>",
        "<p>Ein Mann singt.</p>",
    ]
    judged = [(segment.origin, segment.review) for segment in report.segments]
    assert judged == [("memory", False), ("memory", False), ("model", False), ("model", True)]
