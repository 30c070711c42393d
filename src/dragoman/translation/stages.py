"""The path of a text through the stages, each of which has a file of its own.

The order is split, look_up, fit, trim and counts for a paragraph. Then `complete` takes each sentence, or each of its
clauses, through protect, decode, repair, assess, departures and explain. Last come offers, restore and check.

A backend may divide a job among forks, each of which runs all the stages. So a stage keeps no state and never logs. It
adds a `TranslationWarning` to its result, and the caller shows that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.memory.memory import Memory
from dragoman.options import TranslationOptions
from dragoman.protect.glossary import Glossary
from dragoman.results import Translation
from dragoman.translation.assess import assess
from dragoman.translation.check import check
from dragoman.translation.complete import Completer
from dragoman.translation.counts import choose_numbers
from dragoman.translation.decode import decode
from dragoman.translation.departures import mend_departures
from dragoman.translation.explain import explain
from dragoman.translation.fit import fit
from dragoman.translation.look_up import look_up
from dragoman.translation.offers import offer_match
from dragoman.translation.paragraph import Paragraph
from dragoman.translation.protect import protect
from dragoman.translation.repair import repair
from dragoman.translation.restore import restore
from dragoman.translation.sentence import Sentence
from dragoman.translation.source_text import SourceText
from dragoman.translation.split import split
from dragoman.translation.trim import trim


class TextJob(NamedTuple):
    """A job is a text to translate, with the memory to ask and the words that its translation must begin with."""

    source: SourceText
    memory: Memory
    prefix: str = ""


@dataclass(frozen=True)
class Stages:
    """The stages are set up for one call of a translator, with its model and its options."""

    model: LoadedModel
    glossary: Glossary | None
    search: SearchConfig
    options: TranslationOptions
    n: int  # How many translations each text gets, at most.

    def run(self, jobs: Sequence[TextJob]) -> list[list[Translation]]:
        """Return each job's translations. The sentences of all the jobs share the model's batches."""
        paragraphs = [self._prepare(job) for job in jobs]
        unmatched = []
        for paragraph in paragraphs:
            unmatched += [sentence for sentence in paragraph.sentences if not sentence.is_matched]
        translated = self._complete(unmatched)
        if not self.search.sampling:
            translated = [offer_match(sentence, self.model) for sentence in translated]
        paragraphs = _put_back(paragraphs, translated)
        translations = restore(paragraphs, self.model, self.n, self.options)
        return check(paragraphs, translations, self.model)

    def _prepare(self, job: TextJob) -> Paragraph:
        languages = (self.model.direction.source, self.model.direction.target)
        paragraph = split(job.source.text, languages, self.options["protect"], self.options["split"])
        if job.memory:
            paragraph = look_up(paragraph, job.source, job.memory, self.glossary, job.prefix)
        paragraph = fit(paragraph, self.model, self.glossary, self.options["protect"], job.prefix)
        if self.options["protect"]:
            paragraph = trim(paragraph, self.model.direction.source)
        return choose_numbers(paragraph, job.source, self.model)

    def _complete(self, sentences: list[Sentence]) -> list[Sentence]:
        completer = Completer(
            translate=self._translate_and_explain,
            model=self.model,
            glossary=self.glossary,
            protected=self.options["protect"],
            guard=self.options["guard"],
            is_sampled=self.options["sample"],
        )
        return completer.complete(sentences)

    def _translate_and_explain(self, sentences: list[Sentence]) -> list[Sentence]:
        sentences = self._translate(sentences)
        if not self.search.sampling:
            sentences = mend_departures(sentences, self._protect_and_translate, self.model)
        return explain(sentences, self.model)

    def _protect_and_translate(self, sentences: list[Sentence]) -> list[Sentence]:
        protected = [protect(sentence, self.model, self.glossary, self.options["protect"]) for sentence in sentences]
        return self._translate(protected)

    def _translate(self, sentences: list[Sentence]) -> list[Sentence]:
        sentences = decode(sentences, self.model, self.search, self.options["guard"])
        sentences = repair(sentences, self.model, self.search, self.options["guard"])
        return [assess(sentence, self.model, self.search) for sentence in sentences]


def _put_back(paragraphs: Sequence[Paragraph], translated: Sequence[Sentence]) -> list[Paragraph]:
    """Replace the paragraphs' unmatched sentences with the translated sentences, which are in the same order."""
    remaining = iter(translated)
    filled = []
    for paragraph in paragraphs:
        sentences = [sentence if sentence.is_matched else next(remaining) for sentence in paragraph.sentences]
        filled.append(replace(paragraph, sentences=sentences))
    return filled
