import json
import random
import re
from dataclasses import replace

import pytest
from lxml import etree

from dragoman.documents import extract, render
from dragoman.documents.coded_text import with_typed_translation
from dragoman.documents.document import InputFile
from dragoman.documents.resources import android, android_values, apple_strings
from dragoman.documents.resources import json as json_format
from dragoman.documents.resources.tree import all_nodes, write_tree
from dragoman.documents.segments import State
from dragoman.errors import DragomanError

SYNTAXES = {"json": json_format.SYNTAX, "android": android.SYNTAX, "strings": apple_strings.SYNTAX}


def extracted(format, source, earlier=None, recorded=(), target="de"):
    file = InputFile(source.encode(), "source", format, "en", target, recorded_names=recorded)
    if earlier is not None:
        file = file._replace(earlier=InputFile(earlier.encode(), "earlier", format, "en", target))
    return extract(file)


def written(document, removed=None):
    """Render a document with its new strings in capitals, and without the orphans of some names, or of all."""
    segments = []
    for segment in document.segments:
        if segment.state is State.NEW:
            segments.append(with_typed_translation(segment, segment.message.typed.upper()))
    ids = {orphan.id for orphan in document.orphans if removed is None or orphan.name in removed}
    return render(replace(document.with_segments(segments), removed_orphans=ids)).decode()


def xml(*lines):
    indented = [f"  {line}".rstrip() for line in lines]
    return "\n".join(["<resources>", *indented, "</resources>\n"])


def string(name, text):
    return f'<string name="{name}">{text}</string>'


def array(*texts, attributes=""):
    items = "".join(f"<item>{text}</item>" for text in texts)
    return f'<string-array name="list"{attributes}>{items}</string-array>'


def plurals(**texts):
    items = "".join(f'<item quantity="{category}">{text}</item>' for category, text in texts.items())
    return f'<plurals name="songs">{items}</plurals>'


@pytest.mark.parametrize(
    ("format", "source", "names"),
    [
        (
            "json",
            '{"menu": {"open": "a"}, "items": ["b"], "files_one": "c", "files_other": "d", "x.y": "e"}',
            ["menu.open", "items.0", "files_one", "files_other", "x.y"],
        ),
        ("json", '{"a.b": "x", "a": {"b": "y"}, "a.b#2": "z"}', ["a.b#3", "a.b", "a.b#2"]),
        (
            "android",
            xml(
                string("app", "a"),
                '<string name="app" product="tv">b</string>',
                array("c"),
                plurals(one="d", other="e"),
            ),
            ["app", "app@tv", "list.0", "songs.one", "songs.other"],
        ),
        ("strings", '"Save as" = "a";\nbare = "b";', ["Save as", "bare"]),
    ],
    ids=["json", "alike", "android", "strings"],
)
def test_segments_and_orphans_are_named_as_people_write_keys(format, source, names):
    assert [segment.name for segment in extracted(format, source).segments] == names
    empty = {"json": "{}", "android": "<resources/>", "strings": ""}[format]
    assert [orphan.name for orphan in extracted(format, empty, earlier=source).orphans] == names


def test_the_keys_that_review_files_hold_keep_their_form():
    document = extracted("json", '{"a": {"b": "It\'s"}, "c": ["\\n"]}')
    assert [segment.key for segment in document.segments] == ["('a', 'b')", "('c', '0')"]
    assert document.all_keys == [repr((("a", "b"), "It's")), repr((("c", "0"), "\\n"))]


@pytest.mark.parametrize(
    ("format", "source", "earlier", "expected", "comments"),
    [
        ("json", '{"b": "b"}', '{"a": "A", "b": "B", "c": ""}', '{"b": "B"}', ["", ""]),
        ("json", '{"b": "b"}', '{\n "b": "B", // Mine\n "c": "C", // Old\n}', '{\n "b": "B", // Mine\n}', ["Old"]),
        ("json", '{"b": "b"}', '{\n "b": "B", // Mine\n "c": "C"}', '{\n "b": "B" // Mine\n}', [""]),
        ("json", '{"b": "b"}', '{ // Top\n "a": "A",\n\n "b": "B"\n}', '{ // Top\n\n "b": "B"\n}', [""]),
        (
            "json",
            '{"b": "b", "e": {}}',
            '{\n "b": "B",\n // Old\n "c": {"d": ["D"], "f": {}},\n "e": {\n  "g": "G"\n }\n}',
            '{\n "b": "B",\n "e": {}\n}',
            ["Old", ""],
        ),
        ("json", '{"b": "b"}', '{"b": "B", "c": {"d": "D", "n": 1}}', '{"b": "B", "c": {"n": 1}}', [""]),
        (
            "strings",
            '"b" = "b";',
            '// Header\n\n/* For a */\n"a" = "A"; // Too\n\n/* For b */\n"b" = "B";\n\n/* For c */\n"c" = "C";\n',
            '// Header\n\n/* For b */\n"b" = "B";\n',
            ["For a\nToo", "For c"],
        ),
        ("strings", '"b" = "b";', '/* Header */\n"a" = "A";\n"b" = "B";\n', '/* Header */\n"b" = "B";\n', [""]),
        ("strings", '"b" = "b";', '/* a */\n"a" = "A";\n\n/* b */\n"b" = "B";\n', '/* b */\n"b" = "B";\n', ["a"]),
        (
            "android",
            xml(string("a", "a"), string("c", "c")),
            xml(
                string("a", "A"),
                "",
                "<!-- Menu -->",
                string("b", "B"),
                string("c", "C"),
                "<!-- d -->",
                string("d", "D"),
            ),
            xml(string("a", "A"), "", "<!-- Menu -->", string("c", "C")),
            ["", "d"],
        ),
        (
            "android",
            xml(string("a", "@string/b"), '<string name="b" translatable="false">b</string>'),
            xml(string("a", "A"), string("b", "B"), array("C", "@string/b"), plurals(one="D", other="E")),
            xml(),
            [""] * 5,
        ),
        ("android", xml(array("@string/a", "b")), xml(array("A", "B")), xml(array("@string/a", "B")), [""]),
    ],
    ids=range(12),
)
def test_an_orphan_goes_with_its_own_comments_and_leaves_tidy_text(format, source, earlier, expected, comments):
    document = extracted(format, source, earlier)
    assert [orphan.comment for orphan in document.orphans] == comments
    assert written(document) == expected
    assert written(document, removed=()) == earlier


def test_a_plural_that_keeps_a_form_keeps_other():
    document = extracted("android", xml(), xml(plurals(one="A", few="B", other="C")))
    assert written(document, removed={"songs.one", "songs.other"}) == xml(plurals(few="B", other="C"))
    document = extracted("json", "{}", '{"n_one": "A", "n_few": "B", "n_other": "C", "m_one": "D", "m_other": "E"}')
    assert written(document, removed={"n_one", "n_other", "m_one", "m_other"}) == '{"n_few": "B", "n_other": "C"}'


def test_translations_without_a_segment_are_counted_unless_blank_or_displaced():
    source = '{"list": ["a"], "known": {"x": "b"}}'
    earlier = '{"list": ["A", "B"], "known": "C", "gone": "D", "blank": " "}'
    assert extracted("json", source, earlier, recorded={"known"}).kept_count == 3


@pytest.mark.parametrize(
    ("source", "earlier", "recorded", "expected", "displaced"),
    [
        (["a", "b", "c"], ["X", "Y"], {"k.0", "k.1"}, ["X", "Y", "C"], []),
        (["a"], ["X", "Y"], {"k.0", "k.1"}, ["X"], ["k.1"]),
        ([], ["X"], {"k.0"}, [], ["k.0"]),
        ({"x": "a"}, "X", {"k"}, {"x": "A"}, ["k"]),
        ("a", {"x": "X", "n": 1}, {"k.x"}, "A", ["k.x"]),
        ([7, "a"], ["X"], {"k.0"}, [7, "A"], ["k.0"]),
        (
            [{"id": 0, "t": "a"}, {"id": 1, "t": "b", "off": True}],
            [{"id": 1, "t": "X", "off": True}],
            {"k.0.t"},
            [{"id": 0, "t": "X"}, {"id": 1, "t": "B", "off": True}],
            [],
        ),
    ],
    ids=range(7),
)
def test_values_of_another_shape_are_merged_only_if_recorded(source, earlier, recorded, expected, displaced):
    source = json.dumps({"k": source})
    earlier = json.dumps({"k": earlier})
    document = extracted("json", source, earlier, recorded)
    assert [(orphan.name, orphan.must_go) for orphan in document.orphans] == [(name, True) for name in displaced]
    assert written(document, removed=()) == json.dumps({"k": expected})
    assert not document.warnings

    document = extracted("json", source, earlier, recorded={"another"})
    assert written(document) == earlier
    assert "'k'" in document.warnings[0].warning


def test_a_list_to_which_a_person_has_added_is_left():
    document = extracted("android", xml(array("a")), xml(array("Mine", "A")), recorded={"list.0"})
    assert written(document) == xml(array("Mine", "A"))


def test_a_number_in_a_list_stays_while_the_list_does():
    earlier = '{"columns": [{"title": "Name", "width": 160}]}'
    document = extracted("json", '{"columns": [{"title": "a", "width": 90}], "b": "b"}', earlier, {"columns.0.title"})
    assert written(document) == '{"columns": [{"title": "Name", "width": 160}], "b": "B"}'


def test_the_comment_on_a_surplus_number_stays_as_no_orphan_reports_it():
    document = extracted("json", '["a"]', '[\n "X",\n 2 // Mine\n]', recorded={"0"})
    assert written(document) == '[\n "X"\n // Mine\n]'


def test_a_file_that_is_a_recorded_list_is_merged():
    assert written(extracted("json", '["a", "b"]', '["X"]', recorded={"0"})) == '["X", "B"]'
    assert written(extracted("json", '{"a": "a"}', '["X"]', recorded={"0"})) == '{"a": "A"}'


@pytest.mark.parametrize(
    ("format", "source", "earlier", "expected"),
    [
        ("json", '{\n  "a": "a"\n}\n', "{}\n", '{\n  "a": "A"\n}\n'),
        ("json", '{\n  "a": "a"\n}\n', "// Mine\n", '// Mine\n{\n  "a": "A"\n}\n'),
        ("json", '{"a": "a"}', "{ // Mine\n}", '{ // Mine\n"a": "A"\n}'),
        ("json", '["a"]', "{}", '["A"]'),
        ("android", xml(string("a", "a")), "<resources />\n", xml(string("a", "A"))),
        ("android", xml(string("a", "a")), "<!-- Mine -->", "<!-- Mine -->\n" + xml(string("a", "A"))),
        ("android", xml(plurals(other="a")), xml('<plurals name="songs"/>'), xml(plurals(one="A", other="A"))),
        ("strings", '"a" = "a";\n', "// Mine", '// Mine\n"a" = "A";\n'),
    ],
    ids=range(8),
)
def test_an_earlier_file_with_nothing_in_it_is_filled(format, source, earlier, expected):
    assert written(extracted(format, source, earlier)) == expected


def test_new_strings_get_the_earlier_files_layout_and_repeat_no_heading():
    source = '{\n  "a": "a",\n\n  // Menu\n  "new": {\n    "b": "b"\n  },\n  "c": "c"\n}'
    earlier = '{\r\n\t"a": "X",\r\n\r\n\t// Menu\r\n\t"c": "Y"\r\n}'
    expected = '{\r\n\t"a": "X",\r\n\r\n\t// Menu\r\n\t"new": {\r\n\t\t"b": "B"\r\n\t},\r\n\t"c": "Y"\r\n}'
    assert written(extracted("json", source, earlier)) == expected


@pytest.mark.parametrize("doctype", ["", '<!DOCTYPE resources [<!ENTITY mine "M">]>'], ids=["none", "its own"])
def test_new_strings_bring_their_namespaces_and_entities(doctype):
    source = """<!DOCTYPE resources [<!ENTITY app "Dragoman">]>
    <resources xmlns:xliff="urn:x" xmlns:unused="urn:y">
    <string name="a">&app; <xliff:g>%s</xliff:g></string></resources>"""
    root = etree.fromstring(render(extracted("android", source, f"{doctype}<resources/>")))
    assert root.nsmap == {"xliff": "urn:x"}
    assert root[0].text == "Dragoman "


def test_a_string_that_is_no_longer_marked_untranslatable_gets_a_segment():
    document = extracted(
        "android", xml(string("a", "Open")), xml('<string name="a" translatable="false">Open</string>')
    )
    assert [segment.earlier.text for segment in document.segments] == ["Open"]


@pytest.mark.parametrize("state", [State.SKIPPED, State.UNCHANGED, State.FAILED])
def test_an_earlier_translation_that_is_not_kept_gives_way_to_the_raw_source(state):
    document = extracted("json", '{"a": "caf\\u00e9"}', '{"a": "Kaffee"}')
    segment = replace(document.segments[0], state=state)
    assert render(document.with_segments([segment])) == b'{"a": "caf\\u00e9"}'


def test_equal_keys_are_matched_in_order():
    document = extracted("strings", '"a" = "x";\n"new" = "y";\n"a" = "z";', '"a" = "X";\n"a" = "Z";')
    texts = [(segment.message.typed, segment.earlier and segment.earlier.text) for segment in document.segments]
    assert texts == [("x", "X"), ("y", None), ("z", "Z")]


def test_each_language_gets_its_own_plural_forms_from_one_reading():
    source = '{"a": "a", "n_one": "{{count}} dog", "n_other": "{{count}} dogs"}'
    documents = [extracted("json", source, target=language) for language in ("ko", "ru", "de")]
    assert [len(document.segments) for document in documents] == [2, 5, 3]
    assert documents[0].segments[0].message is documents[2].segments[0].message
    assert render(documents[2]).decode() == source


def test_a_source_that_overfills_the_cache_is_not_held(monkeypatch):
    monkeypatch.setattr("dragoman.documents.resources.source._MAX_CACHED_BYTES", 5)
    first, second = [extracted("json", '{"too": "large"}').segments[0] for _ in range(2)]
    assert first.message is not second.message


@pytest.mark.parametrize(
    ("format", "source", "translation", "breaks"),
    [
        ("android", string("a", "%1$s has %2$s dogs."), "Du hast %1$d Hunde.", True),
        ("android", string("a", "%1$s has %2$d dogs."), "%2$s Hunde hat %1$s.", False),
        ("android", string("a", "%1$d dogs"), "%1$.1f Hunde", True),
        ("android", string("a", '<xliff:g example="5%">%1$s</xliff:g> left'), "Noch <xliff:g>%1$d</xliff:g>", True),
        ("android", string("a", "<xliff:g>%1$s</xliff:g> left"), 'Noch <xliff:g example="5%">%1$s</xliff:g>', False),
        ("android", string("a", "Use %s here"), "Nimm zu 100 % %s", True),
        ("android", '<string name="a" formatted="false">Use %s here</string>', "Nimm zu 100 % %s", False),
        ("android", '<string name="a" formatted="false">%s of %s</string>', "Nur %s", True),
        ("android", plurals(one="%d song", other="%d songs"), "Ein Lied", False),
        ("json", '"a": "Hello {{name}}"', "Hallo {{Name}}", True),
        ("json", '"a_one": "{{count}} dog", "a_other": "{{count}} dogs"', "Ein Hund", False),
        ("json", '"a_zero": "{{count}} dogs"', "Keine Hunde", False),
        ("json", '"a": "See $t(menu.open)"', "Siehe $t(menü.öffnen)", True),
        ("json", '"a": "See $t(menu.open)"', "Siehe Öffnen", False),
        ("json", '"a": "$t(hello), {{name}}"', "$t(hello)!", True),
        ("json", '"a": "Hello $USER$"', "Hallo $BENUTZER$", True),
        ("json", '"a": "Hello $USER$"', "Hallo $user$", False),
        ("strings", '"a" = "%@ of %@";', "%2$@ hat %1$@", False),
        ("strings", '"a" = "%@ of %@";', "%@ von %d", True),
    ],
    ids=range(19),
)
def test_a_translation_with_other_placeholders_breaks_the_program(format, source, translation, breaks):
    file = {"android": '<resources xmlns:xliff="x">{}</resources>', "json": "{{{}}}", "strings": "{}"}[format]
    message = extracted(format, file.format(source)).segments[0].message
    assert message.breaks_program(translation) is breaks


PIECES = {
    "json": ["a", "é", " ", "\\n", '\\"', "\\\\", "\\/", "\\u00e9", "\\ud83d\\ude00", "\\u0001", "%s", "<b>", "//"],
    "strings": ["a", "é", " ", "\n", "\\n", '\\"', "\\\\", "\\U00e9", "\\r", "\\'", "%@", "/*"],
    "android": [
        *("a", "é", " ", "\n", "\\n", "\\'", '\\"', '"', "\\\\", "\\@", "\\u0020", "\\u0001", "%s", "&#13;", "&gt;"),
        *("&amp;", "&amp;lt;", "&lt;i>", "<b>a</b>", "<br/>", "<![CDATA[<u>a</u> &]]>", "<!-- a -->"),
    ],
}


def random_value(format, generator):
    return "".join(generator.choices(PIECES[format], k=generator.randint(1, 5)))


def file_of(format, key, value):
    if format == "json":
        return f'{{"{key}": "{value}"}}'
    if format == "strings":
        return f'"{key}" = "{value}";'
    return xml(string(key, value))


@pytest.mark.parametrize("format", SYNTAXES)
def test_a_translation_that_moves_to_another_key_reads_the_same(format):
    generator = random.Random(0)
    for _ in range(400):
        source = file_of(format, "new", random_value(format, generator))
        document = extracted(format, source, file_of(format, "old", random_value(format, generator)))
        (orphan,) = document.orphans
        if not orphan.translation.text.strip():
            continue
        moved = with_typed_translation(document.segments[0], orphan.translation.text)
        output = render(replace(document.with_segments([moved]), removed_orphans={orphan.id})).decode()
        assert extracted(format, source, output).segments[0].earlier == orphan.translation


@pytest.mark.parametrize(
    ("source", "typed", "expected"),
    [
        ("Go now", "<b>Jetzt</b> gehen", "<b>Jetzt</b> gehen"),
        ("None", "<keine>", "&lt;keine>"),
        ("Go", "<xliff:g>Los</xliff:g>", "&lt;xliff:g>Los&lt;/xliff:g>"),
        ("&lt;b>Go&lt;/b>", "<b>Los</b>", "&lt;b>Los&lt;/b>"),
    ],
    ids=range(4),
)
def test_a_translation_from_another_file_keeps_tags_that_are_valid_here(source, typed, expected):
    document = extracted("android", xml(string("a", source)))
    segment = with_typed_translation(document.segments[0], typed)
    assert render(document.with_segments([segment])).decode() == xml(string("a", expected))


GAPS = ["", " ", "\n  ", "\n  ", "\n\n  ", " {line}\n  ", "\n  {line}\n  ", "\n\n{block}\n\n", " {block} ", "\r\n"]


def random_gap(format, generator):
    number = generator.randrange(10**9)
    if format == "android":
        return generator.choice(GAPS).format(line=f"<!-- c{number} -->", block=f"<!-- c{number}\n -->")
    return generator.choice(GAPS).format(line=f"// c{number}", block=f"/* c{number} */")


def random_json(generator, keys, depth=0):
    """Return a value whose kind depends on the last of its `keys`, so that two files mostly agree."""
    kind = generator.choice([keys[-1]] * 5 + ["a", "b", "c", "d"]) if depth else "a"
    if depth > 2 or kind not in "abc":
        return generator.choice(['"x"', '"y z"', '"\\u00e9"', '""', '"x"', "1"])
    members = []
    for key in generator.sample("abcdefg", generator.randint(0, 4)):
        head = "" if kind == "c" else f'"{key}": '
        members.append(random_gap("json", generator) + head + random_json(generator, [*keys, key], depth + 1))
    content = ",".join(members) + generator.choice(["", "", ","] if members else [""]) + random_gap("json", generator)
    return f"[{content}]" if kind == "c" else f"{{{content}}}"


def random_file(format, generator):
    if format == "json":
        return random_gap(format, generator) + random_json(generator, [])
    entries = [f'"{key}" = "{generator.choice(["x", "y", ""])}";' for key in "abcdef"]
    if format == "android":
        items = generator.choices(["x", "y", "@string/a"], k=generator.randint(0, 3))
        entries = [string(key, generator.choice(["x", "y\nz", "<b>x</b>", "@string/a"])) for key in "abc"]
        entries += ['<string name="d" />', '<color name="e">#fff</color>', array(*items), plurals(one="x", other="y")]
    chosen = generator.sample(entries, generator.randint(0, 6))
    text = "".join(random_gap(format, generator) + entry for entry in chosen) + random_gap(format, generator)
    return f"<resources>{text}</resources>" if format == "android" else text


def comments_in(text):
    return set(re.findall(r"c\d+", text))


@pytest.mark.parametrize("format", SYNTAXES)
def test_merging_loses_no_comment_or_translation_and_is_done_after_one_run(format):
    generator = random.Random(1)
    for _ in range(300):
        source = random_file(format, generator)
        earlier = random_file(format, generator)
        assert write_tree(SYNTAXES[format].parse(earlier, "earlier")) == earlier
        recorded = {segment.name for segment in extracted(format, earlier).segments}
        document = extracted(format, source, earlier, recorded)
        output = written(document)

        again = extracted(format, source, output, recorded | {segment.name for segment in document.segments})
        assert not again.orphans
        assert written(again) == output
        translations = {segment.id: segment.earlier for segment in again.segments}
        for segment in document.segments:
            assert translations[segment.id] == segment.earlier or not segment.earlier
        reported = comments_in(" ".join(orphan.comment for orphan in document.orphans))
        assert comments_in(earlier) - comments_in(output) == reported


def described(format, text):
    try:
        root = SYNTAXES[format].parse(text, "file")
    except DragomanError as error:
        return str(error)
    return [repr(replace(node, children=None)) for node in all_nodes(root)]


@pytest.mark.parametrize(
    ("format", "module", "pattern"), [("json", json_format, "_PLAIN_MEMBER"), ("android", android, "_PLAIN_STRING")]
)
def test_the_quick_path_of_a_parser_agrees_with_the_slow_one(monkeypatch, format, module, pattern):
    generator = random.Random(2)
    texts = [random_file(format, generator) for _ in range(100)]
    texts += [file_of(format, key, random_value(format, generator)) for key in ("a", "@a", "$id", "a b") * 25]
    texts += [file_of(format, "a", value) for value in ("\\u0000", "\\ud800", "\\x", "\t", " ?attr/a")]
    quick = [described(format, text) for text in texts]
    monkeypatch.setattr(module, pattern, re.compile("(?!)"))
    assert quick == [described(format, text) for text in texts]


def test_the_quick_path_for_androids_plain_values_agrees_with_the_slow_one(monkeypatch):
    generator = random.Random(3)
    values = [random_value("android", generator) + generator.choice(["", "'"]) for _ in range(2000)]
    quick = [android_values.unescape(value) for value in values]
    monkeypatch.setattr(android_values, "_NOT_PLAIN", re.compile(""))
    assert quick == [android_values.unescape(value) for value in values]
