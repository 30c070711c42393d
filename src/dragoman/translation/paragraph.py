"""The record of one text, which holds its sentences and all that lies between and around them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from dragoman.protect.masking import Markup, MaskedSpan, MaskedText, number_placeholders, unmask
from dragoman.protect.spans import Span
from dragoman.protect.tags import SplitText
from dragoman.text.words import Range
from dragoman.translation.sentence import Sentence
from dragoman.warnings import TranslationWarning


@dataclass(frozen=True)
class Paragraph:
    """A paragraph is a text with its spans masked, and its sentences found."""

    text: str  # As it was given.
    spans: list[Span]  # The spans of `text` that are masked.
    masked: MaskedText
    places: list[Range]  # Where each sentence lies in the masked text.
    sentences: list[Sentence]
    warnings: list[TranslationWarning] = field(default_factory=list)  # They are about the text as a whole.
    is_matched: bool = False  # The whole text has an approved translation, which is its one sentence's candidate.

    @property
    def source(self) -> SplitText:
        return SplitText(self.masked.text, self.places)

    @property
    def gap_places(self) -> list[Range]:
        """Return where the masked text lies before the first sentence, between each two, and after the last."""
        return gaps_between(self.places, len(self.masked.text))

    def sentence_texts(self) -> list[str]:
        """Return each sentence as a memory has it."""
        return [self.text_at(place) for place in self.places]

    def text_at(self, place: Range) -> str:
        """Return the sentence at a place, with its spans and its own markup put back."""
        markup = [mark._replace(at=mark.at - place.start) for mark in self.markup_of(place)]
        masked_sentence = self.masked.text[place.start : place.end]
        return unmask(masked_sentence, spans_in(self.masked, place), markup).text

    def markup_of(self, place: Range) -> list[Markup]:
        """Return the markup that belongs to a sentence: what lies inside it, and any partner of that at its edges."""
        markup = self.masked.markup
        first = bisect_left(markup, place.start, key=lambda mark: mark.at)
        stop = bisect_left(markup, place.end + 1, key=lambda mark: mark.at)
        belonging = []
        for mark in markup[first:stop]:
            partner = mark if mark.partner is None else markup[mark.partner]
            is_partner_in_reach = place.start <= partner.at <= place.end
            is_either_inside = place.start < mark.at < place.end or place.start < partner.at < place.end
            if is_partner_in_reach and is_either_inside:
                belonging.append(mark)
        return belonging


def sentence_at(masked: MaskedText, place: Range) -> Sentence:
    """Return a part of a masked text as a sentence, with its placeholders numbered from 1."""
    source = masked.text[place.start : place.end]
    if not masked.spans:
        return Sentence(source, [])
    return Sentence(number_placeholders(source), spans_in(masked, place))


def spans_in(masked: MaskedText, place: Range) -> list[MaskedSpan]:
    """Return the spans in a part of a masked text, with their positions counted from that part's start."""
    first = bisect_left(masked.spans, place.start, key=lambda span: span.at)
    stop = bisect_left(masked.spans, place.end, key=lambda span: span.at)
    return [span._replace(at=span.at - place.start) for span in masked.spans[first:stop]]


def gaps_between(places: Sequence[Range], length: int) -> list[Range]:
    """Return the places before, between and after those of the sentences of a text with this length."""
    gaps = []
    start = 0
    for place in places:
        gaps.append(Range(start, place.start))
        start = place.end
    gaps.append(Range(start, length))
    return gaps


def join_with_gaps(sentences: Sequence[str], gaps: Sequence[str]) -> SplitText:
    """Join sentences into a text. There is a gap before each sentence, and one more after the last."""
    parts = [gaps[0]]
    places = []
    start = len(gaps[0])
    for sentence, gap in zip(sentences, gaps[1:], strict=True):
        parts += [sentence, gap]
        places.append(Range(start, start + len(sentence)))
        start += len(sentence) + len(gap)
    return SplitText("".join(parts), places)
