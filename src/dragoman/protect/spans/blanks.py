"""Blanks to fill in, as in "I, ______, agree". Other runs of marks end a sentence: see `text.rules`."""

from dragoman.protect.spans.kind import SpanKind
from dragoman.text.rules import MARKS, RULE

# A rule is a run of one mark, such as ______.
# A blank is a rule that touches no word before it and follows no colon, and after which the sentence goes on: with
# punctuation or a small letter, or with a capital if the rule is of underscores and follows a word in lower case.
_PATTERN = rf"""
    (?=[{MARKS}])(?<![\w{MARKS}]|[:：{MARKS}]\ )(?>{RULE})
    (?: (?=[,;.?!](?!\.)|\ ?[\p{{Ll}}\p{{Lo}}]) | (?=\ \p{{Lu}})(?<=\b\p{{Ll}}{{1,40}}\ _{{3,200}}) )
"""
BLANKS = SpanKind("literal", _PATTERN, {MARKS: f" ?[{MARKS}]"})
