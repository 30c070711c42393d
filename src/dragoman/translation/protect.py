"""The stage `protect`, in which a segment gets its constraints, and the ids that the model will read."""

from dataclasses import replace

from dragoman.errors import DragomanError
from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Request
from dragoman.protect.casing import sentence_cased
from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import write_placeholders
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translation.examples import examples_for
from dragoman.translation.letters import readable, source_ids, without_invisibles
from dragoman.translation.segment import Segment
from dragoman.warnings import TranslationWarning, WarningKind


def protect(segment: Segment, model: LoadedModel, glossary: Glossary | None, protected: bool) -> Segment:
    source, prefix = tidy_source(without_invisibles(segment.source)), tidy(segment.prefix)
    terms = glossary.find(source) if glossary else []
    constraints = Constraints(source, segment.spans, terms, prefix, protected, model.direction.target)
    ids, forced = source_ids(sentence_cased(source) if protected else source, model), _prefix_ids(prefix, model)
    limit, examples = model.manifest.target_limit(len(ids) - 1, len(forced)), examples_for(segment, model, protected)
    request = Request(ids, limit, forced, examples=examples)
    read, vocabulary, warnings = write_placeholders(readable(source, model)), model.vocabularies.source, []
    if UNKNOWN in ids or (not read.isascii() and vocabulary.flattens(read)):
        warnings.append(TranslationWarning(WarningKind.UNREADABLE, *vocabulary.unknown(read)))
    return replace(segment, constraints=constraints, request=request, warnings=tuple(warnings))


def _prefix_ids(prefix: str, model: LoadedModel) -> list[int]:
    ids = model.vocabularies.target.encode(prefix) if prefix else []
    if ids and not set(ids).isdisjoint(model.vocabularies.target.banned_ids):
        raise DragomanError(f"The model can't write all the characters of the prefix {prefix!r}. Take those out.")
    if len(ids) >= (most := model.manifest.max_source_tokens):
        raise DragomanError(f"A prefix has {len(ids):,} tokens, and this model takes {most - 1}. Shorten it.")
    return ids
