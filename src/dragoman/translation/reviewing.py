"""Bring the rows of earlier review files to a document, and carry their states on into its next review file."""

from collections.abc import Sequence

from dragoman.formats.pairs import Entry
from dragoman.memory.locating import DocumentText, DocumentVersion
from dragoman.memory.memory import ExactMatch, Memory
from dragoman.protect.glossary import Glossary
from dragoman.results import Match, Translation
from dragoman.review.checks import CHECK_KINDS
from dragoman.review.keys import CarriedState, Draft
from dragoman.review.rows import ReviewRow, sentence_rows
from dragoman.text.lines import tidy
from dragoman.text.words import has_letters
from dragoman.translation.source_text import SourceText
from dragoman.translation.split import split
from dragoman.warnings import WarningKind


def describe_text(source: SourceText, memory: Memory, typed: str | None = None) -> DocumentText:
    """Describe a text as its rows would. A message, which has its `typed` form, is always one row."""
    if typed is not None:
        return DocumentText(source.place, source.context, typed, [typed], query=source.text)
    sentences = split(source.text, memory.languages).sentence_texts()
    return DocumentText(source.place, source.context, source.text, sentences, query=source.text)


def locate_rows(texts: Sequence[DocumentText], has_keys: bool, memory: Memory, glossary: Glossary | None) -> None:
    """Let a memory find its review files' rows in a document. A draft with a new fault of terms is dropped."""
    _, target_language = memory.languages

    def is_outdated(entry: Entry) -> bool:
        draft = Draft.parse(entry.draft)
        if not glossary or draft.origin == "memory":
            return False
        warnings = glossary.check(entry.source, entry.target, target_language)
        return any(warning not in draft.explanation for warning in warnings)

    texts = [text for text in texts if has_letters(text.text)]
    if texts:
        memory.reviewed.locate(DocumentVersion(texts, has_keys), is_outdated)


def text_rows(line: int, source: SourceText, translation: Translation, memory: Memory) -> list[ReviewRow]:
    """Return the rows of a line or paragraph."""
    sentence_texts = split(source.text, memory.languages).sentence_texts()
    matched_targets = [sentence.match.target for sentence in translation.sentences if sentence.match]
    join_lengths = {}
    for join in memory.reviewed.of_text(source.place, source.text).joins:
        was_used = any(target.startswith(join.targets[0]) for target in matched_targets)
        if was_used:
            join_lengths[join.start] = len(join.rows)
    rows = sentence_rows(line, source.text, translation, sentence_texts, source.place, source.context, join_lengths)
    return [with_carried_state(row, memory) for row in rows]


def with_carried_state(row: ReviewRow, memory: Memory) -> ReviewRow:
    """Return a row with what a person made of its translation in an earlier review file."""
    if not memory.reviewed:
        return row
    match = _match_in_place(row, memory)
    return row._replace(carried=_carried_state(row, match), is_settled=match is not None and match.is_settled)


def _match_in_place(row: ReviewRow, memory: Memory) -> ExactMatch | None:
    """Return the match of an earlier review file's row for the same sentence, if it has the same translation."""
    match = memory.exact(row.source, row.context, row.place)
    if match and match.rank.is_in_place and tidy(match.translation.text) == tidy(row.target):
        return match
    return None


def _carried_state(row: ReviewRow, match: ExactMatch | None) -> CarriedState:
    if row.target and any(reason.is_of(WarningKind.REJECTED) for reason in row.sentence.reasons):
        return "rejected"
    if row.carried:
        return row.carried
    if not match:
        return ""
    if not match.draft:
        return _approved_state(row, match.match)
    if match.draft.is_joined:
        return "joined"
    return ""


def _approved_state(row: ReviewRow, match: Match) -> CarriedState:
    if match.is_confirmed:
        return "confirmed"
    if any(reason.is_of(kind) for reason in row.sentence.reasons for kind in CHECK_KINDS):
        return "corrected"
    return "approved"
