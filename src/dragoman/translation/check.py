"""The stage `check`, in which each finished translation is compared with its source, whoever made it.

The checks themselves are in `review.checks`. A translation that fails one stands as it is, and is marked.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.results import TranslatedSentence, Translation
from dragoman.review.checks import check_translation, check_wording
from dragoman.review.checks.consistency import Occurrence, check_consistency
from dragoman.review.checks.spans import check_spans
from dragoman.text.languages import Languages
from dragoman.translation.look_up import DOUBTED_CONFIDENCE
from dragoman.translation.paragraph import Paragraph
from dragoman.translation.source_text import SourceText
from dragoman.warnings import TranslationWarning, WarningKind

# A check says nothing of a sentence that has one of these warnings, which are about the same fault.
_SAID_BEFORE = {
    WarningKind.END_LOST: (WarningKind.INCOMPLETE, WarningKind.HIT_LIMIT, WarningKind.TOO_SHORT),
    WarningKind.QUESTION_LOST: (WarningKind.INCOMPLETE, WarningKind.HIT_LIMIT),
    WarningKind.TWO_TRANSLATIONS: (WarningKind.MATCH_RIVALS,),
}


class TranslatedText(NamedTuple):
    """A translated text is a line or a segment of a document, with its translation."""

    line: int
    source: SourceText
    translation: Translation


def check(
    paragraphs: Sequence[Paragraph], translations: Sequence[list[Translation]], model: LoadedModel
) -> list[list[Translation]]:
    """Return each paragraph's translations, with a warning for each check that they fail."""
    languages = (model.direction.source, model.direction.target)
    return [
        [_check_sentences(paragraph, translation, languages) for translation in ranked]
        for paragraph, ranked in zip(paragraphs, translations, strict=True)
    ]


def check_document(
    texts: Sequence[TranslatedText], kept: Sequence[Occurrence] = (), place_noun: str = "line"
) -> list[Translation]:
    """Return the texts' translations, with a warning on each sentence that the document also translates otherwise.

    `kept` are the translations that the document has already. They are compared with, but aren't marked.
    """
    occurrences = []
    positions = []
    for text_index, (line, source, translation) in enumerate(texts):
        for sentence_index, sentence in enumerate(translation.sentences):
            source_text = source.text[slice(*sentence.source)]
            target_text = translation.text[slice(*sentence.target)]
            occurrences.append(Occurrence(source_text, target_text, line, source.context))
            positions.append((text_index, sentence_index))

    warnings: dict[int, dict[int, list[TranslationWarning]]] = defaultdict(dict)
    for index, warning in check_consistency([*occurrences, *kept], place_noun).items():
        if index < len(positions):
            text_index, sentence_index = positions[index]
            warnings[text_index][sentence_index] = [warning]
    return [_mark(text.translation, warnings[index]) for index, text in enumerate(texts)]


def _check_sentences(paragraph: Paragraph, translation: Translation, languages: Languages) -> Translation:
    warnings_by_sentence = {}
    for index, sentence in enumerate(translation.sentences):
        source = paragraph.text[slice(*sentence.source)]
        target = translation.text[slice(*sentence.target)]
        if paragraph.sentences[index].is_matched:
            warnings = check_translation(source, target, languages)
        else:  # The stage `repair` has seen to the model's spans and numbers.
            warnings = check_wording(source, target, languages)
        if warnings:
            warnings_by_sentence[index] = warnings

    # A tag at a sentence's edge may count as part of it on one side only, so the whole text must differ too.
    if warnings_by_sentence and not check_spans(paragraph.text, translation.text):
        for warnings in warnings_by_sentence.values():
            warnings[:] = [warning for warning in warnings if warning.kind is not WarningKind.MATCH_SPANS]
    return _mark(translation, warnings_by_sentence)


def _mark(translation: Translation, warnings_by_sentence: dict[int, list[TranslationWarning]]) -> Translation:
    """Give sentences, by their indices, those of these warnings that are news to a person."""
    new_warnings = {}
    for index, warnings in warnings_by_sentence.items():
        news = [warning for warning in warnings if _is_news(warning, translation.sentences[index])]
        if news:
            new_warnings[index] = news
    if not new_warnings:
        return translation

    sentences = list(translation.sentences)
    for index in new_warnings:
        sentences[index] = sentences[index]._replace(confidence=min(sentences[index].confidence, DOUBTED_CONFIDENCE))
    doubted = replace(
        translation, sentences=tuple(sentences), confidence=min(translation.confidence, DOUBTED_CONFIDENCE)
    )
    return doubted.with_sentence_warnings(new_warnings)


def _is_news(warning: TranslationWarning, sentence: TranslatedSentence) -> bool:
    if sentence.match and sentence.match.is_confirmed:
        return False
    kinds = (warning.kind, *_SAID_BEFORE.get(warning.kind, ()))
    return not any(reason.is_of(kind) for reason in sentence.reasons for kind in kinds)
