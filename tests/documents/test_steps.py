"""A document as data, between `extract`, `translate_documents` and `render`."""

from pathlib import Path

import pytest

from dragoman.documents import extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.documents.segments import State
from dragoman.translation.documents import translate_documents
from tests import slides
from tests.samples import TEMPLATES, packed, paragraph, run, sample, source_of
from tests.scripted import scripted

UNIT = '<trans-unit id="{0}"><source>{0}</source></trans-unit>'
# For each format: what goes before the texts, how one is written, what goes between two, and what goes after them.
LAYOUTS = {
    "a.txt": ("", "{0}\n", "", ""),
    "a.docx": ("", paragraph(run("{0}")), "", ""),
    "a.pptx": ("", slides.shape(slides.paragraph("{0}")), "", ""),
    "a.md": ("", "{0}\n", "\n", ""),
    "a.html": ("", "<p>{0}</p>", "", ""),
    "a.srt": ("", "1\n00:00:01,000 --> 00:00:02,000\n{0}\n", "\n", ""),
    "a.po": ("", 'msgid "{0}"\nmsgstr ""\n', "\n", ""),
    "a.xlf": ('<xliff version="1.2"><file>', UNIT, "", "</file></xliff>"),
    "a.json": ("{", '"{0}": "{0}"', ", ", "}"),
    "a.xml": ("<resources>", '<string name="{0}">{0}</string>', "", "</resources>"),
    "a.strings": ("", '"{0}" = "{0}";', "\n", ""),
}


def extracted(name, content, earlier=None):
    file = InputFile(content, name, format_of(Path(name)), "en", "de")
    return extract(file._replace(earlier=earlier and file._replace(content=earlier)))


def with_texts(name, *texts):
    before, each, between, after = LAYOUTS[name]
    content = before + between.join(map(each.format, texts)) + after
    return extracted(name, packed(name, content))


def edited(document, old, new):
    coded_texts = [CodedText(segment) for segment in document.segments if old in segment.text]
    return document.with_segments(coded.with_translation(coded.text.replace(old, new)) for coded in coded_texts)


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_document_is_rendered_again_with_other_text_and_no_model(name):
    def fresh():
        return extracted(name, sample(name, "Good morning"))

    document = fresh()
    first = source_of(render(edited(document, "morning", "evening")))
    second = source_of(render(edited(document, "morning", "night")))
    assert "Good evening" in first
    assert "Good night" in second
    assert second == source_of(render(edited(fresh(), "morning", "night")))
    assert source_of(render(document)) == source_of(render(fresh()))


@pytest.mark.parametrize("name", LAYOUTS)
def test_ids_survive_an_added_sentence(name):
    def ids(*texts):
        return {segment.text: segment.id for segment in with_texts(name, *texts).segments if segment.text}

    before = ids("Open it.", "Shut it.")
    after = ids("Look.", "Open it.", "Wait.", "Shut it.")
    assert len(set(after.values())) == 4
    assert before == {text: after[text] for text in ("Open it.", "Shut it.")}


def test_equal_texts_have_ids_of_their_own():
    document = with_texts("a.txt", "Yes.", "Yes.")
    second = CodedText(document.segments[1]).with_translation("Doch.")
    assert render(document.with_segments([second])) == b"Yes.\nDoch.\n"


def test_a_segment_of_another_document_is_refused():
    with pytest.raises(KeyError, match="no segment"):
        with_texts("a.txt", "Yes.").with_segments(with_texts("a.txt", "No.").segments)


def test_each_segment_says_what_became_of_it():
    content = b'{"kept": "The cat sleeps.", "translated": "A man eats.", "unchanged": "The dog", "skipped": "1, 2"}'
    document = extracted("a.json", content, earlier=b'{"kept": "Die Katze ruht."}')
    assert [segment.state for segment in document.segments] == [State.KEPT, State.NEW, State.NEW, State.NEW]
    (result,) = translate_documents(scripted("The dog"), [document])
    states = [segment.state for segment in result.document.segments]
    assert states == [State.KEPT, State.TRANSLATED, State.UNCHANGED, State.SKIPPED]
    assert document.segments[1].state is State.NEW

    (segment,) = extracted("a.html", b"<p>A <b>cat</b></p>").segments[1:2]
    assert CodedText(segment).with_translation("Eine Katze").state is State.FAILED


def test_documents_share_a_batch_and_each_keeps_its_own_approved_translations():
    def catalogue(approved):
        entries = f'msgid "The dog sings."\nmsgstr "{approved}"\n\nmsgid "The dog sings. A man eats."\nmsgstr ""\n'
        return extracted("a.po", entries.encode())

    translator = scripted("Er isst.")
    batches = []
    search = translator.backend.translate
    translator.backend.translate = lambda requests, config: batches.append(len(requests)) or search(requests, config)
    documents = [catalogue("Der Hund singt."), catalogue("Es singt der Hund."), with_texts("a.md", "The dog sings.")]
    results = translate_documents(translator, documents)
    texts = [result.reports[0].text for result in results]
    assert texts == ["Der Hund singt. Er isst.", "Es singt der Hund. Er isst.", "Er isst."]
    assert [size for size in batches if size] == [3]


def test_a_message_of_spaces_alone_can_be_given_a_translation():
    document = extracted("a.json", b'{"gap": " "}')
    (segment,) = document.segments
    assert render(document.with_segments([CodedText(segment).with_translation("Leer")])) == b'{"gap": " Leer"}'
