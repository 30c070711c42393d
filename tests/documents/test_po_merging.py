"""Merging a template into a PO file, and the encodings that the two may have."""

import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.formats.po_syntax import parse

HEADER = """msgid ""
msgstr ""
"Language: de\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"
"""
LATIN_HEADER = HEADER.replace("UTF-8", "ISO-8859-1")


def extracted(template, earlier):
    file = InputFile(template.encode(), "a.pot", "po", "en", "de")
    return extract(file._replace(earlier=file._replace(content=earlier.encode())))


def merged(template, earlier):
    """Return the merged file with its orphans obsolete, and with nothing translated."""
    document = extracted(template, earlier)
    skeleton = replace(document.skeleton, text_entries=[])
    return render(replace(document, skeleton=skeleton, removed_orphans=[orphan.id for orphan in document.orphans]))


def catalogue(*entries):
    return "\n".join([HEADER, *entries])


def random_entry(generator, number, is_template):
    """Return an entry whose strings depend only on its number."""
    is_translated = not is_template and generator.random() < 0.8
    is_obsolete = is_translated and generator.random() < 0.2
    comments = [f"#. Hint {generator.randrange(2)}", f"#: a.c:{generator.randrange(2)}"]
    flags = ["c-format", "no-wrap"]
    if is_translated:
        comments.insert(0, "# Mine")
        flags.insert(0, "fuzzy")
    lines = [comment for comment in comments if generator.random() < 0.6]
    flags = [flag for flag in flags if generator.random() < 0.4]
    if flags:
        lines.append("#, " + ", ".join(flags))

    translation = f"Wort {number}" if is_translated else ""
    strings = [f'msgid "Word {number // 2}"', f'msgstr "{translation}"']
    if number % 3 == 0:
        strings[1:] = ['msgid_plural "Words"', f'msgstr[0] "{translation}"', f'msgstr[1] "{translation}"']
    if number % 2:
        strings.insert(0, 'msgctxt "odd"')
    if is_obsolete:
        lines = [line for line in lines if not line.startswith(("#.", "#:"))]
        strings = [f"#~ {line}" for line in strings]
    return "\n".join([*lines, *strings, ""])


def random_catalogue(generator, is_template):
    numbers = generator.sample(range(16), generator.randrange(1, 16))
    return catalogue(*(random_entry(generator, number, is_template) for number in numbers))


def live_and_obsolete(content):
    """Return a file's live entries in order, and its obsolete ones in any order."""
    entries = content.decode().strip().split("\n\n")
    return [entry for entry in entries if "#~" not in entry], {entry for entry in entries if "#~" in entry}


@pytest.mark.skipif(not shutil.which("msgmerge"), reason="It needs gettext's msgmerge.")
@pytest.mark.parametrize("seed", range(25))
def test_a_merge_gives_what_msgmerge_gives(tmp_path, seed):
    generator = random.Random(seed)
    template = random_catalogue(generator, is_template=True)
    earlier = random_catalogue(generator, is_template=False)
    (tmp_path / "a.pot").write_text(template)
    (tmp_path / "de.po").write_text(earlier)
    expected = subprocess.check_output(["msgmerge", "-q", "--no-fuzzy-matching", "de.po", "a.pot"], cwd=tmp_path)
    result = merged(template, earlier)
    assert live_and_obsolete(result) == live_and_obsolete(expected)
    assert merged(template, result.decode()) == result


def test_a_file_that_needs_no_change_stays_byte_for_byte():
    template = catalogue('#. A long\n#. hint\n#: a.c:1 b.c:2\n#, c-format\nmsgid "Open %s"\nmsgstr ""\n')
    entry = '#Mine \n#. A long hint\n#: a.c:1\n#: b.c:2\n#,c-format,read-only\nmsgid ""\n"Open %s"\nmsgstr  "Auf %s"'
    earlier = f"{LATIN_HEADER}\n\n{entry}".replace("\n", "\r\n")
    assert render(extracted(template, earlier)) == earlier.encode()


def test_a_dropped_blank_entry_stays_only_for_a_persons_comment_and_is_not_translated():
    commented = '# Ask Ada.\nmsgid "Shut"\nmsgstr ""\n'
    earlier = catalogue('# dragoman: From the model.\nmsgid "Open"\nmsgstr ""\n', commented)
    document = extracted(HEADER, earlier)
    assert (document.segments, document.orphans) == ([], [])
    assert render(document).decode() == catalogue(commented)


@pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
def test_git_merges_two_branches_that_change_different_entries(tmp_path):
    def after_edit(words):
        template = catalogue(*(f'msgid "{word}"\nmsgstr ""\n' for word in words.split()))
        return merged(template, base)

    base = catalogue(*(f'msgid "{word}"\nmsgstr "Wort"\n' for word in ("One", "Two", "Three", "Four")))
    (tmp_path / "base").write_text(base)
    (tmp_path / "ours").write_bytes(after_edit("First Two Three Four"))
    (tmp_path / "theirs").write_bytes(after_edit("One Two Three Last"))
    result = subprocess.check_output(["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=tmp_path)
    assert result == after_edit("First Two Three Last")


@pytest.mark.parametrize(
    ("charset", "escapes", "text"),
    [("ISO-8859-1", r"T\374r", "Tür"), ("KOI8-R", r"\xc4\xc1\042", 'да"'), ("Shift_JIS", r"\225\134", "表")],
)
def test_escaped_bytes_keep_their_meaning_when_a_file_becomes_utf8(through, charset, escapes, text):
    header = HEADER.replace("UTF-8", charset)
    done = f'\n# C:\\374\nmsgid "Door"\nmsgstr "{escapes}"\n'
    blank = f'\nmsgid "Open {escapes}"\nmsgstr ""\n'
    obsolete = done.replace("msg", "#~ msg")
    template = HEADER + '\nmsgid "Door"\nmsgstr ""\n'
    for result in (
        through("po", header + done + blank),
        through("po", header + done + blank, earlier=HEADER),
        through("po", template + blank.replace(escapes, ""), earlier=header + done),
        through("po", template, earlier=header + obsolete),
    ):
        assert parse(result.encode(), "a.po").entries[0].msgstr == text
        assert "charset=UTF-8" in result
        assert "# C:\\374\n" in result


@pytest.mark.parametrize("template", ["", "\n", "\r\n", "\ufeff", "# Nothing yet.", HEADER], ids=ascii)
def test_a_template_may_be_empty(through, template):
    earlier = catalogue('msgid "Open"\nmsgstr "Auf"\n')
    assert through("po", template) == template
    assert through("po", template, earlier=earlier) == earlier
    assert "Open" in through("po", earlier, earlier=template)
