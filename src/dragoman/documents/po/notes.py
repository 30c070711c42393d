"""Our comments on a PO entry: where its translation came from, why it needs review, and what it replaced."""

import re
import zlib
from collections.abc import Sequence

from dragoman.documents.segments import EARLIER_NOTE, REVIEW_NOTE, EarlierTranslation, FileMark, Provenance
from dragoman.errors import DragomanError
from dragoman.formats.po_syntax import Catalogue, PoEntry, escape, is_translators_comment, parse
from dragoman.warnings import WarningKind

# Only release 778c690 wrote the checksum.
_ORIGIN_NOTE = re.compile(r"dragoman: From (?P<origin>[a-z ]+?)(?: \((?P<checksum>[0-9a-f]{8})\))?\.")
_WRAP_WIDTH = 77  # That release wrapped the review note, and some tools wrap any comment.
_WARNING_OPENINGS = tuple(filter(None, (kind.value.partition("{")[0][:20] for kind in WarningKind)))


def status_notes(provenances: Sequence[Provenance]) -> list[str]:
    """Return the comments that say why an entry needs review, if it does, and where its translations came from."""
    if not provenances:
        return []
    notes = []
    doubt = max((provenance.doubt for provenance in provenances), key=len)
    if doubt:
        notes.append(f"# {REVIEW_NOTE} {' '.join(doubt.split())}")
    notes.append(f"# dragoman: From {_describe_origin(provenances)}.")
    return notes


def earlier_note(sources: Sequence[str], translations: Sequence[str]) -> str:
    """Return the comment that keeps an entry's replaced translations, escaped as they were in their strings."""
    source = " / ".join(dict.fromkeys(filter(None, sources)))
    translation = " / ".join(filter(None, translations))
    return "# " + EARLIER_NOTE.format(escape(source), escape(translation))


def previous_msgid(catalogue: Catalogue, entry: PoEntry) -> str:
    """Return the msgid that msgmerge has noted as the source of a fuzzy entry's translation, if it has."""
    lines = catalogue.lines[entry.first_line : entry.keyword_lines["msgid"].start]
    text = "".join(line.removeprefix("#|") for line in lines if line.startswith("#|"))
    if not text:
        return ""
    keyword = "msgstr[0]" if "msgid_plural" in text else "msgstr"
    try:
        return "".join(previous.msgid for previous in parse(f'{text}{keyword} ""'.encode(), name="").entries)
    except DragomanError:  # Tools ignore such a comment if it is malformed.
        return ""


def status_note_lines(entry: PoEntry) -> list[int]:
    """Return the lines of an entry's `status_notes`. An `earlier_note` isn't one, as it holds a person's text."""
    lines = []
    note_line = ""  # The line before, if it belongs to a review note.
    for index, text in _translators_comments(entry).items():
        if _ORIGIN_NOTE.fullmatch(text):
            lines.append(index)
            note_line = ""
        elif text.startswith(REVIEW_NOTE) or _continues(note_line, text):
            lines.append(index)
            note_line = text
        else:
            note_line = ""
    return lines


def lasting_comments(entry: PoEntry) -> list[str]:
    """Return an entry's translator's comments, except our `status_notes`."""
    our_lines = status_note_lines(entry)
    return [entry.comments[index] for index in _translators_comments(entry) if index not in our_lines]


def earlier_translation(entry: PoEntry, form: int) -> EarlierTranslation | None:
    """Return one of an entry's translations with what the file says about it, or None if it is blank."""
    text = entry.translation(form)
    if not text:
        return None
    if not entry.is_fuzzy:
        return EarlierTranslation(text, FileMark.APPROVED)
    origin = _signed_origin(entry)
    if not origin:
        return EarlierTranslation(text, FileMark.UNREVIEWED)
    return EarlierTranslation(text, FileMark.OURS, has_approved="memory" in origin)


def _describe_origin(provenances: Sequence[Provenance]) -> str:
    origins = {provenance.origin for provenance in provenances}
    if origins == {"memory"}:
        return "the memory"
    if any(provenance.has_approved for provenance in provenances):
        return "the memory and the model"
    if "guided" in origins and "model" not in origins:
        return "the model and near matches"
    return "the model"


def _translators_comments(entry: PoEntry) -> dict[int, str]:
    """Return the text of each translator's comment, by its line."""
    texts = {}
    for index, comment in entry.comments.items():
        if is_translators_comment(comment):
            texts[index] = comment.lstrip("#").strip()
    return texts


def _continues(note_line: str, text: str) -> bool:
    """Tell whether a comment is the rest of a wrapped review note, and not something that a person put below it."""
    if not text or not 0 < len(note_line) <= _WRAP_WIDTH:
        return False
    if len(f"{note_line} {text.split()[0]}") < _WRAP_WIDTH:
        return False
    return not note_line.endswith(".") or text.startswith(_WARNING_OPENINGS)


def _signed_origin(entry: PoEntry) -> str | None:
    """Return the origin that release 778c690 noted, if its checksum shows that the entry is untouched since."""
    if not any(comment.endswith(").") for comment in entry.comments.values()):
        return None
    review_note: list[str] = []
    for text in _translators_comments(entry).values():
        note = _ORIGIN_NOTE.fullmatch(text)
        if note and note["checksum"] == _checksum(entry, review_note):
            return note["origin"]
        if review_note or text.startswith(REVIEW_NOTE):
            review_note.append(text)
    return None


def _checksum(entry: PoEntry, review_note: list[str]) -> str:
    note_without_spaces = "".join("".join(review_note).split())  # A tool may wrap comments anew.
    content = "\0".join([entry.msgid, *entry.translations, note_without_spaces])
    return f"{zlib.crc32(content.encode()):08x}"
