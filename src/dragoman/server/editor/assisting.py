"""Help a person with one row: translate it again under the confirmed rows' guidance, complete it, and check it."""

import re

from dragoman.formats.pairs import Entry
from dragoman.protect.masking import mask
from dragoman.results import Reason, Translation, to_reasons
from dragoman.review.checks import check_translation
from dragoman.server.editor.schemas import (
    CheckRequest,
    Completion,
    CompletionRequest,
    Draft,
    DraftsRequest,
    GuidedRequest,
    Problems,
    Suggestions,
    Term,
)
from dragoman.server.registry import ServedModel
from dragoman.server.service import Service
from dragoman.translation.continuing import continue_translation
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator

_GUIDES_FILE = "\0guides"  # No file has this name, so it tells the person's own pairs from the server's.
_EMPTY_PAIR = re.compile(r'<(m+\d+)(?: n="%s")?>\s*</\1>')


def suggest(request: DraftsRequest, shows_pairs: bool, service: Service) -> list[Suggestions]:
    model = _model_for(request, service)
    sources = [SourceText(row.source, row.context) for row in request.rows]
    n = min(1 + request.alternatives, model.beam)
    n_best_lists = _guided_translator(request, model, service).n_best(sources, n, **model.options)
    return [
        Suggestions(drafts=_drafts(translations, shows_pairs), terms=_terms(source.text, model))
        for source, translations in zip(sources, n_best_lists, strict=True)
    ]


def complete(request: CompletionRequest, service: Service) -> Completion:
    model = _model_for(request, service)
    translator = _guided_translator(request, model, service)
    source = SourceText(request.row.source, request.row.context)
    return Completion(rest=continue_translation(translator, source, request.typed, **model.options))


def check(request: CheckRequest, service: Service) -> Problems:
    model = _model_for(request, service)
    row = request.row
    warnings = check_translation(row.source, row.target, model.languages)
    if model.glossary:
        warnings += model.glossary.check(row.source, row.target, model.direction.target)
    reasons = list(to_reasons(warnings))
    if len(_EMPTY_PAIR.findall(row.target)) > len(_EMPTY_PAIR.findall(row.source)):  # Typing over a row leaves those.
        reasons.append(Reason("empty_tags", "A pair of tags has no words between them."))
    return Problems(reasons=reasons)


def _model_for(request: GuidedRequest | CheckRequest, service: Service) -> ServedModel:
    registry = service.registry
    return registry.find(registry.resolve_language(request.source), registry.resolve_language(request.target))


def _guided_translator(request: GuidedRequest, model: ServedModel, service: Service) -> Translator:
    """Return a translator that has the request's guides as a memory, which no other request sees."""
    translator = service.make_translator(model)
    if not request.guides:
        return translator
    entries = [Entry(guide.source, guide.target, guide.context) for guide in request.guides]
    return translator.with_memory(model.memory.with_entries(entries, _GUIDES_FILE, wins=True))


def _drafts(translations: list[Translation], shows_pairs: bool) -> list[Draft]:
    drafts: dict[str, Draft] = {}
    for translation in translations:
        text = translation.text.strip()
        is_own_match = translation.match is not None and translation.match.file == _GUIDES_FILE
        drafts.setdefault(text, Draft.of(text, translation, shows_pairs or is_own_match))
    return list(drafts.values())


def _terms(source: str, model: ServedModel) -> list[Term]:
    if not model.glossary:
        return []
    text = mask(source).text
    translations = {text[start:end]: translation for start, end, translation in model.glossary.find_as_typed(text)}
    return [Term(source=term, target=translation) for term, translation in translations.items()]
