"""Turn documents and their translations into sentence pairs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

from dragoman.data.sentence_alignment.aligner import Texts, align_sentences, are_translations
from dragoman.data.sentence_alignment.scoring import SURE
from dragoman.data.sentence_alignment.sentences import Sentence
from dragoman.data.sentence_alignment.writing import AlignedPair, writer_for
from dragoman.documents.reading import Passage, passages
from dragoman.errors import DragomanError
from dragoman.interop.locate import model_folder
from dragoman.options import AlignmentOptions, with_defaults
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.outputs import check_output
from dragoman.storage.manifest import read_manifest
from dragoman.text.identification import label_of, other_language
from dragoman.text.languages import Languages, checked_direction
from dragoman.text.sentences import joined, sentences_of
from dragoman.translation.translator import BLOCK_TEXTS, Translator
from dragoman.workflows.destinations import output_stream
from dragoman.workflows.document_pairs import document_pairs

log = logging.getLogger(__name__)

MAX_SENTENCES = 2_000_000  # Of both languages together.
IDENTIFIED_SENTENCES = 50


class _Document(NamedTuple):
    path: Path
    sentences: list[Passage]
    ends_paragraph: list[bool]


class _Match(NamedTuple):
    source: Sequence[int]
    target: Sequence[int]
    score: float


def align(
    original: PathLike, translation: PathLike, *, out: PathLike | None = None, **options: Unpack[AlignmentOptions]
) -> list[AlignedPair]:
    """Return the sentence pairs of a document and its translation, or of two folders of them, in order.

    A sentence with no partner has an empty other side. `out` names a TSV or TMX file to write them to.
    """
    options = with_defaults(AlignmentOptions, options)
    languages, output = checked_direction(options["source"], options["target"]), user_path(out) if out else None
    write, are_folders = writer_for(output or Path("-")), user_path(original).is_dir()
    files = document_pairs(user_path(original), user_path(translation), languages)
    if output:
        check_output(output, (file for pair in files for file in pair))
    helper = _helper(options["model"], languages, options["device"]) if options["model"] else None
    documents = _read(files, languages, options)
    faults = {index: fault for index, pair in enumerate(documents) if (fault := _fault(pair, languages))}
    found = {index: _by_keys(*pair) for index, pair in enumerate(documents) if index not in faults and _has_keys(pair)}
    rest = [index for index in range(len(documents)) if index not in faults and index not in found]
    for index, beads in zip(rest, align_sentences([_texts(documents[each], helper) for each in rest]), strict=True):
        found[index] = [_Match(*bead) for bead in beads] if are_translations(beads) else []
    faults |= {index: "too few of their sentences match" for index in found if not found[index]}
    for index, fault in sorted(faults.items()):
        message = f"{files[index][0]} and {files[index][1]} don't seem to be a text and its translation: {fault}."
        if len(faults) == len(files):
            raise DragomanError(
                f"{message}{' Nor do the others.' * (len(files) > 1)} Check the files, --from and --to."
            )
        log.warning(f"{message} They are left out.")

    pairs = [_pair(match, documents[each], languages, are_folders) for each in sorted(found) for match in found[each]]
    if output:
        with output_stream(output) as file:
            write(file, pairs, languages)
    _log_counts(pairs, languages)
    return pairs


def _read(files: list[tuple[Path, Path]], languages: Languages, options: AlignmentOptions) -> list[list[_Document]]:
    documents, count = [[_Document(path, [], []) for path in pair] for pair in files], 0
    for document, language in (each for pair in documents for each in zip(pair, languages, strict=True)):
        for passage in passages(document.path, language, languages[1], options["encoding"], not options["split"]):
            texts = sentences_of(passage.text, language) if options["split"] and not passage.key else [passage.text]
            document.sentences.extend(passage._replace(text=text) for text in texts)
            document.ends_paragraph.extend([False] * (len(texts) - 1) + [True])
            if (count := count + len(texts)) > MAX_SENTENCES:
                raise DragomanError(f"The texts have over {MAX_SENTENCES:,} sentences. Align fewer at a time.")
    return documents


def _fault(pair: Sequence[_Document], languages: Languages) -> str | None:
    """Return why two documents can't be a text and its translation, if that shows before they are aligned."""
    for document, (own, other) in zip(pair, (languages, languages[::-1]), strict=True):
        if not document.sentences:
            return f"{document.path} has no text"
        sample = document.sentences[:: -(-len(document.sentences) // IDENTIFIED_SENTENCES)]
        if other_language((each.text for each in sample), own) == label_of(other):
            return f"{document.path} is in {other}, not {own}"
    return "they are the same" if pair[0].sentences == pair[1].sentences else None


def _has_keys(pair: Sequence[_Document]) -> bool:
    return all(document.sentences[0].key for document in pair)


def _by_keys(source: _Document, target: _Document) -> list[_Match]:
    places = {each.key: index for index, each in enumerate(target.sentences)}
    partners = [[places.pop(each.key)] if each.key in places else [] for each in source.sentences]
    left = sorted(set(range(len(target.sentences))).difference(*partners))
    matches = [_Match([index], partner, 1.0) for index, partner in enumerate(partners)]
    return matches + [_Match([], [index], 1.0) for index in left] if any(partners) else []


def _helper(model: PathLike, languages: Languages, device: str) -> tuple[int, Translator]:
    """Return the side that a model can translate, and its translator."""
    manifest = read_manifest(model_folder(model))
    side = int(not manifest.matching(*languages) and bool(manifest.matching(*languages[::-1])))
    return side, Translator.load(model, source=languages[side], target=languages[1 - side], device=device)


def _texts(pair: Sequence[_Document], helper: tuple[int, Translator] | None) -> Texts:
    sides = [list(map(Sentence, (each.text for each in own.sentences), own.ends_paragraph)) for own in pair]
    if helper:
        side, translator = helper
        for start in range(0, len(sides[side]), BLOCK_TEXTS):
            log.info(f"Translating {pair[side].path}: {start:,} of {len(sides[side]):,} sentences.")
            block = sides[side][start : start + BLOCK_TEXTS]
            found = translator.n_best((each.text for each in block), beam=1)
            translated = [each._replace(translation=best.text) for each, (best,) in zip(block, found, strict=True)]
            sides[side][start : start + BLOCK_TEXTS] = translated
    return sides[0], sides[1]


def _pair(match: _Match, pair: Sequence[_Document], languages: Languages, names_files: bool) -> AlignedPair:
    sides = [[own.sentences[index] for index in indices] for own, indices in zip(pair, match[:2], strict=True)]
    source, target = (joined((each.text for each in side), code) for side, code in zip(sides, languages, strict=True))
    source_lines, target_lines = (sorted({each.line for each in side}) for side in sides)
    source_file, target_file = (str(own.path) if names_files else None for own in pair)
    return AlignedPair(source, target, round(match.score, 3), source_lines, target_lines, source_file, target_file)


def _log_counts(pairs: Sequence[AlignedPair], languages: Languages) -> None:
    scores = [pair.score for pair in pairs if pair.source and pair.target]
    sources, targets = sum(not pair.target for pair in pairs), sum(not pair.source for pair in pairs)
    log.info(
        f"Pairs: {len(scores):,}, of which {sum(score < SURE for score in scores):,} score under {SURE}. Sentences "
        f"with no partner: {sources:,} in {languages[0]} and {targets:,} in {languages[1]}."
    )
