"""Compare systems on a test set. A system is one of our models, or a file of translations from anywhere."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

from dragoman.data.aligned import read_aligned_lines
from dragoman.data.bilingual_files import READERS
from dragoman.data.locate import locate_for, split_name
from dragoman.errors import DragomanError
from dragoman.evaluation.changes import changes_page
from dragoman.evaluation.significance import MAX_SENTENCES, Comparison, paired_bootstrap
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import AnyModel, model_name
from dragoman.options import ComparisonOptions, TranslationOptions, TranslatorOptions, select_options, with_defaults
from dragoman.runtime.files import PathLike, user_path
from dragoman.text.languages import language_code
from dragoman.text.lines import format_suffix, read_lines, tidy
from dragoman.workflows.destinations import Destination

if TYPE_CHECKING:
    from dragoman.translation.translator import Translator

log = logging.getLogger(__name__)


class _TranslatedTestSet(NamedTuple):
    """A test set, with each system's translation of it."""

    pairs: list[Pair]  # Their sources are empty if only the references were given.
    translations: list[list[str]]  # The lines of each system.
    target_language: str


def compare(reference: PathLike, *hypotheses: AnyModel, **options: Unpack[ComparisonOptions]) -> Comparison:
    """Return BLEU and chrF with 95% intervals, and the significance of each system's difference from the first.

    `reference` is a corpus, or else, if every system is a file, it may be a file of reference translations. Then
    `target`, the language, tells BLEU how to find words. By default it is the ending of that file's name.
    """
    options = with_defaults(ComparisonOptions, options)
    names = [model_name(system) for system in hypotheses]
    if not names:
        raise DragomanError("There is nothing to compare. Name at least one model, or one file of translations.")
    page = None
    if options["page"]:
        page = _page_destination(user_path(options["page"]), reference, names)

    if _is_reference_file(reference, hypotheses, options):
        test_set = _read_line_files(reference, names, options)
    else:
        test_set = _translate_corpus(reference, hypotheses, options)
    references = [pair.target for pair in test_set.pairs]
    systems = list(zip(names, test_set.translations, strict=True))
    comparison = paired_bootstrap(references, systems, test_set.target_language)
    if page:
        page.write(changes_page(comparison, test_set.pairs, test_set.translations, test_set.target_language).encode())
        log.info(f"The verdict and the sentences that changed most are in {page.path}.")
    return comparison


def _is_reference_file(reference: PathLike, systems: Sequence[AnyModel], options: ComparisonOptions) -> bool:
    """Tell whether the test set is just a file of reference lines, and not a corpus with sources."""
    if options["source"]:
        return False
    suffix = format_suffix(user_path(reference))
    is_bilingual_file = suffix in READERS and suffix != ".txt"
    return not is_bilingual_file and not any(map(_is_model, systems))


def _is_model(system: AnyModel) -> bool:
    """Tell a model, its folder or its hub name from a file, and from a file's name that is mistyped."""
    if not isinstance(system, str | os.PathLike):
        return True
    path = user_path(system)
    if path.exists():
        return path.is_dir()
    # A hub name such as `org/model-1.3B` is in no local folder, and what follows its last dot isn't a file's ending.
    has_file_ending = path.suffix.removeprefix(".").isalpha()
    return not path.parent.exists() and not has_file_ending


def _read_line_files(reference: PathLike, names: list[str], options: ComparisonOptions) -> _TranslatedTestSet:
    """Read a file of references, and a file of as many lines for each system."""
    reference_path = user_path(reference)
    system_paths = [user_path(name) for name in names]
    references, *systems = read_aligned_lines(reference_path, *system_paths, encoding=options["encoding"])
    if options["target"]:
        language = language_code(options["target"])
    else:
        _, language = split_name(reference_path)

    pairs = [Pair(source="", target=tidy(line)) for line in references]
    _check_test_set(pairs, reference)
    translations = [list(map(tidy, lines)) for lines in systems]
    return _TranslatedTestSet(pairs, translations, language)


def _translate_corpus(corpus: PathLike, systems: Sequence[AnyModel], options: ComparisonOptions) -> _TranslatedTestSet:
    """Read a corpus, and get each system's translation of it from its model or its file."""
    names = [model_name(system) for system in systems]
    translators = _load_models(systems, options)
    if not options["source"] or not options["target"]:
        raise DragomanError(f"To read {corpus} as a corpus, give its languages with --from and --to.")
    source = language_code(options["source"])
    target = language_code(options["target"])
    parts = locate_for("test", corpus, source, target, options["columns"], options["encoding"])
    pairs = [Pair(pair.source, tidy(pair.target)) for part in parts for pair in part.read()]
    _check_test_set(pairs, corpus)

    # The files come first, so that a faulty one is reported before any time is spent on translating.
    translations = {}
    for index, name in enumerate(names):
        if index not in translators:
            translations[index] = _read_translations(name, pairs, corpus)
    sources = [pair.source for pair in pairs]
    for index, translator in translators.items():
        log.info(f"Translating {len(pairs):,} sentences with {names[index]}.")
        n_best_lists = translator.n_best(sources, **select_options(TranslationOptions, options))
        translations[index] = [tidy(best.text) for (best,) in n_best_lists]
    return _TranslatedTestSet(pairs, [translations[index] for index in range(len(systems))], target)


def _load_models(systems: Sequence[AnyModel], options: ComparisonOptions) -> dict[int, "Translator"]:
    """Load the systems that are models, and return them by their index, since two live models may have one name.

    The first model's languages are written into `options`, so that they apply to the later models and the corpus.
    """
    from dragoman.translation.translator import Translator
    from dragoman.workflows.evaluate import translator_languages

    translators = {}
    for index, system in enumerate(systems):
        if _is_model(system):
            translator = Translator.load(system, **select_options(TranslatorOptions, options))
            options["source"], options["target"] = translator_languages(translator)
            translators[index] = translator
    return translators


def _read_translations(name: str, pairs: list[Pair], corpus: PathLike) -> list[str]:
    """Read a file that has a line for each pair. Extra blank lines at its end are ignored."""
    path = user_path(name)
    lines = [tidy(line) for line in read_lines(path)]
    extra_lines = lines[len(pairs) :]
    if len(lines) < len(pairs) or any(extra_lines):
        raise DragomanError(f"{path} has {len(lines):,} lines, and {corpus} has {len(pairs):,} pairs. They must match.")
    return lines[: len(pairs)]


def _check_test_set(pairs: list[Pair], name: PathLike) -> None:
    if not any(pair.target for pair in pairs):
        raise DragomanError(f"{name} is empty. Put the reference translations in it, one on each line.")
    if len(pairs) > MAX_SENTENCES:
        raise DragomanError(f"{name} has {len(pairs):,} lines. Compare a sample of {MAX_SENTENCES:,} at most.")


def _page_destination(page: Path, reference: PathLike, names: list[str]) -> Destination:
    endings = (".html", ".htm")
    if page.suffix.lower() not in endings or len(names) < 2:
        raise DragomanError("--page needs a name that ends in .html, and at least two systems to set side by side.")
    inputs = [user_path(name) for name in (reference, *names)]
    destination = Destination(page, "comparison", endings, inputs, flag="--page")
    destination.check()
    destination.check_writable()
    return destination
