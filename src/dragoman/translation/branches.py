"""Put the translations of an ICU message's branches together again."""

from collections.abc import Sequence

from dragoman.protect.icu import IcuMessage
from dragoman.results import TranslatedSentence, Translation, join_reasons, joint_origin, to_reasons
from dragoman.warnings import TranslationWarning, WarningKind, merge_warnings


def join_branches(source: str, message: IcuMessage | None, branches: Sequence[Translation]) -> Translation:
    """Return a message's translation, which counts as one sentence.

    `message` is None if the source couldn't be taken apart. It then stays as it is, with a warning.
    """
    warnings = []
    if message:
        text = message.assemble([branch.text for branch in branches])
        if message.has_plurals:
            warnings.append(TranslationWarning(WarningKind.PLURAL_FORMS))
    else:
        text = source
        warnings.append(TranslationWarning(WarningKind.BRANCHES_KEPT))
    reasons = join_reasons([to_reasons(warnings), *(branch.reasons for branch in branches)])
    for branch in branches:
        warnings += branch.warnings

    sentence = TranslatedSentence(
        source=(0, len(source)),
        target=(0, len(text)),
        confidence=min((branch.confidence for branch in branches), default=0),
        reasons=reasons,
        origin=joint_origin(branch.origin for branch in branches),
        match=branches[-1].match if branches else None,
    )
    return Translation(
        text=text,
        score=sum((branch.score for branch in branches), 0.0),
        warnings=merge_warnings(warnings),
        confidence=sentence.confidence,
        reasons=reasons,
        sentences=(sentence,),
        origin=sentence.origin,
        match=sentence.match,
    )
