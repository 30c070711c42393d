"""Align texts with their translations. What is learned from one text is used for all the texts.

The result is a list of beads: groups of consecutive sentences that translate each other. A sure bead has sentences on
both sides, and a probability of at least `sentences.SURE`.
"""

from collections.abc import Sequence

from dragoman.data.sentence_alignment.scoring import Scorer
from dragoman.data.sentence_alignment.search import find_beads
from dragoman.data.sentence_alignment.sentences import Bead, DocumentSentence, encode_sides

PASSES = 3
MIN_SURE_SHARE = 0.3  # Two texts are translations if this share of the shorter text's sentences is in sure beads.

TextPair = tuple[Sequence[DocumentSentence], Sequence[DocumentSentence]]  # A text and its translation.


def align_sentences(texts: Sequence[TextPair]) -> list[list[Bead]]:
    """Return the beads of each text and its translation, neither of which may be empty."""
    if not texts:
        return []
    sources: list[DocumentSentence] = []
    targets: list[DocumentSentence] = []
    text_ranges = []  # Where the sentences of each text are, among all the sources and all the targets.
    for source, target in texts:
        source_range = range(len(sources), len(sources) + len(source))
        target_range = range(len(targets), len(targets) + len(target))
        text_ranges.append((source_range, target_range))
        sources += source
        targets += target

    versions = encode_sides(sources, targets)
    alignments: list[list[Bead]] = []
    for _ in range(PASSES):
        scorer = Scorer(versions, _beads_to_learn_from(alignments))
        alignments = [find_beads(scorer, source_range, target_range) for source_range, target_range in text_ranges]

    # The caller counts each text's sentences from 0.
    relative_alignments = []
    for beads, (source_range, target_range) in zip(alignments, text_ranges, strict=True):
        relative_alignments.append([bead.shift(-source_range.start, -target_range.start) for bead in beads])
    return relative_alignments


def are_translations(beads: Sequence[Bead]) -> bool:
    """Tell whether the two texts that these beads cover translate each other at all."""
    source_count = sum(len(bead.source) for bead in beads)
    target_count = sum(len(bead.target) for bead in beads)
    sure_count_per_side = sum(bead.sentence_count for bead in beads if bead.is_sure) / 2
    return sure_count_per_side >= MIN_SURE_SHARE * min(source_count, target_count)


def _beads_to_learn_from(alignments: Sequence[Sequence[Bead]]) -> list[Bead]:
    beads: list[Bead] = []
    for alignment in alignments:
        if are_translations(alignment):
            beads += alignment
    return beads
