"""Text that would be taken for one of our own placeholders, or for the characters that stand for them."""

from dragoman.protect.spans.kind import SpanKind

# A whole word with X1 to X9 in it, such as X11 or RX7; a bare X1 to X9; or a placeholder's own character.
_PATTERN = r"(?<![a-zA-Z0-9])(?=[a-zA-Z0-9]*?X[1-9])[a-zA-Z0-9]++ | X[1-9] | [\ufdd0-\ufdd9]"
LOOKALIKES = SpanKind("literal", _PATTERN, {"X": r"\d", r"\ufdd0-\ufdd9": ""})
