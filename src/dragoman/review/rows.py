"""Turn a translated text into the rows of a review file."""

from collections.abc import Iterable
from typing import NamedTuple

from dragoman.protect.spans import find_spans
from dragoman.results import TranslatedSentence, Translation
from dragoman.review.keys import CarriedState, Draft, RowKey, printed_checksum, text_checksum
from dragoman.review.places import sentence_place


class ReviewRow(NamedTuple):
    """A review row is a sentence and its translation, for a person to correct or approve."""

    line: int
    place: str  # The id by which the sentence is found again in its document. See `review.places`.
    context: str
    source: str
    target: str
    sentence: TranslatedSentence  # Its confidence, origin, match and warnings.
    file: str = ""  # The file that it is in, if a review file lists the sentences of several.
    carried: CarriedState = ""

    def key(self, details: Iterable[str]) -> RowKey:
        """Return the row's key. `details` are the texts in which its review file describes the sentence."""
        return RowKey(
            place=self.place,
            target_checksum=text_checksum(self.target),
            draft=self.draft,
            source_checksum=printed_checksum([self.source]),
            details_checksum=printed_checksum(details),
            carried=self.carried,
        )

    @property
    def draft(self) -> Draft:
        return Draft(self.sentence.origin, self.sentence.confidence, self.sentence.review)


def sentence_rows(
    line: int, source: str, translation: Translation, sentence_texts: list[str], place: str, context: str = ""
) -> list[ReviewRow]:
    """Return a row for each sentence of a text, or one row for all of it if the sentences can't stand alone.

    `sentence_texts` are the sentences that a memory will be asked for when the text is translated again.
    """
    if not translation.sentences:
        return []
    if not _sentences_stand_alone(source, translation, sentence_texts):
        return [whole_row(line, source, translation, place, context)]

    sentence_kinds = {warning.kind for sentence in translation.sentences for warning in sentence.warnings}
    general_warnings = tuple(warning for warning in translation.warnings if warning.kind not in sentence_kinds)
    rows = []
    for index, sentence in enumerate(translation.sentences):
        row = ReviewRow(
            line=line,
            place=sentence_place(place, index),
            context=context,
            source=source[slice(*sentence.source)].strip(),
            target=translation.text[slice(*sentence.target)].strip(),
            sentence=sentence._replace(warnings=sentence.warnings + general_warnings),
        )
        rows.append(row)
    return rows


def whole_row(line: int, source: str, translation: Translation, place: str, context: str = "") -> ReviewRow:
    """Return one row for a whole text."""
    sentence = TranslatedSentence(
        source=(0, len(source)),
        target=(0, len(translation.text)),
        confidence=translation.confidence,
        review=translation.review,
        origin=translation.origin,
        match=translation.match,
        warnings=translation.warnings,
    )
    return ReviewRow(line, sentence_place(place, 0), context, source.strip(), translation.text.strip(), sentence)


def _sentences_stand_alone(source: str, translation: Translation, sentence_texts: list[str]) -> bool:
    """Tell whether a memory would find each sentence's row again, and each translation has its own sentence's tags."""
    if len(translation.sentences) == 1 and not _tags(source):
        return False  # In a row for the whole text, what stands around the sentence can be corrected too.
    sources = [source[slice(*sentence.source)] for sentence in translation.sentences]
    targets = [translation.text[slice(*sentence.target)] for sentence in translation.sentences]
    return sources == sentence_texts and list(map(_tags, sources)) == list(map(_tags, targets))


def _tags(text: str) -> list[str]:
    return sorted(text[span.start : span.end] for span in find_spans(text) if span.role in ("tag", "symbol"))
