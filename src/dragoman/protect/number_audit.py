"""Check that a translation keeps each number's value, sign and currency, and say how to put it right.

A number is kept if the translation has it in any form that a translator might choose: "zwei" for "2", "15 Uhr" for
"3 pm", "150만" for "1.5 million". Only what is wrong is changed.

Throughout, `original` is a number of the source, and `written` is a number of the translation.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

import regex
from babel.numbers import format_compact_decimal

from dragoman.protect.constraints import Constraints
from dragoman.protect.currencies import currency_edits, gains_currency, loses_currency
from dragoman.protect.glossary import Term
from dragoman.protect.number_words import MAX_SPELLED, has_minus_word, named_months, names_scale, spells_number
from dragoman.protect.numbers import (
    CONTEXT,
    SPACES,
    Number,
    PassageInLanguage,
    find_numbers,
    is_numeric,
    may_be_misread,
    written_in,
)
from dragoman.protect.times import equivalent_digits, is_in_morning, uses_twelve_hour_clock, without_padding
from dragoman.protect.units import changes_unit, is_conversion, loses_percent
from dragoman.text.edits import Edit
from dragoman.text.locales import number_format, spellings
from dragoman.text.words import Range, overlaps_any

MAX_NUMBERS = 200  # The most numbers that are compared in a sentence. Only a looping translation has more.
MAX_ASSUMED_SPELLED = 12  # In a language whose words aren't known, a number up to this may be taken to be in words.

_PLAIN_SPACES = str.maketrans(SPACES, " " * len(SPACES))
_DIGITS = re.compile(r"\d+")
_CURRENCY_SIGN = regex.compile(r"\p{Sc}")
_ANY_NEGATIVE = re.compile("[-–−]|minus|below|negativ", re.IGNORECASE)
_COUNTING_ONE = regex.compile(r"(?<![-–/]|\p{Lu}\p{L}*\.? ?)1[ -]?[\p{Ll}\p{Lo}%]")  # "1 dog", but not "December 1".
# What belongs to a missing number, before it and after it. Each pattern can match nothing.
_NEGATIVE_PREFIX = regex.compile(r"[–−-]?\p{Sc}?$")
_POSITIVE_PREFIX = regex.compile(r"\p{Sc}?$|\p{Lu}{1,9}-?$")
_SUFFIX = regex.compile(rf"[{SPACES}]?%|[{SPACES}]?\p{{Sc}}(?!\d)|")


class Slip(NamedTuple):
    """A slip is a number that a translation has in place of the source's."""

    original: str
    written: str
    is_conversion: bool = False  # It is right, in another unit. A person may convert units, but a model may not.


@dataclass
class NumberAudit:
    """What is wrong with the numbers of a translation."""

    edits: list[Edit] = field(default_factory=list)  # The corrections, in order.
    forced: list[str] = field(default_factory=list)  # Numbers that were wrong, and not just in their separators.
    missing: list[Term] = field(default_factory=list)  # Lost numbers, which need the word alignment to insert.
    added: list[str] = field(default_factory=list)  # Numbers of the translation that the source doesn't have.
    doubted: list[str] = field(default_factory=list)  # Numbers whose unit or sense may have changed, uncorrected.
    slips: list[Slip] = field(default_factory=list)  # The corrected numbers whose value was wrong.


def audit_numbers(translation: str, constraints: Constraints, source: str, target: str) -> NumberAudit:
    """Compare the numbers of a translation with its source's. `source` and `target` are the two languages."""
    return _Auditor(translation, constraints, source, target).run()


def separate_numbers(translation: str, numbers: Sequence[str]) -> str:
    """Put a comma between a number that was put in and a number beside it, which a space alone would join: 18 110."""
    for number in map(re.escape, numbers):
        space_before = rf"(?<=\d) (?=\d)(?={number})"
        space_after = rf"(?<={number})(?<=\d) (?=\d)"
        translation = re.sub(f"{space_before}|{space_after}", ", ", translation)
    return translation


class _Auditor:
    """This pairs the numbers of the two sides, the surest pairs first, and corrects each pair as it goes."""

    def __init__(self, translation: str, constraints: Constraints, source: str, target: str) -> None:
        self._source = PassageInLanguage(constraints.source, source)
        self._target = PassageInLanguage(translation, target)
        self._prefix_length = len(constraints.prefix)
        self._audit = NumberAudit()
        # A long number is a placeholder, which has been checked. Its sign and currency have not.
        self._masked_numbers = {
            placeholder: span.text for placeholder, span in constraints.placeholders() if is_numeric(span.text)
        }
        source_terms = [Range(term.start, term.end) for term in constraints.terms]
        target_terms = constraints.audit(translation).present if constraints.terms else []
        self._unpaired_originals = self._find_numbers(self._source, source_terms)
        self._all_written = self._find_numbers(self._target, target_terms)
        self._unpaired_written = list(self._all_written)

    def _find_numbers(self, passage: PassageInLanguage, terms: Sequence[Range]) -> list[Number]:
        """Return the numbers of one side, except numbers within a glossary's terms."""
        numbers = find_numbers(passage.text, passage.language, placeholders="".join(self._masked_numbers))
        return [
            number
            for number in numbers[:MAX_NUMBERS]
            if number.text in self._masked_numbers or not overlaps_any(Range(number.start, number.end), terms)
        ]

    def run(self) -> NumberAudit:
        for original, written in self._take_pairs(self._is_as_expected_with_scale):
            self._correct(original, written)
        for original, written in self._take_pairs(_is_rescaled):
            self._correct(original, written, keeps_digits=True)
        for is_pair in (self._is_as_expected, _has_same_digits, _has_same_value):
            for original, written in self._take_pairs(is_pair):
                self._correct(original, written)
                if _has_moved_point(original, written):
                    self._audit.slips.append(Slip(original.text, written.text))

        self._unpaired_originals = [number for number in self._unpaired_originals if not self._take_paraphrase(number)]
        self._unpaired_written = [number for number in self._unpaired_written if not self._spells(self._source, number)]
        self._force_remaining_pairs()
        self._report_unpaired()
        self._audit.edits = sorted(edit for edit in self._audit.edits if edit.start >= self._prefix_length)
        return self._audit

    def _take_pairs(self, is_pair: Callable[[Number, Number], bool]) -> Iterator[tuple[Number, Number]]:
        """Yield each unpaired original with the first unpaired written number that matches it, and pair them."""
        for original in list(self._unpaired_originals):
            for written in self._unpaired_written:
                if is_pair(original, written):
                    self._unpaired_originals.remove(original)
                    self._unpaired_written.remove(written)
                    yield original, written
                    break

    def _force_remaining_pairs(self) -> None:
        """Treat the unpaired numbers as slips: each unpaired original replaces the written number most like it."""
        while self._unpaired_originals and self._unpaired_written:
            original = self._unpaired_originals.pop(0)
            written = _most_alike(original, self._unpaired_written)
            self._unpaired_written.remove(written)
            self._correct(original, written)
            self._audit.forced.append(original.text)
            is_converted = is_conversion(self._source, original, self._target, written)
            self._audit.slips.append(Slip(original.text, written.text, is_converted))

    def _report_unpaired(self) -> None:
        """Report what is missing and what is added. A number may occur more often on one side than on the other."""
        target_digits = {written.digits for written in self._all_written}
        for original in self._unpaired_originals:
            if original.digits not in target_digits:
                self._audit.missing.append(self._missing_term(original))
        source_digits = {original.digits for original in find_numbers(self._source.text, self._source.language)}
        source_digits |= named_months(self._source)
        for written in self._unpaired_written:
            if written.digits not in source_digits and written.start >= self._prefix_length:
                self._audit.added.append(written.text)

    def _expected_text(self, original: Number) -> str:
        return written_in(original, self._source.language, self._target.language)

    def _is_as_expected(self, original: Number, written: Number) -> bool:
        return self._expected_text(original).translate(_PLAIN_SPACES) == written.text.translate(_PLAIN_SPACES)

    def _is_as_expected_with_scale(self, original: Number, written: Number) -> bool:
        return original.scale == written.scale and self._is_as_expected(original, written)

    def _correct(self, original: Number, written: Number, keeps_digits: bool = False) -> None:
        """Give a written number the digits, separators, scale, sign and currency of the original that it translates."""
        written = self._with_copied_scale(original, written)
        forced_edits: list[Edit] = []  # Edits that change its sense, which the user is told of.
        if not keeps_digits:
            loses_scale = original.has_sure_scale and not self._has_scale(written, original.scale)
            if loses_scale:
                text = _write_with_scale(original, self._source.language, self._target.language)
                forced_edits.append(Edit(written.start, written.scale_end, text))
            elif self._gains_scale(original, written):
                forced_edits.append(Edit(written.end, written.scale_end, ""))
            if not loses_scale and not self._may_stay(original, written):
                self._audit.edits.append(Edit(written.start, written.end, self._expected_text(original)))
        masked_text = self._masked_numbers.get(original.text, "")
        forced_edits += self._sign_edits(original, written)
        forced_edits += currency_edits(self._source, original, self._target, written, masked_text)

        self._audit.edits += forced_edits
        if forced_edits:
            self._audit.forced.append(masked_text or original.text)
        if self._is_doubtful(original, written):
            self._audit.doubted.append(masked_text or original.text)

    def _sign_edits(self, original: Number, written: Number) -> list[Edit]:
        """Return the edit that gives a number the minus that it has lost, before any sign of a currency."""
        if not original.is_negative or written.is_negative or has_minus_word(self._target, written):
            return []
        start = written.start
        if _CURRENCY_SIGN.match(self._target.text[start - 1 : start]):
            start -= 1
        return [Edit(start, start, "-")]

    def _gains_scale(self, original: Number, written: Number) -> bool:
        """Tell whether a written number has a word such as "million" that its source nowhere has."""
        return written.has_sure_scale and original.scale <= 1 and not names_scale(self._source, written.scale)

    def _with_copied_scale(self, original: Number, written: Number) -> Number:
        """Return a written number with the source's word for its scale, if the model has copied that, as in $50k."""
        if original.has_sure_scale:
            scale_word = re.compile(rf"{re.escape(original.scale_word)}\b")
            if scale_word.match(self._target.text, written.end):
                return written._replace(scale_word=original.scale_word)
        return written

    def _has_scale(self, written: Number, scale: int) -> bool:
        """Tell whether a number has this scale, or shares another number's scale, as in "5 bis 10 Millionen"."""
        if written.scale == 1 and any(other.scale == scale for other in self._all_written):
            return True
        return written.scale == scale

    def _may_stay(self, original: Number, written: Number) -> bool:
        """Tell whether a number's digits and separators are right, or as good as the expected form."""
        if self._is_as_expected(original, written) or _is_regrouped(original, written):
            return True
        may_be_time = not original.is_quantity and uses_twelve_hour_clock(self._source.text)  # As 10:30 for 10.30am.
        return may_be_time and _has_same_digits(original, written)

    def _is_doubtful(self, original: Number, written: Number) -> bool:
        if written.is_negative and not _ANY_NEGATIVE.search(self._source.text):
            return True
        is_midnight = original.text.startswith("12") and is_in_morning(original, self._source.text)
        if is_midnight:
            return True
        if original.text not in self._masked_numbers and gains_currency(self._source, self._target, written):
            return True
        if changes_unit(self._source, original, self._target, written):
            return True
        return may_be_misread(original, self._target.language)

    def _take_paraphrase(self, original: Number) -> bool:
        """Tell whether the translation has a number in words or in parts. Any such parts are then paired with it."""
        source_text = self._source.text
        if original.text in self._masked_numbers:
            return True
        # Most languages' "one" is also their article, so it can stand only for a 1 that counts something.
        may_be_spelled = original.text != "1" or _COUNTING_ONE.match(source_text, original.start)
        if may_be_spelled and self._spells(self._target, original):
            return self._keeps_measure(original)
        is_in_date = "/" in source_text[max(0, original.start - 1) : original.end + 1]
        if is_in_date and without_padding(original.text) in named_months(self._target):  # 9/11 as "11. September".
            return True
        if original.is_quantity and not original.text.isdigit():
            return False
        return self._take_parts(original)

    def _spells(self, passage: PassageInLanguage, number: Number) -> bool:
        """Tell whether a text has this number in words."""
        value = number.value
        if value is None or value % 1 or value > MAX_SPELLED or number.is_negative:
            return False
        if spellings(1, passage.language) is None:  # The language's words aren't known.
            may_be_slip = self._unpaired_originals and self._unpaired_written
            return value <= MAX_ASSUMED_SPELLED and not may_be_slip
        return spells_number(passage, int(value))

    def _keeps_measure(self, original: Number) -> bool:
        """Tell whether a translation that has a number in words also has its percent, currency and scale."""
        if loses_percent(self._source, original, self._target) or loses_currency(self._source, original, self._target):
            return False
        return not original.has_sure_scale or names_scale(self._target, original.scale)

    def _take_parts(self, original: Number) -> bool:
        """Tell whether the translation has each run of a number's digits in some form, as "20.15" has of "8.15 pm"."""
        holders: list[Number] = []
        for part in _DIGITS.findall(original.text):
            forms = equivalent_digits(part, original, self._source.text, self._target.text)
            holder = self._find_holder(forms)
            if holder:
                holders.append(holder)
                continue
            is_whole_hour = part == "00"
            other_forms = forms - {without_padding(part)}
            if not (is_whole_hour or any(spells_number(self._target, int(form)) for form in other_forms)):
                return False
        self._unpaired_written = [written for written in self._unpaired_written if written not in holders]
        return True

    def _find_holder(self, forms: set[str]) -> Number | None:
        """Return the first written number that has one of these forms among its runs of digits.

        A number that is already paired counts only if it also has some other run of digits.
        """
        for written in self._all_written:
            if " " in written.text:
                continue
            parts = set(map(without_padding, _DIGITS.findall(written.text)))
            if parts & forms and (written in self._unpaired_written or parts - forms):
                return written
        return None

    def _missing_term(self, original: Number) -> Term:
        """Return a missing number as it is to be put in: with its sign, currency and percent, and a code such as G8."""
        context_start = max(0, original.start - CONTEXT)
        prefix_pattern = _NEGATIVE_PREFIX if original.is_negative else _POSITIVE_PREFIX
        prefix = prefix_pattern.search(self._source.text[context_start : original.start])
        suffix = _SUFFIX.match(self._source.text[original.scale_end :])
        assert prefix
        assert suffix
        text = self._expected_text(original)
        if original.has_sure_scale:
            text = _write_with_scale(original, self._source.language, self._target.language)
        elif original.scale_word.isalpha():  # It is joined to the digits, as in 5m.
            text += original.scale_word
        return Term(context_start + prefix.start(), original.scale_end + suffix.end(), prefix[0] + text + suffix[0])


def _write_with_scale(number: Number, source: str, target: str) -> str:
    """Write a number such as "1.5 million" in the target language."""
    digits = written_in(number, source, target)
    format = number_format(target)
    if not format:
        return digits + number.scale_word
    # One or two of the scale show its word in the singular or the plural, as in "2 Millionen".
    count = 1 if number.value == 1 else 2
    example = format_compact_decimal(count * number.scale, format_type="long", locale=format.locale)
    has_same_scale = re.match(r"[12]\D", example)  # Korean hasn't, as it writes two million as 200만.
    if number.value is None or has_same_scale:
        return digits + example[1:]
    value = number.value * number.scale
    return format_compact_decimal(value, format_type="long", locale=format.locale, fraction_digits=9)


def _most_alike(original: Number, candidates: list[Number]) -> Number:
    return max(candidates, key=lambda written: SequenceMatcher(None, original.digits, written.digits).ratio())


def _is_rescaled(original: Number, written: Number) -> bool:
    """Tell whether two numbers have the same value in different scales, as "1.5 million" and "150만" have."""
    if original.scale == written.scale or not original.value or not written.value:
        return False
    return original.value * original.scale == written.value * written.scale


def _has_same_digits(original: Number, written: Number) -> bool:
    return original.digits == written.digits


def _has_same_value(original: Number, written: Number) -> bool:
    """Tell whether only zeros at the end of a fraction differ, as in 47.30 and 47,3."""
    are_plain_digits = original.text.isdigit() and written.text.isdigit()
    return original.is_quantity and original.value == written.value and not are_plain_digits


def _has_moved_point(original: Number, written: Number) -> bool:
    """Tell whether a number has the right digits but another value, as 15 has for 1.5."""
    if original.value is None or written.value in (None, original.value):
        return False
    return _DIGITS.findall(original.text) != _DIGITS.findall(written.text)


def _is_regrouped(original: Number, written: Number) -> bool:
    """Tell whether a number that spaces group is the same, with the target language's own separators."""
    has_spaces = " " in original.text.translate(_PLAIN_SPACES)
    return has_spaces and _has_same_digits(original, written) and original.value == written.value
