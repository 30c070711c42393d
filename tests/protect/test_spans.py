import pytest
from hypothesis import given

from dragoman.protect.masking import mask, unmask, write_placeholders
from dragoman.protect.spans import all_spans, find_spans
from dragoman.protect.spans.variables import is_unnumbered
from tests.marked_texts import any_texts

SPANS = [
    *["%s", "%2$d", "%-10.3f", "%lld", "%.*s", "%(user name)s", "%%", "%@", "%1", "%<PRIu64>", "%APPDATA%", "%{count}"],
    *[
        "{}",
        "{0}",
        "{user}",
        "{0:>8.2f}",
        "{ $name }",
        "{0, number}",
        "${HOME}",
        "$HOME",
        "{{ user.name }}",
        "{% if %}",
    ],
    *["%label", "@author", "@count", "[X6X]", "%1$@", "%#@files@", "%2$#@n@", "%L1", "%<name>s", "%<n>5.2f", "#{name}"],
    *[
        "%1$,d",
        "%tY",
        "{0,-10:N2}",
        "{0:yyyy-MM-dd HH:mm}",
        "\\(name)",
        "@string/title",
        '<xliff:g id="a">%d</xliff:g>',
    ],
    "{n, plural, one {# key} other {{n} keys}}",
    *["https://example.org/red-car", "https://en.wikipedia.org/wiki/Tea_(meal)", "www.example.kr", "example.org"],
    *["https://ko.wikipedia.org/wiki/서울", "ada+news@example.co.uk", "/etc/ssh/config", "C:\\Users\\new", "10.0.0.1"],
    *[
        "`a + b`",
        "``x. Y``",
        ":c:func:`Py_Main`",
        ":ref:`a tour <tour>`",
        "<code>a <b> c</code>",
        "--dry-run",
        "os.stat()",
    ],
    *["C:\\Program Files (x86)\\App\\a.exe", "♪", "→", "✓"],
    *[
        "max_length",
        "&amp;",
        "7700055",
        "AB1234567",
        "1,234,567.89",
        "+49 30 123456",
        "2024-03-05",
        "0.72.x",
        "A.01.022",
        "3.14159265",
    ],
    *["🦉", "👩‍👩‍👧", "👍🏽", "🇰🇷", "1️⃣", "❤️", '<a href="x>y" download>', "</b>", "<br/>", "X11", "\x1b[1m"],
]


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("frame", ["See {}, then go.", "({})", "It ends at {}.", "주소는 {}에서 찾으세요"])
def test_a_span_is_found_whole_and_no_more(span, frame):
    text = frame.format(span)
    if not (span.endswith("서울") and "에서" in frame):  # Nothing tells a Korean address from its particle.
        assert [text[start:end] for start, end, _ in find_spans(text)] == [span]


@pytest.mark.parametrize(
    "text",
    [
        "Up 50% in 2024.",
        "a 5 %ige Lösung, die 5%-Hürde",
        "It costs $5 or 100,000 won.",
        "2<3, 5>1",
        "and/or 1/2",
        "{a few words}",
        "*timeout*\\(default)",
    ],
)
def test_ordinary_text_has_none(text):
    assert find_spans(text) == []


def test_old_style_quotation_marks_are_not_code():
    text = "move `%s' to `%s'"
    assert [text[start:end] for start, end, _ in find_spans(text)] == ["%s", "%s"]


def test_only_variables_that_take_the_next_argument_are_unnumbered():
    assert all(map(is_unnumbered, ["%s", "%5d", "{}", "{:.2f}", "{!r}"]))
    assert not any(map(is_unnumbered, ["%%", "%1$s", "%(a)s", "{0}", "{a}", "${a}", "{{a}}", "%{a}", "%PATH%"]))


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("%s:%d: no <b>such</b> <file>", "X1: no such X1"),
        ("A dog 🐶. A 🐱 cat🐭mouse", "A dog. A cat mouse"),
        ("20 m<sup>2</sup> in Rome<sup>1</sup>.", "20 m in Rome."),
        ("H<sub>2</sub>O", "HX1O"),
        ("값은user_id", "값은X1"),
        ("<i>one</i><br><i>two</i>", "one two"),
        ("<li>one</li><li>two</li>", "\none\n\ntwo\n"),
    ],
)
def test_the_model_sees_plain_text(text, seen):
    assert write_placeholders(mask(text).text) == seen


@given(any_texts)
def test_the_shortcut_misses_no_span(text):
    assert find_spans(text) == all_spans(text)


@given(any_texts)
def test_masking_can_be_undone(text):
    masked = mask(text)
    assert unmask(masked.text, masked.spans, masked.markup).text == text
