"""Names after a sign, such as Drupal's `@author`, `:url` and `!name`, and Android's `@string/title`."""

from dragoman.protect.spans.kind import SpanKind

_TAIL = r"[a-zA-Z0-9_]*+(?:-[a-z][a-z0-9_]*+)*+"  # A name after its first character.
# The first line has @author, @android:string/ok and @ada.example.org, and the second :url, :smile: and !name.
# A colon or an exclamation mark must begin its word, or it is punctuation with the space left out.
_PATTERN = rf"""
    (?<![\p{{Latin}}\d@])@[a-zA-Z_]{_TAIL}(?:(?::[a-z]++)?/[a-z][a-zA-Z0-9_]*+)?(?:(?:\.[a-zA-Z0-9-]++)++(?<=\.[a-z]+))?
  | (?=[:!][a-z]{{2}})(?<=(?:^|[\s(\[=]|<\w{{1,20}}>)["'“‘„«]?)(?::[a-z]{_TAIL}(?::(?![\w`]))?|![a-z]{_TAIL})
"""
# They are literals, as a model that writes " :le" has slipped in its spacing, and hasn't made up a variable.
NAMES = SpanKind("literal", _PATTERN, {"@": "", ":!": "[a-z]"})
