"""Split pairs of paragraphs into pairs of sentences, so that a model can learn from them."""

from collections.abc import Sequence

from dragoman.data.sentence_alignment.aligner import align_sentences
from dragoman.data.sentence_alignment.scoring import SURE
from dragoman.data.sentence_alignment.sentences import Sentence
from dragoman.formats.pairs import Pair
from dragoman.text.sentences import joined, sentences_of


def split_paragraphs(pairs: Sequence[Pair], languages: tuple[str, str]) -> list[list[Pair | None]]:
    """Return each pair's pieces, with None for one that is unsure or has no partner."""
    sentences = [list(map(sentences_of, pair, languages)) for pair in pairs]
    divisible = [index for index, sides in enumerate(sentences) if min(map(len, sides)) > 1]
    texts = [(list(map(Sentence, sentences[each][0])), list(map(Sentence, sentences[each][1]))) for each in divisible]
    pieces: list[list[Pair | None]] = [[] for _ in pairs]
    for index, beads in zip(divisible, align_sentences(texts), strict=True):
        for source, target, probability in beads:
            spans = source, target
            sides = ([own[each] for each in span] for own, span in zip(sentences[index], spans, strict=True))
            pieces[index].append(Pair(*map(joined, sides, languages)) if all(spans) and probability >= SURE else None)
    return pieces
