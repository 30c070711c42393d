import pytest

from dragoman.documents import extract
from dragoman.documents.document import InputFile
from dragoman.translation.documents import translate_documents
from dragoman.translation.translator import Translator
from tests.toys import FORMAT_1

XLIFF = '<xliff version="1.2"><file><body>\n<trans-unit id="1"><source>{}</source></trans-unit></body></file></xliff>'


@pytest.mark.parametrize(
    ("format", "content", "expected"),
    [
        (
            "html",
            '<p>Run <code>ls &amp;</code> <b>now</b>,<br>{{ you }}</p>\n<img alt="A cat">',
            [(1, "Run ls & now, {{ you }}", "RUN ls & NOW, {{ you }}"), (2, "A cat", "A CAT")],
        ),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\n- <i>Go</i>\n- No\n", [(3, "- Go - No", "- GO - NO")]),
        ("po", '#, c-format\nmsgid "Open %s\\nnow"\nmsgstr ""\n', [(2, "Open %s\nnow", "OPEN %s\nNOW")]),
        (
            "xliff",
            XLIFF.format('<g id="1">Hi</g> <x id="2" equiv-text="%s"/> of <x id="total"/>'),
            [(2, "Hi %s of {total}", "HI %s OF {total}")],
        ),
        ("text", "One\n***\nTwo", [(1, "One", "ONE"), (3, "Two", "TWO")]),
    ],
)
def test_segments_read_as_a_person_would_see_them(through, format, content, expected):
    through(format, content)
    assert [(each.line, each.source, each.text) for each in through.result.reports] == expected


def test_a_segment_that_lost_its_markup_stays_and_needs_review(through):
    through("html", "<p>A <b>cat</b></p>", change=lambda text: "Eine Katze")
    (segment,) = through.result.reports
    assert (segment.text, segment.confidence, segment.review) == ("A cat", 0, True)
    assert through.result.count.summary() == "1 of 1 sentence needs review."


def test_sentences_are_counted_each_time_they_come():
    page = b"<p>The cat sleeps. A man eats.</p><p>The cat sleeps. A man eats.</p><p>%s eats.</p>"
    (document,) = translate_documents(Translator.load(FORMAT_1), [extract(InputFile(page, "a", "html", "en", "de"))])
    assert [segment.review for segment in document.reports] == [False, False, True]
    assert document.count.summary() == "1 of 5 sentences needs review, in line 1."
