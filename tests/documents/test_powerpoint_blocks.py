"""The blocks of presentations, and how a paragraph of an earlier translation is carried over."""

import pytest

from dragoman.documents import blocks, carry_over
from dragoman.documents.coded_text import CodedText
from tests.documents.fake_translations import carry, contents, read
from tests.documents.test_powerpoint import BOLD, LINK, NUMBER, box, diagram, picture, runs_of, scales_of, table
from tests.projects import GERMAN, SENTENCES, Project, ToyModels
from tests.samples import source_of
from tests.slides import ORDINARY, STRICT, Part, paragraph, presentation, run, slide

SPELLED_OUT = 'b="0" i="0" sz="1800" spc="-1" strike="noStrike" baseline="0%"'
JUMP = '<a:hlinkClick r:id="{}" action="ppaction://hlinksldjump"/>'


def linked(id, address):
    return slide(box("See ", run("this", children=f'<a:hlinkClick r:id="{id}"/>')), **{id: address})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (box("One two"), box(run("One ", SPELLED_OUT), run("two", 'err="1"'))),
        (box("Title", style=f"<a:defRPr {BOLD}/>"), box(run("Title", BOLD))),
        (table(paragraph("Heading")), table(paragraph(run("Heading", BOLD)))),
        (box("Page ", NUMBER), box("Page ", NUMBER.replace("7", "8"))),
        (linked("a", "https://a.example"), linked("b", "https://A.example/")),
        (box("Text") + box(NUMBER) + picture("A cat"), picture("A cat") + box("") + box("Text")),
        (slide(**diagram(run("Plan", children=LINK), a="https://a.example")), slide(**diagram(run("Plan", "", LINK)))),
    ],
    ids=["runs", "inherited bold", "table style", "field", "address", "order", "SmartArt's link"],
)
def test_saving_changes_no_content(before, after):
    source = presentation(before)
    expected = contents("pptx", source)
    assert expected
    assert contents("pptx", presentation(after)) == expected
    assert contents("pptx", carry(read("pptx", source), presentation(after))) == expected


def test_words_emphasis_and_addresses_are_content():
    edits = [
        box("See this"),
        box("See that"),
        box(run("See this", BOLD)),
        box("See ", run("this", BOLD)),
        box(run("See", BOLD), " this"),
        box("See ", run("this", 'baseline="30000"')),
        linked("a", "https://a.example"),
        linked("a", "https://b.example"),
    ]
    assert len(set(contents("pptx", presentation(*edits)))) == len(edits)


def test_a_node_of_smartart_is_one_block_and_is_carried_into_its_drawing_too():
    document = read("pptx", presentation(slide(picture("A plan"), **diagram("Plan", "Do"))))
    assert [len(block.segment_ids) for block in blocks(document)] == [2, 2, 1]
    output = carry(document, presentation(slide(picture("Ein Plan"), **diagram("Planen", "Tun"))))
    assert [segment.text for segment in read("pptx", output).segments] == ["Ein Plan", "Planen", "Tun", "Planen", "Tun"]


@pytest.mark.parametrize("spelling", [ORDINARY, STRICT])
@pytest.mark.parametrize("address", ["https://a.example", "https://a.example/de"])
def test_a_carried_link_keeps_its_address(address, spelling):
    source = read("pptx", presentation(linked("rId1", "https://a.example"), spelling=spelling))
    output = carry(source, presentation(linked("rId7", address)))
    (segment,) = read("pptx", output).segments
    assert segment.source[1].address == address
    assert ("schemas.openxmlformats.org" in source_of(output)) == (spelling == ORDINARY)


def test_a_link_to_a_slide_becomes_the_sources_and_is_not_carried_without_one():
    def jumping(id):
        last = slide()
        return presentation(slide(box(run("End", children=JUMP.format(id))), **{id: last}), last)

    assert 'r:id="a"' in source_of(carry(read("pptx", jumping("a")), jumping("b")))
    plain = read("pptx", presentation(box("End")))
    assert carry_over(plain, blocks(plain)[0], blocks(read("pptx", jumping("b")))[0]) is None


def test_a_title_that_was_typed_for_a_charts_automatic_one_is_carried():
    def with_title(xml):
        return presentation(slide(chart=Part("chartSpace", f"<p:title>{xml}<p:overlay/></p:title>")))

    typed = with_title(f"<p:tx><p:rich>{paragraph('Umsatz')}</p:rich></p:tx>")
    automatic = with_title("")
    assert contents("pptx", carry(read("pptx", automatic), typed)) == contents("pptx", typed)
    assert contents("pptx", carry(read("pptx", automatic), automatic)) == [""]


def test_a_carried_paragraph_keeps_a_persons_formatting_and_is_fitted():
    source = read("pptx", presentation(box("Short", size=(250, 30))))
    output = carry(source, presentation(box("This sentence takes ", run("about two lines", 'i="1"'))))
    assert runs_of(output) == ["[pPr]", "This sentence takes ", "about two lines +i", "[endParaRPr]"]
    assert scales_of(output) == ["80000"]


def test_formatting_is_matched_with_the_sources_after_it_was_spelled_out():
    (source,) = read("pptx", presentation(box("Read the ", run("map", BOLD)))).segments
    earlier = presentation(box(run("Karte", f'{BOLD} sz="1800"'), run(" bitte lesen", SPELLED_OUT)))
    assert CodedText(source).write(read("pptx", earlier).segments[0].source) == "<m0>Karte</m0> bitte lesen"


def test_a_correction_stays_though_saving_repeated_the_masters_text(tmp_path, monkeypatch):
    def deck(texts, footers):
        layouts = [Part("sldLayout", box(footer)) for footer in footers]
        return presentation(*(slide(box(text), a=layouts[index % len(layouts)]) for index, text in enumerate(texts)))

    ToyModels(monkeypatch)
    first, second, third, footer = SENTENCES[:4]
    project = Project(tmp_path, "pptx")
    project.source.write_bytes(deck([first, second], [footer]))
    project.sync()
    project.target.write_bytes(deck(["Besser so.", GERMAN[second]], [GERMAN[footer]] * 2))
    project.source.write_bytes(deck([first, second, third], [footer]))
    project.sync()
    assert project.translations() == ["Besser so.", GERMAN[second], GERMAN[third], GERMAN[footer]]
    assert project.statuses() == ["approved", "machine", "machine", "machine"]


def test_text_that_was_added_to_a_translation_is_named_by_its_slide(tmp_path, monkeypatch):
    ToyModels(monkeypatch)
    project = Project(tmp_path, "pptx")
    project.source.write_bytes(presentation(*map(box, SENTENCES[:2])))
    project.sync()
    first, second = (box(GERMAN[sentence]) for sentence in SENTENCES[:2])
    project.target.write_bytes(presentation(first, second + box("Nur bei uns.")))
    (problem,) = project.sync().problems
    assert "a.pptx, slide 2 has text that isn't ours" in problem.message
