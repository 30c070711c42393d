"""What the translation of a sentence must hold, and how to mend one that doesn't."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from dragoman.text import korean
from dragoman.text.alignment import Alignment
from dragoman.text.glossary import Term, capitalized, occurrences
from dragoman.text.lines import tidy
from dragoman.text.masking import ANY_STAND_IN, Edit, Edited, Hidden
from dragoman.text.spans import find_spans
from dragoman.text.words import Range, has_letters

MIN_SHARE = 0.35  # A word gives way to a term if so much of it comes from the term. Else the term is added.


@dataclass
class Audit:
    missing: list[Term] = field(default_factory=list)
    present: list[Range] = field(default_factory=list)
    surplus: list[Range] = field(default_factory=list)  # Stand-ins, placeholders and tags that the model made up.

    @property
    def spans_wrong(self) -> int:
        return len(self.surplus) + sum(map(_is_stand_in, self.missing))

    @property
    def terms_missing(self) -> list[Term]:
        return [term for term in self.missing if not _is_stand_in(term)]


@dataclass(frozen=True)
class Demands:
    """A tidy sentence with numbered stand-ins, what they stand for, and the glossary's terms in it."""

    source: str
    hidden: list[Hidden]
    terms: list[Term]
    prefix: str = ""  # The user's own start of the translation, which nothing may change.
    protected: bool = True

    def is_plain(self, translation: str) -> bool:
        """Whether there is nothing to audit, as with most sentences."""
        return not (self.hidden or self.terms or (self.protected and find_spans(translation)))

    def audit(self, translation: str, alignment: Alignment | None = None) -> Audit:
        """Where something is wanted twice and found once, it takes the alignment to tell which is missing."""
        wanted: dict[str, list[Term]] = defaultdict(list)
        for term in [*(Term(*match.span(), match[0]) for match in ANY_STAND_IN.finditer(self.source)), *self.terms]:
            wanted[term.translation].append(term)
        audit, stand_ins = Audit(), defaultdict(list)
        for match in ANY_STAND_IN.finditer(translation):
            stand_ins[match[0]].append(Range(*match.span()))
        for text in sorted(wanted, key=len, reverse=True):
            places = stand_ins.pop(text, None) or [Range(*place) for place in occurrences(text, translation)]
            places = [place for place in places if not _touches(place, audit.present)]
            terms = wanted[text]
            for term, place in _paired(terms, places, alignment):
                terms.remove(term)
                places.remove(place)
                audit.present.append(place)
            audit.missing += terms
            audit.surplus += places if ANY_STAND_IN.match(text) else []
        audit.surplus += [place for places in stand_ins.values() for place in places]
        for start, end, kind in find_spans(translation) if self.protected else ():
            made_up = kind in ("placeholder", "tag") or any(translation[start:end] == each.text for each in self.hidden)
            if made_up and start >= len(self.prefix) and not _touches(Range(start, end), audit.present + audit.surplus):
                audit.surplus.append(Range(start, end))
        return audit

    def spans_in(self, translation: str) -> tuple[list[Hidden], bool]:
        """What each stand-in of a sound translation stands for, and whether some had to be put back in their turn."""
        waiting: dict[str, deque[Hidden]] = defaultdict(deque)
        for stand_in, span in zip(ANY_STAND_IN.findall(self.source), self.hidden, strict=True):
            waiting[stand_in].append(span)
        found = [waiting[match[0]].popleft()._replace(at=match.start()) for match in ANY_STAND_IN.finditer(translation)]
        in_turn = (span for span in self.hidden if span.in_turn)
        ordered = [next(in_turn)._replace(at=span.at) if span.in_turn else span for span in found]
        return ordered, [span.text for span in ordered] != [span.text for span in found]

    def mended(self, translation: str, alignment: Alignment) -> str:
        """With the surplus taken out, and what is missing put in place of the words that came from it."""
        audit, words = self.audit(translation, alignment), alignment.target
        taken = [*audit.present, *audit.surplus, Range(0, len(self.prefix))]
        free = [not _touches(word, taken) and translation[word.start].isalnum() for word in words]
        edits = [_removing(translation, place) for place in audit.surplus]
        added = []
        for term in sorted(audit.missing):
            run = alignment.counterpart(term.start, term.end, free)
            if run and alignment.shares_from(term.start, term.end)[run].max() >= MIN_SHARE:
                free[run.start : run.stop] = [False] * len(run)
                taken.append(place := Range(words[run[0]].start, words[run[-1]].end))
                edits.append(_replacing(translation, place, term.translation))
            else:
                added.append(term)
        for term in filter(_is_stand_in, audit.missing):  # A model that can't copy X1 may write its digit elsewhere.
            for index, share in enumerate(alignment.shares_from(term.start, term.end)):
                word = translation[slice(*words[index])]
                if free[index] and share >= MIN_SHARE / 2 and word.isdigit() and word not in self.source:
                    free[index] = False
                    taken.append(words[index])
                    edits.append(_removing(translation, words[index]))
        places = [word.start for word in words] + [len(translation)]
        cuts = [cut for cut, at in enumerate(places) if not _touches(Range(at, at), taken) and at >= len(self.prefix)]
        for term in added:
            at = places[alignment.cut(term.start, cuts or [len(words)])]
            space = " " * bool(re.match(r"[\w(\ufdd0-\ufdd9]", translation[at : at + 1]))
            edits.append(Edit(at, at, f" {term.translation}{space}"))
        return tidy(Edited(translation, sorted(edits, key=lambda edit: edit[:2])).text)


def _is_stand_in(term: Term) -> bool:
    return bool(ANY_STAND_IN.match(term.translation))


def _touches(place: Range, others: list[Range]) -> bool:
    return any(other.start < place.end and place.start < other.end for other in others)


def _paired(terms: list[Term], places: list[Range], alignment: Alignment | None) -> Iterator[tuple[Term, Range]]:
    """Each time, the best of the pairs that are left. The caller removes it from the lists."""

    def fit(pair: tuple[Term, Range]) -> float:
        if not alignment or len(terms) == len(places):
            return 0
        shares = alignment.shares_from(pair[0].start, pair[0].end)
        return float(shares[[_touches(word, [pair[1]]) for word in alignment.target]].max(initial=0))

    while terms and places:
        yield max(product(terms, places), key=fit)


def _removing(translation: str, place: Range) -> Edit:
    """With the space before it, if a full stop or the like comes next."""
    hangs = translation[place.start - 1 : place.start] == " " and translation[place.end : place.end + 1] in ".,;:!?)"
    return Edit(place.start - hangs, place.end, "")


def _replacing(translation: str, place: Range, term: str) -> Edit:
    old = translation[place.start : place.end]
    if old[0].isupper() and not has_letters(translation[: place.start]):
        term = capitalized(term)
    return Edit(*place, term + korean.suited(korean.particle_of(old), term))
