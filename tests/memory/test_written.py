import csv
import io
import random
import shutil
import stat
import subprocess

import pytest

from dragoman import DragomanError
from dragoman.data.locate import locate
from dragoman.data.parts import Contents
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.memory.written import WrittenMemory

HEADER = "en\tde\tContext\tNote\n"
OPEN = Entry("Open", "Öffnen", "menu")
CLOSE = Entry("Close", "Schließen")
AWKWARD_TEXTS = [
    *("a\tb", "a\nb", "a\r\nb\r", " lead", "trail  ", " ", "\u00a0x\u00a0", "a\u2028b\x85", "nul\0", "\ud83d"),
    *('"Quoted"', '"Yes, please"', '"open', 'shut"', ' "x"', '""', "a, b; c | d", "C:\\temp\\new"),
    *("=1+1", "+1 more", "- item", "@name", '"=A1"', "␊ and ␡0041", "<<<<<<< HEAD", "=======", "en", "Note", "# 1"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "dragoman.memory.tsv"


def read(path, text=None):
    if text is not None:
        path.write_bytes(text.encode())
    return WrittenMemory.read(path, "en")


def add(path, target, *entries):
    memory = read(path)
    for entry in entries:
        memory.approve(target, entry)
    memory.write()


def read_as_memory(path, target):
    warnings = []
    (part,) = locate(path, "en", target, verbatim=True)
    entries = list(part.entries(Contents(), warnings.append))
    assert not warnings
    return entries


def test_no_file_is_made_or_touched_without_a_change(path):
    read(path).write()
    assert not path.exists()
    assert read(path, "\n").entries("de") == []

    text = "English;German\r\nClose;Schließen\r\n"
    memory = read(path, text)
    memory.approve("de", CLOSE)
    memory.set_aside("de", "Schließen", "Removed.")
    memory.withdraw("fr", CLOSE, "Replaced.")
    assert not memory.is_changed
    memory.write()
    assert path.read_bytes() == text.encode()


def test_the_file_is_sorted_with_a_column_for_each_language(path):
    memory = read(path)
    memory.approve("de", OPEN)
    memory.approve("pt_BR", Entry("Close", "Fechar"))
    memory.approve("de-AT", Entry("January", "Jänner"))
    memory.set_aside("pt-br", "Tchau", "Removed.", source="Bye")
    memory.write(private=True)
    assert path.read_text().splitlines() == [
        "en\tde\tpt-BR\tde-AT\tContext\tNote",
        "\t\tTchau\t\t\tRemoved. Source: Bye",
        "Close\t\tFechar\t\t\tWritten by a person",
        "January\t\t\tJänner\t\tWritten by a person",
        "Open\tÖffnen\t\t\tmenu\tWritten by a person",
    ]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert read(path).entries("de") == [OPEN]
    assert read(path).entries("de-CH") == []
    assert read(path).has_text("pt_BR", "Tchau")
    assert not read(path).has_text("de", "Tchau")


def test_any_text_comes_back_to_the_letter_and_is_no_formula(path):
    rng = random.Random(0)
    entries = {Entry(text, text, text) for text in AWKWARD_TEXTS}
    for _ in range(300):
        source, target, context = ("".join(rng.choices(AWKWARD_TEXTS, k=2)) for _ in range(3))
        entries.add(Entry(source, target, context))
    add(path, "de", *entries)
    assert set(read(path).entries("de")) == entries
    assert set(read_as_memory(path, "de")) == entries

    lines = path.read_text().removesuffix("\n").split("\n")
    assert len(lines) == len(entries) + 1
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(lines, delimiter="\t") for cell in row)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", "\t;,")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheet_may_save_it_in_its_own_way(path, encoding, separator, quoting):
    entries = {Entry(text, text) for text in AWKWARD_TEXTS}
    add(path, "de", *entries)
    rows = list(csv.reader(io.StringIO(path.read_text()), delimiter="\t"))
    rows.append(["Two\nlines", "Zwei\nZeilen", "", ""])
    entries.add(Entry("Two\nlines", "Zwei\nZeilen"))
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(row[::-1] for row in rows)

    assert set(read_as_memory(path, "de")) == entries
    add(path, "de", OPEN)
    assert set(read(path).entries("de")) == {*entries, OPEN}
    assert path.read_bytes().startswith("\ufeffNote\tContext\tde\ten\r\n".encode())


def test_quote_marks_are_markup_only_where_a_spreadsheet_would_add_them(path):
    rows = ['"Hi"\t"Hallo"', 'Yes, do\t"Ja, bitte"', 'Well\t"Nun, ja"', '"Stop," he said\t5"', '"open\toffen']
    assert read(path, HEADER + "\n".join(rows)).entries("de") == [
        Entry('"Hi"', '"Hallo"'),
        Entry("Yes, do", '"Ja, bitte"'),
        Entry("Well", "Nun, ja"),
        Entry('"Stop," he said', '5"'),
        Entry('"open', "offen"),
    ]


def test_what_people_add_is_kept(path):
    memory = read(
        path, "Our memory\n\nOwner\tFrench\tEnglish\tDeutsch\tnotes\t\nAna\tFermer\tClose\tSchließen\tOK\tx\n"
    )
    memory.withdraw("de", CLOSE, "Replaced.")
    memory.approve("de", OPEN)
    memory.write()
    assert path.read_text().splitlines() == [
        "Our memory",
        "Owner\tFrench\tEnglish\tDeutsch\tNote\tColumn 6\tContext",
        "\t\t\tSchließen\tReplaced. Source: Close",
        "Ana\tFermer\tClose\t\tOK\tx",
        "\t\tOpen\tÖffnen\tWritten by a person\t\tmenu",
    ]
    assert read(path).entries("fr") == [Entry("Close", "Fermer")]


def test_what_is_saved_between_reading_and_writing_is_kept(path):
    add(path, "de", CLOSE)
    memory = read(path)
    memory.approve("de", OPEN)
    memory.withdraw("de", CLOSE, "Replaced.")
    memory.set_aside("de", "Tschüss", "Removed.")
    add(path, "fr", Entry("Save", "Enregistrer"))
    memory.write()
    assert read(path).entries("fr") == [Entry("Save", "Enregistrer")]
    assert read(path).entries("de") == [OPEN]
    assert read(path).has_text("de", "Tschüss")


def test_related_languages_have_their_own_columns(path):
    targets = ["nb", "nn", "zh-Hans", "zh-Hant", "sr", "sr@latin", "en-GB", "es-419", "x-pirate", "id"]
    for target in targets:
        add(path, target, Entry("Open", f"In {target}"))
    for target in targets:
        assert read(path).entries(target) == [Entry("Open", f"In {target}")]


def test_a_withdrawn_pair_keeps_its_text_and_can_be_approved_again(path):
    add(path, "de", OPEN, CLOSE)
    approved_text = path.read_text()
    memory = read(path)
    memory.withdraw("de", OPEN, "Replaced.")
    memory.write()
    assert read(path).entries("de") == [CLOSE]
    assert read(path).has_text("de", "Öffnen")

    assert read(path, path.read_text() + approved_text).entries("de") == [CLOSE]  # A merge doesn't undo it.
    add(path, "de", OPEN)
    assert path.read_text() == approved_text


@pytest.mark.parametrize("name", ["dragoman.memory.tsv", "copy.tsv"])
def test_it_is_an_ordinary_memory_and_corpus(tmp_path, name, caplog):
    path = tmp_path / name
    memory = read(path)
    for entry in (OPEN, CLOSE, Entry("Open", "Offen", "state")):
        memory.approve("de", entry)
    memory.approve("fr", Entry("Save", "Enregistrer"))
    memory.withdraw("de", CLOSE, "Replaced.")
    memory.set_aside("de", "Tschüss", "Removed.", source="Bye")
    memory.write()

    assert locate(path, "en", "de")[0].read() == [("Open", "Offen"), ("Open", "Öffnen")]
    assert locate(path, "fr", "en")[0].read() == [("Enregistrer", "Save")]
    index = Memory(("en", "de")).with_corpora(path)
    assert [index.exact("Open", context).translation.text for context in ("menu", "state")] == ["Öffnen", "Offen"]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is missing")
@pytest.mark.parametrize("style", ["--no-diff3", "--diff3", "--union"])
def test_branches_that_add_different_languages_merge(path, tmp_path, style):
    add(path, "de", OPEN, CLOSE)
    base = shutil.copy(path, tmp_path / "base")
    theirs = shutil.copy(path, tmp_path / "theirs")
    add(path, "fr", Entry("Add", "Ajouter"))
    add(theirs, "es", Entry("Save", "Guardar", "menu"))
    subprocess.run(["git", "merge-file", style, path, base, theirs], check=False)

    for _ in range(2):
        memory = read(path)
        assert memory.entries("de") == [CLOSE, OPEN]
        assert memory.entries("fr") == [Entry("Add", "Ajouter")]
        assert memory.entries("es") == [Entry("Save", "Guardar", "menu")]
        memory.write()
        assert "<<<" not in path.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Open\tÖffnen\n", "no header with a column for en"),
        ("en\tde\tGerman\nOpen\tAuf\tOffen\n", "'de' and 'German' could each be"),
        (HEADER + "Open\t\tÖffnen\tmenu\tOK\n", "line 2 has more cells than the header"),
        (HEADER + '"Open\tÖffnen\nInch\tZoll"\n', "line 2: a quote mark opens a cell"),
        (HEADER + "<<<<<<< HEAD\nOpen\tÖffnen\n", "line 2 begins a merge conflict"),
        ("en\tde\tfr\tContext\tNote\nOpen\tAuf\tmenu\tWritten by a person\n", "line 2 has its note under 'Context'"),
    ],
)
def test_an_ambiguous_file_is_refused(path, text, message):
    with pytest.raises(DragomanError, match=message):
        read(path, text).entries("de")


def test_a_row_without_tabs_is_kept_with_a_warning(path, caplog):
    path.write_text(HEADER + "Save    Speichern\n")
    add(path, "de", OPEN)
    assert "line 2 has only one cell" in caplog.text
    assert "Save    Speichern" in path.read_text()
