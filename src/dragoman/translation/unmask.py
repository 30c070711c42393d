"""Put a paragraph's spans and markup into its translation, and find where its sentences and words then lie."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.protect.masking import Markup, MaskedSpan, unmask
from dragoman.protect.tag_order import keep_tags_in_order
from dragoman.protect.tags import SplitText, TagProjection
from dragoman.text.alignment import Alignment, Link
from dragoman.text.edits import EditedText
from dragoman.text.words import Range
from dragoman.translation.paragraph import Paragraph, gaps_between, spans_in
from dragoman.translation.sentence import Candidate
from dragoman.warnings import TranslationWarning, WarningKind


class Unmasked(NamedTuple):
    """An unmasked translation is the finished text, with each sentence's character range in it and in the source."""

    text: str
    source_ranges: Sequence[Range]
    target_ranges: Sequence[Range]
    links: tuple[Link, ...] | None = None  # None unless they were asked for.
    warnings: Sequence[TranslationWarning] = ()


def unmask_translation(
    paragraph: Paragraph,
    candidates: Sequence[Candidate],
    target: SplitText,
    alignments: Mapping[int, Alignment],
    with_links: bool,
) -> Unmasked:
    """Put the spans and markup back into `target`, which is the candidates joined into one text.

    `alignments` maps a sentence's index to its word alignment. It must cover every sentence with markup inside.
    """
    masked = paragraph.masked
    is_masked = masked.spans or masked.markup or any(candidate.spans for candidate in candidates)
    if not is_masked and not with_links:
        return Unmasked(target.text, paragraph.ranges, target.sentences)

    spans = _target_spans(paragraph, candidates, target)
    markup, warnings = _target_markup(paragraph, target, spans, alignments)
    full_source = unmask(masked.text, masked.spans, masked.markup)
    full_target = unmask(target.text, spans, markup)

    links = None
    if with_links:
        links = _links(alignments, paragraph.ranges, target.sentences, full_source, full_target)

    sentence_marks: set[int] = set()
    for char_range in paragraph.ranges:
        sentence_marks.update(mark.number for mark in paragraph.markup_of(char_range))
    source_marks = [mark for mark in masked.markup if mark.number in sentence_marks]
    target_marks = [mark for mark in markup if mark.number in sentence_marks]
    return Unmasked(
        text=full_target.text,
        source_ranges=_ranges_with_edge_tags(full_source, paragraph.ranges, source_marks),
        target_ranges=_ranges_with_edge_tags(full_target, target.sentences, target_marks),
        links=links,
        warnings=warnings,
    )


def markup_to_place(paragraph: Paragraph) -> list[Markup]:
    """Return a paragraph's markup, except the tags that its approved translations already contain."""
    held: set[int] = set()
    for sentence, char_range in zip(paragraph.sentences, paragraph.ranges, strict=True):
        if sentence.has_markup:
            held.update(mark.number for mark in paragraph.markup_of(char_range))
    return [mark for mark in paragraph.masked.markup if mark.number not in held]


def _target_spans(paragraph: Paragraph, candidates: Sequence[Candidate], target: SplitText) -> list[MaskedSpan]:
    """Return what each placeholder of the joined translation becomes, both within its sentences and between them."""
    spans = []
    for candidate, char_range in zip(candidates, target.sentences, strict=True):
        spans += [span._replace(at=char_range.start + span.at) for span in candidate.spans]
    target_gaps = gaps_between(target.sentences, len(target.text))
    for source_gap, target_gap in zip(paragraph.gap_ranges, target_gaps, strict=True):
        for span in spans_in(paragraph.masked, source_gap):
            spans.append(span._replace(at=target_gap.start + span.at, text=span.translation))
    return spans


def _target_markup(
    paragraph: Paragraph, target: SplitText, spans: list[MaskedSpan], alignments: Mapping[int, Alignment]
) -> tuple[list[Markup], list[TranslationWarning]]:
    """Return the markup at its positions in the translation, and a warning for each way that it had to be forced."""
    source_markup = markup_to_place(paragraph)
    projection = TagProjection(paragraph.source, target, alignments)
    projected = projection.place(source_markup)
    markup = keep_tags_in_order(projected, spans, replace(paragraph.masked, markup=source_markup))
    warnings = []
    if projection.has_emptied_pair:
        warnings.append(TranslationWarning(WarningKind.TAG_FORCED))
    if markup != projected:
        warnings.append(TranslationWarning(WarningKind.SPAN_FORCED))
    return markup, warnings


def _links(
    alignments: Mapping[int, Alignment],
    source_ranges: Sequence[Range],
    target_ranges: Sequence[Range],
    full_source: EditedText,
    full_target: EditedText,
) -> tuple[Link, ...]:
    """Return the links of all the sentences, with each word's character range in the whole unmasked text."""
    links = []
    for index, alignment in alignments.items():
        source_start = source_ranges[index].start
        target_start = target_ranges[index].start
        for link in alignment.links():
            source_word = full_source.range_of(*_shift(link.source, source_start))
            target_word = full_target.range_of(*_shift(link.target, target_start))
            links.append(Link(source_word, target_word))
    return tuple(links)


def _shift(char_range: tuple[int, int], offset: int) -> Range:
    start, end = char_range
    return Range(offset + start, offset + end)


def _ranges_with_edge_tags(full_text: EditedText, ranges: Sequence[Range], markup: Sequence[Markup]) -> list[Range]:
    """Return the sentences' character ranges in an unmasked text, widened to include any of `markup` at their edges."""
    opening_length = Counter[int]()
    closing_length = Counter[int]()
    for mark in markup:
        if mark.partner is None or mark.number < mark.partner:
            opening_length[mark.at] += len(mark.text)
        if mark.partner is None or mark.number > mark.partner:
            closing_length[mark.at] += len(mark.text)

    widened = []
    for char_range in ranges:
        start, end = full_text.range_of(char_range.start, char_range.end)
        widened.append(Range(start - opening_length[char_range.start], end + closing_length[char_range.end]))
    return widened
