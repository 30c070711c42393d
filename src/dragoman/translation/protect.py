"""The stage `protect`, in which a sentence gets its constraints, and the request that the model will be given."""

from dataclasses import replace

from dragoman.errors import DragomanError
from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Request
from dragoman.protect.casing import to_sentence_case
from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import write_placeholders
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translation.examples import examples_for
from dragoman.translation.letters import source_ids, to_readable_forms, without_invisibles
from dragoman.translation.sentence import Sentence
from dragoman.warnings import TranslationWarning, WarningKind


def protect(sentence: Sentence, model: LoadedModel, glossary: Glossary | None, protected: bool) -> Sentence:
    """Find a sentence's glossary terms and encode it. If it is `protected`, capitals are read in ordinary case."""
    source = tidy_source(without_invisibles(sentence.source))
    prefix = tidy(sentence.prefix)
    terms = glossary.find(source) if glossary else []
    constraints = Constraints(source, sentence.spans, terms, prefix, protected, model.direction.target, glossary)

    ids = source_ids(to_sentence_case(source) if protected else source, model)
    prefix_ids = _encode_prefix(prefix, model)
    length_limit = model.manifest.target_limit(len(ids) - 1, len(prefix_ids))
    request = Request(ids, length_limit, prefix_ids, examples=examples_for(sentence, model, protected))
    return replace(sentence, constraints=constraints, request=request, warnings=_reading_warnings(source, ids, model))


def _encode_prefix(prefix: str, model: LoadedModel) -> list[int]:
    if not prefix:
        return []
    ids = model.vocabularies.target.encode(prefix)
    if not set(ids).isdisjoint(model.vocabularies.target.banned_ids):
        raise DragomanError(f"The model can't write all the characters of the prefix {prefix!r}. Take those out.")
    max_tokens = model.manifest.max_source_tokens - 1
    if len(ids) > max_tokens:
        raise DragomanError(f"A prefix has {len(ids):,} tokens, and this model takes {max_tokens}. Shorten it.")
    return ids


def _reading_warnings(source: str, ids: list[int], model: LoadedModel) -> tuple[TranslationWarning, ...]:
    """Warn if a source still has characters that the model can't read."""
    vocabulary = model.vocabularies.source
    text = write_placeholders(to_readable_forms(source, model))
    if UNKNOWN in ids or (not text.isascii() and vocabulary.flattens(text)):
        return (TranslationWarning(WarningKind.UNREADABLE, *vocabulary.unknown_parts(text)),)
    return ()
