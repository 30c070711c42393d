"""The translator, which takes texts through the stages."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self, Unpack, overload

from dragoman.data.glossaries import read_glossary
from dragoman.inference.loading import LoadedModel, load
from dragoman.inference.requests import Backend, DividingBackend, IdPair, SearchConfig
from dragoman.interop.locate import warn_of_limits
from dragoman.memory.memory import Memory
from dragoman.options import ModelOptions, Terms, TranslationOptions, TranslatorOptions, only, with_defaults
from dragoman.protect.glossary import Glossary
from dragoman.protect.icu import icu_message, is_icu
from dragoman.review.counts import ReviewCount
from dragoman.runtime.files import PathLike, listed, user_path
from dragoman.text.lines import tidy
from dragoman.text.vocabulary import END, UNKNOWN
from dragoman.translation.assess import assess
from dragoman.translation.branches import assembled
from dragoman.translation.decode import decode
from dragoman.translation.letters import source_ids
from dragoman.translation.look_up import look_up, matched_sentences
from dragoman.translation.options import checked, prefixes, search_config
from dragoman.translation.protect import protect
from dragoman.translation.repair import repair
from dragoman.translation.restore import restore
from dragoman.translation.result import Translation
from dragoman.translation.segment import SourceText
from dragoman.translation.split import Paragraph, split

log = logging.getLogger(__name__)

BLOCK_TEXTS = 2000


@dataclass(frozen=True)
class Likelihood:
    """A likelihood says how likely a model finds a given translation."""

    log_probability: float
    tokens: int  # Of the translation, its end included.
    unknown: int  # Tokens of either side that the vocabulary lacks.

    @property
    def score(self) -> float:
        """Return the log-probability for each token, by which pairs of different lengths can be compared."""
        return self.log_probability / self.tokens


class Translator:
    """A translator is a model ready to translate in one direction. Make one with `load`; threads can share it."""

    def __init__(self, model: LoadedModel, memory: Memory | None = None) -> None:
        self._model, self.manifest = model, model.manifest
        self.source, self.target = model.direction.source, model.direction.target
        self.memory = Memory((self.source, self.target)) if memory is None else memory

    @classmethod
    def load(cls, model: PathLike | Sequence[PathLike], **options: Unpack[TranslatorOptions]) -> Self:
        """Open a model folder or a Hugging Face hub name, or a list of them as an ensemble.

        `source` and `target` choose the direction where it has several. `fast` runs it in int8, on the CPU.
        `memory` is a corpus of approved translations, or a list of them of which a later one wins.
        """
        options = with_defaults(TranslatorOptions, options)
        translator = cls(load(model, **only(ModelOptions, options)))
        warn_of_limits(listed(model)[0], translator.manifest)
        if options["memory"]:
            translator.memory = translator.memory.with_corpora(options["memory"], options["columns"])
        return translator

    @property
    def block_texts(self) -> int:
        """Return how many texts of a long job to translate in one call, so that the hardware is kept busy."""
        backend = self._model.backend
        return backend.block_texts if isinstance(backend, DividingBackend) else BLOCK_TEXTS

    def remember(self, source: str, target: str) -> None:
        """Approve a translation, for as long as this translator lives. It holds from the next call, in any thread."""
        self.memory.remember(source, target)

    def with_memory(self, memory: Memory) -> Self:
        """Return a translator with the same model and another memory."""
        other = copy(self)
        other.memory = memory
        return other

    @overload
    def translate(self, text: str, **options: Unpack[TranslationOptions]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str], **options: Unpack[TranslationOptions]) -> list[str]: ...

    def translate(self, text: str | Iterable[str], **options: Unpack[TranslationOptions]) -> str | list[str]:
        """Translate a string to a string, or a list to a list. The `dragoman` logger gets what needs review."""
        best = [found[0] for found in self.n_best([text] if isinstance(text, str) else text, 1, **options)]
        for warning, count in Counter(warning for translation in best for warning in translation.warnings).items():
            log.warning(f"In {count:,} of {len(best):,} texts: {warning}")
        reviewed = ReviewCount()
        for number, translation in enumerate(best, start=1):
            reviewed.add(translation, number)
        log_review(reviewed, "text")
        return best[0].text if isinstance(text, str) else [translation.text for translation in best]

    def n_best(
        self, texts: Iterable[str | SourceText], n: int = 1, **options: Unpack[TranslationOptions]
    ) -> list[list[Translation]]:
        """Return each text's `n` best translations or `n` samples. Only one is given for some kinds of text.

        Those are an approved text, an ICU message, and one with no letters.
        """
        if isinstance(texts, str):
            raise TypeError("n_best takes a list of texts, not a string")
        options, given = checked(options), list(map(SourceText.of, texts))
        starts = prefixes(options, len(given))
        messages = {
            index: icu_message(each.text, self.target)
            for index, each in enumerate(given)
            if options["protect"]
            and is_icu(each.text)
            and not self.memory.exact(each.text, each.context, each.place_of(0))
        }
        jobs = []
        for index, (each, start) in enumerate(zip(given, starts, strict=True)):
            branches = message.texts if (message := messages.get(index)) else []
            jobs.append(
                [(SourceText(text, each.context), "") for text in branches] if index in messages else [(each, start)]
            )
        found = iter(self._through_stages([job for own in jobs for job in own], n, options))
        return [
            [assembled(given[index].text, messages[index], [next(found)[0] for _ in own])]
            if index in messages
            else next(found)
            for index, own in enumerate(jobs)
        ]

    def _through_stages(
        self, starts: list[tuple[SourceText, str]], n: int, options: TranslationOptions
    ) -> list[list[Translation]]:
        """Translate texts, each given with the prefix of its translation. A backend may divide them among processes."""
        config = search_config(options, self.manifest.decoding, n)
        glossary = None if options["glossary"] is None else self.glossary(options["glossary"] or {})

        def translate_share(backend: Backend, numbers: Sequence[int]) -> list[list[Translation]]:
            share = [starts[number] for number in numbers]
            return self._run_stages(share, replace(self._model, backend=backend), glossary, config, n, options)

        backend = self._model.backend
        if isinstance(backend, DividingBackend):
            return backend.divided(translate_share, [len(given.text) for given, _ in starts])
        return translate_share(backend, range(len(starts)))

    def _run_stages(
        self,
        starts: list[tuple[SourceText, str]],
        model: LoadedModel,
        glossary: Glossary | None,
        config: SearchConfig,
        n: int,
        options: TranslationOptions,
    ) -> list[list[Translation]]:
        paragraphs = [self._paragraph(each, start, glossary, options) for each, start in starts]
        segments = [segment for paragraph in paragraphs for segment in paragraph.segments if not segment.is_matched]
        segments = [protect(segment, model, glossary, options["protect"]) for segment in segments]
        segments = decode(segments, model, config, options["guard"])
        segments = repair(segments, model, config, options["guard"])
        segments = [assess(segment, model, config) for segment in segments]
        return restore(paragraphs, segments, model, n, options["sample"], options["align"])

    def _paragraph(
        self, given: SourceText, prefix: str, glossary: Glossary | None, options: TranslationOptions
    ) -> Paragraph:
        """Split a text and look it up. An approved sentence stays whole, even if the model couldn't read it so."""
        paragraph = split(given.text, prefix, self._model, glossary, options)
        if not self.memory:
            return paragraph
        if not paragraph.is_plain and (intact := matched_sentences(given, self.memory)):
            paragraph = split(given.text, prefix, self._model, glossary, options, intact)
        return look_up(paragraph, given, self.memory, glossary)

    def glossary(self, terms: Terms) -> Glossary:
        """Prepare a glossary once, to pass to many calls: from a TSV, CSV or xlsx file, or from a dictionary."""
        if isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms, self.source)
        return read_glossary(user_path(terms), self.source, self.target)

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood | None]:
        """Return how likely each target is, given its source. Each is read whole; a pair too long gives None."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("score takes two lists of texts, not strings")
        pairs = [self._pair_ids(source, target) for source, target in zip(sources, targets, strict=True)]
        fits = [max(map(len, pair)) <= self.manifest.longest_scored for pair in pairs]
        found = iter(
            self._model.backend.log_probabilities([pair for pair, fit in zip(pairs, fits, strict=True) if fit])
        )
        return [
            Likelihood(next(found), len(target), (source + target).count(UNKNOWN)) if fit else None
            for (source, target), fit in zip(pairs, fits, strict=True)
        ]

    def can_score(self, source: str, target: str) -> bool:
        return max(map(len, self._pair_ids(source, target))) <= self.manifest.longest_scored

    def _pair_ids(self, source: str, target: str) -> IdPair:
        return source_ids(source, self._model), [*self._model.vocabularies.target.encode(tidy(target)), END]


def log_review(count: ReviewCount, unit: str = "line") -> None:
    """Log the count that ends a translation, as a warning if anything needs review."""
    if reuse := count.reuse():
        log.info(reuse)
    log.log(logging.WARNING if count.review else logging.INFO, count.summary(unit))
