"""The stage `split`, in which a text becomes segments.

Spans are masked first, so that no sentence ends at the full stop inside an address or a piece of code.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from dragoman.inference.loading import LoadedModel
from dragoman.options import TranslationOptions
from dragoman.protect.casing import sentence_cased
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import Markup, MaskedSpan, MaskedText, mask, numbered, restored
from dragoman.protect.numbers import is_numeric, localized
from dragoman.protect.spans import Span, find_spans
from dragoman.protect.tags import SplitText
from dragoman.text.sentences import list_marker_places, split_sentences
from dragoman.text.words import Range
from dragoman.translation.letters import source_ids, unreadable_spans
from dragoman.translation.segment import Segment
from dragoman.warnings import TranslationWarning, WarningKind

_END_MARKS = 3  # The most characters from the mark that ends a sentence to the start of the next.
_MAY_BE_WORDS = re.compile(r"<[a-z-]+>|[a-z]+(?:_[a-z]+)+")  # A usage line's names, which people often translate.


@dataclass(frozen=True)
class Paragraph:
    """A paragraph holds the segments of one text, and all that `restore` needs to join their translations."""

    segments: list[Segment]
    masked: MaskedText
    source: SplitText  # The masked text, with the place of each segment.
    gaps: list[str]  # What goes before, between and after the translations.
    warnings: list[TranslationWarning]
    is_plain: bool = True  # The model and the glossary have had no say in its spans or its sentences.

    def texts(self) -> list[str]:
        """Return each sentence with its spans and its own markup, as a memory would have it."""
        return [self._text_of(index) for index in range(len(self.source.sentences))]

    def markup_of(self, index: int) -> list[Markup]:
        """Return a sentence's own markup: that which lies within it, and any partner of that at its edges."""
        (start, end), markup = self.source.sentences[index], self.masked.markup
        near = markup[bisect_left(markup, (start,)) : bisect_left(markup, (end + 1,))]
        pairs = ((mark, mark if mark.partner is None else markup[mark.partner]) for mark in near)
        return [
            mark
            for mark, other in pairs
            if start <= other.at <= end and (start < mark.at < end or start < other.at < end)
        ]

    def _text_of(self, index: int) -> str:
        start, end = self.source.sentences[index]
        marks = [mark._replace(at=mark.at - start) for mark in self.markup_of(index)]
        return restored(self.source.text[start:end], spans_in(self.masked, start, end), marks).text


def split(
    text: str,
    prefix: str,
    model: LoadedModel,
    glossary: Glossary | None,
    options: TranslationOptions,
    intact: Mapping[Range, str] = {},
) -> Paragraph:
    """Split a text. `intact` has the places and masked texts of sentences that the model won't have to read."""
    spared = set(intact.values())

    def fits(sentence: str) -> bool:
        read = sentence_cased(sentence) if options["protect"] else sentence
        return sentence.strip() in spared or len(source_ids(read, model)) <= model.manifest.max_source_tokens

    languages = model.direction.source, model.direction.target
    masked, warnings, is_plain = MaskedText(text, [], []), list[TranslationWarning](), True
    if options["protect"]:
        masked, warnings, is_plain = _masked(text, model, glossary, list(intact))
    found = split_sentences(masked.text, model.direction.source, fits, options["split"])
    source = joined(found.sentences, found.gaps)
    segments = [
        Segment(numbered(sentence) if masked.spans else sentence, spans_in(masked, *place), "" if index else prefix)
        for index, (sentence, place) in enumerate(zip(found.sentences, source.sentences, strict=True))
    ]
    warnings += [TranslationWarning(WarningKind.WAS_SPLIT)] if found.was_cut else []
    if not segments and len(masked.spans) == 1 and _MAY_BE_WORDS.fullmatch(masked.spans[0].text):
        warnings.append(TranslationWarning(WarningKind.UNTRANSLATED, masked.spans[0].text))
    gaps = found.gaps_in(model.direction.target)
    gaps = [localized(gap, *languages) if options["protect"] and gap.strip() else gap for gap in gaps]
    return Paragraph(segments, masked, source, gaps, warnings, is_plain and not found.was_cut)


def plain_paragraph(text: str, language: str) -> Paragraph:
    """Split a text as for a model that can read anything. The result is only for looking its sentences up."""
    masked = mask(text)
    found = split_sentences(masked.text, language, fits=lambda _: True)
    return Paragraph([], masked, joined(found.sentences, found.gaps), found.gaps, [])


def _masked(
    text: str, model: LoadedModel, glossary: Glossary | None, intact: list[Range]
) -> tuple[MaskedText, list[TranslationWarning], bool]:
    """Mask a text's spans, what the model can't read, and the terms that hold either. Tell if it was only the first."""

    def is_free(span: Span) -> bool:
        """Tell whether a span is clear of the intact sentences, and of the marks that end the sentence before each."""
        index = bisect_right(intact, span.start, key=lambda place: place.end)
        return index == len(intact) or span.end <= intact[index].start - _END_MARKS * (span.role == "symbol")

    spans = plain = find_spans(text)
    unread, translations = [], {}
    if extra := list(filter(is_free, unreadable_spans(text, model))):
        markers = list_marker_places(text, model.direction.source)  # The model won't see them.
        spans = _widened(spans, (span for span in extra if span.end - 1 not in markers))[0]
    if any(is_numeric(text[start:end]) for start, end, _ in spans):
        new = localized(text, model.direction.source, model.direction.target)
        translations = {start: new[start:end] for start, end, _ in spans if is_numeric(text[start:end])}
    if glossary and spans:
        terms = {Span(start, end, "literal"): new for start, end, new in glossary.find_as_typed(text)}
        spans, holding = _widened(spans, filter(is_free, terms), only_around_spans=True)
        translations |= {term.start: terms[term] for term in holding}
    if words := [text[start:end] for start, end, _ in sorted(set(extra) & set(spans)) if start not in translations]:
        unread = [word for word in words if sum(map(str.isalpha, word)) > 1 and word[-1].isalpha()]
    warnings = [TranslationWarning(WarningKind.NOT_READ, *unread)] if unread else []
    return mask(text, spans, translations), warnings, spans == plain


def _widened(spans: list[Span], more: Iterable[Span], only_around_spans: bool = False) -> tuple[list[Span], list[Span]]:
    """Add spans, replacing those that they enclose and skipping partial overlaps. Return all, and those added."""
    joined, added, done = [], [], 0
    for new in more:
        first, stop = bisect_right(spans, new.start, key=lambda span: span.end), bisect_left(spans, (new.end,))
        if first == stop:
            fits = not only_around_spans
        else:
            fits = new.start <= spans[first].start and spans[stop - 1].end <= new.end
            fits &= only_around_spans or spans[first][:2] != new[:2]
        if fits:
            joined += [*spans[done:first], new]
            added.append(new)
            done = stop
    return joined + spans[done:], added


def joined(sentences: Sequence[str], gaps: Sequence[str]) -> SplitText:
    parts = [gaps[0], *(part for pair in zip(sentences, gaps[1:], strict=True) for part in pair)]
    ends = list(accumulate(map(len, parts)))
    return SplitText("".join(parts), list(map(Range, ends[:-1:2], ends[1::2])))


def spans_in(masked: MaskedText, start: int, end: int) -> list[MaskedSpan]:
    """Return the spans of a part of a masked text, with their places counted from its start."""
    first, last = (bisect_left(masked.spans, (at,)) for at in (start, end))
    return [span._replace(at=span.at - start) for span in masked.spans[first:last]]
