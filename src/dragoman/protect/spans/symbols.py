"""Emoji, control characters, comments and footnote marks, which the model doesn't see at all."""

from dragoman.protect.spans.kind import SpanKind

# The alternatives, in order:
#   →, ♪, ✓                 a run of flags, keycaps, emoji, arrows, shapes, notes and ticks
#   \n, <!-- note -->       an escaped space, a comment, a terminal's escape sequence, or a control character
#   Berlin<sup>1</sup>      a footnote or an exponent
#   ^[, ](inflect: true)    the two ends of a phrase that Apple's software inflects
_PATTERN = r"""
    (?:\p{Regional_Indicator} | [\#*0-9]\ufe0f?\u20e3 | \p{Emoji_Modifier}
      | [\p{Extended_Pictographic}\u2190-\u21ff\u2500-\u27bf][\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++
  | \\[nrt](?![a-z]) | <!--(?:(?!<!--(?!>)|-->).){0,1000}+--> | \x1b\[[\d;]{0,20}[a-zA-Z] | [\x01-\x08\x0e-\x1b\x7f]
  | (?<=[\p{Latin}\p{Cyrillic}\p{Greek}\d])<(?P<raised>\w{1,20})>[\d\[\]*†+−-]{1,8}</(?P=raised)>
  | \^\[(?=[^\[\]]{1,200}+\]\(inflect:) | \]\(inflect:[^()]{1,200}+\)  # Apple's grammar agreement
"""
_CLUES = r"<\\\x01-\x08\x0e-\x1b\x7f\xa9\xae\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001ffff"
SYMBOLS = SpanKind("symbol", _PATTERN, {_CLUES: "", r"\]": r"\(inflect:"})
