"""Run an export in its own toolkit, as a user would, beside our own model.

A model folder holds no text, so the sentences are pieces of its vocabulary drawn at random. Nonsense tests the
arithmetic as well as sense does.
"""

import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from dragoman.errors import DragomanError
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.engine import Engine
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Request, SearchConfig
from dragoman.storage.folder import StoredModel
from dragoman.text.vocabulary import END, PAD

PROBES, TARGET_TOKENS = 12, 7  # With its end, a target fits the smallest table of positions.


@dataclass(frozen=True)
class Probe:
    text: str  # With the direction's prefix.
    source: list[int]
    target: list[int]  # Our greedy translation. Like the source, it closes with END.
    log_probability: float


def make_probes(model: StoredModel) -> list[Probe]:
    vocabulary, prefix, draw = model.vocabularies.source, model.manifest.directions[0].prefix, random.Random(0)
    words = ["a", *(word for index in range(len(vocabulary)) if (word := vocabulary.decode([index]).strip()).isalpha())]
    texts = [" ".join(draw.choices(words, k=1 + 2 * index)) for index in range(PROBES)]
    room = model.manifest.max_source_tokens - len(prefix) - 1
    texts = [text if len(vocabulary.encode(text)) <= room else texts[0][0] for text in texts]
    sources = [[*prefix, *vocabulary.encode(text), END] for text in texts]
    banned = torch.tensor(model.vocabularies.target.banned_ids)
    config = SearchConfig(1, alpha=0)
    processors = logits_processors(config, banned, ())  # The others have no rule against a blank translation.
    engine = Engine([PlainDecoder(model.network)], config, processors, banned.device)
    found = engine.run(Request(source, TARGET_TOKENS) for source in sources)
    return [
        Probe(f"{vocabulary.decode(prefix)} {text}".lstrip(), source, [*best.ids, END], best.score)
        for text, source, (best,) in zip(texts, sources, found, strict=True)
    ]


def difference_in_transformers(model: StoredModel, folder: Path, probes: Sequence[Probe]) -> float:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    source, target = model.vocabularies
    with _quiet_transformers(), torch.inference_mode():
        tokenizer, theirs = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        if tokenizer.is_fast:  # With this file, loading it needs no protobuf.
            tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        source_ids = tokenizer.get_vocab()
        start = {target.pieces[PAD]: theirs.config.decoder_start_token_id}
        ids = getattr(tokenizer, "target_encoder", source_ids) | start
        forced, greedy = [], []
        for probe in probes:
            encoded = tokenizer(probe.text, return_tensors="pt")
            if encoded.input_ids[0].tolist() != [source_ids[source.pieces[index]] for index in probe.source]:
                raise _check_failed(f"transformers' tokenizer divides {probe.text!r} differently")
            labels = [ids[target.pieces[index]] for index in probe.target]
            forced.append(-theirs(**encoded, labels=torch.tensor([labels])).loss.item() * len(labels))
            output = theirs.generate(**encoded, num_beams=1, min_length=2, max_length=TARGET_TOKENS + 2)
            greedy.append(output[0, 1:].tolist()[:TARGET_TOKENS] == labels[:TARGET_TOKENS])
    return _largest_difference(probes, forced, greedy)


def difference_in_ctranslate2(model: StoredModel, folder: Path, probes: Sequence[Probe], exact: bool) -> float:
    from ctranslate2 import Translator

    theirs, (source, target) = Translator(str(folder)), model.vocabularies
    sources = [[source.pieces[index] for index in probe.source[:-1]] for probe in probes]
    targets = [[target.pieces[index] for index in probe.target[:-1]] for probe in probes]
    banned = [[target.pieces[index]] for index in target.banned_ids]
    found = theirs.translate_batch(sources, beam_size=1, max_decoding_length=TARGET_TOKENS, suppress_sequences=banned)
    greedy = [not exact or result.hypotheses[0] == ours for result, ours in zip(found, targets, strict=True)]
    forced = [sum(result.log_probs) for result in theirs.score_batch(sources, targets)]
    return _largest_difference(probes, forced, greedy)


def _largest_difference(probes: Sequence[Probe], forced: Sequence[float], greedy: Sequence[bool]) -> float:
    if sum(greedy) < len(probes) - 1:  # Rounding may break one tie the other way.
        raise _check_failed(f"only {sum(greedy)} of {len(probes)} greedy translations are the same as ours")
    gaps = [abs(theirs - each.log_probability) / len(each.target) for each, theirs in zip(probes, forced, strict=True)]
    return torch.tensor(gaps).max().item()  # Unlike Python's, this maximum keeps a NaN.


def _check_failed(reason: str) -> DragomanError:
    return DragomanError(f"The export failed its check, so nothing was written: {reason}. Please report this.")


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):  # It recommends sacremoses, which it never calls.
            yield
    finally:
        if shown:
            logging.enable_progress_bar()
