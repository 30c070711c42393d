"""What Hugo, Jekyll, MkDocs and Docusaurus add to Markdown. In a page here, the words in «» are the prose."""

import random
import re
from dataclasses import replace
from functools import partial

import pytest

from dragoman import DragomanError
from dragoman.documents import blocks, carry_over, extract, render
from dragoman.documents.document import InputFile
from dragoman.documents.verifying import find_malformed
from dragoman.warnings import WarningKind
from tests.documents.fake_translations import capitals, scramble, translate

HUGO = """\
---
title: «Watering»
weight: 3
---

{{< figure src="hose.png"
    alt="«A green hose»"
    caption=`«The hose»` title="hose.png" >}}

«Read the» [«notes»]({{< ref "safety.md" >}} "«Be safe»") «of a» {{< term id="a | b" >}} «first».

{{% note title="«Careful»" %}}
1. «Close the valve».
{{% /note %}}

{{< mermaid >}}
graph LR

  tank --> `pump
{{< /mermaid >}}

«Run» {{< highlight sh >}}make all{{< /highlight >}}, {{< badge >}}«now»{{< /badge >}} «or» {{</* shown */>}}.

| «Name» | {{< icon "a|b" >}} |
| --- | --- |

<a href="{{< ref "a.md" >}}">
«More» {{<icon name>}} </a>

[terms]: {{< ref "terms.md" >}} '«The terms»'
"""
JEKYLL = """\
{% assign name = "pump | valve" %}
{% include figure.html
   src="{{ a }}.png" caption="«A pump»" %}

«See» [«this»]({{ "/a b" | relative_url }}){:target="_blank"} «and» [«that»]({% link docs/a.md %}).
{: .note }

«Write» {% raw %}{{ name }} here{% endraw %} «or» `{{` «or» `}}`.

{% comment %}
Not shown.

- At all
{% endcomment %}

{% raw %}
«Prose»

```liquid
{% highlight a %}
```
{% endraw %}

<div class="note" markdown="1">
«Some» **«bold»** «text»
</div>

<table>
  <tr>
    <td>«A cell»</td>

    <td><p>

      <code>a</code> «is another»

    </p></td>
  </tr>
</table>

<em>«See» [«this»](/docs/a/).</em>

* «Contents»
{:toc}
"""
MKDOCS = """\
=== "«Small pump»"

    «Turn it on».

    !!! tip inline end "«Save» `water`"
        «At night».

            code

???+ note

    - «Empty it».

/// note | «Remember»
    type: warning

«The valve».
///

--8<-- "shared/footer.md"

--8<--
one.md
--8<--

«Press» ++ctrl+alt+delete++, [«this»](a.md){ .md-button title="«Go»" } «or» ==«that»==, «for» \\(x_a\\).

<div markdown>

«See» [«the page»][defined.elsewhere] «and» [«this»][demo].
[demo]: javascript:demo()

</div>
[other]: a.md

*[PSI]: «Pounds per square inch»

«Valve»
«Tap»
:   «A part».

    «It stops the water».

:   «A handle».

::: garden.pump.start
    options:
      show_source: false

$$
a
+ b
$$

«Text»[^1]

[^1]: «One».

    «Two».

  [^2]:
    «Three».

    «Four».

  1. «Item» [`a`] [`a`][] [«b»][b][^1]

    «Its rest».

[`a`]: a.md
"""
MDX = """\
import Tabs from '@theme/Tabs';

export const items = [
  'a }',

  'b',
];

<Tabs values={[{label: 'Kept', value: `}`}]}>
    <TabItem value="apple" label="«Apple»">
        «Take the» **«pump»**<br/>«out».
        - «One»
    </TabItem>
    <TabItem
      value="pear"

      label='«Pear»'>«Ripe»</TabItem>
</Tabs>

{/* it's a comment */}

<!-- so is this -->

«It costs» <Price value={a > 2} /> «or» {a.b}, <b>_«says»_</b> <kbd>Esc</kbd> «in» `<a>{` «and» $x_{i}$.

{items.map((item) => (
  <p>Don't touch {item}</p>

))}

<CodeBlock title="Kept">
make all
</CodeBlock>

<details>
<summary>«More»</summary>
«Hidden».
</details>

:::tip «Save water»
«At night».
:::

::::note[«Some» *«title»*]{#id}

«Body»

::::
"""
PAGES = {"hugo": HUGO, "jekyll": JEKYLL, "mkdocs": MKDOCS, "docusaurus": MDX}
ODD_WORDS = ["{{", "{%", "%}", ">}}", "{", "}", "<A>", '"', "'", "`", "\\", "|", ":", ":::", "!!!", "???", "///", "]"]
ODD_WORDS += ["import", "export", "{#a}", "{: .a}", "===", "$$", "--8<--", "*[a]:"]


def read(text, site="", format="markdown"):
    return extract(InputFile(text.encode(), "a.md", format, "en", "de", site=site))


def source_of(page):
    return re.sub("[«»]", "", page)


def in_capitals(page):
    return re.sub("«(.*?)»", lambda prose: prose[1].upper(), page)


def scramble_sentences(text, generator):
    """Scramble the words between dividers, which a translator never moves."""
    parts = re.split("(<hr [^>]*>)", text)
    parts[::2] = [part and (scramble(part, generator, ODD_WORDS) or "a") for part in parts[::2]]
    return "".join(parts)


def written(text, change, site="", format="markdown"):
    return render(translate(read(text, site, format), change)).decode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=ascii)
@pytest.mark.parametrize("site", PAGES)
def test_syntax_stays_and_prose_is_translated(site, line_end):
    page = PAGES[site].replace("\n", line_end)
    assert written(source_of(page), capitals, site) == in_capitals(page)


@pytest.mark.parametrize(
    "page", [HUGO, JEKYLL.partition("<table>")[0], MDX, MKDOCS.partition("«Press»")[0]], ids=range(4)
)
def test_a_page_is_read_without_its_site(page):
    assert written(source_of(page), capitals) == in_capitals(page)


@pytest.mark.parametrize("site", PAGES)
def test_any_translation_has_its_sources_blocks_and_is_carried_byte_for_byte(site):
    document = read(source_of(PAGES[site]) + "\n## Last words\n", site)
    for seed in range(15):
        generator = random.Random(seed)
        translated = translate(document, partial(scramble_sentences, generator=generator))
        output = render(translated)
        assert not find_malformed(translated, [segment.id for segment in translated.segments]), output.decode()
        pairs = zip(blocks(document), blocks(read(output.decode(), site)), strict=True)
        carried = dict(enumerate(carry_over(document, block, translation) for block, translation in pairs))
        assert render(replace(document, carried_blocks=carried)) == output


@pytest.mark.parametrize(
    ("site", "source", "translation", "expected"),
    [
        ("docusaurus", "A", "import {a} <B>", "&#105;mport \\{a\\} \\<B>"),
        ("docusaurus", '<A title="B" />', 'a "b" {c}', '<A title="a &#34;b&#34; &#123;c&#125;" />'),
        ("docusaurus", ":::tip[A]\n:::", "a] b", ":::tip[a\\] b]\n:::"),
        ("hugo", "A", "{{< a >}}", "&#123;{\\< a >}}"),
        ("hugo", '{{< a title="B \\"c\\"" >}}', 'a "b"\\', '{{< a title="a \\"b\\"" >}}'),
        ("hugo", "A", "[0, 1]", "&#91;0, 1&#93;"),
        ("jekyll", "A", "{% a %}", "&#123;% a %}"),
        ("jekyll", '{% include a alt="B" %}', "5 %} {{", '{% include a alt="5 % } { {" %}'),
        ("mkdocs", "A :gear: b", "a<m0/>b", "a :gear: b"),
        ("mkdocs", "A", "??? a < b", "&#63;?? a &#60; b"),
        ("", "[A](a) [B](b)", "<m0>a <m2>b</m2></m0>", "[a ](a) [b](b)"),
        ("", '[`a`](b "C")', 'a "b"', '[`a`](b "a &#34;b&#34;")'),
    ],
)
def test_what_the_model_writes_stays_text(site, source, translation, expected):
    assert written(source, lambda _: translation, site) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It runs a\n{{< term >}}\nfor you.", "It runs a {m0} for you."),
        ("{{< since >}}\nIt runs.", "{m0}<hr m1/>It runs."),
        ("It is {%- include new.html -%}", "It is <hr m0/>"),
        ("It is {{< b >}}new{{< /b >}}.", "It is <m0>new</m0>."),
        ("See [it](a){ .b } now.", "See <m0>it</m0> now."),
    ],
)
def test_a_tag_is_as_much_a_part_of_its_sentence_as_it_shows(through, text, expected):
    through("markdown", text)
    assert through.seen == [expected]


@pytest.mark.parametrize(
    ("site", "source", "expected"),
    [
        ("jekyll", "<em>\nSee [it](/a/).</em>", "<em> SEE [IT](/a/).</em>"),
        ("mkdocs", "See [it][^1] in #12.\n\n[it]: a", "SEE [IT][it][^1] IN #12.\n\n[it]: a"),
        ("mkdocs", "See [it] [a.b].", "SEE [IT] [a.b]."),
        ("mkdocs", "<dt markdown>See [it]</dt>\n\n[it]: a", "<dt markdown>SEE [IT][it]</dt>\n\n[it]: a"),
        ("mkdocs", "__:gear: Goal__", "__:gear: GOAL__"),
        ("mkdocs", "<div>:gear: Goal</div>", "<div>:gear: GOAL</div>"),
        ("mkdocs", "In\n<!-- a -->, see [it](b).", "IN <!-- a -->, SEE [IT](b)."),
        (
            "jekyll",
            '<div>\n  <h5 markdown="1">h</h5>\n  <p markdown="1">Run\n  `it`.</p>\n</div>',
            '<div>\n  <h5 markdown="1">H</h5>\n  <p markdown="1">RUN `it`.</p>\n</div>',
        ),
        ("mkdocs", "## Gone { data-search-exclude }", "## GONE { data-search-exclude }"),
    ],
)
def test_a_page_is_read_as_its_builder_reads_it(site, source, expected):
    assert written(source, capitals, site) == expected


def test_a_tag_is_never_wrapped_onto_a_line_of_its_own():
    output = written("Some words\nand <Wide name='" + "a" * 60 + "' /> here", lambda _: "{m0} more words", format="mdx")
    assert output.splitlines()[0].endswith("/> more")


@pytest.mark.parametrize(
    ("site", "source", "expected"),
    [
        ("", "# Care", '# <a id="care"></a>Pflege'),
        ("hugo", "## Care\n## Care", "## Pflege {#care}\n## Pflege {#care-1}"),
        ("hugo", "## Care {.wide}", "## Pflege {.wide #care}"),
        ("jekyll", "## Care {#own}", "## Pflege {#own}"),
        ("mkdocs", "## Care { #own }", "## Pflege { #own }"),
        ("docusaurus", "# Care\n## Care it", "# Pflege\n## Pflege it \\{#care-it}"),
        ("docusaurus", "## Care {/* #own */}", "## Pflege {/* #own */}"),
        ("hugo", "## Care\n## `Care`\n## Git", "## Pflege {#care}\n## `Care` {#care-1}\n## Git"),
        ("hugo", "## Care\n## Pflege", "## Pflege {#care}\n## Pflege {#pflege}"),
    ],
)
def test_a_translated_heading_keeps_its_id_which_is_no_part_of_its_block(site, source, expected):
    assert written(source, lambda text: text.replace("Care", "Pflege"), site) == expected
    assert blocks(read(expected, site))[0].content == "Pflege"


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("alternate_style: true\n  - toc:\n      slugify: a", ["Bild", "Bild", "Linux"]),
        ("# slugify: a", ["Bild", "Bild", "Linux"]),
        ("slugify: a", ['<a id="image"></a>Bild', '<a id="image_1"></a>Bild', "Linux"]),
        (
            "combine_header_slug: true\n\n      slugify: a",
            ['<a id="logo-image"></a>Bild', '<a id="icon-image"></a>Bild', '<a id="icon-linux"></a>Linux'],
        ),
    ],
)
def test_a_tab_keeps_the_id_that_its_site_makes_of_its_title(tmp_path, options, titles):
    (tmp_path / "mkdocs.yml").write_text(f"markdown_extensions:\n  - pymdownx.tabbed:\n      {options}\n")
    page = '## Logo\n\n=== "{}"\n\n## {}\n\n=== "{}"\n\n=== "{}"\n'
    file = read(page.format("Image", "Icon", "Image", "Linux")).file.with_site_of(tmp_path / "docs/a.md")
    document = translate(extract(file), lambda text: text.replace("Image", "Bild").replace("Icon", "Symbol"))
    expected = page.format(titles[0], '<a id="icon"></a>Symbol', *titles[1:])
    assert render(document).decode() == expected
    assert blocks(read(expected, "mkdocs"))[3].content == "Bild"


def test_a_segment_has_its_line_in_the_file_after_a_tag_of_several_lines():
    lines = {segment.text: segment.line for segment in read(source_of(HUGO)).segments}
    assert [lines[text] for text in ("Watering", "A green hose", "The hose", "Close the valve.")] == [2, 6, 6, 13]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\ntitle: Care\nnav_order: 1\n---\n", "Care"),
        ("![A *green* hose](a.png)", "A green hose"),
        ('<div>\n{{< figure caption="A hose" >}}\n</div>', "A hose"),
        ("---\ntitle: &name Care\n---\n", "Care"),
        ("---\ncards:\n- text: It waters your garden\n---\n", "It waters your garden"),
        ("---\ntitle: Care: all of it\n---\n", "the front matter, which isn't valid YAML"),
        ("+++\ntitle = Care\n+++\n", "the front matter, which can't be parsed"),
        pytest.param(
            f"---\na: {'b' * 100_000}\n---\n", "the front matter, which has over 100,000 characters", id="long"
        ),
        pytest.param("<!-- Care\n" + "<!--" * 200, "<!-- Care " + "<!--" * 200, id="comments"),
    ],
)
def test_text_that_stays_untranslated_is_named(text, words):
    ((warning, _),) = read(text).warnings
    assert (warning.kind, warning.words) == (WarningKind.LEFT_UNTRANSLATED, (words,))


@pytest.mark.parametrize(
    ("site", "text", "words"),
    [
        (
            "hugo",
            '{{< button "Get Started" "/a b/c.md" title="Go on" >}}',
            "1 argument of a template's tag: Get Started",
        ),
        ("hugo", '{{< a text="Not now" >}} {{< b `Go on` >}}', "2 arguments of templates' tags, such as: Not now"),
        ("jekyll", '{% include a.html content="Mind the gap" %}', "1 argument of a template's tag: Mind the gap"),
        ("docusaurus", "It is {a ? 'Not there' : `在这里`}.", "2 strings in JSX, such as: Not there"),
        ("docusaurus", "<Tabs values={[{label: 'Apple', value: 'apple'}]} />", "1 string in JSX: Apple"),
        ("docusaurus", '<A title={"Mind it"} alt="Go on" />', "1 string in JSX: Mind it"),
        ("docusaurus", "{a.map((b) => <p>Don't touch {b}</p>)}", "1 string in JSX: Don't touch"),
        ("docusaurus", "export const a = 'Mind the gap';", "1 string in JSX: Mind the gap"),
        (
            "docusaurus",
            '````mdx-code-block\n<Tab label="Apple">\n\nEat it.\n\n```\nNot this\n```\n````',
            "2 texts in mdx-code-blocks, such as: Apple",
        ),
    ],
)
def test_prose_within_code_is_counted_and_named(site, text, words):
    ((warning, line),) = read(f"Words.\n\n{text}\n", site).warnings
    assert (warning.kind, warning.words, line) == (WarningKind.LEFT_UNTRANSLATED, (words,), 3)


@pytest.mark.parametrize(
    ("site", "text"),
    [
        ("hugo", '{{< ref "docs/a.md" >}} {{< tab "Linux" >}} {{< run "npm install" "git commit --amend it" >}}'),
        ("hugo", '{{</* note "Shown as code" */>}} `{{< a "In a span" >}}` {{< a class="row wide dark end" >}}'),
        ("jekyll", '{{ page.date | date: "%b %d, %Y" }} {% comment %}"Not shown here"{% endcomment %}'),
        ("hugo", "---\nauthor: Ana de la Cruz\ntags: [Getting started]\nlayout: Wide Page\n---\n"),
        (
            "docusaurus",
            "import A from '@site/A b';\n\n<A className='row wide dark end' id={'Care'} /> {/* 'Not it' */}",
        ),
        ("docusaurus", "```mdx-code-block\nimport A from 'a';\n\n<A value='b'>\n```\n\n```js\n{'Not it'}\n```"),
    ],
)
def test_what_is_plainly_no_prose_gets_no_warning(site, text):
    assert not read(text, site).warnings


@pytest.mark.parametrize("site", ["", "docusaurus"])
@pytest.mark.parametrize(
    "page",
    [
        "«Use» [$«ref»](a) «or» [$](b).",
        "«Use» [«the» $«ref»](#$) «now».",
        "«For» $x[i]$, $(a, b]$ «and» $x \\in ]a, b[$.",
    ],
)
def test_a_formula_does_not_run_out_of_a_link(site, page):
    assert written(source_of(page), capitals, site) == in_capitals(page)


@pytest.mark.parametrize(("site", "tag"), [("hugo", "{{% a %}}"), ("jekyll", "{{ a }}"), ("mkdocs", "{{ a }}")])
def test_a_heading_whose_id_a_template_decides_stays_unless_it_states_one(site, tag):
    page = f"## Install {tag}\n\n## {tag}\n\n## «Remove» {tag} {{#remove}}\n"
    assert written(source_of(page), capitals, site) == in_capitals(page)
    ((warning, line),) = read(source_of(page), site).warnings
    assert (warning.words, line) == (("a heading with a template's tag and no {#id} of its own: Install",), 1)


@pytest.mark.parametrize(
    ("site", "include"), [("mkdocs", ""), ("jekyll", "{% include links.md %}"), ("hugo", '{{% include "a" %}}')]
)
def test_a_label_that_another_file_may_define_stays_and_is_named(site, include):
    page = f"«See» [the guide].\n\n- [x] «Done»[^1]\n\n{include}\n"
    assert written(source_of(page), capitals, site) == in_capitals(page)
    assert [warning.words for warning, _ in read(source_of(page), site).warnings] == [("[the guide]",)]
    assert not read(f"[A [b] c](d)\n\n{include}", site).warnings


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("mdx", "a <b\n" * 200, "line 101: over 100 tags or braces"),
        ("markdown", "a {{< b\n" * 200, "over 100 tags or braces"),
        ("markdown", "a\n\U0010f020", "line 2 has the private character U\\+10F020"),
        ("markdown", "".join("    " * depth + "!!! note\n" for depth in range(200)), "nested over 100"),
        ("markdown", ": " * 200 + "a", "nested over 100"),
    ],
    ids=range(5),
)
def test_a_page_beyond_a_limit_is_refused(format, text, message):
    with pytest.raises(DragomanError, match=message):
        read(text, format=format)


@pytest.mark.parametrize("page", ["<Tabs>\n{a\n", "<Tabs>\nSome {a\n\nMore {b}.\n</Tabs>", "\n<Tabs a={b>\n"])
def test_mdx_with_a_brace_that_is_never_closed_is_refused(page):
    with pytest.raises(DragomanError, match="line 2 has a brace that is never closed"):
        read(page, format="mdx")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=ascii)
@pytest.mark.parametrize(
    ("format", "page"),
    [
        ("markdown", "---\ntitle: «Hi»\n---\n\nimport A from 'a'\n\n«Text».\n"),
        ("mdx", "---\ntitle: «Hi»\n---\n\nimport A from 'a'\n\n«Text».\n"),
        ("mdx", "«Text».\n \nimport A from 'a'\n"),
        ("mdx", "# 1\nimport A from 'a'\n\n```\nb\n```\nexport const c = 1\n\n«Text»."),
        ("mdx", "«See» `{` «and» [«it»](a{b).\n\n[c]: d{e\n"),
    ],
    ids=range(5),
)
def test_the_code_of_mdx_is_found_with_any_line_ends(format, page, line_end):
    page = page.replace("\n", line_end)
    assert written(source_of(page), capitals, format=format) == in_capitals(page)


@pytest.mark.parametrize("line_end", ["\n", " \n", "\r\n", "\r"], ids=ascii)
def test_import_is_a_word_within_a_paragraph(line_end):
    assert [segment.text for segment in read(f"You can{line_end}import it.", format="mdx").segments] == [
        "You can import it."
    ]


@pytest.mark.parametrize(
    "page",
    [
        '<div>\n  <p markdown="1">\n    «Open the» `valve`.\n  </p>\n</div>\n\n«Wait».\n',
        '<p markdown="1">\n    «Open the» `valve`.</p>\n',
        '<div markdown="1">\n    code\n</div>\n',
    ],
)
def test_indented_text_in_an_element_of_markdown_is_code_only_where_it_can_be(page):
    assert written(source_of(page), capitals, "jekyll") == in_capitals(page)


def test_a_mention_and_an_issue_are_kept_from_the_model_as_mkdocs_may_link_them():
    (segment,) = read("Ask @some-one in #12, or write to a@b.org.\n", "mkdocs").segments
    assert segment.text == "Ask  in , or write to a@b.org."


def test_braces_that_are_no_shortcode_do_not_decide_an_id_in_hugo():
    assert written("## Care {{ x }}", lambda _: "Pflege {m0}", "hugo") == "## Pflege {{ x }} {#care--x-}"
