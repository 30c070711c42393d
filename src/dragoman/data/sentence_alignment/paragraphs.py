"""Split pairs of paragraphs into pairs of sentences, so that a model can learn from them."""

from collections.abc import Sequence

from dragoman.data.sentence_alignment.aligner import align_sentences
from dragoman.data.sentence_alignment.sentences import Bead, DocumentSentence
from dragoman.formats.pairs import Pair
from dragoman.text.sentences import join_sentences, sentences_of


def split_paragraphs(pairs: Sequence[Pair], languages: tuple[str, str]) -> list[list[Pair | None]]:
    """Return the shorter pairs that each pair splits into, with None where the alignment is unsure or one-sided.

    The list is empty for a pair that has only one sentence on either side.
    """
    source_language, target_language = languages
    texts = {}  # By the index of their pair.
    for index, pair in enumerate(pairs):
        source = [DocumentSentence(text) for text in sentences_of(pair.source, source_language)]
        target = [DocumentSentence(text) for text in sentences_of(pair.target, target_language)]
        if len(source) > 1 and len(target) > 1:
            texts[index] = (source, target)

    shorter_pairs: list[list[Pair | None]] = [[] for _ in pairs]
    alignments = align_sentences(list(texts.values()))
    for index, beads in zip(texts, alignments, strict=True):
        source, target = texts[index]
        shorter_pairs[index] = [_pair_of(bead, source, target, languages) for bead in beads]
    return shorter_pairs


def _pair_of(
    bead: Bead, source: list[DocumentSentence], target: list[DocumentSentence], languages: tuple[str, str]
) -> Pair | None:
    if not bead.is_sure:
        return None
    source_language, target_language = languages
    source_text = join_sentences([source[index].text for index in bead.source], source_language)
    target_text = join_sentences([target[index].text for index in bead.target], target_language)
    return Pair(source_text, target_text)
