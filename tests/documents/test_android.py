"""Android's strings, judged by aapt2 where it is installed."""

import random
import re
import shutil
import subprocess

import pytest
from lxml import etree

from dragoman.documents.resources.android_values import TAG, unescape
from tests.documents.fake_translations import capitals

needs_aapt2 = pytest.mark.skipif(not shutil.which("aapt2"), reason="needs aapt2")


def resources(content):
    return f'<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">{content}</resources>'


def strings(*values):
    return resources("".join(f'<string name="s{index}">{value}</string>\n' for index, value in enumerate(values)))


def compiled(content, folder):
    """Return the text and the spans of each string, as aapt2 compiles them."""
    path = folder / "values" / "strings.xml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    compilation = subprocess.run(["aapt2", "compile", path, "-o", folder], capture_output=True, text=True, check=False)
    assert compilation.returncode == 0, compilation.stderr
    dump = subprocess.check_output(["aapt2", "dump", "apc", folder / "values_strings.arsc.flat"]).decode()
    entries = re.findall(
        r'string/s(\d+)\n +\(\) (?:\(styled string\) )?"(.*?)"((?: \w\S*:\d+,\d+)*) src=', dump, re.DOTALL
    )
    entries.sort(key=lambda entry: int(entry[0]))
    return [(text.replace("\n        ", "\n"), spans) for _, text, spans in entries]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('Read <a href="x?a=1&amp;b=&quot;2&#34;">it</a>', 'READ <a href="x?a=1&amp;b=&quot;2&#34;">IT</a>'),
        ('Go <a\n  href="x  y">on</a>', 'GO <a\n  href="x  y">ON</a>'),
        ('<xliff:g example="A &amp; B">%s</xliff:g> left', '<xliff:g example="A &amp; B">%s</xliff:g> LEFT'),
        ("Open the <b>door</b> ", "OPEN THE <b>DOOR</b> "),
        ("\n  Open <b>it</b>\n", "\n  OPEN <b>IT</b>\n"),
        ('Total:"   "%d boxes', '"TOTAL:   %d BOXES"'),
        ('<b>"a   b"</b> c', '<b>"A   B"</b> C'),
        ("a <![CDATA[&nbsp;&quot;]]> b", "A &amp;nbsp;&amp;quot; B"),
        ("a&amp;#160;b &amp;lt; c", "A&amp;#160;B &amp;lt; C"),
        ("&lt;No title&gt;", "&lt;NO TITLE&gt;"),
        ("@ home", "\\@ HOME"),
        ("Type <code>open door</code> now", "TYPE <code>open door</code> NOW"),
        ("Type &lt;kbd&gt;open&lt;/kbd&gt; now", "TYPE &lt;kbd&gt;open&lt;/kbd&gt; NOW"),
        ("<![CDATA[<pre>a\\nb</pre><script>f()</script>go]]>", "<![CDATA[<pre>a\\nb</pre><script>f()</script>GO]]>"),
        (
            '<Data><![CDATA[<style type=\\"text/css\\">b { top: 0 }</style><p>Type <code>it</code></p>]]></Data>',
            '<Data>&lt;style type=\\"text/css\\">b { top: 0 }&lt;/style>&lt;p>TYPE &lt;code>it&lt;/code>&lt;/p></Data>',
        ),
    ],
    ids=range(15),
)
def test_tags_spaces_and_code_stay(through, value, expected):
    assert through("android", strings(value), capitals) == strings(expected)
    assert not through.warnings


def test_an_array_of_any_type_has_its_texts_translated(through):
    items = "<item>{}</item><item>true</item><item>#fff</item><item>12dp</item><item>@drawable/a</item>"
    source = resources(f'<array name="a">{items}</array>')
    assert through("android", source.format("Red house")) == source.format("RED HOUSE")


def test_an_array_is_merged_with_a_string_array_and_one_without_text_is_not_added(through):
    source = resources('<array name="a"><item>red</item></array><array name="b"><item>#fff</item></array>')
    earlier = resources('<string-array name="a"><item></item></string-array>')
    assert through("android", source, earlier=earlier) == earlier.replace("<item>", "<item>RED")


@pytest.mark.parametrize(
    ("attributes", "item", "is_text"),
    [
        ('name="theme_values"', "light", False),
        ('name="sortKeys"', "BY_DATE", False),
        ('name="theme_values" translatable="true"', "light", True),
        ('name="theme_values"', "very light", True),
        ('name="monkeys"', "gibbon", True),
    ],
)
def test_the_values_that_a_preference_stores_stay_and_are_named(through, attributes, item, is_text):
    source = resources(f"<string-array {attributes}><item>{item}</item><item>{item}</item></string-array>")
    assert (through("android", source) != source) is is_text
    name = attributes.split('"')[1]
    assert through.warnings == ("" if is_text else f"This text is left untranslated: '{name}'.")


@pytest.mark.parametrize("earlier", [None, resources("")])
def test_percent_signs_that_are_no_format_are_declared(through, earlier):
    output = through("android", strings("five to nine percent", "%s %s"), lambda text: "5 % bis 9 %", earlier=earlier)
    assert [string.get("formatted") for string in etree.fromstring(output)] == ["false", None]


PIECES = [
    *("a", "b c", " ", "  ", "\n", "\\n", "\\t", "\\'", '\\"', '"', '"', "\\\\", "\\@", "\\u0020", "&#32;", "&quot;"),
    *("&amp;", "&lt;", "<b>a</b>", "<i> a  b </i>", '<u>" a"</u>', "<br/>", '<a href="x?a&amp;b">c</a>', "<!-- a -->"),
    *("<xliff:g> %1$s </xliff:g>", "<![CDATA[<u>a</u>  & ]]>", "%1$d"),
]


def random_values(seed, count):
    generator = random.Random(seed)
    return ["".join(generator.choices(PIECES, k=generator.randint(1, 6))) + "z" for _ in range(count)]


@needs_aapt2
def test_values_are_read_as_aapt2_reads_them(tmp_path):
    values = [f"{value}{end}" for value in random_values(0, 300) for end in ("", " ", " <!-- a --> ")]
    for value, (text, _) in zip(values, compiled(strings(*values), tmp_path), strict=True):
        read = TAG.sub("", unescape(value)).replace("&lt;", "<")
        if re.search("<[biua]", re.sub(r"<!\[CDATA.*?\]\]>", "", value)):  # The space around it is kept apart.
            assert read.strip() == text.strip(), value
        else:
            assert read == text, value


@needs_aapt2
def test_aapt2_finds_the_same_spaces_and_spans_in_a_translation(through, tmp_path):
    source = strings(*random_values(1, 300))
    expected = [(text.replace("z", "y"), spans) for text, spans in compiled(source, tmp_path)]
    assert compiled(through("android", source, lambda text: text.replace("z", "y")), tmp_path) == expected


@needs_aapt2
def test_aapt2_compiles_whatever_a_model_writes(through, tmp_path):
    generator = random.Random(2)
    odd_words = [*"'\"\\<>&@?%\n\x01", "]]>", "&nbsp;", "<b>", "\\u", "5 %"]

    def with_odd_words(text):
        return " ".join([*generator.choices(odd_words, k=2), text, *generator.choices(odd_words, k=2)])

    values = random_values(2, 200)
    assert len(compiled(through("android", strings(*values), with_odd_words), tmp_path)) == len(values)
    assert "markup didn't survive" not in through.warnings
