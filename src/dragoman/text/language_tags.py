"""The tokens by which a model of several languages is told which language to write, or which it is reading."""

import re
from collections import Counter
from collections.abc import Sequence

from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from dragoman.text.languages import base_language, language_code, standard_code

TAG = re.compile(
    r">>(?P<marian>.+)<<"  # >>de<<, which our own models use too.
    r"|<2(?P<madlad>[a-z][\w@-]*)>"  # <2de>
    r"|__(?P<m2m100>[a-z][\w@-]*)__"  # __de__
    r"|(?P<nllb>[a-z][a-z0-9@-]*_[A-Z][a-z]{3})"  # deu_Latn
)
_USUAL_CODES = {"pbt_Arab": "ps-arab", "prs_Arab": "fa-af"}  # Where the standard code isn't the one that people use.


def tag_language(piece: str) -> str | None:
    """Return the language that a piece is the tag of, if any."""
    if not TAG.fullmatch(piece):
        return None
    return _USUAL_CODES.get(piece) or standard_code(_written_code(piece))


def tagged_languages(pieces: Sequence[str]) -> dict[str, int]:
    """Map each language's usual code to the id of its tag.

    If several tags have the same usual code, each is keyed by the code as the tag itself spells it.
    """
    usual_codes: dict[int, str] = {}
    for piece_id, piece in enumerate(pieces):
        code = tag_language(piece)
        if code:
            usual_codes[piece_id] = code

    tag_counts = Counter(usual_codes.values())
    tag_ids: dict[str, int] = {}
    for piece_id, code in usual_codes.items():
        if tag_counts[code] > 1:
            code = _written_code(pieces[piece_id])
        tag_ids[code] = piece_id
    return tag_ids


def tag_for(code: str, like: str = ">>xx<<") -> str:
    """Return a language's tag, in the style of another tag: `de` like `__fr__` gives `__de__`."""
    match = TAG.fullmatch(like)
    assert match
    assert match.lastgroup
    if match.lastgroup == "nllb":
        return _nllb_tag(code)
    start, end = match.span(match.lastgroup)
    return like[:start] + code + like[end:]


def _written_code(tag: str) -> str:
    """Return the code that a tag spells: `>>deu<<` gives `deu`."""
    match = TAG.match(tag)
    assert match
    assert match.lastgroup
    return language_code(match[match.lastgroup])


def _nllb_tag(code: str) -> str:
    try:
        three_letters = Language.get(base_language(code)).to_alpha3()
        script = Language.get(code).maximize().script
    except (LanguageTagError, LookupError):
        return f"{code}_Zyyy"  # ISO 15924's "undetermined".
    return f"{three_letters}_{script}"
