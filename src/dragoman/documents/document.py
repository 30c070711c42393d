"""A file to translate, and the document that `extract` makes of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from dragoman.documents.codes import Payload
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import EarlierTranslation, Segment
from dragoman.documents.sites import Site, TabIds, find_site, find_tab_ids
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.text.languages import language_code, same_language
from dragoman.warnings import TranslationWarning

AnySkeleton = TypeVar("AnySkeleton")


class MergeError(DragomanError):
    """An earlier translation can't be merged with its source. The remedy depends on the command, which adds it."""


class InputFile(NamedTuple):
    """An input file is the bytes of a file, with its format and the languages that it is translated between."""

    content: bytes
    name: str  # What error messages and warnings call it.
    format: str
    source: str
    target: str
    earlier: "InputFile | None" = None  # The file that the result will replace, if its translations are to be kept.
    encoding: str | None = None  # It overrules what the file declares, but not a byte-order mark.
    # The names of the earlier file's strings that the record knows. Lists of unequal length are merged only if it does.
    recorded_names: Collection[str] = ()
    site: Site = ""  # For Markdown, the builder that it is written for.
    target_spelling: str = ""  # What a multilingual file is to call the target language, if a project says.

    @property
    def place_noun(self) -> str:
        return FORMATS[self.format].place_noun

    def place(self, line: int) -> str:
        """Say where something is, as in "talk.pptx, slide 3"."""
        return f"{self.name}, {self.place_noun} {line}"

    tab_ids: TabIds = ""

    def with_site_of(self, page: Path) -> Self:
        """Return the file with what the settings of the site around a page say about its Markdown."""
        site = find_site(page)
        if site == "mkdocs":
            return self._replace(site=site, tab_ids=find_tab_ids(page))
        return self._replace(site=site)


class DocumentWarning(NamedTuple):
    """A document warning is a warning with the line that it is about."""

    warning: TranslationWarning
    line: int | None = None  # None if it is about the whole document.

    def message(self, name: str, place_noun: str = "line") -> str:
        if self.line:
            return f"{name}, {place_noun} {self.line}: {self.warning}"
        return self.warning


class Orphan(NamedTuple):
    """An orphan is a translation that the earlier file of keys has, and for which the input has no segment."""

    id: str  # It tells the orphan from the document's others.
    line: int  # In the earlier file.
    name: str  # What `Segment.name` was.
    translation: EarlierTranslation
    source: str = ""  # In a bilingual file, the source as it was typed, or else as `CodedText` writes it.
    context: str = ""  # In a bilingual file, what `Segment.context` was.
    comment: str = ""  # What people have written beside it, if that would go with it.
    must_go: bool = False  # It can't stay as a translation, as a list's surplus item can't.


class Block(NamedTuple):
    """A block is a paragraph, a cue or the like, in a format without keys.

    A file's structure alone decides its blocks, so a document and its translation have the same blocks in the same
    order. Segments depend on the words too: a sentence may run over several cues, and a menu may be several segments.
    """

    line: int
    kind: str  # Such as "heading" or "cell". A block's text can be put in the place of any block of its kind.
    content: str  # Its parsed text and markup, which are the same however the file wraps, escapes or ends its lines.
    typed: str  # As the file has it, for a person to copy back.
    segment_ids: tuple[str, ...]  # The segments that it shows. Text that is only copied, such as code, has none.
    original: object = None  # Whatever the format needs to write it into another file.
    is_aside: bool = False  # It is outside the running text, as alt text is, and so is easily left untranslated.


@dataclass(frozen=True)
class Document(Generic[Payload, AnySkeleton]):
    """A document is a file taken apart into its segments and its skeleton, which is everything else.

    Nothing changes a document. Translating or editing it gives a new one, which shares the skeleton.
    """

    file: InputFile
    segments: list[Segment[Payload]]
    skeleton: AnySkeleton
    languages: Sequence[tuple[str | None, str | None]] = ()  # Each source and target language that the file declares.
    warnings: Sequence[DocumentWarning] = ()
    approved: Sequence[Entry] = ()  # The reviewed translations that the file has already.
    all_keys: Sequence[str] = ()  # In a format with keys, one for each text of the input, whether translated or not.
    kept_count: int = 0  # How many of the file's existing translations have no segment, and so always stay.
    orphans: Sequence[Orphan] = ()
    # These two are set before `render`, by whoever knows the record.
    removed_orphans: Collection[str] = ()  # The ids of the orphans to leave out. In PO they become obsolete.
    # By a block's index, what `carry_over` gave for it. It is written in that block's place, whatever its segments say.
    carried_blocks: Mapping[int, object] = field(default_factory=dict)

    def with_segments(self, changed: Iterable[Segment[Payload]]) -> Self:
        """Return the document with the `changed` segments replacing the segments that have the same ids."""
        segments = {segment.id: segment for segment in self.segments}
        for segment in changed:
            if segment.id not in segments:
                raise KeyError(f"{self.file.name} has no segment {segment.id!r}")
            segments[segment.id] = segment
        return replace(self, segments=list(segments.values()))


def is_other_language(declared: str | None, expected: str) -> bool:
    """Tell whether a declared language differs from the expected one. An unknown language ("und") fits any."""
    if not declared or expected == "und":
        return False
    return not same_language(language_code(declared), expected)


def is_of_source_language(file: InputFile, declared_target: str | None) -> bool:
    """Tell whether a bilingual file "translates" into the source language, as the catalogues that tools export may."""
    if not declared_target or "und" in (file.source, file.target):
        return False
    return is_other_language(declared_target, file.target) and not is_other_language(declared_target, file.source)


def has_languages(file: InputFile, source: str | None, target: str | None) -> bool:
    """Tell whether translations that declare these languages are in the direction that a file is translated in."""
    return not (is_other_language(source, file.source) or is_other_language(target, file.target))


def check_language(file: InputFile, declared: str | None) -> None:
    """Refuse to keep the translations of a file that has another target language."""
    if is_other_language(declared, file.target):
        raise MergeError(f"{file.name} holds translations into {declared}, not {file.target}.")
