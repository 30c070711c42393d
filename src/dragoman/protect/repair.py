"""Force a translation to hold what it must, changing only the words that the alignment points to."""

import re

import regex

from dragoman.protect.constraints import Audit, Constraints, is_placeholder
from dragoman.protect.glossary import Term
from dragoman.protect.masking import ANY_PLACEHOLDER
from dragoman.protect.term_finder import capitalize_term, find_occurrences
from dragoman.text import korean
from dragoman.text.alignment import Alignment, AlignmentMatrix
from dragoman.text.determiners import is_determiner
from dragoman.text.edits import Edit, EditedText
from dragoman.text.lines import tidy
from dragoman.text.words import UNSPACED, Range, has_letters, overlaps_any

MIN_SHARE = 0.35  # A word gives way to a span if this share of it is aligned to the span. Otherwise the span is added.
MIN_TERM_SHARE = 0.15  # A word gives way to a glossary's term sooner, as that is never added.
PRONOUN_BYTES = 3  # A word this short may stand for a term that the translation has already named.
SPARE_WORDS = 2  # A term may replace this many more words than it has in the source.
UNSPACED_WORD_LENGTH = 4  # In a script without spaces, each character counts as a word, and this many make a real word.

_CLOSING_MARKS = tuple(".,;:!?)]”»。，！？")
_SENTENCE_ENDS = tuple(".!?。！？")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_PARTICLE = re.compile(rf"\\?{korean.PARTICLES}(?!\w)")  # reST puts a backslash before one.
_ENDS_IN_LONE_PERCENT = re.compile(r"(?<![\d%])%$")
_STOP_AFTER_LETTER = re.compile(r"(?<=[^\W\d])\.")
_ENDS_IN_STOP = re.compile(r"[^\W\d]\. ?$")
_SPACE_BEFORE_MARK = re.compile(rf"(?<={ANY_PLACEHOLDER.pattern}) (?=[.,](?: |$))")  # As in "X1 ."


def force_constraints(translation: str, constraints: Constraints, audit: Audit, alignment: Alignment) -> str:
    """Take the surplus out of a translation, and put what is missing in place of the words that came from it."""
    edits = _Repairer(translation, constraints, audit, alignment).plan_edits()
    edits.sort(key=lambda edit: (edit.start, edit.end))
    text = tidy(EditedText(translation, edits).text)
    return _SPACE_BEFORE_MARK.sub("", text)


class _Repairer:
    """This plans the edits of one translation, and sees that no two of them claim the same word."""

    def __init__(self, translation: str, constraints: Constraints, audit: Audit, alignment: Alignment) -> None:
        self._translation = translation
        self._constraints = constraints
        self._audit = audit
        self._alignment = alignment
        self._words = alignment.target
        self._taken_ranges = [*audit.present, *audit.surplus, Range(0, len(constraints.prefix))]
        # A word is free to be replaced if it is no punctuation, and is in no range that is taken.
        self._is_free = [
            not overlaps_any(word, self._taken_ranges) and translation[word.start].isalnum() for word in self._words
        ]

    def plan_edits(self) -> list[Edit]:
        edits: list[Edit] = []
        surplus = list(self._audit.surplus)
        terms_to_insert: list[Term] = []
        for term in sorted(self._audit.missing):
            shares = self._alignment.shares_from(term.start, term.end)
            char_range = self._take_counterpart(term, shares)
            if char_range:
                edits.append(_replacement(self._translation, char_range, term.translation))
            elif not self._is_glossary_term(term):  # Added beside the sentence's own words, a term would be a stray.
                terms_to_insert.append(term)
            if is_placeholder(term):
                surplus += self._take_stray_digits(shares)
        edits += [_removal(self._translation, char_range) for char_range in surplus]
        edits += self._insertions(terms_to_insert)
        return edits

    def _take_counterpart(self, term: Term, shares: AlignmentMatrix) -> Range | None:
        """Claim the words that the model wrote for a term, if the alignment is sure enough of any."""
        run = self._alignment.counterpart(term.start, term.end, self._is_free)
        min_share = MIN_SHARE
        if self._is_glossary_term(term):
            run = self._term_counterpart(term)
            min_share = MIN_TERM_SHARE
        if not run or shares[run].max() < min_share:
            return None
        first_letter = self._translation[self._words[run[0]].start]
        if len(run) > _max_replaced_words(term, self._constraints.source, first_letter):
            likeliest = max(run, key=shares.__getitem__)
            run = range(likeliest, likeliest + 1)
        for index in run:
            self._is_free[index] = False
        char_range = Range(self._words[run[0]].start, self._words[run[-1]].end)
        self._taken_ranges.append(char_range)
        return char_range

    def _is_glossary_term(self, term: Term) -> bool:
        return any((term.start, term.end) == (listed.start, listed.end) for listed in self._constraints.terms)

    def _term_counterpart(self, term: Term) -> range:
        """Return the run of words that a glossary's term may replace. Their determiner stays, to be made to agree."""
        is_free = list(self._is_free)
        is_present = any(find_occurrences(term.translation, self._translation, self._constraints.language))
        for index, word in enumerate(self._words):
            text = self._translation[word.start : word.end]
            may_be_pronoun = is_present and len(text.encode()) <= PRONOUN_BYTES
            if may_be_pronoun or text.isdigit() or is_determiner(text, self._constraints.language):
                is_free[index] = False
        return self._alignment.counterpart(term.start, term.end, is_free)

    def _take_stray_digits(self, shares: AlignmentMatrix) -> list[Range]:
        """Claim the numbers that come from a placeholder, and not from the source. A model may write X1 as 1."""
        digit_ranges: list[Range] = []
        for index, word in enumerate(self._words):
            text = self._translation[word.start : word.end]
            is_stray_number = text.isdigit() and text not in self._constraints.source
            if is_stray_number and self._is_free[index] and shares[index] >= MIN_SHARE / 2:
                self._is_free[index] = False
                digit_ranges.append(word)
        return digit_ranges

    def _insertions(self, terms: list[Term]) -> list[Edit]:
        """Put each term between the words that come from before it and the words from after it."""
        # Cut number n lies before word n, and the last one at the end.
        positions = [word.start for word in self._words] + [len(self._translation)]
        cuts = [cut for cut, position in enumerate(positions) if self._can_insert_at(position)]
        if not cuts:
            cuts = [len(self._words)]
        edits: list[Edit] = []
        for term in terms:
            position = positions[self._alignment.best_cut(term.start, cuts)]
            if self._belongs_after_stop(term, position):
                edits.append(self._insertion_after_stop(term, position))
            else:
                edits.append(_insertion(self._translation, position, term.translation))
        return edits

    def _belongs_after_stop(self, term: Term, position: int) -> bool:
        """Tell whether there is a stop at a position, and the term follows one in the source, as in "c. 29" it does."""
        if not _STOP_AFTER_LETTER.match(self._translation, position):
            return False
        return bool(_ENDS_IN_STOP.search(self._constraints.source[: term.start]))

    def _insertion_after_stop(self, term: Term, position: int) -> Edit:
        """Insert a term after an abbreviation's stop. If that was the last mark, the source's own full stop follows."""
        after_stop = position + 1
        text = term.translation
        if after_stop == len(self._translation) and self._constraints.source[term.end :] == ".":
            text += "."
        return _insertion(self._translation, after_stop, text)

    def _can_insert_at(self, position: int) -> bool:
        if position < len(self._constraints.prefix) or overlaps_any(Range(position, position), self._taken_ranges):
            return False
        return _is_between_words(self._translation, position)


def _max_replaced_words(term: Term, source: str, first_letter: str) -> int:
    """Return how many words a term may replace. A model that is lost can draw a whole sentence from one word."""
    is_number = any(map(str.isdigit, term.translation[:3]))  # A sign and a currency may come first.
    word_count = 1
    if not (is_placeholder(term) or is_number):
        word_count = len(source[term.start : term.end].split()) + SPARE_WORDS
    if _UNSPACED.match(first_letter):
        return UNSPACED_WORD_LENGTH * word_count
    return word_count


def _is_between_words(text: str, at: int) -> bool:
    """Tell whether a word could go here: not inside "don't" or "1.5", nor after the sentence's full stop."""
    before = text[at - 1 : at]
    after = text[at : at + 1]
    if not after:
        return before not in _SENTENCE_ENDS
    if at == 0 or before == " " or _UNSPACED.match(after):
        return True
    return after in _CLOSING_MARKS and not text[at + 1 : at + 2].isalnum()


def _insertion(translation: str, at: int, term: str) -> Edit:
    """Insert a term with the spaces that its neighbours need. A double space is tidied away later."""
    before = translation[at - 1 : at]
    after = translation[at : at + 1]
    joins_before = _UNSPACED.match(before) and not after.isascii()
    joins_after = after in _CLOSING_MARKS or (_UNSPACED.match(after) and _UNSPACED.match(term[-1]))
    if not joins_before:
        term = " " + term
    if not joins_after:
        term += " "
    return Edit(at, at, term)


def _removal(translation: str, char_range: Range) -> Edit:
    """Remove a word, with the space before it if a full stop or the like comes next. No two words are joined."""
    start, end = char_range
    particle = _PARTICLE.match(translation, end)
    if particle:
        end = particle.end()
    if _ENDS_IN_LONE_PERCENT.search(translation[:start]):  # Left behind, it could begin a variable.
        start -= 1
    before = translation[start - 1 : start]
    after = translation[end : end + 1]
    if before == " " and after in _CLOSING_MARKS:
        return Edit(start - 1, end, "")
    if before.strip() and after.isalnum():
        return Edit(start, end, " ")
    return Edit(start, end, "")


def _replacement(translation: str, char_range: Range, term: str) -> Edit:
    """Put a term in place of some words. It keeps the capital that begins a sentence, and a Korean particle."""
    old_text = translation[char_range.start : char_range.end]
    if old_text[0].isupper() and not has_letters(translation[: char_range.start]):
        term = capitalize_term(term)
    particle = korean.particle_form(korean.particle_of(old_text), term)
    return Edit(char_range.start, char_range.end, term + particle)
