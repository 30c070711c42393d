"""Make pairs to learn from: by back-translation (Sennrich et al., 2016), or by a teacher (Kim and Rush, 2016).

Each of the two methods is a "phase" before the run's own training. The made pairs hold the user's text, so they are
kept in the cache, and never in the model's folder.
"""

import logging
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import torch

from dragoman.config import merge
from dragoman.data.parts import describe_dropped
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel, load
from dragoman.storage.folder import load_model
from dragoman.text.languages import Languages
from dragoman.training.checkpoints import RESUME
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.trainer import StepProgress
from dragoman.workflows.training.assembly import with_backend
from dragoman.workflows.training.monolingual import (
    MAX_SENTENCES,
    loose_hash,
    loose_hashes,
    read_sentences,
    shuffle_sentences,
)
from dragoman.workflows.training.phase_translation import digest, translate_phase
from dragoman.workflows.training.phases import REVERSE, MadePairs, MadeReport, Phase, PhaseKind, Phases, check_inputs
from dragoman.workflows.training.request import TrainingRequest, model_checksum
from dragoman.workflows.training.reverse_model import train_reverse_model

log = logging.getLogger(__name__)

SOURCE_SIDE = 0
TARGET_SIDE = 1


@dataclass(frozen=True)
class _Text:
    """The sentences that a phase is to translate, in the order that it takes them."""

    sentences: list[str]
    left_out: Counter[str]  # The number of sentences that were read but not kept, by the reason.


@dataclass(frozen=True)
class _Translated:
    """A pair for each sentence that there was time to translate."""

    pairs: list[Pair]
    faulty: int  # How many of the translations were faulty. Their pairs have a blank side.


def make_pairs(
    request: TrainingRequest,
    corpus: CleanCorpus,
    phases: Phases | None,
    group: ProcessGroup,
    progress: Callable[[StepProgress], None],
) -> MadePairs:
    """Go through the phases that a request needs. If there is a record of `phases`, the request must agree with it."""
    if not request.teacher and not request.target_text:
        if phases:
            check_inputs(request.folder, phases, inputs={})
        return MadePairs()
    try:
        return _PairMaker(request, corpus, group, progress).make_pairs(phases)
    except KeyboardInterrupt:
        log.info("Stopped while making pairs. The same command resumes there.")
        raise


class _PairMaker:
    """A pair maker reads the texts of a request's phases, and then has each of them translated."""

    def __init__(
        self,
        request: TrainingRequest,
        corpus: CleanCorpus,
        group: ProcessGroup,
        progress: Callable[[StepProgress], None],
    ) -> None:
        self._request = request
        self._corpus = corpus
        self._group = group
        self._progress = progress
        self._held_back = _held_back(request, corpus)
        self._texts = self._read_texts()
        self._teacher_checksum = ""
        if request.teacher:
            self._teacher_checksum = model_checksum(load_model(request.teacher.folder, torch.device("cpu")))

    def make_pairs(self, phases: Phases | None) -> MadePairs:
        phases = self._open_record(phases)
        pairs = []
        reports = {}
        for kind, text in self._texts.items():
            if kind == "distillation":
                translated = self._distil(text.sentences, phases)
            else:
                translated = self._back_translate(text.sentences, phases)
            kept, left_out = self._select(text, translated)
            log.info(
                f"Pairs made by {kind.replace('_', '-')}: {len(kept):,}. "
                f"Left out: {describe_dropped(left_out) or 'none'}."
            )
            phase = phases.by_kind[kind]
            seconds = phase.seconds + phase.training_cost.seconds
            reports[kind] = MadeReport(pairs=len(kept), left_out=dict(left_out), seconds=seconds)
            pairs += kept
        return MadePairs(pairs, reports, phases.spent)

    def _read_texts(self) -> dict[PhaseKind, _Text]:
        """Return each phase's sentences. A teacher gets the new text first, and then the corpus's own sources."""
        texts: dict[PhaseKind, _Text] = {}
        if self._request.teacher:
            new_text = self._read_text(self._request.source_text, SOURCE_SIDE)
            sources = dict.fromkeys(pair.source for pair in islice(self._corpus.train, MAX_SENTENCES))
            texts["distillation"] = _Text(new_text.sentences + shuffle_sentences(sources), new_text.left_out)
        if self._request.target_text:
            texts["back_translation"] = self._read_text(self._request.target_text, TARGET_SIDE)
        return texts

    def _read_text(self, paths: list[Path], side: int) -> _Text:
        """Read text in the language of one side, without the sentences that the corpus or a held-back set has."""
        if not paths:
            return _Text([], Counter())
        language, other_language = self._request.languages
        if side == TARGET_SIDE:
            other_language, language = self._request.languages
        unwanted = self._held_back[side] | {"in_corpus": {loose_hash(pair[side]) for pair in self._corpus.train}}
        sentences, left_out = read_sentences(paths, language, other_language, self._request.encoding, unwanted)
        if not sentences:
            raise DragomanError(
                f"{', '.join(map(str, paths))} has no sentence to learn from (left out: "
                f"{describe_dropped(left_out) or 'none'}). Give text that the corpus doesn't have."
            )
        return _Text(sentences, left_out)

    def _open_record(self, phases: Phases | None) -> Phases:
        """Check the request against the record of the phases, or begin a record. Then write the record."""
        request = self._request
        inputs = {kind: self._hash_inputs(kind) for kind in self._texts}
        if phases:
            check_inputs(request.folder, phases, inputs)
        else:
            by_kind = {kind: Phase(inputs=inputs_hash) for kind, inputs_hash in inputs.items()}
            phases = Phases(preset=request.preset, settings=merge(*request.layers), by_kind=by_kind)
        phases.write(request.folder)
        return phases

    def _hash_inputs(self, kind: PhaseKind) -> str:
        """Hash what a phase's pairs depend on: the corpus, the languages, the model it starts from and its text."""
        checksum = self._teacher_checksum
        if kind == "back_translation":
            checksum = self._request.initial_checksum() or ""
        return digest(self._corpus.fingerprint, *self._request.languages, checksum, *self._texts[kind].sentences)

    def _distil(self, sources: list[str], phases: Phases) -> _Translated:
        request = self._request
        assert request.teacher
        teacher = _open_teacher(request.teacher.folder, request.languages, self._group.device)
        targets = translate_phase(teacher, self._teacher_checksum, sources, request.folder, phases, "distillation")
        pairs = [Pair(source, target).tidy() for source, target in zip(sources, targets, strict=False)]
        return _Translated(pairs, faulty=targets.count(""))

    def _back_translate(self, targets: list[str], phases: Phases) -> _Translated:
        request = self._request
        phase = phases.by_kind["back_translation"]
        if not phase.trained:
            phase.trained = train_reverse_model(request, self._corpus, phases.settings, self._group, self._progress)
            phases.write(request.folder)
            shutil.rmtree(request.folder / REVERSE / RESUME)

        source_language, target_language = request.languages
        stored = load_model(request.folder / REVERSE, self._group.device)
        model = with_backend(stored, stored.manifest.direction(target_language, source_language))
        sources = translate_phase(model, model_checksum(stored), targets, request.folder, phases, "back_translation")
        pairs = [Pair(source, target).tidy() for source, target in zip(sources, targets, strict=False)]
        return _Translated(pairs, faulty=sources.count(""))

    def _select(self, text: _Text, translated: _Translated) -> tuple[list[Pair], Counter[str]]:
        """Return the pairs to train on, and how many of the text's sentences were left out for each reason."""
        complete = [pair for pair in translated.pairs if pair.source and pair.target]
        held_back_sources = set[int]().union(*self._held_back[SOURCE_SIDE].values())
        kept = [pair for pair in complete if loose_hash(pair.source) not in held_back_sources]
        left_out = text.left_out + Counter(
            no_time=len(text.sentences) - len(translated.pairs),
            badly_translated=translated.faulty,
            translated_as_held_back=len(complete) - len(kept),
        )
        return kept, left_out


def _held_back(request: TrainingRequest, corpus: CleanCorpus) -> list[dict[str, set[int]]]:
    """Return the loose hashes of the held-back sentences, which mustn't be trained on.

    They are the sentences of the validation set, and of any test set among the corpus's files. The list is indexed by
    side, and each dictionary by the reason for leaving a sentence out.
    """
    test = []
    for part in request.files.parts:
        if part.split == "test":
            test += part.contents().pairs
    return [
        {
            "in_validation_set": loose_hashes((pair[side] for pair in corpus.valid), language),
            "in_test_set": loose_hashes((pair[side] for pair in test), language),
        }
        for side, language in enumerate(request.languages)
    ]


def _open_teacher(folder: Path, languages: Languages, device: torch.device) -> LoadedModel:
    """Load a teacher. On a CPU it runs in int8: as under `--fast`, if that extra is installed."""
    source, target = languages
    if device.type == "cpu" and find_spec("ctranslate2"):
        return load(folder, source, target, "cpu", fast=True)
    stored = load_model(folder, device)
    return with_backend(stored, stored.manifest.direction(source, target), int8=True)
