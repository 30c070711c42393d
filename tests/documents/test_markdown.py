import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dragoman import DragomanError
from dragoman.documents import render
from dragoman.documents.segments import State

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
GUIDE = """---
layout: keep
---
# Quick start #

Read the [guide](keep.md "Meaning") **first**, `keep` <kbd>keep</kbd> and [terms]. ![A dog](keep.png)

```sh
keep
```

    keep

| Option | Meaning |
| --- | --- |
| `a\\|b` | Tea \\| cake |

- [ ] First[^keep]
  1. Nested __bold__ <https://keep.org>

> [!NOTE]
> Be {{ keep }} quick $keep_a$ \\
> now

<details><summary>More</summary>

[^keep]: A note here.

[terms]: keep.html
"""


def outline(text):
    """Return the tree of a document, with its code and its links, and without its prose."""
    tokens = (each for token in PARSER.parse(text) for each in (token, *(token.children or ())))
    kept = (token for token in tokens if token.type not in ("text", "softbreak"))
    return [(each.type, each.attrs.get("href"), each.content * ("code" in each.type)) for each in kept]


def without_anchors(text):
    return re.sub('<a id="[^"]*"></a>', "", text)


def shown(text):
    return " ".join(PARSER.render(text).replace("&gt;", ">").split())


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=ascii)
def test_only_the_prose_changes(through, end):
    words = "Quick start|Read the|guide|first|and|A dog|Option|Meaning|Tea|cake|First|Nested|bold|Be|quick|now|More"
    expected = re.sub(rf"(?<![a-z])({words}|A note here)(?![a-z])", lambda match: match[0].upper(), GUIDE)
    expected = expected.replace("[terms].", "[TERMS][terms].")
    assert through("markdown", GUIDE.replace("\n", end)) == expected.replace(" \\\n", "\\\n").replace("\n", end)


def test_a_wrapped_paragraph_is_translated_whole_and_wrapped_again_within_its_quotation(through):
    done = through("markdown", f"> - {'one two ' * 5}and\n>   three four\n", lambda text: text + " 5. - five" * 5)
    assert through.seen == ["one two " * 5 + "and three four"]
    assert outline(done) == outline("> - a")
    assert [line[:4] for line in done.splitlines()] == ["> - ", ">   ", ">   "]


MARKUP = [*"*_`[]!#->|\\a", "**", "__", "(a)", "<b>", "&amp;", "1.", "~~", "=="]


@given(
    st.lists(st.sampled_from([*MARKUP, " ", " "]), max_size=9).map("".join),
    st.sampled_from(["{}", "# {}", "| {} |\n|-|", "- {}\n  x"]),
)
def test_what_the_model_writes_stays_text(through, written, block):
    done = without_anchors(through("markdown", block.format("x [y](z) x"), lambda text: text.replace("x", written)))
    assert outline(done) == outline(block.format("x [y](z) x"))
    texts = [each.content for token in PARSER.parse(done) for each in token.children or () if each.type == "text"]
    assert "".join("".join(texts).split()) == "".join(f"{written}y{written}{written * block.endswith('x')}".split())


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("Das Heim<m0>kino</m0>s", "Das Heim*kino*s"),
        ("Das<m0> Kino </m0>da", "Das _Kino_ da"),
        ("Das<m0>„Kino“</m0>s", "Das<em>„Kino“</em>s"),
    ],
)
def test_emphasis_takes_effect_wherever_it_lands(through, translation, expected):
    assert through("markdown", "The _cinema_", lambda _: translation) == expected


PARTS = ["a", "b c", " ", "\n", "\n\n", "*", "**", "_", "`", "[", "](u)", "]", "![", "> ", "- ", "1. ", "# ", "\\"]
PARTS += ["\t", "|", "\n|-|-|\n", "<i>", "</i>", "&lt;", "  \n", "\n===\n", "    ", "[a]: u\n", "<div>", "~~"]


@given(st.lists(st.sampled_from(PARTS), max_size=16).map("".join))
def test_any_document_keeps_its_look_when_every_paragraph_is_written_anew(through, text):
    done = without_anchors(through("markdown", text, lambda each: each.replace("c", "ç") + " "))
    assert re.sub(r"\s", "", shown(done)).replace("ç", "c") == re.sub(r"\s", "", shown(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [("> " * 200 + "deep", "nested over 100"), ("a|" * 200 + "\n" + "-|" * 200 + "\na" * 200, "lacks most")],
    ids=["deep", "hollow"],
)
def test_a_small_file_cannot_become_a_vast_tree(through, text, message):
    with pytest.raises(DragomanError, match=message):
        through("markdown", text)


def test_a_block_of_html_stays_one(through):
    assert outline(through("markdown", "- <del>\n  *a*\n  </del>\n")) == outline("- <del>\n  *A* </del>\n")


@pytest.mark.parametrize(
    "kept",
    [
        "---\nms.date: now\n---\n",
        "+++\n[taxonomies]\ntags = []\n+++\n",
        "https://a.org/b_(c)/__init__.py?d[]=~e~, ",
        "{% highlight python %}\nif a:\n\npass\n{% endhighlight %}\n\n",
        '[[Wiki page]] <span translate="no">name</span> ',
        "[^1]: ",
    ],
    ids=range(6),
)
def test_what_other_programs_read_stays_as_it_is_written(through, kept):
    assert through("markdown", f"{kept}dog") == f"{kept}DOG"


def test_a_label_is_no_part_of_the_next_lines_sentence(through):
    text = '**Note**\nSee [a](#a) [b](#b)\n**Owner:** me\n\n<a id="b"></a>'
    assert through("markdown", text).count("\n") == 4
    assert through.seen[0].count("<hr") == 2


def test_rendering_an_images_description_leaves_the_original_untouched(through):
    assert through("markdown", "See ![a cat](u) and ![a cat](u).\n") == "SEE ![A CAT](u) AND ![A CAT](u).\n"
    document = through.result.document
    first_description = replace(document.segments[0], state=State.NEW, target=[])
    assert render(document.with_segments([first_description])) == b"SEE ![a cat](u) AND ![A CAT](u).\n"


def test_a_paragraph_that_is_translated_as_nothing_keeps_its_place(through):
    assert through("markdown", "Hello.\n", lambda _: "") == "&#32;\n"
