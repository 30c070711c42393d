"""The stage `fit`, which suits a paragraph's sentences to the model. Matched sentences are left alone.

Words that the model can't read are masked, so that they are carried past it, and so are glossary terms that hold a
span. A matched sentence is a sentence with an approved translation.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import MaskedText, mask, unmask
from dragoman.protect.spans import Span
from dragoman.text.edits import EditedText
from dragoman.text.words import Range, has_letters
from dragoman.translation.letters import unreadable_spans
from dragoman.translation.paragraph import Paragraph, sentence_at, without_edge_spaces
from dragoman.translation.split import translate_numbers
from dragoman.warnings import TranslationWarning, WarningKind

# Names such as <file> or file_name in a usage line, which people often translate though they look like code.
_MAY_BE_WORDS = re.compile(r"<[a-z-]+>|[a-z]+(?:_[a-z]+)+")


def fit(paragraph: Paragraph, model: LoadedModel, glossary: Glossary | None, protect: bool, prefix: str) -> Paragraph:
    """Return a paragraph each of whose unmatched sentences the model can read. The first sentence gets the prefix."""
    if paragraph.is_matched:
        return paragraph
    if protect:
        paragraph = _mask_for_model(paragraph, model, glossary)

    if not paragraph.sentences:
        return _warn_if_words_are_masked(paragraph)
    if not prefix:
        return paragraph
    first, *others = paragraph.sentences
    return replace(paragraph, sentences=[replace(first, prefix=prefix), *others])


def _mask_for_model(paragraph: Paragraph, model: LoadedModel, glossary: Glossary | None) -> Paragraph:
    """Mask what the model can't read, and then the glossary's terms that hold a masked span."""
    text = paragraph.text
    unreadable = _outside_matches(unreadable_spans(text, model), paragraph)
    spans, added_unreadable = _add_spans(paragraph.spans, unreadable)

    terms = {}
    if glossary and spans:
        terms = {Span(term.start, term.end, "literal"): term.text for term in glossary.find_as_typed(text)}
    if not added_unreadable and not terms:
        return paragraph

    translations = translate_numbers(text, spans, (model.direction.source, model.direction.target))
    spans, added_terms = _add_spans(spans, _outside_matches(terms, paragraph), only_around_spans=True)
    for span in added_terms:
        translations[span.start] = terms[span]

    copied = [span for span in sorted(set(unreadable) & set(spans)) if span.start not in translations]
    copied_words = [text[span.start : span.end] for span in copied if _is_word(text[span.start : span.end])]
    if copied_words:
        paragraph = paragraph.with_warning(TranslationWarning(WarningKind.NOT_READ, *copied_words))
    return _with_masking(paragraph, spans, mask(text, spans, translations))


def _is_word(text: str) -> bool:
    return text[-1].isalpha() and any(character.isalpha() for character in text[:-1])


def _outside_matches(spans: Iterable[Span], paragraph: Paragraph) -> list[Span]:
    """Return the spans of a paragraph's text that overlap no sentence with an approved translation."""
    spans = list(spans)
    if not spans:
        return []
    unmasked = _unmask(paragraph.masked)
    matched = []
    for sentence, char_range in zip(paragraph.sentences, paragraph.ranges, strict=True):
        if sentence.is_matched:
            matched.append(Range(*unmasked.range_of(*char_range)))

    def is_outside(span: Span) -> bool:
        following = bisect_right(matched, span.start, key=lambda char_range: char_range.end)
        return following == len(matched) or span.end <= matched[following].start

    return list(filter(is_outside, spans))


def _add_spans(
    spans: list[Span], candidates: Iterable[Span], only_around_spans: bool = False
) -> tuple[list[Span], list[Span]]:
    """Add spans to a sorted list. Return the new list, and the spans that were added.

    A new span replaces the old spans that it encloses. A span that overlaps an old span only in part is left out.
    """
    all_spans = []
    added = []
    next_old = 0
    for candidate in candidates:
        first = bisect_right(spans, candidate.start, key=lambda span: span.end)
        stop = bisect_left(spans, candidate.end, key=lambda span: span.start)
        if _may_replace(candidate, spans[first:stop], only_around_spans):
            all_spans += spans[next_old:first]
            all_spans.append(candidate)
            added.append(candidate)
            next_old = stop
    return all_spans + spans[next_old:], added


def _may_replace(candidate: Span, overlapped: list[Span], only_around_spans: bool) -> bool:
    if not overlapped:
        return not only_around_spans
    if candidate.start > overlapped[0].start or candidate.end < overlapped[-1].end:
        return False
    is_masked_already = overlapped[0].start == candidate.start and overlapped[0].end == candidate.end
    return only_around_spans or not is_masked_already


def _with_masking(paragraph: Paragraph, spans: list[Span], masked: MaskedText) -> Paragraph:
    """Return a paragraph with more of its text masked, and each of its sentences given its new character range.

    A sentence that has no letters left becomes part of a gap. In the rare case that a matched sentence takes in a
    neighbour's span or tag, its approved translation would lose that, so the match only guides it.
    """
    remasked = replace(paragraph, spans=spans, masked=masked)
    sentences = []
    ranges = []
    for index, char_range in _move_sentence_ranges(paragraph, masked).items():
        sentence = paragraph.sentences[index]
        if sentence.is_matched and remasked.text_at(char_range) == paragraph.text_at(paragraph.ranges[index]):
            sentences.append(sentence)
            ranges.append(char_range)
        elif has_letters(masked.text[char_range.start : char_range.end]):
            sentences.append(replace(sentence_at(masked, char_range), matches=sentence.matches))
            ranges.append(char_range)
    return replace(remasked, ranges=ranges, sentences=sentences)


def _move_sentence_ranges(paragraph: Paragraph, masked: MaskedText) -> dict[int, Range]:
    """Map each sentence's index to its character range in a new masking of the text.

    If a new span runs across two sentences, they are merged under the first sentence's index.
    """
    old_unmasked = _unmask(paragraph.masked)
    new_unmasked = _unmask(masked)
    ranges: dict[int, Range] = {}
    previous = None
    for index, old_range in enumerate(paragraph.ranges):
        char_range = _masked_range(Range(*old_unmasked.range_of(*old_range)), masked, new_unmasked)
        if previous is not None and char_range.start < ranges[previous].end:
            ranges[previous] = Range(ranges[previous].start, char_range.end)
        else:
            ranges[index] = char_range
            previous = index
    return ranges


def _masked_range(char_range: Range, masked: MaskedText, unmasked: EditedText) -> Range:
    """Return where a part of the original text lies in the masked text, less any spaces at its edges."""
    positions = range(len(masked.text))

    def original_range(position: int) -> Range:
        return Range(*unmasked.range_of(position, position + 1))

    start = bisect_right(positions, char_range.start, key=lambda position: original_range(position).end)
    end = bisect_left(positions, char_range.end, key=lambda position: original_range(position).start)
    return without_edge_spaces(masked.text, Range(start, end))


def _unmask(masked: MaskedText) -> EditedText:
    return unmask(masked.text, masked.spans, masked.markup)


def _warn_if_words_are_masked(paragraph: Paragraph) -> Paragraph:
    """Warn if a text with nothing to translate is one span that may be meant as words."""
    spans = paragraph.masked.spans
    if len(spans) == 1 and _MAY_BE_WORDS.fullmatch(spans[0].text):
        return paragraph.with_warning(TranslationWarning(WarningKind.UNTRANSLATED, spans[0].text))
    return paragraph
