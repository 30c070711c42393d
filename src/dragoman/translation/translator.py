"""The translator, which is a model with its memory, ready to take texts through the stages."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Self, Unpack, overload

from dragoman.data.glossaries import read_glossary
from dragoman.inference.loading import LoadedModel, ModelOrEnsemble, as_model_list, load, model_name
from dragoman.inference.requests import Backend, DividingBackend, IdPair
from dragoman.interop.locate import warn_of_limits
from dragoman.memory.memory import Memory
from dragoman.options import ModelOptions, Terms, TranslationOptions, TranslatorOptions, select_options, with_defaults
from dragoman.protect.glossary import Glossary
from dragoman.protect.icu import IcuMessage, is_icu, parse_icu_message
from dragoman.results import Translation
from dragoman.review.counts import ReviewCount
from dragoman.runtime.files import user_path
from dragoman.text.lines import tidy
from dragoman.text.vocabulary import END, UNKNOWN
from dragoman.translation.branches import branch_sources, join_branches
from dragoman.translation.letters import source_ids
from dragoman.translation.look_up import exact_matches
from dragoman.translation.options import complete_options, prefixes, search_config
from dragoman.translation.source_text import SourceText
from dragoman.translation.stages import Stages, TextJob

if TYPE_CHECKING:
    from dragoman.inference.live import Model

log = logging.getLogger(__name__)

BLOCK_TEXTS = 2000


@dataclass(frozen=True)
class Likelihood:
    """A likelihood says how likely a model finds a given translation."""

    log_probability: float
    tokens: int  # How many the translation has, END included.
    unknown: int  # How many tokens of either side the vocabulary lacks.

    @property
    def score(self) -> float:
        """Return the log-probability for each token, by which pairs of different lengths can be compared."""
        return self.log_probability / self.tokens


class Translator:
    """A translator is a model ready to translate in one direction. Make one with `load`; threads can share it."""

    def __init__(self, model: "LoadedModel | Model", memory: Memory | None = None) -> None:
        if not isinstance(model, LoadedModel):
            model = load(model, source=None, target=None, device="auto", fast=False)
        self._model = model
        self.manifest = model.manifest
        self.source = model.direction.source
        self.target = model.direction.target
        self.memory = Memory((self.source, self.target)) if memory is None else memory

    @classmethod
    def load(cls, model: ModelOrEnsemble, **options: Unpack[TranslatorOptions]) -> Self:
        """Open a model folder, a Hugging Face hub name or a live `Model`, or a list of them as an ensemble.

        `source` and `target` choose the direction where it has several. `fast` runs it in int8, on the CPU.
        `memory` is a corpus of approved translations, or a list of them of which a later one wins.
        """
        options = with_defaults(TranslatorOptions, options)
        models = as_model_list(model)
        translator = cls(load(models, **select_options(ModelOptions, options)))
        warn_of_limits(model_name(models[0]), translator.manifest)
        if options["memory"]:
            translator.memory = translator.memory.with_corpora(options["memory"], options["columns"])
        return translator

    @property
    def block_texts(self) -> int:
        """Return how many texts of a long job to translate in one call, so that the hardware is kept busy."""
        backend = self._model.backend
        if isinstance(backend, DividingBackend):
            return backend.block_texts
        return BLOCK_TEXTS

    def remember(self, source: str, target: str) -> None:
        """Approve a translation, for as long as this translator lives. It holds from the next call, in any thread."""
        self.memory.remember(source, target)

    def with_memory(self, memory: Memory) -> Self:
        """Return a translator with the same model and another memory."""
        translator = copy(self)
        translator.memory = memory
        return translator

    def glossary(self, terms: Terms) -> Glossary:
        """Prepare a glossary once, to pass to many calls: from a TSV, CSV or xlsx file, or from a dictionary."""
        if isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms, self.source)
        return read_glossary(user_path(terms), self.source, self.target)

    @overload
    def translate(self, text: str, **options: Unpack[TranslationOptions]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str], **options: Unpack[TranslationOptions]) -> list[str]: ...

    def translate(self, text: str | Iterable[str], **options: Unpack[TranslationOptions]) -> str | list[str]:
        """Translate a string to a string, or a list to a list. The `dragoman` logger gets what needs review."""
        if isinstance(text, str):
            return self.translate([text], **options)[0]
        translations = [ranked[0] for ranked in self.n_best(text, 1, **options)]
        _log_doubts(translations)
        return [translation.text for translation in translations]

    def align(self, text: str, **options: Unpack[TranslationOptions]) -> Translation:
        """Return a text's best translation with its word alignment, which a notebook shows in colour."""
        if not isinstance(text, str):
            raise TypeError("align takes one text. For several, pass align=True to n_best")
        options["align"] = True
        ((best,),) = self.n_best([text], 1, **options)
        return best

    def n_best(
        self, texts: Iterable[str | SourceText], n: int = 1, **options: Unpack[TranslationOptions]
    ) -> list[list[Translation]]:
        """Return each text's `n` best translations, or `n` samples.

        An approved text, an ICU message and a text with no letters get only one.
        """
        if isinstance(texts, str):
            raise TypeError("n_best takes a list of texts, not a string")
        options = complete_options(options)
        sources = [SourceText.of(text) for text in texts]
        all_prefixes = prefixes(options, len(sources))

        # An ICU message becomes a job for each of its branches. Any other text is one job.
        jobs = []
        messages: dict[int, IcuMessage | None] = {}
        for index, (source, prefix) in enumerate(zip(sources, all_prefixes, strict=True)):
            memory = self.memory if source.memory is None else source.memory
            if options["protect"] and is_icu(source.text) and not exact_matches(source, [], memory, prefix).whole:
                messages[index] = parse_icu_message(source.text, self.target)
                jobs += [TextJob(branch, memory, prefix) for branch in branch_sources(source, messages[index])]
            else:
                jobs.append(TextJob(source, memory, prefix))

        results = iter(self._run(jobs, n, options))
        translations = []
        for index, source in enumerate(sources):
            if index in messages:
                branch_results = islice(results, len(branch_sources(source, messages[index])))
                branches = [ranked[0] for ranked in branch_results]
                ranked = [join_branches(source.text, messages[index], branches, all_prefixes[index])]
            else:
                ranked = next(results)
            translations.append([replace(translation, source=source.text) for translation in ranked])
        return translations

    def _run(self, jobs: list[TextJob], n: int, options: TranslationOptions) -> list[list[Translation]]:
        """Take jobs through the stages. The backend may divide them among processes."""
        search = search_config(options, self.manifest.decoding, n)
        glossary = None
        if options["glossary"] is not None:
            glossary = self.glossary(options["glossary"] or {})

        def run_share(backend: Backend, indexes: Sequence[int]) -> list[list[Translation]]:
            stages = Stages(replace(self._model, backend=backend), glossary, search, options, n)
            share = [jobs[index] for index in indexes]
            return [_with_prefix(ranked, job.prefix) for job, ranked in zip(share, stages.run(share), strict=True)]

        backend = self._model.backend
        if isinstance(backend, DividingBackend):
            return backend.run_divided(run_share, [len(job.source.text) for job in jobs])
        return run_share(backend, range(len(jobs)))

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood | None]:
        """Return how likely each target is, given its source. Each is read whole; a pair too long gives None."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("score takes two lists of texts, not strings")
        pairs = [self._encode_pair(source, target) for source, target in zip(sources, targets, strict=True)]
        scored = [index for index, pair in enumerate(pairs) if self._is_short_enough(pair)]
        log_probabilities = self._model.backend.log_probabilities([pairs[index] for index in scored])

        likelihoods: list[Likelihood | None] = [None] * len(pairs)
        for index, log_probs in zip(scored, log_probabilities, strict=True):
            source, target = pairs[index]
            unknown_count = source.count(UNKNOWN) + target.count(UNKNOWN)
            likelihoods[index] = Likelihood(sum(log_probs), tokens=len(target), unknown=unknown_count)
        return likelihoods

    def can_score(self, source: str, target: str) -> bool:
        """Tell whether a pair is short enough for `score`."""
        return self._is_short_enough(self._encode_pair(source, target))

    def _is_short_enough(self, pair: IdPair) -> bool:
        return max(map(len, pair)) <= self.manifest.max_scored_tokens

    def _encode_pair(self, source: str, target: str) -> IdPair:
        target_ids = self._model.vocabularies.target.encode(tidy(target))
        return source_ids(source, self._model), [*target_ids, END]


def _with_prefix(translations: list[Translation], prefix: str) -> list[Translation]:
    """Put a prefix before a text that had no sentence for the model to begin with it. A blank text stays blank."""
    if not prefix or translations[0].sentences or not translations[0].text.strip():
        return translations
    return [replace(translation, text=f"{tidy(prefix)} {translation.text.lstrip()}") for translation in translations]


def _log_doubts(translations: Sequence[Translation]) -> None:
    warning_counts = Counter[str]()
    review_count = ReviewCount()
    for number, translation in enumerate(translations, start=1):
        warning_counts.update(translation.warnings)
        review_count.add(translation, number)
    for warning, count in warning_counts.items():
        log.warning(f"In {count:,} of {len(translations):,} texts: {warning}")
    review_count.log("text")
