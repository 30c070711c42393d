"""Notice that texts which the record doesn't know are in the wrong language, as when a file was copied."""

from collections.abc import Sequence

from dragoman.documents.document import MergeError
from dragoman.documents.segments import FileMark
from dragoman.protect.masking import mask
from dragoman.record.units import Existing
from dragoman.text.identification import are_easily_confused, label_of, other_language, seems_to_be_in
from dragoman.text.languages import Languages
from dragoman.text.lines import tidy
from dragoman.text.words import WORD, has_letters

_SAMPLED_TEXTS = 50
_MIN_REPLACED_TEXTS = 3
_MIN_WORDS = 3  # A shorter text in the source language may be a name, or words of both languages.


def find_source_copies(new_texts: Sequence[Existing], total: int, languages: Languages, name: str) -> list[Existing]:
    """Return the texts that are the source, as it is or as it was, and no translation. Refuse a third language.

    `new_texts` are those of a file's `total` translations that the record has never seen.
    """
    source, target = languages
    new_texts = [existing for existing in new_texts if _may_be_judged(existing)]
    if not new_texts or label_of(source) == label_of(target) or "und" in languages:
        return []

    # A few edits say nothing about the file, and a person may choose to leave a title untranslated.
    unrecorded = [existing for existing in new_texts if not existing.recorded]
    is_most_of_file = 2 * len(new_texts) > total
    if is_most_of_file and (unrecorded or len(new_texts) >= _MIN_REPLACED_TEXTS):
        language = _other_language(new_texts, languages)
        if language == label_of(source):
            return [existing for existing in new_texts if _equals_source(existing) or _is_copy(existing, source)]
        if language and not are_easily_confused(language, target):
            raise MergeError(f"{name} seems to hold translations into {language}, not {target}.")
    return [existing for existing in unrecorded if _is_copy(existing, source)]


def _other_language(texts: Sequence[Existing], languages: Languages) -> str | None:
    """Return the label of the language that texts are plainly in, unless that is the target language."""
    source, target = languages
    if len(texts) > 1 and all(map(_equals_source, texts)):
        return label_of(source)
    step = max(1, len(texts) // _SAMPLED_TEXTS)
    return other_language([mask(existing.text).text for existing in texts[::step]], target)


def _may_be_judged(existing: Existing) -> bool:
    unit = existing.unit
    if not unit or unit.is_skipped or existing.mark is not FileMark.NONE:
        return False
    return any(has_letters(segment.text) for segment in unit.segments)


def _is_copy(existing: Existing, source: str) -> bool:
    masked = mask(existing.text)
    words = [word for word in WORD.findall(masked.text) if word.isalpha()]
    if _equals_source(existing):
        if existing.unit and existing.unit.is_aside:  # It was overlooked, however short it is.
            return True
        return len(words) > 1 and len(words) + len(masked.spans) >= _MIN_WORDS
    return len(words) >= _MIN_WORDS and seems_to_be_in(masked.text, source)


def _equals_source(existing: Existing) -> bool:
    assert existing.unit
    return tidy(existing.text) == tidy(existing.unit.text)
