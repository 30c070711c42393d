"""The checks on finished text, as a translator's tool has them. They need no model, and change nothing.

`check_translation` compares one translation with its source. `consistency` compares the translations of a document.
"""

from dragoman.review.checks.closing_marks import check_closing_mark
from dragoman.review.checks.negations import check_negations
from dragoman.review.checks.numbers import check_numbers
from dragoman.review.checks.spans import check_spans, mask_spans
from dragoman.text.languages import Languages
from dragoman.warnings import TranslationWarning, WarningKind

# The warnings that a person can clear by confirming a translation. The last two come from `Glossary.check`.
CHECK_KINDS = (
    WarningKind.MATCH_SPANS,
    WarningKind.NUMBER_MISSING,
    WarningKind.NUMBER_ADDED,
    WarningKind.NUMBER_DOUBTED,
    WarningKind.NEGATION_LOST,
    WarningKind.NEGATION_ADDED,
    WarningKind.QUESTION_LOST,
    WarningKind.END_LOST,
    WarningKind.TWO_TRANSLATIONS,
    WarningKind.TERM_MISSING,
    WarningKind.TERM_FORBIDDEN,
)


def check_translation(source: str, translation: str, languages: Languages) -> list[TranslationWarning]:
    """Return a warning for each way in which a translation seems not to say what its source does."""
    return [
        *check_spans(source, translation),
        *check_numbers(mask_spans(source), mask_spans(translation), languages),
        *check_wording(source, translation, languages),
    ]


def check_wording(source: str, translation: str, languages: Languages) -> list[TranslationWarning]:
    """Check only the negations and the closing mark, where the spans and numbers are known to be right."""
    source = mask_spans(source)
    translation = mask_spans(translation)
    return check_negations(source, translation, languages) + check_closing_mark(source, translation, languages)
