"""Small corpora and models for the tests."""

import itertools
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dragoman import ModelConfig, Transformer
from dragoman.data.token_store import TokenStore
from dragoman.formats.pairs import Pair
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Request
from dragoman.storage.folder import load_model, save_model
from dragoman.text.vocabulary import END, PAD

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
COMMAND = [sys.executable, "-m", "dragoman"]

SMALL = {
    "model.d_model": 32,
    "model.d_ff": 64,
    "model.heads": 2,
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.dropout": 0.0,
    "vocabulary.size": 500,
    "training.batch_tokens": 512,
    "training.accumulation": 2,
    "training.precision": "float32",
}
BRIEF = {"decoding.length_ratio": 0, "decoding.length_margin": 12}  # An untrained model writes on to the limit.

AUTOS_LAYERS = {"positions": "relative", "norm": "pre", "norm_kind": "rms", "activation": "gelu"}
AUTOS_LAYERS |= {"biases": False, "start": "learned"}

_WHO = {"The dog": "Der Hund", "The cat": "Die Katze", "The child": "Das Kind", "A man": "Ein Mann"}
_WHO |= {"A woman": "Eine Frau", "The bird": "Der Vogel", "My friend": "Mein Freund", "Dr. Oh": "Dr. Oh"}
_DOES = {"sleeps": "schläft", "sings": "singt", "waits": "wartet", "eats": "isst", "plays": "spielt"}
_WHEN = {"": "", " today": " heute", " often": " oft", " again": " wieder"}
_WHERE = {"": "", " in the garden": " im Garten", " at home": " zu Hause", " on the street": " auf der Straße"}


def toy_pairs():
    """640 pairs of a little English and German, in a fixed order. German puts the time before the place."""
    pairs = [
        Pair(f"{who} {does}{where}{when}.", f"{_WHO[who]} {_DOES[does]}{_WHEN[when]}{_WHERE[where]}.")
        for who, does, when, where in itertools.product(_WHO, _DOES, _WHEN, _WHERE)
    ]
    random.Random(0).shuffle(pairs)
    return pairs


def invented_pairs(count):
    """Sentences of many lengths in two invented languages, word for word. One is in Latin letters, and one in Greek."""
    draw = random.Random(0)
    words = [
        ["".join(draw.choices(letters, k=draw.randint(3, 8))) for letters in ("bdgaeiou", "λμνπρσω")]
        for _ in range(300)
    ]
    chosen = (draw.choices(words, [1 / rank for rank in range(3, 303)], k=draw.randint(3, 20)) for _ in range(count))
    return [Pair(*(" ".join(side).capitalize() + "." for side in zip(*each, strict=True))) for each in chosen]


def one_answer():
    """Pairs that even random weights learn in a few steps."""
    return [Pair(source, "Die Katze schläft heute.") for source, _ in toy_pairs()[:160]]


def write_corpus(prefix, pairs, languages=("en", "de")):
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for side, language in enumerate(languages):
        Path(f"{prefix}.{language}").write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())
    return prefix


def as_flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def random_network(vocabulary_size=20, dtype=torch.float64, architecture=Transformer, **changes):
    """Even its biases and norms are random, so that no mix-up of them goes unseen."""
    shape = {"d_model": 16, "d_ff": 24, "heads": 4, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0.0}
    network = architecture(ModelConfig(**shape | changes), vocabulary_size).to(dtype).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return network


def random_ids(*lengths, vocabulary_size=20):
    """A padded batch of sentences of these lengths, each closed with END."""
    ids = torch.full((len(lengths), max(lengths)), PAD)
    for row, length in zip(ids, lengths, strict=True):
        row[:length] = torch.randint(2, vocabulary_size, (length,))
        row[length - 1] = END
    return ids


def numbered_store(lengths, prefix=()):
    """A store of pairs with these lengths, in which every token of pair n but the prefix and END is n + 4."""
    sides = (
        [*prefix, *[number + 4] * (source - 1 - len(prefix)), END, *[number + 4] * (target - 1), END]
        for number, (source, target) in enumerate(lengths)
    )
    return TokenStore(np.array(list(itertools.chain(*sides))))


def unpacked_pairs(batch, moves_tag):
    """Read a packed batch's pairs back, checking each one's positions and what its decoder reads."""
    for segment in np.unique(batch.source_segments[batch.source_segments > 0]):
        in_source, in_target = batch.source_segments == segment, batch.target_segments == segment
        assert np.array_equal(in_source.any(axis=1), in_target.any(axis=1))
        source, read, target = batch.source[in_source], batch.decoder_input[in_target], batch.target[in_target]
        assert batch.source_positions[in_source].tolist() == list(range(len(source)))
        assert batch.target_positions[in_target].tolist() == list(range(len(target)))
        if moves_tag:
            assert (read[0], target[0]) == (END, PAD)
            source, read, target = [read[1], *source], [PAD, *read[2:]], target[1:]
        assert list(read) == [PAD, *target[:-1]]
        yield tuple(source), tuple(target)


def engine_of(decoder, config, blank=(), **options):
    """An engine with its usual processors, for a vocabulary in which only padding is banned."""
    return HostEngine(
        [decoder], config, logits_processors(config, torch.tensor([PAD]), blank), torch.device("cpu"), **options
    )


def searched(decoder, requests, config, blank=(), **options):
    return engine_of(decoder, config, blank, **options).run(requests)


def requests_for(sources, limits):
    return [Request(source[source != PAD].tolist(), limit) for source, limit in zip(sources, limits, strict=True)]


class Fixed:
    """A model that gives the same probabilities whatever it reads."""

    def __init__(self, *probabilities):
        self.log_probs, self.rows = torch.tensor(probabilities).log(), []

    def add(self, slots, source):
        pass

    def step(self, rows):
        self.rows.append(len(rows.tokens))
        return rows.tokens

    def logits(self, states):
        return self.log_probs.repeat(len(states), 1)


class OneThread:
    """A thread pool without threads, so that PyTorch's counter sees the work."""

    count = 1

    def map(self, work, jobs):
        return list(map(work, jobs))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def with_shape(folder, **shape):
    """Write a model of random weights, with the toy vocabulary."""
    model = load_model(FORMAT_1, torch.device("cpu"))
    network = random_network(model.manifest.vocabulary_size, torch.float32, **shape)
    manifest = model.manifest.model_copy(update={"model": network.config})
    save_model(folder, replace(model, manifest=manifest), network.state_dict())
    return folder
