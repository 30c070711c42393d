"""Make pairs to learn from: by back-translation (Sennrich et al., 2016), or by a teacher (Kim and Rush, 2016).

They hold the user's text, so they are kept in the cache, and never in the model's folder.
"""

import hashlib
import logging
import math
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TypedDict

import torch

from dragoman.config import Layer, describe_duration, merge
from dragoman.data.augmentation import reversed_corpus
from dragoman.data.pair_file import sample_of
from dragoman.data.parts import describe_dropped
from dragoman.data.prepared import CleanCorpus, exclusively
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel, load
from dragoman.presets.auto import DEFAULT_SECONDS
from dragoman.runtime.files import remove_drafts
from dragoman.storage.folder import load_model
from dragoman.text.lines import tidy
from dragoman.training.checkpoints import RESUME
from dragoman.training.schedule import Clock
from dragoman.translation.translator import Translator
from dragoman.warnings import WarningKind
from dragoman.workflows.training.assembly import as_loaded
from dragoman.workflows.training.fine_tuning import identity
from dragoman.workflows.training.launch import TrainingRequest, budget_layer, budget_of
from dragoman.workflows.training.monolingual import MAX_SENTENCES, likeness, likenesses, read_sentences, shuffled
from dragoman.workflows.training.phases import REVERSE, Kind, Phase, Phases, check_inputs

log = logging.getLogger(__name__)

REVERSE_SHARE = 0.2  # Of the budget, for training the reverse model.
REVERSE_VALID_PAIRS = 200  # At most. A thousand would take a fifth of a short run's time.
TRANSLATING_SHARE: dict[Kind, float] = {"distillation": 0.5, "back_translation": 0.2}  # Of a time, at most.
MIN_BLOCK, MAX_BLOCK, BLOCK_SECONDS, LOG_SECONDS = 32, 2000, 10, 20
_FAULTS = WarningKind.LOOPED, WarningKind.HIT_LIMIT, WarningKind.TOO_LONG, WarningKind.TOO_SHORT

Fit = Callable[[TrainingRequest, CleanCorpus], Clock]  # It trains a model into the request's folder, or resumes that.


class MadeReport(TypedDict):
    """What came of the sentences that were to be translated."""

    pairs: int
    left_out: dict[str, int]
    seconds: float  # With that of training a reverse model.


@dataclass(frozen=True)
class MadePairs:
    pairs: list[Pair] = field(default_factory=list)
    reports: dict[Kind, MadeReport] = field(default_factory=dict)
    spent: Clock = field(default_factory=Clock)


def make_pairs(
    request: TrainingRequest, corpus: CleanCorpus, phases: Phases | None, is_new: bool, device: torch.device, fit: Fit
) -> MadePairs:
    """Go through the phases that a request needs, from where its record says that they stand."""
    held = _held_back(request, corpus) if request.teacher or request.target_text else [{}, {}]
    texts = dict(_texts(request, corpus, held))
    teacher = identity(load_model(request.teacher, torch.device("cpu"))) if request.teacher else None
    models: dict[Kind, str | None] = {"distillation": teacher, "back_translation": identity(request.trained)}
    inputs = {
        kind: _digest(corpus.fingerprint, *request.languages, models[kind] or "", *texts[kind][0]) for kind in texts
    }
    if phases or not is_new:
        check_inputs(request.folder, phases, inputs)
    if not texts:
        return MadePairs()
    by_kind = {kind: Phase(inputs=each) for kind, each in inputs.items()}
    phases = phases or Phases(preset=request.preset, settings=merge(*request.layers), by_kind=by_kind)
    phases.write(request.folder)

    pairs, reports, (source, target) = list[Pair](), dict[Kind, MadeReport](), request.languages
    for kind, (sentences, left_out) in texts.items():
        phase, is_back = phases.by_kind[kind], kind == "back_translation"
        if is_back and not phase.trained:
            phase.trained = _train_reverse(request, corpus, phases.settings, fit)
            phases.write(request.folder)
            shutil.rmtree(request.folder / REVERSE / RESUME)
        if request.teacher and not is_back:
            model, name = _opened_teacher(request.teacher, request.languages, device), teacher
        else:
            reverse = load_model(request.folder / REVERSE, device)
            model, name = as_loaded(reverse, reverse.manifest.direction(target, source)), identity(reverse)
        translations = _translations(model, name or "", sentences, request.folder, phases, kind)
        own = [Pair(*(each[::-1] if is_back else each)).tidied() for each in zip(sentences, translations, strict=False)]
        left_out += Counter(no_time=len(sentences) - len(own), badly_translated=translations.count(""))
        kept = [
            pair for pair in own if all(pair) and all(likeness(pair.source) not in each for each in held[0].values())
        ]
        left_out += Counter(translated_as_held_back=sum(map(all, own)) - len(kept))
        log.info(
            f"Pairs made by {kind.replace('_', '-')}: {len(kept):,}. Left out: {describe_dropped(left_out) or 'none'}."
        )
        pairs += kept
        seconds = phase.seconds + (phase.trained or Clock()).seconds
        reports[kind] = MadeReport(pairs=len(kept), left_out=dict(left_out), seconds=seconds)
    return MadePairs(pairs, reports, phases.spent)


def _digest(*lines: str) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:32]


def _held_back(request: TrainingRequest, corpus: CleanCorpus) -> list[dict[str, set[int]]]:
    """Return the likenesses of each side of the validation set, and of any test set among the corpus's files."""
    test = [pair for part in request.parts if part.role == "test" for pair in part.contents().pairs]
    sets = {"in_validation_set": corpus.valid, "in_test_set": test}
    return [
        {name: likenesses((pair[side] for pair in pairs), language) for name, pairs in sets.items()}
        for side, language in enumerate(request.languages)
    ]


def _texts(
    request: TrainingRequest, corpus: CleanCorpus, held: list[dict[str, set[int]]]
) -> Iterator[tuple[Kind, tuple[list[str], Counter[str]]]]:
    """Yield each phase's sentences. A teacher gets the new text first, and then the corpus's own sources."""

    def read(paths: list[Path], side: int) -> tuple[list[str], Counter[str]]:
        unwanted = held[side] | {"in_corpus": {likeness(pair[side]) for pair in corpus.train}} if paths else {}
        languages = request.languages[side], request.languages[1 - side]
        sentences, left_out = read_sentences(paths, languages, request.encoding, unwanted)
        if paths and not sentences:
            raise DragomanError(
                f"{', '.join(map(str, paths))} has no sentence to learn from (left out: "
                f"{describe_dropped(left_out) or 'none'}). Give text that the corpus doesn't have."
            )
        return sentences, left_out

    if request.teacher:
        sentences, left_out = read(request.source_text, 0)
        sources = dict.fromkeys(pair.source for pair in islice(corpus.train, MAX_SENTENCES))
        yield "distillation", (sentences + shuffled(sources), left_out)
    if request.target_text:
        yield "back_translation", read(request.target_text, 1)


def _train_reverse(request: TrainingRequest, corpus: CleanCorpus, settings: Layer, fit: Fit) -> Clock:
    """Train from target to source. The model of `init` is its start only if that has this direction."""
    source, target = request.languages
    budget = budget_layer(budget_of(settings))
    for key in budget.keys() - {"training.epochs"}:
        budget[key] = math.ceil(REVERSE_SHARE * budget[key]) if key == "training.steps" else REVERSE_SHARE * budget[key]
    reverse = replace(request, languages=(target, source), both_directions=False, folder=request.folder / REVERSE)
    if request.trained and not request.trained.manifest.matching(target, source):
        reverse = replace(reverse, trained=None, init=None)
        settings = {
            key: value for key, value in settings.items() if key == "training.seed"
        }  # The rest were for tuning.
    log.info(f"First, a model from {target} to {source} is trained, to translate the {target} text.")
    for folder in (reverse.folder, reverse.folder / RESUME):
        remove_drafts(folder)
    judged_briefly = replace(corpus, valid=sample_of(corpus.valid, REVERSE_VALID_PAIRS), valid_sets={})
    return fit(replace(reverse, layers=[settings, budget]), reversed_corpus(judged_briefly))


def _opened_teacher(folder: Path, languages: tuple[str, str], device: torch.device) -> LoadedModel:
    """On a CPU, a teacher runs in int8: as under `--fast`, if that extra is installed."""
    if device.type == "cpu" and find_spec("ctranslate2"):
        return load(folder, *languages, "cpu", fast=True)
    stored = load_model(folder, device)
    return as_loaded(stored, stored.manifest.direction(*languages), int8=True)


def _translations(
    model: LoadedModel, name: str, sentences: list[str], folder: Path, phases: Phases, kind: Kind
) -> list[str]:
    """Translate as many sentences as there is time for, or as there was. A faulty translation is an empty one."""
    phase, config = phases.by_kind[kind], budget_of(phases.settings)
    whole = math.inf if config.steps or config.epochs or config.flops else config.time or DEFAULT_SECONDS
    seconds = whole * TRANSLATING_SHARE[kind] / len(phases.by_kind)
    wanted, size, logged_at = phase.translated if phase.finished else len(sentences), MIN_BLOCK, -math.inf
    translator, languages = Translator(model), (model.direction.source, model.direction.target)
    with exclusively(_digest(name, *languages, *sentences)) as cache, (cache / "made.txt").open("a+b") as file:
        file.seek(0)
        done = [line[:-1].decode() for line in file if line.endswith(b"\n")]
        file.truncate(sum(len(line.encode()) + 1 for line in done))  # A kill may have cut the last one short.
        while len(done) < wanted and (len(done) < phase.translated or phase.seconds < seconds):
            if (began := time.perf_counter()) - logged_at >= LOG_SECONDS:
                logged_at, left = began, max(1, min(seconds - phase.seconds, 1e9))
                limit = f", for at most {describe_duration(left)} more" * (seconds < math.inf)
                log.info(f"Translating from {languages[0]}: {len(done):,} of {wanted:,} sentences{limit}.")
            found = translator.n_best(sentences[len(done) : min(wanted, len(done) + size)], beam=1)
            block = [tidy(best.text) * all(each.kind not in _FAULTS for each in best.warnings) for (best,) in found]
            file.write("".join(f"{line}\n" for line in block).encode())
            file.flush()
            done += block
            took = time.perf_counter() - began
            if len(done) > phase.translated:
                phase.translated, phase.seconds = len(done), phase.seconds + took
                phases.write(folder)
            aim = min(BLOCK_SECONDS, max(0.0, seconds - phase.seconds))
            size = max(MIN_BLOCK, min(MAX_BLOCK, int(aim * len(block) / took)))
    phase.translated, phase.finished = min(wanted, len(done)), True
    phases.write(folder)
    return done[:wanted]
