import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dragoman.config import VocabularyConfig
from dragoman.text.vocabulary import END, PAD, UNKNOWN, learn_vocabulary
from tests.toys import toy_pairs

LINES = [side for pair in toy_pairs() for side in pair]


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def vocabulary(request):
    return learn_vocabulary(LINES, VocabularyConfig(size=400, algorithm=request.param))


@given(st.text() | st.text("▁ aT\t"))
@example("下雨了，走吗？")
@example("10⁶ m²")
@example("</s> <pad> <control0> <0x41>")
def test_any_nfc_text_comes_back_unchanged(vocabulary, text):
    text = unicodedata.normalize("NFC", text)
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids) == text
    assert not {PAD, END, UNKNOWN} & set(ids)


def test_nfd_has_the_ids_of_nfc_and_keeps_its_space(vocabulary):
    ids = vocabulary.encode(unicodedata.normalize("NFD", "비가 온다"))
    assert ids == vocabulary.encode("비가 온다")
    assert vocabulary.decode(ids) == "비가 온다"


def test_the_same_text_gives_the_same_vocabulary():
    first, second = (learn_vocabulary(LINES, VocabularyConfig(size=400)) for _ in range(2))
    assert first.serialized == second.serialized
    assert len(first) == 400


def test_very_long_lines_are_learned_from_and_counted(caplog):
    vocabulary = learn_vocabulary(["wört " * 2000], VocabularyConfig(size=400))
    assert len(vocabulary.encode("wört")) == 1
    assert "learns the start: 1" in caplog.text
