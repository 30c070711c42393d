"""Which text of a Word document is translated, and how the rest is named."""

import re
from io import BytesIO
from random import Random
from zipfile import ZipFile

import pytest

from dragoman.documents import render
from dragoman.documents.verifying import find_malformed
from tests.documents.fake_translations import capitals, carry, contents, read, scramble, translate
from tests.documents.test_word import atoms, field
from tests.documents.test_word_blocks import DROP_CAP, cell, field_mark, package, shown_text, single, style, text_box
from tests.projects import Project, ToyModels
from tests.samples import paragraph, run, source_of

HIDDEN = "<w:vanish/>"
SHOWN = '<w:vanish w:val="0"/>'
ITEMS = '<w:listItem w:displayText="Small" w:value="s"/><w:listItem w:value="Large"/>'


def styled(style_id):
    return f'<w:rStyle w:val="{style_id}"/>'


def derived(style_id, name, relation, other_id):
    return f'<w:style w:styleId="{style_id}"><w:name w:val="{name}"/><w:{relation} w:val="{other_id}"/></w:style>'


def control(properties, content):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def choices(content, items=ITEMS):
    return control(f"<w:dropDownList>{items}</w:dropDownList>", content)


def described(text, other=""):
    return run(f'<w:drawing><docPr descr="{text}" {other}/><cNvPr descr="{text}"/></w:drawing>')


def word_art(text):
    return run(f'<w:pict><shape><textpath string="{text}"/></shape></w:pict>')


def numbered(list_id):
    return f'<w:p><w:pPr><w:numPr><w:numId w:val="{list_id}"/></w:numPr></w:pPr>{run("Text")}</w:p>'


def lists(*texts):
    xml = ""
    for index, text in enumerate(texts):
        xml += f'<w:abstractNum w:abstractNumId="{index}"><w:lvl><w:lvlText w:val="{text}"/></w:lvl></w:abstractNum>'
        xml += f'<w:num w:numId="{index + 1}"><w:abstractNumId w:val="{index}"/></w:num>'
    return xml


def level_texts(content):
    return re.findall('lvlText w:val="(.*?)"', ZipFile(BytesIO(content)).read("word/numbering.xml").decode())


def left(content):
    return [(warning.line, *warning.warning.words) for warning in read("docx", content).warnings]


HIDING = style("Secret", "Secret", HIDDEN) + derived("Note", "Note", "basedOn", "Secret")
HIDDEN_BODY = HIDING + style("Body", "Body", HIDDEN)
HIDDEN_WORDS = {
    "run": single(run("It is "), run("not ", HIDDEN), run("good")),
    "style": single(run("It is "), run("not ", styled("Secret")), run("good"), styles=HIDING),
    "base style": single(run("It is "), run("not ", styled("Note")), run("good"), styles=HIDING),
    "switched off": single(
        run("It is ", SHOWN), run("not ", HIDDEN), run("good", styled("Secret") + SHOWN), styles=HIDING
    ),
    "paragraph's style": single(run("It is ", SHOWN), run("not "), run("good", SHOWN), styles=HIDDEN_BODY),
    "toggled": single(run("It is ", styled("Note")), run("not "), run("good", styled("Note")), styles=HIDDEN_BODY),
    "table's style": package(
        cell(run("It is ", SHOWN), run("not "), run("good", SHOWN)).replace(
            "<w:tr>", '<w:tblPr><w:tblStyle w:val="Secret"/></w:tblPr><w:tr>'
        ),
        styles=HIDING,
    ),
    "tab": single(run("It is "), run("not ", HIDDEN), run("<w:tab/>", HIDDEN), run("good")),
    "field": single(run("It is "), field("REF a", run("not ", HIDDEN)), run("good")),
}


@pytest.mark.parametrize("way", HIDDEN_WORDS)
def test_hidden_text_stays_out_of_the_sentence_and_stays_hidden(through, way):
    translated = through("docx", HIDDEN_WORDS[way], binary=True)
    assert [re.sub("</?m\\d/?>", "", text) for text in through.seen] == ["It is good"]
    assert contents("docx", translated)[0].startswith("IT IS")
    assert read("docx", translated).segments[0].text == "IT IS GOOD"
    assert shown_text(source_of(translated)) == "IT IS not GOOD"
    assert "'1 passage of hidden text'" in through.warnings


def test_hiding_a_word_changes_the_content_of_its_paragraph():
    assert contents("docx", HIDDEN_WORDS["run"]) == contents("docx", HIDDEN_WORDS["base style"])
    assert contents("docx", HIDDEN_WORDS["run"]) != contents("docx", single(run("It is not good")))


def test_styles_for_code_are_found_by_name_base_and_link(through):
    styles = style("Vorformatiert", "HTML Preformatted", "") + derived("Mine", "Mine", "basedOn", "Vorformatiert")
    styles += derived("Zchn", "Vorformatiert Zchn", "link", "Vorformatiert") + style("Prose", "Code of conduct", "")
    body = "".join(paragraph(run("if open")).replace("Body", name) for name in ("Vorformatiert", "Mine", "Prose"))
    body += paragraph(run("Call "), run("close", styled("Zchn")))
    translated = through("docx", package(body, styles=styles), binary=True)
    assert contents("docx", translated) == ["if open", "if open", "IF OPEN", "CALL close"]
    assert "'2 paragraphs of code'" in through.warnings


def opening(instruction):
    return field_mark("begin") + run(f"<w:instrText>{instruction}</w:instrText>") + field_mark("separate")


def test_a_bibliography_stays_and_the_text_around_its_field_is_translated(through):
    body = paragraph(run("Works: "), opening(" ADDIN ZOTERO_BIBL {}"), run("First"))
    body += paragraph(f"<w:hyperlink>{run('Second')}</w:hyperlink>")
    body += paragraph(run("Third"), field_mark("end"), run(" After"))
    body += control("<w:bibliography/>", paragraph(run("Fourth")))
    body += paragraph(run("Fifth")).replace("Body", "Literatur") + paragraph(run("Title")).replace("Body", "Titel")
    body += paragraph(run("See "), control('<w:tag w:val="MENDELEY_CITATION_v3"/>', run("Green")))
    styles = style("Literatur", "Bibliography", "") + derived("Titel", "Bibliography Heading", "basedOn", "Literatur")
    source = package(body, styles=styles)
    translated = through("docx", source, binary=True)
    expected = ["WORKS: First", "Second", "Third AFTER", "Fourth", "Fifth", "TITLE", "SEE Green"]
    assert contents("docx", translated) == expected
    assert [atom[0].lower() for atom in atoms(translated)] == [atom[0].lower() for atom in atoms(source)]
    assert left(source) == [(1, "6 citations or entries of a bibliography")]


def test_a_field_that_never_ends_hides_no_text(through):
    body = paragraph(opening("ADDIN EN.REFLIST"), run("One")) + paragraph(run("Two"))
    assert contents("docx", through("docx", package(body), binary=True)) == ["ONE", "TWO"]


@pytest.mark.parametrize(
    ("translation", "initial", "rest"),
    [("Das Wasser", "D", "as Wasser"), ("„Öl“ läuft", "„Ö", "l“ läuft"), ("E\u0301te", "E\u0301", "te")],
)
def test_a_drop_cap_is_translated_with_its_word_and_gets_the_new_initial(through, translation, initial, rest):
    translated = through("docx", package(DROP_CAP + paragraph(run("ater runs"))), lambda _: translation, binary=True)
    assert through.seen == ["Water runs"]
    assert list(map(shown_text, source_of(translated).split("</w:p>"))) == [initial, rest, ""]


def test_a_drop_cap_is_emptied_if_the_translation_begins_with_a_field(through):
    source = package(DROP_CAP + paragraph(run("ater on "), field("PAGE", run("4"))))
    translated = through("docx", source, lambda _: "{m0} hat Wasser", binary=True)
    assert contents("docx", translated) == ["hat Wasser"]


def test_alt_text_and_word_art_are_translated_wherever_they_are_stored(through):
    old = '<Fallback><w:pict><shape alt="A dog"/></w:pict></Fallback>'
    new = '<Choice><w:drawing><docPr descr="A dog"/></w:drawing></Choice>'
    both = run(f"<AlternateContent>{new}{old}</AlternateContent>")
    source = single(both, described("A cat&#10;&#10;Asleep"), described("my cat.png"), word_art("Draft"))
    values = re.findall('(?:descr|alt|string)="(.*?)"', source_of(through("docx", source, binary=True)))
    assert values == [*["A DOG"] * 2, *["A CAT&#10;&#10;ASLEEP"] * 2, *["my cat.png"] * 2, "DRAFT"]
    assert not through.warnings


def test_the_text_of_lists_in_use_is_translated_around_its_numbers(through):
    by_style = '<w:style w:styleId="Body"><w:pPr><w:numPr><w:numId w:val="5"/></w:numPr></w:pPr></w:style>'
    numbering = lists("Chapter %1.%2:", "REQ-%1", "o", "Unused %1", "Step %1", "Chapter %1.%2:")
    body = numbered(1) + numbered(2) + numbered(3) + paragraph(run("Text")) + numbered(6)
    translated = through("docx", package(body, numbering=numbering, styles=by_style), binary=True)
    assert level_texts(translated) == ["CHAPTER %1.%2:", "REQ-%1", "o", "Unused %1", "STEP %1", "CHAPTER %1.%2:"]
    assert "Chapter {m0}:" in through.seen


@pytest.mark.parametrize("body", [paragraph(run("Size "), choices(run("Large"))), choices(paragraph(run("Large")))])
def test_a_list_of_choices_keeps_its_values_and_shows_its_translated_item(through, body):
    xml = source_of(through("docx", package(body), binary=True))
    assert '<w:listItem w:displayText="SMALL" w:value="s"/><w:listItem w:value="Large" w:displayText="LARGE"/>' in xml
    assert shown_text(xml).endswith("LARGE")
    assert not through.warnings


def test_choices_with_the_same_translation_can_be_told_apart(through):
    xml = source_of(through("docx", single(choices(run("Large"))), lambda _: "Mittel", binary=True))
    assert re.findall('displayText="(.*?)"', xml) == ["Mittel", "Mittel (Large)"]
    assert shown_text(xml) == "Mittel (Large)"


def test_what_a_warning_names_is_what_stays(through):
    body = control("<w:date/>", paragraph(run("May"))) + control("<w:dataBinding/>", paragraph(run("Report")))
    body += control("<w:dataBinding/><w:repeatingSection/>", paragraph(run("Row")))
    body += paragraph(field('IF 1 = 1 "Open"', run("Open")), field('XE "pump"'), field("PAGE", run("iv")))
    body += paragraph(f'<w:hyperlink w:tooltip="Go">{run("Map")}</w:hyperlink>', described("A cat", 'title="Cat"'))
    body += paragraph(text_box("Aside").replace("<w:rPr></w:rPr><w:t ", f"<w:rPr>{HIDDEN}</w:rPr><w:t "))
    body += "<w:altChunk/><w:altChunk/>"
    assert shown_text(source_of(through("docx", package(body), binary=True))) == "MayReportROWOpenivMAPAsideAside"
    assert left(package(body)) == [
        (1, "1 date or prompt of a form"),
        (2, "1 field that shows the document's properties"),
        (4, "1 field that Word fills in"),
        (4, "1 entry for an index"),
        (5, "1 link's screen tip"),
        (5, "1 title of an alt text"),
        (7, "1 passage of hidden text"),
        (9, "2 embedded documents"),
    ]


PIECES = [
    paragraph(run("A size "), choices(run("Small")), described("A cat"), run("not", HIDDEN), run(" here")),
    choices(paragraph(run("Large"))),
    DROP_CAP + paragraph(run("ater runs "), word_art("Draft")),
    paragraph(run("Works "), opening("BIBLIOGRAPHY"), run("First")) + paragraph(run("Last"), field_mark("end")),
    numbered(1),
]


@pytest.mark.parametrize("seed", range(20))
def test_any_translation_is_sound_and_is_carried_over_unchanged(seed):
    random = Random(seed)
    document = read("docx", package("".join(random.choices(PIECES, k=4)), numbering=lists("Chapter %1")))
    translated = translate(document, lambda text: scramble(text, random, odd_words=["<&>", "„"]))
    assert not find_malformed(translated, [segment.id for segment in translated.segments if segment.is_translated])
    assert carry(document, render(translated)) == render(translated)


def test_a_carried_paragraph_shows_the_new_translation_of_its_choice():
    document = read("docx", single(run("Size "), choices(run("Small"))))
    earlier = single(run("Maß "), choices(run("Klein"), '<w:listItem w:displayText="Klein" w:value="s"/>'))
    xml = source_of(carry(translate(document, capitals), earlier, [0]))
    assert shown_text(xml) == "Maß SMALL"
    assert "LARGE" in xml


def test_labels_stay_with_their_objects_when_a_translation_swaps_them():
    pictures = described("Cat", 'name="1"') + described("Dog", 'name="2"')
    colours = choices(run("Red"), '<w:listItem w:displayText="Red" w:value="r"/>')
    document = read("docx", single(run("Text"), pictures, choices(run("Small")), colours))
    output = render(translate(document, lambda text: "{m3}{m2}<m1/><m0/>Wort" if "<" in text else text.upper()))
    assert shown_text(source_of(output)) == "REDSMALLWort"
    assert carry(document, output) == output


def test_a_list_that_a_save_has_moved_into_its_paragraph_is_not_doubled():
    document = read("docx", package(choices(paragraph(run("Large")))))
    earlier = single(choices(run("Groß"), '<w:listItem w:value="Groß"/>'))
    output = carry(document, earlier)
    assert contents("docx", output) == contents("docx", earlier)
    assert source_of(output).count("<w:sdt>") == 1


def labelled(sentence, alt_text="A cat"):
    body = paragraph(run(sentence), choices(run("Small")), described(alt_text)) + numbered(1)
    return package(body, numbering=lists("Chapter %1"))


def test_sync_keeps_corrected_labels_when_their_paragraph_changes(tmp_path, monkeypatch):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "docx")
    project.source.write_bytes(labelled("One"))
    project.sync()
    project.edit("Zu Deutsch A cat", "Eine Katze", count=2)
    project.edit("Zu Deutsch Large", "Groß")
    project.source.write_bytes(labelled("Two"))
    project.sync()
    xml = source_of(project.target.read_bytes())
    assert "Two" in xml
    assert (xml.count("Eine Katze"), xml.count("Groß")) == (2, 1)
    assert level_texts(project.target.read_bytes()) == ["Zu Deutsch Chapter %1"]

    files = project.files()
    project.sync()
    assert project.files() == files


def test_sync_translates_short_labels_that_an_existing_translation_has_overlooked(tmp_path, monkeypatch):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "docx")
    project.source.write_bytes(single(run("The water is cold."), word_art("Draft")))
    project.target.parent.mkdir()
    project.target.write_bytes(single(run("Das Wasser ist kalt."), word_art("Draft")))
    project.sync()
    assert contents("docx", project.target.read_bytes()) == ["Das Wasser ist kalt.", "Zu Deutsch Draft"]


def test_an_amount_alone_in_a_cell_is_localised(tmp_path, monkeypatch):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "docx")
    project.source.write_bytes(package(cell(run("$1,234.50"))))
    project.sync()
    assert contents("docx", project.target.read_bytes()) == ["1.234,50\u00a0$"]
