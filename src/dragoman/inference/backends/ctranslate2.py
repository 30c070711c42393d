"""The backend of `--fast`, which runs int8 weights on CTranslate2. A converted model runs without PyTorch.

CTranslate2's search stops sooner than ours, and the length penalty then ranks what it has found, so its translations
are a little shorter than ours. Asking for more hypotheses than `FINISHED_SHARE` of the beam makes it search longer, and
may change the best translation. Its softmax is over the shortlist (the pieces that it may emit, which shortlist.py
chooses), so scores are a little higher than ours.
"""

import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from dragoman.inference.batching import map_in_batches, restore_order
from dragoman.inference.requests import Backend, Hypothesis, IdPair, Request, SearchConfig, length_penalty
from dragoman.runtime.cache import cached_folder
from dragoman.runtime.files import write_atomically
from dragoman.runtime.machine import core_count
from dragoman.storage.manifest import MANIFEST, WEIGHTS, Direction, read_manifest
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.alignment import AlignmentMatrix
from dragoman.text.vocabulary import END, UNKNOWN

log = logging.getLogger(__name__)

CONVERSION = 5  # Raise it when a conversion would come out differently.
BATCH_TOKENS = 4096  # The most source tokens in a batch, times the beam.
MIN_BATCH_TOKENS = 128
BATCHES_PER_CORE = 2  # A small job is cut into about this many batches for each core.
SCORING_BATCH_TOKENS = 512
STEPS_MULTIPLE = 32  # Length limits are rounded up to a multiple of this many tokens.
FINISHED_SHARE = 0.5  # A search ends once its likeliest hypothesis, and this share of the beam in all, have finished.


class CTranslate2Backend:
    """This backend converts a model once, into the cache, and turns our ids into the pieces that CTranslate2 takes."""

    def __init__(self, locate: Callable[[], Path], direction: Direction, vocabularies: Vocabularies) -> None:
        """`locate` gives the model's folder. It is asked again later, as a folder in the cache may be deleted."""
        model_folder = locate()
        model_files = [model_folder / MANIFEST, model_folder / WEIGHTS]
        recipe = f"{CONVERSION} {ctranslate2.__version__} {direction}"
        converted_folder = cached_folder("fast", model_files, recipe, partial(_convert, model_folder, direction))

        self._locate = locate
        self._manifest = read_manifest(model_folder)
        self._source_pieces = vocabularies.source.pieces
        self._target_pieces = vocabularies.target.pieces
        self._target_ids = {piece: index for index, piece in enumerate(self._target_pieces)}
        self._end_piece = self._target_pieces[END]
        self._banned_ids = vocabularies.target.banned_in_search
        self._blank_endings = [[self._target_pieces[index], self._end_piece] for index in vocabularies.target.blank_ids]
        _, target_tags = self._manifest.split_target_tag(list(direction.prefix))
        self._tag_count = len(target_tags)  # How many language tags begin each target in CTranslate2.
        self._cores = core_count()
        self._translator = _open_translator(converted_folder, self._cores)

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Translate on CTranslate2, apart from the requests that are sampled or guided, which need PyTorch."""
        if config.sampling:
            return self._torch_backend.translate(requests, config)
        plain = [index for index, request in enumerate(requests) if not request.examples]
        guided = [index for index, request in enumerate(requests) if request.examples]
        plain_results = self._translate_plain([requests[index] for index in plain], config)
        if not guided:
            return plain_results
        guided_results = self._torch_backend.translate([requests[index] for index in guided], config)
        return restore_order([plain, guided], [plain_results, guided_results])

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        piece_pairs = [self._to_pieces(source, target[:-1]) for source, target in pairs]
        results = self._translator.score_batch(
            [source for source, _ in piece_pairs],
            [target for _, target in piece_pairs],
            max_batch_size=SCORING_BATCH_TOKENS,
            batch_type="tokens",
            max_input_length=0,
        )
        return [result.log_probs[self._tag_count :] for result in results]

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        if not pairs:
            return []
        if not rough:
            return self._torch_backend.align(pairs, prefix, rough)
        lengths = [len(target) for _, target in pairs]
        attentions = map_in_batches(partial(map, self._last_attention), pairs, lengths, BATCH_TOKENS)
        return [weights[:, prefix : len(source) - 1] for weights, (source, _) in zip(attentions, pairs, strict=True)]

    @cached_property
    def _torch_backend(self) -> Backend:
        """Load PyTorch for what CTranslate2 lacks: states for guidance, all the attention, and seeded samples."""
        from dragoman.inference.backends.torch import TorchBackend
        from dragoman.runtime.devices import choose_device
        from dragoman.storage.folder import load_model

        model = load_model(self._locate(), choose_device("cpu"))
        return TorchBackend([model.network], model.vocabularies.target, int8=True)

    def _translate_plain(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        lengths = [len(request.source) for request in requests]
        even_batch_tokens = max(MIN_BATCH_TOKENS, sum(lengths) // (BATCHES_PER_CORE * self._cores))
        max_tokens = min(BATCH_TOKENS // config.beam, even_batch_tokens)
        translate_batches = partial(self._translate_batches, config=config)
        return map_in_batches(translate_batches, requests, lengths, max_tokens, group_key=self._batch_key)

    def _batch_key(self, request: Request) -> tuple[int, bool]:
        """Return what the requests of a batch must share, since CTranslate2's options apply to a whole batch."""
        return self._max_steps(request), bool(request.prefix)

    def _max_steps(self, request: Request) -> int:
        """Round a request's length limit up, so that more requests can share a batch."""
        rounded = STEPS_MULTIPLE * (request.limit // STEPS_MULTIPLE + 1)
        return min(self._manifest.max_scored_tokens, rounded)

    def _translate_batches(self, batches: list[list[Request]], config: SearchConfig) -> list[list[list[Hypothesis]]]:
        """Submit all the batches before waiting for any, so that every core has work."""
        submitted = [self._submit(batch, config) for batch in batches]
        results = []
        for batch, futures in zip(batches, submitted, strict=True):
            requests_and_futures = zip(batch, futures, strict=True)
            results.append([self._n_best(future.result(), request, config) for request, future in requests_and_futures])
        return results

    def _submit(self, batch: list[Request], config: SearchConfig) -> list[Any]:
        """Start translating a batch, and return a future for each request."""
        piece_pairs = [self._to_pieces(request.source, request.prefix) for request in batch]
        sources, target_prefixes = zip(*piece_pairs, strict=True)
        has_prefix = bool(target_prefixes[0])
        use_shortlist = not has_prefix
        futures: list[Any] = self._translator.translate_batch(
            sources,
            target_prefixes if has_prefix else None,
            asynchronous=True,
            beam_size=config.beam,
            num_hypotheses=max(config.n_best, math.ceil(FINISHED_SHARE * config.beam)),
            # Any other value makes CTranslate2 wait for the whole beam to finish. Our length penalty is applied
            # afterwards.
            length_penalty=0,
            no_repeat_ngram_size=config.no_repeat,
            use_vmap=use_shortlist,
            suppress_sequences=self._suppressed_sequences(use_shortlist),
            max_input_length=0,
            min_decoding_length=1 + self._tag_count,
            max_decoding_length=self._max_steps(batch[0]) + self._tag_count,
            return_end_token=True,
            return_scores=True,
        )
        return futures

    def _suppressed_sequences(self, use_shortlist: bool) -> list[list[str]]:
        """Return what no translation may contain: a banned piece, or a blank just before its end."""
        banned_ids = list(self._banned_ids)
        if use_shortlist:  # The shortlist has no banned piece, but CTranslate2 adds the special pieces to it.
            banned_ids = [index for index in banned_ids if index <= UNKNOWN]
        return [[self._target_pieces[index]] for index in banned_ids] + self._blank_endings

    def _n_best(self, result: Any, request: Request, config: SearchConfig) -> list[Hypothesis]:
        """Turn CTranslate2's result into hypotheses, cut to the request's limit and ranked by our length penalty."""
        hypotheses = []
        for tagged_pieces, log_probability in zip(result.hypotheses, result.scores, strict=True):
            pieces = tagged_pieces[self._tag_count :]
            ids = [self._target_ids[piece] for piece in pieces if piece != self._end_piece]
            hit_limit = len(ids) >= request.limit
            ids = ids[: request.limit]
            length = len(pieces)
            if request.prefix:  # CTranslate2 counts a prefix as certain, so the whole target is scored again.
                (log_probs,) = self.log_probabilities([(request.source, [*ids, END])])
                log_probability = sum(log_probs)
                length = len(ids) + 1
            hypotheses.append(Hypothesis(ids, log_probability / length_penalty(length, config.alpha), hit_limit))
        hypotheses.sort(key=lambda hypothesis: -hypothesis.score)
        return hypotheses[: config.n_best]

    def _last_attention(self, batch: list[IdPair]) -> list[AlignmentMatrix]:
        """Return the mean attention of the last layer's heads, as `[target tokens except END, source tokens]`."""
        sources, targets = zip(*(self._to_pieces(source, target[:-1]) for source, target in batch), strict=True)
        results = self._translator.translate_batch(
            list(sources),
            list(targets),
            beam_size=1,
            end_token=[],
            max_input_length=0,
            max_decoding_length=max(map(len, targets)),
            return_attention=True,
        )
        attentions = []
        for result, target in zip(results, targets, strict=True):
            # A tag is a row of CTranslate2's target, but a column of our source, where it gets no weight.
            attention = np.array(result.attention[0])[self._tag_count : len(target)]
            attentions.append(np.pad(attention, ((0, 0), (self._tag_count, 0))))
        return attentions

    def _to_pieces(self, source: list[int], target: Sequence[int]) -> tuple[list[str], list[str]]:
        """Return a source without END, and the start of a target, with a language's tag where CTranslate2 needs it."""
        encoder_ids, target_tags = self._manifest.split_target_tag(source)
        source_pieces = [self._source_pieces[index] for index in encoder_ids[:-1]]
        target_pieces = [self._target_pieces[index] for index in (*target_tags, *target)]
        return source_pieces, target_pieces


def _open_translator(folder: Path, cores: int) -> Any:
    """Open a converted model on another thread, since that sets the thread's OpenMP count, which PyTorch shares."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(ctranslate2.Translator, str(folder), inter_threads=cores, intra_threads=1)
    return future.result()


def _convert(model_folder: Path, direction: Direction, converted_folder: Path) -> None:
    """Write a model in int8 for CTranslate2, with its shortlist for this direction."""
    from dragoman.inference.backends.shortlist import make_shortlist
    from dragoman.interop.to_ctranslate2 import export_ctranslate2
    from dragoman.runtime.devices import choose_device
    from dragoman.storage.folder import load_model

    log.info("Converting the model for --fast. The result is kept for next time.")
    model = load_model(model_folder, choose_device("cpu"))
    export_ctranslate2(model, converted_folder, model.manifest.max_scored_tokens, int8=True)
    pieces = model.vocabularies.target.pieces
    shortlist = " ".join(pieces[index] for index in make_shortlist(model, direction))
    write_atomically(converted_folder / "vmap.txt", f"\t{shortlist}\n")  # A line with no key applies to every source.
