"""What is translated in a presentation, and how it is written."""

import re
import time
from io import BytesIO
from random import Random
from zipfile import ZipFile

import pytest
from lxml import etree

from dragoman.documents import blocks, find_overflows, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.verifying import find_malformed
from dragoman.errors import DragomanError
from tests.documents.fake_translations import capitals, read, scramble, translate
from tests.samples import docx, source_of
from tests.slides import ORDINARY, STRICT, Part, paragraph, presentation, run, shape, slide

BOLD = 'b="1"'
CODE = '<a:latin typeface="Consolas"/>'
LINK = '<a:hlinkClick r:id="a"/>'
NUMBER = '<a:fld id="1" type="slidenum"><a:t>7</a:t></a:fld>'
TITLE = 'type="title"'
LONG = "This sentence takes about two lines"


def box(*children, **keywords):
    return shape(paragraph(*children), **keywords)


def picture(description):
    return f'<p:pic><p:nvPicPr><p:cNvPr name="Picture" descr="{description}"/></p:nvPicPr></p:pic>'


def table(*cells):
    return f"<a:tbl><a:tr>{''.join(f'<a:tc><a:txBody>{cell}</a:txBody></a:tc>' for cell in cells)}</a:tr></a:tbl>"


def diagram(*texts, **targets):
    """Return the relationships of a slide with SmartArt, all of whose nodes are drawn in one shape."""
    nodes = [f'<p:pt modelId="{index}"><p:t>{paragraph(text)}</p:t></p:pt>' for index, text in enumerate(texts)]
    edges = [f'<p:cxn type="presOf" srcId="{index}" destId="s" destOrd="{index}"/>' for index in range(len(texts))]
    data = "".join([*nodes, *reversed(edges), '<p:dataModelExt relId="drawing"/>'])
    drawing = shape(*map(paragraph, texts)).replace("<p:sp>", '<p:sp modelId="s">')
    return {"data": Part("dataModel", data, targets), "drawing": Part("drawing", drawing, targets)}


def translated(content, change=capitals):
    return render(translate(read("pptx", content), change))


def coded_texts(content):
    return [CodedText(segment).text for segment in read("pptx", content).segments]


def runs_of(content):
    """Return the text of each child of the first paragraph, with the names of its settings."""
    element = etree.fromstring(source_of(content).encode()).find(".//{*}p")
    runs = []
    for child in element:
        settings = [*child.xpath("*[local-name()='rPr']/@*"), *child.findall("{*}rPr/*")]
        names = [getattr(setting, "attrname", None) or etree.QName(setting).localname for setting in settings]
        text = child.findtext("{*}t", f"[{etree.QName(child).localname}]")
        runs.append(" ".join([text, *(f"+{name}" for name in names if name != "lang")]))
    return runs


@pytest.mark.parametrize("spelling", [ORDINARY, STRICT])
def test_all_that_a_slide_shows_is_translated_in_the_order_of_the_slides(spelling):
    master = Part(
        "sldMaster", box("Secret") + box("Click to edit", placeholder=TITLE), {"a": Part("sldLayout", box("Unused"))}
    )
    layout = Part("sldLayout", box("Thanks"), {"master": master})
    chart = Part("chartSpace", f"<p:title><p:tx><p:rich>{paragraph('Sales')}</p:rich></p:tx></p:title>")
    first = slide(
        f"<p:grpSp>{box('Grouped')}</p:grpSp>",
        table(paragraph("Cell")),
        picture("A cat"),
        picture("C:\\cats\\cat.png"),
        layout=layout,
        notes=Part("notes", box("Smile")),
    )
    comments = Part("cmLst", "<p:cm><p:text>Why</p:text></p:cm>")
    second = slide(box("Last"), layout=layout, chart=chart, comments=comments, **diagram("Plan"))
    output = translated(presentation(first, second, spelling=spelling))
    assert [(segment.line, segment.text) for segment in read("pptx", output).segments if segment.text] == [
        *((1, text) for text in ("GROUPED", "CELL", "A CAT", "SMILE", "THANKS", "SECRET")),
        *((2, text) for text in ("LAST", "PLAN", "PLAN", "SALES", "WHY")),
    ]
    with ZipFile(BytesIO(output)) as archive:
        xml = "".join(archive.read(name).decode() for name in archive.namelist())
    assert all(text in xml for text in ("Click to edit", "Unused", "cat.png"))


def test_formatting_links_breaks_and_fields_go_with_their_words():
    children = ["See ", run("the ", BOLD), run("map", f'{BOLD} err="1" lang="en-GB"'), "<a:br/>", "on "]
    content = presentation(slide(box(*children, run("page", children=LINK), " number ", NUMBER), a="https://a.example"))
    assert coded_texts(content) == ["See <m0>the map</m0><br m2/>on <m3>page</m3> number {m5}"]
    output = translated(content, lambda _: "<m3>Seite</m3> {m5}<br m2/>hat <m0>die Karte</m0> & <mehr>")
    expected = ["Seite +hlinkClick", " ", "7", "[br]", "hat ", "die Karte +b", " & <mehr>"]
    assert runs_of(output) == ["[pPr]", *expected, "[endParaRPr]"]


def test_words_that_a_translation_adds_are_no_link_even_if_most_of_the_source_is():
    content = presentation(slide(box("See ", run("the whole manual", children=LINK)), a="https://a.example"))
    output = translated(content, lambda _: "Sieh <m0>das Handbuch</m0> an")
    assert runs_of(output)[1:-1] == ["Sieh ", "das Handbuch +hlinkClick", " an"]


def test_the_proofing_language_is_set_on_runs_and_dates():
    date = '<a:fld id="1" type="datetime4"><a:rPr lang="en-US"/><a:t>May 1</a:t></a:fld>'
    xml = source_of(translated(presentation(box(run("Helo", 'lang="fr-FR" err="1" dirty="0"')) + box(date))))
    assert re.findall("<a:rPr[^>]*>", xml) == ['<a:rPr lang="de-DE"/>'] * 2


def test_code_and_symbols_stay_within_a_sentence():
    arrow = run("\uf0e0", children='<a:sym typeface="Wingdings"/>')
    content = presentation(box("Call", run(" open", children=CODE), run("() ", BOLD, CODE), "now ", arrow))
    assert coded_texts(content) == ["Call {m0} now {m1}"]
    output = translated(content, lambda _: "{m1} Ruf {m0}!")
    assert runs_of(output)[1:-1] == ["\uf0e0 +sym", " Ruf ", "open +latin", "() +b +latin", "!"]


def test_a_monospaced_font_is_code_even_if_inherited_but_not_if_it_is_that_of_the_titles():
    listing = box("Listing", placeholder='idx="4"', style=f"<a:defRPr>{CODE}</a:defRPr>")
    layout = Part("sldLayout", box("Other", placeholder='idx="1"') + listing)
    body = box("return this", placeholder='idx="4"')
    assert coded_texts(presentation(slide(box("Loops", placeholder=TITLE), body, a=layout))) == ["Loops", ""]
    typed_title = box(run("Loops", children=CODE), placeholder=TITLE)
    assert coded_texts(presentation(slide(typed_title, body, a=layout))) == ["Loops", "return this"]


def test_text_that_is_left_is_counted_and_named():
    labels = "".join(f"<p:pt><p:v>{label}</p:v></p:pt>" for label in ("North", "South", "North", "2020"))
    chart = Part("chartSpace", f"<p:cat><p:strCache>{labels}</p:strCache></p:cat>")
    code = box(run("int main", children=CODE))
    embedded = "<p:Choice><p:oleObj/></p:Choice><p:Fallback><p:oleObj/></p:Fallback>"
    tip = box(run("Link", children='<a:hlinkClick r:id="" tooltip="Go"/>'))
    document = read("pptx", presentation(slide(code, code), slide(embedded, tip, chart=chart), code))
    assert [warning.warning.words[0] for warning in document.warnings] == [
        "code in a monospaced font (3, on slides 1, 3)",
        "embedded objects (1, on slide 2)",
        "screen tips of links (1, on slide 2)",
        "labels from the data of charts (2, on slide 2)",
    ]


def scales_of(content):
    return re.findall('fontScale="([^"]*)"', source_of(content))


@pytest.mark.parametrize(
    ("keywords", "scales"),
    [
        ({"size": (250, 30)}, ["80000"]),
        ({"size": (250, 30), "body": "<a:bodyPr><a:spAutoFit/></a:bodyPr>"}, ["80000"]),
        ({"size": (250, 30), "body": '<a:bodyPr><a:normAutofit fontScale="90000"/></a:bodyPr>'}, ["81000"]),
        ({"size": (250, 60)}, []),
        ({"size": (250, 30), "style": '<a:defRPr sz="1000"/>'}, []),
        ({"size": (250, 30), "body": '<a:bodyPr wrap="none"/>'}, []),
        ({"size": (30, 250), "body": '<a:bodyPr vert="vert" lIns="45720" rIns="45720"/>'}, ["80000"]),
    ],
)
def test_text_shrinks_only_if_it_outgrows_its_box(keywords, scales):
    output = translated(presentation(box("Short", **keywords)), lambda _: LONG)
    assert scales_of(output) == scales
    assert source_of(output).lower().count("autofit") == len(scales)


def test_a_placeholder_has_the_size_of_its_template_and_a_strict_file_gets_a_percentage():
    master = Part("sldMaster", box("Title", placeholder=TITLE, size=(250, 30)))
    layout = Part("sldLayout", box("Title", placeholder='type="ctrTitle"'), {"a": master})
    content = presentation(slide(box("Short", placeholder='type="ctrTitle"'), a=layout), spelling=STRICT)
    assert scales_of(translated(content, lambda _: LONG)) == ["80.0%"]


def test_text_that_overflowed_already_may_take_as_much_room_again():
    assert scales_of(translated(presentation(box(LONG, size=(250, 30))), lambda text: f"{text} too")) == []


def test_a_word_shrinks_rather_than_break():
    output = translated(presentation(box("Speed limit", size=(180, 200))), lambda _: "Höchstgeschwindigkeit")
    assert scales_of(output) == ["85000"]


def test_text_that_is_too_long_even_in_small_type_gets_a_warning_with_its_slide():
    content = presentation(box("Short", size=(400, 300)), box("Short", size=(80, 30)))
    document = translate(read("pptx", content), lambda _: LONG)
    (warning,) = find_overflows(document)
    expected = f"a.pptx, slide 2: This text may not fit its box, even in smaller type: '{LONG}'."
    assert warning.message("a.pptx", document.file.place_noun) == expected
    assert scales_of(render(document)) == ["60000"]


@pytest.mark.parametrize("seed", range(10))
def test_no_translation_changes_the_blocks_or_loses_a_field(seed):
    random = Random(seed)
    inlines = ["One ", "two, ", run("three ", BOLD), run("four", children=LINK), "<a:br/>", NUMBER, "\tfive"]
    paragraphs = [paragraph("Go ", *random.choices(inlines, k=6)) for _ in range(8)]
    shapes = [shape(*paragraphs[:4], size=(200, 100)), table(*paragraphs[4:]), picture("A cat")]
    source = read("pptx", presentation(slide(*shapes, a="https://a.example", **diagram("Plan", "Do"))))
    document = translate(source, lambda text: scramble(text, random, ["&", "<b>", "\x01", "\n", "]]>"]))
    assert not find_malformed(document, [segment.id for segment in document.segments])
    output = render(document)
    assert len(blocks(read("pptx", output))) == len(blocks(source)) == 11
    assert source_of(output).count("<a:fld") == source_of(source.file.content).count("<a:fld")


def test_time_grows_in_proportion():
    def seconds(count):
        layout = Part("sldLayout", "".join(box("Prompt", placeholder=f'idx="{index}"') for index in range(count)))
        shapes = [box("Some text", placeholder=f'idx="{index}"', size=(90, 30)) for index in range(count)]
        content = presentation(slide(*shapes, a=layout), *[box("More")] * count)
        start = time.process_time()
        blocks(read("pptx", translated(content)))
        return time.process_time() - start

    seconds(2)
    assert seconds(300) < 25 * seconds(30)


def chain_of_charts(length):
    chart = Part("chartSpace", "")
    for _ in range(length - 1):
        chart = Part("chartSpace", "", {"a": chart})
    return presentation(slide(a=chart))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (docx(document=""), "no PowerPoint presentation"),
        (b"\xd0\xcf\x11\xe0", "has a password, or is of PowerPoint's old format"),
        (presentation(box("Text"))[:90], "is damaged"),
        (presentation("<p:sp>"), "ppt/slides/slide1.xml, line 1 isn't XML"),
        (presentation("<p:grpSp>" * 300 + "</p:grpSp>" * 300), "depth"),
        (chain_of_charts(6), "nested more than 5 deep"),
    ],
    ids=["Word", "encrypted", "cut off", "malformed", "deep groups", "deep parts"],
)
def test_what_cannot_be_read_is_refused(content, message):
    with pytest.raises(DragomanError, match=message):
        read("pptx", content)
