"""Check that a translation keeps each number's value, sign and currency, and say how to put it right.

A number is kept if the translation has it in any form that a translator might choose: "zwei" for "2", "15 Uhr" for
"3 pm", "150만" for "1.5 million". Only what is wrong is changed.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import regex
from babel.numbers import format_compact_decimal

from dragoman.protect.constraints import Constraints, touches
from dragoman.protect.currencies import changes_currency, currency_edits
from dragoman.protect.glossary import Term
from dragoman.protect.masking import ANY_PLACEHOLDER
from dragoman.protect.numbers import CONTEXT, SPACES, Number, find_numbers, is_numeric, may_be_misread, written_in
from dragoman.protect.units import changes_unit, loses_percent
from dragoman.text.edits import Edit
from dragoman.text.locales import locale_of, number_format, spellings
from dragoman.text.words import UNSPACED, Range

MAX_NUMBERS = 200  # Of a sentence that are compared. A model's sentence is far shorter, unless it loops.
MAX_SPELLED = 10**6

_AS_SPACES = str.maketrans(SPACES, " " * len(SPACES))
_ROMAN = "", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"
_COUNTING_ONE = regex.compile(r"(?<![-–/]|\p{Lu}\p{L}*\.? ?)1[ -]?[\p{Ll}\p{Lo}%]")
_MORNING = re.compile(r"(?::\d\d)? ?a\.?m\b", re.IGNORECASE)
_TWELVE_HOURS = re.compile(r"\d ?[ap]\.?m\b|o'clock|오[전후]|午[前後]|[上下]午", re.IGNORECASE)


@dataclass
class NumberAudit:
    edits: list[Edit] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)  # Numbers that were wrong, and not just in their separators.
    missing: list[Term] = field(default_factory=list)  # Those that it takes the word alignment to place.
    added: list[str] = field(default_factory=list)  # Those of the translation that the source doesn't have.
    doubted: list[str] = field(default_factory=list)  # Those whose unit or sense may have changed, beyond correcting.


def parted(translation: str, numbers: Sequence[str]) -> str:
    """Put a comma between a number that was put in and one beside it, which a space alone would join: 18 110."""
    for term in map(re.escape, numbers):
        translation = re.sub(rf"(?<=\d) (?=\d)(?={term})|(?<={term})(?<=\d) (?=\d)", ", ", translation)
    return translation


def audit_numbers(translation: str, constraints: Constraints, source: str, target: str) -> NumberAudit:
    return _Auditor(translation, constraints, source, target).run()


class _Auditor:
    def __init__(self, translation: str, constraints: Constraints, source: str, target: str) -> None:
        self._text, self._translation, self._source, self._target = constraints.source, translation, source, target
        self._prefix, self._audit = len(constraints.prefix), NumberAudit()
        # A long number is a placeholder, which has been checked. Its sign and currency have not.
        placeholders = zip(ANY_PLACEHOLDER.findall(self._text), constraints.spans, strict=True)
        self._hidden = {placeholder: span.text for placeholder, span in placeholders if is_numeric(span.text)}
        in_source = [Range(term.start, term.end) for term in constraints.terms]
        in_translation = constraints.audit(translation).present if constraints.terms else []
        self._wanted = self._numbers(self._text, source, in_source)
        self._written = self._numbers(translation, target, in_translation)
        self._all_written = list(self._written)

    def _numbers(self, text: str, language: str, terms: Sequence[Range]) -> list[Number]:
        found = find_numbers(text, language, "".join(self._hidden))[:MAX_NUMBERS]
        return [each for each in found if each.text in self._hidden or not touches(Range(*each[:2]), terms)]

    def run(self) -> NumberAudit:
        for old, new in self._pairs(lambda old, new: self._is_as_expected(old, new) and old.scale == new.scale):
            self._correct(old, new)
        for old, new in self._pairs(_is_rescaled):
            self._correct(old, new, keeps_digits=True)
        for same in (self._is_as_expected, lambda old, new: old.digits == new.digits, _has_same_value):
            for old, new in self._pairs(same):
                self._correct(old, new)
        self._wanted = [old for old in self._wanted if not self._take_paraphrase(old)]
        self._written = [new for new in self._written if not self._is_spelled(new, self._text, self._source)]
        while self._wanted and self._written:
            old = self._wanted.pop(0)
            new = max(self._written, key=lambda new: SequenceMatcher(None, old.digits, new.digits).ratio())
            self._written.remove(new)
            self._correct(old, new)
            self._audit.forced.append(old.text)
        repeated = {new.digits for new in self._all_written}
        self._audit.missing = [self._as_term(old) for old in self._wanted if old.digits not in repeated]
        known = {old.digits for old in find_numbers(self._text, self._source)} | _months(self._text, self._source)
        self._audit.added = [new.text for new in self._written if new.digits not in known and new.start >= self._prefix]
        self._audit.edits = sorted(edit for edit in self._audit.edits if edit.start >= self._prefix)
        return self._audit

    def _pairs(self, is_pair: Callable[[Number, Number], bool]) -> Iterator[tuple[Number, Number]]:
        """Take each wanted number that a written one matches out of the two lists, and yield both."""
        for old in list(self._wanted):
            if new := next((new for new in self._written if is_pair(old, new)), None):
                self._wanted.remove(old)
                self._written.remove(new)
                yield old, new

    def _expected(self, number: Number) -> str:
        return written_in(number, self._source, self._target)

    def _is_as_expected(self, old: Number, new: Number) -> bool:
        return self._expected(old).translate(_AS_SPACES) == new.text.translate(_AS_SPACES)

    def _correct(self, old: Number, new: Number, keeps_digits: bool = False) -> None:
        """Give a written number the separators, scale, sign and currency of the one that it translates."""
        edits: list[Edit] = []
        if old.has_sure_scale and re.compile(rf"{re.escape(old.scale_word)}\b").match(self._translation, new.end):
            new = new._replace(scale_word=old.scale_word)  # The model has copied it, as the k of $50k.
        is_time = not old.is_quantity and _TWELVE_HOURS.search(self._text) and old.digits == new.digits
        if not keeps_digits and old.has_sure_scale and not self._has_scale(old.scale, new):
            edits.append(Edit(new.start, new.stop, self._with_scale(old)))
        elif not (keeps_digits or is_time or self._is_as_expected(old, new) or _is_regrouped(old, new)):
            self._audit.edits.append(Edit(new.start, new.end, self._expected(old)))
        if new.has_sure_scale and not (keeps_digits or edits or self._is_scale_in_source(old, new)):
            edits.append(Edit(new.end, new.stop, ""))
        minus = next(iter(spellings(-1, self._target) or "-")).split()[0]
        if old.is_negative and not new.is_negative and minus not in self._translation.lower():
            start = new.start - bool(regex.match(r"\p{Sc}", self._translation[new.start - 1 : new.start]))
            edits.append(Edit(start, start, "-"))
        inside = self._hidden.get(old.text, "")
        edits += currency_edits(self._text, old, self._source, self._translation, new, self._target, inside)
        self._audit.edits += edits
        self._audit.forced += [self._hidden.get(old.text, old.text)] * bool(edits)
        self._audit.doubted += [self._hidden.get(old.text, old.text)] * self._is_doubtful(old, new)

    def _is_doubtful(self, old: Number, new: Number) -> bool:
        sides = self._text, old, self._source, self._translation, new, self._target
        gains_sign = new.is_negative and not re.search("[-–−]|minus|below|negativ", self._text, re.IGNORECASE)
        is_midnight = old.text.startswith("12") and _MORNING.match(self._text, old.end)
        gains_currency = old.text not in self._hidden and changes_currency(*sides)
        return bool(
            gains_sign or is_midnight or gains_currency or changes_unit(*sides) or may_be_misread(old, self._target)
        )

    def _has_scale(self, scale: int, new: Number) -> bool:
        """Tell whether a number has this scale, or shares that of another, as in "5 bis 10 Millionen"."""
        return new.scale == scale or (new.scale == 1 and any(each.scale == scale for each in self._all_written))

    def _is_scale_in_source(self, old: Number, new: Number) -> bool:
        return old.scale > 1 or _names_scale(self._text, new.scale, self._source)

    def _with_scale(self, number: Number) -> str:
        """Write a number such as "1.5 million" in the target language."""
        if not (format := number_format(self._target)):
            return self._expected(number) + number.scale_word
        compact = format_compact_decimal(
            number.scale * (1 if number.value == 1 else 2), format_type="long", locale=format.locale
        )
        if number.value is None or re.match(r"[12]\D", compact):
            return self._expected(number) + compact[1:]
        return format_compact_decimal(
            number.value * number.scale, format_type="long", locale=format.locale, fraction_digits=9
        )

    def _take_paraphrase(self, old: Number) -> bool:
        """Tell whether the translation has a number in words, or in parts, and take those from the written ones."""
        if old.text in self._hidden:
            return True
        # Most languages' "one" is also their article, so it can stand only for a 1 that counts something.
        may_be_spelled = old.text != "1" or _COUNTING_ONE.match(self._text, old.start)
        if may_be_spelled and self._is_spelled(old, self._translation, self._target):
            sides = self._text, old, self._source, self._translation
            is_bare = loses_percent(*sides, self._target) or changes_currency(*sides, None, self._target)
            return not is_bare and (not old.has_sure_scale or _names_scale(self._translation, old.scale, self._target))
        is_in_date = "/" in self._text[max(0, old.start - 1) : old.end + 1]
        if is_in_date and _unpadded(old.text) in _months(self._translation, self._target):  # 9/11 as "11. September".
            return True
        if old.is_quantity and not old.text.isdigit():
            return False
        offered = {
            new: set(map(_unpadded, re.findall(r"\d+", new.text))) for new in self._all_written if " " not in new.text
        }
        used = []
        for part in re.findall(r"\d+", old.text):
            forms = self._forms(part, old)
            holders = [
                new for new, parts in offered.items() if forms & parts and (new in self._written or parts - forms)
            ]
            if not holders and not (part == "00" or any(map(self._has_words, forms - {_unpadded(part)}))):
                return False
            used += holders[:1]
        self._written = [new for new in self._written if new not in used]
        return True

    def _forms(self, part: str, old: Number) -> set[str]:
        """Return the digits that may stand for a part of a time, a decade or a range of years."""
        forms, before = {_unpadded(part)}, self._text[max(0, old.start - 1) : old.start]
        is_minute = before == ":" or not old.text.startswith(part)
        if len(part) < 3 and not is_minute and _TWELVE_HOURS.search(f"{self._text} {self._translation}"):
            is_morning = part != "12" and _MORNING.match(self._text, old.end)
            forms |= {str(hour) for hour in (int(part) + 12, int(part) - 12) if 0 <= hour <= 24 and not is_morning}
        if len(part) == 4 and (self._text.startswith(("s", "'s", "’s"), old.end) or before in ("-", "/", "–")):
            forms.add(_unpadded(part[2:]))
        if len(part) == 2 and (self._text.startswith("s", old.end) or before in ("-", "/", "–", "'", "’")):
            forms |= {f"19{part}", f"20{part}"}
        return forms

    def _has_words(self, digits: str) -> bool:
        return holds_words(self._translation, int(digits), self._target)

    def _is_spelled(self, number: Number, text: str, language: str) -> bool:
        """Tell whether a text has this number in words. If the language's are unknown, any up to 12 is assumed to."""
        if number.value is None or number.value % 1 or number.value > MAX_SPELLED or number.is_negative:
            return False
        if spellings(1, language) is None:
            return number.value <= 12 and not (self._wanted and self._written)
        return holds_words(text, int(number.value), language)

    def _as_term(self, old: Number) -> Term:
        """Return a missing number as it is to be put in: with its sign, currency and percent, and a code such as G8."""
        start = max(0, old.start - CONTEXT)
        lead = regex.search(
            r"[–−-]?\p{Sc}?$" if old.is_negative else r"\p{Sc}?$|\p{Lu}{1,9}-?$", self._text[start : old.start]
        )
        tail = regex.match(rf"[{SPACES}]?%|[{SPACES}]?\p{{Sc}}(?!\d)|", self._text[old.stop :])
        assert lead
        assert tail
        written = (
            self._with_scale(old)
            if old.has_sure_scale
            else self._expected(old) + old.scale_word.strip() * old.scale_word.isalpha()
        )
        return Term(start + lead.start(), old.stop + tail.end(), lead[0] + written + tail[0])


def _months(text: str, language: str) -> set[str]:
    """Return the numbers of the months that a text names, as Korean and many dates write them in digits."""
    names = locale.months["format"]["wide"] if (locale := locale_of(language)) else {}
    return {str(number) for number, name in names.items() if name[:3] in text}


def _names_scale(text: str, scale: int, language: str) -> bool:
    """Tell whether a text has a word such as "million". In a language whose words are unknown, it may."""
    format = number_format(language)
    return not format or any(word in text.lower() for word, each in format.scales.items() if each == scale and word[1:])


def _is_rescaled(old: Number, new: Number) -> bool:
    return old.scale != new.scale and bool(old.value and new.value and old.value * old.scale == new.value * new.scale)


def _has_same_value(old: Number, new: Number) -> bool:
    """Tell whether only zeros at the end of a fraction differ, as in 47.30 and 47,3."""
    return old.is_quantity and old.value == new.value and not (old.text.isdigit() and new.text.isdigit())


def _is_regrouped(old: Number, new: Number) -> bool:
    """Tell whether a number that spaces group is the same, with the target language's own separators."""
    return " " in old.text.translate(_AS_SPACES) and old.digits == new.digits and old.value == new.value


def _unpadded(digits: str) -> str:
    return digits.removeprefix("0") if len(digits) == 2 else digits


def holds_words(text: str, number: int, language: str) -> bool:
    """Tell whether a text spells a number. A long word may begin a compound, as in "zehnjährig"."""
    roman = "X" * (number // 10) + _ROMAN[number % 10] if number < 40 else ""
    if roman[1:] and re.search(rf"\b{roman}(?:e|ème)?\b", text):  # As in "le XIXe siècle".
        return True
    text = text.lower()
    for larger in (number + 10, number * 10) if 2 < number < 10 else ():  # "dreizehn" isn't a compound of "drei".
        for word in spellings(larger, language) or ():
            text = text.replace(word, " ")
    for word in spellings(number, language) or ():
        is_open = (number > 1 and len(word) > 3) or regex.match(rf"[{UNSPACED}\p{{Hangul}}]", word)
        before = "" if regex.match(f"[{UNSPACED}]", word) else r"\b"
        if word in text and re.search(before + re.escape(word) + ("" if is_open else r"\b"), text):
            return True
    return False
