"""Turn documents and their translations into sentence pairs.

The aligner's result is a list of beads. A bead is a run of source sentences with the target sentences that translate
them, and either side may be empty.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Unpack

from dragoman.data.sentence_alignment.aligner import TextPair, align_sentences, are_translations
from dragoman.data.sentence_alignment.sentences import Bead, DocumentSentence
from dragoman.data.sentence_alignment.writing import AlignedPair, writer_for
from dragoman.documents.reading import Passage, read_passages
from dragoman.errors import DragomanError
from dragoman.formats.scores import TRUSTED_SCORE, is_low
from dragoman.interop.locate import model_folder
from dragoman.options import AlignmentOptions, with_defaults
from dragoman.runtime.files import PathLike, user_path
from dragoman.storage.manifest import read_manifest
from dragoman.text.identification import label_of, other_language
from dragoman.text.languages import Languages, parse_direction
from dragoman.text.lines import format_suffix
from dragoman.text.sentences import join_sentences, sentences_of
from dragoman.translation.translator import BLOCK_TEXTS, Translator
from dragoman.workflows.destinations import Destination, IfEdited
from dragoman.workflows.document_pairs import FilePair, pair_documents

log = logging.getLogger(__name__)

MAX_SENTENCES = 2_000_000  # Of both languages together.
SAMPLE_SENTENCES = 50  # A document's language is identified from at most this many sentences.
NO_SENTENCES = range(0)


@dataclass
class _Document:
    path: Path
    language: str
    sentences: list[Passage] = field(default_factory=list)
    ends_paragraph: list[bool] = field(default_factory=list)  # For each sentence.

    @property
    def has_keys(self) -> bool:
        """Whether it is a file of an app's strings, each of which has a key."""
        return bool(self.sentences[0].key)


@dataclass
class _DocumentPair:
    """A document and its translation. Aligning them gives either their beads or a fault."""

    source: _Document
    target: _Document
    beads: list[Bead] = field(default_factory=list)
    fault: str | None = None  # Why they can't be a text and its translation.


class _HelperModel(NamedTuple):
    """A model that helps the aligner by translating one side into the other's language."""

    translator: Translator
    translates_target: bool


def align(
    original: PathLike,
    translation: PathLike,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[AlignmentOptions],
) -> list[AlignedPair]:
    """Return the sentence pairs of a document and its translation, or of two folders of them, in order.

    A sentence with no partner has an empty other side. `out` names a TSV or TMX file to write them to. One that
    someone may have corrected is replaced only with `force`.
    """
    options = with_defaults(AlignmentOptions, options)
    languages = parse_direction(options["source"], options["target"])
    output = user_path(out) if out else None
    write = writer_for(output or Path("-"))
    file_pairs = pair_documents(user_path(original), user_path(translation), languages)
    destination = None
    if output:
        inputs = [file for pair in file_pairs for file in pair]
        destination = Destination(output, "alignment", (format_suffix(output),), inputs, force)
        destination.check()
    helper = None
    if options["model"]:
        helper = _load_helper(options["model"], languages, options["device"])

    document_pairs = _read_documents(file_pairs, languages, options)
    _align_documents(document_pairs, helper)
    _report_faults(document_pairs)

    names_files = user_path(original).is_dir()
    pairs = []
    for documents in document_pairs:
        pairs += [_make_pair(bead, documents, names_files) for bead in documents.beads]
    if destination:
        content = BytesIO()
        write(content, pairs, languages)
        destination.write(content.getvalue(), IfEdited.REFUSE)
    _log_counts(pairs, languages)
    return pairs


def _load_helper(model: PathLike, languages: Languages, device: str) -> _HelperModel:
    """Load a model to translate the source, or else the target if it has only that direction."""
    manifest = read_manifest(model_folder(model))
    source, target = languages
    if not manifest.matching_directions(source, target) and manifest.matching_directions(target, source):
        return _HelperModel(Translator.load(model, source=target, target=source, device=device), translates_target=True)
    return _HelperModel(Translator.load(model, source=source, target=target, device=device), translates_target=False)


def _read_documents(file_pairs: list[FilePair], languages: Languages, options: AlignmentOptions) -> list[_DocumentPair]:
    source, target = languages
    document_pairs = []
    sentences_allowed = MAX_SENTENCES
    for files in file_pairs:
        pair = _DocumentPair(_Document(files.original, source), _Document(files.translation, target))
        for document in (pair.source, pair.target):
            _read_sentences(document, target, options, sentences_allowed)
            sentences_allowed -= len(document.sentences)
        document_pairs.append(pair)
    return document_pairs


def _read_sentences(
    document: _Document, target_language: str, options: AlignmentOptions, sentences_allowed: int
) -> None:
    """Fill a document with the sentences of its file, and fail as soon as they exceed `sentences_allowed`."""
    by_line = not options["split"]
    for passage in read_passages(document.path, document.language, target_language, options["encoding"], by_line):
        texts = [passage.text]
        if options["split"] and not passage.key:  # A string with a key is paired whole.
            texts = sentences_of(passage.text, document.language)
        for number, text in enumerate(texts, start=1):
            document.sentences.append(passage._replace(text=text))
            document.ends_paragraph.append(number == len(texts))
        if len(document.sentences) > sentences_allowed:
            raise DragomanError(f"The texts have over {MAX_SENTENCES:,} sentences. Align fewer at a time.")


def _align_documents(document_pairs: list[_DocumentPair], helper: _HelperModel | None) -> None:
    """Give each pair of documents its beads, or else its fault."""
    pairs_without_keys = []
    for pair in document_pairs:
        pair.fault = _find_fault(pair)
        if pair.fault:
            continue
        if pair.source.has_keys and pair.target.has_keys:
            pair.beads = _align_by_keys(pair)
        else:
            pairs_without_keys.append(pair)

    # These pairs are aligned in one call, so that what the aligner learns from each pair helps with the other pairs.
    bead_lists = align_sentences([_prepare_texts(pair, helper) for pair in pairs_without_keys])
    for pair, beads in zip(pairs_without_keys, bead_lists, strict=True):
        if are_translations(beads):
            pair.beads = beads

    for pair in document_pairs:
        if not pair.fault and not pair.beads:
            pair.fault = "too few of their sentences match"


def _find_fault(pair: _DocumentPair) -> str | None:
    """Return why two documents can't be a text and its translation, if that shows before they are aligned."""
    for document, other in ((pair.source, pair.target), (pair.target, pair.source)):
        if not document.sentences:
            return f"{document.path} has no text"
        stride = math.ceil(len(document.sentences) / SAMPLE_SENTENCES)
        sample = [sentence.text for sentence in document.sentences[::stride]]
        if other_language(sample, document.language) == label_of(other.language):
            return f"{document.path} is in {other.language}, not {document.language}"
    if pair.source.sentences == pair.target.sentences:
        return "they are the same"
    return None


def _align_by_keys(pair: _DocumentPair) -> list[Bead]:
    """Pair an app's strings by their keys, with unpaired target strings last. Return no beads if no key is shared."""
    target_indexes = {string.key: index for index, string in enumerate(pair.target.sentences)}
    paired_indexes = set()
    beads = []
    for source_index, string in enumerate(pair.source.sentences):
        partner = NO_SENTENCES
        if string.key in target_indexes:
            target_index = target_indexes.pop(string.key)
            paired_indexes.add(target_index)
            partner = _one_sentence(target_index)
        beads.append(Bead(_one_sentence(source_index), partner, probability=1.0))
    if not paired_indexes:
        return []

    for target_index in range(len(pair.target.sentences)):
        if target_index not in paired_indexes:
            beads.append(Bead(NO_SENTENCES, _one_sentence(target_index), probability=1.0))
    return beads


def _one_sentence(index: int) -> range:
    return range(index, index + 1)


def _prepare_texts(pair: _DocumentPair, helper: _HelperModel | None) -> TextPair:
    """Return both documents' sentences as the aligner takes them, one side with the helper's translations."""
    source = _aligner_sentences(pair.source)
    target = _aligner_sentences(pair.target)
    if helper is None:
        return source, target
    if helper.translates_target:
        return source, _add_translations(target, helper.translator, pair.target.path)
    return _add_translations(source, helper.translator, pair.source.path), target


def _aligner_sentences(document: _Document) -> list[DocumentSentence]:
    return [
        DocumentSentence(sentence.text, ends_paragraph)
        for sentence, ends_paragraph in zip(document.sentences, document.ends_paragraph, strict=True)
    ]


def _add_translations(sentences: list[DocumentSentence], translator: Translator, path: Path) -> list[DocumentSentence]:
    translated = []
    for start in range(0, len(sentences), BLOCK_TEXTS):
        log.info(f"Translating {path}: {start:,} of {len(sentences):,} sentences.")
        block = sentences[start : start + BLOCK_TEXTS]
        n_best_lists = translator.n_best([sentence.text for sentence in block], beam=1)
        for sentence, (best,) in zip(block, n_best_lists, strict=True):
            translated.append(sentence._replace(translation=best.text))
    return translated


def _report_faults(document_pairs: list[_DocumentPair]) -> None:
    """Warn of each pair of documents that has a fault, or fail if they all have one."""
    messages = [
        f"{pair.source.path} and {pair.target.path} don't seem to be a text and its translation: {pair.fault}."
        for pair in document_pairs
        if pair.fault
    ]
    if len(messages) == len(document_pairs):
        summary = messages[0]
        if len(messages) > 1:
            summary += " Nor do the others."
        raise DragomanError(f"{summary} Check the files, --from and --to.")
    for message in messages:
        log.warning(f"{message} They are left out.")


def _make_pair(bead: Bead, documents: _DocumentPair, names_files: bool) -> AlignedPair:
    sources = [documents.source.sentences[index] for index in bead.source]
    targets = [documents.target.sentences[index] for index in bead.target]
    source_file = None
    target_file = None
    if names_files:
        source_file = str(documents.source.path)
        target_file = str(documents.target.path)
    return AlignedPair(
        source=join_sentences([sentence.text for sentence in sources], documents.source.language),
        target=join_sentences([sentence.text for sentence in targets], documents.target.language),
        score=round(bead.probability, 3),
        source_lines=sorted({sentence.line for sentence in sources}),
        target_lines=sorted({sentence.line for sentence in targets}),
        source_file=source_file,
        target_file=target_file,
    )


def _log_counts(pairs: Sequence[AlignedPair], languages: Languages) -> None:
    complete = [pair for pair in pairs if pair.source and pair.target]
    unsure = [pair for pair in complete if is_low(pair.score)]
    lone_sources = [pair for pair in pairs if not pair.target]
    lone_targets = [pair for pair in pairs if not pair.source]
    source, target = languages
    log.info(
        f"Pairs: {len(complete):,}, of which {len(unsure):,} score under {TRUSTED_SCORE}. Sentences "
        f"with no partner: {len(lone_sources):,} in {source} and {len(lone_targets):,} in {target}."
    )
