"""Tell which variables of a sentence stand for counts, as in "%d files", and which don't, as in "line %d".

The evidence is a variable's format and name, and the words around it. The lists of words are English. In another
language, a variable that takes only numbers is a count if any word follows it.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from dragoman.protect.markers import MARKER
from dragoman.protect.masking import ANY_PLACEHOLDER, PLACEHOLDERS, MaskedSpan
from dragoman.protect.spans import find_spans

Wording = Literal["one", "other", ""]
"""The plural category that the words after a count show. It is empty if they show none, as in "%d selected"."""

CONTEXT = 80  # How many characters on each side of a variable are read.
PHRASE_WORDS = 4  # The most words from a count to its noun, as in "%d dead item identifiers".

# Patterns for a variable.
_NUMBER_FORMAT = re.compile(
    r"""
    % (?:\d+\$|\([^()]*\)|<\w+>)? [-+\#0',\ ]* [\d*]* (?:\.[\d*]*)?    # printf's %d, %1$'lu and %(n).1f
      (?: (?:hh|ll|I64|[hlLqjzt])?[diufg] | <PRI[diu]\w+> )
    | %L?n                                                              # Qt's count
    | \{+ [^{},|]* [,|] \s* number \b [^{}]* \}+                        # {n, number} and {{ n | number }}
    | \{ [^{}:]* : [<>\d,._]* (?:[dfn,] | [DFN]\d?) \}                  # {:d}, {n:,} and {0:N0}
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"(?:%\(|%<|[%$#]?\{+|\\\(|\$|%(?=[a-z]{4}|arg\b))[-\s$]*(?P<name>#(?=\})|[^\W\d][\w.]*)")
_BETWEEN_NUMBERS = re.compile(r"[-–/.,]")  # As in "%d/%d files".

# Patterns for a variable's name, once that is in lower case and has spaces between its words.
_WORD_OF_NAME = re.compile(r"#|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_COUNT_NAME = re.compile(r"(?:.* )?(?:count|counter|cnt|total|quantity|qty)|#|n|num|(?:n|nb|num|number of) .*")
_NO_NAME = re.compile(r"|interpolation|ph|arg|value|number|amount|x")  # These say nothing of what it holds.

# Patterns for the text around a variable.
_WORD_BEFORE = re.compile(r"(?P<word>[^\W\d_]+) $")
_WORDS_AFTER = re.compile(
    r"(?: [^\W\d_]+(?:-[^\W\d_]+)*(?:\(e?s\))?)+|[^\W\x00-\u024f]+"
)  # Or a script with no spaces.
_NEXT_VARIABLE = re.compile(f" (?:of|out of|instead of|to|or|and) [{PLACEHOLDERS}]")
_LATIN_LETTER = re.compile("[a-zA-Z]")

# Patterns for one word.
_FUNCTION_WORD = re.compile(
    "is|are|was|were|has|have|had|do|does|did|can|cannot|could|must|may|will|would|should|not|an?|the|this|its|that"
    "|of|in|at|on|to|for|from|with|without|by|as|into|via|per|after|before|while|when|because|if|and|or|but|instead"
    "|out|too|now|already|still|here|ago|exceeds|exists|differs?|needs|requires|contains|uses|remains?"
)
_LABEL = re.compile(
    "line|column|row|page|block|offset|position|index|item|entry|record|field|argument|parameter|attribute|number|step"
    "|code|error|status|signal|version|type|level|size|port|process|job|thread|transaction|key|slot|section|[a-z]?id"
)
_QUANTIFIER = re.compile("than|least|most|only|all|every|last|next|first|within|over|about|another|maximum|minimum")
_COUNTED_NOUN = re.compile(
    "(?:(?:milli|micro)?second|minute|hour|day|week|month|year|time|(?:kilo|mega|giga)?byte|bit|character|digit|pixel"
    "|item|result|error|warning|message|comment|line|row|page|word|point|vote|view|attempt|member|follower)s|people"
)
_AFTER_COUNTS = re.compile("new|more|other|unread")  # These adjectives follow a count, and never a name.
_PLURAL = re.compile(r"[\w-]*(?:\w[^\Wsu]s|\(e?s\))|people|children|men|women|feet")
_PARTICIPLE = re.compile(r"\w{2,}ed|sent|done|found|read|left|ready|remaining")
_UNINFLECTED = re.compile(rf"{_PARTICIPLE.pattern}|{_AFTER_COUNTS.pattern}|\w{{1,2}}|\wib|\w{{3,}}able|total|free")


class Field(NamedTuple):
    """A field is a variable that a document has replaced with a marker."""

    marker: str  # Such as {m0}.
    text: str  # As its author typed it, such as %d.
    label: str = ""  # What the file calls it, as the id of Android's `xliff:g` does.


class Variable(NamedTuple):
    """A variable of a sentence, with all that tells whether it is a count."""

    text: str  # As its author typed it.
    name: str  # It is empty for one such as %s.
    is_number: bool  # Its format takes only numbers.
    word_before: str  # In lower case.
    phrase: list[str]  # The words that follow it, in lower case, up to the first such as "in" or "was".
    wording: Wording
    is_listed_with_next: bool  # As the first is in "%d of %d files".

    @property
    def precedes_noun(self) -> bool:
        """Tell whether the words after it may name what it counts."""
        return bool(self.phrase) and not _PARTICIPLE.fullmatch(self.phrase[0])


def read_variables(
    sentence: str, spans: Sequence[MaskedSpan], fields: Mapping[str, Field], is_english: bool
) -> dict[int, Variable]:
    """Describe each variable of a masked sentence that stands as a word of its own, by its index among the spans.

    `fields` has the fields of the sentence's text by their markers.
    """
    variables = {}
    for index, placeholder in enumerate(ANY_PLACEHOLDER.finditer(sentence)):
        text, label = _as_typed(spans[index].text, fields)
        parts = _variables_in(text)
        before = sentence[max(0, placeholder.start() - CONTEXT) : placeholder.start()]
        if not parts or _LATIN_LETTER.match(before[-1:]):
            continue
        after = sentence[placeholder.end() : placeholder.end() + CONTEXT].lower()
        phrase = _phrase_of(after, is_english)
        variables[index] = Variable(
            text=text,
            name=label or _group_of(_NAME.match(parts[-1]), "name"),
            is_number=all(map(_NUMBER_FORMAT.fullmatch, parts)),
            word_before=_group_of(_WORD_BEFORE.search(before), "word").lower(),
            phrase=phrase,
            wording=_wording_of(phrase) if is_english else "",
            is_listed_with_next=bool(_NEXT_VARIABLE.match(after)),
        )
    return variables


def find_counts(variables: dict[int, Variable]) -> list[int]:
    """Return the indices of the counts among a sentence's variables."""
    return [index for index in variables if _is_count(variables[index]) or _shares_noun(index, variables)]


def _is_count(variable: Variable) -> bool:
    name = " ".join(_WORD_OF_NAME.findall(variable.name)).lower()
    if _LABEL.fullmatch(variable.word_before) and not any(map(_COUNTED_NOUN.fullmatch, variable.phrase[:2])):
        return name in ("#", "count")
    if _COUNT_NAME.fullmatch(name):
        return True
    if variable.is_number:
        # "%d skipped" has a count, and "child %d died" doesn't.
        may_follow_noun = variable.word_before and not _FUNCTION_WORD.fullmatch(variable.word_before)
        return variable.precedes_noun or (bool(variable.phrase) and not may_follow_noun)

    # Any text can fill it, and what looks like a plural may be a verb, as in "%s opens".
    if variable.wording != "other":
        return False
    if name in variable.phrase or _QUANTIFIER.fullmatch(variable.word_before):
        return True
    first_word = variable.phrase[0]
    return bool(
        _AFTER_COUNTS.fullmatch(first_word) or (_NO_NAME.fullmatch(name) and _COUNTED_NOUN.fullmatch(first_word))
    )


def _shares_noun(index: int, variables: dict[int, Variable]) -> bool:
    """Tell whether a variable counts the same things as the next, as the first does in "%d of %d files"."""
    variable = variables[index]
    following = variables.get(index + 1)
    if not following or not variable.is_listed_with_next or _LABEL.fullmatch(variable.word_before):
        return False
    return variable.is_number == following.is_number and bool(following.phrase) and _is_count(following)


def _as_typed(span: str, fields: Mapping[str, Field]) -> tuple[str, str]:
    """Return a span with its markers written as the variables that they stand for, and any label of those."""
    label = ""
    for marker in MARKER.findall(span):
        if marker in fields:
            span = span.replace(marker, fields[marker].text)
            label = fields[marker].label
    return span, label


def _variables_in(span: str) -> list[str]:
    """Return the variables that a span consists of, or none if it holds anything else, as "%d%%" and "%s:%d" do."""
    variables = []
    position = 0
    for start, end, role in find_spans(span):
        is_joined = start == 0 or _BETWEEN_NUMBERS.fullmatch(span, position, start)
        if role != "variable" or not is_joined or span[start:end] == "%%":
            return []
        variables.append(span[start:end])
        position = end
    return variables if position == len(span) else []


def _phrase_of(after: str, is_english: bool) -> list[str]:
    words = _group_of(_WORDS_AFTER.match(after), 0).split()[:PHRASE_WORDS]
    if not is_english:
        return words
    return list(takewhile(lambda word: not _FUNCTION_WORD.fullmatch(word), words))


def _wording_of(phrase: list[str]) -> Wording:
    if any(map(_PLURAL.fullmatch, phrase)):
        return "other"
    if all(map(_UNINFLECTED.fullmatch, phrase)):
        return ""
    return "one"


def _group_of(match: re.Match[str] | None, group: str | int) -> str:
    return match[group] if match else ""
