"""Positional encodings tell a model the order of its tokens (section 3.5)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.layout import Layout
from dragoman.plugins import layer_class, register

RELATIVE_BUCKETS = 32
RELATIVE_MAX_DISTANCE = 128
FAIRSEQ_FIRST_POSITION = 2


@register("none")
@register("relative")  # Each stack has a `RelativeBias` instead.
class Positions(nn.Module):
    """Order can enter a model in three places. A subclass overrides one method or more, and this class uses none.

    A model has one such module, for both of its stacks and all their layers.
    """

    setting = "positions"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config

    def forward(self, positions: Tensor) -> Tensor | None:
        """Return what is added to the embeddings at these positions: `[..., d_model]` for `[...]`."""
        return None

    def rotate(self, q: Tensor, k: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Change self-attention's queries and keys `[rows, heads, length, d_k]`, by positions `[rows, 1, length]`."""
        return q, k

    def score_bias(self, layout: Layout) -> Tensor | None:
        """Return what is added to self-attention's scores `[rows, heads, queries, keys]`, by `layout.offsets`."""
        return None

    def apply_to(self, layout: Layout, dtype: torch.dtype) -> Layout:
        """Return the layout with which self-attention uses `rotate` and `score_bias`."""
        bias = self.score_bias(layout)
        if bias is not None:
            layout = layout.with_bias(bias.to(dtype))
        return layout.with_rotation(self.rotate)


def angles(positions: Tensor, width: int) -> Tensor:
    """Return pos / 10000^(2i / width), for each pair i of `width` dimensions."""
    two_i = torch.arange(0, width, 2, device=positions.device)
    return positions[..., None] / 10000 ** (two_i / width)


def sinusoids(positions: Tensor, d_model: int) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine of the same."""
    theta = angles(positions, d_model)
    interleaved = torch.stack([theta.sin(), theta.cos()], dim=-1).flatten(-2)
    return interleaved[..., :d_model]  # An odd d_model has no room for the last cosine.


@register("sinusoidal")
class Sinusoids(Positions):
    """The paper's positions. They are computed when asked for, so no sentence is too long."""

    def forward(self, positions: Tensor) -> Tensor:
        return sinusoids(positions, self.config.d_model)


@register("learned")
class LearnedPositions(Positions):
    """Each position has a learned vector (Table 3, row E)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.weight = nn.Embedding(config.learned_positions, config.d_model).weight
        nn.init.normal_(self.weight, std=0.5**0.5)  # This is the root mean square of a sinusoid.

    def forward(self, positions: Tensor) -> Tensor:
        return F.embedding(positions, self.weight)


@register("rotary")
class Rotary(Positions):
    """Each pair of a query's or key's dimensions is turned by a sinusoid's angle (Su et al., 2021).

    The product of a query and a key then depends on their distance, and not on where they stand. A pair is dimensions i
    and i + d_k / 2.
    """

    def rotate(self, q: Tensor, k: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        theta = angles(positions, q.shape[-1])
        cos = theta.cos()
        sin = theta.sin()

        def turn(vectors: Tensor) -> Tensor:
            x, y = vectors.chunk(2, dim=-1)
            return torch.cat([x * cos - y * sin, x * sin + y * cos], dim=-1)

        return turn(q), turn(k)


@register("fairseq")
class FairseqSinusoids(Positions):
    """M2M100 and NLLB count positions from 2, have all sines before all cosines, and end at a wavelength of 10000."""

    def forward(self, positions: Tensor) -> Tensor:
        half = self.config.d_model // 2
        log_step = math.log(10000) / max(1, half - 1)
        frequencies = (torch.arange(half, device=positions.device) * -log_step).exp()
        theta = (positions[..., None] + FAIRSEQ_FIRST_POSITION) * frequencies
        encodings = torch.cat([theta.sin(), theta.cos()], dim=-1)
        return F.pad(encodings, (0, self.config.d_model % 2))


def positional_encoding(config: ModelConfig) -> Positions:
    positions: Positions = layer_class(config, "positions")(config)
    return positions


class RelativeBias(nn.Module):
    """Each head adds to a score a learned number for the key's distance, as in T5 (Raffel et al., 2020).

    Near distances have a number each, and far ones share buckets that widen logarithmically. The encoder spends half
    of its buckets on each direction. The numbers start as a penalty that grows with the distance, steep for the first
    head and slight for the last, like the fixed penalties of Press et al. (2022).
    """

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.count = RELATIVE_BUCKETS if causal else RELATIVE_BUCKETS // 2  # The buckets for one direction.
        distance_ranks = torch.arange(RELATIVE_BUCKETS) % self.count
        slopes = torch.logspace(0, -5, heads, base=2)
        self.table = nn.Embedding.from_pretrained(-distance_ranks[:, None] * slopes, freeze=False)
        # Offsets beyond these share the outermost buckets.
        all_offsets = torch.arange(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE + 1)
        self.bucket_of_offset = nn.Buffer(self.buckets(all_offsets), persistent=False)

    def forward(self, layout: Layout) -> Layout:
        """Turn a layout's mask into numbers to add to the scores."""
        offsets = layout.offsets.clamp(-RELATIVE_MAX_DISTANCE, RELATIVE_MAX_DISTANCE)
        buckets = self.bucket_of_offset[offsets + RELATIVE_MAX_DISTANCE]
        biases = self.table(buckets).movedim(-1, 1).contiguous()
        return layout.with_mask(biases.where(layout.mask, -math.inf))

    def buckets(self, offsets: Tensor) -> Tensor:
        """Return the bucket of each offset. Half of a direction's buckets are for near distances, and half for far."""
        near_count = self.count // 2
        distances = offsets.abs()
        # On a logarithmic scale, this runs from 0 at the first far distance to 1 at the greatest.
        farness = (distances.clamp(min=near_count) / near_count).log() / math.log(RELATIVE_MAX_DISTANCE / near_count)
        far_buckets = (near_count + (farness * near_count).long()).clamp(max=self.count - 1)
        buckets = torch.where(distances < near_count, distances, far_buckets)
        if self.causal:
            return buckets
        return torch.where(offsets > 0, buckets + self.count, buckets)


def relative_bias(config: ModelConfig, causal: bool) -> RelativeBias | None:
    if config.positions == "relative":
        return RelativeBias(config.heads, causal)
    return None
