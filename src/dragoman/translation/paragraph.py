"""The record of one text, which holds its sentences and all that lies between and around them."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from dragoman.protect.masking import Markup, MaskedSpan, MaskedText, number_placeholders, unmask
from dragoman.protect.spans import Span
from dragoman.protect.tags import SplitText
from dragoman.text.frames import Frame
from dragoman.text.typography import Typography
from dragoman.text.words import Range
from dragoman.translation.sentence import Sentence
from dragoman.warnings import TranslationWarning


@dataclass(frozen=True)
class Paragraph:
    """A paragraph is a text with its spans masked, and its sentences found."""

    text: str  # As it was given.
    spans: list[Span]  # The spans of `text` that are masked.
    masked: MaskedText
    ranges: list[Range]  # Each sentence's character range in the masked text.
    sentences: list[Sentence]
    warnings: list[TranslationWarning] = field(default_factory=list)  # They are about the text as a whole.
    is_matched: bool = False  # The whole text has an approved translation, which is its one sentence's candidate.
    typography: Typography = Typography()  # Its memory's.  # noqa: RUF009
    frames: Mapping[int, Frame] = field(default_factory=dict)  # What `trim` took off the sentences, by their indices.

    @property
    def source(self) -> SplitText:
        return SplitText(self.masked.text, self.ranges)

    @property
    def gap_ranges(self) -> list[Range]:
        """Return the masked text's ranges before the first sentence, between sentences, and after the last."""
        return gaps_between(self.ranges, len(self.masked.text))

    def with_warning(self, warning: TranslationWarning) -> Self:
        """Return the paragraph with one more warning about its whole text."""
        return replace(self, warnings=[*self.warnings, warning])

    def sentence_texts(self) -> list[str]:
        """Return each sentence unmasked, which is the form in which a memory stores it."""
        return [self.text_at(sentence_range) for sentence_range in self.ranges]

    def text_at(self, sentence_range: Range) -> str:
        """Return the sentence in this range of the masked text, with its spans and its own markup put back."""
        markup = [mark._replace(at=mark.at - sentence_range.start) for mark in self.markup_of(sentence_range)]
        masked_sentence = self.masked.text[sentence_range.start : sentence_range.end]
        return unmask(masked_sentence, spans_in(self.masked, sentence_range), markup).text

    def markup_of(self, sentence_range: Range) -> list[Markup]:
        """Return the markup that belongs to the sentence in this character range.

        That is the markup strictly inside the sentence, and any tag at its edge whose partner is strictly inside. A tag
        whose partner lies beyond the sentence's edges is left out.
        """
        markup = self.masked.markup
        first = bisect_left(markup, sentence_range.start, key=lambda mark: mark.at)
        stop = bisect_left(markup, sentence_range.end + 1, key=lambda mark: mark.at)
        belonging = []
        for mark in markup[first:stop]:
            partner = mark if mark.partner is None else markup[mark.partner]
            is_partner_in_reach = sentence_range.start <= partner.at <= sentence_range.end
            is_either_inside = (
                sentence_range.start < mark.at < sentence_range.end
                or sentence_range.start < partner.at < sentence_range.end
            )
            if is_partner_in_reach and is_either_inside:
                belonging.append(mark)
        return belonging


def sentence_at(masked: MaskedText, sentence_range: Range) -> Sentence:
    """Return a part of a masked text as a sentence, with its placeholders numbered from 1."""
    source = masked.text[sentence_range.start : sentence_range.end]
    if not masked.spans:
        return Sentence(source, [])
    return Sentence(number_placeholders(source), spans_in(masked, sentence_range))


def spans_in(masked: MaskedText, part: Range) -> list[MaskedSpan]:
    """Return the spans in a part of a masked text, with their positions counted from that part's start."""
    first = bisect_left(masked.spans, part.start, key=lambda span: span.at)
    stop = bisect_left(masked.spans, part.end, key=lambda span: span.at)
    return [span._replace(at=span.at - part.start) for span in masked.spans[first:stop]]


def without_edge_spaces(text: str, char_range: Range) -> Range:
    """Narrow a range of a text so that it neither begins nor ends with white space."""
    part = text[char_range.start : char_range.end]
    start = char_range.start + part.index(part.strip())
    return Range(start, start + len(part.strip()))


def gaps_between(sentence_ranges: Sequence[Range], text_length: int) -> list[Range]:
    """Return the character ranges before the first sentence, between sentences, and after the last sentence.

    There is always one more gap than there are sentences, and a gap may be empty.
    """
    gaps = []
    start = 0
    for sentence_range in sentence_ranges:
        gaps.append(Range(start, sentence_range.start))
        start = sentence_range.end
    gaps.append(Range(start, text_length))
    return gaps


def join_with_gaps(sentences: Sequence[str], gaps: Sequence[str]) -> SplitText:
    """Join sentences into a text. There is a gap before each sentence, and one more after the last."""
    parts = [gaps[0]]
    sentence_ranges = []
    start = len(gaps[0])
    for sentence, gap in zip(sentences, gaps[1:], strict=True):
        parts += [sentence, gap]
        sentence_ranges.append(Range(start, start + len(sentence)))
        start += len(sentence) + len(gap)
    return SplitText("".join(parts), sentence_ranges)
