"""A large index in RAM finds what comparing with every source would, at a cost that doesn't grow with it."""

import random

from dragoman.formats.pairs import Entry
from dragoman.memory import indexes
from dragoman.memory.keys import keys_of


def test_a_large_index_finds_the_nearest_source_among_few_candidates(monkeypatch):
    generator = random.Random(0)
    vocabulary = [first + second for first in "bcdfghklmn" for second in ("ana", "eke", "ili", "omo", "usu")]
    sentences = [["the", *generator.choices(vocabulary, k=7)] for _ in range(1000)]
    index = indexes.RamIndex(("en", "de"))
    index.add([Entry(" ".join(words), "Alt") for words in sentences], "a.po")
    index.add([Entry(" ".join(words), "Neu") for words in sentences[:100]], "a.po", supersede=True)
    queries = [keys_of(" ".join([*words[:3], "new", *words[4:]])).words for words in sentences[::10]]
    expected = [index.nearest(query, 1, 0.3) for query in queries]

    monkeypatch.setattr(indexes, "MAX_RAM_CANDIDATES", 50)
    assert [index.nearest(query, 1, 0.3) for query in queries] == expected
    assert max(len(index._candidates(query)) for query in queries) <= 50
