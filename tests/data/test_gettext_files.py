"""Our readers of PO and MO, held to polib and to gettext's msgfmt."""

import random
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import polib
import pytest

from dragoman import DragomanError
from dragoman.formats.mo import read_messages
from dragoman.formats.po_syntax import escape, parse

FRAGMENTS = ["Save", "the file ", " ", "größer", "%d", "\n", "\t", "\r", "\v", "\b", "\f", '"', "\\", "\\n", "#~", ":"]
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset={}\\n"\n'

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs gettext's msgfmt.")


def random_text(rng):
    return "<" + "".join(rng.choices(FRAGMENTS, k=rng.choice([0, 1, 5, 40]))) + ">"


def random_catalogue(rng, encoding):
    catalogue = polib.POFile(wrapwidth=rng.choice([0, 30, 78]))
    catalogue.metadata = {"Content-Type": f"text/plain; charset={encoding}", "Last-Translator": "Jörg: <j@example.org>"}
    for number in range(rng.randint(1, 8)):
        entry = polib.POEntry(msgid=f"{number} {random_text(rng)}", obsolete=rng.random() < 0.2)
        entry.msgctxt = rng.choice([None, "", random_text(rng)])
        entry.flags = rng.sample(["fuzzy", "no-wrap", "no-c-format"], rng.randint(0, 2))
        entry.tcomment = rng.choice(["", 'msgid "A comment"'])
        entry.previous_msgid = rng.choice([None, random_text(rng)])
        if rng.random() < 0.3:
            entry.msgid_plural = random_text(rng)
            entry.msgstr_plural = {form: random_text(rng) for form in range(rng.randint(1, 4))}
        else:
            entry.msgstr = rng.choice(["", random_text(rng)])
        catalogue.append(entry)
    return catalogue


def fields(entry):
    return entry.msgctxt, entry.msgid, entry.msgid_plural, entry.msgstr, entry.msgstr_plural, entry.flags


def first_forms(entries):
    return [(entry.msgid, entry.msgstr or entry.msgstr_plural[0]) for entry in entries]


def assert_agrees(ours, theirs):
    assert [fields(entry) for entry in ours.entries] == [fields(entry) for entry in theirs if not entry.obsolete]
    assert ours.metadata == theirs.metadata
    assert ours.obsolete_count == len(theirs.obsolete_entries())


def compile_with_msgfmt(content, *options):
    command = ["msgfmt", "--use-fuzzy", *options, "-o", "-", "-"]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("declared", "actual"),
    [("UTF-8", "utf-8"), ("ISO-8859-1", "latin-1"), ("CHARSET", "utf-8"), ("ASCII", "utf-8-sig"), ("UTF-8", "utf-16")],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=ascii)
def test_a_random_catalogue_is_read_as_polib_reads_it(declared, actual, line_end):
    rng = random.Random(declared + actual + line_end)
    for _ in range(20):
        text = str(random_catalogue(rng, declared))
        catalogue = parse(text.replace("\n", line_end).encode(actual), "a.po")
        assert_agrees(catalogue, polib.pofile(text))
        for entry in catalogue.entries:
            lines = [catalogue.lines[index] for index in entry.flag_lines]
            lines += catalogue.lines[entry.first_line : entry.end_line]
            (alone,) = polib.pofile("".join(lines))
            assert fields(alone)[:-1] == fields(entry)[:-1]
            assert set(alone.flags) == set(entry.flags)


@needs_msgfmt
@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1"])
@pytest.mark.parametrize("endianness", ["little", "big"])
def test_a_random_catalogue_has_the_messages_that_msgfmt_compiles(encoding, endianness):
    rng = random.Random(encoding + endianness)
    for _ in range(10):
        content = str(random_catalogue(rng, encoding)).encode(encoding)
        translated = [entry for entry in parse(content, "a.po").entries if entry.has_translation]
        if translated:
            compiled = compile_with_msgfmt(content, f"--endianness={endianness}")
            assert sorted(read_messages(compiled)) == sorted(first_forms(translated))


@needs_msgfmt
def test_every_character_survives_its_escape():
    text = "".join(chr(code) + "7" for code in range(1, 128) if code != 4)  # MO ends a context with the fourth.
    content = f'{HEADER.format("UTF-8")}msgid "\\303\\226l\\a\\x41 "\nmsgstr "{escape(text)}"\n'.encode()
    expected = [("Öl\aA ", text)]
    assert first_forms(parse(content, "a.po").entries) == expected
    assert read_messages(compile_with_msgfmt(content)) == expected


@pytest.mark.parametrize("language", ["de", "ru", "ko", "ar"])
def test_djangos_catalogues_are_read_as_polib_reads_them(language):
    paths = sorted(Path(find_spec("django").origin).parent.glob(f"c*/**/locale/{language}/LC_MESSAGES/*.po"))
    assert paths
    for path in paths:
        assert_agrees(parse(path.read_bytes(), path.name), polib.pofile(path))
        compiled = path.with_suffix(".mo")
        assert read_messages(compiled.read_bytes()) == first_forms(polib.mofile(compiled))


def test_a_plural_form_of_two_digits_leaves_the_second_form_alone():
    forms = "".join(f'msgstr[{form}] "{form}"\n' for form in range(11))
    (entry,) = parse(f'msgid "a"\nmsgid_plural "b"\n{forms}'.encode(), "a.po").entries
    assert entry.translations == [str(form) for form in range(11)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('msgid "a"\nmsgctxt "b"\nmsgstr "c"', "line 2 .* out of its order"),
        ('msgid "a"\nmsgstr "b"\n\n#, fuzzy\n"c"', "line 5 .* out of its order"),
        ('msgid "a"\nmsgstr "b"\nmsgstr "c"', "line 3 .* has msgstr twice"),
        ('msgid "a"\nmsgstr "\\377"', "line 2 .* escapes aren't utf-8"),
        ('"a"', "line 1 .* neither a comment"),
    ],
)
def test_a_malformed_entry_is_refused_with_its_line(text, message):
    with pytest.raises(DragomanError, match=message):
        parse(text.encode(), "a.po")
