"""Read text in one language, for a model to translate into pairs."""

import logging
import random
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import regex

from dragoman.data.filtering import sentence_hash
from dragoman.documents.reading import documents_in, passages
from dragoman.errors import DragomanError
from dragoman.text.identification import label_of, other_language
from dragoman.text.sentences import sentences_of
from dragoman.text.words import has_letters

log = logging.getLogger(__name__)

MAX_SENTENCES = 5_000_000
IDENTIFIED_SENTENCES = 100

_NO_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def likeness(text: str) -> int:
    """Return a hash that stays the same whatever a text's case, spacing and punctuation."""
    return sentence_hash(_NO_WORD.sub("", text.casefold()))


def likenesses(texts: Iterable[str], language: str) -> set[int]:
    """Return the hashes of some texts, and of each of their sentences."""
    return {likeness(each) for text in texts for each in (text, *sentences_of(text, language))}


def read_sentences(
    paths: Sequence[Path], languages: tuple[str, str], encoding: str | None, unwanted: dict[str, set[int]]
) -> tuple[list[str], Counter[str]]:
    """Return the different sentences of some documents or folders in the first language, shuffled, and those left out.

    `unwanted` has the likenesses of the sentences to leave out, by the reason.
    """
    (language, other), sentences, left_out = languages, dict[str, None](), Counter[str]()
    for file in (file for path in paths for file in documents_in(path, (language, language))):
        texts = (passage.text for passage in passages(file, language, language, encoding))
        own = chain.from_iterable(sentences_of(text, language) for text in texts)
        if other_language(first := list(islice(own, IDENTIFIED_SENTENCES)), language) == label_of(other):
            raise DragomanError(f"{file} seems to be in {other}, where text in {language} is wanted. Leave it out.")
        for sentence in chain(first, own):
            if reason := _reason_against(sentence, unwanted, sentences):
                left_out[reason] += 1
            elif len(sentences) == MAX_SENTENCES:
                raise DragomanError(f"With {file}, the text has over {MAX_SENTENCES:,} sentences. Give a part of it.")
            else:
                sentences[sentence] = None
    return shuffled(sentences), left_out


def _reason_against(sentence: str, unwanted: dict[str, set[int]], earlier: Container[str]) -> str | None:
    if not has_letters(sentence):
        return "no_letters"
    key = likeness(sentence)
    return "duplicate" if sentence in earlier else next((each for each in unwanted if key in unwanted[each]), None)


def shuffled(sentences: Iterable[str]) -> list[str]:
    """Return sentences in an order in which the first ones are a fair sample, as time may not allow for all."""
    random.Random(0).shuffle(result := list(sentences))
    return result
