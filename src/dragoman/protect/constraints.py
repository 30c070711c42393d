"""What the translation of a sentence must hold, and whether it does."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from dragoman.protect.glossary import Glossary, Term
from dragoman.protect.masking import ANY_PLACEHOLDER, PLACEHOLDERS, MaskedSpan
from dragoman.protect.spans import find_spans
from dragoman.protect.term_finder import find_occurrences
from dragoman.text.alignment import Alignment
from dragoman.text.words import Range, overlaps_any

# What would run into a span if it touched it. Other scripts don't count, as a Korean particle belongs right there.
_LATIN_OR_DIGIT = f"[0-9a-zA-ZÀ-ÖØ-öø-ž{PLACEHOLDERS}]"
# An address would swallow a word in any script, and a separator before that word.
_CONTINUES_ADDRESS = rf"[-/_\\]?(?=[\w{PLACEHOLDERS}])"


@dataclass
class Audit:
    """An audit says which terms and placeholders a translation has. A placeholder counts as its own translation."""

    missing: list[Term] = field(default_factory=list)
    present: list[Range] = field(default_factory=list)
    surplus: list[Range] = field(default_factory=list)  # Placeholders, variables and tags that the model made up.


@dataclass(frozen=True)
class Constraints:
    """The constraints of a sentence are the placeholders and terms that its translation must hold."""

    source: str  # Tidy, with numbered placeholders.
    spans: Sequence[MaskedSpan]
    terms: list[Term]
    prefix: str = ""  # The user's own start of the translation, which nothing may change.
    protected: bool = True  # False if the user has turned masking off.
    language: str = "und"  # Of the translation.
    glossary: Glossary | None = None  # It knows which other translations are admitted, and which are forbidden.

    def placeholders(self) -> list[tuple[str, MaskedSpan]]:
        """Return each placeholder of the source, with the span that it stands for."""
        return list(zip(ANY_PLACEHOLDER.findall(self.source), self.spans, strict=True))

    def count_faults(self, translation: str) -> int:
        """Count what is missing and what is surplus. If nothing is, variables in the wrong order count as one fault."""
        may_have_faults = self.spans or self.terms or (self.protected and find_spans(translation))
        if not may_have_faults:
            return 0
        audit = self.audit(translation)
        if audit.missing or audit.surplus:
            return len(audit.missing) + len(audit.surplus)
        if self.protected and self.is_reordered(translation):
            return 1
        return 0

    def missing_terms(self, translation: str) -> list[Term]:
        """Return the terms whose translation occurs less often than they do, each in all its places."""
        if not self.terms:
            return []
        missing = {term.translation for term in self.audit(translation).missing}
        return [term for term in self.terms if term.translation in missing]

    def gained_terms(self, old: str, new: str) -> list[str]:
        """Return the terms that an old translation lacks, and that a new one has more often."""

        def count(term: str, translation: str) -> int:
            return len(list(find_occurrences(term, translation, self.language)))

        missing = dict.fromkeys(term.translation for term in self.missing_terms(old))
        return [term for term in missing if count(term, new) > count(term, old)]

    def forbidden_words(self, translation: str) -> list[str]:
        """Return the words of a translation that the glossary forbids. No edit can mend those, but a search may."""
        if not self.glossary:
            return []
        return self.glossary.forbidden_words(self.source, translation, self.language)

    def has_wrong_placeholders(self, translation: str) -> bool:
        """Tell whether a translation has placeholders, but not the source's. Having none at all doesn't count."""
        in_translation = ANY_PLACEHOLDER.findall(translation)
        if not (self.spans and in_translation):
            return False
        return sorted(in_translation) != sorted(ANY_PLACEHOLDER.findall(self.source))

    def audit(self, translation: str, alignment: Alignment | None = None) -> Audit:
        """Check a translation. Where a term is needed twice and occurs once, the alignment tells which is missing."""
        audit = Audit()
        required_terms = self._required_terms()
        placeholder_ranges = self._placeholder_ranges(translation)
        for text in sorted(required_terms, key=len, reverse=True):  # A longer term may hold a shorter one.
            terms = required_terms[text]
            if is_placeholder(terms[0]):
                occurrences = placeholder_ranges[text]
            else:
                occurrences = self._term_ranges(terms, translation)
            # The list is changed in place, so that only the surplus stays in `placeholder_ranges`.
            occurrences[:] = [occurrence for occurrence in occurrences if not overlaps_any(occurrence, audit.present)]
            audit.present += _pair_off(terms, occurrences, alignment)
            audit.missing += terms

        for occurrences in placeholder_ranges.values():
            audit.surplus += occurrences
        for occurrence in self._made_up_spans(translation):
            if not overlaps_any(occurrence, audit.present + audit.surplus):
                audit.surplus.append(occurrence)
        return audit

    def _required_terms(self) -> dict[str, list[Term]]:
        """Return the source's placeholders and terms, grouped by the text that the translation must have for them."""
        terms_by_text: dict[str, list[Term]] = defaultdict(list)
        if self.protected:
            for match in ANY_PLACEHOLDER.finditer(self.source):
                terms_by_text[match[0]].append(Term(match.start(), match.end(), match[0]))
        for term in self.terms:
            if not self._is_within_neighbour(term):
                terms_by_text[term.translation].append(term)
        return terms_by_text

    def _is_within_neighbour(self, term: Term) -> bool:
        """Tell whether the next or previous word is a term whose longer translation holds this one's already.

        A "screening checkpoint" is a "point de contrôle", and not a "point de contrôle de contrôle".
        """
        for other in self.terms:
            is_neighbour = 1 in (other.start - term.end, term.start - other.end)
            is_longer = len(other.translation.split()) > len(term.translation.split())
            if is_neighbour and is_longer and any(find_occurrences(term.translation, other.translation, self.language)):
                return True
        return False

    def _term_ranges(self, terms: list[Term], translation: str) -> list[Range]:
        """Find where a translation has the wording that some terms share, or one that is admitted in its place."""
        wordings = [terms[0].translation]
        if self.glossary:
            for term in terms:
                wordings += self.glossary.admitted_for(term, self.source)
        ranges: list[Range] = []
        for wording in dict.fromkeys(wordings):
            occurrences = find_occurrences(wording, translation, self.language)
            ranges += [occurrence for occurrence in occurrences if not overlaps_any(occurrence, ranges)]
        return ranges

    def _placeholder_ranges(self, translation: str) -> dict[str, list[Range]]:
        occurrences: dict[str, list[Range]] = defaultdict(list)
        if self.protected:
            for match in ANY_PLACEHOLDER.finditer(translation):
                occurrences[match[0]].append(Range(match.start(), match.end()))
        return occurrences

    def _made_up_spans(self, translation: str) -> list[Range]:
        """Return where the model has written a variable, a tag or a masked span, none of which it was shown."""
        if not self.protected:
            return []
        occurrences: list[Range] = []
        for start, end, role in find_spans(translation):
            is_made_up = role in ("variable", "tag") or any(translation[start:end] == span.text for span in self.spans)
            if is_made_up and start >= len(self.prefix):
                occurrences.append(Range(start, end))
        return occurrences

    def separate_placeholders(self, translation: str) -> str:
        """Separate each placeholder from what would change its span, unless the source has it so too.

        A word that touches one gets a space, and a stray sign goes: "für{X1}" becomes "für X1".
        """
        for placeholder, span in self.placeholders():
            is_address = "://" in span.text or "www." in span.text
            word_after = _CONTINUES_ADDRESS if is_address else f"(?={_LATIN_OR_DIGIT})"
            replacements = {
                rf"(?<![%${{])[%${{]+(?={placeholder})": "",  # Signs that begin a variable.
                f"(?<={placeholder})}}+": "",  # Braces that end one.
                f"(?<={_LATIN_OR_DIGIT})(?={placeholder})": " ",
                f"(?<={placeholder}){word_after}": " ",
            }
            for pattern, replacement in replacements.items():
                if not re.search(pattern, self.source):
                    translation = re.sub(pattern, replacement, translation)
        return translation

    def spans_in(self, translation: str) -> list[MaskedSpan]:
        """Return the span of each placeholder of a sound translation. Spans like `%s` keep the source's order."""
        # A sentence with more than nine spans uses a placeholder for several.
        spans_by_placeholder: dict[str, deque[MaskedSpan]] = defaultdict(deque)
        for placeholder, span in self.placeholders():
            spans_by_placeholder[placeholder].append(span)
        ordered_spans = deque(span for span in self.spans if span.keeps_order)

        placed_spans: list[MaskedSpan] = []
        for match in ANY_PLACEHOLDER.finditer(translation):
            span = spans_by_placeholder[match[0]].popleft()
            if span.keeps_order:
                span = ordered_spans.popleft()
            placed_spans.append(span._replace(at=match.start()))
        return placed_spans

    def is_reordered(self, translation: str) -> bool:
        """Tell whether variables such as `%s` are reordered, though a program would fill them in the old order."""
        ordered = {placeholder for placeholder, span in self.placeholders() if span.keeps_order}
        in_source = [placeholder for placeholder in ANY_PLACEHOLDER.findall(self.source) if placeholder in ordered]
        in_translation = [placeholder for placeholder in ANY_PLACEHOLDER.findall(translation) if placeholder in ordered]
        return in_source != in_translation


def is_placeholder(term: Term) -> bool:
    return bool(ANY_PLACEHOLDER.match(term.translation))


def _pair_off(terms: list[Term], occurrences: list[Range], alignment: Alignment | None) -> list[Range]:
    """Pair terms with their occurrences in the translation, and return the character ranges that were paired.

    Each pair is removed from the two lists, so the caller is left with the missing terms or the surplus occurrences.
    """
    taken_ranges: list[Range] = []
    while terms and occurrences:
        if alignment and len(terms) != len(occurrences):
            term, occurrence = _likeliest_pair(terms, occurrences, alignment)
        else:
            term = terms[0]
            occurrence = occurrences[0]
        terms.remove(term)
        occurrences.remove(occurrence)
        taken_ranges.append(occurrence)
    return taken_ranges


def _likeliest_pair(terms: list[Term], occurrences: list[Range], alignment: Alignment) -> tuple[Term, Range]:
    """Return the term of the source and the range of the translation that the alignment links most strongly."""
    shares_by_term = {term: alignment.shares_from(term.start, term.end) for term in terms}
    word_masks = {
        occurrence: [overlaps_any(word, [occurrence]) for word in alignment.target] for occurrence in occurrences
    }

    def strength(pair: tuple[Term, Range]) -> float:
        term, occurrence = pair
        return float(shares_by_term[term][word_masks[occurrence]].max(initial=0))

    return max(product(terms, occurrences), key=strength)
