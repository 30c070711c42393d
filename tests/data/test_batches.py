import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.config import CorpusConfig, VocabularyConfig
from dragoman.data.augmentation import training_corpus
from dragoman.data.cleaning import clean_corpus
from dragoman.data.encoding import cached_store
from dragoman.data.locate import locate
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import TokenStore
from dragoman.text.vocabulary import END, PAD, learn_vocabulary


def sampler_of(lengths, batch_tokens, accumulation, seed=1, **options):
    """Pair n is spelled with the id n + 2 alone."""
    ids = [token for n, pair in enumerate(lengths) for length in pair for token in [*[n + 2] * length, END]]
    return BatchSampler(TokenStore(np.array(ids)), np.arange(len(lengths)), batch_tokens, accumulation, seed, **options)


def sources(sampler, step):
    return [batch.source.tolist() for batch in sampler.batches(step)]


@given(st.lists(st.tuples(st.integers(1, 15), st.integers(1, 15)), min_size=1), st.integers(1, 3), st.integers(0, 2))
def test_an_epoch_has_every_pair_once_within_the_token_limit(lengths, accumulation, epoch):
    sampler, seen = sampler_of(lengths, 48, accumulation), []
    for step in range(sampler.steps_per_epoch):
        batches = sampler.batches(epoch * sampler.steps_per_epoch + step)
        assert max(sum(batch.source.size for batch in batches), sum(batch.target.size for batch in batches)) <= 48
        for batch in batches:
            for source, target in zip(batch.source, batch.target, strict=True):
                assert source[0] == target[0]
                seen.append((source[0] - 2, ((source > END).sum(), (target > END).sum())))
    assert sorted(seen) == list(enumerate(lengths))


def test_batches_follow_from_the_seed_and_the_step_and_have_little_padding():
    lengths = np.random.default_rng(0).integers(10, 30, (3000, 1)) + np.random.default_rng(1).integers(0, 3, (3000, 2))
    sampler, same, other = (sampler_of(lengths.tolist(), 512, 2, seed) for seed in (1, 1, 2))
    later = sampler.steps_per_epoch + 3
    assert sources(sampler, 3) != sources(sampler, later) == sources(same, later) != sources(other, later)
    targets = np.concatenate([batch.target.ravel() for step in range(50) for batch in sampler.batches(step)])
    assert (targets == PAD).mean() < 0.03


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), min_size=1), st.integers(6, 20))
def test_joining_keeps_each_pair_whole_and_aligned_within_the_limits(lengths, longest):
    lengths = [*lengths, (longest, 1)]
    sampler, seen = sampler_of(lengths, 48, 1, joined=0.9), []
    for step in range(sampler.steps_per_epoch):
        (batch,) = sampler.batches(step)
        assert batch.size <= 48
        for rows in zip(batch.source.tolist(), batch.target.tolist(), strict=True):
            pairs = [token - 2 for token in dict.fromkeys(rows[0]) if token > END]
            for side, row in enumerate(rows):
                expected = [*(n + 2 for n in pairs for _ in range(lengths[n][side])), END]
                assert row == expected + [PAD] * (len(row) - len(expected))
                assert len(row) <= longest + 1
            seen += pairs
    assert sorted(seen) == list(range(len(lengths)))


def test_a_joined_source_has_its_prefix_once():
    ids = np.array([*[8, 9, 5, END, 6, END] * 2, 8, 9, *[7] * 9, END, 7, END])
    sampler = BatchSampler(TokenStore(ids), np.arange(3), 12, 1, seed=1, joined=0.9, prefix_tokens=2)
    joined = [batch for step in range(8) for batch in sampler.batches(step) if batch.target.shape == (1, 3)]
    assert {(*batch.source[0], *batch.target[0]) for batch in joined} == {(8, 9, 5, 5, END, 6, 6, END)}


def test_the_share_asked_for_is_joined_and_neighbours_change():
    sampler, same = (sampler_of([(4, 4)] * 3000 + [(20, 20)], 55, 1, joined=0.7) for _ in range(2))
    epochs = [[row for step in range(start, start + 300) for row in sources(sampler, step)[0]] for start in (0, 301)]
    first, second = ({(row[0], row[4]) for row in rows if len(row) == 9} for rows in epochs)
    assert 0.62 < 2 * len(first) / 3000 < 0.78
    assert len(first & second) < 10
    assert all(sources(sampler, step) == sources(same, step) for step in range(400, 380, -1))


def test_ids_are_stored_once_and_remade_if_damaged(corpus):
    cleaned = clean_corpus(locate(corpus, "en", "de"), None, CorpusConfig())
    vocabulary = learn_vocabulary([side for pair in cleaned.train for side in pair], VocabularyConfig(size=400))

    def last_target():
        return (
            cached_store(training_corpus(cleaned), vocabulary, vocabulary)
            .store.batch(np.array([len(cleaned.train) - 1]))
            .target[0]
            .tolist()
        )

    expected = [*vocabulary.encode(list(cleaned.train)[-1].target), END]
    assert last_target() == expected
    (path,) = Path(os.environ["DRAGOMAN_CACHE"]).rglob("ids-*")
    written = path.stat().st_mtime_ns
    assert last_target() == expected
    assert path.stat().st_mtime_ns == written
    path.write_bytes(path.read_bytes()[:500])
    assert last_target() == expected


@pytest.mark.parametrize("ranks", [2, 5])
def test_the_ranks_shares_are_together_the_steps_pairs(ranks):
    sampler = sampler_of([(3, 3)] * 40, 48, 3)
    shares = [
        [row for batch in sampler.batches(1, rank, ranks) for row in batch.source.tolist()] for rank in range(ranks)
    ]
    assert all(shares)
    assert sorted(row for share in shares for row in share) == sorted(
        row for rows in sources(sampler, 1) for row in rows
    )
