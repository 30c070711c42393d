"""Xcode's string catalogues as documents."""

import json
import random

import pytest

from dragoman import DragomanError
from dragoman.documents import extract
from dragoman.documents.document import InputFile
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Sides
from dragoman.formats.xcstrings import corpus
from dragoman.formats.xcstrings.patching import patch
from tests.samples import localized, string_unit, varied, xcstrings


def draft(text):
    return string_unit(text, "needs_review")


def counted(text, **forms):
    files = {"argNum": 1, "formatSpecifier": "lld"} | varied("plural", **forms)
    return (string_unit(text) if isinstance(text, str) else text) | {"substitutions": {"files": files}}


def read(entries, target="de"):
    return extract(InputFile(xcstrings(entries).encode(), "a.xcstrings", "xcstrings", "en", target))


@pytest.fixture
def fill(through):
    """Return the localization that one entry gets in the target language."""

    def fill(entry, target="de", key="key"):
        filled = json.loads(through("xcstrings", xcstrings({key: entry}), target=target))
        return filled["strings"][key].get("localizations", {}).get(target)

    return fill


def test_a_language_is_added_with_the_spacing_and_the_order_of_xcode(through):
    before = """{
  "sourceLanguage" : "en",
  "strings" : {
    "" : {

    },
    "Say \\"ä/b\\"" : {

    }
  },
  "version" : "1.0"
}"""
    added = """
      "localizations" : {
        "de" : {
          "stringUnit" : {
            "state" : "needs_review",
            "value" : "SAY \\"Ä/B\\""
          }
        }
      }"""
    assert through("xcstrings", before) == before.replace('"" : {\n\n    }\n', '"" : {' + added + "\n    }\n")


@pytest.mark.parametrize(
    ("target", "spelling", "position"),
    [("zh", "zh-Hans", 2), ("zh-tw", "zh-Hant", 2), ("pt-br", "pt-BR", 2), ("es-419", "es-419", 1), ("deu", "de", 0)],
)
def test_a_language_is_spelled_and_sorted_as_in_xcode(through, target, spelling, position):
    entry = {"comment": "A verb."} | localized(en="Open", pt="Abrir", **{"zh-HK": "開"}) | {"shouldTranslate": True}
    filled = json.loads(through("xcstrings", xcstrings({"open": entry}), target=target))["strings"]["open"]
    assert list(filled) == list(entry)
    assert list(filled["localizations"]).index(spelling) == position


def test_a_language_keeps_the_spelling_that_the_file_has(through):
    entries = {"Close": {}, "Open": localized(pt_BR="Abrir")}
    assert through("xcstrings", xcstrings(entries), target="pt-br") == xcstrings(
        entries | {"Close": localized(pt_BR=draft("CLOSE"))}
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda root: json.dumps(root, separators=(",", ":")).encode(),
        lambda root: (json.dumps(root, indent="\t") + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda root: json.dumps(root, indent=4).encode("utf-16"),
    ],
)
def test_a_file_from_another_tool_keeps_its_layout_and_its_escapes(through, save):
    before = json.loads(xcstrings({"Open": localized(ja="開く")}))
    after = json.loads(xcstrings({"Open": localized(de=draft("OPEN"), ja="開く")}))
    assert through("xcstrings", save(before), binary=True) == save(after)


@pytest.mark.parametrize(
    "entry",
    [
        {"shouldTranslate": False},
        {"extractionState": "stale"},
        localized(en=""),
        localized(de="Fertig"),
        localized(de=""),
        localized(de=draft("Entwurf")),
        localized(de=string_unit("Entwurf", "new")),
        localized(de=varied("device", mac="Klicken", other="Tippen")),
        localized(en="%lld files", de=counted("%#@files@", one="%arg Datei", other="%arg Dateien")),
        localized(en=counted("%#@files@", one="%arg file", other="%arg files"), de=draft("Dateien: %lld")),
        localized(en=varied("plural", one="A file", other="%lld files"), de="Dateien: %lld"),
    ],
)
def test_what_is_translated_or_not_for_translation_stays_byte_for_byte(through, entry):
    content = xcstrings({"Done": entry})
    assert through("xcstrings", content) == content
    assert not through.seen
    assert not through.warnings


@pytest.mark.parametrize(
    "missing", [string_unit("", "new"), string_unit("Open", "new"), varied("plural", one=draft(""))]
)
def test_what_xcode_puts_in_the_place_of_a_translation_is_filled(fill, missing):
    assert fill(localized(en=string_unit("Open", "new"), de=missing)) == draft("OPEN")


def test_a_key_that_is_only_a_name_and_a_variation_without_a_source_are_named(through):
    with_gap = localized(de=varied("device", mac="Klicken", other=string_unit("", "new")))
    content = xcstrings({"menu.open": {}, "file.count %lld": {}, "save_as": {}, "Tap": with_gap})
    assert through("xcstrings", content) == content
    for key in ("menu.open", "file.count %lld", "save_as", "Tap"):
        assert key in through.warnings


@pytest.mark.parametrize(
    ("target", "forms"),
    [
        ("de", {"one": "ONE FILE", "other": "%lld FILES"}),
        ("fr", {"one": "%lld FILES", "other": "%lld FILES"}),
        ("ja", {"other": "%lld FILES"}),
        ("ru", dict.fromkeys(["few", "many", "one", "other"], "%lld FILES")),
    ],
)
def test_a_plural_gets_the_categories_of_the_target_and_keeps_its_zero(fill, target, forms):
    filled = fill(localized(en=varied("plural", one="One file", other="%lld files", zero="No files")), target)
    expected = {category: draft(text) for category, text in (forms | {"zero": "NO FILES"}).items()}
    assert json.dumps(filled) == json.dumps(varied("plural", **expected))


def test_only_the_missing_forms_and_devices_are_added(fill):
    source = varied("device", mac=varied("plural", one="%lld click", other="%lld clicks"), other="Tap")
    existing = varied("device", mac=varied("plural", other="%lld Klicks", zero="Keine"))
    plural = varied("plural", one=draft("%lld CLICK"), other="%lld Klicks", zero="Keine")
    assert fill(localized(en=source, de=existing)) == varied("device", mac=plural, other=draft("TAP"))


def test_a_blank_substitution_is_copied_and_its_string_is_still_read(through):
    filled = through("xcstrings", xcstrings({"key": localized(en=counted("Files%#@files@", other=""))}))
    assert json.loads(filled)["strings"]["key"]["localizations"]["de"]["substitutions"]["files"]["argNum"] == 1
    assert read(json.loads(filled)["strings"]).segments[0].earlier.text == "FILES%#@files@"


def test_a_substitution_keeps_its_argument(fill):
    filled = fill(localized(en=counted("Move %#@files@ to %2$@", one="%arg file", other="%arg files")))
    expected = counted(draft("MOVE %#@files@ TO %2$@"), one=draft("%arg FILE"), other=draft("%arg FILES"))
    assert json.dumps(filled) == json.dumps(expected)


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%1$(name)@ has %#@all.files@, 5%% more", "%1$(name)@ HAS %#@all.files@, 5%% MORE"),
        ("Add ^[%lld file](inflect: true)", "ADD ^[%lld FILE](inflect: true)"),
        ("Ask [%@ now](app://ask/%@) or [read](help)", "ASK [%@ NOW](app://ask/%@) OR [READ](help)"),
        ("%@ – %@", "%@ – %@"),
    ],
)
def test_directives_and_markup_never_reach_the_model(fill, source, translation):
    assert fill({}, key=source) == draft(translation)


def test_a_date_pattern_is_copied_and_named(fill, through):
    assert fill(localized(en="MMM d, yyyy"), key="due") == draft("MMM d, yyyy")
    assert "left untranslated: 'due'" in through.warnings


def test_the_phrases_of_a_shortcut_are_translated_one_by_one(fill):
    phrases = {"stringSet": {"state": "new", "values": ["Open a note", "show notes"]}}
    assert fill(localized(en=phrases)) == {
        "stringSet": {"state": "needs_review", "values": ["OPEN A NOTE", "SHOW NOTES"]}
    }


@pytest.mark.parametrize(
    ("source", "translation", "breaks"),
    [
        ("%@ has %lld", "%2$lld hat %1$@", False),
        ("%@ has %lld", "%lld hat %@", True),
        ("Hello %1$(name)@", "Hallo %@", False),
        ("%#@hits@ in %#@files@", "In %#@files@ %#@hits@", False),
        ("%#@hits@ in %#@files@", "%#@Treffer@ in %#@files@", True),
        (counted("%#@files@", other="%arg files"), "%1$lld Dateien", False),
        (counted("%#@files@", other="%arg files in %2$@"), "%arg Dateien in %2$d", True),
    ],
)
def test_only_a_translation_that_would_break_the_app_has_other_placeholders(source, translation, breaks):
    assert read({"key": localized(en=source)}).segments[-1].message.breaks_program(translation) is breaks


def test_reviewed_translations_are_a_memory_even_if_stale():
    entries = {
        "Open": {"extractionState": "stale"} | localized(de="Öffnen"),
        "Close": localized(de=draft("Zu")),
        "Hello %@": localized(de="Hallo"),
    }
    assert read(entries).approved == [Entry("Open", "Öffnen")]


def test_an_earlier_copy_keeps_its_languages_and_marks_those_of_a_changed_source(through):
    source = {"a": localized(en="New", it="Nuovo"), "c": localized(en="Same")}
    earlier = {"a": localized(en="Old", fr="Vieux"), "b": localized(fr="Parti"), "c": localized(en="Same", de="Gleich")}
    merged = earlier | {"a": localized(de=draft("NEW"), en="New", fr=draft("Vieux"), it="Nuovo")}
    assert through("xcstrings", xcstrings(source), earlier=xcstrings(earlier)) == xcstrings(merged)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"a": }', "line 2 isn't JSON"),
        ("[]", "lacks the"),
        (xcstrings({}).replace("1.0", "2.0"), "version 2.0"),
        (xcstrings({"a": {}, "b": {}}).replace('"b"', '"a"'), "'a' twice"),
        (xcstrings({"a": []}), "no object in braces under 'a'"),
        (xcstrings({"a": localized(de={"variations": 1})}), "The string 'a' in a.xcstrings has no object"),
        (xcstrings({"a": localized(en=string_unit(1))}), "isn't text"),
        (xcstrings({"half": {}}).replace("half", "\\ud83d"), "half of a surrogate pair"),
        (xcstrings({}, source_language="de"), "de is the source language"),
        pytest.param("[" * 101 + "]" * 101, "nested over 100", id="deep"),
        pytest.param(xcstrings({"a": localized(**{f"l{n}": {} for n in range(1001)})}), "over 1,000", id="wide"),
        pytest.param("[" * 100_000, "nested over 100", id="very deep"),
    ],
)
def test_what_is_no_sound_catalogue_is_refused(content, message):
    with pytest.raises(DragomanError, match=message):
        extract(InputFile(content.encode(), "a.xcstrings", "xcstrings", "en", "de"))


def test_a_catalogue_is_a_corpus_of_its_reviewed_translations(tmp_path):
    path = tmp_path / "a.xcstrings"
    entries = {
        "Open": localized(de="Öffnen", fr="Ouvrir"),
        "Close": localized(de=draft("Zu")),
        "Save": {},
        "only.name": localized(de="Text"),
    }
    path.write_text(xcstrings(entries), "utf-8")
    assert list(corpus.read(path, Sides("en", "de")).records) == [Pair("Open", "Öffnen"), "unreviewed", "untranslated"]
    assert next(corpus.read(path, Sides("fr", "de", verbatim=True)).records) == Entry("Ouvrir", "Öffnen")
    with pytest.raises(OtherLanguagesError, match="has en, de, fr"):
        corpus.read(path, Sides("en", "it"))


def random_object(generator, depth=3):
    keys = sorted(generator.sample(["a", "B", '"', "}", ",", "\\", "é", " : {"], generator.randrange(4)))
    scalars = [2, True, None, "x", '"},', "\n", ["a", "]"]]
    return {
        key: random_object(generator, depth - 1) if depth and generator.random() < 0.6 else generator.choice(scalars)
        for key in keys
    }


def test_any_change_is_patched_into_the_text_that_would_have_been_written_afresh():
    generator = random.Random(0)
    for _ in range(300):
        old = xcstrings(random_object(generator))
        new = xcstrings(random_object(generator))
        assert patch(old, json.loads(old), json.loads(new)) == new


def test_a_long_key_with_many_cases_is_refused(through):
    cases = {str(number): {"stringUnit": {"value": "a"}} for number in range(1000)}
    entry = {"localizations": {"en": {"variations": {"device": cases}}}}
    with pytest.raises(DragomanError, match="full names over 20 times"):
        through("xcstrings", json.dumps({"sourceLanguage": "en", "strings": {"k" * 10_000: entry}}))
