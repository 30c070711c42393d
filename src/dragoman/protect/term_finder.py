"""Find listed terms in a text, as whole words and in their regular inflections."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, repeat
from operator import attrgetter
from typing import NamedTuple

import regex

from dragoman.text import korean
from dragoman.text.inflection import has_stemmer, is_form_of, stem
from dragoman.text.languages import base_language
from dragoman.text.noun_plurals import plural_forms
from dragoman.text.words import UNSPACED, WORD, Range, find_words, first_letter_index

# In a script without spaces, a word may start or end anywhere. A Korean one may end before its particle.
_SPACED_LETTER = rf"[\w--[{UNSPACED}]]"
_WORD_START = regex.compile(rf"(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER})", regex.VERSION1)
_WORD_END = regex.compile(rf"(?<!{_SPACED_LETTER})|(?:{korean.PARTICLES})?(?!{_SPACED_LETTER})", regex.VERSION1)


class Occurrence(NamedTuple):
    """An occurrence is a character range of a text, with the listed term that it is a form of."""

    start: int
    end: int
    term: str


class TermFinder:
    """This finds any of a list of terms, in a time that doesn't grow with the list.

    A term that is listed in lower case matches in any case. Any other term matches as listed, or in a sentence that is
    all in capitals.
    """

    def __init__(self, terms: Iterable[str], language: str) -> None:
        self._language = language
        self._terms = {straighten(term): term for term in terms}
        self._terms_in_capitals = {spelling.upper(): term for spelling, term in self._terms.items()}

        # A search tries only the lengths of the terms that begin with the character at hand.
        lengths: dict[str, set[int]] = defaultdict(set)
        for spelling in self._terms:
            lengths[spelling[0].lower()].add(len(spelling))
        self._lengths_by_initial = {initial: sorted(lengths[initial], reverse=True) for initial in lengths}

        self._spellings_by_stems: dict[str, list[str]] = defaultdict(list)
        if has_stemmer(language):
            for spelling in self._terms:
                stems = " ".join(stem(word, language) for word in WORD.findall(spelling))
                self._spellings_by_stems[stems].append(spelling)
        self._max_words = max((stems.count(" ") + 1 for stems in self._spellings_by_stems), default=0)

    def find(self, sentence: str, is_wanted: Callable[[Occurrence], bool] | None = None) -> list[Occurrence]:
        """Find the terms that are whole words of a tidy sentence, from the left, preferring the longest term."""
        if not self._terms:
            return []
        sentence = straighten(sentence)
        word_ranges = find_words(sentence)
        stems: list[str] = []
        if self._spellings_by_stems:
            stems = [stem(sentence[start:end], self._language) for start, end in word_ranges]

        occurrences: list[Occurrence] = []
        for index, char_range in enumerate(word_ranges):
            if occurrences and char_range.start < occurrences[-1].end:
                continue
            ahead = slice(index, index + self._max_words)
            candidates = list(self._find_as_listed(sentence, char_range.start))
            candidates += self._find_inflected(sentence, word_ranges[ahead], stems[ahead])
            candidates = list(filter(is_wanted, candidates))
            if candidates:
                occurrences.append(max(candidates, key=attrgetter("end")))
        return occurrences

    def _find_as_listed(self, sentence: str, start: int) -> Iterator[Occurrence]:
        """Find the terms that begin here, and are spelled as they are listed."""
        for length in self._lengths_by_initial.get(sentence[start].lower(), ()):
            end = start + length
            if end > len(sentence):
                continue
            term = self._term_spelled(sentence[start:end], sentence)
            if term and _WORD_END.match(sentence, end):
                yield Occurrence(start, end, term)

    def _term_spelled(self, text: str, sentence: str) -> str | None:
        term = self._terms.get(text) or self._terms.get(text.lower())
        if not term and sentence.isupper():
            return self._terms_in_capitals.get(text)
        return term

    def _find_inflected(self, sentence: str, word_ranges: list[Range], stems: list[str]) -> Iterator[Occurrence]:
        """Find the terms that occur inflected at the first of these words, by trying one word, then two, and so on."""
        for last_word, leading_stems in enumerate(accumulate(stems, "{} {}".format)):
            for spelling in self._spellings_by_stems.get(leading_stems, ()):
                start = word_ranges[0].start
                end = word_ranges[last_word].end
                text = sentence[start:end]
                is_name = spelling.islower() and start > 0 and text.istitle()  # As in Bill Gates.
                listed_form = spelling.lower() if sentence.isupper() else spelling
                if not is_name and self._is_inflection(text, listed_form):
                    yield Occurrence(start, end, self._terms[spelling])

    def _is_inflection(self, text: str, term: str) -> bool:
        """Tell whether a text is a term with other endings. In English only -s counts: "stored" is no noun."""
        if term.islower():
            text = text.lower()
        word_pairs = zip(WORD.findall(text), WORD.findall(term), strict=False)
        if base_language(self._language) == "en":
            return all(word == listed or _is_english_plural(word, listed) for word, listed in word_pairs)
        return all(is_form_of(word, listed, self._language) for word, listed in word_pairs)


def straighten(text: str) -> str:
    """Write each apostrophe in one way, keeping the text's length."""
    return text.replace("’", "'")


def _is_english_plural(word: str, singular: str) -> bool:
    if len(singular) <= 2 and not singular.isupper():  # "its" is no plural of "it", but "PCs" is one of "PC".
        return False
    return word in (f"{singular}s", f"{singular}es", f"{singular[:-1]}ies")


def find_occurrences(term: str, text: str, language: str = "und") -> Iterator[Range]:
    """Find where a translation has a term as whole words, first as it is listed and then inflected.

    At the start of the text it may have a capital.
    """
    term = straighten(term)
    text = straighten(text)
    first = first_letter_index(text)
    if capitalize_term(term) != term and text[first : first + 1].lower() == term[0]:
        text = text[:first] + term[0] + text[first + 1 :]

    exact_starts: set[int] = set()
    for form in dict.fromkeys([term, *plural_forms(term, language)]):
        for char_range in _exact_occurrences(form, text):
            exact_starts.add(char_range.start)
            yield char_range
    if has_stemmer(language):
        for char_range in _inflected_occurrences(term, text, language):
            if char_range.start not in exact_starts:
                yield char_range


def _exact_occurrences(term: str, text: str) -> Iterator[Range]:
    start = text.find(term)
    while start >= 0:
        end = start + len(term)
        if _WORD_START.match(text, start) and _WORD_END.match(text, end):
            yield Range(start, end)
            start = text.find(term, end)
        else:
            start = text.find(term, start + 1)


def _inflected_occurrences(term: str, text: str, language: str) -> Iterator[Range]:
    listed_words = WORD.findall(term)
    word_ranges = find_words(text)
    for index in range(len(word_ranges) - len(listed_words) + 1):
        run = word_ranges[index : index + len(listed_words)]
        run_words = [text[start:end] for start, end in run]
        if run_words != listed_words and all(map(_is_target_form, run_words, listed_words, repeat(language))):
            yield Range(run[0].start, run[-1].end)


def _is_target_form(word: str, listed_word: str, language: str) -> bool:
    """Tell whether a word may stand for a listed one. What is listed in the plural, as "honoraires" is, stays so."""
    return listed_word != f"{word}s" and is_form_of(word, listed_word, language)


def capitalize_term(term: str) -> str:
    """Return a term as it is written at the start of a sentence. A spelling such as iPhone stays."""
    first_word = term.split()[0]
    if not first_word.islower():
        return term
    return term[0].upper() + term[1:]
