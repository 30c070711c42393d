import re
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from dragoman import DragomanError
from dragoman.documents import render
from dragoman.documents.segments import State
from tests.samples import KINDS, docx, paragraph, run, source_of

BOLD, ITALIC = "<w:b/>", "<w:i/>"


def field(instruction, *result):
    begin, separate, end = (run(f'<w:fldChar w:fldCharType="{kind}"/>') for kind in ("begin", "separate", "end"))
    return begin + run(f"<w:instrText>{instruction}</w:instrText>") + separate + "".join(result) + end


def atoms(content, part="document"):
    """Return each character and each other child of a run, with its formatting and the elements around it."""
    found = []
    for element in etree.fromstring(ZipFile(BytesIO(content)).read(f"word/{part}.xml")).iterfind(".//{*}r/*"):
        if (name := etree.QName(element).localname) != "rPr":
            properties = element.getparent().iterfind("{*}rPr/*")
            style = "".join(etree.QName(each).localname for each in properties).replace("lang", "")
            around = "/".join(etree.QName(each).localname for each in element.iterancestors())
            found += [(each, style, around) for each in (element.text if name == "t" else [name])]
    return found


def text_in(found, style=None, around=""):
    return "".join(each for each, own, path in found if len(each) == 1 and style in (None, own) and around in path)


def test_split_runs_are_joined_and_formatting_follows_its_words(through):
    link = f'<w:hyperlink w:anchor="a">{run("the ", "<w:u/>")}{run("map", "<w:u/>")}</w:hyperlink>'
    parts = (
        run("Plea", '<w:lang w:val="en-GB"/>'),
        "<w:proofErr/>",
        run("se "),
        run("re", BOLD),
        run("ad", BOLD),
        run(" ", ITALIC),
        link,
    )
    done = through(
        "docx", docx(document=paragraph(*parts)), lambda _: "Bitte <m2>die Karte</m2> <m0>lesen</m0>", binary=True
    )
    assert through.seen == ["Please <m0>read</m0> <m2>the map</m2>"]
    found = atoms(done)
    assert [text_in(found), text_in(found, "b"), text_in(found, "u", "hyperlink")] == [
        "Bitte die Karte lesen",
        "lesen",
        "die Karte",
    ]
    xml = ZipFile(BytesIO(done)).read("word/document.xml").decode()
    assert (set(re.findall('lang w:val="(.*?)"', xml)), xml.count("<w:lang"), xml.count("Body")) == ({"de-DE"}, 4, 1)
    assert ZipFile(BytesIO(done)).read("word/styles.xml") == b"<keep  />"


def test_every_kind_of_part_is_translated_and_fields_and_code_stay(through):
    box = run(f"<w:drawing><w:txbxContent>{paragraph(run('In a box'))}</w:txbxContent></w:drawing>")
    body = paragraph(
        run("See page "), field("PAGEREF a", run("iv")), run(" or "), field("HYPERLINK x", run("here")),
        run('<w:footnoteReference w:id="1"/>'), run(" for "), run("len", '<w:rStyle w:val="VerbatimChar"/>'), box,
    )  # fmt: skip
    body += f"<w:tbl><w:tr><w:tc>{paragraph(run('Cell'), run('<w:tab/>'), run('one'))}</w:tc></w:tr></w:tbl>"
    body += paragraph(run("print it")).replace("Body", "SourceCode")
    content = docx(document=body, **{root: paragraph(run(f"The {root}")) for root in KINDS if root != "document"})
    done = through("docx", content, binary=True)
    assert text_in(atoms(done)) == "SEE PAGE iv OR HERE FOR lenIN A BOXCELLONEprint it"
    assert [(a.upper(), *rest) for a, *rest in atoms(done)] == [(a.upper(), *rest) for a, *rest in atoms(content)]
    assert [text_in(atoms(done, root)) for root in list(KINDS)[1:]] == [
        f"THE {root.upper()}" for root in list(KINDS)[1:]
    ]


def test_a_field_that_shows_prose_is_translated_and_one_that_word_would_reset_is_named(through):
    bound = f"<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>{run('title')}</w:sdtContent></w:sdt>"
    body = paragraph(
        field("REF a", run("Start")), f'<w:fldSimple w:instr="HYPERLINK a">{run(" here ")}</w:fldSimple>', bound
    )
    assert text_in(atoms(through("docx", docx(document=body), binary=True))) == "START HERE title"
    assert "the document's properties" in through.warnings


RUNS = st.builds(
    run,
    st.sampled_from(["a", "b c", "d.", "<w:tab/>", "<w:br/>", "<w:noBreakHyphen/>", "<w:drawing/>"]),
    st.sampled_from(["", BOLD, ITALIC]),
)
MARKS = st.sampled_from(
    ['<w:bookmarkStart w:id="1"/>', '<w:bookmarkEnd w:id="1"/>', run('<w:fldChar w:fldCharType="end"/>')]
)
WRAPPERS = [
    "<w:hyperlink>{}</w:hyperlink>",
    "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>",
    field("HYPERLINK x", "{}"),
    field("REF x", "{}"),
]
INLINES = st.recursive(
    RUNS | MARKS,
    lambda inner: st.builds(str.format, st.sampled_from(WRAPPERS), st.lists(inner, max_size=3).map("".join)),
    max_leaves=6,
)


@given(st.lists(INLINES, max_size=6))
def test_any_paragraph_that_is_written_anew_has_the_same_text_and_formatting(through, inlines):
    content = docx(document=paragraph(*inlines))
    done = through("docx", content, lambda text: text.replace("a", "A"), binary=True)
    assert [(each.lower(), *rest) for each, *rest in atoms(done)] == [
        (each.lower(), *rest) for each, *rest in atoms(content)
    ]


def bomb():
    with ZipFile(content := BytesIO(docx(document="")), "a") as archive:
        archive.writestr("word/big.xml", "")
        archive.infolist()[-1].file_size = 1 << 30
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (docx(document=paragraph(f"<w:ins>{run('New')}</w:ins>")), "has tracked changes"),
        (bomb(), "unpacks to 1,024 MiB"),
        (docx(hdr=""), "no Word document"),
        (docx(document="<w:p>"), "word/document.xml, line 1 isn't XML"),
        (docx(document="")[:90], "is damaged"),
        (b"\xd0\xcf\x11\xe0 and so on", "has a password"),
    ],
    ids=range(6),
)
def test_what_cannot_be_translated_whole_is_refused_by_name(through, content, message):
    with pytest.raises(DragomanError, match=message):
        through("docx", content)


def test_rendering_a_translation_leaves_the_original_untouched(through):
    text_box = run(f"<w:pict>{paragraph(run('Inside'))}</w:pict>")
    link = f"<w:hyperlink>{run('the map')}</w:hyperlink>"
    content = docx(document=paragraph(run("Read "), run("all of ", BOLD), link, text_box))
    assert "de-DE" in source_of(through("docx", content, binary=True))

    document = through.result.document
    untranslated = [replace(segment, state=State.NEW, target=[]) for segment in document.segments]
    assert source_of(render(document.with_segments(untranslated))) == source_of(content)
    # One paragraph is written from the skeleton's XML, so a change to that would show in the other.
    only_text_box = source_of(render(document.with_segments(untranslated[:1])))
    assert "the map" in only_text_box
    assert "INSIDE" in only_text_box
    assert only_text_box.count("de-DE") == 1


def test_bold_text_stays_bold_after_a_footnote_and_a_plain_space(through):
    parts = run("Some plain words "), run("one", BOLD), run("<w:footnoteReference/>"), run(" "), run("two", BOLD)
    translated = through("docx", docx(document=paragraph(*parts)), binary=True)
    assert text_in(atoms(translated), "b") == "ONE TWO"
