"""Guide a search by approved translations of similar sentences, with no training (after Dai et al., 2023).

An example is an approved pair from the translation memory. The model reads each example with its target forced. Every
decoder state there is a key, and the token that came next is its value. In the search, the keys nearest to a
hypothesis's state vote for their tokens, and the votes take over that share of the model's probability.

The votes raise a translation's score, and so its confidence. Guidance could bring back what has changed in the source,
so digits get no votes, and a vote shrinks where the model's own choice has drifted. The other safeguards are in
`translation`: `examples.py` chooses the matches, `copies.py` checks a copy, and `repair.py` the numbers.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.inference.batching import map_in_batches
from dragoman.inference.logits_processors import top_k
from dragoman.inference.padding import ensure_room, pad_pairs
from dragoman.inference.requests import Example, Request
from dragoman.inference.rows import Hypotheses
from dragoman.model.encoder_decoder import EncoderDecoder

# These were chosen on validation sets.
NEIGHBOURS = 4
MAX_DISTANCE = 0.6  # Votes fall to nothing at this cosine distance, times the example's similarity.
TEMPERATURE = 0.05  # The temperature of the softmax that divides the votes among the neighbours.
MAX_SHARE = 0.99  # The most of the probability that the votes can take.
DRIFT_TOLERANCE = 1.0  # A vote is whole up to this drift, in logits.
DRIFT_PENALTY = 0.4  # The log of a vote falls by this much for each logit of drift beyond the tolerance.

VARIANCE_SMOOTHING = 0.1  # This share of the median variance is added to each dimension's variance.
MIN_VARIANCE = 1e-12
OUT_OF_REACH = 10.0  # The distance that padding is given.
EXAMPLE_BATCH_TOKENS = 1024
MOMENT_COUNT = 2

_Pair = tuple[tuple[int, ...], tuple[int, ...]]  # An example's source and target.


class Datastore(NamedTuple):
    """The keys and values of one request's examples, `[keys, size]`, or of all requests, `[slots, keys, size]`."""

    states: Tensor
    keys: Tensor  # The states, standardised and then scaled to a length of 1.
    values: Tensor  # The token that each state predicts. Its size is 1.
    similarities: Tensor  # The similarity of the example that each key is from. Its size is 1.
    moments: Tensor  # This has two rows in place of the keys: the states' mean, and the inverse of their deviation.

    @classmethod
    def from_examples(cls, examples: Sequence[Example], states: Tensor) -> Self:
        """Build one request's datastore from the states of all its examples' target tokens."""
        # A few dimensions of some models are huge, and would otherwise decide every distance.
        variance, mean = torch.var_mean(states, dim=0, correction=0)
        scale = (variance + VARIANCE_SMOOTHING * variance.median() + MIN_VARIANCE).rsqrt()
        values = torch.tensor([token for example in examples for token in example.target], device=states.device)
        similarities = states.new_tensor([example.similarity for example in examples for _ in example.target])
        return cls(
            states=states,
            keys=_to_keys(states, mean, scale),
            values=values[:, None],
            similarities=similarities[:, None],
            moments=torch.stack([mean, scale]),
        )

    def with_no_slots(self) -> "Datastore":
        """Return an empty datastore for all requests, with the same last dimensions and dtypes as this one."""
        return Datastore._make(tensor.new_zeros(0, 0, tensor.shape[-1]) for tensor in self)

    def with_room(self, slots: int, key_count: int) -> "Datastore":
        """Return this datastore for all requests, grown if it has fewer slots or keys."""
        return Datastore(
            states=ensure_room(self.states, slots, key_count),
            keys=ensure_room(self.keys, slots, key_count),
            values=ensure_room(self.values, slots, key_count),
            similarities=ensure_room(self.similarities, slots, key_count),
            moments=ensure_room(self.moments, slots, MOMENT_COUNT),
        )


class Guidance:
    """Guidance runs before an engine's logits processors. The scores that it leaves are still log-probabilities."""

    def __init__(self, network: EncoderDecoder, unguided: Callable[[], Tensor]) -> None:
        """`unguided` returns a mask over the vocabulary, of the tokens that get no votes."""
        self._network = network
        self._unguided = unguided
        self._store: Datastore | None = None
        self._key_counts: dict[int, int] = {}  # The number of keys in each slot that has examples.
        # The key count of every slot, on the device. It is made when needed.
        self._key_count_table: Tensor | None = None

    def __bool__(self) -> bool:
        """Return whether any running request has examples."""
        return bool(self._key_counts)

    def add(self, slots: Sequence[int], requests: Sequence[Request]) -> None:
        """Store the examples of these requests, which have taken these free slots."""
        self._key_count_table = None
        new_stores = self._build_datastores(slots, requests)
        for slot, new_store in new_stores.items():
            self._key_counts[slot] = len(new_store.keys)
        for slot, new_store in new_stores.items():
            store = self._store or new_store.with_no_slots()
            self._store = store.with_room(max(self._key_counts) + 1, max(self._key_counts.values()))
            for stored, new in zip(self._store, new_store, strict=True):
                stored[slot, : len(new)] = new

    def remove(self, slot: int) -> None:
        self._key_counts.pop(slot, None)

    def move(self, slot: int, lower_slot: int) -> None:
        """Follow a request that the engine has moved to a lower slot."""
        self._key_count_table = None
        if self._store and slot in self._key_counts:
            self._key_counts[lower_slot] = self._key_counts.pop(slot)
            for stored in self._store:
                stored[lower_slot] = stored[slot]

    def __call__(self, log_probs: Tensor, states: Tensor, rows: Hypotheses) -> None:
        """Mix the examples' votes into `log_probs`, in place. `states` are the decoder's, `[rows, d_model]`."""
        if not self._key_counts or self._store is None:
            return
        store = self._store.with_room(rows.slot_count, max(self._key_counts.values()))
        self._store = store
        states = states.to(store.states.dtype)

        distances, nearest_keys = self._nearest_keys(store, states, rows)
        neighbours = (rows.slot_index[:, None], nearest_keys)  # This indexes the store.
        tokens = store.values[neighbours][..., 0]
        nearest_similarity = store.similarities[neighbours][:, 0]
        closeness = 1 - distances[:, :1] / (MAX_DISTANCE * nearest_similarity)
        share = closeness.clamp(0, MAX_SHARE) * nearest_similarity.sqrt()
        votes = share * (-distances / TEMPERATURE).softmax(dim=-1) * ~self._unguided()[tokens]

        # The drift is how much more the model prefers its own choice to a neighbour's token than it did in the example.
        # That is due to where the sources differ, which is what must be translated anew.
        embedding = self._network.output_weight
        _, model_choice = top_k(log_probs, 1)
        choice_embedding = embedding[model_choice]
        state_change = states[:, None] - store.states[neighbours]
        drift = (state_change * (choice_embedding - embedding[tokens])).sum(dim=-1)
        votes *= (-DRIFT_PENALTY * (drift - DRIFT_TOLERANCE).clamp(min=0)).exp()
        _mix_in_votes(log_probs, tokens, votes)

    def _build_datastores(self, slots: Sequence[int], requests: Sequence[Request]) -> dict[int, Datastore]:
        """Return a datastore for the slot of each request that has examples."""
        all_examples = [example for request in requests for example in request.examples]
        states_by_pair = _forced_states(self._network, all_examples)
        stores = {}
        for slot, request in zip(slots, requests, strict=True):
            if request.examples:
                states = [states_by_pair[example.source, example.target] for example in request.examples]
                stores[slot] = Datastore.from_examples(request.examples, torch.cat(states))
        return stores

    def _nearest_keys(self, store: Datastore, states: Tensor, rows: Hypotheses) -> tuple[Tensor, Tensor]:
        """Return the cosine distances and the indices, `[rows, neighbours]`, of the nearest keys in each row's slot."""
        if self._key_count_table is None or len(self._key_count_table) < rows.slot_count:
            counts = [self._key_counts.get(slot, 0) for slot in range(rows.slot_count)]
            self._key_count_table = rows.tokens.new_tensor(counts)
        max_key_count = max(self._key_counts.values())

        mean, scale = store.moments[rows.slot_index, :MOMENT_COUNT].unbind(1)
        queries = rows.spread(_to_keys(states, mean, scale))
        keys = store.keys[: rows.slot_count, :max_key_count]
        distances = 1 - rows.gather(queries @ keys.mT)

        key_counts = self._key_count_table[rows.slot_index]
        is_padding = torch.arange(max_key_count, device=key_counts.device) >= key_counts[:, None]
        distances.masked_fill_(is_padding, OUT_OF_REACH)
        return distances.topk(min(NEIGHBOURS, max_key_count), largest=False)


def _to_keys(states: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return F.normalize((states - mean) * scale, dim=-1)


def _mix_in_votes(log_probs: Tensor, tokens: Tensor, votes: Tensor) -> None:
    """Give `tokens` their `votes`, both `[rows, neighbours]`, and leave the rest of the probability to the model."""
    model_share = 1 - votes.sum(dim=1, keepdim=True)
    log_probs += model_share.log()
    is_same_token = tokens[:, :, None] == tokens[:, None, :]
    token_votes = (is_same_token * votes[:, None]).sum(dim=-1)
    mixed = log_probs.gather(1, tokens).logaddexp(token_votes.log())
    log_probs.scatter_(1, tokens, mixed)


def _forced_states(network: EncoderDecoder, examples: Sequence[Example]) -> dict[_Pair, Tensor]:
    """Return each different pair's states `[target length, d_model]`, from which the model predicts its target."""
    device = network.embedding.weight.device

    def run_batches(batches: list[list[_Pair]]) -> Iterable[list[Tensor]]:
        for batch in batches:
            sources, targets = pad_pairs(batch, device)
            padded_states = network.states(sources, targets)
            yield [states[: len(target)] for states, (_, target) in zip(padded_states, batch, strict=True)]

    pairs = list(dict.fromkeys((example.source, example.target) for example in examples))
    lengths = [max(len(source), len(target)) for source, target in pairs]
    states = map_in_batches(run_batches, pairs, lengths, EXAMPLE_BATCH_TOKENS)
    return dict(zip(pairs, states, strict=True))
