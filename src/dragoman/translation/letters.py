"""Characters that a model's vocabulary lacks, on their way in and on their way out.

In, a character is given its nearest form, as í is i, or else is carried past the model as a span. Out, a word gets its
source's spelling back, and where the model wrote the unknown token, the letter that it meant.
"""

import math
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex
from anyascii import anyascii
from langcodes import Language

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import ANY_PLACEHOLDER, write_placeholders
from dragoman.protect.numbers import RAISED
from dragoman.protect.spans import Span
from dragoman.text.languages import base_language
from dragoman.text.lines import tidy_source
from dragoman.text.locales import letter_counts, locale_of
from dragoman.text.rules import RULE
from dragoman.text.vocabulary import END, UNKNOWN, Vocabulary

LOST = "\ufdda"  # Stands for the unknown token, until its letter is found.
INVISIBLE = "\xad\u200b\u2060\ufeff"  # They only say where a line may break.
SURE_MARGIN = 2.0  # The lead in log-probability by which a letter counts as told.
PRIOR_WEIGHT = 2.0  # Of how common a letter is, against the score of a word that the model seldom saw in lower case.
RARE_SHARE = 0.001
MAX_LOST = 8  # The letters of a translation that are looked for.

_VISIBLE = str.maketrans("", "", INVISIBLE)
_WORD = re.compile(rf"(?:[^\W\d_]|{LOST})+")
_AMOUNT = rf"(?:(?<![\w)])[−–-])?\p{{Sc}}?\d(?:[.,:/]?\d)*+[{RAISED}\p{{Sc}}%°]*"
_TOKEN = regex.compile(rf"(?P<rule>{RULE})|{_AMOUNT}|\b\p{{L}}{{1,2}}[{RAISED}]+|[\p{{L}}\p{{M}}]+|\S")


def without_invisibles(text: str) -> str:
    return text if text.isascii() else text.translate(_VISIBLE)


def readable(text: str, model: LoadedModel) -> str:
    """Give each character that the model lacks its nearest form, if it has one."""
    forms = _forms(text, model)
    return text.translate({ord(old): new for old, new in forms.items() if new is not None}) if forms else text


def unreadable_spans(text: str, model: LoadedModel) -> Iterator[Span]:
    """Find the words, amounts and symbols with a character that the model can't read in any form."""
    if not (lacking := {old for old, new in _forms(unicodedata.normalize("NFC", text), model).items() if new is None}):
        return
    last: Span | None = None
    for match in _TOKEN.finditer(text):
        if match["rule"] or lacking.isdisjoint(unicodedata.normalize("NFC", match[0])):
            continue
        start, end = match.span()
        is_word = any(map(str.isalnum, match[0])) or not (text[start - 1 : start] + text[end : end + 1]).strip()
        if last and last.role == "literal" and is_word and not text[last.end : start].strip(" "):  # A foreign phrase.
            start = last.start
        elif last:
            yield last
        last = Span(start, end, "literal" if is_word else "symbol")
    yield from [last] if last else []


def _forms(text: str, model: LoadedModel) -> dict[str, str | None]:
    vocabulary, language = model.vocabularies.source, model.direction.source
    unusual = set(text) - _readable_ascii(vocabulary, language)
    return {each: form for each in unusual if (form := _form(each, vocabulary, language)) != each}


@lru_cache(maxsize=16)
def _readable_ascii(vocabulary: Vocabulary, language: str) -> frozenset[str]:
    return frozenset(each for each in string.printable if _form(each, vocabulary, language) == each)


@lru_cache(maxsize=1 << 16)
def _form(character: str, vocabulary: Vocabulary, language: str) -> str | None:
    """Return a character as the model can read it, or None if it can't."""
    if character in INVISIBLE:
        return ""
    if character.isspace() or ANY_PLACEHOLDER.match(character) or vocabulary.has(character):
        return character
    if vocabulary.spells_in_bytes and _is_native(character, language):  # Fine-tuning may have taught it those bytes.
        return character
    if not regex.match(rf"(?![{RAISED}])[\p{{Latin}}\p{{Pd}}\p{{Pi}}\p{{Pf}}\p{{Cf}}„‚…′″´]", character):
        return None
    nearest = anyascii(character).replace("<<", '"').replace(">>", '"')
    return nearest if all(each.isalnum() or vocabulary.has(each) for each in nearest) else None


def _is_native(character: str, language: str) -> bool:
    """Tell whether a letter or digit may be one of the language's own."""
    if character.isascii() or not regex.match(r"[\p{L}\p{M}]", character) or base_language(language) == "en":
        return character.isascii() and character.isalnum()
    if not locale_of(language):
        return True
    script = Language.get(base_language(language)).maximize().script or ""
    return not regex.match(r"\p{Latin}", character) or script == "Latn"


def decoded(ids: Sequence[int], vocabulary: Vocabulary) -> str:
    """Return the text of some ids, with LOST for each unknown token."""
    return vocabulary.decode(ids, unknown=LOST) if UNKNOWN in ids else vocabulary.decode(ids)


def respelled(translation: str, source: str, model: LoadedModel) -> str:
    """Give the words that were copied in their nearest form the source's own spelling."""
    words = _WORD.findall(source) if _forms(source, model) else ()
    for word in dict.fromkeys(words):
        if (plain := readable(word, model)) and plain not in words:
            others = "|".join(re.escape(each) + r"\b" for each in words if each.startswith(plain)) or "$"
            ending = r"\w{0,2}" if len(plain) > 3 else ""
            translation = re.sub(rf"\b(?!{others}){re.escape(plain)}(?={ending}\b)", word, translation)
    return translation


def with_lost_letters(translation: str, source: str, ids: list[int], model: LoadedModel) -> tuple[str, list[str]]:
    """Find the letter of each unknown token. Also return the words whose letter is only a guess."""
    guessed, vocabulary, source_words = [], model.vocabularies.target, _WORD.findall(source)
    for _ in range(MAX_LOST):
        if not (match := next((each for each in _WORD.finditer(translation) if LOST in each[0]), None)):
            break
        before, word = translation[: match.start()], match[0]
        # A first letter is taken from the source only if the model couldn't have written it: Öl isn't from Al.
        pattern = re.compile(re.escape(word).replace(LOST, ".{1,2}"))
        copies = (each for each in source_words if pattern.fullmatch(each) and word != LOST)
        found = next((each for each in copies if word[0] != LOST or not vocabulary.has(each[0])), None)
        if not found and word[1:] and word[0] == LOST and (word[1:].istitle() or word[-1] == LOST):
            guessed.append(found := word.replace(LOST, ""))  # These were marks around a word, and not its letters.
        elif not found:
            found, is_sure = _likeliest(before, word, ids, model)
            guessed += [] if is_sure else [found or "…"]
        translation = before + found + translation[match.end() :]
    return translation.replace(LOST, ""), guessed + ["…"] * (LOST in translation)


def _likeliest(before: str, word: str, ids: list[int], model: LoadedModel) -> tuple[str, bool]:
    """Choose among the target language's letters that the model lacks, by its score for the word in lower case."""
    vocabulary, counts = model.vocabularies.target, letter_counts(model.direction.target)
    may_be_capital = word[0] == LOST or word.isupper()
    capitals = {each: each.upper() if may_be_capital and len(each.upper()) == 1 else each for each in counts}
    lacking = [each for each in counts if not (vocabulary.has(each) and vocabulary.has(capitals[each]))]
    # A letter with no small form in the vocabulary is scored in its ASCII form, which would flatter a rare one.
    likely = [each for each in lacking if vocabulary.has(each) or counts[each] >= RARE_SHARE * counts.total()]
    if word == LOST:  # It is more often a symbol than a letter, unless that is a word, as the French à is.
        likely = lacking = [each for each in likely if f"▁{each}" in vocabulary.pieces]
    choices, forms = {}, []
    for letter in likely or lacking:
        is_capital = vocabulary.has(letter) or word.isupper() or not any(map(str.isalpha, before))
        choices[new := word.replace(LOST, capitals[letter] if is_capital else letter)] = -math.inf
        # The model may know "arzt" better than "ärzt". A long piece with the letter, as "öffentlich" is, speaks for it.
        spellings = [each for each in dict.fromkeys([letter, anyascii(letter)]) if all(map(vocabulary.has, each))]
        pieces = (vocabulary.pieces[index] for index in vocabulary.encode(word.lower().replace(LOST, letter)))
        prior = PRIOR_WEIGHT * math.log(counts[letter]) + max(
            (len(each) for each in pieces if letter in each), default=0
        )
        forms += [(new, prior, word.lower().replace(LOST, each)) for each in spellings]
    if not forms:
        return word.replace(LOST, "\ufffd" * (word != LOST)), False
    targets = ([*vocabulary.encode(before + form), END] for *_, form in forms)
    scores = model.backend.log_probabilities([(ids, target[: model.manifest.longest_scored]) for target in targets])
    for (new, prior, _), score in zip(forms, scores, strict=True):
        choices[new] = max(choices[new], score + prior)
    best, *others = sorted(choices, key=choices.__getitem__, reverse=True)
    return best, not others or choices[best] - choices[others[0]] >= SURE_MARGIN


def source_ids(sentence: str, model: LoadedModel) -> list[int]:
    ids = model.vocabularies.source.encode(tidy_source(write_placeholders(readable(tidy_source(sentence), model))))
    return [*model.direction.prefix, *ids, END]
