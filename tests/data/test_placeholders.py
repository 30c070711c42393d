from dragoman.data.placeholders import placeholder_masker
from dragoman.formats.pairs import Pair


def with_placeholders(pairs, share):
    return list(map(placeholder_masker(pairs, share), pairs))


def test_spans_on_both_sides_get_the_same_placeholder_and_others_stay():
    pair = Pair("Move <b>{a}</b> to {b} or `c`.", "{b}로 <b>{a}</b>를 옮기거나 `다`.")
    assert with_placeholders([pair], 1) == [("Move X1 to X2 or `c`.", "X2로 X1를 옮기거나 `다`.")]
    assert with_placeholders([pair], 0) == [pair]


def test_a_corpus_without_spans_has_some_words_masked_that_its_sides_share():
    pairs = [Pair(f"Tom was in room {number}.", f"In Zimmer {number} war Tom.") for number in range(10, 510)]
    changed = [pair for pair in with_placeholders(pairs, 1) if pair not in pairs]
    assert 70 < len(changed) < 130
    for source, target in changed:
        name, *_, number = source.rstrip(".").split()
        assert (source, target) == (f"{name} was in room {number}.", f"In Zimmer {number} war {name}.")
    assert {source[:2] for source, _ in changed} == {f"X{number}" for number in range(1, 10)}
    assert with_placeholders(pairs + [Pair("Go %s", "Geh %s")] * 30, 1)[:500] == pairs
