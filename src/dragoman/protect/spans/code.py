"""Code in running text, such as `--force`, `open()`, `snake_case` and anything in backticks."""

from dragoman.protect.spans.kind import SpanKind

# The alternatives, in order:
#   <code>a + b</code>      an element whose content is code
#   `a + b`, :func:`open`   backticks, with any role of reST before them and its underscores after them
#   --dry-run               an option
#   os.stat()               a call
#   max_length, MAX_LENGTH  a name with underscores
#   &amp;, &#38;            an entity
#   %1, %>, \u00e9          a numbered argument, or an escape
#   H<sub>2</sub>O          an index within a formula
_PATTERN = r"""
    <(?P<element>code|kbd|samp|var|tt|xliff:g)\b[^<>]{0,400}+>(?:(?!</?(?P=element)\b).){0,1000}+</(?P=element)>
  | (?::[a-z][\w:.+-]{1,41}+(?<=:))?(?<!`)(?P<ticks>`{1,3}+)(?![`\s])
    (?:(?!(?<!`)(?P=ticks)(?!`)).){1,400}+(?<!\s)(?P=ticks)(?![%a-zA-Z0-9])_{0,2}
  | (?<![\w-])--[a-z][a-z0-9-]*[a-z0-9]
  | (?<![\p{Latin}\d_.])[A-Za-z_][A-Za-z0-9_.]*+\(\)
  | (?<![\p{Latin}\d_])(?:[a-z][a-z0-9]*+(?:_[a-z0-9]+)++|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]+)++)(?![a-zA-Z])
  | &(?:[a-zA-Z][a-zA-Z0-9]{1,30}|\#\d{1,7}|\#x[0-9a-fA-F]{1,6});
  | %\d{1,2}(?!\d) | %[<>] | \\[uU][0-9a-fA-F]{4}
  | (?<=[a-zA-Z])<(?P<index>\w{1,20})>\d{1,3}</(?P=index)>(?=[A-Z])  # H<sub>2</sub>O
"""
CODE = SpanKind("literal", _PATTERN, {r"<`_&%\\": "", r"\-": "-", "(": r"\)"})
