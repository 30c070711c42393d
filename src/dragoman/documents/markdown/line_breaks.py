"""Tell whether a line end within a paragraph only wraps a sentence, or keeps two lines apart."""

from collections.abc import Sequence

from markdown_it.token import Token

_BOLD_TEXT = ["strong_open", "text", "strong_close"]
_MAX_LABEL_TOKENS = 5  # Bold text is three tokens, and markdown-it may put an empty one on either side.


def divides_lines(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether the lines on either side of a soft break are meant to stand apart."""
    previous = tokens[index - 1]
    following = tokens[min(index + 1, len(tokens) - 1)]
    # An extension token, such as an alert's `[!NOTE]`, has its code's role in `info`, and so has a mask.
    if "divider" in (previous.info, following.info):
        return True
    if _is_tag_between_sentences(tokens, index - 1) or _is_tag_between_sentences(tokens, index + 1):
        return True
    return _follows_bold_title(tokens, index) or _precedes_bold_label(tokens, index)


def _is_tag_between_sentences(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether a token is a masked tag that has a line to itself, and isn't a word of a wrapped sentence."""
    if not 0 <= index < len(tokens) or tokens[index].type != "mask":
        return False
    before = tokens[max(0, index - 2) : index]
    after = tokens[index + 1 : index + 3]
    if (before and before[-1].type != "softbreak") or (after and after[0].type != "softbreak"):
        return False
    if tokens[index].info not in ("word", "program"):
        return True
    follows_sentence = not before or before[0].type != "text" or before[0].content.endswith((".", ":", "!", "?"))
    precedes_sentence = not after or after[-1].type != "text" or not after[-1].content[:1].islower()
    return follows_sentence and precedes_sentence


def _follows_bold_title(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether a line end closes a first line that is all bold."""
    if index > _MAX_LABEL_TOKENS:
        return False
    return [token.type for token in _without_empty(tokens[:index])] == _BOLD_TEXT


def _precedes_bold_label(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether the line after a line end begins as `**Owner:**` or `**Owner**:` does."""
    line = _without_empty(tokens[index + 1 : index + 1 + _MAX_LABEL_TOKENS])
    if [token.type for token in line[: len(_BOLD_TEXT)]] != _BOLD_TEXT:
        return False
    _, label, _, *rest = line
    if label.content.endswith(":"):
        return True
    return bool(rest) and rest[0].content.startswith(":")


def _without_empty(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if token.content or token.markup]
