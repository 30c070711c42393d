"""Turn the markup that a regular expression finds in a text into inline codes."""

import re
from collections.abc import Callable

from dragoman.documents.codes import Code, Fragment, Payload


def insert_codes(
    fragment: Fragment[Payload], pattern: re.Pattern[str], code_for: Callable[[re.Match[str]], Code[Payload]]
) -> Fragment[Payload]:
    """Return a fragment with a code in place of each match in its text.

    Every new code has a string on either side, which may be empty.
    """
    parts: Fragment[Payload] = []
    for part in fragment:
        if isinstance(part, Code):
            parts.append(part)
            continue
        position = 0
        for match in pattern.finditer(part):
            parts.append(part[position : match.start()])
            parts.append(code_for(match))
            position = match.end()
        parts.append(part[position:])
    return parts
