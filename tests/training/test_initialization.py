"""Weights that start from the corpus."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from dragoman.data.token_store import Batch
from dragoman.training.initialization import alignment_counts, initialize_from_corpus
from tests.toys import random_network

WORDS = 40


def ciphered(sentences):
    """Each word's translation is its id plus WORDS. The order is reversed, so that the diagonal misleads."""
    source = torch.randint(2, WORDS, (sentences, 5), generator=torch.Generator().manual_seed(0))
    return F.pad(source, (0, 2)), F.pad(source.flip(1) + WORDS, (0, 1))


def test_alignment_finds_each_words_translation_and_ignores_padding():
    counts = alignment_counts([ciphered(500)], 2 * WORDS).to_dense()
    assert counts[2:WORDS].argmax(dim=1).tolist() == list(range(WORDS + 2, 2 * WORDS))
    assert counts[0].sum() == counts[:, 0].sum() == 0


def test_a_word_starts_nearest_to_its_translation():
    network = random_network(2 * WORDS, torch.float32, d_model=32)
    initialize_from_corpus(network, [Batch(*(side.numpy() for side in ciphered(500)))])
    vectors = F.normalize(network.embedding.weight)
    assert ((vectors[2:WORDS] @ vectors[WORDS:].T).argmax(dim=1) == torch.arange(2, WORDS)).float().mean() > 0.9


@pytest.mark.parametrize(
    "shape", [{"d_model": 64}, {"d_k": 3, "d_v": 7}], ids=["wider than the vocabulary", "odd heads"]
)
def test_one_short_pair_gives_finite_weights_and_leaves_unseen_pieces_apart(shape):
    network = random_network(dtype=torch.float32, **shape)
    initialize_from_corpus(network, [Batch(np.array([[2, 1]]), np.array([[3, 1]]))])
    assert all(parameter.isfinite().all() for parameter in network.parameters())
    assert torch.pdist(network.embedding.weight[4:]).min() > 0.05


def test_only_so_much_of_a_large_corpus_is_read(monkeypatch):
    monkeypatch.setattr("dragoman.training.initialization.MAX_LINKS", 100)
    batches = iter([Batch(np.full((2, 5), 3), np.full((2, 4), 4))] * 10)
    initialize_from_corpus(random_network(dtype=torch.float32), batches)
    assert len(list(batches)) == 7


def test_it_learns_sooner_than_from_random_weights(train):
    random, corpus = (train({"training.initialization": each}, out=each, steps=15) for each in ("random", "corpus"))
    assert corpus.valid_perplexity < 0.8 * random.valid_perplexity
