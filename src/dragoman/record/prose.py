"""The units of a file without keys. A paragraph's translation is found by the known paragraphs around it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.documents import blocks, carry_over, extract
from dragoman.documents.coded_text import CodedText
from dragoman.documents.codes import Fragment
from dragoman.documents.document import Block, Document, InputFile, MergeError
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import Segment, State
from dragoman.documents.subtitles.document import joined_fragment
from dragoman.errors import DragomanError
from dragoman.record.entries import UNKNOWN_SOURCE, RecordEntry, text_hash
from dragoman.record.history import History
from dragoman.record.sequences import Gap, line_up
from dragoman.record.units import Changes, Existing, KeptTranslation, SegmentPair, Unit, UnitView, WrittenHashes
from dragoman.text.encodings import decode_file

SUBTITLE_FORMATS = ("srt", "vtt")
_MAX_SHORT_WORDS = 3


class PlacementError(MergeError):
    """A translated file has text that can't be matched with its source."""


class _TranslatedBlock(NamedTuple):
    block: Block
    segments: list[Segment[Any]]  # The segments that it shows, whose "sources" are the translation.


class ProseView(UnitView):
    has_keys = False
    has_names = False

    def __init__(self, file: InputFile) -> None:
        self.document = extract(file._replace(earlier=None))
        self.file = file
        self._rivals: dict[Existing, list[RecordEntry]] = {}  # A merge may leave several entries for one block.
        self._blocks: dict[Unit, Block] = {}
        self._units_of_segment: dict[str, list[Unit]] = defaultdict(list)
        self._carried: dict[Unit, object] = {}
        self._add_units()
        self.units = list(self._blocks)
        self.existing = []
        if file.earlier:
            self.existing = _read_translation(file, file.earlier)

    def place(self, history: History) -> None:
        self._find_entries(history)
        unit_sources = {unit.source for unit in self.units}
        sources = [_known_source(existing, history, unit_sources) for existing in self.existing]
        equals, gaps = line_up(sources, [unit.source for unit in self.units])
        for index, unit_index in equals.items():
            self.existing[index].unit = self.units[unit_index]
        for gap in gaps:
            self._place_gap(gap, sources, history)

    def entry_for_other_source(self, existing: Existing, history: History) -> RecordEntry | None:
        in_file = history.file.with_translation(existing.hash)
        if not existing.recorded:
            candidates = [*in_file, *history.gone.with_translation(existing.hash)]
        elif _is_short(existing):
            candidates = [entry for entry in history.past_beside(existing.recorded[0]) if entry in in_file]
        else:
            candidates = [entry for entry in in_file if entry.is_past]
        if existing.recorded and not in_file:
            candidates = list(history.private.with_translation(existing.hash))
        return candidates[0] if candidates else None

    def may_have_come_back(self, existing: Existing, history: History) -> bool:
        in_file = history.file.with_translation(existing.hash)
        if _is_short(existing):
            return any(entry.is_past and entry.is_machine for entry in in_file)
        return bool(in_file)

    def units_sharing(self, unit: Unit) -> Sequence[Unit]:
        if not unit.segments:
            return [unit]
        return self._units_of_segment[unit.segments[0].id]

    def is_equivalent(self, output: bytes) -> bool:
        """A formatter's spacing, line ends and spelling of Markdown make no difference."""
        earlier = self.file.earlier
        if not earlier or output == earlier.content or FORMATS[self.file.format].is_archive:
            return super().is_equivalent(output)
        return _structure_of(output, self.file) == _structure_of(earlier.content, self.file)

    def can_keep(self, unit: Unit, existing: Existing) -> bool:
        if _kind(existing) != self._blocks[unit].kind:
            return False
        self._carried[unit] = carry_over(self.document, self._blocks[unit], _original(existing).block)
        return self._carried[unit] is not None

    def pairs(self, unit: Unit, kept: KeptTranslation) -> list[SegmentPair]:
        fragments = self._translated_fragments(unit, kept)
        if len(fragments) != len(unit.segments):
            return []
        pairs = []
        for segment, fragment in zip(unit.segments, fragments, strict=True):
            coded_text = CodedText(segment)
            pairs.append(SegmentPair(segment, coded_text.text.strip(), coded_text.write(fragment).strip()))
        return pairs

    def apply(self, changes: Changes) -> Document[Any, Any]:
        carried_blocks = {index: self._carried[unit] for index, unit in enumerate(self.units) if unit in changes.kept}
        kept_segments = []
        for segment in self.document.segments:
            units = self._units_of_segment.get(segment.id)
            if units and all(unit in changes.kept for unit in units):
                kept_segments.append(replace(segment, state=State.KEPT))
        return replace(self.document.with_segments(kept_segments), carried_blocks=carried_blocks)

    def hashes_in(self, output: bytes) -> WrittenHashes:
        file = self.document.file
        written = _read_translation(file, file._replace(content=output))
        hashes = [existing.hash for existing in written]
        if list(map(_kind, written)) != [block.kind for block in self._blocks.values()]:
            return WrittenHashes(of_units={}, others=hashes)
        return WrittenHashes(dict(zip(self.units, hashes, strict=True)))

    def _add_units(self) -> None:
        segments = {segment.id: segment for segment in self.document.segments}
        for block in blocks(self.document):
            block_segments = [segments[segment_id] for segment_id in block.segment_ids]
            unit = Unit("", block.line, _block_hash(block), block.typed, block_segments, is_aside=block.is_aside)
            self._blocks[unit] = block
            for segment_id in block.segment_ids:
                self._units_of_segment[segment_id].append(unit)

        # The cues that one sentence runs over are translated together, so each has changed if any has.
        for units in self._units_of_segment.values():
            if len(units) > 1:
                joint_source = "".join(unit.source for unit in units)
                for position, unit in enumerate(units):
                    unit.source = text_hash(f"{joint_source} {position}")

    def _find_entries(self, history: History) -> None:
        """Give a block the entry that has its hash, or else the entry of the block that it has taken the place of."""
        entries = history.current
        equals, gaps = line_up([existing.hash for existing in self.existing], [entry.translation for entry in entries])
        for gap in gaps:
            if len(gap.left) == len(gap.right):
                equals.update(zip(gap.left, gap.right, strict=True))
            elif len(gap.left) == 1:
                self._rivals[self.existing[gap.left[0]]] = [entries[index] for index in gap.right]
        for index, entry_index in equals.items():
            self.existing[index].recorded = (entries[entry_index],)

    def _place_gap(self, gap: Gap, sources: list[str], history: History) -> None:
        """Place the blocks between two that are placed. Only a block that we know may be left without a unit."""
        translations = [self.existing[index] for index in gap.left]
        units = [self.units[index] for index in gap.right]
        if self._place_in_order(translations, units):
            for existing in translations:
                existing.recorded = existing.recorded or self._rivals.get(existing, ())
            return

        # A block that the record knows is of a source that has gone, and the others may be of the sources that came.
        unknown = [self.existing[index] for index in gap.left if sources[index] == UNKNOWN_SOURCE]
        if unknown and not self._place_in_order(unknown, units):
            raise self._placement_error(unknown[0])
        if not unknown:
            self._place_by_length([existing for existing in translations if _is_edited(existing, history)], units)
        for unit in units:
            unit.may_follow = translations

    def _place_in_order(self, translations: list[Existing], units: list[Unit]) -> bool:
        """Pair blocks with units one by one, if they are equally many and of the same kinds."""
        if list(map(_kind, translations)) != [self._blocks[unit].kind for unit in units]:
            return False
        for existing, unit in zip(translations, units, strict=True):
            existing.unit = unit
        return True

    def _place_by_length(self, translations: list[Existing], units: list[Unit]) -> None:
        """Guess which unit each edited block is of, as its source has changed too. It will be marked in any case."""
        free_units = list(units)
        for existing in translations:
            distances = {}
            for unit in free_units:
                if self._blocks[unit].kind == _kind(existing):
                    distances[unit] = abs(len(unit.text) - len(existing.text))
            if distances:
                existing.unit = min(distances, key=distances.__getitem__)
                free_units.remove(existing.unit)

    def _placement_error(self, existing: Existing) -> PlacementError:
        assert self.file.earlier
        return PlacementError(
            f"{self.file.earlier.place(existing.line)} has text that isn't ours, and it can't be told which part "
            f"of {self.file.name} it translates."
        )

    def _translated_fragments(self, unit: Unit, kept: KeptTranslation) -> list[Fragment[Any]]:
        """Return the fragments of a unit's translation. The first cue of a sentence gets those of all its cues."""
        if not unit.segments:
            return []
        sharers = self.units_sharing(unit)
        translations = [_original(existing) for existing in map(kept, sharers) if existing]
        if unit is not sharers[0] or len(translations) < len(sharers):
            return []
        if self.document.file.format in SUBTITLE_FORMATS:
            return [joined_fragment([translation.block for translation in translations])]
        return [segment.source for segment in translations[0].segments]


def _read_translation(file: InputFile, translation: InputFile) -> list[Existing]:
    """Return the blocks of a file's translation."""
    encoding = file.encoding if FORMATS[file.format].keeps_encoding else None
    document = extract(translation._replace(source=file.target, earlier=None, encoding=encoding))
    segments = {segment.id: segment for segment in document.segments}
    translations = []
    for block in blocks(document):
        original = _TranslatedBlock(block, [segments[segment_id] for segment_id in block.segment_ids])
        translations.append(Existing("", block.line, _block_hash(block), block.typed, must_go=True, original=original))
    return translations


def _known_source(existing: Existing, history: History, unit_sources: set[str]) -> str:
    """Return the hash of the source that a block stands for, as far as the record can say."""
    if existing.recorded:
        return existing.recorded[0].source
    entries = [*history.file.with_translation(existing.hash), *history.gone.with_translation(existing.hash)]
    entries += [entry for entry in history.language.with_translation(existing.hash) if entry.source in unit_sources]
    if not entries:
        return UNKNOWN_SOURCE
    return entries[0].source


def _is_short(existing: Existing) -> bool:
    """Tell whether a person could by chance write the very text that another block has or had."""
    return len(existing.text.split()) <= _MAX_SHORT_WORDS


def read_text(content: bytes, file: InputFile) -> str:
    """Return the text of a translation of a file, in any format that isn't an archive."""
    encoding = file.encoding if FORMATS[file.format].keeps_encoding else None
    try:
        return decode_file(content, file.name, encoding).text
    except DragomanError:  # A page may declare an encoding of its own. Its words can be compared all the same.
        return content.decode("latin-1")


def _structure_of(content: bytes, file: InputFile) -> list[str]:
    text = read_text(content, file)
    if FORMATS[file.format].is_markdown:
        from dragoman.documents.markdown.parser import STANDARD_PARSER

        environment: dict[str, Any] = {}
        text = STANDARD_PARSER.render(text, environment) + " ".join(sorted(environment.get("references", ())))
    return text.split()


def _block_hash(block: Block) -> str:
    return text_hash(f"{block.kind}\0{block.content}")


def _original(existing: Existing) -> _TranslatedBlock:
    assert isinstance(existing.original, _TranslatedBlock)
    return existing.original


def _kind(existing: Existing) -> str:
    return _original(existing).block.kind


def _is_edited(existing: Existing, history: History) -> bool:
    return bool(existing.recorded) and not history.file.with_translation(existing.hash)
