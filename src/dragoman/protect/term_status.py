"""The status of a term's translation, and the words that term bases have for it."""

import re
import unicodedata
from enum import StrEnum

KNOWN_STATUSES = "Use preferred, admitted, check or forbidden."


class TermStatus(StrEnum):
    PREFERRED = "preferred"  # It is forced.
    ADMITTED = "admitted"  # It is accepted, but never forced.
    FORBIDDEN = "forbidden"


_WORDS = {
    TermStatus.PREFERRED: "preferred, approved, recommended, standardized, standardised, legal, regulated, required, "
    "mandatory, force, forced, validated, verified, confirmed, accepted, final, active, ok",
    TermStatus.ADMITTED: "admitted, allowed, permitted, acceptable, alternative, synonym, check, check only, "
    "draft, proposed, candidate, pending, new",
    TermStatus.FORBIDDEN: "forbidden, deprecated, not recommended, superseded, obsolete, prohibited, banned, "
    "rejected, not allowed, do not use, don't use, avoid, non term",
}
_TBX_ENDING = re.compile("(?<!non)term(?:admnsts)?$")  # As in `deprecatedTerm-admn-sts`.


def _letters_of(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", word).casefold()))


def _statuses_by_word() -> dict[str, TermStatus]:
    statuses = {}
    for status, words in _WORDS.items():
        for word in words.split(","):
            statuses[_letters_of(word)] = status
    return statuses


_STATUSES_BY_WORD = _statuses_by_word()


def parse_status(word: str) -> TermStatus | None:
    """Return the status for `Not recommended`, `NOT_RECOMMENDED` or `admittedTerm-admn-sts`, or None if unknown."""
    return _STATUSES_BY_WORD.get(_TBX_ENDING.sub("", _letters_of(word)))
