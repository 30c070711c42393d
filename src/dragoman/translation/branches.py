"""Translate an ICU message as the sentences of its branches, and put their translations together again."""

from collections.abc import Sequence

from dragoman.protect.icu import IcuMessage
from dragoman.translation.result import Sentence, Translation, joint_origin
from dragoman.warnings import TranslationWarning, WarningKind, merged


def assembled(source: str, message: IcuMessage | None, branches: Sequence[Translation]) -> Translation:
    """Return a message's translation, which counts as one sentence. One that couldn't be taken apart stays as it is."""
    text = message.assembled([branch.text for branch in branches]) if message else source
    kinds = [WarningKind.PLURAL_FORMS] * message.has_plurals if message else [WarningKind.BRANCHES_KEPT]
    warnings = merged([*map(TranslationWarning, kinds), *(each for branch in branches for each in branch.warnings)])
    confidence = min((branch.confidence for branch in branches), default=0)
    review = bool(warnings) or any(branch.review for branch in branches)
    origin, match = joint_origin(branch.origin for branch in branches), branches[-1].match if branches else None
    whole = Sentence((0, len(source)), (0, len(text)), confidence, review, False, origin, match, warnings)
    score = sum((branch.score for branch in branches), 0.0)
    return Translation(text, score, warnings, None, confidence, review, (whole,), origin, match)
