"""Terms that must be translated in one way."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, repeat
from operator import attrgetter
from typing import NamedTuple

import regex

from dragoman.errors import DragomanError
from dragoman.protect.masking import ANY_PLACEHOLDER
from dragoman.text import korean
from dragoman.text.edits import Edit
from dragoman.text.inflection import has_stemmer, is_form_of, stem
from dragoman.text.languages import base_language
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.words import UNSPACED, WORD, Range, find_words, first_letter_index, tidy_words

MAX_TERMS = 1_000_000
MAX_TERM_CHARACTERS = 200

# In a script without spaces, a word may start or end anywhere. A Korean one may end before its particle.
_SPACED_LETTER = rf"[\w--[{UNSPACED}]]"
_WORD_START = regex.compile(rf"(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER})", regex.VERSION1)
_WORD_END = regex.compile(rf"(?<!{_SPACED_LETTER})|(?:{korean.PARTICLES})?(?!{_SPACED_LETTER})", regex.VERSION1)
# This matches where an English verb must follow, as after "you can" and "please".
_MODAL = "(?:can|cannot|can't|could|may|must|should|will)(?: not)?"
_VERB_START = regex.compile(rf"(?i)(?<=\b(?:(?:you|we|they|I|it) {_MODAL}|we|they|I|please|do not|don't) )")


class Term(NamedTuple):
    """A term is a character range of a sentence, with the translation that it must get."""

    start: int
    end: int
    translation: str


class Glossary:
    """A glossary finds its terms in text.

    A term that is listed in lower case matches in any case. Any other term matches as listed, or in a sentence that is
    all in capitals.
    """

    def __init__(self, terms: Mapping[str, str], language: str = "und") -> None:
        if len(terms) > MAX_TERMS:
            raise DragomanError(f"The glossary has {len(terms):,} terms, and {MAX_TERMS:,} are allowed. Divide it.")
        self._language = language
        self._translations: dict[str, str] = {}
        for source, target in terms.items():
            _check_entry(source, target)
            self._translations[tidy_source(source).replace("’", "'")] = tidy(target)
        self._translations_in_capitals = {term.upper(): target for term, target in self._translations.items()}

        # A search tries only the lengths of the terms that begin with the character at hand.
        lengths: dict[str, set[int]] = defaultdict(set)
        for term in self._translations:
            lengths[term[0].lower()].add(len(term))
        self._lengths_by_initial = {initial: sorted(lengths[initial], reverse=True) for initial in lengths}

        self._terms_by_stems: dict[str, list[str]] = defaultdict(list)
        if has_stemmer(language):
            for term in self._translations:
                stems = " ".join(stem(word, language) for word in WORD.findall(term))
                self._terms_by_stems[stems].append(term)
        self._max_words = max((stems.count(" ") + 1 for stems in self._terms_by_stems), default=0)

    def find(self, sentence: str) -> list[Term]:
        """Find the terms that are whole words of a tidy sentence, from the left, preferring the longest term."""
        sentence = sentence.replace("’", "'")
        word_ranges = find_words(sentence)
        stems: list[str] = []
        if self._terms_by_stems:
            stems = [stem(sentence[start:end], self._language) for start, end in word_ranges]

        terms: list[Term] = []
        for index, char_range in enumerate(word_ranges):
            if terms and char_range.start < terms[-1].end:
                continue
            ahead = slice(index, index + self._max_words)
            candidates = list(self._find_as_listed(sentence, char_range.start))
            candidates += self._find_inflected(sentence, word_ranges[ahead], stems[ahead])
            candidates = [term for term in candidates if not self._is_noun_for_verb(term, sentence)]
            if candidates:
                terms.append(max(candidates, key=attrgetter("end")))
        return terms

    def find_as_typed(self, text: str) -> Iterator[Edit]:
        """Find the terms of a text that may have any spacing and any normal form. No term runs over a line end."""
        word_ranges = find_words(text)
        tidy_text, tidy_ranges = tidy_words(text, word_ranges)
        for term in self.find(tidy_text):
            first_word = bisect_left(tidy_ranges, term.start, key=attrgetter("start"))
            last_word = bisect_left(tidy_ranges, term.end, key=attrgetter("start")) - 1
            start = word_ranges[first_word].start
            end = word_ranges[last_word].end
            if term.end != tidy_ranges[last_word].end:  # It ends within a word, before a Korean particle.
                end = word_ranges[last_word].start + term.end - tidy_ranges[last_word].start
            if "\n" not in text[start:end]:
                yield Edit(start, end, term.translation)

    def _find_as_listed(self, sentence: str, start: int) -> Iterator[Term]:
        """Find the terms that begin here, and are spelled as the glossary has them."""
        for length in self._lengths_by_initial.get(sentence[start].lower(), ()):
            end = start + length
            if end > len(sentence):
                continue
            translation = self._translation_of(sentence[start:end], sentence)
            if translation and _WORD_END.match(sentence, end):
                yield Term(start, end, translation)

    def _translation_of(self, text: str, sentence: str) -> str | None:
        translation = self._translations.get(text) or self._translations.get(text.lower())
        if not translation and sentence.isupper():
            return self._translations_in_capitals.get(text)
        return translation

    def _find_inflected(self, sentence: str, word_ranges: list[Range], stems: list[str]) -> Iterator[Term]:
        """Find the terms that occur inflected at the first of these words, by trying one word, then two, and so on."""
        for last_word, leading_stems in enumerate(accumulate(stems, "{} {}".format)):
            for term in self._terms_by_stems.get(leading_stems, ()):
                start = word_ranges[0].start
                end = word_ranges[last_word].end
                text = sentence[start:end]
                is_name = term.islower() and start > 0 and text.istitle()  # As in Bill Gates.
                listed_form = term.lower() if sentence.isupper() else term
                if not is_name and self._is_inflection(text, listed_form):
                    yield Term(start, end, self._translations[term])

    def _is_inflection(self, text: str, term: str) -> bool:
        """Tell whether a text is a term with other endings. In English only -s counts: "stored" is no noun."""
        if term.islower():
            text = text.lower()
        word_pairs = zip(WORD.findall(text), WORD.findall(term), strict=False)
        if base_language(self._language) == "en":
            return all(word == listed or _is_english_plural(word, listed) for word, listed in word_pairs)
        return all(is_form_of(word, listed, self._language) for word, listed in word_pairs)

    def _is_noun_for_verb(self, term: Term, sentence: str) -> bool:
        """Tell whether an English verb, as in "you can store it", would be given a German noun or a name."""
        if base_language(self._language) != "en" or not term.translation[0].isupper():
            return False
        text = sentence[term.start : term.end]
        return text.islower() and text.isalpha() and bool(_VERB_START.match(sentence, term.start))


def _check_entry(source: str, target: str) -> None:
    for side in (source, target):
        if not 0 < len(side.strip()) <= MAX_TERM_CHARACTERS or ANY_PLACEHOLDER.search(side):
            raise DragomanError(
                f"The glossary's entry for {source[:40]!r} is unusable. Give each side 1 to "
                f"{MAX_TERM_CHARACTERS} characters of text."
            )


def _is_english_plural(word: str, singular: str) -> bool:
    if len(singular) <= 2 and not singular.isupper():  # "its" is no plural of "it", but "PCs" is one of "PC".
        return False
    return word in (f"{singular}s", f"{singular}es", f"{singular[:-1]}ies")


def find_occurrences(term: str, text: str, language: str = "und") -> Iterator[Range]:
    """Find where a translation has a term as whole words, first as it is listed and then inflected.

    At the start of the text it may have a capital.
    """
    first = first_letter_index(text)
    if capitalize_term(term) != term and text[first : first + 1].lower() == term[0]:
        text = text[:first] + term[0] + text[first + 1 :]

    exact_starts: set[int] = set()
    for char_range in _exact_occurrences(term, text):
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
        if run_words != listed_words and all(map(is_form_of, run_words, listed_words, repeat(language))):
            yield Range(run[0].start, run[-1].end)


def capitalize_term(term: str) -> str:
    """Return a term as it is written at the start of a sentence. A spelling such as iPhone stays."""
    first_word = term.split()[0]
    if not first_word.islower():
        return term
    return term[0].upper() + term[1:]
