"""Learn from the texts themselves which words translate which, and say how well sentences predict each other.

A bead is a group of sentences with their translation. A link is a given word `s` with a predicted word `t` of the same
bead. Its key is `s * vocabulary_size + t`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.data.sentence_alignment.sentences import Floats, Indices, Side

ITERATIONS = 4
MAX_LINKS = 4_000_000  # With more links than this, only a sample of the beads is learned from.
DIAGONAL = 4.0  # How strongly a word is taken to have the same relative position as its translation, as in fast_align.
UNLINKED = 0.15  # The share of words that translate no word of the other side.
COGNATE = 0.8  # The chance that a stem which both sides have is its own translation, before anything is learned.
COGNATE_HEAD_START = 0.1  # What is added to the probability of such a stem for the first iteration.
MIN_PROBABILITY = 0.01  # Links with a lower probability are left out of the lexicon.


class _BeadWords(NamedTuple):
    given: Indices
    predicted: Indices


class _LinkCounts(NamedTuple):
    keys: Indices
    counts: Floats


class Lexicon:
    """A lexicon is IBM Model 1's p(t | s), for a word t of the `predicted` side and a word s of the `given` one.

    Each count is lowered by one, so that a wrong bead can't vouch for itself in the next pass. What that leaves over
    goes to the words' own frequencies, so a word of which nothing is known speaks neither for a bead nor against it.
    """

    def __init__(self, given: Side, predicted: Side, beads: Sequence[tuple[range, range]]) -> None:
        """Learn from `beads`, each of which is a range of given sentences and a range of predicted ones."""
        self._given = given
        self._predicted = predicted
        vocabulary_size = int(max(given.words.max(), predicted.words.max())) + 1
        given_counts = np.bincount(given.words, minlength=vocabulary_size)
        predicted_counts = np.bincount(predicted.words, minlength=vocabulary_size)
        smoothed_counts = predicted_counts + 0.5
        frequencies = smoothed_counts / smoothed_counts.sum()

        examples = _sample_beads(given, predicted, beads)
        links = _combine(_expected_counts(examples, frequencies), _cognate_counts(given_counts, predicted_counts))
        given_words, predicted_words = np.divmod(links.keys, vocabulary_size)
        probabilities = links.counts / _totals(given_words, links.counts, examples, vocabulary_size)[given_words]

        # The table is sparse. The entries of word s are those from `_entry_bounds[s]` up to `_entry_bounds[s + 1]`.
        is_kept = probabilities >= MIN_PROBABILITY
        given_words = given_words[is_kept]
        probabilities = probabilities[is_kept]
        self._entry_bounds = given_words.searchsorted(np.arange(vocabulary_size + 1))
        self._entry_words = predicted_words[is_kept]
        self._entry_lifts = probabilities / frequencies[self._entry_words]  # A lift is p(t | s) / p(t).
        self._left_over = 1 - np.bincount(given_words, weights=probabilities, minlength=vocabulary_size)

    def evidence(self, given: range, predicted: range, max_sentences: int) -> Floats:
        """Return the log of how much likelier each predicted sentence is after some given sentences, than by chance.

        The value at `[k - 1, i, j]` is for predicted sentence j, and the k given sentences that end with i.
        """
        word_counts = np.diff(self._given.bounds[given.start : given.stop + 1])
        distinct_words, index_of_word = np.unique(self._predicted.words_of(predicted), return_inverse=True)
        sentence_starts = self._predicted.bounds[predicted.start : predicted.stop]
        sentence_starts = sentence_starts - sentence_starts[0]
        lifts = self._summed_lifts(given, word_counts, distinct_words)
        lengths = word_counts.astype(np.float32)

        evidence = np.zeros((max_sentences, len(given), len(predicted)), np.float32)
        run_lifts = lifts  # These two are summed over each run of `extra + 1` given sentences.
        run_lengths = lengths
        for extra in range(min(max_sentences, len(given))):
            if extra:
                run_lifts = run_lifts[:, :-1] + lifts[:, extra:]
                run_lengths = run_lengths[:-1] + lengths[extra:]
            word_evidence = np.log(run_lifts / run_lengths)[index_of_word]
            evidence[extra, extra:] = np.add.reduceat(word_evidence, sentence_starts).T
        return evidence

    def _summed_lifts(self, given: range, word_counts: Indices, distinct_words: Indices) -> Floats:
        """Return the lift of each predicted word, summed over each given sentence's words: `[words, sentences]`."""
        words = self._given.words_of(given)
        sentence_of_word = np.repeat(np.arange(len(given)), word_counts)

        # List the table's entries for one given word after another.
        first_entries = self._entry_bounds[words]
        entry_counts = self._entry_bounds[words + 1] - first_entries
        listed_before = entry_counts.cumsum() - entry_counts
        entries = np.repeat(first_entries - listed_before, entry_counts) + np.arange(entry_counts.sum())

        # An entry counts only if the predicted sentences have its word.
        width = len(distinct_words)
        entry_words = self._entry_words[entries]
        columns = distinct_words.searchsorted(entry_words) % width
        lifts = np.where(distinct_words[columns] == entry_words, self._entry_lifts[entries], 0)
        cells = np.repeat(sentence_of_word, entry_counts) * width + columns
        sums = np.bincount(cells, weights=lifts, minlength=len(given) * width).reshape(len(given), -1)

        left_over = np.bincount(sentence_of_word, weights=self._left_over[words])
        return np.ascontiguousarray((sums + left_over[:, None]).T, np.float32)


def _sample_beads(given: Side, predicted: Side, beads: Sequence[tuple[range, range]]) -> list[_BeadWords]:
    """Return the words of the beads, or of an even sample of them if they have more than `MAX_LINKS`."""
    examples = [
        _BeadWords(given.words_of(given_sentences), predicted.words_of(predicted_sentences))
        for given_sentences, predicted_sentences in beads
    ]
    link_count = sum(len(example.given) * len(example.predicted) for example in examples)
    step = 1 + link_count // MAX_LINKS
    return examples[::step]


def _cognate_counts(given_counts: Indices, predicted_counts: Indices) -> _LinkCounts:
    """Link each stem that both sides have to itself, less strongly if the predicted side has it less often."""
    shared_words = np.flatnonzero(given_counts * predicted_counts)
    ratios = np.minimum(1, predicted_counts[shared_words] / given_counts[shared_words])
    return _LinkCounts(keys=shared_words * len(given_counts) + shared_words, counts=COGNATE * ratios)


def _combine(learned: _LinkCounts, cognates: _LinkCounts) -> _LinkCounts:
    """Lower each learned count by one, and add the cognates' counts. The keys of the result are sorted."""
    keys, key_indices = np.unique(np.concatenate([learned.keys, cognates.keys]), return_inverse=True)
    counts = np.concatenate([np.maximum(0, learned.counts - 1), cognates.counts])
    return _LinkCounts(keys, np.bincount(key_indices, weights=counts).astype(float))


def _totals(given_words: Indices, counts: Floats, examples: Sequence[_BeadWords], vocabulary_size: int) -> Floats:
    """Return what each given word's counts are divided by.

    That is how often the word was seen, or more if its links would otherwise leave less than `UNLINKED` over.
    """
    seen_words = np.zeros(0, np.intp)
    if examples:
        seen_words = np.concatenate([example.given for example in examples])
    occurrences = np.maximum(1, np.bincount(seen_words, minlength=vocabulary_size))
    linked = np.bincount(given_words, weights=counts, minlength=vocabulary_size)
    return np.asarray(np.maximum(occurrences, linked / (1 - UNLINKED)))


def _expected_counts(examples: Sequence[_BeadWords], frequencies: Floats) -> _LinkCounts:
    """Return how often each given word is expected to have produced each predicted one, by expectation maximisation."""
    if not examples:
        return _LinkCounts(np.zeros(0, np.intp), np.zeros(0))
    vocabulary_size = len(frequencies)

    # Each predicted word of each bead has a group of links: one to every given word of that bead.
    links = [(example.given * vocabulary_size + example.predicted[:, None]).ravel() for example in examples]
    keys, key_of_link = np.unique(np.concatenate(links), return_inverse=True)
    group_sizes = np.repeat(
        [len(example.given) for example in examples], [len(example.predicted) for example in examples]
    )
    group_starts = group_sizes.cumsum() - group_sizes
    priors = (1 - UNLINKED) * np.concatenate([_position_priors(example) for example in examples])
    unlinked = UNLINKED * frequencies[np.concatenate([example.predicted for example in examples])]

    given_words, predicted_words = np.divmod(keys, vocabulary_size)
    probabilities = frequencies[predicted_words]
    probabilities[given_words == predicted_words] += COGNATE_HEAD_START
    for _ in range(ITERATIONS):
        posteriors = priors * probabilities[key_of_link]
        group_totals = np.add.reduceat(posteriors, group_starts) + unlinked
        posteriors /= np.repeat(group_totals, group_sizes)
        counts = np.bincount(key_of_link, weights=posteriors)
        probabilities = counts / (np.bincount(given_words, weights=counts) + 1)[given_words]
    return _LinkCounts(keys, counts.astype(float))


def _position_priors(example: _BeadWords) -> Floats:
    """Return the chance of each link by its words' relative positions alone. Each predicted word's links sum to 1."""
    given_positions = (np.arange(len(example.given)) + 0.5) / len(example.given)
    predicted_positions = (np.arange(len(example.predicted)) + 0.5) / len(example.predicted)
    nearness = np.exp(-DIAGONAL * np.abs(given_positions - predicted_positions[:, None]))
    return np.asarray(nearness / nearness.sum(axis=1, keepdims=True)).ravel()
