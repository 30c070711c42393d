"""The stage `assess`, in which each candidate gets its confidence and its last warnings."""

from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig, length_penalty
from dragoman.protect.casing import to_sentence_case
from dragoman.protect.masking import ANY_PLACEHOLDER, MASK
from dragoman.text.languages import base_language
from dragoman.translation import quality
from dragoman.translation.familiarity import unfamiliar_share
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import TranslationWarning, WarningKind


class _Source(NamedTuple):
    """What is known of a source is worked out once for all its candidates."""

    text: str
    words: list[str]
    excess_unfamiliar: float  # How far its share of unfamiliar words is above what is usual.
    length_ratio: float | None  # The usual length of a translation over that of its source, if it is known.
    may_be_copied: bool  # Both sides have the same language, so a copied phrase is no fault.


def assess(sentence: Sentence, model: LoadedModel, config: SearchConfig) -> Sentence:
    """Judge each of a sentence's candidates. This doesn't run the model."""
    source = _describe_source(sentence, model)
    candidates = [_assess_candidate(candidate, sentence, source, model, config) for candidate in sentence.candidates]
    return replace(sentence, candidates=candidates, is_unfamiliar=source.excess_unfamiliar > 0)


def _describe_source(sentence: Sentence, model: LoadedModel) -> _Source:
    calibration = model.calibration
    direction = model.direction
    text = to_sentence_case(sentence.constraints.source)
    unfamiliar = 0.0
    if calibration.familiar is not None:
        unfamiliar = unfamiliar_share(text, calibration.familiar)
    return _Source(
        text=text,
        words=quality.plain_words(text),
        excess_unfamiliar=max(0.0, unfamiliar - calibration.unfamiliar_above),
        length_ratio=calibration.length_ratio or quality.usual_length_ratio(direction.source, direction.target),
        may_be_copied=base_language(direction.source) == base_language(direction.target),
    )


def _assess_candidate(
    candidate: Candidate, sentence: Sentence, source: _Source, model: LoadedModel, config: SearchConfig
) -> Candidate:
    words = quality.plain_words(_text_chosen_by_model(candidate, sentence))
    copied_phrases = []
    if not source.may_be_copied:
        copied_phrases = quality.untranslated_phrases(source.words, words)
    stretch = 0.0
    if source.length_ratio:
        stretch = quality.log_length_ratio(source.text, candidate.text, source.length_ratio)
    log_probability = candidate.score * length_penalty(candidate.token_count, config.alpha)
    signs = quality.Signs(
        surprise=-log_probability / candidate.token_count * quality.shortness(source.text),
        unfamiliar=source.excess_unfamiliar,
        stretch=stretch,
        repeated=max(0.0, quality.repeated_share(words) - quality.repeated_share(source.words)),
        untranslated=sum(map(len, copied_phrases)) / max(1, len(candidate.text)),
    )

    warnings = (*candidate.warnings, *_warnings_of(copied_phrases, stretch))
    confidence = model.calibration.confidence(signs.estimate())
    return replace(candidate, warnings=warnings, confidence=confidence)


def _warnings_of(copied_phrases: list[str], stretch: float) -> list[TranslationWarning]:
    warnings = []
    if copied_phrases:
        shown = [ANY_PLACEHOLDER.sub("…", phrase) for phrase in copied_phrases]
        warnings.append(TranslationWarning(WarningKind.UNTRANSLATED, *shown))
    if stretch > quality.MAX_STRETCH:
        warnings.append(TranslationWarning(WarningKind.TOO_LONG))
    elif stretch < -quality.MAX_STRETCH:
        warnings.append(TranslationWarning(WarningKind.TOO_SHORT))
    return warnings


def _text_chosen_by_model(candidate: Candidate, sentence: Sentence) -> str:
    """Return a candidate without the user's prefix and terms, which may keep the source's words on purpose."""
    text = candidate.text[len(sentence.constraints.prefix) :]
    for term in sentence.constraints.terms:
        text = text.replace(term.translation, MASK)
    return text
