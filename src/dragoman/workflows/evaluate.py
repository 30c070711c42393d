"""Score a saved model on a test set."""

import logging

from dragoman.corpus.locate import locate_for
from dragoman.corpus.store import count_seen
from dragoman.decoding.translator import choose_direction
from dragoman.errors import DragomanError
from dragoman.evaluation.examiner import Examiner, Scores
from dragoman.files import PathLike, user_path
from dragoman.hardware import choose_device
from dragoman.storage.folder import load_model

log = logging.getLogger(__name__)


def evaluate(
    model: PathLike,
    corpus: PathLike,
    *,
    source: str | None = None,
    target: str | None = None,
    beam: int | None = None,
    device: str = "auto",
) -> Scores:
    """BLEU, chrF and perplexity on `corpus`, or on its test part if it has one."""
    stored = load_model(user_path(model), choose_device(device))
    direction = choose_direction(stored.manifest.directions, source, target)
    parts = locate_for("test", corpus, direction.source, direction.target)
    pairs = [pair for part in parts for pair in part.read()]
    complete = sum(bool(pair.source.strip() and pair.target.strip()) for pair in pairs)
    if not complete:
        raise DragomanError(f"{corpus} has no pair with text on both sides. Give a test set with its translations.")

    log.info(f"Scoring on {', '.join(part.name for part in parts)}.")
    if complete < len(pairs):
        log.warning(f"Pairs with a blank side, which are scored like any other: {len(pairs) - complete:,}.")
    fingerprint = stored.manifest.corpus_fingerprint
    if fingerprint and (seen := count_seen([pair.source for pair in pairs], fingerprint)):
        log.warning(f"{seen:,} of these {len(pairs):,} sentences were in the training data, which flatters the scores.")
    scores = Examiner(stored, direction, pairs).score(beam)
    if scores.warned:
        log.warning(f"Translations that came with a warning, which `translate` shows: {scores.warned:,}.")
    return scores
