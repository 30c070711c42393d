"""The blocks of Word documents, and how a paragraph of an earlier translation is carried over."""

import re
import time
from io import BytesIO
from random import Random
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.documents import blocks, carry_over, render
from dragoman.documents.coded_text import CodedText
from tests.documents.fake_translations import capitals, carry, contents, read, scramble, translate
from tests.documents.test_word import BOLD, INLINES, ITALIC, field
from tests.samples import W, paragraph, run, source_of

R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
KIND_OF_ROOT = {"document": "document.main", "hdr": "header"}
DROP_CAP = f'<w:p><w:pPr><w:framePr w:dropCap="drop"/></w:pPr>{run("W")}</w:p>'


def package(body, targets=None, files=None, namespace=W, **parts):
    """Return a document. `targets` are the body's relationships, and `parts` are named by their roots."""
    content = BytesIO()
    overrides = []
    relationships = []
    with ZipFile(content, "w") as archive:
        for name, xml in {"document": body, **parts}.items():
            root = name.rstrip("0123456789")
            kind = KIND_OF_ROOT.get(root, root)
            content_type = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}+xml"
            overrides.append(f'<Override PartName="/word/{name}.xml" ContentType="{content_type}"/>')
            archive.writestr(f"word/{name}.xml", f'<w:{root} xmlns:w="{namespace}" xmlns:r="{R}">{xml}</w:{root}>')
        for id, target in (targets or {}).items():
            mode = "External" if "://" in target else "Internal"
            relationships.append(f'<Relationship Id="{id}" Target="{target}" TargetMode="{mode}"/>')
        for name, data in (files or {}).items():
            archive.writestr(f"word/{name}", data)
        archive.writestr("[Content_Types].xml", f"<Types>{''.join(overrides)}</Types>")
        archive.writestr("word/_rels/document.xml.rels", f"<Relationships>{''.join(relationships)}</Relationships>")
    return content.getvalue()


def single(*parts, **keywords):
    return package(paragraph(*parts), **keywords)


def link(id, text):
    return f'<w:hyperlink r:id="{id}">{run(text)}</w:hyperlink>'


def picture(id):
    return run(f'<w:drawing><blip xmlns:r="{R}" r:embed="{id}"/></w:drawing>')


def text_box(text, has_fallback=True):
    box = f"<w:txbxContent>{paragraph(run(text))}</w:txbxContent>"
    if not has_fallback:
        return run(f"<w:pict>{box}</w:pict>")
    alternatives = f"<Choice><w:drawing>{box}</w:drawing></Choice><Fallback><w:pict>{box}</w:pict></Fallback>"
    return run(f"<AlternateContent>{alternatives}</AlternateContent>")


def note_mark(id):
    return run(f'<w:footnoteReference w:id="{id}"/>')


def notes(**texts):
    return "".join(f'<w:footnote w:id="{id[1:]}">{paragraph(run(text))}</w:footnote>' for id, text in texts.items())


def bookmark(id, name, inner):
    return f'<w:bookmarkStart w:id="{id}" w:name="{name}"/>{inner}<w:bookmarkEnd w:id="{id}"/>'


def field_mark(kind):
    return run(f'<w:fldChar w:fldCharType="{kind}"/>')


def style(id, name, properties):
    return f'<w:style w:styleId="{id}"><w:name w:val="{name}"/><w:rPr>{properties}</w:rPr></w:style>'


def cell(*parts):
    return f"<w:tbl><w:tr><w:tc>{paragraph(*parts)}</w:tc></w:tr></w:tbl>"


def headers(first_id, second_id):
    return "".join(f'<w:sectPr><w:headerReference r:id="{id}"/></w:sectPr>' for id in (first_id, second_id))


def carried_xml(source, earlier):
    return source_of(carry(read("docx", source), earlier))


def shown_text(xml):
    return "".join(re.findall("<w:t[ >][^<]*?>?([^<>]*)</w:t>", xml))


HEADER_FILES = {"a": "hdr1.xml", "b": "hdr2.xml"}
SAVED_WITHOUT_AN_EDIT = {
    "split runs": (
        single(run("A "), run("big one", BOLD)),
        single(run("A"), run(" big", BOLD + "<w:bCs/>"), "<w:proofErr/>", run(" "), run("one", '<w:b w:val="1"/>')),
    ),
    "explicit formatting": (
        single(run("A title"), styles=style("Body", "Body", BOLD)),
        single(run("A title", f'{BOLD}<w:i w:val="false"/><w:sz w:val="24"/>'), styles=style("Body", "Body", BOLD)),
    ),
    "renamed style": (
        single(run("A "), run("word", '<w:rStyle w:val="Strong"/>'), styles=style("Strong", "Strong", BOLD)),
        single(run("A "), run("word", '<w:rStyle w:val="Stark"/>'), styles=style("Stark", "Strong", BOLD)),
    ),
    "table's formatting": (package(cell(run("Head"))), package(cell(run("Head", BOLD)))),
    "respelled link": (
        single(field('HYPERLINK "https://example.com" \\o "Tip"', run("Map", '<w:u w:val="single"/>'))),
        single(link("rId9", "Map"), targets={"rId9": "https://example.com/"}),
    ),
    "bookmarks": (single(bookmark(1, "a", run("Text"))), single(bookmark(0, "_GoBack", bookmark(5, "a", run("Text"))))),
    "updated field": (single(run("Page "), field("PAGE", run("1"))), single(run("Page "), field("PAGE", run("7")))),
    "text box": (single(text_box("Inside", has_fallback=False)), single(text_box("Inside"))),
    "frame": (package(paragraph(run("In")) + paragraph(run("Out"))), single(text_box("In"), run("Out"))),
    "drop cap": (package(DROP_CAP + paragraph(run("ater"))), single(run("Water"))),
    "renamed headers": (
        package(headers("a", "b"), HEADER_FILES, hdr1=paragraph(run("One")), hdr2=paragraph(run("Two"))),
        package(headers("b", "a"), HEADER_FILES, hdr1=paragraph(run("Two")), hdr2=paragraph(run("One"))),
    ),
    "separator": (single(run("Text"), footnotes=notes(n0="<w:separator/>")), single(run("Text"))),
    "strict": (single(run("A"), run("b", BOLD), namespace="urn:strict"), single(run("A"), run("b", BOLD))),
}


@pytest.mark.parametrize("change", SAVED_WITHOUT_AN_EDIT)
def test_saving_a_document_changes_no_content_and_its_paragraphs_are_carried_over(change):
    before, after = SAVED_WITHOUT_AN_EDIT[change]
    assert contents("docx", before)
    assert contents("docx", after) == contents("docx", before)
    assert contents("docx", carry(read("docx", before), after)) == contents("docx", before)


def test_words_emphasis_addresses_and_pictures_are_content():
    paragraphs = [
        run("A map"),
        run("A mop"),
        run("A map", BOLD),
        run("A ") + run("map", BOLD),
        run("A ") + run("map", ITALIC),
        run("A ") + run("map", '<w:u w:val="single"/>'),
        run("A ") + link("a", "map"),
        run("A ") + link("b", "map"),
        run("A map") + picture("c"),
        run("A map") + note_mark(1),
    ]
    document = package("".join(map(paragraph, paragraphs)), {"a": "https://a.example", "b": "https://b.example"})
    assert len(set(contents("docx", document))) == len(paragraphs)


def test_a_block_shows_the_segments_of_both_copies_of_a_text_box_and_program_text_has_none():
    program = paragraph(run("print(1)")).replace("Body", "SourceCode")
    document = read("docx", package(paragraph(run("Text"), text_box("Inside")) + paragraph() + program))
    assert [(block.typed, len(block.segment_ids)) for block in blocks(document)] == [
        ("Inside", 2),
        ("Text", 1),
        ("print(1)", 0),
    ]


OBJECTS = st.sampled_from([text_box("One box"), text_box("Other box"), picture("a"), note_mark(1), link("b", "a map")])


@given(st.lists(st.lists(INLINES | OBJECTS, max_size=5), max_size=2), st.integers(0, 999))
def test_any_translation_has_the_blocks_of_its_source_and_is_carried_over_unchanged(paragraphs, seed):
    body = "".join(paragraph(*parts) for parts in paragraphs)
    document = read("docx", package(body, {"a": "a.png", "b": "https://b.example"}))
    output = render(translate(document, lambda text: scramble(text, Random(f"{seed}{text}"))))
    assert carry(document, output) == output


def test_text_boxes_keep_their_order_when_a_translation_swaps_them():
    document = read("docx", single(text_box("1"), run("Text"), text_box("2")))
    output = render(translate(document, lambda _: "<m1/>Wort<m0/>"))
    assert contents("docx", output) == ["1", "2", "Wort"]


def test_a_carried_paragraph_keeps_its_runs_and_has_the_properties_of_the_source():
    source = package(paragraph(run("One")) + paragraph(run("Two"), text_box("Inside")))
    person = run("Zw", '<w:color w:val="FF0000"/>') + run("ei", BOLD)
    earlier = package(paragraph(run("Eins")) + paragraph(text_box("Innen"), person).replace("Body", "Other"))
    xml = source_of(carry(translate(read("docx", source), capitals), earlier, [2]))
    assert shown_text(xml) == "ONEINSIDEINSIDEZwei"
    assert person in xml
    assert "Other" not in xml


def test_links_pictures_and_bookmarks_become_those_of_the_source():
    source = single(
        bookmark(1, "place", link("a", "one") + picture("c") + link("b", "two") + picture("d")),
        targets={"a": "https://a.example", "b": "https://b.example", "c": "cat.png", "d": "dog.png"},
        files={"cat.png": "cat", "dog.png": "dog"},
    )
    earlier = single(
        bookmark(
            1, "_GoBack", link("a", "zwei") + picture("b") + bookmark(2, "place", link("c", "eins") + picture("d"))
        ),
        targets={"a": "https://b.example/", "b": "1.png", "c": "https://a.example/", "d": "2.png"},
        files={"1.png": "dog", "2.png": "cat"},
    )
    assert re.findall(r'(?:id|embed|name)="(\w+)"', carried_xml(source, earlier)) == [*"bd1", "place", *"ac1"]


def test_a_link_that_a_person_added_needs_no_relationship():
    earlier = single(run("Die "), link("new", "Karte"), targets={"new": "https://example.com/map#top"})
    output = carry(read("docx", single(run("The map"))), earlier)
    assert contents("docx", output) == contents("docx", earlier)
    assert "r:id" not in source_of(output)


def test_note_marks_follow_their_notes_when_a_save_has_renumbered_them():
    source = single(run("Cats"), note_mark(1), run("dogs"), note_mark(2), footnotes=notes(n1="Cat", n2="Dog"))
    # The notes are in step with the source's, as the record would line them up.
    earlier = single(run("Hunde"), note_mark(7), run("Katzen"), note_mark(8), footnotes=notes(n8="Katze", n7="Hund"))
    assert re.findall(r'w:id="(\d)"', carried_xml(source, earlier)) == ["2", "1"]


def test_computed_fields_follow_the_source():
    source = single(field("REF _Ref2", run("Figure 4")), run(" on "), field("PAGEREF _Ref2", run("12")))
    earlier = single(field("PAGEREF _Ref1", run("9")), run(" zeigt "), field("REF _Ref1", run("Bild 3")))
    xml = carried_xml(source, earlier)
    assert shown_text(xml) == "12 zeigt Bild 4"
    assert "_Ref1" not in xml


def test_a_style_is_found_by_its_name_or_else_spelled_out():
    source = single(run("Text"), styles=style("Strong", "Strong", BOLD))
    runs = run("a", '<w:rStyle w:val="Fett"/>') + run("b", '<w:rStyle w:val="Mine"/><w:sz w:val="9"/>')
    earlier = single(runs, styles=style("Fett", "Strong", BOLD) + style("Mine", "Mine", ITALIC))
    expected = run("a", '<w:rStyle w:val="Strong"/>') + run("b", f'{ITALIC}<w:sz w:val="9"/>')
    assert expected in carried_xml(source, earlier)


def test_what_the_rest_of_the_document_needs_is_put_back():
    opening = field_mark("begin") + run("<w:instrText>TOC</w:instrText>") + field_mark("separate")
    first = paragraph(opening, bookmark(1, "place", run("One")), note_mark(1), picture("a"))
    source = package(first + paragraph(run("Two"), field_mark("end")))
    xml = carried_xml(source, package(paragraph(run("Eins"), field_mark("end")) + paragraph(run("Zwei"))))
    names = re.findall("begin|TOC|separate|end|bookmark...|footnote|drawing|Eins|Zwei", xml)
    assert " ".join(names) == "bookmarkSta begin TOC separate Eins bookmarkEnd footnote Zwei end"


@pytest.mark.parametrize("addition", [picture("a"), note_mark(1), run('<w:commentReference w:id="0"/>')], ids=range(3))
def test_a_paragraph_with_a_new_picture_note_or_comment_cannot_be_carried_over(addition):
    document = read("docx", single(run("Text")))
    (translation,) = blocks(read("docx", single(run("Wort"), addition)))
    assert carry_over(document, blocks(document)[0], translation) is None


def test_the_bytes_of_a_document_do_not_depend_on_the_clock(monkeypatch):
    document = translate(read("docx", single(run("Text"))), capitals)
    output = render(document)
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert carry(document, output) == output


def test_the_fragment_of_a_person_is_a_translation_of_the_segment():
    targets = {"a": "https://a.example", "b": "https://b.example"}
    document = read(
        "docx", single(link("a", "Cats"), run(" really ", BOLD), run("like the "), link("b", "dogs"), targets=targets)
    )
    earlier = single(link("b", "Hunde"), run(" mögen die "), link("a", "Katzen"), run(" sehr", BOLD), targets=targets)
    coded = CodedText(document.segments[0])
    text = coded.write(read("docx", earlier, "de").segments[0].source)
    output = render(document.with_segments([coded.with_translation(text)]))
    assert contents("docx", output) == contents("docx", earlier)
    assert re.findall(r'r:id="(\w)"', source_of(output)) == ["b", "a"]


def test_links_follow_the_bookmarks_of_a_table_of_contents_that_was_made_anew():
    entries = '<w:hyperlink w:anchor="_Toc{0}1" w:tooltip="{1}">' + run("{1}") + "</w:hyperlink>"
    entries += field('HYPERLINK \\l "_Toc{0}2"', run("{1}"))
    xml = carried_xml(single(entries.format(9, "Title")), single(entries.format(1, "Titel")))
    assert re.findall(r"_Toc\d+|Tit\w+", xml) == ["_Toc91", "Titel", "Titel", "_Toc92", "Titel"]
