"""The warnings that come with a translation."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

SHOWN_CHARACTERS = 120  # A message lists words up to this length, and counts the rest.


class WarningKind(StrEnum):
    """The value of each kind is the template of its message. A result lists its warnings in this order."""

    WAS_SPLIT = "A sentence was too much for the model, and was translated in parts. Check where they join."
    UNREADABLE = "The model's vocabulary lacks some of the characters, so they may be lost or changed."
    LOOPED = "A translation repeated itself in a loop, and was made again with repeats forbidden, so it may be poor."
    HIT_LIMIT = "A translation reached the length limit and was stopped, so it may be incomplete."
    INCOMPLETE = "The translation seems to leave out this part of the source: {words}."
    SPAN_FORCED = (
        "The model lost, added or reordered a placeholder or another protected span, and it was forced right. "
        "Check its place."
    )
    TERM_FORCED = "The model didn't use the glossary's {words}, which was forced in. Check the grammar around it."
    TERM_MISSING = "The translation doesn't use the glossary's {words}."
    TERM_FORBIDDEN = "The translation has {words}, which the glossary forbids."
    NUMBER_FORCED = "The model changed or lost a number, its sign or its currency, and it was forced right: {words}."
    NUMBER_MISSING = "The translation lacks a number of the source: {words}."
    NUMBER_ADDED = "The translation has a number that the source doesn't: {words}."
    NUMBER_DOUBTED = "A number may have another unit or sense in the translation: {words}."
    NEGATION_LOST = "The translation seems to lack a negation of the source: {words}."
    NEGATION_ADDED = "The translation seems to have a negation that the source doesn't: {words}."
    QUESTION_LOST = "The source ends in a question, but the translation has none: {words}."
    END_LOST = "The source has a closing mark, but the translation stops without one after {words}."
    TWO_TRANSLATIONS = "The same source is also translated in another way: {words}."
    NOT_READ = "The model can't read these letters, so they are left untranslated: {words}."
    LETTER_GUESSED = "The model can't write one of the letters, so it is a guess: {words}."
    UNTRANSLATED = "Part of the source seems to be left untranslated: {words}."
    TOO_SHORT = "A translation is much shorter than its source suggests, so something may be left out."
    TOO_LONG = "A translation is much longer than its source suggests, so something may be invented."
    GUIDED_BADLY = "A word may be lost or broken where the model left its near match: {words}."
    MATCH_REPLACED = "An approved translation was given other numbers or placeholders: {words}."
    MATCH_DIFFERS = "The approved translation is of a text with other punctuation, capitals or symbols."
    MATCH_COPIED = "This is the approved translation of a text that differs in these words: {words}."
    MATCH_CONTEXT = "The approved translation is from another context."
    MATCH_RIVALS = "The memory has more than one translation of this text, and the newest was taken."
    MATCH_PART = "The translation was cut out of a longer approved one."
    MATCH_UNSURE = "The memory's pair has a low score, so it may be misaligned. If it is right, clear its score."
    MATCH_TAGS = "The approved translation lacks the text's tags, or they can't be told apart. Check their places."
    MATCH_SPANS = "The translation and its source differ in these placeholders or other spans: {words}."
    MATCH_UNUSED = "An approved translation can't be used, as it doesn't have each of these once: {words}."
    REJECTED = "The review file says that this translation isn't approved."
    REPLACES_PERSON = "It replaces a translation that a person may have written, and that no longer fits the source."
    BOTH_CHANGED = "A person's translation was kept, but it may be of an earlier wording of the source."
    UNVERIFIED = "There is no record of who made this translation, or from which wording of the source."
    MEMORY_DIFFERS = "A translation was kept, though the memory has another: {words}."
    TAG_FORCED = "No words were found for a pair of tags, so it was forced in empty."
    BRANCHES_KEPT = "An ICU plural or select is malformed or has too many branches, so it is left untranslated."
    PLURAL_FORMS = "Each plural form is made from the nearest form of the source. Check its grammar."
    MARKUP_LOST = "Its markup didn't survive translation, so it is left untranslated."
    NOT_TEXT = "Entries that aren't text to translate are left blank: {words}."
    OUTSIDE_CUE = "This text is outside any cue, where no player shows it, so it is left as it is."
    LEFT_UNTRANSLATED = "This text is left untranslated: {words}."
    TOO_WIDE = "The translation is longer than its file allows: {}."
    SHORTENED = "It was chosen to fit its file's limit of length, in place of {words}."
    LIMITS_UNCHECKED = "The file limits the length of translations in these measures, which aren't checked: {words}."
    OVERFLOWS = "This text may not fit its box, even in smaller type: {words}."
    NOT_MERGED = "The existing file has another kind of value, or a list of another length, so these stay: {words}."
    LOOKS_WRAPPED = "{} seems to break its sentences over several lines. To translate them whole, add --wrapped."
    OTHER_LANGUAGE = "{} gives {} as its {} language, and the model's is {}."
    NO_LINE_FEED = "{} has CR but no LF. Unless it is a table, it is read as one line: save it with LF."
    LANGUAGE_IN_DOUBT = "{} seems to be in {}, but was read as {}."
    NO_MODEL = "The text {}, so it is unchanged."

    # These say why a translation with no known fault needs review. They are among its reasons, but not its warnings.
    UNFAMILIAR_WORDS = "The model saw little or nothing of these words in training: {words}."
    UNSURE_WORDS = "The model is least sure of {words}."
    MARKED_EARLIER = "It was marked for review when it was translated, and nobody has approved it since."


_KIND_ORDER = {kind: position for position, kind in enumerate(WarningKind)}


def _quote(word: str) -> str:
    """Quote a word so that a person can search for it. Only what can't be seen, other than a space, is escaped."""
    shown = " ".join(word.split()) or word
    if len(shown) > SHOWN_CHARACTERS:
        shown = shown[:SHOWN_CHARACTERS] + "…"
    return repr(shown)


def _list_words(words: tuple[str, ...]) -> str:
    """Quote the first word and as many more as fit in a message, and count the others."""
    listed = ""
    for position, word in enumerate(words):
        if not listed:
            listed = _quote(word)
            continue
        longer = f"{listed}, {_quote(word)}"
        if len(longer) > SHOWN_CHARACTERS:
            return f"{listed} and {len(words) - position:,} more"
        listed = longer
    return listed


class TranslationWarning(str):
    """A warning is the string of its message, and also knows its kind and the words that it is about."""

    kind: WarningKind
    words: tuple[str, ...]

    def __new__(cls, kind: WarningKind, *words: str) -> Self:
        message = kind.format(*words, words=_list_words(words))
        if kind is WarningKind.MARKED_EARLIER and words:  # Its words are the reasons that were given at the time.
            message = " ".join(words)
        warning = super().__new__(cls, message)
        warning.kind = kind
        warning.words = words
        return warning

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        """Tell pickle and copy how to call `__new__`."""
        return self.kind, *self.words


def marked_earlier(explanation: str) -> TranslationWarning:
    """Return the doubt about a translation that was marked in an earlier run, in that run's words if they are known."""
    if not explanation:
        return TranslationWarning(WarningKind.MARKED_EARLIER)
    return TranslationWarning(WarningKind.MARKED_EARLIER, explanation)


def merge_warnings(warnings: Iterable[TranslationWarning]) -> tuple[TranslationWarning, ...]:
    """Return one warning of each kind, with the words of all the warnings of that kind."""
    words_by_kind: dict[WarningKind, list[str]] = {}
    for warning in warnings:
        words_by_kind.setdefault(warning.kind, []).extend(warning.words)
    kinds = sorted(words_by_kind, key=_KIND_ORDER.__getitem__)
    return tuple(TranslationWarning(kind, *dict.fromkeys(words_by_kind[kind])) for kind in kinds)
