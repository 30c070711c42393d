"""A pair of tags holds the placeholders that it held in the source, even where the alignment is a word off."""

import re

import numpy as np
import pytest

from dragoman.protect.masking import MASK, PLACEHOLDERS, Markup
from dragoman.protect.tags import SplitText, TagProjection
from dragoman.text.alignment import Alignment
from dragoman.text.words import Range

FIRST, SECOND, THIRD, FOURTH = PLACEHOLDERS[:4]


def words(text):
    return [Range(*word.span()) for word in re.finditer(r"\S+", text)]


@pytest.mark.parametrize(
    "source_of_each_word",
    [[0, 1, 1, 3, 5, 5, 6], [0, 2, 2, 3, 4, 4, 6], [0, 1, 2, 3, 4, 5, 6]],
    ids=["too narrow", "too wide", "right"],
)
def test_a_pair_holds_its_own_placeholders_and_no_others(source_of_each_word):
    source = f"See {MASK} {MASK} and {MASK} {MASK} now"
    target = f"Siehe {FIRST} {SECOND} und {THIRD} {FOURTH} jetzt"
    alignment = Alignment(words(source), words(target), np.eye(7)[source_of_each_word])
    marks = [
        Markup(at=words(source)[2].start, text="<a>", filler="", number=0, keeps_order=False, partner=1),
        Markup(at=words(source)[4].end, text="</a>", filler="", number=1, keeps_order=False, partner=0),
    ]
    texts = [SplitText(text, [Range(0, len(text))]) for text in (source, target)]
    opening, closing = TagProjection(*texts, {0: alignment}).place(marks)
    assert target[opening.at : closing.at] == f"{SECOND} und {THIRD}"
