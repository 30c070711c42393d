"""Continue a translation that a person has begun to type."""

from typing import Unpack

from dragoman.options import TranslationOptions
from dragoman.protect.spans import find_spans
from dragoman.text.edits import Edit, EditedText
from dragoman.text.sentences import sentences_of
from dragoman.text.words import Range
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator


def continue_translation(
    translator: Translator, source: SourceText, typed: str, **options: Unpack[TranslationOptions]
) -> str:
    """Return what the model would write after the start of a translation, which may end within a word."""
    source, begun = _last_sentence(source, _without_tags(typed), translator)
    # The model's own tokens may not end where the typing does, so it first gets the chance to choose the last word.
    prefixes = [begun]
    if begun[-1:].isalnum():
        whole_words, _, _ = begun.rpartition(" ")
        prefixes.insert(0, whole_words)

    for prefix in prefixes:
        (ranked,) = translator.n_best([source], **options | {"prefix": prefix.strip()})
        rest = _text_after(begun, ranked[0].text.strip())
        if rest is not None:
            return rest.lstrip() if typed[-1:].isspace() else rest
    return ""


def _last_sentence(source: SourceText, begun: str, translator: Translator) -> tuple[SourceText, str]:
    """Leave out of both texts the sentences whose translations are typed in full, as a prefix holds for one only."""
    source_sentences = sentences_of(source.text, translator.source)
    begun_sentences = sentences_of(begun, translator.target)
    finished_count = min(len(source_sentences), len(begun_sentences)) - 1
    if finished_count < 1:
        return source, begun
    rest_of_source = " ".join(source_sentences[finished_count:])
    return source._replace(text=rest_of_source), begun[begun.rindex(begun_sentences[-1]) :]


def _tag_ranges(text: str) -> list[Range]:
    return [Range(span.start, span.end) for span in find_spans(text) if span.role == "tag"]


def _without_tags(text: str) -> str:
    """Return a text as the model would write it. Tags are placed afterwards, by the alignment of its words."""
    return EditedText(text, [Edit(start, end, "") for start, end in _tag_ranges(text)]).text


def _text_after(begun: str, translation: str) -> str | None:
    """Return the rest of a translation that begins with a text, apart from spaces and tags. Otherwise return None."""
    within_tags = {position for start, end in _tag_ranges(translation) for position in range(start, end)}
    positions = [
        position
        for position, character in enumerate(translation)
        if position not in within_tags and not character.isspace()
    ]
    characters = "".join(begun.split())
    matched = positions[: len(characters)]
    if "".join(translation[position] for position in matched) != characters:
        return None
    if not matched:
        return translation
    return translation[matched[-1] + 1 :]
