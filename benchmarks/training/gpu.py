"""Measure the training speed of the `base` shape on a GPU, against `torch.nn.Transformer` in eager bfloat16.

Both learn the same random ids, in sentences of about WMT's lengths, so it needs no data. Ours packs them, and the peer
gets padded batches of like lengths. Under `--toy` it runs on the CPU, and leaves out the compiled step.
"""

import gc
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.measuring import take_turns
from benchmarks.common.reporting import Row, print_table, ratios, spread
from dragoman.config import ModelConfig, Settings, parse_assignments, resolve
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch, TokenStore
from dragoman.model.positions import Sinusoids
from dragoman.model.transformer import Transformer
from dragoman.presets import preset_layer
from dragoman.runtime.devices import choose_device
from dragoman.text.vocabulary import END, PAD
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import ACCELERATOR_PASS_TOKENS, open_step, with_accumulation
from dragoman.workflows.training.assembly import packing_for

PAIRS = 60_000
MAX_PEER_STEPS = 10
LEARNING_RATE = 1e-4

Step = Callable[[int, list[Batch]], object]
"""A function that takes a step, given its number and its batches."""


class PeerNetwork(nn.Module):
    """This is `torch.nn.Transformer` with tied embeddings, and no dropout where the paper has none."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, config.d_model)
        nn.init.normal_(self.embedding.weight, std=config.d_model**-0.5)
        self.positions = Sinusoids(config)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.Transformer(
            d_model=config.d_model,
            nhead=config.heads,
            num_encoder_layers=config.encoder_layers,
            num_decoder_layers=config.decoder_layers,
            dim_feedforward=config.d_ff,
            dropout=config.dropout,
            batch_first=True,
        )
        for module in list(self.layers.modules()):
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout = nn.Identity()

    def embed(self, ids: Tensor) -> Tensor:
        positions = self.positions(torch.arange(ids.shape[1], device=ids.device))
        return self.dropout(self.embedding(ids) * math.sqrt(self.embedding.embedding_dim) + positions)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        decoder_input = F.pad(target[:, :-1], (1, 0))
        is_padding = source == PAD
        states = self.layers(
            self.embed(source),
            self.embed(decoder_input),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.shape[1], target.device),
            tgt_is_causal=True,
            src_key_padding_mask=is_padding,
            memory_key_padding_mask=is_padding,
        )
        return F.linear(states, self.embedding.weight)


class PeerTraining:
    def __init__(self, settings: Settings, device: torch.device) -> None:
        self._device = device
        self._network = PeerNetwork(settings.model, settings.vocabulary.size).to(device)
        parameters = self._network.parameters()
        self._optimizer = torch.optim.Adam(parameters, lr=LEARNING_RATE, betas=(0.9, 0.98), eps=1e-9, fused=True)

    def step(self, number: int, batches: list[Batch]) -> float:
        tokens = sum(batch.target_token_count for batch in batches)
        for batch in batches:
            source = torch.from_numpy(batch.source).to(self._device, non_blocking=True)
            target = torch.from_numpy(batch.target).to(self._device, non_blocking=True)
            with torch.autocast(self._device.type, torch.bfloat16):
                logits = self._network(source, target).flatten(0, 1)
                loss = F.cross_entropy(logits, target.flatten(), ignore_index=PAD, reduction="sum", label_smoothing=0.1)
            (loss / tokens).backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss.item()


def random_store(vocabulary_size: int) -> TokenStore:
    rng = np.random.default_rng(0)
    pair_lengths = rng.lognormal(mean=3.2, sigma=0.55, size=(PAIRS, 1))
    side_factors = rng.lognormal(mean=0, sigma=0.12, size=(PAIRS, 2))
    lengths = (pair_lengths * side_factors).clip(2, 200).astype(int)
    ids = rng.integers(END + 1, vocabulary_size, lengths.sum())
    ids[lengths.cumsum() - 1] = END
    return TokenStore(ids)


def tokens_per_second(step: Step, sampler: BatchSampler, steps: int) -> float:
    """Time steps as the trainer takes them. Each ends by reading its loss, so the device has finished."""
    tokens = 0
    with closing(sampler.prefetch(0, 0, 1)) as upcoming:
        batches = next(upcoming)
        began = time.perf_counter()
        for number in range(steps):
            step(number, batches)
            tokens += sum(batch.target_token_count for batch in batches)
            batches = next(upcoming)
        return tokens / (time.perf_counter() - began)


def warm_peer(settings: Settings, store: TokenStore, device: torch.device, steps: int) -> Callable[[], float]:
    """Warm the peer up, and return a function that measures its target tokens a second."""
    config = settings.training
    passes = max(config.accumulation, math.ceil(config.batch_tokens / ACCELERATOR_PASS_TOKENS))
    sampler = BatchSampler(store, np.arange(PAIRS), config.batch_tokens, passes, seed=1)
    rate = partial(tokens_per_second, PeerTraining(settings, device).step, sampler, min(steps, MAX_PEER_STEPS))
    rate()
    return rate


@dataclass(frozen=True)
class Comparison:
    settings: Settings
    device: torch.device
    sampler: BatchSampler
    steps: int
    runs: int
    peer_rate: Callable[[], float]

    def measure(self, compiled: bool) -> Row:
        network = Transformer(self.settings.model, self.settings.vocabulary.size).to(self.device)
        began = time.perf_counter()
        with open_step(network, self.settings.training, self.sampler, compiled=compiled) as training:
            ready_seconds = time.perf_counter() - began
            our_rate = partial(tokens_per_second, partial(training.step, rate=LEARNING_RATE), self.sampler, self.steps)
            rates = take_turns({"ours": our_rate, "peer": self.peer_rate}, self.runs)
        return {
            "Step": "Compiled" if compiled else "Captured",
            "Seconds to get ready": f"{ready_seconds:.0f}",
            "Target tokens a second": spread(rates["ours"], ",.0f"),
            "Relative to `torch.nn.Transformer`": ratios(rates["ours"], rates["peer"]),
        }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_runs()
    parser.add_size("--steps", full=0, toy=toys.STEPS, help="The steps of a timing, or 0 for one epoch.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="As for `dragoman train`.")
    arguments = parser.parse()
    device = choose_device("cpu" if arguments.toy else "cuda")
    settings = resolve(preset_layer("base"), toys.settings(arguments.toy), parse_assignments(arguments.set))
    settings = with_accumulation(settings, ProcessGroup(device), workers=1)

    config = settings.training
    store = random_store(settings.vocabulary.size)
    packing = packing_for(store.lengths, settings)
    sampler = BatchSampler(store, np.arange(PAIRS), config.batch_tokens, config.accumulation, seed=1, packing=packing)
    if device.type == "cuda":
        print(f"{torch.cuda.get_device_name(device)}: passes of {packing.shapes[0]}, {config.accumulation} a step.\n")

    steps = arguments.steps or sampler.steps_per_epoch
    peer_rate = warm_peer(settings, store, device, steps)
    comparison = Comparison(settings, device, sampler, steps=steps, runs=arguments.runs, peer_rate=peer_rate)
    rows = [comparison.measure(compiled=False)]
    if not arguments.toy:
        gc.collect()  # The compiled step needs the GPU memory that the uncompiled step held.
        rows.append(comparison.measure(compiled=True))
    print_table(rows)


if __name__ == "__main__":
    main()
