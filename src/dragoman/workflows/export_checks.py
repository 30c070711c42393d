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

import torch
import torch.nn.functional as F

from dragoman.errors import DragomanError
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Request, SearchConfig
from dragoman.interop.families import Family
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.language_tags import TAG
from dragoman.text.vocabulary import END

PROBES, TARGET_TOKENS = 12, 7  # With its end, a target fits the smallest table of positions.


@dataclass(frozen=True)
class Probe:
    direction: Direction
    text: str
    source: list[int]  # With the direction's prefix.
    target: list[int]  # Our greedy translation. Like the source, it closes with END.
    log_probability: float


def make_probes(model: StoredModel) -> list[Probe]:
    vocabulary, draw = model.vocabularies.source, random.Random(0)
    directions = list(islice(cycle(model.manifest.directions), PROBES))
    words = ["a", *(word for index in range(len(vocabulary)) if (word := vocabulary.decode([index]).strip()).isalpha())]
    texts = [" ".join(draw.choices(words, k=1 + 2 * index)) for index in range(PROBES)]
    room = model.manifest.max_source_tokens - max(len(each.prefix) for each in directions) - 1
    texts = [text if len(vocabulary.encode(text)) <= room else texts[0][0] for text in texts]
    sources = [[*each.prefix, *vocabulary.encode(text), END] for each, text in zip(directions, texts, strict=True)]
    banned = torch.tensor(model.vocabularies.target.banned_ids)
    config = SearchConfig(1, alpha=0)
    processors = logits_processors(config, banned, ())  # The others have no rule against a blank translation.
    engine = HostEngine([PlainDecoder(model.network)], config, processors, banned.device)
    found = engine.run(Request(source, TARGET_TOKENS) for source in sources)
    return [
        Probe(direction, text, source, [*best.ids, END], best.score)
        for direction, text, source, (best,) in zip(directions, texts, sources, found, strict=True)
    ]


def difference_in_transformers(model: StoredModel, family: Family, folder: Path, probes: Sequence[Probe]) -> float:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    source, target = model.vocabularies
    with _quiet_transformers(), torch.inference_mode():
        tokenizer, theirs = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        if tokenizer.is_fast:  # With this file, loading it needs no protobuf.
            tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        source_ids = tokenizer.get_vocab()
        ids, start = getattr(tokenizer, "target_encoder", source_ids), theirs.config.decoder_start_token_id
        tags = [[ids[piece]] for piece in filter(TAG.fullmatch, target.pieces)]  # An export may have to force one.
        search = {"num_beams": 1, "bad_words_ids": tags or None}
        forced, greedy = [], []
        for probe in probes:
            prompt, (read, tag) = family.prompt(model, probe.direction), model.manifest.divided(probe.source)
            if prompt.source_language:
                tokenizer.src_lang = prompt.source_language
            encoded = tokenizer(prompt.prefix + probe.text, return_tensors="pt")
            if encoded.input_ids[0].tolist() != [source_ids[source.pieces[index]] for index in read]:
                raise _check_failed(f"transformers' tokenizer divides {probe.text!r} differently")
            written = torch.tensor([[start, *(ids[target.pieces[index]] for index in (*tag, *probe.target))]])
            opening, labels = written.split([1 + len(tag), len(probe.target)], dim=1)
            logits = theirs(**encoded, decoder_input_ids=written[:, :-1]).logits[0, len(tag) :]
            forced.append(-F.cross_entropy(logits, labels[0], reduction="sum").item())
            limits = {"min_length": 2 + len(tag), "max_length": TARGET_TOKENS + 2 + len(tag)}
            output = theirs.generate(**encoded, decoder_input_ids=opening, **search, **limits)
            greedy.append(torch.equal(output[0, 1 + len(tag) :][:TARGET_TOKENS], labels[0, :TARGET_TOKENS]))
    return _largest_difference(probes, forced, greedy)


def difference_in_ctranslate2(model: StoredModel, folder: Path, probes: Sequence[Probe], exact: bool) -> float:
    from ctranslate2 import Translator

    theirs, (source, target) = Translator(str(folder)), model.vocabularies
    reads, tags = zip(*(model.manifest.divided(probe.source) for probe in probes), strict=True)
    sources, given = [[source.pieces[index] for index in read[:-1]] for read in reads], len(tags[0])
    targets = [
        [target.pieces[index] for index in tag + each.target[:-1]] for tag, each in zip(tags, probes, strict=True)
    ]
    found = theirs.translate_batch(
        sources,
        [each[:given] for each in targets] if given else None,
        beam_size=1,
        min_decoding_length=1 + given,
        max_decoding_length=TARGET_TOKENS + given,
        suppress_sequences=[[target.pieces[index]] for index in target.banned_ids],
    )
    greedy = [not exact or result.hypotheses[0] == ours for result, ours in zip(found, targets, strict=True)]
    forced = [sum(result.log_probs[given:]) for result in theirs.score_batch(sources, targets)]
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

    shown, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.set_verbosity_error()  # It warns of every output layer that isn't tied.
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):  # It recommends sacremoses, which it never calls.
            yield
    finally:
        logging.set_verbosity(verbosity)
        if shown:
            logging.enable_progress_bar()
