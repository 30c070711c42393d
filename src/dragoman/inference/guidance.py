"""Guide a search by approved translations of similar sentences, with no training (after Dai et al., 2023).

The model reads each example with its target forced. Every decoder state there is a key, and the token that came next is
its value. In the search, the keys nearest to a hypothesis's state vote for their tokens, and the votes take over that
share of the model's probability.
"""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.inference.batching import in_batches
from dragoman.inference.logits_processors import top_k
from dragoman.inference.requests import Example, Request
from dragoman.inference.rows import Hypotheses, padded, with_room
from dragoman.model.encoder_decoder import EncoderDecoder

# These were chosen on validation sets.
NEIGHBOURS = 4
REACH = 0.6  # The cosine distance at which a key's votes fall to nothing, times its example's similarity.
TEMPERATURE = 0.05  # Of the softmax that divides the votes among the neighbours.
MAX_SHARE = 0.99
DOUBT, TOLERANCE = 0.4, 1.0  # A vote falls by this much in log for each logit of drift beyond the tolerance.

OUT_OF_REACH = 10.0  # The distance of a key that isn't there.
EXAMPLE_BATCH_TOKENS = 1024


class Datastore(NamedTuple):
    """Each request has a datastore of its own. Its tensors are `[keys, size]`, or `[slots, keys, size]` for all."""

    states: Tensor
    keys: Tensor  # The states, centred, scaled and of length 1.
    values: Tensor
    similarities: Tensor  # Of the example that each key is from.
    moments: Tensor  # In place of keys, it has the states' mean and the inverse of their deviation.

    @classmethod
    def of(cls, examples: Sequence[Example], states: Tensor) -> Self:
        # A few dimensions of some models are huge, and would otherwise decide every distance.
        variance, mean = torch.var_mean(states, dim=0, correction=0)
        scale = (variance + 0.1 * variance.median() + 1e-12).rsqrt()
        values = torch.tensor([token for each in examples for token in each.target], device=states.device)
        similarities = states.new_tensor([each.similarity for each in examples for _ in each.target])
        keys = F.normalize((states - mean) * scale, dim=-1)
        return cls(states, keys, values[:, None], similarities[:, None], torch.stack([mean, scale]))


class Guidance:
    """Guidance comes before an engine's logits processors. The scores that it leaves are still log-probabilities."""

    def __init__(self, network: EncoderDecoder, unguided: Callable[[], Tensor]) -> None:
        """`unguided` marks the tokens that get no votes."""
        self._network, self._unguided = network, unguided
        self._stores: Datastore | None = None
        self._sizes: dict[int, int] = {}  # The number of keys of each slot that has any.
        self._size_table: Tensor | None = None  # The same for every slot, on the device.

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def add(self, slots: Sequence[int], requests: Sequence[Request]) -> None:
        """Give these free slots to these requests."""
        self._size_table = None
        guided = {slot: request.examples for slot, request in zip(slots, requests, strict=True) if request.examples}
        found = _forced_states(self._network, [example for examples in guided.values() for example in examples])
        new = {
            slot: Datastore.of(examples, torch.cat([found[example[:2]] for example in examples]))
            for slot, examples in guided.items()
        }
        self._sizes |= {slot: len(store.keys) for slot, store in new.items()}
        for slot, store in new.items():
            for stored, own in zip(self._with_room(store, max(self._sizes) + 1), store, strict=True):
                stored[slot, : len(own)] = own

    def remove(self, slot: int) -> None:
        self._sizes.pop(slot, None)

    def move(self, slot: int, lower_slot: int) -> None:
        self._size_table = None
        if self._stores and slot in self._sizes:
            self._sizes[lower_slot] = self._sizes.pop(slot)
            for stored in self._stores:
                stored[lower_slot] = stored[slot]

    def __call__(self, log_probs: Tensor, states: Tensor, rows: Hypotheses) -> None:
        if not (self._sizes and self._stores):
            return
        slots = rows.shape[0]
        if self._size_table is None or len(self._size_table) < slots:
            self._size_table = rows.tokens.new_tensor([self._sizes.get(slot, 0) for slot in range(slots)])
        stores = self._with_room(self._stores, slots)
        most = max(self._sizes.values())
        states = states.to(stores.states.dtype)
        mean, scale = stores.moments[rows.slot_index, :2].unbind(1)
        queries = rows.spread(F.normalize((states - mean) * scale, dim=-1))
        distances = 1 - rows.gathered(queries @ stores.keys[: len(queries), :most].mT)  # [rows, keys]
        sizes = self._size_table[rows.slot_index]
        distances.masked_fill_(torch.arange(most, device=sizes.device) >= sizes[:, None], OUT_OF_REACH)
        distances, nearest = distances.topk(min(NEIGHBOURS, most), largest=False)
        at = rows.slot_index[:, None], nearest
        tokens, similarity = stores.values[at][..., 0], stores.similarities[at][:, 0]
        share = (1 - distances[:, :1] / (REACH * similarity)).clamp(0, MAX_SHARE) * similarity.sqrt()
        votes = share * (-distances / TEMPERATURE).softmax(dim=-1) * ~self._unguided()[tokens]

        # The drift is how much more the model prefers its own choice to a neighbour's token than it did in the example.
        # That is due to where the sources differ, which is what must be translated anew.
        embedding = self._network.output_weight
        choices = embedding[top_k(log_probs, 1)[1]]
        drift = ((states[:, None] - stores.states[at]) * (choices - embedding[tokens])).sum(dim=-1)
        votes *= (-DOUBT * (drift - TOLERANCE).clamp(min=0)).exp()
        mix(log_probs, tokens, votes)

    def _with_room(self, like: Datastore, slots: int) -> Datastore:
        lengths = *[max(self._sizes.values())] * 4, 2
        pairs = zip(self._stores or repeat(None), like, lengths, strict=False)
        self._stores = Datastore(*(with_room(old, each, slots, length) for old, each, length in pairs))
        return self._stores


def mix(log_probs: Tensor, tokens: Tensor, votes: Tensor) -> None:
    """Give `tokens` their `votes`, both `[rows, neighbours]`, and leave the rest of the probability to the model."""
    log_probs += (1 - votes.sum(dim=1, keepdim=True)).log()
    totals = ((tokens[:, :, None] == tokens[:, None, :]) * votes[:, None]).sum(dim=-1)
    log_probs.scatter_(1, tokens, log_probs.gather(1, tokens).logaddexp(totals.log()))


def _forced_states(network: EncoderDecoder, examples: Sequence[Example]) -> dict[tuple[tuple[int, ...], ...], Tensor]:
    """Return each different pair's states `[target length, d_model]`, from which the model predicts its target."""
    device = network.embedding.weight.device

    def states(batch: list[tuple[tuple[int, ...], ...]]) -> list[Tensor]:
        source, target = (padded(side, device) for side in zip(*batch, strict=True))
        return [row[: len(pair[1])] for row, pair in zip(network.states(source, target), batch, strict=True)]

    pairs: list[tuple[tuple[int, ...], ...]] = list(dict.fromkeys(example[:2] for example in examples))
    lengths = [max(map(len, pair)) for pair in pairs]
    found = in_batches(lambda batches: map(states, batches), pairs, lengths, EXAMPLE_BATCH_TOKENS)
    return dict(zip(pairs, found, strict=True))
