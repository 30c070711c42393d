"""A glossary says how terms must be translated, how they may be, and how they mustn't."""

import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import regex

from dragoman.errors import DragomanError
from dragoman.protect.masking import ANY_PLACEHOLDER, mask
from dragoman.protect.term_finder import Occurrence, TermFinder, find_occurrences, straighten
from dragoman.protect.term_status import KNOWN_STATUSES, TermStatus, parse_status
from dragoman.text.edits import Edit
from dragoman.text.languages import base_language
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.noun_plurals import plural_forms
from dragoman.text.words import Range, find_words, overlaps_any, tidy_words
from dragoman.warnings import TranslationWarning, WarningKind

MAX_TERMS = 1_000_000
MAX_TERM_CHARACTERS = 200
ANY_SOURCE = ""  # This stands for the term of a word that is forbidden whatever the source says.

GlossaryEntries = Mapping[str, str | Mapping[str, str]]
"""Each term has its preferred translation, or a status for each of its translations."""

# This matches where an English verb must follow, as after "you can" and "please".
_MODAL = "(?:can|cannot|can't|could|may|must|should|will)(?: not)?"
_VERB_START = regex.compile(rf"(?i)(?<=\b(?:(?:you|we|they|I|it) {_MODAL}|we|they|I|please|do not|don't) )")


class Term(NamedTuple):
    """A term is a character range of a sentence, with the translation that it must get."""

    start: int
    end: int
    translation: str


class Glossary:
    """A glossary finds its terms in a source, and checks a translation against them.

    A term's preferred translation is forced, unless one of its admitted translations is there. A term that has only
    admitted translations is checked, but never forced.
    """

    def __init__(self, entries: GlossaryEntries, language: str = "und") -> None:
        if len(entries) > MAX_TERMS:
            raise DragomanError(f"The glossary has {len(entries):,} terms, and {MAX_TERMS:,} are allowed. Divide it.")
        self._language = language
        self._preferred: dict[str, str] = {}
        self._admitted: dict[str, list[str]] = defaultdict(list)
        self._forbidden: dict[str, list[str]] = defaultdict(list)
        for term, translations in entries.items():
            for translation, status in _read_entry(term, translations).items():
                self._add(straighten(tidy_source(term)), tidy(translation), status)

        self._always_forbidden = self._forbidden.pop(ANY_SOURCE, [])
        self._always_forbidden_checksum = zlib.crc32("\n".join(sorted(self._always_forbidden)).encode())
        self._always_forbidden_finders: dict[str, TermFinder] = {}  # By the language of the translation.
        self._term_finder = TermFinder([*self._preferred, *self._admitted], language)
        # These are found apart, so that a long term with only a forbidden word doesn't hide a short one within it.
        self._restricted_term_finder = TermFinder(self._forbidden, language)

    def find(self, sentence: str) -> list[Term]:
        """Find the terms of a tidy sentence that have a preferred translation."""
        occurrences = self._find_terms(sentence)
        return [Term(start, end, self._preferred[term]) for start, end, term in occurrences if term in self._preferred]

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

    def admitted_for(self, term: Term, sentence: str) -> list[str]:
        """Return the translations that may take the place of the preferred one, for a term that `find` gave."""
        if not self._admitted:
            return []
        return self._admitted.get(self._listed_form(term, sentence), [])

    def is_plural(self, term: Term, sentence: str) -> bool:
        """Tell whether a term that `find` gave stands in the plural, and is one that gets translated."""
        listed = self._listed_form(term, sentence)
        written = straighten(sentence[term.start : term.end]).lower()
        if listed.lower() in (written, term.translation.lower()):
            return False
        plurals = plural_forms(listed, self._language)
        return base_language(self._language) == "en" or written in map(str.lower, plurals)

    def check(self, source: str, translation: str, language: str) -> list[TranslationWarning]:
        """Warn of the terms that a finished translation into `language` lacks, and of the forbidden words in it."""
        sentence = _without_spans(source)
        missing = self.missing_terms(sentence, tidy(translation), language)
        forbidden = self.forbidden_words(sentence, _without_spans(translation), language)
        warnings = []
        if missing:
            warnings.append(TranslationWarning(WarningKind.TERM_MISSING, *missing))
        if forbidden:
            warnings.append(TranslationWarning(WarningKind.TERM_FORBIDDEN, *forbidden))
        return warnings

    def missing_terms(self, sentence: str, translation: str, language: str) -> list[str]:
        """Return the translation of each term of a tidy sentence for which a translation has no accepted wording."""
        missing = []
        for term in dict.fromkeys(occurrence.term for occurrence in self._find_terms(sentence)):
            accepted = self._accepted(term)
            is_present = any(any(find_occurrences(text, translation, language)) for text in accepted)
            if not is_present and not _word_finder(accepted, language).find(translation):  # It may be in capitals.
                missing.append(accepted[0])
        return missing

    def forbidden_words(self, sentence: str, translation: str, language: str) -> list[str]:
        """Return the forbidden words of a tidy sentence's translation, as they stand there."""
        if not self._forbidden and not self._always_forbidden:
            return []
        occurrences = self._always_forbidden_finder(language).find(translation)
        occurrences += _word_finder(self._forbidden_for(sentence), language).find(translation)
        if not occurrences:
            return []

        accepted_ranges: list[Range] = []
        for occurrence in self._find_terms(sentence):
            for text in self._accepted(occurrence.term):
                accepted_ranges += self._accepted_ranges(text, translation, occurrences, language)
        ranges = {Range(occurrence.start, occurrence.end) for occurrence in occurrences}
        ranges = {char_range for char_range in ranges if not overlaps_any(char_range, accepted_ranges)}
        return [translation[start:end] for start, end in sorted(ranges)]

    def rules_for(self, source: str) -> list[str]:
        """Return texts that change whenever the glossary's rules for a source do. A preferred term is just itself."""
        sentence = _without_spans(source)
        rules = []
        for occurrence in self._find_terms(sentence):
            if occurrence.term in self._preferred:
                rules.append(self._preferred[occurrence.term])
            rules += [f"{text}\t{TermStatus.ADMITTED}" for text in sorted(self._admitted.get(occurrence.term, []))]
        rules += [f"{text}\t{TermStatus.FORBIDDEN}" for text in sorted(self._forbidden_for(sentence))]
        if self._always_forbidden:
            rules.append(f"{self._always_forbidden_checksum}\t{TermStatus.FORBIDDEN}")
        return rules

    def _add(self, term: str, translation: str, status: TermStatus) -> None:
        if status is TermStatus.PREFERRED:
            self._preferred[term] = translation
        elif status is TermStatus.ADMITTED:
            self._admitted[term].append(translation)
        else:
            self._forbidden[term].append(translation)

    def _find_terms(self, sentence: str) -> list[Occurrence]:
        return self._term_finder.find(sentence, partial(self._may_be_term, sentence=straighten(sentence)))

    def _listed_form(self, term: Term, sentence: str) -> str:
        return next(occurrence.term for occurrence in self._find_terms(sentence) if occurrence.start == term.start)

    def _may_be_term(self, occurrence: Occurrence, sentence: str) -> bool:
        """Rule out an English verb, as in "you can store it", that would be given a German noun or a name."""
        if base_language(self._language) != "en" or not self._accepted(occurrence.term)[0][0].isupper():
            return True
        text = sentence[occurrence.start : occurrence.end]
        return not (text.islower() and text.isalpha() and _VERB_START.match(sentence, occurrence.start))

    def _accepted(self, term: str) -> list[str]:
        """Return a term's preferred translation, if it has one, and then its admitted ones."""
        admitted = self._admitted.get(term, [])
        if term in self._preferred:
            return [self._preferred[term], *admitted]
        return admitted

    @staticmethod
    def _accepted_ranges(text: str, translation: str, forbidden: list[Occurrence], language: str) -> Iterator[Range]:
        """Find where a translation has an accepted text, except in a form that is listed as forbidden."""
        forbidden_forms = {occurrence.term for occurrence in forbidden} - {text}
        for char_range in find_occurrences(text, translation, language):
            if translation[char_range.start : char_range.end] not in forbidden_forms:
                yield char_range

    def _forbidden_for(self, sentence: str) -> list[str]:
        """Return the words that are forbidden as translations of a sentence's terms."""
        words = []
        for occurrence in self._restricted_term_finder.find(sentence):
            words += self._forbidden[occurrence.term]
        return words

    def _always_forbidden_finder(self, language: str) -> TermFinder:
        if language not in self._always_forbidden_finders:
            self._always_forbidden_finders[language] = _word_finder(self._always_forbidden, language)
        return self._always_forbidden_finders[language]


def _word_finder(words: list[str], language: str) -> TermFinder:
    """Return a finder for words of a translation. It is given their plurals, as a stemmer misses some."""
    forms = list(words)
    for word in words:
        forms += plural_forms(word, language)
    return TermFinder(forms, language)


def _without_spans(text: str) -> str:
    return tidy_source(mask(text).text)


def _read_entry(term: str, translations: str | Mapping[str, str]) -> dict[str, TermStatus]:
    """Return the status of each of a term's translations, or refuse the entry."""
    if isinstance(translations, str):
        translations = {translations: TermStatus.PREFERRED}
    if not isinstance(term, str) or not isinstance(translations, Mapping):
        raise DragomanError(
            f"The glossary's entry for {term!r} is unusable. Give a term its translation, or a dictionary of "
            'translations and their statuses, such as {"Karre": "forbidden"}.'
        )
    statuses = {translation: _read_status(term, word) for translation, word in translations.items()}
    for translation, status in statuses.items():
        _check_side(translation, term)
        if term != ANY_SOURCE or status is not TermStatus.FORBIDDEN:
            _check_side(term, term)
    if list(statuses.values()).count(TermStatus.PREFERRED) > 1:
        raise DragomanError(f"The glossary gives {term!r} two preferred translations. Make one of them admitted.")
    return statuses


def _read_status(term: str, word: str) -> TermStatus:
    if isinstance(word, TermStatus):
        return word
    status = parse_status(str(word))
    if status is None:
        raise DragomanError(f"The glossary's entry for {term!r} has the unknown status {word!r}. {KNOWN_STATUSES}")
    return status


def _check_side(text: str, term: str) -> None:
    if not 0 < len(text.strip()) <= MAX_TERM_CHARACTERS or ANY_PLACEHOLDER.search(text):
        raise DragomanError(
            f"The glossary's entry for {term[:40]!r} is unusable. Give each side 1 to "
            f"{MAX_TERM_CHARACTERS} characters of text."
        )
