import gettext
import random
import re
import shutil
import subprocess

import polib
import pytest

import dragoman
from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.errors import DragomanError
from dragoman.formats import po_syntax
from dragoman.translation.documents import translate_documents
from tests.scripted import scripted
from tests.toys import FORMAT_1

HEADER = """# A comment.
msgid ""
msgstr ""
"Project-Id-Version: toy\\n"
"Language: {}\\n"
"Content-Type: text/plain; charset={}\\n"
"Plural-Forms: {}\\n"
"""
GERMAN = HEADER.format("de", "UTF-8", "nplurals=2; plural=(n != 1);")
TEMPLATE = HEADER.format("", "CHARSET", "nplurals=INTEGER; plural=EXPRESSION;")
ENTRIES = """
#: a.c:1   b.c:2
msgid   "Done"
msgstr ""
"Fer"  
"tig"

#. For the translator.
#| msgid "The dog slept."
msgctxt "x"
msgid "\\nThe dog sleeps\\n"
"in the \\"garden\\".\\n"
msgstr ""

#, c-format
msgid "One cat sings."
msgid_plural "%d cats sing."
msgstr[0] ""
msgstr[1] ""

#~ msgid "Old"
#~ msgstr ""
"""  # noqa: W291
HARD = r"""
#, c-format
msgid "%s waits for % d of %.*s, 100%% at %<PRIu64>\033[0m"
msgstr ""

#, python-format
msgid "  -a     %(who)s eats\tat home\n         and %(what)r"
msgstr ""

#, python-brace-format
msgid "{} sings {{loudly}} in {}"
msgstr ""

#, java-format
msgid "The dog''s friend {0} eats {1,number}"
msgstr ""

#, java-format
msgid "The cat waits for '{' at {0}"
msgstr ""

#, c-format
msgid "The <a href=\"%s\">dog</a> eats %d"
msgstr ""

#, c-format
msgid "%s\n"
msgstr ""
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=ascii)
def test_blank_entries_are_filled_and_marked_and_no_other_line_changes(through, end):
    changes = {
        "#| msgid": "#, fuzzy\n#| msgid",
        '.\\n"\nmsgstr ""': '.\\n"\nmsgstr ""\n"\\n"\n"THE DOG SLEEPS\\n"\n"IN THE \\"GARDEN\\".\\n"',
        "#, c-format": "#, fuzzy, c-format",
        '[0] ""': '[0] "ONE CAT SINGS."',
        '[1] ""': '[1] "%d CATS SING."',
    }
    expected = ENTRIES
    for old, new in changes.items():
        expected = expected.replace(old, new)
    done = through("po", (GERMAN + ENTRIES).replace("\n", end))
    without_notes, notes = re.subn(rf"# dragoman: From the model\.{end}", "", done)
    assert notes == 2
    assert without_notes == (GERMAN + expected).replace("\n", end)
    assert (through("po", done), through.seen) == (done, [])


@pytest.mark.parametrize(
    ("language", "forms"),
    [("ko", ["%d CATS SING."]), ("nl", ["ONE CAT SINGS.", "%d CATS SING."]), ("ru", ["%d CATS SING."] * 3)],
)
def test_a_template_gets_its_languages_plural_forms(through, language, forms):
    done = polib.pofile(through("po", TEMPLATE + ENTRIES, target=language))
    assert list(done[2].msgstr_plural.values()) == forms
    assert (done.metadata["Language"], done.encoding) == (language, "UTF-8")
    assert done.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_an_identity_translator_gives_each_entry_its_source(through):
    *entries, no_text = polib.pofile(through("po", GERMAN + HARD, str))
    assert [entry.msgstr for entry in (*entries, no_text)] == [*(entry.msgid for entry in entries), ""]


def test_a_models_own_percent_sign_or_brace_cannot_become_a_directive(through):
    done = polib.pofile(through("po", GERMAN + HARD, lambda text: text + " 5% d'un {"))
    assert [entry.msgstr[-9:].rpartition(" 5")[2] for entry in done[1:4]] == ["%% d'un {", "% d'un", "% d''un"]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs gettext's msgfmt.")
@pytest.mark.parametrize("header", [GERMAN, TEMPLATE, ""], ids=["catalogue", "template", "bare"])
def test_msgfmt_accepts_what_a_real_model_makes(tmp_path, header):
    (tmp_path / "a.po").write_text(header + ENTRIES + HARD)
    report = dragoman.translate_file(FORMAT_1, tmp_path / "a.po", tmp_path / "b.po")
    checked = subprocess.run(
        ["msgfmt", "--check", "--use-fuzzy", "--statistics", "b.po"], cwd=tmp_path, capture_output=True
    )
    assert (checked.returncode, report.translated) == (0, 9), checked.stderr
    assert [entry.msgid for entry in polib.pofile(tmp_path / "b.po").untranslated_entries()] == ["%s\n"]
    assert "\\033[0m" in (tmp_path / "b.po").read_text().split("msgstr")[-7]


def test_a_link_with_a_directive_inside_is_still_a_pair_of_tags(through):
    through("po", GERMAN + HARD)
    assert 'The <m0 n="%s">dog</m0> eats {:m2}' in through.seen


@pytest.mark.parametrize(
    ("message", "seen", "translation", "expected"),
    [
        ("Save _As…", "Save As…", "Datei ablegen…", "Datei _ablegen…"),
        ("Pre&ferences", "Preferences", "{f} Schrift", "{f} Schri&ft"),
        ("E_xit:", "Exit:", "끝내기:", "끝내기(_X):"),
        ("R&D", "R&D", "FuE", "FuE"),
        ("Bad file_name", "Bad file_name", "Falsch", "Falsch"),
        ("Tea &amp; cake", "Tea &amp; cake", "Tee", "Tee"),
    ],
)
def test_a_shortcut_is_hidden_from_the_model_and_keeps_its_key(through, message, seen, translation, expected):
    (entry,) = polib.pofile(through("po", f'{GERMAN}\nmsgid "{message}"\nmsgstr ""\n', lambda _: translation))
    assert (through.seen, entry.msgstr) == ([seen], expected)


def test_a_country_has_its_own_plural_rule(through):
    rule = polib.pofile(through("po", TEMPLATE + ENTRIES, target="pt-pt")).metadata["Plural-Forms"]
    assert [gettext.c2py(rule.partition("plural=")[2].rstrip(";"))(number) == 0 for number in (0, 1, 2)] == [0, 1, 0]


def test_a_render_leaves_the_document_and_its_header_as_they_were():
    file = InputFile((TEMPLATE + ENTRIES).encode(), "a.po", "po", "en", "de")
    document = extract(file)
    (result,) = translate_documents(scripted(), [document])
    assert render(result.document) != render(extract(file))
    assert render(document) == render(extract(file))
    assert document.skeleton.catalogue == extract(file).skeleton.catalogue


def test_a_surplus_form_stays_if_it_has_text_after_a_space(through):
    entry = 'msgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] ""\nmsgstr[1] ""\nmsgstr[2] " Katzen"\nmsgstr[3] " "\n'
    (filled,) = polib.pofile(through("po", f"{GERMAN}\n{entry}"))
    assert filled.msgstr_plural == {0: "A CAT", 1: "CATS", 2: " Katzen"}


def test_an_empty_file_is_a_catalogue_without_entries():
    empty = InputFile(b"", "a.po", "po", "en", "de")
    assert render(extract(empty)) == b""
    document = extract(empty._replace(content=(GERMAN + ENTRIES).encode(), earlier=empty))
    assert render(document) == render(extract(document.file._replace(earlier=None)))


def test_the_quick_path_parses_an_entry_as_the_slow_one_does(monkeypatch):
    def outcome(content):
        try:
            return po_syntax.parse(content, "a.po")
        except DragomanError as error:
            return str(error)

    generator = random.Random(0)
    lines = ['msgid "a"\nmsgstr "b"'] * 9 + ['msgid "\u2028"\nmsgstr ""', 'msgid "\\n"\nmsgstr ""', 'msgid "a']
    lines += ['msgctxt "c"', 'msgid "a"', 'msgstr "b"', '"d"', "", "#, fuzzy", '#| msgid "e"', '#~ msgid "f"', "# g"]
    contents = ["\n".join(generator.choices(lines, k=4)).encode() for _ in range(1000)]
    quick = list(map(outcome, contents))
    monkeypatch.setattr(po_syntax._Parser, "_read_plain_entry", lambda *arguments: False)
    assert quick == list(map(outcome, contents))
    assert sum(isinstance(result, po_syntax.Catalogue) for result in quick) > 200
