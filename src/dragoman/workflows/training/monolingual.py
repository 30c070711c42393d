"""Read text in one language, for a model to translate into pairs."""

import random
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import regex

from dragoman.data.filtering import sentence_hash
from dragoman.documents.reading import find_documents, read_passages
from dragoman.errors import DragomanError
from dragoman.text import identification
from dragoman.text.sentences import sentences_of
from dragoman.text.words import has_letters

MAX_SENTENCES = 5_000_000
IDENTIFIED_SENTENCES = 100  # A file's language is identified from this many of its first sentences.

_NO_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def loose_hash(text: str) -> int:
    """Return a hash that stays the same whatever a text's case, spacing and punctuation."""
    return sentence_hash(_NO_WORD.sub("", text.casefold()))


def loose_hashes(texts: Iterable[str], language: str) -> set[int]:
    """Return the hashes of some texts, and of each of their sentences."""
    hashes = set()
    for text in texts:
        hashes.add(loose_hash(text))
        hashes.update(loose_hash(sentence) for sentence in sentences_of(text, language))
    return hashes


def read_sentences(
    paths: Sequence[Path], language: str, other_language: str, encoding: str | None, unwanted: dict[str, set[int]]
) -> tuple[list[str], Counter[str]]:
    """Return the different sentences of some documents or folders, shuffled, and how many were left out, by reason.

    `unwanted` has the loose hashes of the sentences to leave out, by the reason. A file in `other_language` is refused.
    """
    sentences: dict[str, None] = {}  # A set that keeps its order.
    left_out: Counter[str] = Counter()
    files = chain.from_iterable(find_documents(path, (language, language)) for path in paths)
    for file in files:
        for sentence in _sentences_in(file, language, other_language, encoding):
            reason = _reason_to_leave_out(sentence, unwanted, sentences)
            if reason:
                left_out[reason] += 1
            elif len(sentences) == MAX_SENTENCES:
                raise DragomanError(f"With {file}, the text has over {MAX_SENTENCES:,} sentences. Give a part of it.")
            else:
                sentences[sentence] = None
    return shuffle_sentences(sentences), left_out


def _sentences_in(file: Path, language: str, other_language: str, encoding: str | None) -> Iterator[str]:
    texts = (passage.text for passage in read_passages(file, language, language, encoding))
    sentences = chain.from_iterable(sentences_of(text, language) for text in texts)
    opening = list(islice(sentences, IDENTIFIED_SENTENCES))
    if identification.other_language(opening, language) == identification.label_of(other_language):
        raise DragomanError(
            f"{file} seems to be in {other_language}, where text in {language} is wanted. Leave it out."
        )
    return chain(opening, sentences)


def _reason_to_leave_out(sentence: str, unwanted: dict[str, set[int]], earlier: Container[str]) -> str | None:
    if not has_letters(sentence):
        return "no_letters"
    if sentence in earlier:
        return "duplicate"
    key = loose_hash(sentence)
    for reason, keys in unwanted.items():
        if key in keys:
            return reason
    return None


def shuffle_sentences(sentences: Iterable[str]) -> list[str]:
    """Return sentences in an order that begins with a fair sample, as there may be no time to translate them all."""
    result = list(sentences)
    random.Random(0).shuffle(result)
    return result
