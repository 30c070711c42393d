"""Rules of markdown-it for links, images and their definitions, whose tokens keep how they were typed."""

import re
from collections.abc import Callable
from functools import partial

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from dragoman.documents.markdown.dialect import Dialect

_LINK_BEFORE_NOTE = re.compile(r"\[[^\[\]]{1,999}\](?=\[\^)")
_FULL_REFERENCE = re.compile(
    r"\[(?!\^)(?P<text>[^\[\]]{1,999})\](?P<space>\s?)\[(?!\^)(?P<label>[^\[\]]{0,999})\](?!\(|\[(?!\^))"
)
_SHORTCUT = re.compile(r"(?<![\w!\]])\[(?![\^!])(?=[^\[\]]{0,999}?[^\W\d_])[^\[\]\n]{1,999}\](?![(\[])")

# A rule of markdown-it tells whether it matches, and moves past its match. If it is `silent`, it makes no tokens.
_InlineRule = Callable[[StateInline, bool], bool]


def add_link_rules(parser: MarkdownIt, dialect: Dialect) -> None:
    parser.options["store_labels"] = True  # A reference link's token has its label in `meta`.
    parser.options["inline_definitions"] = True  # A link definition has a token.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # Addresses are only copied.
    ended_blocks = []
    if dialect.has_older_parser:
        ended_blocks.append("paragraph")
    parser.block.ruler.at("reference", _reference_rule, {"alt": ended_blocks})

    link_rule: _InlineRule = rules_inline.link
    if dialect.site:
        link_rule = partial(_site_link_rule, dialect)
    parser.inline.ruler.at("link", _recording_source(link_rule, prefix=""))
    if dialect.has_includes:
        parser.inline.ruler.after("link", "undefined_shortcut", _undefined_shortcut_rule)
    parser.inline.ruler.at("image", _recording_source(rules_inline.image, prefix="!"))


def _recording_source(rule: _InlineRule, prefix: str) -> _InlineRule:
    """Make the rule for links or images record its source text, which tokens otherwise have only in a normal form.

    `prefix` is what precedes the opening bracket. In the last token's `meta`, "whole" is all of the text, and "tail"
    is the text from the closing bracket on.
    """

    def recording_rule(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if not rule(state, silent):
            return False
        if not silent:
            opening_bracket = start + len(prefix)
            closing_bracket = state.md.helpers.parseLinkLabel(state, opening_bracket, False)
            tail = state.src[closing_bracket : state.pos]
            if tail in ("]", "][]"):  # The link is known by its own text, which translation will change.
                state.tokens[-1].meta["short_tail"] = tail
                tail = f"][{state.src[opening_bracket + 1 : closing_bracket]}]"
            state.tokens[-1].meta["tail"] = tail
            state.tokens[-1].meta["whole"] = state.src[start : state.pos]
        return True

    return recording_rule


def _site_link_rule(dialect: Dialect, state: StateInline, silent: bool) -> bool:
    return (
        rules_inline.link(state, silent)
        or _link_before_note_rule(state, silent)
        or _undefined_reference_rule(dialect, state, silent)
    )


def _link_before_note_rule(state: StateInline, silent: bool) -> bool:
    """Match the link in `[text][^1]`, where CommonMark would take the footnote's mark for its label."""
    link = _LINK_BEFORE_NOTE.match(state.src, state.pos, state.posMax)
    if not link:
        return False
    outer_end = state.posMax
    state.posMax = link.end()
    is_link = rules_inline.link(state, silent)
    state.posMax = outer_end
    return is_link


def _undefined_reference_rule(dialect: Dialect, state: StateInline, silent: bool) -> bool:
    """Match `[text][label]` with no definition. On a site, an included file or a plugin may define it."""
    link = _FULL_REFERENCE.match(state.src, state.pos, state.posMax)
    if not link or (link["space"] and not dialect.has_older_parser):
        return False
    if not silent:
        opening = state.push("link_open", "a", 1)
        opening.attrs = {"href": ""}
        opening.meta["label"] = normalizeReference(link["label"] or link["text"])
        outer_end = state.posMax
        state.pos, state.posMax = link.span("text")
        state.md.inline.tokenize(state)
        state.posMax = outer_end
        state.push("link_close", "a", -1)
    state.pos = link.end()
    return True


def _undefined_shortcut_rule(state: StateInline, silent: bool) -> bool:
    """Match `[label]` with no definition. It may be a link or mere brackets, and only as it is does it stay either."""
    shortcut = _SHORTCUT.match(state.src, state.pos, state.posMax)
    if not shortcut or silent or state.linkLevel:  # Within a link's text, it would be taken for a nested link.
        return False
    token = state.push("extension", "", 0)
    token.content = shortcut.group()
    token.info = "word"
    token.meta["is_prose"] = True
    state.pos = shortcut.end()
    return True


def _reference_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match a link definition, but not a one-word footnote such as `[^1]: Ibid.`, which looks like a definition."""
    text_start = state.bMarks[line] + state.tShift[line]
    if state.src.startswith("[^", text_start):
        return False
    return rules_block.reference(state, line, end_line, silent)
