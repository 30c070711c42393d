"""Give an approved translation the frame, the closing mark and the capitals of a text that has its source's words."""

from typing import NamedTuple, Self

from dragoman.protect.casing import is_all_caps, to_upper_case
from dragoman.protect.spans import find_spans
from dragoman.text.closing_marks import split_closing_mark, with_closing_mark
from dragoman.text.frames import NO_FRAME, Frame, remove_frame
from dragoman.text.languages import Languages, base_language

_CAPITAL_NOUNS = ("de", "lb")  # In these languages a first word may need its capital anywhere.


class StyledText(NamedTuple):
    """A text is taken apart into its words, and what stands around them."""

    body: str
    frame: Frame
    mark: str

    @classmethod
    def of(cls, text: str, language: str) -> Self:
        frame, framed = remove_frame(text)
        body, mark = split_closing_mark(framed, language)
        return cls(body, frame, mark)


def restyle(target: str, old: StyledText, new: StyledText, languages: Languages) -> str | None:
    """Change the translation of `old` as `new` differs from that. Return None if its capitals can't be known."""
    _, language = languages
    frame = NO_FRAME
    if old.frame != new.frame:
        frame = new.frame.in_language(language)
        if old.frame != NO_FRAME:
            target = remove_frame(target).text
    if old.mark != new.mark:
        own_frame, framed = remove_frame(target)
        target = own_frame.around(_replace_mark(framed, old.mark, new.mark, language), language)

    if not target.strip() or (is_all_caps(old.body) and not is_all_caps(new.body)):
        return None
    return frame.around(_follow_case(target, old.body, new.body, language), language)


def _replace_mark(target: str, old_mark: str, new_mark: str, language: str) -> str:
    body, mark = split_closing_mark(target, language)
    if mark == "." and old_mark != ".":  # The stop is an abbreviation's, and may do for the sentence's too.
        return target if new_mark == "." else with_closing_mark(target, new_mark, language)
    return with_closing_mark(body, new_mark, language)


def _follow_case(target: str, old: str, new: str, language: str) -> str:
    if is_all_caps(new) and not is_all_caps(old):
        return _upper_case_outside_spans(target, language)
    if old[:1].islower() and new[:1].isupper():
        return to_upper_case(target[:1], language) + target[1:]
    if old[:1].isupper() and new[:1].islower() and not _needs_capital(target.split()[0], new, language):
        return target[:1].lower() + target[1:]
    return target


def _needs_capital(word: str, source: str, language: str) -> bool:
    """Tell whether a word may be a name, an acronym or a German noun."""
    return base_language(language) in _CAPITAL_NOUNS or word in source or any(map(str.isupper, word[1:]))


def _upper_case_outside_spans(text: str, language: str) -> str:
    parts = []
    position = 0
    for span in find_spans(text):
        parts += [to_upper_case(text[position : span.start], language), text[span.start : span.end]]
        position = span.end
    return "".join(parts) + to_upper_case(text[position:], language)
