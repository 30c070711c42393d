"""Start a network from what counting finds in its corpus, so that its first steps needn't learn that.

Pieces that translate each other, or have the same neighbours, get similar embeddings. A Transformer's cross-attention
starts near the identity, so it looks for source pieces like its own state and predicts pieces like the ones that it
finds.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.data.token_store import Batch
from dragoman.model.attention import CrossAttention
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.text.vocabulary import PAD

# A link joins a source token and a target token of one pair. Counting this many links takes a few seconds.
MAX_LINKS = 12_000_000
MAX_CELLS = 4_194_301  # The largest hash table for the counts of links. Its size is prime.
ALIGNMENT_PASSES = 3
DIAGONAL_TENSION = 4.0  # How strongly a token prefers the token that is as far through the other sentence.
SMOOTHING_ROUNDS = 2
CONTEXT_POWER = 0.75  # PMI favours rare neighbours, unless their counts are flattened by such a power.

# An embedding is the sum of two parts, with these norms.
RANDOM_NORM = 0.3
NEIGHBOURS_NORM = 0.6

# These multiples of the identity are added to cross-attention's matrices.
QUERY_KEY_GAIN = 0.6
VALUE_OUTPUT_GAIN = 1.1

PaddedPairs = tuple[Tensor, Tensor]
"""The source and target ids of a batch, each `[pairs, length]`."""


@torch.no_grad()
def initialize_from_corpus(network: EncoderDecoder, batches: Iterable[Batch]) -> None:
    """Change a new network's random weights by the first few `batches`. This draws on PyTorch's global generator."""
    table = network.embedding.weight
    vocabulary_size, width = table.shape
    sample = _first_batches(batches)
    counts = alignment_counts(sample, vocabulary_size)
    sentences = [side for batch in sample for side in batch]
    neighbour_vectors = _neighbour_vectors(sentences, vocabulary_size, width)

    random_part = RANDOM_NORM * _mix_with_translations(table, counts)
    neighbours_part = NEIGHBOURS_NORM * _mix_with_translations(neighbour_vectors, counts)
    table.copy_(random_part + neighbours_part)
    for module in network.modules():
        if isinstance(module, CrossAttention) and _has_papers_matrices(module):
            _add_identity(module)


def _first_batches(batches: Iterable[Batch]) -> list[PaddedPairs]:
    """Read batches until they have `MAX_LINKS` links."""
    sample = []
    link_count = 0
    for batch in batches:
        sample.append((torch.from_numpy(batch.source), torch.from_numpy(batch.target)))
        link_count += batch.target.size * batch.source.shape[1]
        if link_count >= MAX_LINKS:
            break
    return sample


def _has_papers_matrices(attention: CrossAttention) -> bool:
    """Tell whether a layer still has the matrices that it was built with, which a plugin may have replaced."""
    matrices = [getattr(attention, name, None) for name in ("query", "key_value", "output")]
    if not all(isinstance(matrix, nn.Linear) for matrix in matrices):
        return False
    return attention.key_value.out_features == attention.key_width + attention.value_width


def _add_identity(attention: CrossAttention) -> None:
    key_weight, value_weight = attention.key_value.weight.split([attention.key_width, attention.value_width])
    attention.query.weight.diagonal().add_(QUERY_KEY_GAIN)
    key_weight.diagonal().add_(QUERY_KEY_GAIN)
    value_weight.diagonal().add_(VALUE_OUTPUT_GAIN)
    attention.output.weight.diagonal().add_(VALUE_OUTPUT_GAIN)


class _AlignmentModel(NamedTuple):
    """IBM Model 1, with fast_align's preference for the diagonal (Dyer et al., 2013).

    The expected counts of links are hashed into cells, so that their table stays small for any vocabulary.
    """

    link_counts: Tensor  # [cells]
    source_counts: Tensor  # [vocabulary]

    def cells(self, source: Tensor, target: Tensor) -> Tensor:
        """Return the cell of each link, as `[pairs, target length, source length]`."""
        vocabulary_size = len(self.source_counts)
        return (source[:, None, :] * vocabulary_size + target[:, :, None]) % len(self.link_counts)

    def posteriors(self, source: Tensor, target: Tensor, cells: Tensor) -> Tensor:
        """Return the probability that each target token comes from each source token, in the shape of `cells`."""
        distances = (_relative_positions(source)[:, None, :] - _relative_positions(target)[:, :, None]).abs()
        diagonal_prior = (-DIAGONAL_TENSION * distances).exp()
        source_scales = (source != PAD) / self.source_counts[source]
        scores = diagonal_prior * self.link_counts[cells] * source_scales[:, None, :]
        return F.normalize(scores, p=1, dim=2) * (target != PAD)[:, :, None]

    def reestimate(self, batches: Sequence[PaddedPairs]) -> "_AlignmentModel":
        """Return the model after one pass of expectation maximisation."""
        link_counts = torch.zeros_like(self.link_counts)
        source_counts = torch.ones_like(self.source_counts)
        for source, target in batches:
            cells = self.cells(source, target)
            posteriors = self.posteriors(source, target, cells)
            link_counts.index_add_(0, cells.flatten(), posteriors.flatten())
            source_counts.index_add_(0, source.flatten(), posteriors.sum(dim=1).flatten())
        return _AlignmentModel(link_counts, source_counts)


def alignment_counts(batches: Sequence[PaddedPairs], vocabulary_size: int) -> Tensor:
    """Return how often each source piece gives each target piece, as a sparse matrix `[source, target]`."""
    cell_count = min(vocabulary_size**2, MAX_CELLS)
    model = _AlignmentModel(link_counts=torch.ones(cell_count), source_counts=torch.ones(vocabulary_size))
    for _ in range(ALIGNMENT_PASSES - 1):
        model = model.reestimate(batches)

    # The last pass counts only each target token's likeliest link.
    source_pieces = []
    target_pieces = []
    probabilities = []
    for source, target in batches:
        posteriors = model.posteriors(source, target, model.cells(source, target))
        best_posteriors, best_positions = posteriors.max(dim=2)
        is_token = target != PAD
        source_pieces.append(source.gather(1, best_positions)[is_token])
        target_pieces.append(target[is_token])
        probabilities.append(best_posteriors[is_token])
    indices = torch.stack([torch.cat(source_pieces), torch.cat(target_pieces)])
    return _sparse_square(indices, torch.cat(probabilities), vocabulary_size)


def _relative_positions(ids: Tensor) -> Tensor:
    """Return how far through its sentence each token is, from 0 to 1."""
    lengths = (ids != PAD).sum(dim=1, keepdim=True)
    return (torch.arange(ids.shape[1]) + 0.5) / lengths


def _mix_with_translations(vectors: Tensor, counts: Tensor) -> Tensor:
    """Add to each piece's vector the vectors of its translations, and of their translations, and normalise it."""
    links = (counts + counts.t()).coalesce()
    degrees = links.sum(dim=1).to_dense()
    scales = degrees.clamp(min=1e-9).rsqrt()[:, None]
    for _ in range(SMOOTHING_ROUNDS):
        vectors = vectors + scales * (links @ (scales * vectors))
    return F.normalize(vectors)


def _neighbour_vectors(sentences: Sequence[Tensor], vocabulary_size: int, width: int) -> Tensor:
    """Reduce each piece's positive PMI with the pieces before and after it to a unit vector (Levy et al., 2015)."""
    pmi = _positive_bigram_pmi(sentences, vocabulary_size)
    both_sides = torch.cat([pmi, pmi.t()], dim=1).coalesce()
    left_vectors, singular_values, _ = torch.svd_lowrank(both_sides, min(vocabulary_size, width))
    # A random rotation shares the strong axes among the heads.
    rotation = torch.nn.init.orthogonal_(torch.empty(len(singular_values), width))
    vectors = (left_vectors * singular_values.sqrt()) @ rotation
    return F.normalize(vectors - vectors.mean(dim=0))


def _positive_bigram_pmi(sentences: Sequence[Tensor], vocabulary_size: int) -> Tensor:
    """Return the pointwise mutual information of each piece and the next, or 0 if negative, as a sparse matrix."""
    bigrams_by_batch = []
    for ids in sentences:
        second_is_token = ids[:, 1:] != PAD
        bigrams_by_batch.append(ids.unfold(dimension=1, size=2, step=1)[second_is_token])
    bigrams = torch.cat(bigrams_by_batch)
    counts = _sparse_square(bigrams.T, torch.ones(len(bigrams)), vocabulary_size)

    first_pieces, second_pieces = counts.indices()
    counts_as_first = counts.sum(dim=1).to_dense()
    counts_as_second = counts.sum(dim=0).to_dense() ** CONTEXT_POWER
    independent_counts = counts_as_first[first_pieces] * counts_as_second[second_pieces]
    pmi = (counts.values() * counts_as_second.sum() / independent_counts).log()
    return _sparse_square(counts.indices(), pmi.clamp(min=0), vocabulary_size)


def _sparse_square(indices: Tensor, values: Tensor, side: int) -> Tensor:
    """Return a square sparse matrix, with the values of equal indices summed."""
    return torch.sparse_coo_tensor(indices, values, (side, side), check_invariants=False).coalesce()
