"""Turn a translated text into the rows of a review file."""

from collections.abc import Iterable, Mapping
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
    sentence: TranslatedSentence  # Its confidence, origin, match and reasons.
    file: str = ""  # The file that it is in, if a review file lists the sentences of several.
    carried: CarriedState = ""
    place_noun: str = "line"  # What `line` counts, such as slides.
    segment_id: str = ""  # Of the document's segment that holds it.
    shown: str | None = None  # The translation that a person was shown, if `target` is their correction of it.
    is_settled: bool = False  # It is as the editor left it. See `review.keys`.

    def key(self, details: Iterable[str]) -> RowKey:
        """Return the row's key. `details` are the texts in which its review file describes the sentence."""
        shown = self.target if self.shown is None else self.shown
        return RowKey(
            place=self.place,
            target_checksum=text_checksum(shown),
            draft=self.draft,
            source_checksum=printed_checksum([self.source]),
            details_checksum=printed_checksum(details),
            carried=self.carried,
            settled_checksum=text_checksum(self.target) if self.is_settled else "",
        )

    @property
    def explanation(self) -> str:
        """Return the messages of all the reasons why the sentence needs review."""
        return " ".join(reason.message for reason in self.sentence.reasons)

    @property
    def draft(self) -> Draft:
        return Draft(self.sentence.origin, self.sentence.confidence, self.sentence.review)


def sentence_rows(
    line: int,
    source: str,
    translation: Translation,
    sentence_texts: list[str],
    place: str,
    context: str,
    join_lengths: Mapping[int, int],
) -> list[ReviewRow]:
    """Return a row for each sentence of a text, or one row for all of it if the sentences can't stand alone.

    `sentence_texts` are the sentences that a memory will be asked for when the text is translated again. `join_lengths`
    maps the first of some sentences that a reviewer has joined to their number. All but the first get an empty row.
    """
    if not translation.sentences:
        return []
    groups = _group_sentences(source, translation, sentence_texts, join_lengths)
    if not groups or not _sentences_stand_alone(source, translation, groups):
        return [whole_row(line, source, translation, place, context)]

    rows: list[ReviewRow] = []
    for sentence, group in zip(translation.sentences, groups, strict=True):
        target = translation.text[slice(*sentence.target)].strip()
        for text in group:
            row = ReviewRow(
                line=line,
                place=sentence_place(place, len(rows)),
                context=context,
                source=text.strip(),
                target=target,
                sentence=sentence,
                carried="joined" if len(group) > 1 else "",
            )
            rows.append(row)
            target = ""
    return rows


def whole_row(line: int, source: str, translation: Translation, place: str, context: str = "") -> ReviewRow:
    """Return one row for a whole text."""
    sentence = TranslatedSentence(
        source=(0, len(source)),
        target=(0, len(translation.text)),
        confidence=translation.confidence,
        reasons=translation.reasons,
        origin=translation.origin,
        match=translation.match,
    )
    return ReviewRow(line, sentence_place(place, 0), context, source.strip(), translation.text.strip(), sentence)


def _group_sentences(
    source: str, translation: Translation, sentence_texts: list[str], join_lengths: Mapping[int, int]
) -> list[list[str]]:
    """Return the sentence texts that each translated sentence covers, or nothing if the text was divided otherwise."""
    groups = []
    start = 0
    for sentence in translation.sentences:
        covered = source[slice(*sentence.source)]
        group = sentence_texts[start : start + 1]
        if group != [covered]:
            group = sentence_texts[start : start + join_lengths.get(start, 0)]
        if not group or not all(text in covered for text in group):
            return []
        groups.append(group)
        start += len(group)
    if start != len(sentence_texts):
        return []
    return groups


def _sentences_stand_alone(source: str, translation: Translation, groups: list[list[str]]) -> bool:
    """Tell whether the sentences are to have rows of their own, for which each translation must have its own tags."""
    if sum(map(len, groups)) == 1 and not _tags(source):
        return False  # In a row for the whole text, what stands around the sentence can be corrected too.
    sources = [source[slice(*sentence.source)] for sentence in translation.sentences]
    targets = [translation.text[slice(*sentence.target)] for sentence in translation.sentences]
    return list(map(_tags, sources)) == list(map(_tags, targets))


def _tags(text: str) -> list[str]:
    return sorted(text[span.start : span.end] for span in find_spans(text) if span.role in ("tag", "symbol"))
