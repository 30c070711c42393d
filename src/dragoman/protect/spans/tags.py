"""Tags of HTML and XML."""

from dragoman.protect.spans.kind import SpanKind

# The first line is the name, which may be a number, as in i18next's <0>. The second is the attributes and the end.
_PATTERN = r"""
    </?(?:[a-zA-Z][\w:.-]{0,80}|\d{1,3})
    (?:\s++[\w:.@-]++(?:\s*+=\s*+(?:"[^"]{0,4000}+"|'[^']{0,4000}+'|[^\s"'<>]{1,4000}+))?){0,100}+\s*+/?>
"""
TAGS = SpanKind("tag", _PATTERN, {"<": ""})
