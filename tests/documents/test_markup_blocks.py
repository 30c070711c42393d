"""The blocks of Markdown and HTML, and carrying them from one translation into the next."""

import random
import re
from dataclasses import replace

import pytest

from dragoman.documents import blocks, carry_over, extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.text.words import has_letters

GUIDE = """\
---
title: Tea
---
Quick start
-----------

Read the [guide](guide.md "Guide") **first**, then `brew` and [terms].\\
See ![a dog](dog.png) and ![a cat](cat.png) <!-- two --> here[^1].

> - One item that
>   is wrapped
>
>   ```sh
>   brew  # Brew it
>   ```

    indented

Name|Meaning|Note
-|-|-
`a\\|b`|Tea <div>x</div> cake|

<p title=Hello>A <b>bold</b>
word</p>

<a href="x">
Some <i>more</i></a> words

<!-- note --> A remark

{% highlight python %}
pass
{% endhighlight %}

[terms]: terms.html
Right after it

[^1]: A note.
"""
PAGE = """\
<!DOCTYPE html>
<html lang="en"><title>Tea</title><meta name=description content=Shop>
<script>say("tea")</script>
<nav><a href=/a>Home</a> | <a href=/b title='About us'>About</a> <a lang=de href=/de><div>Deutsch</div></a></nav>
<h1 title="Top">The 1<sup>st</sup> <span lang="en">cup</span></h1>
<p>Shut the
   <b>green</b> gate,<br>then go. <img src=gate.png alt="A gate">
<div lang="de" title="Zitat"><p>Eins<p>Zwei</div>
<select><option>Green<option value=b>Black</select>
<textarea placeholder="Type">Text</textarea>
<pre>
 brew
</pre>
<table><tr><td>One<td></table>
"""
MARKER = re.compile(r"(<[^<>]*m\d+[^<>]*>|\{:?m+\d+\})")
ODD_TEXTS = [
    "",
    " ",
    "\xa0",
    "ü",
    "1. a",
    "- a",
    "# a #",
    "a: b",
    '"a"',
    "(a)",
    "a | b",
    "a\\",
    "---",
    "~~~",
    "<p>",
    "&",
]


def read(format, text, language="en"):
    content = text if isinstance(text, bytes) else text.encode()
    return extract(InputFile(content, f"a.{format}", format, language, "de"))


def kinds(document):
    return [block.kind for block in blocks(document)]


def contents(format, text):
    return [(block.kind, block.content) for block in blocks(read(format, text))]


def translate_oddly(document, generator):
    """Translate as a poor model might: with the markers in any order, and with text that looks like markup."""
    segments = []
    for segment in document.segments:
        if not has_letters(segment.text):
            continue
        coded = CodedText(segment)
        parts = MARKER.split(coded.text)
        for index in range(0, len(parts), 2):
            parts[index] = generator.choice([parts[index].upper(), generator.choice(ODD_TEXTS)])
        if generator.random() < 0.5:
            generator.shuffle(parts)
        segments.append(coded.with_translation("".join(parts)))
    return document.with_segments(segments)


def carry_all(document, earlier):
    carried = {}
    for index, (block, translation) in enumerate(zip(blocks(document), blocks(earlier), strict=True)):
        carried[index] = carry_over(document, block, translation)
    if None in carried.values():
        return None
    return render(replace(document, carried_blocks=carried))


def carry(format, source, earlier):
    content = carry_all(read(format, source), read(format, earlier, "de"))
    return content and content.decode()


def test_markdown_has_a_block_for_each_text_that_is_translated_or_copied():
    outline = [(block.line, block.kind, len(block.segment_ids)) for block in blocks(read("markdown", GUIDE))]
    assert outline == [
        (1, "front matter", 1),
        (4, "heading", 1),
        (7, "paragraph", 4),
        (10, "paragraph", 1),
        (13, "code", 0),
        (17, "code", 0),
        *[(19, "cell", 1)] * 3,
        *[(21, "cell", 1)] * 2,
        (23, "html attribute", 1),
        (23, "html paragraph", 1),
        (26, "html paragraph", 1),
        (29, "html paragraph", 1),
        (31, "template", 0),
        (35, "definition", 0),
        (36, "paragraph", 1),
        (38, "paragraph", 1),
    ]


def test_a_page_has_a_block_between_block_tags_and_for_each_of_their_attributes():
    outline = [(block.line, block.kind, len(block.segment_ids)) for block in blocks(read("html", PAGE))]
    assert outline == [
        (1, "paragraph", 1),
        (2, "title", 1),
        (2, "attribute", 1),
        (3, "script", 0),
        (4, "paragraph", 4),
        (5, "attribute", 1),
        (5, "heading", 1),
        (6, "paragraph", 2),
        (8, "attribute", 0),
        *[(8, "paragraph", 0)] * 2,
        *[(9, "paragraph", 1)] * 2,
        (10, "attribute", 1),
        (10, "textarea", 0),
        (11, "pre", 0),
        (14, "cell", 1),
    ]


@pytest.mark.parametrize(
    ("format", "source"),
    [
        ("markdown", GUIDE),
        ("markdown", GUIDE.replace("\n", "\r\n")),
        ("markdown", "---\nA\n---\n> B\n---\n"),
        ("html", PAGE),
    ],
    ids=["guide", "crlf", "rule", "page"],
)
def test_any_translation_has_its_sources_blocks_and_is_carried_byte_for_byte(format, source):
    document = read(format, source)
    for seed in range(40):
        output = render(translate_oddly(document, random.Random(seed)))
        earlier = read(format, output, "de")
        assert kinds(earlier) == kinds(document), output.decode()
        assert carry_all(document, earlier) == output
        assert carry_all(translate_oddly(document, random.Random(-seed - 1)), earlier) == output


@pytest.mark.parametrize(
    ("format", "text", "respelled"),
    [
        ("markdown", "_a_ __b__ &amp; `c` e\u0301", "*a*\r\n  <strong>b</strong>  \\& `` c `` é"),
        ("markdown", "**Note**\nSee {{ a b }}  \nc", "> **Note** See {{ a\n> b }}\\\n> c"),
        ("markdown", "[a b](<c> 'd') ![e *f*](g)", '[a\nb](c "d") ![e\n_f_](g)'),
        ("markdown", "[a]\n\n[a]: <b> 'c'", '[a][A]\n\n[A]: b "c"'),
        ("markdown", "a <img src='b' alt=c>", 'a <img alt="c" src="b" />'),
        ("markdown", "A\nb\n===", "## A b ##"),
        ("markdown", "a|b\n-|-", "| a   | b |\n| --- | - |"),
        ("markdown", "    a\n     b", "- ~~~\r\n  a\r\n   b\r\n  ~~~"),
        ("markdown", "<pre>\na\n b\n</pre>", "- <pre>\n  a\n   b\n  </pre>"),
        ("markdown", "---\na: 'b'\n---\n", '---\r\na: "b"\r\n---\r\n'),
        (
            "html",
            "<P title=a>b &amp; <A HREF='c'>é</A><br>d",
            '<p title="a">\n b &#38;\n <a href="c"\n>&eacute;</a><br />\n d</p>',
        ),
        ("html", "<pre>a\n b</pre>", "<pre>\r\na\r\n b</pre>"),
    ],
)
def test_spelling_is_no_part_of_the_content(format, text, respelled):
    assert contents(format, text) == contents(format, respelled)


@pytest.mark.parametrize(
    ("format", "texts"),
    [
        ("markdown", ["a", "A", "*a*", "**a**", "\\*a\\*", "`a`", "`b`", "\\<em>a\\</em>", "<http://a>", "<http://b>"]),
        ("markdown", ["[a](b)", "[a](c)", "[a](b 'c')", "![a](b)", "![a](c)", "![c](b)", "a b", "a\\\nb", "a\xa0b"]),
        ("markdown", ["```\na\n```", "```\n a\n```", "```sh\na\n```", "[a]: b", "[a]: c", "$\\{$", "${$"]),
        (
            "html",
            ["a", "<b>a</b>", "&lt;b>a&lt;/b>", "<a href=b>a</a>", "<a href=c>a</a>", "<img alt=a>", "<img alt=b>"],
        ),
        ("html", ["<pre>a b</pre>", "<pre>a  b</pre>", "<img src='<?= $a ?>'>", "<img src='<?= $b ?>'>"]),
    ],
)
def test_words_and_markup_are_part_of_the_content(format, texts):
    assert len({tuple(contents(format, text)) for text in texts}) == len(texts)


@pytest.mark.parametrize(
    ("format", "source", "corrected"),
    [
        ("markdown", "1. One two\n", "1. _Eins_ &amp;\nzwei  \n      drei\n"),
        ("markdown", "A\r\n\r\n> One", "A\r\n\r\n> Eins\r\n>zwei"),
        (
            "markdown",
            "---\ntitle: Tea\n---\n```\n# Brew\n```\n[a]: /en",
            "---\ntitle: Tee\n---\n~~~\n# Brühen\n\n~~~\n[a]: /de",
        ),
        ("markdown", "> <p>One\n> two\n\n\xa0\nthree", "> <p>Eins\n> zwei\n\n\xa0\ndrei"),
        ("html", "<html><p title=One>\n Two\n</p>", '<html><p title="Eins &amp; ü">\n Zwei\n  <I>&uuml; ü</I>\n</p>'),
        ("html", "<option>Tea<option>Gin", '<option value="Tea">Tee<option>Gin'),
    ],
)
def test_a_persons_text_is_carried_byte_for_byte(format, source, corrected):
    assert carry(format, source, corrected) == corrected


@pytest.mark.parametrize(
    ("format", "source", "earlier", "expected"),
    [
        ("markdown", "> 1. One\r\n", "_Eins_  \nzwei\n", "> 1. _Eins_  \r\n>    zwei\r\n"),
        ("markdown", "One\n", "> - Eins\n>   zwei\n", "Eins\nzwei\n"),
        ("markdown", "> One\ntwo\n", "Eins\n2.\n", "> Eins\n> 2.\n"),
        ("markdown", "# One\n", "Eins\nzwei\n===\n", '# <a id="one"></a>Eins zwei\n'),
        ("markdown", "One\n===\n", "# 1. Eins\n", '<a id="one"></a>1\\. Eins\n===\n'),
        ("markdown", "# One\n", "Eins #\n===\n", '# <a id="one"></a>Eins \\#\n'),
        ("markdown", "a|b\n-|-\n", "| - a | b\\ |\n|-|-|\n", "\\- a|b\\\n-|-\n"),
        ("markdown", "> ```\n> a\n> ```\n", "~~~sh\nb\n\n c\n~~~\n", "> ~~~sh\n> b\n>\n>  c\n> ~~~\n"),
        ("markdown", "```\na\n```\n", "    ```\n", "````\n```\n````\n"),
        ("markdown", "\ta\n", "```sh\nb", "```sh\nb\n```\n"),
        ("markdown", "- <p>One</p>\n", "<p>Eins\nzwei</p>\n", "- <p>Eins\n  zwei</p>\n"),
        ("markdown", "> <p>One</p>\n", "<p>Eins\nzwei</p>\n", "> <p>Eins zwei</p>\n"),
        ("html", "<p title='One'>\r\nTwo", '<p title="Gibt\'s">Zwei\ndrei', "<p title='Gibt&#x27;s'>\r\nZwei\r\ndrei"),
        ("html", "<html><p>One", "<meta charset=utf-8><p>Fünf", "<html><p>F&#252;nf"),
    ],
)
def test_a_carried_block_is_fitted_to_its_new_place(format, source, earlier, expected):
    assert carry(format, source, earlier) == expected


@pytest.mark.parametrize(
    ("format", "source", "earlier"),
    [
        ("markdown", "One", "[Eins][a]\n\n[a]: b"),
        ("markdown", "One", "![Eins][a]\n\n[a]: b"),
        ("markdown", "One", "Eins[^1]\n\n[^1]: Zwei"),
        ("markdown", "[a]: b", "[c]: b"),
        ("markdown", "> <script>a</script>", "<script>// b\na</script>"),
        ("markdown", "<!-- a --> One", "<p>Eins"),
        ("markdown", "# One", "Eins\\\nzwei\n==="),
        ("markdown", "<div><pre>a</pre></div>", "<pre>a\n\nb</pre>"),
        ("html", "<html><script>a</script>", "<meta charset=utf-8><script>ü</script>"),
    ],
)
def test_a_block_that_would_lose_something_is_not_carried(format, source, earlier):
    document = read(format, source)
    assert carry_over(document, blocks(document)[0], blocks(read(format, earlier, "de"))[0]) is None


@pytest.mark.parametrize(
    ("format", "source", "corrected"),
    [
        ("markdown", "[One](a), [two](b), `c`, `d`[^1] e[^2]", "[Zwei](b), [eins](a), `d`, e[^2] `c`[^1]"),
        ("markdown", "[One][a] or [two][b]\n\n[a]: u\n[b]: u", "[Zwei][b] oder [eins][a]\n\n[a]: u\n[b]: u"),
        ("markdown", "![Dog](b) and ![cat](a) :smile:", ":smile: ![Katze](a) und ![Hund](b)"),
        ("markdown", 'See <a href="a">one</a>, <a href="b">two</a>', 'Sieh <a href="b">zwei</a>, <a href="a">eins</a>'),
        ("markdown", "The _cinema_", "Das<em>„Kino“</em>s"),
        ("html", "<a href=a>One</a> or <a href=b>two</a><br>", "<a href=b>Zwei</a><br> oder <a href=a>eins</a>"),
        (
            "html",
            'A <img src=b alt="dog"> b <img src=a alt="cat">',
            'C <img src=a alt="Katze"> d <img src=b alt="Hund">',
        ),
    ],
)
def test_a_persons_paragraph_comes_back_from_its_coded_text(format, source, corrected):
    document = read(format, source)
    earlier = read(format, corrected, "de")
    segments = {segment.id: segment for segment in document.segments}
    their_segments = {segment.id: segment for segment in earlier.segments}
    translated = []
    for id, their_id in zip(blocks(document)[0].segment_ids, blocks(earlier)[0].segment_ids, strict=True):
        coded = CodedText(segments[id])
        translated.append(coded.with_translation(coded.write(their_segments[their_id].source)))
    assert render(document.with_segments(translated)).decode() == corrected
