"""Start a network from what counting finds in its corpus, so that its first steps needn't learn that.

Pieces that translate each other, or have the same neighbours, get similar embeddings. A Transformer's cross-attention
starts near the identity, so it looks for source pieces like its own state and predicts pieces like those it finds.
"""

from collections.abc import Iterable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.data.token_store import Batch
from dragoman.model.attention import CrossAttention
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.text.vocabulary import PAD

MAX_LINKS = 12_000_000  # Of a source and a target token in one pair. Counting so many takes a few seconds.
ALIGNMENT_PASSES, DIAGONAL_TENSION = 3, 4.0
MAX_CELLS = 4_194_301  # It is prime.
SMOOTHING_ROUNDS = 2
RANDOM_NORM, NEIGHBOURS_NORM = 0.3, 0.6  # Of the two parts of an embedding.
QUERY_KEY_GAIN, VALUE_OUTPUT_GAIN = 0.6, 1.1  # Of the identity that is added to cross-attention's matrices.


@torch.no_grad()
def initialize_from_corpus(network: EncoderDecoder, batches: Iterable[Batch]) -> None:
    """Change a new network's random weights by the first of `batches`. It draws on PyTorch's own generator."""
    table, pairs = network.embedding.weight, list(_within_limit(batches))
    pieces, width = table.shape
    counts = alignment_counts(pairs, pieces)
    neighbours = _by_neighbours([side for pair in pairs for side in pair], pieces, width)
    table.copy_(RANDOM_NORM * _smoothed(table, counts) + NEIGHBOURS_NORM * _smoothed(neighbours, counts))
    for module in network.modules():
        if isinstance(module, CrossAttention):
            keys, values = module.key_value.weight.split([module.key_width, module.value_width])
            for matrix in (module.query.weight, keys):
                matrix.diagonal().add_(QUERY_KEY_GAIN)
            for matrix in (values, module.output.weight):
                matrix.diagonal().add_(VALUE_OUTPUT_GAIN)


def alignment_counts(pairs: Sequence[tuple[Tensor, Tensor]], pieces: int) -> Tensor:
    """Return how often each source piece gives each target piece, as a sparse matrix `[source, target]`.

    This is IBM Model 1 with fast_align's preference for the diagonal (Dyer et al., 2013). Its table of expected counts
    is hashed, so that it stays small for any vocabulary.
    """

    def posteriors(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        cells = (source[:, None, :] * pieces + target[:, :, None]) % len(counts)
        distances = (_places(source)[:, None, :] - _places(target)[:, :, None]).abs()
        scores = (-DIAGONAL_TENSION * distances).exp() * counts[cells] * ((source != PAD) / totals[source])[:, None, :]
        return cells, F.normalize(scores, p=1, dim=2) * (target != PAD)[:, :, None]

    counts, totals = torch.ones(min(pieces**2, MAX_CELLS)), torch.ones(pieces)
    for _ in range(ALIGNMENT_PASSES - 1):
        new_counts, new_totals = torch.zeros_like(counts), torch.ones(pieces)
        for source, target in pairs:
            cells, chances = posteriors(source, target)
            new_counts.index_add_(0, cells.flatten(), chances.flatten())
            new_totals.index_add_(0, source.flatten(), chances.sum(dim=1).flatten())
        counts, totals = new_counts, new_totals
    links = []
    for source, target in pairs:
        (chances, best), real = posteriors(source, target)[1].max(dim=2), target != PAD
        links.append((source.gather(1, best)[real], target[real], chances[real]))
    rows, columns, values = map(torch.cat, zip(*links, strict=True))
    return _sparse(torch.stack([rows, columns]), values, pieces)


def _within_limit(batches: Iterable[Batch]) -> Iterator[tuple[Tensor, Tensor]]:
    links = 0
    for batch in batches:
        yield torch.from_numpy(batch.source), torch.from_numpy(batch.target)
        if (links := links + batch.target.size * batch.source.shape[1]) >= MAX_LINKS:
            return


def _places(ids: Tensor) -> Tensor:
    """Return how far through its sentence each token is, from 0 to 1."""
    return (torch.arange(ids.shape[1]) + 0.5) / (ids != PAD).sum(dim=1, keepdim=True)


def _smoothed(vectors: Tensor, counts: Tensor) -> Tensor:
    """Add to each piece's vector those of its translations, and of theirs, and scale it to a norm of 1."""
    links = (counts + counts.t()).coalesce()
    scales = links.sum(dim=1).to_dense().clamp(min=1e-9).rsqrt()[:, None]
    for _ in range(SMOOTHING_ROUNDS):
        vectors = vectors + scales * (links @ (scales * vectors))
    return F.normalize(vectors)


def _by_neighbours(sentences: Sequence[Tensor], pieces: int, width: int) -> Tensor:
    """Reduce each piece's positive PMI with the pieces before and after it to a unit vector (Levy et al., 2015)."""
    bigrams = torch.cat([ids.unfold(1, 2, 1)[ids[:, 1:] != PAD] for ids in sentences]).T
    counts = _sparse(bigrams, torch.ones(bigrams.shape[1]), pieces)
    (first, second), before, after = (
        counts.indices(),
        counts.sum(dim=1).to_dense(),
        counts.sum(dim=0).to_dense() ** 0.75,
    )
    pmi = (counts.values() * after.sum() / (before[first] * after[second])).log()
    positive = _sparse(counts.indices(), pmi.clamp(min=0), pieces)
    left, strengths, _ = torch.svd_lowrank(torch.cat([positive, positive.t()], dim=1).coalesce(), min(pieces, width))
    rotation = torch.nn.init.orthogonal_(torch.empty(len(strengths), width))  # It shares the strong axes among heads.
    vectors = (left * strengths.sqrt()) @ rotation
    return F.normalize(vectors - vectors.mean(dim=0))


def _sparse(indices: Tensor, values: Tensor, side: int) -> Tensor:
    """Return a square sparse matrix, with the values of equal indices summed."""
    return torch.sparse_coo_tensor(indices, values, (side, side), check_invariants=False).coalesce()
