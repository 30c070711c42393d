"""Compare a student with its teacher, in size, quality and speed."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import torch

from dragoman.data.pair_file import sample_of
from dragoman.data.prepared import count_seen
from dragoman.evaluation.metrics import Metrics
from dragoman.formats.pairs import Pair
from dragoman.storage.folder import load_model
from dragoman.text.languages import Languages
from dragoman.translation.translator import Translator
from dragoman.workflows.training.assembly import with_backend

log = logging.getLogger(__name__)

COMPARED_PAIRS = 200


class ModelReport(TypedDict):
    """A model's size, and its scores and speed on some of the validation set, with its own default search."""

    parameters: int
    pairs: int
    bleu: float
    chrf: float
    sentences_per_second: float


def measure_model(folder: Path, languages: Languages, valid: Sequence[Pair], device: torch.device) -> ModelReport:
    """Score and time the model in a folder, on a sample of the validation pairs."""
    source_language, target_language = languages
    model = load_model(folder, device)
    pairs = sample_of(list(valid), COMPARED_PAIRS)
    sources = [pair.source for pair in pairs]
    if model.manifest.corpus_fingerprint:
        seen_count = count_seen(sources, model.manifest.corpus_fingerprint)
        if seen_count:
            log.warning(
                f"{folder} was trained on {seen_count:,} of these {len(pairs):,} sentences, which flatters its scores."
            )

    translator = Translator(with_backend(model, model.manifest.direction(source_language, target_language)))
    translator.n_best(sources[:1])  # The first call loads what all later calls share.
    began = time.perf_counter()
    translations = [best.text for (best,) in translator.n_best(sources)]
    elapsed = time.perf_counter() - began
    scores = Metrics([pair.target for pair in pairs], target_language).score(translations)
    return ModelReport(
        parameters=model.parameter_count,
        pairs=len(pairs),
        bleu=scores.bleu,
        chrf=scores.chrf,
        sentences_per_second=len(pairs) / elapsed,
    )


def side_by_side(teacher: ModelReport, student: ModelReport) -> list[tuple[str, str, str]]:
    """Return the rows of a table, with its header."""
    return [
        (f"On {student['pairs']:,} validation pairs", "Teacher", "Student"),
        ("Parameters", f"{teacher['parameters']:,}", f"{student['parameters']:,}"),
        ("BLEU", f"{teacher['bleu']:.1f}", f"{student['bleu']:.1f}"),
        ("chrF", f"{teacher['chrf']:.1f}", f"{student['chrf']:.1f}"),
        ("Sentences a second", f"{teacher['sentences_per_second']:,.1f}", f"{student['sentences_per_second']:,.1f}"),
    ]
