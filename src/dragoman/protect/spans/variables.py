"""Variables of format strings and templates, such as `%s`, `{user}` and `$HOME`."""

import re

import regex

from dragoman.protect.spans.kind import SpanKind

# The parts of a printf directive, such as %2$-10.3lf.
_INDEX = r"\d{1,2}\$"
_FLAGS = r"[-+\#0']{0,5}"
_SIZE = r"(?:\d{1,4}|\*(?:\d\$)?)? (?:\.(?:\*(?:\d\$)?|\d{0,4}))?"  # The width and the precision.
_LENGTH = "(?:hh|ll|I64|[hlLqjztT])?"  # Java's dates, as %tY, have the same form.
_PRINTF = rf"%(?:{_INDEX})? (?:\([\w.\- ]{{1,80}}+\))? {_FLAGS} {_SIZE} (?:<PRI\w{{1,20}}> | {_LENGTH}[a-zA-Z@])"

# A unit that may be joined to a directive, as in %dpx and %sMB.
_UNIT = """(?:p[xt]|[ds]p|r?em|[mnu]?s|min|secs?|hrs?|[kcm]?m|k?g|[hdwyx]|fps|dpi
    | [kKMGT]?(?:i?B|b|bps|Hz|bits?|bytes?))(?![a-z])"""
# Drupal's %label can't be told from printf's %la and "bel". It is kept whole, which breaks neither, unless what
# follows the directive is a unit, as in %dpx, or the sign is a percent, as in "5 %ig".
_PERCENT_NAME = rf"""%(?!{_LENGTH}[diufsA-Z]{_UNIT} | (?:hh|ll)[a-z](?![a-z])
    | d(?:st|nd|rd|th)\b | t?ig(?:e[mnrs]?)?\b)
    (?:[a-zA-Z][a-z](?:[a-z]|_[a-z])|i[dp])[a-zA-Z0-9_]*+(?:-[a-z][a-z0-9_]*+)*+(?:%(?![\w%]))?"""

# The alternatives that have no comment of their own, in order:
#   %%, %APPDATA%, %label                 an escaped percent sign, a variable of Windows, or a name
#   %5.2{name}                            a name in braces after a size
#   {n, plural, one {a key} other {#}}    a plural or a choice of ICU
#   {{ user }}, {% if %}, ${HOME}         the syntax of templates
#   {}, {0:>8.2f}, %{count}, { $name }    a field in braces, with any format
#   $HOME, $(HOME)                        a variable of the shell or of make
_PATTERN = rf"""
    %% | %[A-Z_]{{3,40}}+% | (?<![\p{{Latin}}\d]){_PERCENT_NAME}
  | %(?:{_INDEX})?\#@[\w.-]{{1,80}}+@                                                   # Apple's plurals
  | %L\d{{1,2}}(?!\d) | %\d{{1,2}}(?=p[xt]\b|ms\b|[kKMGT]i?B\b)                         # Qt
  | %{_FLAGS}{_SIZE}<(?!PRI)\w{{1,80}}+>(?:{_FLAGS}{_SIZE}[a-zA-Z])?                    # Ruby
  | %{_FLAGS}\d{{1,4}}(?:\.\d{{1,4}})?\{{\w{{1,80}}+\}}
  | (?<!\d\ ?){_PRINTF} | {_PRINTF}(?!\p{{Latin}})                                      # After a number: "5 %ig"
  | (?:%{_INDEX}\ ? | (?<!\d\ ?)%)[-+\#0,(]{{0,5}}{_SIZE}[dfeEgGxX](?<!\$\ \w(?=\w))    # Java's other flags
  | %<[-+\#0,(]{{0,5}}{_SIZE}[tT]?[a-zA-Z](?![\w%=-])
  | \{{\w{{1,80}}+,\ ?(?:plural|select|selectordinal),
    (?:[^{{}}]|\{{(?:[^{{}}]|\{{[^{{}}]{{0,200}}+\}}){{0,400}}+\}}){{1,400}}+\}}
  | \$?\{{\{{\{{?[^{{}}\n]{{1,200}}+\}}\}}\}}? | \{{%[^{{}}\n]{{2,200}}+(?<=%)\}} | [$\#]\{{[^{{}}\n]{{1,200}}+\}}
  | [%\#]?\{{\ ?+[^{{}}\s:,]{{0,80}}+\ ?+(?:[:,](?:[^{{}}\n]|\{{\w{{0,40}}+\}}){{0,80}}+)?\}}
  | \{{\{{(?!\w{{1,80}}+\}}) | \}}\}}                                                   # .NET's escaped braces
  | (?<![a-zA-Z])\$(?:[a-zA-Z_][a-zA-Z0-9_]*+|\([a-zA-Z_]\w{{0,80}}+\))
  | (?<![`*])\\\((?=[a-zA-Z_$])(?:[^()\\\n]|\([^()\n]{{0,80}}+\)){{1,200}}+\)          # Swift, but not reST
  | \[X\d{{1,6}}+X\]                                                                    # Weblate
"""
VARIABLES = SpanKind("variable", _PATTERN, {"%{$": "", "}": "}", r"\\": r"\(", r"\[": "X"})

_VARIABLE = regex.compile(_PATTERN, regex.VERBOSE)
_PERCENT_NAME_ALONE = regex.compile(_PERCENT_NAME, regex.VERBOSE)
_UNNUMBERED_START = re.compile(
    r"%(?!"  # A percent sign, unless it begins one of these:
    r"%"  # %%
    r"|\d+\$"  # %1$s
    r"|\(\w[\w.\- ]*\)"  # %(name)s
    r"|[A-Z_]{3,}%"  # %PATH%
    r"|L?\d+$"  # %1 and %L1
    r"|[-+#\d.]*(?:\{|<(?!PRI)\w+>)"  # %{name} and %<name>s
    r")"
    r"|\{[!:}]"  # Or a field with no name, as {}, {!r} and {:.2f} are.
)
_URL_ESCAPE = re.compile("%[0-9A-F]{2}")
_BRANCHING_KIND = re.compile(r",\s*(?:plural|select|selectordinal)\s*,")


def is_unnumbered(variable: str) -> bool:
    """Tell whether a variable takes the next argument, as `%s` does, so that a program breaks if it is reordered."""
    return bool(_UNNUMBERED_START.match(variable)) and not is_percent_name(variable)


def is_percent_name(variable: str) -> bool:
    """Tell whether a variable is a name such as `%date`. In a format string, that is `%d` and the start of a word."""
    return bool(_PERCENT_NAME_ALONE.fullmatch(variable))


def keeps_order(variable: str, in_format_string: bool) -> bool:
    """Tell whether a variable must keep its order among other such variables, as a program fills them in turn."""
    return is_unnumbered(variable) or variable in ("{{", "}}") or (in_format_string and is_percent_name(variable))


def holds_unnumbered(span: str) -> bool:
    """Tell whether a tag or an address holds an unnumbered variable, as `<a href="%s">` does. `%20b` isn't one."""
    if "%" not in span and "{" not in span:
        return False
    variables = _VARIABLE.finditer(_URL_ESCAPE.sub("", span))
    return any(is_unnumbered(variable[0]) for variable in variables)


def has_branches(span: str) -> bool:
    """Tell whether a span holds one of ICU's plurals or choices, whose branches are text."""
    return "{" in span and bool(_BRANCHING_KIND.search(span))
