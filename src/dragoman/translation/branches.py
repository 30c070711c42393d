"""Give the translator an ICU message's branches, and put their translations together again."""

from collections.abc import Sequence

from dragoman.protect.icu import IcuMessage
from dragoman.results import TranslatedSentence, Translation, join_reasons, joint_origin, to_reasons
from dragoman.text.lines import tidy
from dragoman.translation.source_text import SourceText
from dragoman.warnings import TranslationWarning, WarningKind, merge_warnings


def branch_sources(source: SourceText, message: IcuMessage | None) -> list[SourceText]:
    """Return the text of each of a message's branches. A message that couldn't be taken apart has none."""
    if not message:
        return []
    return [SourceText(text, source.context, fields=source.fields, forms=forms) for text, forms in message.branches]


def join_branches(source: str, message: IcuMessage | None, branches: Sequence[Translation], prefix: str) -> Translation:
    """Return a message's translation, which counts as one sentence.

    `message` is None if the source couldn't be taken apart. It then stays as it is, after any prefix and with a
    warning. Otherwise each branch begins with the prefix already.
    """
    warnings = []
    if message:
        text = message.assemble([branch.text for branch in branches])
        if message.has_plurals:
            warnings.append(TranslationWarning(WarningKind.PLURAL_FORMS))
    else:
        text = f"{tidy(prefix)} {source}" if prefix else source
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
