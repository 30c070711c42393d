"""Web addresses, mail addresses and paths of files."""

from dragoman.protect.spans.kind import SpanKind

# Chinese, Japanese and Korean words follow an address with no space. They belong to it only after a delimiter.
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
# One step along an address: an ordinary character, such a word, or something in balanced brackets.
_IN_ADDRESS = rf"""(?:[^\s<>"`()\[\]“”‘’«»„\u3000-\u303f\uff00-\uff65\p{{Extended_Pictographic}}{_CJK}]
    | (?<=[/=_\#-])[{_CJK}]++ | \([^\s()<>]{{0,100}}\) | \[[^\s\[\]<>]{{0,100}}\])"""
_FOLDER = r"(?:[\w.()-]{1,80}+(?:\ [\w.()-]{1,80}+){0,3}\\)"  # Such as Program Files.
# The alternatives, in order. None ends with the sentence's own punctuation.
#   https://example.org, www.example.kr, C:\Users    an address with a prefix that shows it to be one
#   ada@example.co.uk                                a mail address
#   example.org/about                                a bare domain with a common ending
#   /etc/ssh/config, ~/src/app                       a Unix path of at least two parts
_PATTERN = rf"""
    (?<![a-zA-Z0-9])(?:[a-zA-Z][a-zA-Z0-9+]{{1,15}}://|www\.|mailto:|[A-Z]:\\{_FOLDER}{{0,40}})
    {_IN_ADDRESS}{{1,4000}}(?<![.,;:!?'*])
  | (?<![a-zA-Z0-9_.+-])[a-zA-Z0-9_.+-]++@[a-zA-Z0-9-]++(?:\.[a-zA-Z0-9-]+)++
  | (?<![a-zA-Z0-9.-])(?:[a-zA-Z0-9-]{{1,63}}\.){{1,8}}(?:com|org|net|edu|gov|io)(?![a-zA-Z0-9])
    (?:/{_IN_ADDRESS}{{0,4000}}(?<![.,;:!?'*]))?
  | (?<![\w/.~<])(?:~|\.\.?)?(?:/[a-zA-Z0-9_.-]+){{2,}}/?(?<!\.)
"""
_CLUES = {r"@/\\": "", ".": r"(?<=www\.)|com|org|net|edu|gov|io", ":": "(?<=mailto:)"}
ADDRESSES = SpanKind("literal", _PATTERN, _CLUES)
