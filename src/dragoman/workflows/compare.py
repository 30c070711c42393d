"""Compare systems on a test set. A system is one of our models, or a file of translations from anywhere."""

import logging
import os
from pathlib import Path
from typing import Unpack

from dragoman.data.aligned import read_aligned_lines
from dragoman.data.bilingual_files import READERS
from dragoman.data.locate import locate_for, split_name
from dragoman.errors import DragomanError
from dragoman.evaluation.changes import changes_page
from dragoman.evaluation.significance import MAX_SENTENCES, Comparison, paired_bootstrap
from dragoman.formats.pairs import Pair
from dragoman.options import ComparisonOptions, TranslationOptions, TranslatorOptions, only, with_defaults
from dragoman.runtime.files import PathLike, check_writable, user_path, write_whole
from dragoman.runtime.outputs import check_output
from dragoman.text.languages import language_code
from dragoman.text.lines import format_suffix, read_lines, tidy

log = logging.getLogger(__name__)


def compare(reference: PathLike, *hypotheses: PathLike, **options: Unpack[ComparisonOptions]) -> Comparison:
    """Return BLEU and chrF with 95% intervals, and the significance of each system's difference from the first.

    `reference` is a corpus, or else, if every system is a file, it may be a file of reference translations. Then
    `target`, the language, tells BLEU how to find words. By default it is the ending of that file's name.
    """
    options, names = with_defaults(ComparisonOptions, options), [os.fspath(each) for each in hypotheses]
    if not names:
        raise DragomanError("There is nothing to compare. Name at least one model, or one file of translations.")
    if page := user_path(options["page"]) if options["page"] else None:
        _check_page(page, [reference, *names])
    is_lines = not options["source"] and format_suffix(user_path(reference)) not in READERS.keys() - {".txt"}
    read = _from_lines if is_lines and not any(map(_is_model, names)) else _from_corpus
    pairs, systems, language = read(reference, names, options)
    named = list(zip(names, systems, strict=True))
    comparison = paired_bootstrap([pair.target for pair in pairs], named, language)
    if page:
        write_whole(page, changes_page(comparison, pairs, systems, language))
        log.info(f"The sentences that changed most are in {page}.")
    return comparison


def _from_lines(
    reference: PathLike, names: list[str], options: ComparisonOptions
) -> tuple[list[Pair], list[list[str]], str]:
    paths = [user_path(name) for name in (reference, *names)]
    references, *systems = (
        [tidy(line) for line in lines] for lines in read_aligned_lines(*paths, encoding=options["encoding"])
    )
    language = language_code(options["target"]) if options["target"] else split_name(paths[0])[1]
    return _checked([Pair("", line) for line in references], reference), systems, language


def _from_corpus(
    corpus: PathLike, names: list[str], options: ComparisonOptions
) -> tuple[list[Pair], list[list[str]], str]:
    """Read a corpus, and each system's translation of it. The first model gives the languages."""
    from dragoman.translation.translator import Translator
    from dragoman.workflows.evaluate import languages_of

    translators = {}
    for name in filter(_is_model, names):
        translators[name] = Translator.load(name, **only(TranslatorOptions, options))
        options["source"], options["target"] = languages_of(translators[name])
    if not (options["source"] and options["target"]):
        raise DragomanError(f"To read {corpus} as a corpus, give its languages with --from and --to.")
    languages = language_code(options["source"]), language_code(options["target"])
    parts = locate_for("test", corpus, *languages, options["columns"], options["encoding"])
    pairs = _checked([Pair(pair.source, tidy(pair.target)) for part in parts for pair in part.read()], corpus)

    def translations(name: str) -> list[str]:
        if name not in translators:
            return _lines_for(pairs, user_path(name), corpus)
        log.info(f"Translating {len(pairs):,} sentences with {name}.")
        found = translators[name].n_best([pair.source for pair in pairs], **only(TranslationOptions, options))
        return [tidy(best.text) for (best,) in found]

    found = {name: translations(name) for name in sorted(names, key=translators.__contains__)}  # Files fail sooner.
    return pairs, [found[name] for name in names], languages[1]


def _is_model(name: str) -> bool:
    """Tell a model's folder or hub name from a file, and from a file's name that is mistyped."""
    path = user_path(name)
    return path.is_dir() or not (path.exists() or path.parent.exists() or path.suffix[1:].isalpha())


def _lines_for(pairs: list[Pair], path: Path, corpus: PathLike) -> list[str]:
    lines = list(map(tidy, read_lines(path)))
    if len(lines) < len(pairs) or any(lines[len(pairs) :]):
        raise DragomanError(f"{path} has {len(lines):,} lines, and {corpus} has {len(pairs):,} pairs. They must match.")
    return lines[: len(pairs)]


def _checked(pairs: list[Pair], name: PathLike) -> list[Pair]:
    if not any(pair.target for pair in pairs):
        raise DragomanError(f"{name} is empty. Put the reference translations in it, one on each line.")
    if len(pairs) > MAX_SENTENCES:
        raise DragomanError(f"{name} has {len(pairs):,} lines. Compare a sample of {MAX_SENTENCES:,} at most.")
    return pairs


def _check_page(page: Path, inputs: list[PathLike]) -> None:
    if page.suffix.lower() not in (".html", ".htm") or len(inputs) < 3:
        raise DragomanError("--page needs a name that ends in .html, and at least two systems to set side by side.")
    check_output(page, map(user_path, inputs), "Give --page another name.")
    check_writable(page)
