import errno
import os
import random
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dragoman import DragomanError
from dragoman.formats.pairs import Entry, Pair
from dragoman.memory.corrections import Corrections
from dragoman.memory.memory import Memory

EN_DE = ("en", "de")
DE_EN = ("de", "en")
DOG = ("The dog sleeps.", "Der Hund schläft.")
CAT = ("The cat sings.", "Die Katze singt.")
TWO_LINES = ('Yes, "it" sits.\nIt stays.', "Ja, es hockt; still.\nEs bleibt.")

# These collide in each way in which one correction can hide another: by source, by words, by template and by sentence.
SENTENCES = [
    DOG,
    CAT,
    ("The dog sleeps.", "Der Köter pennt."),
    ("The  dog sleeps. ", "Der Hund ruht."),
    ("the dog sleeps", "der Hund schläft"),
    ("The <b>dog</b> sleeps.", "Der <b>Hund</b> schläft."),
    ("The dog sleeps 3 hours.", "Der Hund schläft 3 Stunden."),
    ("The dog sleeps 8 hours.", "Der Hund pennt 8 Stunden."),
    ('"The cat sings."', "«Die Katze singt’s.»"),
]


def serve(path, directions=(EN_DE,)):
    memories = {direction: Memory(direction) for direction in directions}
    return Corrections(path, memories), memories


def translation(memory, text):
    match = memory.exact(text)
    return match and match.translation.text


def answers(memory, texts):
    return bool(memory), memory.typography, [(memory.exact(text), memory.near_matches(text, 5)) for text in texts]


def draw_pair(rng, direction):
    sources, targets = zip(*rng.sample(SENTENCES, rng.choice([1, 1, 2])), strict=True)
    gap = rng.choice([" ", " ", "\n"])
    if direction == DE_EN:
        return gap.join(targets), gap.join(sources)
    return gap.join(sources), gap.join(targets)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("header", ["en\tde\tDirection\n", "de\ten\r\n", '"en";"de";"Note";"Direction"\n'])
def test_memories_answer_as_after_a_restart(tmp_path, header, seed):
    rng = random.Random(seed)
    path = tmp_path / "fixes.tsv"
    path.write_bytes(header.encode())
    corrections, memories = serve(path, [EN_DE, DE_EN])
    copies = {direction: memory.with_entries([Entry(*CAT)], "a.tmx") for direction, memory in memories.items()}
    texts = {text for pair in SENTENCES for text in pair} | {"The dog sleeps 5 hours."}
    kept = []
    for _ in range(6):
        for _ in range(rng.randrange(1, 5)):
            direction = rng.choice([EN_DE, DE_EN])
            pair = draw_pair(rng, direction)
            corrections.add(direction, *pair)
            kept.append((direction, *pair))
            texts.update(pair)
        assert corrections.withdraw(*kept.pop(rng.randrange(len(kept))))

        _, restarted = serve(path, [EN_DE, DE_EN])
        for direction, memory in restarted.items():
            assert answers(memories[direction], texts) == answers(memory, texts)
            assert answers(copies[direction], texts) == answers(memory.with_entries([Entry(*CAT)], "a.tmx"), texts)

    for correction in kept:
        assert corrections.withdraw(*correction)
    assert path.read_bytes() == header.encode()
    assert not any(memories.values())


@pytest.mark.parametrize("seed", range(4))
def test_replacing_the_corrections_equals_remembering_them_one_at_a_time(seed):
    rng = random.Random(seed)
    pairs = [Pair(*draw_pair(rng, EN_DE)) for _ in range(20)]
    replaced = Memory(EN_DE)
    replaced.remember("A stale one.", "Ein alter.")
    replaced.replace_corrections(pairs)
    remembered = Memory(EN_DE)
    for pair in pairs:
        remembered.remember(*pair)
    texts = ["A stale one.", *(source for source, _ in pairs + SENTENCES)]
    assert answers(replaced, texts) == answers(remembered, texts)


def test_the_newest_row_goes_and_an_earlier_correction_holds_again(tmp_path):
    corrections, memories = serve(tmp_path / "fixes.tsv")
    for target in (DOG[1], "Der Köter pennt.", DOG[1]):
        corrections.add(EN_DE, DOG[0], target)
    assert corrections.withdraw(EN_DE, *DOG)
    assert translation(memories[EN_DE], DOG[0]) == "Der Köter pennt."
    assert corrections.withdraw(EN_DE, DOG[0], "Der Köter pennt.")
    assert translation(memories[EN_DE], DOG[0]) == DOG[1]


def test_a_paragraphs_sentences_and_near_matches_go_with_it(tmp_path):
    corrections, memories = serve(tmp_path / "fixes.tsv")
    paragraph = (f"{DOG[0]} {CAT[0]}", f"{DOG[1]} {CAT[1]}")
    corrections.add(EN_DE, "Good morning!", "Guten Morgen!")
    corrections.add(EN_DE, *paragraph)
    assert translation(memories[EN_DE], CAT[0]) == CAT[1]
    assert memories[EN_DE].nearest("The cat sings well.", 1)
    assert corrections.withdraw(EN_DE, *paragraph)
    assert translation(memories[EN_DE], CAT[0]) is None
    assert not memories[EN_DE].nearest("The cat sings well.", 1)


@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")])
@pytest.mark.parametrize(
    ("before", "row", "after"),
    [
        (
            'en\tde\tNote\r\n\r\nA\u2028b\x0cc.\t"D, e."\tmine\n',
            '"Yes, ""it"" sits.\r\nIt stays."\t"Ja, es hockt; still.\nEs bleibt."\t"two\nlines"\r\n',
            "\t\t\rstray\r\n Hi. \tHallo.\tno line end",
        ),
        (
            'sep=;\r"de";"en"\r"Hallo.";"Hi."\r',
            '"Ja, es  hockt; still. \nEs bleibt.";"Yes, ""it"" sits.\nIt stays."',
            "",
        ),
    ],
)
def test_every_other_byte_of_the_file_stays(tmp_path, mark, encoding, before, row, after):
    path = tmp_path / "fixes.txt"
    path.write_bytes(f"{mark}{before}{row}{after}".encode(encoding))
    corrections, memories = serve(path)
    assert corrections.withdraw(EN_DE, *TWO_LINES)
    assert path.read_bytes() == f"{mark}{before}{after}".encode(encoding)
    assert translation(memories[EN_DE], "Hi.") == "Hallo."


def test_a_link_stays_a_link_and_its_target_keeps_its_permissions(tmp_path):
    target = tmp_path / "shared.tsv"
    target.write_text("en\tde\nHi.\tHallo.\n")
    target.chmod(0o640)
    link = tmp_path / "fixes.tsv"
    link.symlink_to(target)
    corrections, _ = serve(link)
    assert corrections.withdraw(EN_DE, "Hi.", "Hallo.")
    assert link.readlink() == target
    assert target.read_text() == "en\tde\n"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pair_that_the_file_lacks_for_that_direction_is_not_withdrawn(tmp_path):
    path = tmp_path / "fixes.tsv"
    corrections, memories = serve(path, [EN_DE, DE_EN])
    corrections.add(EN_DE, *DOG)
    saved = path.read_bytes()
    assert not corrections.withdraw(DE_EN, DOG[1], DOG[0])
    assert not corrections.withdraw(EN_DE, DOG[0], CAT[1])
    assert not corrections.withdraw(EN_DE, "en", "de")
    assert not corrections.withdraw(EN_DE, "", "")
    assert path.read_bytes() == saved
    assert translation(memories[EN_DE], DOG[0]) == DOG[1]


def test_a_row_with_no_direction_is_withdrawn_from_both(tmp_path):
    path = tmp_path / "fixes.tsv"
    path.write_text("en\tde\nHi.\tHallo.\n")
    corrections, memories = serve(path, [EN_DE, DE_EN])
    assert all(memories.values())
    assert corrections.withdraw(DE_EN, "Hallo.", "Hi.")
    assert not any(memories.values())


def test_a_file_with_no_header_can_be_emptied_and_added_to(tmp_path):
    path = tmp_path / "fixes.tsv"
    path.write_text("Good morning.\tGuten Morgen.\n")
    corrections, memories = serve(path)
    assert corrections.withdraw(EN_DE, "Good morning.", "Guten Morgen.")
    assert not memories[EN_DE]
    assert not corrections.withdraw(EN_DE, *CAT)
    corrections.add(EN_DE, *CAT)
    assert path.read_text() == "en\tde\tDirection\nThe cat sings.\tDie Katze singt.\ten > de\n"


def test_what_someone_has_saved_in_the_file_meanwhile_counts(tmp_path):
    path = tmp_path / "fixes.tsv"
    corrections, memories = serve(path)
    corrections.add(EN_DE, *DOG)
    path.write_text("de\ten\nHallo.\tHi.\n")
    assert not corrections.withdraw(EN_DE, *DOG)
    assert translation(memories[EN_DE], DOG[0]) is None
    assert translation(memories[EN_DE], "Hi.") == "Hallo."
    corrections.add(EN_DE, *CAT)
    assert path.read_text() == "de\ten\nHallo.\tHi.\nDie Katze singt.\tThe cat sings.\n"


def test_a_file_that_a_restart_would_refuse_is_left_alone(tmp_path):
    path = tmp_path / "fixes.tsv"
    corrections, memories = serve(path, [EN_DE, DE_EN])
    corrections.add(EN_DE, *DOG)
    saved = path.read_bytes() + b"Typo\tTipfeler\tback\n"
    path.write_bytes(saved)
    with pytest.raises(DragomanError, match="has the direction 'back'"):
        corrections.withdraw(EN_DE, *DOG)
    assert path.read_bytes() == saved
    assert translation(memories[EN_DE], DOG[0]) == DOG[1]


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    def fill_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "kept" / "fixes.tsv"
    corrections, memories = serve(path)
    corrections.add(EN_DE, *DOG)
    saved = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fill_disk)
    with pytest.raises(OSError, match="No space left"):
        corrections.withdraw(EN_DE, *DOG)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == saved
    assert translation(memories[EN_DE], DOG[0]) == DOG[1]


def test_other_threads_keep_finding_the_other_corrections(tmp_path):
    corrections, memories = serve(tmp_path / "fixes.tsv")
    corrections.add(EN_DE, *DOG)
    finished = threading.Event()

    def add_and_withdraw(pair):
        try:
            for _ in range(10):
                corrections.add(EN_DE, *pair)
                assert corrections.withdraw(EN_DE, *pair)
        finally:
            finished.set()

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(add_and_withdraw, pair) for pair in (CAT, TWO_LINES)]
        while not finished.is_set():
            assert translation(memories[EN_DE], DOG[0]) == DOG[1]
            assert memories[EN_DE].nearest("The dog sleeps well.", 1)[0].target == DOG[1]
    for writer in writers:
        writer.result()
    assert corrections.path.read_text(encoding="utf-8") == f"en\tde\tDirection\n{DOG[0]}\t{DOG[1]}\ten > de\n"
