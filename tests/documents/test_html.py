import re

import pytest

from dragoman import DragomanError
from tests.scripted import scripted

PAGE = """\ufeff<!DOCTYPE html>\r
<HTML><head><title>Tea &amp; cake</title><style>p > b { content: "keep" }</style>
<meta name=description content='A "shop"'><script>if (a < b) say("<p>keep</p>")</script></head>
<body class = x><!-- keep --><nav><a href=/a>Home</a> | <a href="/b?c&d">About</a></nav>
<p>Shut the
   <b>green</b> gate with <code>keep()</code>,<br>then go.<img src=keep.png alt="A gate">
<p translate="no">Keep<p>Fish &lt;b&gt; {{ keep > 1 }}<pre>keep</pre>
<ul><li class="x notranslate">Keep <b>keep</b><li>Last &copy;&nbsp;1</ul> end & more"""


def test_an_identity_translator_gives_the_very_page(through):
    assert through("html", PAGE, str) == PAGE


def test_only_text_that_shows_is_changed(through):
    expected = PAGE
    changes = {
        "Tea &amp; cake": "TEA &amp; CAKE",
        "'A \"shop\"'": "'A &quot;SHOP&quot;'",
        "Home": "HOME",
        "About": "ABOUT",
    }
    changes |= {"Shut the\n   <b>green</b> gate with": "SHUT THE <b>GREEN</b> GATE WITH", "then go": "THEN GO"}
    changes |= {
        "A gate": "A GATE",
        "Fish &lt;b&gt;": "FISH &lt;B&gt;",
        "Last &copy;&nbsp;": "LAST ©&#160;",
        "end & more": "END &amp; MORE",
    }
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert through("html", PAGE) == expected


def test_a_paragraph_is_one_text_and_a_menu_is_several(through):
    through("html", PAGE)
    assert "Shut the <m0>green</m0> gate with {m2},<br m3/>then go.<m4/> " in through.seen
    assert {"<m0>Home</m0> | ", "<m0>About</m0>"} <= set(through.seen)


def test_what_the_model_writes_stays_text(through):
    page = through("html", "<p title=Hi>Hi</p>", lambda _: '"><script>&')
    assert page == '<p title="&quot;&gt;&lt;script&gt;&amp;">"&gt;&lt;script&gt;&amp;</p>'


def test_the_page_names_its_new_language_and_stays_true_to_its_charset(through):
    page = '<html lang="{}"><meta charset="iso-8859-1"><p>{}</p></html>'
    assert through("html", page.format("en-GB", "Rain"), lambda _: "비", "ko-kr") == page.format("ko-KR", "&#48708;")


def test_tags_that_come_back_crossed_are_put_in_order_and_lost_ones_leave_the_source(through):
    page = "<p><b>a</b> <i>b</i></p>"
    assert through("html", page, lambda _: "<m0>x<m2>y</m0>z</m2>") == "<p><b>x</b>y<i>z</i></p>"
    assert through("html", page, lambda _: "x") == page
    assert "a.html, line 1: Its markup didn't survive" in through.warnings


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ('<p>a\n<a href="x>b', "line 2: a tag, comment or script is never closed"),
        (b"<p>\n\xe9", "line 2: byte 0xE9 isn't UTF-8"),
    ],
    ids=["unclosed", "latin"],
)
def test_a_faulty_page_is_refused_with_its_line(through, page, message):
    with pytest.raises(DragomanError, match=message):
        through("html", page)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("a &#123;&#123; b }} <%= c %> {# d #}", "A &#123;{ B }} <%= c %> {# d #}"),
        ("""<p title='a {{ b|c:"d" }} {% if e > f %}'>""", """<p title='A {{ b|c:"d" }} {% if e > f %}'>"""),
        ("<option>a<option value=b>b", '<option value="a">A<option value=b>B'),
        ("<input type=submit name=a value=b>", "<input type=submit name=a value=b>"),
        ("<textarea placeholder=a>b</textarea>", '<textarea placeholder="A">b</textarea>'),
        ('<li translate="no"><b>a<li>b', '<li translate="no"><b>a<li>B'),
        ('<html lang="en"><body class="notranslate">a', '<html lang="en"><body class="notranslate">a'),
    ],
)
def test_templates_and_forms_work_as_they_did(through, page, expected):
    assert through("html", page) == expected


def test_a_footnote_is_no_part_of_its_word_and_a_list_of_links_is_a_sentence(through):
    through("html", "<a>Tom</a>, <a>Ann</a> in Rome<sup><a>[1]</a></sup> need H<sub>2</sub>O")
    assert through.seen == ["<m0>Tom</m0>, <m2>Ann</m2> in Rome<sup m4/> need H{m5}O"]


def test_elements_that_only_touch_are_translated_one_by_one(through):
    through("html", "<p><span>Was $9</span><span>Now</span><i>Sale</i><p><b>T</b><i>he</i> <b>un</b><i>done</i>")
    assert [re.sub("<.*?>", "", text) for text in through.seen] == ["Was $9", "Now", "Sale", "The undone"]


@pytest.mark.parametrize(
    ("text", "written", "expected"),
    [
        ("<b>1204</b> dogs sleep in it.", "Darin schlafen Hunde: 1204.", "Darin schlafen Hunde: <b>1204</b>."),
        ("A dog sees <b>%s</b> in it.", "X1 sieht ein Hund darin.", "<b>%s</b> sieht ein Hund darin."),
        ("A dog <a>sleeps</a> so.", "Ein Hund, ja, so.", "Ein Hund, <a>ja</a>, so."),
    ],
)
def test_a_tag_keeps_what_it_held(text, written, expected):
    assert scripted(written).translate(text) == expected


def test_other_languages_stay_and_the_sources_becomes_the_targets(through):
    page = '<html lang="en"><p>Say <i lang="he">שלום a</i>.<a lang="fr" title="oui">oui</a>'
    page += '<p lang="EN-us">Go<pre lang="en">'
    expected = page.replace("Say", "SAY").replace("Go", "GO").replace('"en">', '"de">', 1).replace("EN-us", "de")
    assert through("html", page) == expected


def test_php_stays_byte_for_byte(through):
    php = '<?php if ($a->b) { echo "<p>A man"; } ?>', '<?= $a["b"] ?>'
    page = '<p>{}a cat<img alt="{}">{} sits<?php echo "a'.format(*php, php[1])
    assert through("html", page) == page.replace("a cat", "A CAT").replace("sits", "SITS")


@pytest.mark.parametrize(
    ("content", "encoding", "expected"),
    [
        (b"<html><p>caf&eacute;", None, b"<html><p>CAF&#201; &#54620;"),
        (b"<p>caf&eacute;", None, "<p>CAFÉ 한".encode()),
        (b'<meta charset="latin1"><p>caf\xe9', None, b'<meta charset="latin1"><p>CAF\xc9 &#54620;'),
        ("<html><p>café".encode("utf-16"), "latin1", "<html><p>CAFÉ 한".encode("utf-16")),
        ("<meta charset=latin1><p>café".encode(), "utf-8", b"<meta charset=latin1><p>CAF&#201; &#54620;"),
    ],
)
def test_a_page_is_read_and_written_so_that_a_browser_shows_it_rightly(through, content, encoding, expected):
    assert through("html", content, lambda text: f"{text.upper()} 한", encoding=encoding, binary=True) == expected


def test_an_encoding_after_a_comment_that_never_ends_is_not_declared(through):
    page = '<p>café</p><script>a = "<!--"; b = "<meta charset=latin1>"</script>'
    assert through("html", page) == page.replace("café", "CAFÉ")


def test_a_page_with_many_unclosed_tags_is_translated(through):
    assert through("html", "<p>" + "<font>a<br>" * 1100) == "<p>" + "<font>A<br>" * 1100


def test_an_option_at_the_end_does_not_get_the_first_text_as_its_value(through):
    assert through("html", "Choose one<select><option>") == "CHOOSE ONE<select><option>"


@pytest.mark.parametrize(
    ("page", "texts"),
    [
        ("Open the <f0>red</f0> door now.", ["Open the <m0>red</m0> door now."]),
        ("<p>Open <my-key>the <x1>red</x1></my-key> door</p>", ["Open <m0>the <m1>red</m1></m0> door"]),
        ("<my-card>One dog</my-card>\n<my-card>A <f0>red</f0> cat</my-card>", ["One dog", "A <m0>red</m0> cat"]),
        ("Before <my-box><p>Inside</p></my-box> after", ["Before", "Inside", "after"]),
    ],
)
def test_an_unknown_tag_is_inline_if_it_stands_among_words(through, page, texts):
    through("html", page)
    assert [text.strip() for text in through.seen] == texts
