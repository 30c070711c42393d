"""Leave out of a text or an address what programs respell when they save a file without an edit."""

import re
from urllib.parse import unquote

# These are soft hyphens, characters without width, and those that only a symbol font gives a meaning.
_UNSTABLE_CHARACTERS = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff\ue000-\uf8ff]")
SYMBOL_FONT = re.compile(r"(Open)?Symbol|W(ing|eb)dings( \d)?")
_WEB_ADDRESS = re.compile("(https?|ftp|mailto|tel):")


def comparable_text(text: str, font: str) -> str:
    """Return the characters of a run that stay the same. A run in a symbol font has none."""
    if SYMBOL_FONT.fullmatch(font):
        return ""
    return _UNSTABLE_CHARACTERS.sub("", text)


def comparable_address(address: str) -> str:
    """Return an address without what word processors respell: escapes, capitals, a last slash and a file's folder."""
    target, _, anchor = unquote(address).lower().replace("\\", "/").partition("#")
    target = target.strip().rstrip("/")
    if not _WEB_ADDRESS.match(target):
        target = target.rpartition("/")[2]
    if not target and anchor.startswith("_"):  # Word makes such bookmarks itself, and renames them.
        return ""
    return f"{target}#{anchor.replace(' ', '_')}".removesuffix("#")
