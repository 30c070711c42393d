"""The messages of browser extensions, Apple's escapes, and patterns of dates."""

import json
from dataclasses import replace

import pytest

from dragoman import translate_file
from dragoman.documents import extract, render
from dragoman.documents.date_patterns import is_date_pattern
from dragoman.documents.document import InputFile
from dragoman.documents.resources import apple_strings
from tests.scripted import scripted

ENTRY = {
    "message": "Hello $USER$",
    "description": "A greeting",
    "placeholders": {"user": {"content": "dear $1", "example": "Ada"}},
}


def test_only_an_extensions_messages_are_translated(through):
    entry = ENTRY | {"hash": "abc"}
    assert json.loads(through("json", json.dumps({"a": entry}))) == {"a": entry | {"message": "HELLO $USER$"}}
    assert not through.warnings


def test_a_description_in_any_other_file_is_text(through):
    source = '{"a": {"message": "Gone", "description": "Try again"}}'
    assert through("json", source) == '{"a": {"message": "GONE", "description": "TRY AGAIN"}}'
    document = extract(InputFile(source.encode(), "_locales/en/messages.json", "json", "en", "de"))
    assert [segment.text for segment in document.segments] == ["Gone"]


@pytest.mark.parametrize(
    ("message", "seen"),
    [
        ("Read $START$the guide$END$ first.", "Read <m0>the guide</m0> first."),
        ("From $START$ to $END$", "From {m0} to {m1}"),
        ("$LINK_START$$COUNT$ files$LINK_END$", "<m0>{m1} files</m0>"),
        ("It costs $$5.50, or $$$PRICE$ for $1.", "It costs {m0}, or {m1}{m2} for {m3}."),
    ],
    ids=range(4),
)
def test_an_extensions_placeholders_are_codes(through, message, seen):
    source = json.dumps({"a": {"message": message, "placeholders": {}}})
    assert (through("json", source, str), through.seen) == (source, [seen])


def test_a_models_dollar_sign_cannot_become_a_placeholder(through):
    output = through("json", json.dumps({"a": ENTRY}), lambda text: f"{text} $5")
    assert json.loads(output)["a"]["message"] == "Hello $USER$ $$5"


def test_an_existing_entry_gets_the_placeholders_that_its_message_needs(tmp_path):
    source = tmp_path / "en.json"
    output = tmp_path / "de.json"
    output.write_text('{"a": {"message": ""}}')
    for content in ("dear $1", "$2"):
        source.write_text(json.dumps({"a": ENTRY}).replace("dear $1", content))
        translate_file(scripted(), source, output)
        assert json.loads(output.read_text())["a"]["placeholders"] == {"user": {"content": content, "example": "Ada"}}


def test_an_entry_that_has_no_source_goes_whole_or_not_at_all():
    file = InputFile(json.dumps({"a": ENTRY}).encode(), "en.json", "json", "en", "de")
    document = extract(file._replace(earlier=file._replace(content=json.dumps({"a": ENTRY, "b": ENTRY}).encode())))
    message, content = [orphan.id for orphan in document.orphans]
    assert json.loads(render(replace(document, removed_orphans={message, content}))) == {"a": ENTRY}
    assert json.loads(render(replace(document, removed_orphans={content}))) == {"a": ENTRY, "b": ENTRY}


@pytest.mark.parametrize(
    "text",
    ["MMMM D, YYYY", "EEE, d MMM 'at' h:mm a", "dddd [at] HH:mm", "MMM Do", "yyyyMMdd", "M/d/yy", "yyyy年M月d日"],
)
def test_a_date_pattern_stays_and_is_named_and_its_translation_is_kept(through, text):
    source = json.dumps({"date": text})
    assert through("json", source, lambda text: "Wort") == source
    assert through.warnings == "This text is left untranslated: 'date'."
    assert (through("json", source, earlier='{"date": "D.M."}'), through.warnings) == ('{"date": "D.M."}', "")


@pytest.mark.parametrize("text", ["Add", "Hmm", "Less", "A", "mm", "Date (YYYY-MM-DD)", "Use HH:mm", "D-Day", "SMS"])
def test_words_are_no_date_pattern(text):
    assert not is_date_pattern(text)


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("a\\012b", "a\nb"),
        ("\\1011\\7", "A1\a"),
        ("caf\\335", "café"),
        ("\\Ue9 \\U00e91", "é é1"),
        ("\\f\\v\\q", "\f\vq"),
    ],
    ids=range(5),
)
def test_apples_escapes_are_read_as_foundation_reads_them(raw, text):
    assert apple_strings.SYNTAX.unescape(raw) == text


def test_values_without_double_quote_marks_are_translated_and_a_lone_key_is_named(through):
    output = through("strings", "a = Open;\n'b' = 'Say \"it\\'s\"';\n\"Close\";")
    assert output == 'a = "OPEN";\n\'b\' = "SAY \\"IT\'S\\"";\n"Close";'
    assert through.warnings == "This text is left untranslated: 'Close'."
