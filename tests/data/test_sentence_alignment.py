import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.data.sentence_alignment import search
from dragoman.data.sentence_alignment.aligner import align_sentences, are_translations
from dragoman.data.sentence_alignment.scoring import SHAPES
from dragoman.data.sentence_alignment.sentences import DocumentSentence
from dragoman.text.sentences import sentences_of
from tests.toys import invented_pairs


def aligned(sources, targets):
    (beads,) = align_sentences([(list(map(DocumentSentence, sources)), list(map(DocumentSentence, targets)))])
    return beads


def test_it_finds_joined_split_and_lost_sentences_in_languages_that_share_no_word():
    draw, sources, targets, truth = random.Random(0), [], [], set()
    for pairs in zip(*[iter(invented_pairs(600))] * 2, strict=True):
        first, second = map(list, zip(*pairs, strict=True))
        kind = draw.choice(["plain"] * 6 + ["joined", "split", "lost"])
        groups = {
            "plain": [(first[:1], second[:1]), (first[1:], second[1:])],
            "joined": [(first, [" ".join(second)])],
            "split": [([" ".join(first)], second)],
            "lost": [(first[:1], []), (first[1:], second[1:])],
        }
        for source, target in groups[kind]:
            truth.add(
                (range(len(sources), len(sources) + len(source)), range(len(targets), len(targets) + len(target)))
            )
            sources, targets = sources + source, targets + target
    assert len(truth & {bead[:2] for bead in aligned(sources, targets)}) > 0.96 * len(truth)


def test_what_has_no_letters_stays_with_its_sentence():
    assert (
        " ".join(sentences_of("- The fee is due. 1,250. See the table. (2019-2020)", "en"))
        == "The fee is due. 1,250. See the table. (2019-2020)"
    )


@pytest.mark.parametrize("largest", [1024, 128])
def test_it_finds_its_way_after_a_gap_of_several_windows(largest, monkeypatch):
    monkeypatch.setattr(search, "MAX_WINDOW", largest)
    sources, targets = map(list, zip(*invented_pairs(500), strict=True))
    beads = aligned(sources, targets[:100] + targets[300:])
    found = {bead.source[0]: bead.target[0] for bead in beads if bead.source and bead.target}
    assert sum(found.get(index) == index - 200 for index in range(300, 500)) > 195
    assert sum(index in found for index in range(100, 300)) < 5


@pytest.mark.parametrize("size", [30, 150])
def test_unrelated_texts_of_the_same_kind_are_no_translations(size):
    sources, targets = zip(*invented_pairs(2 * size), strict=True)
    assert are_translations(aligned(sources[:size], targets[:size]))
    assert not are_translations(aligned(sources[:size], targets[size:]))


@settings(max_examples=30)
@given(*[st.lists(st.text("ab1 .(語", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=12)] * 2)
def test_every_sentence_is_in_one_bead_and_in_order(sources, targets):
    beads = aligned(sources, targets)
    assert [index for bead in beads for index in bead.source] == list(range(len(sources)))
    assert [index for bead in beads for index in bead.target] == list(range(len(targets)))
    assert all(0 <= bead.probability <= 1 for bead in beads)


def test_the_sum_over_paths_is_that_of_listing_them():
    scores, gap = np.random.default_rng(0).normal(size=(len(SHAPES), 5, 4)), -2.0

    def weight(i, j, is_before_gap=False):
        total = float(i == j == 0) * (math.exp(gap) if is_before_gap else 1)
        for index, (k, m) in enumerate(SHAPES):
            if k <= i and m <= j:
                total += weight(i - k, j - m) * math.exp(scores[index, i, j] + gap * is_before_gap)
        for place in [(i - 1, j)] * bool(i) + [(i, j - 1)] * bool(j):
            total += weight(*place, True) * math.exp(search.GAP_GOES_ON * is_before_gap)
        return total

    start = np.full((5, 4), -np.inf)
    start[0, 0] = 0
    expected = [weight(i, j) for i, j in itertools.product(range(5), range(4))]
    assert np.exp(search._sum_paths(scores, start, gap)).ravel() == pytest.approx(expected)
