"""Measure the training speed of the `base` shape on a GPU, against `torch.nn.Transformer` in eager bfloat16.

Both get the same batches of random ids, with sentences of about WMT's lengths, so it needs no data. Under `--toy` it
runs on the CPU, and leaves out the compiled step, which is slow to build.
"""

import math
import time
from collections.abc import Callable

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
from dragoman.runtime.threads import ThreadPool
from dragoman.text.vocabulary import END, PAD
from dragoman.training.padded_step import PaddedStep
from dragoman.workflows.launch import with_accumulation

PAIRS, LEARNING_RATE = 100_000, 1e-4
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


def random_sampler(settings: Settings, device: torch.device) -> BatchSampler:
    chance, tokens = np.random.default_rng(0), settings.training.batch_tokens
    lengths = (chance.lognormal(3.2, 0.55, (PAIRS, 1)) * chance.lognormal(0, 0.12, (PAIRS, 2))).clip(2, 200).astype(int)
    ids = chance.integers(END + 1, settings.vocabulary.size, lengths.sum())
    ids[lengths.cumsum() - 1] = END
    passes = with_accumulation(settings, device, threads=1).training.accumulation
    return BatchSampler(TokenStore(ids), np.arange(PAIRS), tokens, passes, seed=1)


def timed(step: Step, steps: list[list[Batch]]) -> tuple[float, list]:
    """Return the steps' seconds and results. Each step ends by reading its loss, so the device has finished."""
    began = time.perf_counter()
    results = [step(number, batches) for number, batches in enumerate(steps)]
    return time.perf_counter() - began, results


def peak_flops(device: torch.device) -> float:
    """Return the FLOPs a second of large square matrices, which is less than the maker's figure."""
    side, repeats = (8192, 50) if device.type == "cuda" else (128, 5)
    matrix = torch.randn(side, side, device=device, dtype=torch.bfloat16)
    (matrix @ matrix)[0, 0].item()
    began = time.perf_counter()
    for _ in range(repeats):
        product = matrix @ matrix
    product[0, 0].item()
    return repeats * 2 * side**3 / (time.perf_counter() - began)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse()
    if not arguments.toy and not torch.cuda.is_available():
        parser.exit(0, "Skipped: PyTorch finds no CUDA GPU on this machine.\n")
    device = choose_device("cpu" if arguments.toy else "cuda")
    shape, count = (toys.SETTINGS, toys.STEPS) if arguments.toy else ({}, arguments.steps)
    settings = resolve(
        preset_layer("base"), shape, {"training.precision": "bfloat16"}, parse_assignments(arguments.set)
    )
    sampler = random_sampler(settings, device)
    steps = list(map(sampler.batches, range(count)))
    tokens, peak = sum(batch.target_tokens for batches in steps for batch in batches), peak_flops(device)
    print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device}: peak {peak / 1e12:.3g} TFLOP/s")
    theirs = peer_step(settings, device)
    timed(theirs, steps)
    for compiled in (False,) if arguments.toy else (False, True):
        with ThreadPool(device, 1) as pool:
            network = Transformer(settings.model, settings.vocabulary.size).to(device)
            training = PaddedStep(network, settings.training, pool, sampler.largest_batch, compiled=compiled)

            def ours(number: int, batches: list[Batch], training: PaddedStep = training) -> object:
                return training.step(number, batches, LEARNING_RATE)

            warm_up, results = timed(ours, steps)
            turns = [(timed(ours, steps)[0], timed(theirs, steps)[0]) for _ in range(arguments.runs)]
        own, other = zip(*turns, strict=True)
        shares = [sum(result.flops for result in results) / seconds / peak for seconds in own]
        print(
            f"{'Compiled' if compiled else 'Eager'}, after {warm_up:.0f} s to warm up: "
            f"{spread([tokens / each for each in own], ',.0f')} target tokens a second, {ratios(other, own)} times "
            f"torch.nn.Transformer's, and {spread(shares, '.2f')} of the peak",
            flush=True,
        )


if __name__ == "__main__":
    main()
