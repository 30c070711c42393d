import random

import pytest

from dragoman.data.shifts import find_shift
from dragoman.formats.pairs import Pair
from tests.toys import toy_pairs


@pytest.mark.parametrize(("side", "words"), [(0, "1 line later"), (1, "1 line earlier")])
def test_a_lost_line_is_found_with_its_place(side, words):
    sides = [list(each) for each in zip(*toy_pairs(), strict=True)]
    assert find_shift(toy_pairs()) is None
    del sides[side][330]
    warning = find_shift(list(map(Pair, *sides)))
    assert words in warning
    assert abs(int(warning.split("about pair ")[1].split(":")[0]) - 331) <= 10


def test_chance_agreement_in_a_corpus_sorted_by_length_is_no_shift():
    chance, pairs = random.Random(0), []
    while len(pairs) < 50_000:  # Lengths tell nothing here, and a source comes with all its translations.
        source = "".join(chance.choices("abc", k=23)) + chance.choices(".?", [15, 1])[0]
        comma = chance.choices(["", ","], [5, 1])[0]
        pairs += [Pair(source, "y" * chance.randint(20, 40) + comma) for _ in range(chance.randint(1, 6))]
        pairs += [Pair("x," + source[2:], "y" * 30)] * chance.choices([0, 4], [20, 1])[0]
    assert find_shift(pairs) is None
