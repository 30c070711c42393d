import json
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from dragoman import DragomanError, translate_file
from dragoman.documents.resources import android, apple_strings
from tests.scripted import scripted

JSON = """{
  // keep
  "menu": {"open" : "Open \\"it\\"\\nnow", "size": 3, "on": [true, "Yes"]},
  "link": "See $t(menu.open) \\/ caf\\u00e9",
  "@link": {"description": "keep"},
  "type_other": "Other"
}
"""
STRINGS = '/* keep */\n"save key" = "Save \\"%@\\"\\nnow"; // keep\n\nbare = "Caf\\U00e9";\n"alone";\n'
ANDROID = """<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <!-- <string name="keep">keep</string> -->
  <string name="keep" translatable="false">keep</string>
  <string name='a'>It\\'s <b>new</b> &amp; <xliff:g id="keep">%1$s</xliff:g>\\nnow</string>
  <string name="b">"  spaced  "</string>
  <string name="c"><![CDATA[Go <a href="keep">on</a>]]></string>
  <string name="d">Be &lt;i&gt;quick&lt;/i&gt;</string>
  <string name="e">@string/keep</string>
  <string-array name="f"><item>red</item><item>blue</item></string-array>
  <color name="g">keep</color>
</resources>
"""


def upper(text, *words):
    for word in words:
        text = text.replace(word, word.upper())
    return text


@pytest.mark.parametrize(
    ("format", "content", "expected"),
    [
        ("json", JSON, upper(JSON, "Open ", "it", "now", "Yes", "See", "caf", "Other").replace("e9", "c9")),
        ("strings", STRINGS, upper(STRINGS, "Save", "now").replace("Caf\\U00e9", "CAFÉ")),
        (
            "android",
            ANDROID,
            upper(ANDROID, "It\\'s", "new", "now", "spaced", "Go", ">on<", "Be", "quick", "red", "blue"),
        ),
    ],
    ids=["json", "strings", "android"],
)
def test_only_the_values_change(through, format, content, expected):
    assert through(format, content, str) == content
    assert through(format, content) == expected


@given(st.lists(st.sampled_from([*"'\"\\<>&@?\n\t]", " ", "a", "é", "]]>", "&amp;"]), max_size=8).map("".join))
def test_whatever_is_written_is_read_back(through, written):
    text = f"{written}x".strip()
    assert json.loads(through("json", '{"a": "b"}', lambda _: text)) == {"a": text}
    done = through("strings", '"a" = "b";', lambda _: text)
    assert apple_strings.SYNTAX.unescape(apple_strings.SYNTAX.parse(done, "").children[0].value) == text
    for value in ("b", "<![CDATA[b]]>"):
        done = through("android", f'<resources><string name="a">{value}</string></resources>', lambda _: text)
        (string,) = etree.fromstring(done)
        assert not len(string)
        if not {"&", "<", "]"} & set(text):
            assert android.SYNTAX.unescape(android.SYNTAX.parse(done, "").children[0].value) == text


def test_a_models_percent_sign_cannot_become_a_directive(through):
    assert through("strings", '"a" = "%d left";\n"b" = "left";', lambda text: f"{text} 5%").count("5%%") == 1


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("ko", {"other": "{{count}} DOGS"}),
        ("de", {"one": "A DOG", "other": "{{count}} DOGS"}),
        ("fr", dict.fromkeys(("one", "many", "other"), "{{count}} DOGS")),
        ("ru", dict.fromkeys(("one", "few", "many", "other"), "{{count}} DOGS")),
    ],
)
def test_plurals_get_the_targets_categories_and_are_marked(through, language, forms):
    def capitals(text):
        return upper(text, "A dog", "dogs", "None")

    source = {"z": 1, "n_zero": "None", "n_one": "A dog", "n_other": "{{count}} dogs"}
    done = json.loads(through("json", json.dumps(source, indent=1), capitals, language))
    assert list(done.items()) == [("z", 1), ("n_zero", "NONE"), *((f"n_{name}", text) for name, text in forms.items())]
    assert [segment.review for segment in through.result.reports] == [False] + [True] * len(forms)
    items = '<item quantity="one">A dog</item> <!-- c --> <item quantity="other">%d dogs</item>'
    text = through("android", f'<resources><plurals name="n">{items}</plurals></resources>', capitals, language)
    found = {item.get("quantity"): item.text for item in etree.fromstring(text).iter("item")}
    assert (found, text.count("<!--")) == ({name: each.replace("{{count}}", "%d") for name, each in forms.items()}, 1)


@pytest.mark.parametrize(
    ("format", "source", "earlier", "expected"),
    [
        (
            "json",
            '{"a": {"x": "new", "y": "old"}, "b": "blank", "c": "last"}',
            '{"gone": "weg", "a": {"y": "alt"}, "b": ""}',
            '{"gone": "weg", "a": {"x": "NEW", "y": "alt"}, "b": "BLANK", "c": "LAST"}',
        ),
        (
            "strings",
            '"x" = "new";\n"y" = "old";\n/* b */\n"b" = "blank";\n',
            '/* Mine */\n"y" = "alt";\n"gone" = "weg";\n',
            '/* Mine */\n"y" = "alt";\n/* b */\n"b" = "BLANK";\n"gone" = "weg";\n"x" = "NEW";\n',
        ),
        (
            "android",
            '<resources> <string name="y">old</string> <string name="x">new</string> '
            '<color name="c">c</color></resources>',
            '<resources> <string name="y">alt</string> <string name="gone">weg</string></resources>',
            '<resources> <string name="y">alt</string> <string name="x">NEW</string> '
            '<string name="gone">weg</string></resources>',
        ),
    ],
    ids=["json", "strings", "android"],
)
def test_an_existing_file_keeps_its_translations_which_are_counted(through, format, source, earlier, expected):
    assert (through(format, source, earlier=earlier), through.result.kept_count) == (expected, 2)
    assert "old" not in through.seen


def test_a_review_corrects_what_it_showed_and_force_translates_again(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en.json").write_text('{"a": "One. Two.", "b": "Three", "c": "Four"}')
    translate_file(scripted("Alt"), "en.json", "de.json", review="r.xlsx")
    workbook = openpyxl.load_workbook("r.xlsx")
    workbook.active["C2"], workbook.active["C3"] = 'Eins, "zwei".', "Drei"
    workbook.save("r.xlsx")
    (tmp_path / "de.json").write_text((tmp_path / "de.json").read_text().replace('"b": "Alt"', '"b": "Von Hand"'))
    translate_file(scripted("Neu"), "en.json", "de.json", memory="r.xlsx")
    assert json.loads((tmp_path / "de.json").read_text()) == {"a": 'Eins, "zwei".', "b": "Von Hand", "c": "Alt"}
    assert translate_file(scripted("Neu"), "en.json", "de.json").kept == 3
    assert "and stay: 3." in caplog.text
    assert translate_file(scripted("Neu"), "en.json", "de.json", force=True).translated == 3
    with pytest.raises(DragomanError, match="is an input"):
        translate_file(scripted(), "en.json", "en.json")


def test_utf_16_stays_utf_16(through):
    assert through("strings", '"a" = "é";'.encode("utf-16"), binary=True).decode("utf-16") == '"a" = "É";'


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("json", '{"a": "b"\n"c": "d"}', "line 2 isn't JSON: ',' should come next"),
        ("json", '{"a": "b"} {}', "nothing should come next"),
        ("json", '{"a": "\\ud800"}', "surrogate"),
        ("json", "[" * 200, "nested over 100"),
        pytest.param("json", json.dumps({"k" * 1000: ["a"] * 1000}), "full names over 20 times", id="long key"),
        pytest.param(
            "android",
            f'<resources><array name="{"k" * 1000}">{"<item>a</item>" * 1000}</array></resources>',
            "full names over 20 times",
            id="long name",
        ),
        ("strings", '"a" = "b";\n\n"c" = "d"\n', "line 3 isn't a comment or an entry"),
        ("android", "<project/>", "only Android's strings.xml"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(through, format, content, message):
    with pytest.raises(DragomanError, match=message):
        through(format, content)


VALUES = st.recursive(
    st.text(max_size=5) | st.integers() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text(max_size=3), VALUES), st.sampled_from([None, 2]))
def test_any_json_comes_back_byte_for_byte_and_merges_into_nothing(through, value, indent):
    if "\\u0000" not in (text := json.dumps(value, indent=indent)):
        assert through("json", text, str) == text
        assert json.loads(through("json", text, str, earlier="{}")) == {
            k: v for k, v in value.items() if not re.fullmatch(r"@\S+|\$id", k) or not isinstance(v, str | list | dict)
        }


@pytest.mark.parametrize(
    ("value", "seen", "expected"),
    [
        ("a\\u003Cbr\\u003EB", "a<hr m0/>B", "A&lt;br>B"),
        ("a <![CDATA[<b>c</b> &]]>", "a <m0>c</m0> &", "A &lt;b>C&lt;/b> &amp;"),
        ("<![CDATA[<li>a</li><li>b</li>]]>", "<hr m0/>a<hr m1/><hr m2/>b<hr m3/>", "<![CDATA[<li>A</li><li>B</li>]]>"),
        ("^2 is 100% sure of %s", "{m0} is 100% sure of %s", "^2 IS 100% SURE OF %S"),
    ],
    ids=range(4),
)
def test_androids_ways_to_write_markup_stay_markup(through, value, seen, expected):
    item = '<resources><item type="string" name="a">{}</item></resources>'
    assert (through("android", item.format(value)), through.seen) == (item.format(expected), [seen])


def test_the_conventions_of_other_libraries_stay_and_keys_are_never_taken_for_a_plural(through):
    source = {
        "$schema": "./a",
        "@b c": "go | $user$ [on](./a)",
        "d_one": "e",
        "d_two": "e",
        "d_other": "e",
        "f_other": "{{g}}",
    }
    expected = source | {
        "@b c": "GO | $user$ [ON](./a)",
        "d_one": "E",
        "d_two": "E",
        "d_other": "E",
        "f_other": "{{G}}",
    }
    assert json.loads(through("json", json.dumps(source), target="ru")) == expected


def test_a_list_of_another_length_is_left_and_named_and_a_comment_stays_on_its_line(through):
    earlier = '{"a": ["Rot", ""], // checked\n "c": "Ja"}'
    done = through("json", '{"a": ["blue", "red", "green"],\n "b": "no", "c": "yes"}', earlier=earlier)
    assert done == '{"a": ["Rot", ""], // checked\n "b": "NO",\n "c": "Ja"}'
    assert "a list of another length, so these stay: 'a'" in through.warnings
    assert through("strings", '"a" = "b";', earlier="/* Mine */") == '/* Mine */\n"a" = "B";'
    with pytest.raises(DragomanError, match="another shape"):
        through("json", '["a", "b"]', earlier='["A"]')
