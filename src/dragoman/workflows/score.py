"""Score given pairs, and keep the likeliest."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Unpack

from dragoman.data.locate import locate
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns, Pair
from dragoman.inference.loading import ModelOrEnsemble
from dragoman.options import ModelOptions, ScoringOptions, select_options, with_defaults
from dragoman.runtime.files import PathLike, atomic_writer, check_writable, user_path
from dragoman.text.languages import Languages
from dragoman.translation.translator import Likelihood, Translator
from dragoman.workflows.evaluate import translator_languages

log = logging.getLogger(__name__)

BLOCK_PAIRS = 2000


@dataclass(frozen=True)
class ScoredPair:
    """A pair, and how likely the model finds its target. A pair with a blank or overlong side has no figures."""

    source: str
    target: str
    score: float | None  # The log-probability for each token.
    log_probability: float | None
    tokens: int | None


class _OutputFiles(NamedTuple):
    source: Path
    target: Path


def score(
    model: ModelOrEnsemble,
    corpus: PathLike,
    *,
    keep: float | None = None,
    out: PathLike | None = None,
    **options: Unpack[ScoringOptions],
) -> list[ScoredPair]:
    """Return how likely the model finds each target of `corpus`, given its source, in the corpus's order.

    With `keep` and `out`, that share of the pairs, the likeliest, is also written to `out.SOURCE` and `out.TARGET`.
    """
    options = with_defaults(ScoringOptions, options)
    translator = Translator.load(model, **select_options(ModelOptions, options))
    scored_pairs = score_corpus(
        translator, corpus, keep=keep, out=out, columns=options["columns"], encoding=options["encoding"]
    )
    return list(scored_pairs)


def score_corpus(
    translator: Translator,
    corpus: PathLike,
    *,
    keep: float | None,
    out: PathLike | None,
    columns: Columns = None,
    encoding: str | None = None,
) -> Iterator[ScoredPair]:
    """Yield each pair of a corpus as soon as it is scored. The files of `out` are written after the last pair."""
    languages = translator_languages(translator)
    _check_keep(keep, out)
    files = None
    if out is not None:
        files = _name_output_files(out, languages)
    pairs = _read_pairs(corpus, languages, columns, encoding)

    scores: dict[int, float] = {}  # By the index of the pair.
    unknown_count = 0
    for index, (pair, likelihood) in enumerate(zip(pairs, _likelihoods(translator, pairs), strict=True)):
        has_both_sides = all(pair.tidy())
        if likelihood is None or not has_both_sides:
            yield ScoredPair(pair.source, pair.target, score=None, log_probability=None, tokens=None)
            continue
        scores[index] = likelihood.score
        if likelihood.unknown:
            unknown_count += 1
        yield ScoredPair(pair.source, pair.target, likelihood.score, likelihood.log_probability, likelihood.tokens)

    unscored_count = len(pairs) - len(scores)
    if unscored_count:
        longest = translator.manifest.max_scored_tokens
        log.warning(f"Pairs with no score, for a blank side or one of over {longest:,} tokens: {unscored_count:,}.")
    if unknown_count:
        log.warning(f"Pairs with characters that the model doesn't know, whose scores mean less: {unknown_count:,}.")
    if keep and files:
        _write_likeliest(pairs, scores, keep, files)


def _check_keep(keep: float | None, out: PathLike | None) -> None:
    if (keep is None) != (out is None):
        raise DragomanError("--keep and -o go together: the share of pairs to keep, and the prefix to write them to.")
    if keep is not None and not 0 < keep <= 1:
        raise DragomanError(f"--keep is {keep:g}. Give a share above 0 and up to 1, such as 0.9.")


def _name_output_files(out: PathLike, languages: Languages) -> _OutputFiles:
    """Return the two files of a prefix, after checking that they are new and can be written."""
    prefix = user_path(out)
    source, target = languages
    files = _OutputFiles(Path(f"{prefix}.{source}"), Path(f"{prefix}.{target}"))
    for path in files:
        if path.exists():
            raise DragomanError(f"{path} exists already. Give -o another prefix, or delete it.")
    for path in files:
        check_writable(path)
    return files


def _read_pairs(corpus: PathLike, languages: Languages, columns: Columns, encoding: str | None) -> list[Pair]:
    """Read the training part of a corpus, or all of it if it has none."""
    source, target = languages
    parts = locate(corpus, source, target, columns, encoding)
    training_parts = [part for part in parts if part.split == "train"]
    if training_parts:
        parts = training_parts
    pairs = [pair for part in parts for pair in part.read()]
    if not pairs:
        raise DragomanError(f"{corpus} is empty. Give it sentences and their translations.")
    log.info(f"Scoring {len(pairs):,} pairs of {', '.join(part.name for part in parts)}.")
    return pairs


def _likelihoods(translator: Translator, pairs: list[Pair]) -> Iterator[Likelihood | None]:
    for start in range(0, len(pairs), BLOCK_PAIRS):
        block = pairs[start : start + BLOCK_PAIRS]
        yield from translator.score([pair.source for pair in block], [pair.target for pair in block])


def _write_likeliest(pairs: list[Pair], scores: dict[int, float], share: float, files: _OutputFiles) -> None:
    """Write this share of the pairs, those with the highest scores, in the corpus's order."""
    count = math.ceil(round(share * len(pairs), 6))  # Unrounded, 0.07 of 100 would be just over 7, and give 8.
    best_first = sorted(scores, key=lambda index: -scores[index])
    kept_pairs = [pairs[index] for index in sorted(best_first[:count])]
    with atomic_writer(files.source) as source_file, atomic_writer(files.target) as target_file:
        source_file.writelines(f"{pair.source}\n".encode() for pair in kept_pairs)
        target_file.writelines(f"{pair.target}\n".encode() for pair in kept_pairs)
    log.info(f"Kept {len(kept_pairs):,} of {len(pairs):,} pairs, in {files.source} and {files.target}.")
