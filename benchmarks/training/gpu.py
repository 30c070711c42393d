"""Measure the training speed of the `base` shape on a GPU, against `torch.nn.Transformer` in eager bfloat16.

Both learn the same random ids, in sentences of about WMT's lengths, so it needs no data. Ours packs them, and the peer
gets padded batches of like lengths. Under `--toy` it runs on the CPU, and leaves out the compiled step.
"""

import gc
import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.measuring import ratios, spread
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

PAIRS, PEER_STEPS, LEARNING_RATE = 60_000, 10, 1e-4
Step = Callable[[int, list[Batch]], object]


class Peer(nn.Module):
    """This is `torch.nn.Transformer` with tied embeddings, and no dropout where the paper has none."""

    def __init__(self, shape: ModelConfig, pieces: int) -> None:
        super().__init__()
        self.embedding, self.positions = nn.Embedding(pieces, shape.d_model), Sinusoids(shape.d_model)
        nn.init.normal_(self.embedding.weight, std=shape.d_model**-0.5)
        sizes = shape.d_model, shape.heads, shape.encoder_layers, shape.decoder_layers, shape.d_ff
        self.layers, self.dropout = nn.Transformer(*sizes, shape.dropout, batch_first=True), nn.Dropout(shape.dropout)
        for module in list(self.layers.modules()):
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout = nn.Identity()

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        def embed(ids: Tensor) -> Tensor:
            positions = self.positions(torch.arange(ids.shape[1], device=ids.device))
            return self.dropout(self.embedding(ids) * math.sqrt(self.embedding.embedding_dim) + positions)

        causal = nn.Transformer.generate_square_subsequent_mask(target.shape[1], target.device)
        masks = {"src_key_padding_mask": source == PAD, "memory_key_padding_mask": source == PAD, "tgt_is_causal": True}
        states = self.layers(embed(source), embed(F.pad(target[:, :-1], (1, 0))), tgt_mask=causal, **masks)
        return F.linear(states, self.embedding.weight)


def peer_step(settings: Settings, device: torch.device) -> Step:
    network = Peer(settings.model, settings.vocabulary.size).to(device)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, (0.9, 0.98), 1e-9, fused=True)

    def step(_: int, batches: list[Batch]) -> float:
        tokens = sum(batch.target_tokens for batch in batches)
        for batch in batches:
            source, target = (
                torch.from_numpy(ids).to(device, non_blocking=True) for ids in (batch.source, batch.target)
            )
            with torch.autocast(device.type, torch.bfloat16):
                logits = network(source, target).flatten(0, 1)
                loss = F.cross_entropy(logits, target.flatten(), ignore_index=PAD, reduction="sum", label_smoothing=0.1)
            (loss / tokens).backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def random_store(pieces: int) -> TokenStore:
    chance = np.random.default_rng(0)
    lengths = (chance.lognormal(3.2, 0.55, (PAIRS, 1)) * chance.lognormal(0, 0.12, (PAIRS, 2))).clip(2, 200).astype(int)
    ids = chance.integers(END + 1, pieces, lengths.sum())
    ids[lengths.cumsum() - 1] = END
    return TokenStore(ids)


def tokens_per_second(step: Step, sampler: BatchSampler, steps: int) -> float:
    """Time steps as the trainer takes them. Each ends by reading its loss, so the device has finished."""
    tokens = 0
    with closing(sampler.prefetched(0, 0, 1)) as coming:
        batches = next(coming)
        began = time.perf_counter()
        for number in range(steps):
            step(number, batches)
            tokens += sum(batch.target_tokens for batch in batches)
            batches = next(coming)
        return tokens / (time.perf_counter() - began)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--steps", type=int, help="Of a timing. By default, one epoch.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse()
    device = choose_device("cpu" if arguments.toy else "cuda")
    settings = resolve(preset_layer("base"), toys.SETTINGS if arguments.toy else {}, parse_assignments(arguments.set))
    settings = with_accumulation(settings, ProcessGroup(device), workers=1)
    config = settings.training
    store = random_store(settings.vocabulary.size)
    pairs = np.arange(PAIRS)
    packing = packing_for(store.lengths, settings)
    packed = BatchSampler(store, pairs, config.batch_tokens, config.accumulation, seed=1, packing=packing)
    peer_passes = max(config.accumulation, math.ceil(config.batch_tokens / ACCELERATOR_PASS_TOKENS))
    padded = BatchSampler(store, pairs, config.batch_tokens, peer_passes, seed=1)
    steps = toys.STEPS if arguments.toy else arguments.steps or packed.steps_per_epoch
    peer_steps = min(steps, PEER_STEPS)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{name}: passes of {packing.shapes[0]}, {config.accumulation} a step")

    theirs = peer_step(settings, device)
    tokens_per_second(theirs, padded, peer_steps)
    for compiled in (False,) if arguments.toy else (False, True):
        network = Transformer(settings.model, settings.vocabulary.size).to(device)
        began = time.perf_counter()
        with open_step(network, config, packed, compiled=compiled) as training:
            ready = time.perf_counter() - began
            ours = partial(training.step, rate=LEARNING_RATE)
            turns = [
                (tokens_per_second(ours, packed, steps), tokens_per_second(theirs, padded, peer_steps))
                for _ in range(arguments.runs)
            ]
        del training, ours
        gc.collect()  # The next step needs this one's memory.
        own, other = zip(*turns, strict=True)
        print(
            f"{'Compiled' if compiled else 'Captured'}, ready in {ready:.0f} s: {spread(own, ',.0f')} target tokens "
            f"a second, {ratios(own, other)} times torch.nn.Transformer's",
            flush=True,
        )


if __name__ == "__main__":
    main()
