import pytest

from dragoman import DragomanError, Translator
from dragoman.data.locate import locate
from dragoman.memory.corrections import Corrections
from dragoman.memory.memory import Memory
from tests.toys import FORMAT_1

EN_DE = ("en", "de")
DE_EN = ("de", "en")
SAVED = ("A running dog.", "Ein Köter, der läuft.")
POSTED = ('Yes, "it" sits.', "Ja, es hockt; still.")


def open_corrections(path, memory=None):
    return Corrections(path, {EN_DE: Memory(EN_DE) if memory is None else memory})


def translations_after_restart(path, *sources):
    memory = Memory(EN_DE)
    open_corrections(path, memory)
    return [memory.exact(source).translation.text for source in sources]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("is_saved_while_serving", [False, True])
@pytest.mark.parametrize(
    ("saved", "added"),
    [
        (
            'en\tde\tDirection\r\nA running dog.\t"Ein Köter, der läuft."\ten > de\r\n',
            '"Yes, ""it"" sits."\t"Ja, es hockt; still."\ten > de\r\n',
        ),
        (
            '"de"\t"en"\n"Ein Köter, der läuft."\t"A running dog."',
            '\n"Ja, es hockt; still."\t"Yes, ""it"" sits."\n',
        ),
        (
            "en;de;Note\r\nA running dog.;Ein Köter, der läuft.;\r\n",
            '"Yes, ""it"" sits.";"Ja, es hockt; still.";\r\n',
        ),
        (
            "en\tde\rA running dog.\tEin Köter, der läuft.\r",
            'Yes, "it" sits.\tJa, es hockt; still.\r',
        ),
    ],
)
def test_a_correction_is_added_in_the_files_own_form(tmp_path, encoding, is_saved_while_serving, saved, added):
    path = tmp_path / "fixes.txt"
    corrections = open_corrections(path)
    path.write_bytes(f"\ufeff{saved}".encode(encoding))
    if not is_saved_while_serving:
        corrections = open_corrections(path)
    corrections.add(EN_DE, *POSTED)

    assert path.read_bytes() == f"\ufeff{saved}{added}".encode(encoding)
    assert translations_after_restart(path, SAVED[0], POSTED[0]) == [SAVED[1], POSTED[1]]
    if "\t" in saved:
        assert locate(path, *EN_DE)[0].read() == [SAVED, POSTED]


@pytest.mark.parametrize(("encoding", "gap"), [("utf-8", ""), ("utf-16-le", "\n"), ("utf-16-be", "")])
def test_rows_that_the_released_server_added_to_a_spreadsheets_file_are_read(tmp_path, encoding, gap):
    path = tmp_path / "fixes.txt"
    saved = '\ufeffen\tde\r\nA running dog.\t"Ein Köter, der läuft."\r\n'
    path.write_bytes(saved.encode(encoding) + f"{gap}Yes, nice.\tJa, schön.\n".encode())
    open_corrections(path).add(EN_DE, *POSTED)
    translations = translations_after_restart(path, SAVED[0], "Yes, nice.", POSTED[0])
    assert translations == [SAVED[1], "Ja, schön.", POSTED[1]]


def test_a_correction_of_several_lines_is_kept_whole(tmp_path):
    path = tmp_path / "fixes.tsv"
    source = "The dog sleeps.\nThe cat sings."
    target = "Die Katze singt.\nDer Hund schläft."
    open_corrections(path).add(EN_DE, source, target)

    translator = Translator.load(FORMAT_1)
    open_corrections(path, translator.memory)
    assert translator.translate(source) == target
    assert translator.memory.exact("The dog sleeps.") is None
    assert locate(path, *EN_DE)[0].read() == [(source.replace("\n", " "), target.replace("\n", " "))]


@pytest.mark.parametrize("label", ["DE>EN", "de -> en", "German → English"])
def test_a_direction_may_be_typed_in_other_ways(tmp_path, label):
    path = tmp_path / "fixes.tsv"
    path.write_text(f"EN\tDE\tDIRECTION\nTypo\tTipfeler\t{label}\n")
    memories = {direction: Memory(direction) for direction in (EN_DE, DE_EN)}
    Corrections(path, memories)
    assert memories[DE_EN].exact("Tipfeler").translation.text == "Typo"
    assert memories[EN_DE].exact("Typo") is None


def test_a_direction_that_could_be_either_is_refused(tmp_path):
    path = tmp_path / "fixes.tsv"
    path.write_text("en\tde\tDirection\nTypo\tTipfeler\tback\n")
    with pytest.raises(DragomanError, match=r"Row 2 .* has the direction 'back'"):
        Corrections(path, {direction: Memory(direction) for direction in (EN_DE, DE_EN)})
