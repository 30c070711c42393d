"""Tell whether two similar sentences may differ in a negation, which one edit is enough to reverse.

In a language whose negations aren't listed, a negation is guarded only by the drift in `inference/guidance.py`.
"""

from collections import Counter
from functools import cache

import regex

from dragoman.text.languages import base_language

# Patterns for whole words, by the languages that they apply to. A prefix or an ending that negates has `\w` beside it.
_NEGATIONS = {
    "en": r"no|not|never|neither|nor|none|nothing|nobody|nowhere|non|without|cannot|\w+n't|unless|except",
    "de": r"nichts?|kein\w*|nie|niemals|niemand\w*|nirgend\w*|weder|ohne|nein|außer",
    "fr": r"ne|n(?=')|pas|non|ni|jamais|rien|aucune?s?|nulle?s?|sans|sauf",
    "es": r"no|ni|nunca|jamás|nada|nadie|ning[uú]n\w*|sin|tampoco|salvo",
    "ca": r"no|ni|mai|res|ningú|cap|sense|tampoc",
    "pt": r"não|nem|nunca|jamais|nada|ninguém|nenhum\w*|sem|exceto",
    "it": r"non?|né|mai|niente|nulla|nessun\w*|senza|neanche|nemmeno",
    "ro": r"nu|n(?=-)|nici\w*|nimic|nimeni|fără",
    "nl": r"niets?|geen|nooit|niemand|nergens|noch|zonder|nee",
    "sv da no nb nn": r"inte|ikke|ikkje|ej|ingen\w*|inge?t|inga|intet|aldri[g]?|utan|uden|uten",
    "pl": r"nie\w*|nigdy|nic|nikt|żad\w+|bez|ani",
    "cs sk sl hr bs sr": r"n[ei]\w*|žádn\w+|žiadn\w+|bez|brez|ani|н[еи]\w*|без",
    "ru uk be bg mk": r"н[еиія]\w*|без|жод\w+",
    "el": r"δεν?|μην?|όχι|ποτέ|καν\w+|καμ\w+|τίποτ\w|ούτε|χωρίς",
    "fi et": r"e[int]|e[mt]{2}e|eivät|eikä|ellei|äl\w+|ilman?|mitte|pole|ära|ärge",
    "hu": r"nem?|sem?|soha\w*|semmi\w*|senki\w*|nincs\w*|nélkül",
    "tr az": r"de[ğy]il\w*|yo[kx]\w*|hiç\w*|\w+m[ae](?:z|d[ıi]|y[aeıi]|m[aeıi])\w*|\w+m[ıiuü]yor\w*|\w+s[ıiuü]z",
    "id ms": r"tidak|tak|bukan|belum|jangan|tanpa|tiada",
    "vi": r"không|chưa|chẳng|đừng",
    "ar": r"[وف]?(?:لا|لم|لن|ليس\w*|غير|بدون|دون|عدم)",
    "he": r"[וש]?(?:לא|אין|אינ\w+|אל|בלי|ללא)",
    "fa": r"نه|نمی\w*|نیست\w*|نشد\w*|ندا\w+|نکن\w*|نکرد\w*|نباید|هیچ\w*|بدون",
    "hi": r"नहीं|न|मत|बिना",
}
# Patterns that count anywhere within a word.
_UNSPACED_NEGATIONS = {
    "zh yue": "[不没沒无無非未别別勿唔冇]",
    "ja": "ない|なか|なく|なけ|ません|ずに|[不無非未]",
    "ko": r"않|없|못|아니|아닙|아닌|아님|\b안\b|지 [마말]|불가",
    "th": "ไม่|อย่า(?!ง)|มิได้",
}
_LONG_WORD = regex.compile(r"\w{4,}")
_NEGATIVE_PREFIX = regex.compile("un|i[nmlr]|d[eié]s?|non?|n[ei]e?|не|без|on|[ou]|a")
_MAX_PREFIX_LENGTH = 3
_POSITIVE_PREFIXES = ("en", "in", "ex")  # A negative prefix may take the place of one of these.


def may_differ_in_negation(text: str, other: str, language: str) -> bool:
    """Tell whether one text has more negations than the other, or negates one of its words with a prefix like un-."""
    text = text.lower().replace("’", "'")
    other = other.lower().replace("’", "'")
    negation = _negation_pattern(base_language(language))
    if negation and len(negation.findall(text)) != len(negation.findall(other)):
        return True
    text_words = Counter(_LONG_WORD.findall(text))
    other_words = Counter(_LONG_WORD.findall(other))
    only_in_text = text_words - other_words
    only_in_other = other_words - text_words
    return _has_opposite(only_in_text, only_in_other) or _has_opposite(only_in_other, only_in_text)


def _has_opposite(words: Counter[str], others: Counter[str]) -> bool:
    """Tell whether a word negates any of `others`, as "unsafe" does "safe", and "disable" does "enable"."""
    stems = set(others)
    for prefix in _POSITIVE_PREFIXES:
        stems.update(word.removeprefix(prefix) for word in others)
    for word in words:
        for length in range(1, _MAX_PREFIX_LENGTH + 1):
            if word[length:] in stems and _NEGATIVE_PREFIX.fullmatch(word[:length]):
                return True
    return False


@cache
def _negation_pattern(language: str) -> regex.Pattern[str] | None:
    for languages, pattern in _NEGATIONS.items():
        if language in languages.split():
            return regex.compile(rf"\b(?:{pattern})\b")
    for languages, pattern in _UNSPACED_NEGATIONS.items():
        if language in languages.split():
            return regex.compile(pattern)
    return None
