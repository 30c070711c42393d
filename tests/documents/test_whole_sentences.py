"""Sentences that run over cues, over wrapped lines, or through the branches of an ICU message."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError, translate_file
from tests.scripted import best, kinds, scripted
from tests.toys import FORMAT_1


def srt(*texts, gap=0.1):
    def time(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    starts = (index * (1 + gap) for index in range(len(texts)))
    return "".join(
        f"1\n{time(start)} --> {time(start + 1)}\n{text}\n\n" for start, text in zip(starts, texts, strict=True)
    )


@pytest.mark.parametrize(
    ("cues", "gap", "sizes"),
    [
        (["I would never", "sell it to", "Mr.", "Oh.", "Go."], 0.1, [4, 1]),
        (["I would never", "sell it."], 2.1, [1, 1]),
        (["one", "two", "three", "four", "five."], 2, [4, 1]),
        (["one", "two", "three. Then", "four", "five."], 0, [5]),
        (["I would", "- Sell it.", "And", "JOHN: No", "[door]", "it is."], 0.1, [1] * 6),
        (["<i>I would</i>", "sell it."], 0.1, [1, 1]),
        (["I would", "Mary: no."], 0.1, [1, 1]),
        (["[door]\nMAN: Go\nWOMAN: No.", "♪ la ♪\n♪ la ♪"], 0.1, [1, 1]),
        (["<i>I would</i>\n<i>never</i>", "<i>sell it.</i>"], 0.1, [3]),
        (["I would...", "...sell it...", "Go."], 0.1, [2, 1]),
    ],
)
def test_cues_are_joined_only_within_a_sentence_of_one_speaker(through, cues, gap, sizes):
    assert through("srt", srt(*cues, gap=gap)) == srt(*cues, gap=gap).upper().replace("I>", "i>")
    assert [1 + text.count("<br") for text in through.seen] == sizes


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("Nie<br m0/>verkaufe ich<br m1/>es.", ["Nie", "verkaufe ich", "es."]),
        ("Nie verkaufe ich „es“.<br m0/><br m1/>", ["Nie verkaufe", "ich", "„es“."]),
        ("<br m0/><br m1/>Nie verkaufe ich es.", ["Nie", "verkaufe", "ich es."]),
        ("Nie.<br m0/><br m1/>", ["Nie."] * 3),
        ("我不卖。<br m0/><br m1/>", ["我", "不", "卖。"]),
    ],
)
def test_no_cue_is_left_empty_and_each_keeps_its_own_tags(through, translation, expected):
    done = through("srt", srt("<i>I would</i>", "<i>never</i>", "<i>sell it.</i>"), lambda _: translation)
    assert done == srt(*(f"<i>{text}</i>" for text in expected))


def test_a_pair_of_tags_is_closed_in_each_cue_that_it_reaches(through):
    done = through("srt", srt("I {\\i1}never{\\i0}", "sell."), lambda _: "Ich <m0>verkaufe<br m2/>nie</m0> was.")
    assert done == srt("Ich {\\i1}verkaufe{\\i0}", "{\\i1}nie{\\i0} was.")


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "B", ".", "...", " ", "\n", "<i>", "</i>", "- ", "{\\an8}", "♪"]), max_size=6),
        max_size=6,
    )
)
def test_any_cues_keep_their_times_and_their_words(through, parts):
    cues = ["\n".join(filter(None, map(str.strip, "".join(each).split("\n")))) for each in parts]
    done = through("srt", srt(*cues), lambda text: text.replace("a", "ä"))
    assert [re.sub(r"<.*?>|\{.*?\}|\W", "", each) for each in done.replace("ä", "a").split("-->")] == [
        re.sub(r"<.*?>|\{.*?\}|\W", "", each) for each in srt(*cues).split("-->")
    ]


def test_webvtt_gets_its_language_and_text_outside_a_cue_a_warning(through):
    text = "WEBVTT\nLanguage: en-US\n\n00:01.000 --> 00:02.000\n\nStray.\n\n00:03.000 --> 00:04.000\nGo.\n"
    assert through("vtt", text) == text.replace("en-US", "de").replace("Go", "GO")
    assert "line 6: This text is outside any cue" in through.warnings


WRAPPED = """A heading
The device must not be used near water, and the
maker accepts no liability if it is not put in by
Ann.

  - An item that is long enough to run over its own
    line.
  - Another.
> Quoted words that run on and on and on and on and
> end.
"""


def test_wrapped_paragraphs_are_translated_whole_and_wrapped_again(through):
    assert through("wrapped", WRAPPED) == WRAPPED.upper()
    assert [text.split()[-1] for text in through.seen] == ["heading", "Ann.", "line.", "Another.", "end."]
    assert max(map(len, through("wrapped", WRAPPED, lambda text: f"{text} {text}").splitlines())) <= 51


def test_commands_tables_and_lettered_items_are_not_joined(through):
    lines = ["    make all", "    make it", "", "the name of it       one", "the size that it has all   two", ""]
    lines += ["a) the first of the items here", "b) a second one, of a rather well-", "   known kind"]
    through("wrapped", "\n".join(lines))
    assert (len(through.seen), through.seen[-1]) == (6, "a second one, of a rather well-known kind")


def test_lines_are_joined_only_when_asked_and_otherwise_get_a_hint(cli, tmp_path):
    (tmp_path / "a.txt").write_text(
        "The dog sleeps in the garden and the\ncat sings in the garden today and the\nbird eats.\n"
    )
    plain, joined = (cli("translate", FORMAT_1, tmp_path / "a.txt", *flags) for flags in ([], ["--wrapped"]))
    assert (len(plain.out.splitlines()), "add --wrapped" in plain.err, "add --wrapped" in joined.err) == (
        3,
        True,
        False,
    )
    assert "of 1 sentence" in joined.err
    with pytest.raises(DragomanError, match="--wrapped is for plain text"):
        translate_file(scripted(), "a.html", "b.html", wrapped=True)


@pytest.mark.parametrize(
    ("language", "message", "read", "expected"),
    [
        (
            "de",
            "You have {n, plural, =0 {no books} one {a book} other {# books}}.",
            ["You have no books.", "You have a book.", "You have 17 books."],
            "{n, plural, =0 {You have no books.} one {You have a book.} other {You have # books.}}",
        ),
        (
            "ru",
            "{g, select, male {{n, plural, one {He has one} other {He has {n}}}} other {None}}",
            ["He has 21", "He has 2", "He has 17", "He has 2.5", "None"],
            "{g, select, male {{n, plural, one {He has {n}} few {He has {n}} many {He has {n}} "
            "other {He has {n}}}} other {None}}",
        ),
        (
            "ko",
            "{a, plural, one {# cat} other {# cats}} and {b, plural, offset:1 other {# dogs}}",
            ["28 cats and 17 dogs"],
            "{a, plural, other {{b, plural, offset:1 other {{a, number} cats and # dogs}}}}",
        ),
    ],
)
def test_each_branch_of_an_icu_message_is_a_sentence_and_plurals_are_the_targets(language, message, read, expected):
    translator = scripted(target=language)
    found = best(translator, message)
    assert (found.text, translator.backend.read, found.review) == (expected, read, True)
    assert "PLURAL_FORMS" in kinds(found)


def test_an_icu_message_stays_valid_whatever_the_model_writes():
    found = best(scripted("l'X1 # }{ d'or"), "{n, selectordinal, other {Of '{'# now}}")
    assert found.text == "{n, selectordinal, other {l'''{'# '#'  d'or}}"


@pytest.mark.parametrize(
    "message", ["{n, plural, one {A dog} other {Dogs}", "{a, select, x {b} y {c}}" * 9], ids=["open", "vast"]
)
def test_an_icu_message_that_cannot_be_taken_apart_stays_and_is_marked(message):
    found = best(scripted("MODEL"), message)
    assert (found.text, kinds(found)) == (message, ["BRANCHES_KEPT"])


def test_an_approved_icu_message_comes_back_and_one_in_xliff_keeps_its_codes(tmp_path):
    translator, message = scripted(target="ko"), "{n, plural, one {A dog} other {# dogs}}"
    translator.remember(message, "{n, plural, other {개 #마리}}")
    assert (best(translator, message).text, best(translator, message).review) == (
        "{n, plural, other {개 #마리}}",
        False,
    )
    source = '{N, plural, one {<x id="a"/> cat} other {<x id="b"/> cats}}'
    (tmp_path / "a.xlf").write_text(
        f'<xliff><file><trans-unit id="1"><source>{source}</source></trans-unit></file></xliff>'
    )
    translate_file(translator, tmp_path / "a.xlf", tmp_path / "b.xlf")
    assert '>{N, plural, other {<x id="b"/> cats}}</target>' in (tmp_path / "b.xlf").read_text()
