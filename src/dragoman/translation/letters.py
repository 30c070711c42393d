"""Get a source past a model whose vocabulary lacks some of its characters.

A character is given its nearest form, as í becomes i, or else its word is carried past the model as a span. A word that
the model copies in its nearest form gets the source's spelling back.
"""

import re
import string
import unicodedata
from functools import lru_cache

import regex
from anyascii import anyascii
from langcodes import Language

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import ANY_PLACEHOLDER, write_placeholders
from dragoman.protect.numbers import RAISED, SPACES
from dragoman.protect.spans import Span
from dragoman.text.frames import LEADER
from dragoman.text.languages import base_language
from dragoman.text.lines import tidy_source
from dragoman.text.locales import locale_of
from dragoman.text.rules import RULE
from dragoman.text.vocabulary import END, Vocabulary
from dragoman.text.words import has_letters
from dragoman.translation.lost_letters import WORD

INVISIBLE = "\xad\u200b\u2060\ufeff"  # These only say where a line may break.
_MAX_UNINFLECTED_LETTERS = 3  # A longer word is still recognised with an ending of up to two letters.

_DELETE_INVISIBLES = str.maketrans("", "", INVISIBLE)
# Such as -₹1,200 or 20°.
_AMOUNT = rf"(?:(?<![\w)])[−–-])?\p{{Sc}}?\d(?:[.,:/]?\d|[{SPACES}]\d{{3}}\b)*+[{RAISED}\p{{Sc}}%°]*"
_UNIT = rf"\b\p{{L}}{{1,2}}[{RAISED}]+"  # Such as m².
_TOKEN = regex.compile(rf"(?P<rule>{RULE})|{_AMOUNT}|{_UNIT}|[\p{{L}}\p{{M}}]+|\S")
# Latin letters, dashes, quote marks and the like have a form in ASCII that means much the same.
_HAS_NEAREST_FORM = regex.compile(rf"(?![{RAISED}])[\p{{Latin}}\p{{Pd}}\p{{Pi}}\p{{Pf}}\p{{Cf}}„‚…′″´]")


def source_ids(sentence: str, model: LoadedModel) -> list[int]:
    """Encode a sentence as the model reads it: after the prefix of its direction, and followed by END."""
    text = write_placeholders(to_readable_forms(tidy_source(sentence), model))
    ids = model.vocabularies.source.encode(tidy_source(text))
    return [*model.direction.prefix, *ids, END]


def without_invisibles(text: str) -> str:
    if text.isascii():
        return text
    return text.translate(_DELETE_INVISIBLES)


def to_readable_forms(text: str, model: LoadedModel) -> str:
    """Give each character that the model lacks its nearest form, if it has one."""
    forms = _forms_of_lacking_characters(text, model)
    if not forms:
        return text
    return text.translate({ord(character): form for character, form in forms.items() if form is not None})


def unreadable_spans(text: str, model: LoadedModel) -> list[Span]:
    """Find the words, amounts and symbols with a character that the model can't read in any form."""
    forms = _forms_of_lacking_characters(unicodedata.normalize("NFC", text), model)
    unreadable = {character for character, form in forms.items() if form is None}
    if not unreadable or not has_letters(text):  # A text with no letters never reaches the model.
        return []

    spans: list[Span] = []
    leader = LEADER.match(text)
    if leader and not unreadable.isdisjoint(leader[0]):
        spans.append(Span(0, len(leader[0].rstrip()), "symbol"))
    for token in _TOKEN.finditer(text, leader.end() if leader else 0):
        if token["rule"] or unreadable.isdisjoint(unicodedata.normalize("NFC", token[0])):
            continue
        start, end = token.span()
        neighbours = text[start - 1 : start] + text[end : end + 1]
        reads_as_word = any(map(str.isalnum, token[0])) or not neighbours.strip()
        if not reads_as_word:
            spans.append(Span(start, end, "symbol"))
        elif spans and spans[-1].role == "literal" and not text[spans[-1].end : start].strip(" "):
            spans[-1] = spans[-1]._replace(end=end)  # The words of a foreign phrase are one span.
        else:
            spans.append(Span(start, end, "literal"))
    return spans


def restore_spelling(translation: str, source: str, model: LoadedModel) -> str:
    """Give the words that were copied in their nearest form the source's own spelling, as Garcia becomes García."""
    if not _forms_of_lacking_characters(source, model):
        return translation
    source_words = WORD.findall(source)
    for word in dict.fromkeys(source_words):
        as_read = to_readable_forms(word, model)
        if not as_read or as_read in source_words:
            continue
        pattern = re.escape(as_read)
        longer_words = [re.escape(other) + r"\b" for other in source_words if other.startswith(as_read)]
        if longer_words:
            pattern = f"(?!{'|'.join(longer_words)}){pattern}"
        ending = r"\w{0,2}" if len(as_read) > _MAX_UNINFLECTED_LETTERS else ""
        translation = re.sub(rf"\b{pattern}(?={ending}\b)", word, translation)
    return translation


def _forms_of_lacking_characters(text: str, model: LoadedModel) -> dict[str, str | None]:
    """Return the nearest form of each of a text's characters that the model lacks, or None if it has no such form."""
    vocabulary = model.vocabularies.source
    language = model.direction.source
    forms = {}
    for character in set(text) - _readable_ascii(vocabulary, language):
        form = _readable_form(character, vocabulary, language)
        if form != character:
            forms[character] = form
    return forms


@lru_cache(maxsize=16)
def _readable_ascii(vocabulary: Vocabulary, language: str) -> frozenset[str]:
    return frozenset(
        character for character in string.printable if _readable_form(character, vocabulary, language) == character
    )


@lru_cache(maxsize=1 << 16)
def _readable_form(character: str, vocabulary: Vocabulary, language: str) -> str | None:
    """Return a character as the model can read it, or None if it can't."""
    if character in INVISIBLE:
        return ""
    if character.isspace() or ANY_PLACEHOLDER.match(character) or vocabulary.has_character(character):
        return character
    if vocabulary.spells_in_bytes and _is_native(character, language):  # Fine-tuning may have taught it those bytes.
        return character
    if not _HAS_NEAREST_FORM.match(character):
        return None
    nearest = anyascii(character).replace("<<", '"').replace(">>", '"')
    if all(letter.isalnum() or vocabulary.has_character(letter) for letter in nearest):
        return nearest
    return None


def _is_native(character: str, language: str) -> bool:
    """Tell whether a letter or digit may be one of the language's own."""
    if character.isascii():
        return character.isalnum()
    if not regex.match(r"[\p{L}\p{M}]", character) or base_language(language) == "en":
        return False
    if not locale_of(language) or not regex.match(r"\p{Latin}", character):
        return True
    return Language.get(base_language(language)).maximize().script == "Latn"
