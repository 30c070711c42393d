"""Score given pairs, and keep the likeliest."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from dragoman.data.locate import locate
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns
from dragoman.options import ModelOptions, ScoringOptions, only, with_defaults
from dragoman.runtime.files import PathLike, check_writable, replacing, user_path
from dragoman.translation.translator import Translator
from dragoman.workflows.evaluate import languages_of

log = logging.getLogger(__name__)

BLOCK_PAIRS = 2000


@dataclass(frozen=True)
class ScoredPair:
    source: str
    target: str
    score: float | None  # The log-probability for each token. None if a side is blank, or too long to score.
    log_probability: float | None
    tokens: int | None


def score(
    model: PathLike | Sequence[PathLike],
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
    reading = options["columns"], options["encoding"]
    return list(scoring(Translator.load(model, **only(ModelOptions, options)), corpus, keep, out, *reading))


def scoring(
    translator: Translator,
    corpus: PathLike,
    keep: float | None,
    out: PathLike | None,
    columns: Columns = None,
    encoding: str | None = None,
) -> Iterator[ScoredPair]:
    """Score a corpus a pair at a time. The files are written after the last."""
    languages = languages_of(translator)
    if (keep is None) != (out is None):
        raise DragomanError("--keep and -o go together: the share of pairs to keep, and the prefix to write them to.")
    if keep is not None and not 0 < keep <= 1:
        raise DragomanError(f"--keep is {keep:g}. Give a share above 0 and up to 1, such as 0.9.")
    paths = [] if out is None else [Path(f"{user_path(out)}.{language}") for language in languages]
    if present := [path for path in paths if path.exists()]:
        raise DragomanError(f"{present[0]} exists already. Give -o another prefix, or delete it.")
    for path in paths:
        check_writable(path)
    parts = locate(corpus, *languages, columns, encoding)
    parts = [part for part in parts if part.role == "train"] or parts
    pairs = [pair for part in parts for pair in part.read()]
    if not pairs:
        raise DragomanError(f"{corpus} is empty. Give it sentences and their translations.")
    log.info(f"Scoring {len(pairs):,} pairs of {', '.join(part.name for part in parts)}.")

    blocks = (pairs[start : start + BLOCK_PAIRS] for start in range(0, len(pairs), BLOCK_PAIRS))
    likelihoods = (found for block in blocks for found in translator.score(*zip(*block, strict=True)))
    scores: dict[int, float] = {}
    unknown = 0
    for index, (pair, found) in enumerate(zip(pairs, likelihoods, strict=True)):
        if found and all(pair.tidied()):
            scores[index], unknown = found.score, unknown + bool(found.unknown)
            yield ScoredPair(*pair, found.score, found.log_probability, found.tokens)
        else:
            yield ScoredPair(*pair, None, None, None)
    if unscored := len(pairs) - len(scores):
        longest = translator.manifest.longest_scored
        log.warning(f"Pairs with no score, for a blank side or one of over {longest:,} tokens: {unscored:,}.")
    if unknown:
        log.warning(f"Pairs with characters that the model doesn't know, whose scores mean less: {unknown:,}.")
    if keep:
        best = sorted(scores, key=lambda index: -scores[index])[: math.ceil(round(keep * len(pairs), 6))]
        with ExitStack() as files:
            for side, path in enumerate(paths):
                files.enter_context(replacing(path)).writelines(f"{pairs[i][side]}\n".encode() for i in sorted(best))
        log.info(f"Kept {len(best):,} of {len(pairs):,} pairs, in {paths[0]} and {paths[1]}.")
