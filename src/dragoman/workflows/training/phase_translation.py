"""Translate a phase's sentences within its share of the budget.

The translations are saved block by block, so that a killed run loses only its last block.
"""

import hashlib
import logging
import math
import time
from pathlib import Path
from typing import IO

from dragoman.config import describe_duration
from dragoman.data.prepared import locked_cache_folder
from dragoman.inference.loading import LoadedModel
from dragoman.presets.auto import DEFAULT_SECONDS
from dragoman.text.lines import tidy
from dragoman.translation.translator import Translator
from dragoman.warnings import WarningKind
from dragoman.workflows.training.budgets import budget_of
from dragoman.workflows.training.phases import PhaseKind, Phases

log = logging.getLogger(__name__)

# The largest share of a time budget that a phase may spend translating. With two phases, each share is halved.
TRANSLATING_SHARE: dict[PhaseKind, float] = {"distillation": 0.5, "back_translation": 0.2}
MIN_BLOCK = 32  # In sentences.
MAX_BLOCK = 2000
BLOCK_SECONDS = 10
LOG_SECONDS = 20
_FAULTS = (
    WarningKind.LOOPED,
    WarningKind.HIT_LIMIT,
    WarningKind.TOO_LONG,
    WarningKind.TOO_SHORT,
    WarningKind.INCOMPLETE,
)


def digest(*lines: str) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:32]


def translate_phase(
    model: LoadedModel, checksum: str, sentences: list[str], folder: Path, phases: Phases, kind: PhaseKind
) -> list[str]:
    """Translate the first sentences, as many as there is time for. A faulty translation is returned as "".

    If the cache has lost translations that the record counts, they are made again, at no cost to the budget.
    """
    phase = phases.by_kind[kind]
    allowed_seconds = _allowed_seconds(phases, kind)
    key = digest(checksum, model.direction.source, model.direction.target, *sentences)
    if phase.finished:
        sentences = sentences[: phase.translated]
    translator = Translator(model)
    block_size = MIN_BLOCK
    logged_at = -math.inf

    with locked_cache_folder(key) as cache, (cache / "made.txt").open("a+b") as file:
        translations = _read_and_trim_lines(file)
        while len(translations) < len(sentences):
            is_catching_up = len(translations) < phase.translated
            if not is_catching_up and phase.seconds >= allowed_seconds:
                break
            began = time.perf_counter()
            if began - logged_at >= LOG_SECONDS:
                logged_at = began
                _log_progress(model, len(translations), len(sentences), allowed_seconds - phase.seconds)

            block = _translate_block(translator, sentences[len(translations) : len(translations) + block_size])
            _append_lines(file, block)
            translations += block
            elapsed = time.perf_counter() - began
            if len(translations) > phase.translated:
                phase.translated = len(translations)
                phase.seconds += elapsed
                phases.write(folder)
            block_size = _next_block_size(len(block) / elapsed, allowed_seconds - phase.seconds)

    translations = translations[: len(sentences)]
    phase.translated = len(translations)
    phase.finished = True
    phases.write(folder)
    return translations


def _allowed_seconds(phases: Phases, kind: PhaseKind) -> float:
    """Return how long a phase may translate. Only a budget of time sets a limit."""
    budget = budget_of(phases.settings)
    if budget.steps or budget.epochs or budget.flops:
        return math.inf
    return (budget.time or DEFAULT_SECONDS) * TRANSLATING_SHARE[kind] / len(phases.by_kind)


def _read_and_trim_lines(file: IO[bytes]) -> list[str]:
    """Return a file's complete lines, and truncate the file if a killed run left its last line incomplete."""
    file.seek(0)
    lines = [line.removesuffix(b"\n").decode() for line in file if line.endswith(b"\n")]
    file.truncate(sum(len(line.encode()) + 1 for line in lines))
    return lines


def _append_lines(file: IO[bytes], lines: list[str]) -> None:
    file.write("".join(f"{line}\n" for line in lines).encode())
    file.flush()


def _translate_block(translator: Translator, sentences: list[str]) -> list[str]:
    translations = []
    for (best,) in translator.n_best(sentences, beam=1):
        is_faulty = any(warning.kind in _FAULTS for warning in best.warnings)
        translations.append("" if is_faulty else tidy(best.text))
    return translations


def _next_block_size(sentences_per_second: float, seconds_left: float) -> int:
    seconds = min(BLOCK_SECONDS, max(0.0, seconds_left))
    return max(MIN_BLOCK, min(MAX_BLOCK, int(seconds * sentences_per_second)))


def _log_progress(model: LoadedModel, translated: int, total: int, seconds_left: float) -> None:
    message = f"Translating from {model.direction.source}: {translated:,} of {total:,} sentences"
    if math.isfinite(seconds_left):
        message += f", for at most {describe_duration(max(1, seconds_left))} more"
    log.info(f"{message}.")
