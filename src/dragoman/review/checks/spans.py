"""Check that a translation has its source's placeholders, tags, addresses and code."""

import re
from collections import Counter

from dragoman.protect.masking import mask
from dragoman.protect.spans import Span, find_spans
from dragoman.protect.spans.variables import has_branches
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

_ARGUMENT_POSITION = re.compile(r"(?<=[%*])\d+\$")  # Translators number a %s, as %2$s, in order to move it.


def check_spans(source: str, translation: str) -> list[TranslationWarning]:
    """Warn of the spans that a translation lacks, and of the variables and tags that it adds."""
    if has_branches(source):  # An ICU message has other branches in another language.
        return []
    in_source = _count_code(source)
    in_translation = _count_code(translation)
    differing = [*(in_source - in_translation), *(in_translation - in_source)]
    differing += _lost_literals(source, translation)
    if not differing:
        return []
    return [TranslationWarning(WarningKind.MATCH_SPANS, *differing)]


def mask_spans(text: str) -> str:
    """Return a text's own words and numbers, with no markup, and with a placeholder for each other span."""
    return mask(text, [span for span in find_spans(text) if not _is_number(text, span)]).text


def find_code(text: str) -> list[str]:
    """Return a text's variables and tags. A word in angle brackets, such as `<file>`, is no tag, and is translated."""
    spans = find_spans(text)
    markup = {mark.text.strip() for mark in mask(text, spans).markup}
    code = []
    for span in spans:
        span_text = text[span.start : span.end]
        if span.role == "variable" or (span.role == "tag" and span_text in markup):
            code.append(span_text)
    return code


def _count_code(text: str) -> Counter[str]:
    return Counter(_ARGUMENT_POSITION.sub("", code) for code in find_code(text))


def _lost_literals(source: str, translation: str) -> list[str]:
    """Return the addresses, code and symbols that a translation doesn't have even once."""
    if (
        source.strip().isidentifier()
    ):  # A name that is a text of its own, such as `file_name`, is there to be translated.
        return []
    folded_translation = translation.casefold()  # A name may get a capital at the start of a sentence.
    lost = []
    for span in find_spans(source):
        span_text = source[span.start : span.end]
        must_stay = span.role in ("literal", "symbol") and not _is_number(source, span)
        if must_stay and span_text.casefold() not in folded_translation:
            lost.append(span_text)
    return lost


def _is_number(text: str, span: Span) -> bool:
    """Tell whether a span is a long number or a date, which a translation may write in its own way."""
    span_text = text[span.start : span.end]
    return span.role == "literal" and span_text[-1].isdigit() and not has_letters(span_text)
