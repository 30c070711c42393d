"""Packed batches hold every pair once, whole, in a few fixed shapes."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.data.packing import choose_packing
from dragoman.data.sampler import BatchSampler, MixEntry
from dragoman.text.vocabulary import END, PAD
from tests.toys import numbered_store, unpacked_pairs


def packed_sampler(store, batch_tokens, accumulation=1, moves_tag=False, **options):
    packing = choose_packing(store.lengths, batch_tokens // accumulation, moves_tag)
    return BatchSampler(store, np.arange(len(store)), batch_tokens, accumulation, 1, packing=packing, **options)


def epoch_of(sampler, epoch=0):
    steps = sampler.steps_per_epoch
    return [batch for step in range(epoch * steps, (epoch + 1) * steps) for batch in sampler.batches(step)]


def stored_pairs(store):
    return [tuple(tuple(side[0]) for side in vars(store.batch(np.array([n]))).values()) for n in range(len(store))]


def news_like_lengths(count):
    chance = np.random.default_rng(0)
    return (chance.lognormal(3.2, 0.55, (count, 1)) * chance.lognormal(0, 0.12, (count, 2))).clip(2, 250).astype(int)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(2, 20) | st.integers(2, 150), st.integers(2, 20)), min_size=1, max_size=60),
    st.integers(150, 900),
    st.booleans(),
)
def test_an_epoch_has_each_pair_once_within_the_batchs_tokens(lengths, batch_tokens, moves_tag):
    store = numbered_store(lengths)
    sampler = packed_sampler(store, batch_tokens, moves_tag=moves_tag)
    for epoch in (0, 3):
        batches = epoch_of(sampler, epoch)
        found = [pair for batch in batches for pair in unpacked_pairs(batch, moves_tag)]
        assert Counter(found) == Counter(stored_pairs(store))
        assert max(batch.size for batch in batches) <= batch_tokens
        assert {batch.shape for batch in batches} <= set(sampler.packing.shapes)


def test_rows_are_nearly_full_and_the_few_long_pairs_get_wide_ones():
    store = numbered_store(news_like_lengths(20_000))
    sampler = packed_sampler(store, 25_000)
    narrow, wide = sampler.packing.shapes
    assert (narrow, max(wide.widths) > 200) == ((195, 128, 128), True)
    batches = epoch_of(sampler)
    assert sum(batch.target_token_count for batch in batches) == store.lengths[:, 1].sum()
    assert np.mean([batch.target_token_count / 25_000 for batch in batches if batch.shape == narrow]) > 0.9


@pytest.mark.parametrize("passes", [1, 4, 8, 13, 25])
def test_the_papers_step_keeps_its_tokens_however_many_passes_it_has(passes):
    narrow, _ = choose_packing(news_like_lengths(20_000), 25_000 // passes).shapes
    assert 24_000 <= passes * narrow.rows * narrow.target_width <= 25_000


def test_each_side_has_a_width_by_its_share_of_the_tokens():
    assert choose_packing(np.array([[10, 20]] * 9), 640).shapes == ((10, 32, 64),)


def test_a_step_follows_from_its_number_and_pairs_meet_other_neighbours_in_each_epoch():
    store = numbered_store([(5, 6)] * 200)
    sampler, resumed = (packed_sampler(store, 256, 2, joined=0.5) for _ in range(2))
    first, second = epoch_of(sampler), epoch_of(sampler, 1)
    np.testing.assert_equal([batch.arrays() for batch in epoch_of(resumed, 1)], [batch.arrays() for batch in second])
    rows = [
        {frozenset(row) for batch in epoch for row in batch.source.tolist()} - {frozenset([PAD])}
        for epoch in (first, second)
    ]
    assert not rows[0] & rows[1]


@pytest.mark.parametrize("moves_tag", [False, True])
def test_joined_pairs_have_one_prefix_and_one_end_and_outgrow_no_sentence(moves_tag):
    store = numbered_store([(5, 4)] * 300 + [(7, 9)] * 50 + [(12, 12)], prefix=[2, 3])
    stored = {source[2]: (source, target) for source, target in stored_pairs(store)}
    sampler = packed_sampler(store, 256, moves_tag=moves_tag, joined=0.5, prefix_tokens=2)
    seen = []
    for source, target in (pair for batch in epoch_of(sampler) for pair in unpacked_pairs(batch, moves_tag)):
        parts = [stored[number] for number in dict.fromkeys(source[2:-1])]
        assert source == (2, 3, *(token for part, _ in parts for token in part[2:-1]), END)
        assert target == (*(token for _, part in parts for token in part[:-1]), END)
        assert max(len(source), len(target)) <= 12
        seen.append(len(parts))
    assert (sum(seen), max(seen)) == (351, 2)
    assert 0.3 < 2 * seen.count(2) / 351 < 0.55


def test_weighted_corpora_get_their_shares_of_the_batches():
    sampler = packed_sampler(numbered_store([(8, 8)] * 880), 128, mix=[MixEntry(800, 1), MixEntry(80, 1)])
    is_second = [batch.source.max() >= 804 for batch in epoch_of(sampler)]
    assert np.mean(is_second) == pytest.approx(0.5, abs=0.02)
