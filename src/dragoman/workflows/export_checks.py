"""Run an export in its own toolkit, as a user would, beside our own model.

A model folder holds no text, so the sentences are pieces of its vocabulary drawn at random. Nonsense tests the
arithmetic as well as sense does.
"""

import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from dragoman.errors import DragomanError
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.interop.families import Family
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.language_tags import TAG
from dragoman.text.vocabulary import END, Vocabulary

PROBES = 12
TARGET_TOKENS = 7  # With its END, a target of this length fits the smallest table of positions.
MAX_GREEDY_MISMATCHES = 1  # Rounding may break one tie the other way.


@dataclass(frozen=True)
class Probe:
    """A probe is a test sentence for an export, with our own model's translation and its log-probability."""

    direction: Direction
    text: str
    source: list[int]  # It begins with the direction's prefix.
    target: list[int]  # Our greedy translation. Like the source, it closes with END.
    log_probability: float


class _ProbeResult(NamedTuple):
    """An export's results for one probe."""

    log_probability: float  # The export's log-probability of our translation.
    has_same_translation: bool


def make_probes(model: StoredModel) -> list[Probe]:
    """Make sentences of growing length, in each of the model's directions in turn, and translate them."""
    vocabulary = model.vocabularies.source
    directions = list(islice(cycle(model.manifest.directions), PROBES))
    longest_prefix = max(len(direction.prefix) for direction in directions)
    texts = _random_texts(vocabulary, max_tokens=model.manifest.max_source_tokens - longest_prefix - 1)
    sources = [
        [*direction.prefix, *vocabulary.encode(text), END] for direction, text in zip(directions, texts, strict=True)
    ]
    translations = _translate_greedily(model, sources)
    return [
        Probe(direction, text, source, target=[*translation.ids, END], log_probability=translation.score)
        for direction, text, source, translation in zip(directions, texts, sources, translations, strict=True)
    ]


def _random_texts(vocabulary: Vocabulary, max_tokens: int) -> list[str]:
    """Return texts of 1, 3, 5 and more random words. A single letter replaces any text that would be too long."""
    decoded = (vocabulary.decode([index]).strip() for index in range(len(vocabulary)))
    words = ["a", *filter(str.isalpha, decoded)]
    generator = random.Random(0)
    texts = [" ".join(generator.choices(words, k=1 + 2 * index)) for index in range(PROBES)]
    letter = texts[0][0]
    for index, text in enumerate(texts):
        if len(vocabulary.encode(text)) > max_tokens:
            texts[index] = letter
    return texts


def _translate_greedily(model: StoredModel, sources: Sequence[list[int]]) -> list[Hypothesis]:
    """Translate with the plain decoder and no length penalty, so that a score is a log-probability."""
    config = SearchConfig(beam=1, alpha=0)
    banned_ids = torch.tensor(model.vocabularies.target.banned_ids)
    processors = logits_processors(config, banned_ids, blank_ids=())  # Other toolkits allow a blank translation.
    engine = HostEngine([PlainDecoder(model.network)], config, processors, banned_ids.device)
    results = engine.run(Request(source, limit=TARGET_TOKENS) for source in sources)
    return [best for (best,) in results]


def difference_in_transformers(model: StoredModel, family: Family, folder: Path, probes: Sequence[Probe]) -> float:
    """Run an export in transformers, and return its largest difference from us in log-probability per token."""
    with _quiet_transformers(), torch.inference_mode():
        export = _TransformersExport(model, family, folder)
        export.save_fast_tokenizer(folder)
        results = [export.run(probe) for probe in probes]
    return _largest_difference(probes, results)


class _TransformersExport:
    """An export, loaded in transformers."""

    def __init__(self, model: StoredModel, family: Family, folder: Path) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self._model = model
        self._family = family
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._network = AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        self._source_ids = self._tokenizer.get_vocab()
        self._target_ids = getattr(self._tokenizer, "target_encoder", self._source_ids)
        # An export may have to force a language's tag, so it can't suppress them all, as our search does.
        tags = filter(TAG.fullmatch, model.vocabularies.target.pieces)
        self._banned_tags = [[self._target_ids[tag]] for tag in tags]

    def save_fast_tokenizer(self, folder: Path) -> None:
        """Write `tokenizer.json` if the tokenizer has that form. With that file, loading it needs no protobuf."""
        if self._tokenizer.is_fast:
            self._tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))

    def run(self, probe: Probe) -> _ProbeResult:
        """Score our translation of a probe, and see whether greedy search finds the same one."""
        encoder_ids, target_tags = self._model.manifest.split_target_tag(probe.source)
        inputs = self._tokenize(probe, expected_ids=encoder_ids)
        pieces = self._model.vocabularies.target.pieces
        target = [self._target_ids[pieces[index]] for index in (*target_tags, *probe.target)]
        sequence = torch.tensor([[self._network.config.decoder_start_token_id, *target]])
        opening_length = 1 + len(target_tags)
        labels = sequence[0, opening_length:]

        logits = self._network(**inputs, decoder_input_ids=sequence[:, :-1]).logits[0, len(target_tags) :]
        log_probability = -F.cross_entropy(logits, labels, reduction="sum").item()
        output = self._network.generate(
            **inputs,
            decoder_input_ids=sequence[:, :opening_length],
            num_beams=1,
            bad_words_ids=self._banned_tags or None,
            min_length=opening_length + 1,
            max_length=opening_length + TARGET_TOKENS + 1,
        )
        translation = output[0, opening_length:]
        return _ProbeResult(log_probability, torch.equal(translation[:TARGET_TOKENS], labels[:TARGET_TOKENS]))

    def _tokenize(self, probe: Probe, expected_ids: list[int]) -> Any:
        """Return the encoder's inputs for a probe's text, which must be the pieces that we have as `expected_ids`."""
        prompt = self._family.prompt(self._model, probe.direction)
        if prompt.source_language:
            self._tokenizer.src_lang = prompt.source_language
        inputs = self._tokenizer(prompt.prefix + probe.text, return_tensors="pt")
        pieces = self._model.vocabularies.source.pieces
        if inputs.input_ids[0].tolist() != [self._source_ids[pieces[index]] for index in expected_ids]:
            raise _check_failed(f"transformers' tokenizer divides {probe.text!r} differently")
        return inputs


def difference_in_ctranslate2(model: StoredModel, folder: Path, probes: Sequence[Probe], exact: bool) -> float:
    """Run an export in CTranslate2, and return its largest difference from us in log-probability per token.

    Unless the export is `exact`, its greedy translations may differ from ours.
    """
    from ctranslate2 import Translator

    translator = Translator(str(folder))
    sources, targets = zip(*(_to_pieces(model, probe) for probe in probes), strict=True)
    _, target_tags = model.manifest.split_target_tag(probes[0].source)
    tag_count = len(target_tags)
    target_prefixes = None
    if tag_count:
        target_prefixes = [target[:tag_count] for target in targets]

    vocabulary = model.vocabularies.target
    translations = translator.translate_batch(
        sources,
        target_prefixes,
        beam_size=1,
        min_decoding_length=tag_count + 1,
        max_decoding_length=tag_count + TARGET_TOKENS,
        suppress_sequences=[[vocabulary.pieces[index]] for index in vocabulary.banned_ids],
    )
    scores = translator.score_batch(sources, targets)
    results = []
    for target, translation, score in zip(targets, translations, scores, strict=True):
        counts_as_same = not exact or translation.hypotheses[0] == target
        results.append(_ProbeResult(sum(score.log_probs[tag_count:]), counts_as_same))
    return _largest_difference(probes, results)


def _to_pieces(model: StoredModel, probe: Probe) -> tuple[list[str], list[str]]:
    """Return a probe's source and target as CTranslate2 takes them: without END, and with any tag in the target."""
    encoder_ids, target_tags = model.manifest.split_target_tag(probe.source)
    source = [model.vocabularies.source.pieces[index] for index in encoder_ids[:-1]]
    target = [model.vocabularies.target.pieces[index] for index in target_tags + probe.target[:-1]]
    return source, target


def _largest_difference(probes: Sequence[Probe], results: Sequence[_ProbeResult]) -> float:
    """Return the largest difference in log-probability per token, or raise an error if the translations differ."""
    same_count = sum(1 for result in results if result.has_same_translation)
    if same_count < len(probes) - MAX_GREEDY_MISMATCHES:
        raise _check_failed(f"only {same_count} of {len(probes)} greedy translations are the same as ours")
    differences = [
        abs(result.log_probability - probe.log_probability) / len(probe.target)
        for probe, result in zip(probes, results, strict=True)
    ]
    return torch.tensor(differences).max().item()  # Unlike Python's, this maximum keeps a NaN.


def _check_failed(reason: str) -> DragomanError:
    return DragomanError(f"The export failed its check, so nothing was written: {reason}. Please report this.")


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Silence transformers' log, progress bars and warnings, and restore them afterwards."""
    from transformers.utils import logging

    had_progress_bar = logging.is_progress_bar_enabled()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # It warns of every output layer that isn't tied.
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):  # It recommends sacremoses, which it never calls.
            yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bar:
            logging.enable_progress_bar()
