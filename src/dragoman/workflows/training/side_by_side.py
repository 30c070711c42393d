"""Set a student beside its teacher."""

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
from dragoman.translation.translator import Translator
from dragoman.workflows.training.assembly import as_loaded

log = logging.getLogger(__name__)

COMPARED_PAIRS = 200


class ModelReport(TypedDict):
    """A model's size, and its scores and speed on some of the validation set, with its own default search."""

    parameters: int
    pairs: int
    bleu: float
    chrf: float
    sentences_per_second: float


def measure(folder: Path, languages: tuple[str, str], valid: Sequence[Pair], device: torch.device) -> ModelReport:
    model, (sources, references) = load_model(folder, device), zip(*sample_of(list(valid), COMPARED_PAIRS), strict=True)
    if (fingerprint := model.manifest.corpus_fingerprint) and (seen := count_seen(sources, fingerprint)):
        log.warning(f"{folder} was trained on {seen:,} of these {len(sources):,} sentences, which flatters its scores.")
    translator = Translator(as_loaded(model, model.manifest.direction(*languages)))
    translator.n_best(sources[:1])  # The first call loads what all later ones share.
    began, translations = time.perf_counter(), [best.text for (best,) in translator.n_best(sources)]
    speed, scores = len(sources) / (time.perf_counter() - began), Metrics(references, languages[1]).score(translations)
    return ModelReport(
        parameters=model.parameters, pairs=len(sources), bleu=scores.bleu, chrf=scores.chrf, sentences_per_second=speed
    )


def side_by_side(teacher: ModelReport, student: ModelReport) -> list[tuple[str, str, str]]:
    """Return the rows of a table, with its header."""
    cells = (
        (
            name,
            f"{each['parameters']:,}",
            f"{each['bleu']:.1f}",
            f"{each['chrf']:.1f}",
            f"{each['sentences_per_second']:,.1f}",
        )
        for name, each in (("Teacher", teacher), ("Student", student))
    )
    labels = f"On {student['pairs']:,} validation pairs", "Parameters", "BLEU", "chrF", "Sentences a second"
    return list(zip(labels, *cells, strict=True))
