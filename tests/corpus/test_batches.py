import os
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dragoman.config import CorpusConfig, VocabularyConfig
from dragoman.corpus.cleaning import clean_corpus
from dragoman.corpus.encoding import cached_store
from dragoman.corpus.locate import locate
from dragoman.corpus.plan import BatchPlan
from dragoman.corpus.store import TokenStore
from dragoman.text.vocabulary import END, PAD, learn_vocabulary


def plan_of(lengths, batch_tokens, accumulation, seed=1):
    """Pair n is spelled with the id n + 2 alone."""
    ids = [token for n, pair in enumerate(lengths) for length in pair for token in [*[n + 2] * length, END]]
    return BatchPlan(TokenStore(np.array(ids)), np.arange(len(lengths)), batch_tokens, accumulation, seed)


def sources(plan, step):
    return [batch.source.tolist() for batch in plan.batches(step)]


@given(st.lists(st.tuples(st.integers(1, 15), st.integers(1, 15)), min_size=1), st.integers(1, 3), st.integers(0, 2))
def test_an_epoch_has_every_pair_once_within_the_token_limit(lengths, accumulation, epoch):
    plan, seen = plan_of(lengths, 48, accumulation), []
    for step in range(plan.steps_per_epoch):
        batches = plan.batches(epoch * plan.steps_per_epoch + step)
        assert max(sum(batch.source.size for batch in batches), sum(batch.target.size for batch in batches)) <= 48
        for batch in batches:
            for source, target in zip(batch.source, batch.target, strict=True):
                assert source[0] == target[0]
                seen.append((source[0] - 2, ((source > END).sum(), (target > END).sum())))
    assert sorted(seen) == list(enumerate(lengths))


def test_batches_follow_from_the_seed_and_the_step_and_have_little_padding():
    lengths = np.random.default_rng(0).integers(10, 30, (3000, 1)) + np.random.default_rng(1).integers(0, 3, (3000, 2))
    plan, same, other = (plan_of(lengths.tolist(), 512, 2, seed) for seed in (1, 1, 2))
    later = plan.steps_per_epoch + 3
    assert sources(plan, 3) != sources(plan, later) == sources(same, later) != sources(other, later)
    targets = np.concatenate([batch.target.ravel() for step in range(50) for batch in plan.batches(step)])
    assert (targets == PAD).mean() < 0.03


def test_ids_are_stored_once_and_remade_if_damaged(corpus):
    text = clean_corpus(locate(corpus, "en", "de"), None, CorpusConfig())
    vocabulary = learn_vocabulary([side for pair in text.train for side in pair], VocabularyConfig(size=400))

    def last_target():
        return cached_store(text, vocabulary, vocabulary).batch(np.array([len(text.train) - 1])).target[0].tolist()

    expected = [*vocabulary.encode(list(text.train)[-1].target), END]
    assert last_target() == expected
    (path,) = Path(os.environ["DRAGOMAN_CACHE"]).rglob("ids-*")
    written = path.stat().st_mtime_ns
    assert last_target() == expected
    assert path.stat().st_mtime_ns == written
    path.write_bytes(path.read_bytes()[:500])
    assert last_target() == expected
