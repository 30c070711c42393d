"""What `sync` returns."""

from dataclasses import dataclass, field
from typing import Literal

from dragoman.record.reporting import UnitCounts

ProblemKind = Literal[
    "missing",  # A unit has no translation.
    "stale",  # A translation is of an earlier source, memory or glossary, or its source has gone.
    "unconfirmed",  # A person's translation and its source changed together.
    "placeholders",  # A translation has other placeholders than its source.
    "error",  # A file can't be read, or can't be brought up to date without losing something.
]


@dataclass(frozen=True)
class Problem:
    """A problem is a reason why a project isn't up to date."""

    kind: ProblemKind
    file: str  # The translated file.
    message: str


@dataclass
class SyncReport:
    """A report says what a run did or, with `check`, what it would do."""

    languages: dict[str, UnitCounts] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)  # The files that were written or deleted.
    confirmed: int = 0  # How many units were approved by a review, by `confirm` or by an edit of the memory.
    unused: list[str] = field(
        default_factory=list
    )  # The file and key of each translation that `UnitCounts.unused` counts.
    problems: list[Problem] = field(default_factory=list)  # After a run, those that only a person can solve.

    @property
    def is_up_to_date(self) -> bool:
        return not self.problems
