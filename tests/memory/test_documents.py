"""A memory in documents: their own translations, and what replaces our earlier ones."""

import json
import re

import polib
import pytest
from lxml import etree

from dragoman.data.locate import locate
from dragoman.runtime.cache import cache_section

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


@pytest.mark.parametrize(
    ("unit", "target"), [('approved="no"', ""), ("", 'state-qualifier="leveraged-mt"'), ("", 'state="x-rejected"')]
)
def test_a_segment_with_any_sign_of_being_unreviewed_is_not_approved(run, unit, target):
    content = xliff(1, f"<source>Open</source><target {target}>Falsch</target>", "Open")
    assert run("a.xlf", content.replace('id="0"', f'id="0" {unit}')).count("Falsch") == 1


def test_a_message_keeps_its_own_edges_and_never_gets_a_stray_directive(run, tmp_path):
    entries = 'msgid "Name: "\nmsgstr "{}"\n\n#, c-format\nmsgid "Saved %d percent"\nmsgstr "{}"\n'
    (tmp_path / "old.po").write_text(HEADER + entries.format("Name\u00a0:\u00a0", "%d % gespart"))
    done = polib.pofile(run("a.po", HEADER + entries.format("", ""), memory="old.po"))
    assert [entry.msgstr for entry in done] == ["Name\u00a0:\u00a0", "%d %% gespart"]
