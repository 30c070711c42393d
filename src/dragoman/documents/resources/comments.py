"""Tell whose each comment in a file of strings is: a value's, which goes with it, or a section's or the file's."""

import re

from dragoman.documents.resources.tree import Node

_COMMENT = re.compile(r"(?://|#)(?P<line>[^\r\n]*+)|/\*(?P<block>.*?)\*/|<!--(?P<xml>.*?)-->", re.DOTALL)
_COMMENTS_ON_ONE_LINE = re.compile(rf"(?:[ \t]*+(?>{_COMMENT.pattern}))++", re.DOTALL)
_ONLY_COMMENTS = re.compile(rf"(?:\s++|(?><\?xml.*?\?>)|(?!#)(?>{_COMMENT.pattern}))*+", re.DOTALL)
_LINE_END = re.compile(r"[ \t]*+\r?\n")
_BLANK_LINE = re.compile(r"[ \t]*+\r?\n[ \t]*+\r?\n")


def assign_comments(parent: Node) -> None:
    """Move the comments that a parser left in the `before` of a node's children to their `after` and `heading`."""
    children = parent.children
    if not children:
        return
    for index, child in enumerate(children):
        if index and child.before.strip():
            children[index - 1].after, child.before = _split_off_line_comments(child.before)
    children[-1].after, parent.closing = _split_off_line_comments(parent.closing, ends_file=not parent.tail)
    assign_headings(parent)


def assign_headings(parent: Node) -> None:
    """Move the comments in the `before` of a node's children that aren't their own to their `heading`."""
    for index, child in enumerate(parent.children or ()):
        if not child.before.strip():
            continue
        length = _heading_length(parent, index)
        child.heading = child.before[:length]
        child.before = child.before[length:]


def find_comments(text: str) -> list[str]:
    """Return the comments, as they are written, in a text that holds no keys or values."""
    return [match.group() for match in _COMMENT.finditer(text)]


def comments_of(node: Node, only_within: bool = False) -> list[str]:
    """Return the comments that would go with a node, except for its children's own."""
    texts = [child.heading for child in node.children or ()] + [node.closing, node.tail]
    if not only_within:
        texts = [node.before, *texts, node.after]
    return find_comments("\n".join(texts))


def comment_text(comment: str) -> str:
    """Return what a comment says, without its marks."""
    return _COMMENT.sub(r"\g<line>\g<block>\g<xml>", comment).strip()


def has_only_comments(text: str) -> bool:
    """Tell whether a file has nothing but comments, white space and XML's declaration."""
    return bool(_ONLY_COMMENTS.fullmatch(text))


def indentation(node: Node) -> str:
    """Return the white space directly before a node's head."""
    return node.before.removeprefix(node.before.rstrip())


def _split_off_line_comments(text: str, ends_file: bool = False) -> tuple[str, str]:
    """Split a text after the comments that end its first line. Those that something follows there aren't split off."""
    match = _COMMENTS_ON_ONE_LINE.match(text)
    if not match:
        return "", text
    rest = text[match.end() :]
    if _LINE_END.match(rest) or (ends_file and not rest):
        return match.group(), rest
    return "", text


def _heading_length(parent: Node, index: int) -> int:
    """Return how much of the text before a child isn't its own. Its own comments are those directly above it."""
    assert parent.children
    text = parent.children[index].before
    length = 0
    if index == 0 and parent.head:  # A comment on the line of an opening bracket is the parent's.
        length = len(_split_off_line_comments(text)[0])
    end = 0
    for comment in _COMMENT.finditer(text):
        end = comment.end()
        if _BLANK_LINE.match(text, end):
            length = max(length, end)

    begins_paragraph = index == 0 or _BLANK_LINE.match(text, length)
    if begins_paragraph and _LINE_END.match(text, end) and _is_about_more(parent, index, text[length:end]):
        return max(length, end)
    return length


def _is_about_more(parent: Node, index: int, comments: str) -> bool:
    """Tell whether the comments that begin a child's paragraph are a section's title or the file's header."""
    assert parent.children
    before_next = None
    if index + 1 < len(parent.children):
        before_next = parent.children[index + 1].before
    next_has_comment = bool(before_next and before_next.strip())

    is_top_of_file = index == 0 and not parent.head and parent.children[0].before.startswith(comments)
    if is_top_of_file:
        return not next_has_comment or "\n" in comments.strip()
    return before_next is not None and not next_has_comment and not _BLANK_LINE.match(before_next)
