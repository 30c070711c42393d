import pytest

from dragoman import DragomanError

SRT = """\ufeff7
00:00:01,000 --> 00:00:02,500  X1:1
{\\an8}<i>We went to
Paris.</i>

8
00:00:03,000 --> 00:00:04,000

9
00:00:05,000 --> 00:00:06,000
- Who?
- 1984"""
VTT = """WEBVTT - keep

NOTE keep
keep

STYLE
::cue(b) { color: red }

keep-id
01:02.000 --> 01:04.000 align:start
<v Keep>Tea &amp; <c.keep>cake</c> <01:03.000>now
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"], ids=ascii)
def test_only_the_words_of_an_srt_file_change(through, end):
    expected = SRT.replace("We went to\nParis", "WE WENT TO\nPARIS").replace("Who", "WHO")
    assert through("srt", SRT.replace("\n", end)) == expected.replace("\n", end)
    assert through.seen == ["<m0/><m1>We went to<br m2/>Paris.</m1>", "<m0/>Who?<hr m1/><m2/>1984"]
    assert through("srt", SRT.replace("\n", end), str) == SRT.replace("\n", end)


def test_only_the_words_of_a_webvtt_file_change(through):
    assert through("vtt", VTT) == VTT.replace("Tea", "TEA").replace("cake", "CAKE").replace("now", "NOW")


def test_a_translation_cannot_end_its_cue_or_begin_another(through):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
    assert through("srt", cue.format("a\nb\nc"), lambda _: "<br m0/>x --> y<br m1/>") == cue.format("x -> y")


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("srt", SRT.replace("03,000 -->", "03,000 ->"), "a.srt, line 7 should be a timing"),
        ("srt", "Just words.", "a.srt, line 1 should be a timing"),
        ("vtt", SRT, "a.vtt, line 1 isn't WEBVTT"),
    ],
    ids=["arrow", "text", "header"],
)
def test_a_faulty_file_is_refused_with_its_line(through, format, content, message):
    with pytest.raises(DragomanError, match=message):
        through(format, content)


def test_a_line_of_spaces_ends_no_webvtt_cue_and_a_voice_begins_a_sentence(through):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n \n<v A>I saw</v>\n<v B>it</v>\n&gt;&gt; 10:30 -&gt; tea\n"
    assert through("vtt", cue) == cue.replace("saw", "SAW").replace("it", "IT").replace("tea", "TEA")
    assert through.seen[0].count("<hr") == 2
