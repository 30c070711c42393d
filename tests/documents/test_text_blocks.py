"""The blocks of plain text, wrapped text and subtitles."""

import textwrap
from functools import partial
from random import Random

import pytest

from dragoman.documents import blocks, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.subtitles.document import joined_fragment
from tests.documents.fake_translations import capitals, carry, contents, read, scramble, translate

TEXT = """\
The park opens at nine, and the well-known garden
behind it opens an hour later.
- Bring a hat.
- Leave your dog at home, as the ducks are afraid
  of it.
 \t
> It was the best day that we had in all of that
> long summer.
>
> Ann

\f

1984
"""
SRT = """\
1
00:00:01,000 --> 00:00:02,000
<i>We went to the park...</i>

2
00:00:02,000 --> 00:00:03,000
<i>...and fed the
ducks there.</i>

3
00:00:04,000 --> 00:00:05,000

4
00:00:06,000 --> 00:00:07,000
- Who <b>came</b>?
- Nobody.

It rained,
all day.
00:00:08,000 --> 00:00:09,000
The end.
00:00:10,000 --> 00:00:11,000
1984"""
VTT = """\
WEBVTT

first
00:01.000 --> 00:02.000 align:start
<v Ann>Tea &amp; <00:01.500>cake <00:01.800>now.
\x20
More tea.

00:03.000 --> 00:04.000
We went to

00:04.000 --> 00:05.000
the park.
"""
ODD_WORDS = [">", ">" * 60, "12", "NOTE", "--->", "10:30 --> 11:00", "-", "\n\n", "\r", "公园", "\xa0"]


@pytest.mark.parametrize(
    ("format", "source"),
    [("text", TEXT), ("wrapped", TEXT), ("srt", SRT), ("srt", SRT.replace("\n", "\r\n")), ("vtt", VTT)],
    ids=["text", "wrapped", "srt", "crlf", "vtt"],
)
def test_any_translation_has_the_blocks_of_its_source_and_is_carried_over_unchanged(format, source):
    document = read(format, source)
    for seed in range(150):
        output = render(translate(document, partial(scramble, random=Random(seed), odd_words=ODD_WORDS)))
        assert all(contents(format, output)), seed
        assert carry(document, output) == output, seed


def test_a_carried_line_is_written_as_typed_among_new_translations():
    document = translate(read("text", "One\n\nTwo\nThree\n"), capitals)
    assert [block.line for block in blocks(document)] == [1, 3, 4]
    assert carry(document, "Eins\r\n  Zwei \r\n\r\nDrei", [1]) == b"ONE\n\n  Zwei \nTHREE\n"


def test_a_wrapped_block_has_all_the_paragraphs_between_two_blank_lines():
    document = translate(read("wrapped", TEXT), capitals)
    assert [(block.line, len(block.segment_ids)) for block in blocks(document)] == [(1, 3), (7, 1), (10, 1), (14, 1)]
    output = carry(document, "Der Park\n  öffnet.\n\nb\n\nc\n\nd", [0]).decode()
    assert output.startswith("Der Park\n  öffnet.\n \t\n> IT WAS")


@pytest.mark.parametrize("margin", ["", "  ", "> "])
@pytest.mark.parametrize(
    "text", ["A well-known rule - if a > b, pre- and post-war 1. it holds.", "公园九点开门，花园晚一小时。"]
)
def test_wrapping_a_block_again_leaves_its_content(text, margin):
    for width in range(12, 40):
        wrapped = textwrap.fill(text, width, initial_indent=margin, subsequent_indent=margin)
        assert contents("wrapped", wrapped) == contents("wrapped", margin + text)


@pytest.mark.parametrize("format", ["text", "wrapped"])
def test_joining_two_words_or_binding_them_is_an_edit(format):
    assert len(set(contents(format, "Haus tür\n\nHaustür\n\nHaus\xa0tür\n\n> Haustür"))) == 4


def cues(*texts, start=1):
    timed = [f"{time}\n00:00:{time:02},000 --> 00:00:{time:02},900\n{text}\n" for time, text in enumerate(texts, start)]
    return "\n".join(timed)


def test_the_cues_of_a_sentence_share_its_segment():
    document = read("srt", SRT)
    segment_ids = [segment.id for segment in document.segments]
    assert [segment_ids.index(*block.segment_ids) for block in blocks(document)] == [0, 0, 1, 2, 3, 4]


def test_a_cues_content_is_its_text_and_tags():
    one_line = contents("srt", cues("<i>We went home.</i>", "- Who? - <b>Ann and</b> I."))
    broken = cues("<i>We went</i>\n<i>home.</i> ", "- Who?\n- <b>Ann</b>\n<b>and</b> I.", start=7)
    assert contents("srt", broken) == one_line
    assert len(set(contents("srt", cues("We went.", "<i>We went.</i>", "<i>We</i> went.", "We want.")))) == 4


def test_a_carried_cue_wins_over_its_share_and_has_the_timing_of_the_source():
    document = translate(read("srt", cues("We went to", "the park.")), capitals)
    earlier = cues("Wir gingen", " in den \n<b>Park</b>.", start=30).replace("\n", "\r\n")
    assert carry(document, earlier, [1]).decode() == cues("WE WENT TO", " in den \n<b>Park</b>.")


def test_time_stamps_within_a_carried_cue_follow_the_source():
    earlier = VTT.replace("cake", "Kuchen")
    later_source = VTT.replace("00:01.", "00:00.")
    assert contents("vtt", later_source) == contents("vtt", VTT)
    assert carry(read("vtt", later_source), earlier).decode() == later_source.replace("cake", "Kuchen")


def test_the_joined_cues_of_a_person_are_a_translation_of_the_segment():
    document = read("srt", cues("<i>We went to...</i>", "<i>...the <b>big</b>\npark.</i>"))
    earlier = cues("<i>Wir gingen los...</i>", "<i>...Zum\n<b>großen</b> Park!</i>")
    (segment,) = document.segments
    coded = CodedText(segment)
    text = coded.write(joined_fragment(blocks(read("srt", earlier, "de"))))
    assert render(document.with_segments([coded.with_translation(text)])).decode() == earlier
