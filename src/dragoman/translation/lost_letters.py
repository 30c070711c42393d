"""Find the letter that a model meant where it wrote the unknown token, as t5-small does for the Ä of Ärzte.

The word is looked for in the source. Failing that, the model scores it with each letter that its vocabulary lacks.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

from anyascii import anyascii

from dragoman.inference.loading import LoadedModel
from dragoman.text.locales import letter_counts
from dragoman.text.vocabulary import END, Vocabulary

LOST = "\ufdda"  # It stands for the unknown token until the letter is found.
WORD = re.compile(rf"(?:[^\W\d_]|{LOST})+")

MAX_LOST_WORDS = 8  # The most words of one translation whose letters are looked for.
SURE_MARGIN = 2.0  # A letter is no mere guess if it leads the next by this much log-probability.
PRIOR_WEIGHT = 2.0  # How much a letter's frequency counts, against the model's score for the word.
RARE_SHARE = 0.001  # A letter is rare if it has less than this share of its language's letters.


class _Spelling(NamedTuple):
    """A spelling is one way to have the model score a word with one of the letters that it may have lost."""

    word: str  # What is written if this spelling wins.
    scored_as: str  # The word in lower case, in letters that the model has.
    prior: float


def find_lost_letters(
    translation: str, source: str, source_ids: list[int], model: LoadedModel
) -> tuple[str, list[str]]:
    """Replace each LOST in a translation with its letter. Also return the words whose letter is only a guess."""
    source_words = WORD.findall(source)
    guessed_words = []
    for _ in range(MAX_LOST_WORDS):
        match = next((match for match in WORD.finditer(translation) if LOST in match[0]), None)
        if not match:
            break
        before = translation[: match.start()]
        word, is_sure = _complete_word(match[0], before, source_words, source_ids, model)
        if not is_sure:
            guessed_words.append(word or "…")
        translation = before + word + translation[match.end() :]
    if LOST in translation:
        guessed_words.append("…")
    return translation.replace(LOST, ""), guessed_words


def _complete_word(
    word: str, before: str, source_words: list[str], source_ids: list[int], model: LoadedModel
) -> tuple[str, bool]:
    """Return a word with its lost letters, and whether those letters are sure. `before` is the translation up to it."""
    copied = _find_in_source(word, source_words, model.vocabularies.target)
    if copied:
        return copied, True
    rest = word[1:]
    if word.startswith(LOST) and (rest.istitle() or rest.endswith(LOST)):
        return word.replace(LOST, ""), False  # What was lost were marks around the word, and not its letters.
    return _likeliest_word(word, before, source_ids, model)


def _find_in_source(word: str, source_words: list[str], vocabulary: Vocabulary) -> str | None:
    """Return the source word of which `word` is a copy, if there is one."""
    if word == LOST:
        return None
    pattern = re.compile(re.escape(word).replace(LOST, ".{1,2}"))
    for source_word in filter(pattern.fullmatch, source_words):
        # A first letter is taken from the source only if the model couldn't have written it: Öl isn't from Al.
        if not word.startswith(LOST) or not vocabulary.has_character(source_word[0]):
            return source_word
    return None


def _likeliest_word(word: str, before: str, source_ids: list[int], model: LoadedModel) -> tuple[str, bool]:
    """Choose among the letters that the model lacks, by its score for the word in lower case."""
    vocabulary = model.vocabularies.target
    counts = letter_counts(model.direction.target)
    scores = {}
    spellings = []
    for letter in _possible_letters(word, counts, vocabulary):
        # If the model has the small letter, it must be the capital that it couldn't write.
        is_capital = vocabulary.has_character(letter) or word.isupper() or not any(map(str.isalpha, before))
        completed = word.replace(LOST, _capital(letter, word) if is_capital else letter)
        scores[completed] = -math.inf
        prior = PRIOR_WEIGHT * math.log(counts[letter]) + _longest_piece_with(letter, word, vocabulary)
        for form in dict.fromkeys([letter, anyascii(letter)]):  # The model may know "arzt" better than "ärzt".
            if all(map(vocabulary.has_character, form)):
                spellings.append(_Spelling(completed, word.lower().replace(LOST, form), prior))
    if not spellings:
        return ("" if word == LOST else word.replace(LOST, "\ufffd")), False

    targets = [[*vocabulary.encode(before + spelling.scored_as), END] for spelling in spellings]
    pairs = [(source_ids, target[: model.manifest.max_scored_tokens]) for target in targets]
    for spelling, log_probs in zip(spellings, model.backend.log_probabilities(pairs), strict=True):
        scores[spelling.word] = max(scores[spelling.word], sum(log_probs) + spelling.prior)
    best, *others = sorted(scores, key=lambda completed: scores[completed], reverse=True)
    return best, not others or scores[best] - scores[others[0]] >= SURE_MARGIN


def _possible_letters(word: str, counts: Counter[str], vocabulary: Vocabulary) -> list[str]:
    """Return the target language's letters that the model couldn't have written in this word."""
    lacking = [
        letter
        for letter in counts
        if not (vocabulary.has_character(letter) and vocabulary.has_character(_capital(letter, word)))
    ]
    # A letter with no small form in the vocabulary is scored in its ASCII form, which would flatter a rare letter.
    likely = [
        letter
        for letter in lacking
        if vocabulary.has_character(letter) or counts[letter] >= RARE_SHARE * counts.total()
    ]
    if word == LOST:
        # A lone unknown token is more often a symbol than a letter, unless the letter is a word, as the French à is.
        return [letter for letter in likely if f"▁{letter}" in vocabulary.pieces]
    return likely or lacking


def _capital(letter: str, word: str) -> str:
    """Return a letter's capital, if it has one and the word could have a capital where its letter was lost."""
    may_be_capital = word.startswith(LOST) or word.isupper()
    if may_be_capital and len(letter.upper()) == 1:
        return letter.upper()
    return letter


def _longest_piece_with(letter: str, word: str, vocabulary: Vocabulary) -> int:
    """Return the length of the word's longest piece with this letter. A long piece is evidence for the letter."""
    pieces = [vocabulary.pieces[index] for index in vocabulary.encode(word.lower().replace(LOST, letter))]
    return max((len(piece) for piece in pieces if letter in piece), default=0)
