"""Which translations would break their program, and the quick path for plain messages."""

import random

import pytest

from dragoman.documents import format_strings
from dragoman.documents.format_strings import read_message

FILES = "{n, plural, =0 {{user} has none} one {a file} other {# files in {folder}}}"


def breaks_program(kind, source, translation, is_plural_form=False):
    flags = [f"{kind}-format"] if kind else []
    _, message = read_message(source, flags, is_plural_form=is_plural_form)
    return message.breaks_program(translation)


@pytest.mark.parametrize(
    ("kind", "source", "translation"),
    [
        ("c", "%1$s has %2$s dogs.", "Du hast %1$d Hunde."),
        ("c", "%s has %d dogs", "%d Hunde hat %s"),
        ("c", "%s and %s", "%s"),
        ("c", "Saved %s", "%s: 100% sicher"),
        ("c", "%d done", "%d %"),
        ("c", "%lld bytes", "%d Bytes"),
        ("c", "Name: %.*s", "Name: %s."),
        ("c", "Hello %@", "Hallo %d"),
        ("c", "Has %#@dogs@", "Hat %#@hunde@"),
        ("python", "Hello %(name)s", "Hallo %(Name)s"),
        ("python", "Hello %(name)s", "Hallo %(name)d"),
        ("python", "Hello %(name)s", "Hallo %s"),
        ("python-brace", "Hello {name}", "Hallo {{name}}"),
        ("python-brace", "Hello {}", "Hallo {} }"),
        ("java", "The object {0}", "L'objet {0}"),
        ("qt", "%1 of %2", "%1 von %3"),
        ("sh", "No $file", "Keine $datei"),
        ("", "Hello {{name}}", "Hallo"),
        ("", "Hello {{name}}", "Hallo {name}"),
        ("", "Hello {{name}}", "Привет {{имя}}"),
        ("", "Hello", "Hallo {{name}}"),
        ("", "Hello {name}", "Hallo {Name}"),
        ("", "Hello ${x}", "Hallo ${y}"),
        ("", "Hello %(name)s", "Hallo"),
        ("", "You have dogs.", "Du hast %1$d Hunde."),
        ("", FILES, "{n, plural, one {eine Datei} other {# Dateien}}"),
        ("", FILES, "{zahl, plural, other {# Dateien in {folder}}}"),
        ("", FILES, "{n, plural, other {# Dateien in {folder}}"),
    ],
)
def test_other_placeholders_break_the_program(kind, source, translation):
    assert breaks_program(kind, source, translation)


@pytest.mark.parametrize(
    ("kind", "source", "translation"),
    [
        ("c", "%s has %d dogs", "%2$d Hunde hat %1$s"),
        ("c", "%d of %-10s, %.1f%%", "%Id von %20.250s, %lf Prozent"),
        ("c", "%*d at %<PRIu64>", "%3$<PRIu64>: %2$*1$i"),
        ("c", "%1$s%n%2$,d", "%1$s, %1$s: %2$d"),
        ("c", "%d %b %Y", "%e. %B"),
        ("c", "%m/%d", "%-m月%-e日"),
        ("c", "100% sure", "Ganz sicher"),
        ("c", "Bad %-encoding", "Falsche %-Kodierung"),
        ("no-c", "Use %s here", "Nimm das Zeichen"),
        ("python", "%(n)d of %(all)s", "%(all)s: %(n)s"),
        ("python-brace", "{} of {:>3}", "{1}: {0} {{so}}"),
        ("java", "The object {0}", "L''objet {0,number}"),
        ("gcc-internal", "%qs in %<a%>", "%<%s%> in a"),
        ("", "Half", "50%ig, 50 % sicher, %50, 50%-os"),
        ("", "Change %s", "%sni o'zgartirish"),
        ("", "Open %s", "%.250s zu 100% öffnen"),
        ("", "%s has %d", "% s: %Id"),
        ("", "Short date", "%d.%m.%Y"),
        ("", "Open <file>", "<Datei> öffnen"),
        ("", "Use --out {file}", "Nimm --out {Datei}"),
        ("", "{standard input}", "{Eingabe}"),
        ("c", "Only ${NAME} works: %s", "Nur ${WORT} geht: %s"),
        ("", "{{name}} on {{day}}", "{{ day, datetime }}: {{- name}}"),
        ("", "${price} or {share}%", "{price} $ veya %{share}"),
        ("", "Hello {{name}}", "$t(greeting)!"),
        ("", "home.greeting", "Hallo {name}"),
        ("", FILES, "{n, plural, one {Datei} few {{n} Dateien} other {# in {folder}}}"),
        ("", FILES, "{folder}に{n}個"),
        ("", FILES, "{n, plural, other {# fichiers d'{folder}}}"),
        ("", FILES, "{n, plural, other {# '{' in {folder}}}"),
        ("", "{sex, select, male {He} other {They}} left", "Gitti"),
        ("", "{n} files", "{n, plural, one {Datei} other {# Dateien}}"),
    ],
)
def test_a_legitimate_difference_breaks_nothing(kind, source, translation):
    assert not breaks_program(kind, source, translation)


@pytest.mark.parametrize(
    ("kind", "source", "translation", "is_broken"),
    [
        ("c", "%d dogs", "Ein Hund", False),
        ("c", "%1$d dogs in %2$s", "Ein Hund in %2$s", False),
        ("", "One dog of {{name}}", "{{count}} Hund von {{name}}", False),
        ("python", "%(some)s of %(all)s selected", "Nichts gewählt", False),
        ("c", "%d dogs in %s", "Ein Hund in %s", True),
        ("", "{{name}} has {{count}} dogs", "{{count}} Hunde", True),
        ("", "{{n}} dogs", "{{zahl}} Hunde", True),
    ],
)
def test_only_a_plural_form_may_differ_in_its_count(kind, source, translation, is_broken):
    assert breaks_program(kind, source, translation)
    assert breaks_program(kind, source, translation, is_plural_form=True) == is_broken


def test_the_quick_path_reads_a_message_as_the_slow_one_does():
    generator = random.Random(0)
    pieces = ["Open", " ", " ", "\xa0", "\n", "\t", "\0", "''", "%s", "%", "{a}", "}", "$x", "~A", "<b>", "</b>", "a.b"]
    flag_lists = [[], ["fuzzy"], *([f"{kind}-format"] for kind in ("c", "no-c", "python-brace", "java", "sh", "lisp"))]
    plain_count = 0
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randrange(6)))
        flags = generator.choice(flag_lists)
        plain_count += format_strings._is_plain(text, flags)
        assert read_message(text, flags)[0] == format_strings._read_format_string(text, flags)
    assert plain_count > 500
