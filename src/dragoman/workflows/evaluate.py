"""Score a model on a test set."""

import logging
from typing import Unpack

from dragoman.data.locate import locate_for
from dragoman.data.prepared import count_seen
from dragoman.errors import DragomanError, need_extra
from dragoman.evaluation.validator import Scores, Validator
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import ModelOrEnsemble
from dragoman.options import EvaluationOptions, ProtectionOptions, TranslatorOptions, select_options, with_defaults
from dragoman.runtime.files import PathLike
from dragoman.storage.manifest import ANY_LANGUAGE
from dragoman.text.languages import Languages
from dragoman.translation.translator import Translator

log = logging.getLogger(__name__)


def evaluate(model: ModelOrEnsemble, corpus: PathLike, **options: Unpack[EvaluationOptions]) -> Scores:
    """Return BLEU, chrF and perplexity on `corpus`, or on its test part. A list of models is an ensemble."""
    options = with_defaults(EvaluationOptions, options)
    if options["paper_bleu"]:
        need_extra("--paper-bleu", "paper", "sacremoses")
    elif options["multi30k_bleu"]:
        need_extra("--multi30k-bleu", "paper", "sacremoses")
    translator = Translator.load(model, **select_options(TranslatorOptions, options))
    source, target = translator_languages(translator)
    pairs = _read_test_set(corpus, source, target, options)
    _warn_of_training_data(pairs, translator)

    validator = Validator(lambda: translator, pairs, **select_options(ProtectionOptions, options))
    scores = validator.score(options["beam"], options["paper_bleu"], options["multi30k_bleu"], with_confidence=True)
    if scores.from_memory:
        log.warning(f"Lines that the memory had an exact match for, which flatters the scores: {scores.from_memory:,}.")
    if scores.warned:
        log.warning(f"Translations that came with a warning, which `translate` shows: {scores.warned:,}.")
    return scores


def translator_languages(translator: Translator) -> Languages:
    """Return a translator's two languages, by which a corpus is found."""
    if ANY_LANGUAGE in (translator.source, translator.target):
        raise DragomanError("This model doesn't name its languages. Give them with --from and --to.")
    return translator.source, translator.target


def _read_test_set(corpus: PathLike, source: str, target: str, options: EvaluationOptions) -> list[Pair]:
    parts = locate_for("test", corpus, source, target, options["columns"], options["encoding"])
    pairs = [pair for part in parts for pair in part.read()]
    incomplete_pairs = [pair for pair in pairs if not pair.source.strip() or not pair.target.strip()]
    if len(incomplete_pairs) == len(pairs):
        raise DragomanError(f"{corpus} has no pair with text on both sides. Give a test set with its translations.")

    log.info(f"Scoring on {', '.join(part.name for part in parts)}.")
    if incomplete_pairs:
        log.warning(f"Pairs with a blank side, which are scored like any other: {len(incomplete_pairs):,}.")
    return pairs


def _warn_of_training_data(pairs: list[Pair], translator: Translator) -> None:
    """Warn if the model was trained on any of these sources, as far as the cache of its corpus can tell."""
    fingerprint = translator.manifest.corpus_fingerprint
    if not fingerprint:
        return
    seen_count = count_seen([pair.source for pair in pairs], fingerprint)
    if seen_count:
        log.warning(
            f"{seen_count:,} of these {len(pairs):,} sentences were in the training data, which flatters the scores."
        )
