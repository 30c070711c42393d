"""The stage `split`, which finds a text's sentences.

Spans are masked first, so that no sentence ends at the full stop inside an address or a piece of code. No model has a
say here, so a memory and a review file know the same sentences whichever model translates them.
"""

from dragoman.protect.amounts import sign_edits
from dragoman.protect.masking import mask
from dragoman.protect.numbers import is_numeric, localize_numbers
from dragoman.protect.spans import Span, find_spans
from dragoman.text.languages import Languages
from dragoman.text.sentences import split_sentences
from dragoman.translation.paragraph import Paragraph, join_with_gaps, sentence_at
from dragoman.warnings import TranslationWarning, WarningKind


def split(text: str, languages: Languages, protect: bool = True, at_sentence_ends: bool = True) -> Paragraph:
    """Mask a text's spans, if they are to be protected, and split it at line ends and sentence ends."""
    source_language, _ = languages
    spans = find_spans(text) if protect else []
    masked = mask(text, spans, translate_numbers(text, spans, languages))
    division = split_sentences(masked.text, source_language, split=at_sentence_ends)
    ranges = join_with_gaps(division.sentences, division.gaps).sentences
    sentences = [sentence_at(masked, text_range) for text_range in ranges]
    warnings = []
    if division.was_cut:
        warnings.append(TranslationWarning(WarningKind.WAS_SPLIT))
    return Paragraph(text, spans, masked, ranges, sentences, warnings)


def translate_numbers(text: str, spans: list[Span], languages: Languages) -> dict[int, str]:
    """Return each span that is a number as the target language writes it, keyed by the span's start."""
    numbers = [span for span in spans if is_numeric(text[span.start : span.end])]
    if not numbers:
        return {}
    localized_text = localize_numbers(text, *languages)  # Every character keeps its position.
    return {span.start: localized_text[span.start : span.end] for span in numbers}


def is_written_otherwise(text: str, languages: Languages) -> bool:
    """Tell whether the target language writes any of a text's quantities or amounts in another way."""
    _, target_language = languages
    return localize_numbers(text, *languages) != text or bool(sign_edits(text, target_language))
