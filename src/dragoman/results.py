"""What a translator returns for a text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple, Self

from dragoman.notebook.alignment import aligned_stretches
from dragoman.notebook.rendering import render_output
from dragoman.text.alignment import Link
from dragoman.warnings import TranslationWarning, WarningKind, merge_warnings

Origin = Literal["model", "guided", "memory"]
"""A translation is the model's own, or the model's as guided by near matches, or an approved one from a memory."""


@dataclass(frozen=True, slots=True)
class Match:
    """A match is an approved pair whose source is the same as a text, or near it."""

    source: str
    target: str
    similarity: int  # From 0 to 100, by the edit distance of their words. Only an equal text has 100.
    file: str  # It is empty for a pair from `remember`.
    # A reviewer has seen this very pair marked and has approved it unchanged, so the checks leave it alone.
    is_confirmed: bool = field(default=False, repr=False, compare=False)

    def public_fields(self) -> dict[str, object]:
        """Return the fields that `--json` gives."""
        return {"source": self.source, "target": self.target, "similarity": self.similarity, "file": self.file}


@dataclass(frozen=True, slots=True)
class Reason:
    """A reason says why a person should read a translation, and where to look."""

    kind: str  # The name of a `WarningKind`, in lower case.
    message: str

    def is_of(self, kind: WarningKind) -> bool:
        return self.kind == kind.name.lower()


def to_reasons(warnings: Iterable[TranslationWarning]) -> tuple[Reason, ...]:
    """Return one reason for each kind among some warnings."""
    reasons = [Reason(warning.kind.name.lower(), str(warning)) for warning in merge_warnings(warnings)]
    return _without_repeats(reasons)


def join_reasons(groups: Iterable[Iterable[Reason]]) -> tuple[Reason, ...]:
    """Return the reasons of all the groups in order, without repeats."""
    return _without_repeats(list(dict.fromkeys(chain.from_iterable(groups))))


def _without_repeats(reasons: list[Reason]) -> tuple[Reason, ...]:
    """Take out of an earlier run's explanation whatever this run says again."""
    messages = [reason.message for reason in reasons if not reason.is_of(WarningKind.MARKED_EARLIER)]
    remaining = []
    for reason in reasons:
        text = reason.message
        if reason.is_of(WarningKind.MARKED_EARLIER):
            for message in messages:
                text = f"{text} ".replace(f"{message} ", "").strip()
        if text:
            remaining.append(Reason(reason.kind, text))
    return tuple(remaining)


class TranslatedSentence(NamedTuple):
    """A translated sentence has its character range in a text and in the translation, and says how far to trust it."""

    source: tuple[int, int]  # Its start and end in the text, in characters.
    target: tuple[int, int]  # Its start and end in the translation.
    confidence: int  # From 0 to 100.
    reasons: tuple[Reason, ...] = ()  # Why a person should read it.
    is_unfamiliar: bool = False  # Its source is unlike the text that the model learned from.
    origin: Origin = "model"
    match: Match | None = None  # The nearest approved pair.

    @property
    def review(self) -> bool:
        """Tell whether a person should read it."""
        return bool(self.reasons)

    @property
    def source_length(self) -> int:
        start, end = self.source
        return end - start

    def public_fields(self) -> dict[str, object]:
        """Return the fields that `--json` and the server give."""
        return {
            "source": self.source,
            "target": self.target,
            "confidence": self.confidence,
            "review": self.review,
            "reasons": [asdict(reason) for reason in self.reasons],
            "origin": self.origin,
            "match": self.match.public_fields() if self.match else None,
        }


@dataclass(frozen=True)
class Translation:
    """A translation is the finished text, with all that is known of how it was made and how far to trust it."""

    text: str
    score: float  # The sum of its sentences' scores in the search. Nearer zero is likelier.
    warnings: tuple[TranslationWarning, ...] = ()
    alignment: tuple[Link, ...] | None = None  # A link for each word that the model wrote, if that was asked for.
    confidence: int = 100  # The confidence of its least sure sentence, from 0 to 100.
    reasons: tuple[Reason, ...] = ()  # Why a person should read it: its warnings, and its sentences' low confidence.
    sentences: tuple[TranslatedSentence, ...] = ()
    origin: Origin = "model"
    match: Match | None = None  # The match of the longest sentence that has a match.
    source: str = field(default="", repr=False, compare=False)  # The text that it translates.

    @property
    def review(self) -> bool:
        """Tell whether a person should read it."""
        return bool(self.reasons)

    def _repr_html_(self) -> str:
        """Show both texts in a notebook. With an alignment, each word has its source word's colour, and it below."""
        source, target = aligned_stretches(self.source, self.text, self.alignment or ())
        return render_output("translation.html", translation=self, source=source, target=target)

    def with_warnings(self, warnings: Sequence[TranslationWarning]) -> Self:
        """Return the translation with more warnings about its whole text, which mark all its sentences."""
        added = to_reasons(warnings)
        sentences = [sentence._replace(reasons=join_reasons([sentence.reasons, added])) for sentence in self.sentences]
        return replace(
            self,
            warnings=merge_warnings([*self.warnings, *warnings]),
            reasons=join_reasons([self.reasons, added]),
            sentences=tuple(sentences),
        )

    def with_sentence_warnings(self, warnings_by_sentence: Mapping[int, Sequence[TranslationWarning]]) -> Self:
        """Return the translation with more warnings, which mark only the sentences at these indices."""
        sentences = list(self.sentences)
        for index, warnings in warnings_by_sentence.items():
            reasons = join_reasons([sentences[index].reasons, to_reasons(warnings)])
            sentences[index] = sentences[index]._replace(reasons=reasons)
        all_warnings = list(chain.from_iterable(warnings_by_sentence.values()))
        return replace(self.with_warnings(all_warnings), sentences=tuple(sentences))


def joint_origin(origins: Iterable[Origin]) -> Origin:
    """Return the origin that all the parts of a text share, or `guided` if their origins differ."""
    different = set(origins)
    if not different:
        return "model"
    if len(different) > 1:
        return "guided"
    return different.pop()
