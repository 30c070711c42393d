"""The stage `complete`, which sees to it that the whole of each sentence is translated.

It runs the stages from `protect` to `explain`. A sentence that is too long for the model goes through them in parts.
A sentence or part whose translation leaves something out is cut in two and goes through them again, and the more
complete result is kept. The parts are then joined, so the later stages see one sentence.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.interop.early_stops import has_stopped_early, will_stop_early
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import ANY_PLACEHOLDER, MASK, number_placeholders
from dragoman.protect.numbers import localize_numbers
from dragoman.text.clauses import BEFORE_COORDINATOR, break_strength, find_cut, follows_stop
from dragoman.text.words import Range, has_letters
from dragoman.translation import quality
from dragoman.translation.joining import Part, join_parts
from dragoman.translation.match_parts import divide_matches
from dragoman.translation.omissions import Omission, find_omissions
from dragoman.translation.paragraph import without_edge_spaces
from dragoman.translation.protect import protect
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import TranslationWarning, WarningKind, merge_warnings

MIN_PART_SIZE = 10  # In letters of English. A second try makes no part that is shorter.
LARGE_OMISSION = 15  # In letters of English. A second try may cut within a clause to mend this much.
PREFIX_REACH = 1.3  # A prefix may translate this many times its own length of the source.

# A part with one of these warnings is more likely to be made up than to mend an omission.
_SIGNS_OF_INVENTION = (WarningKind.TOO_LONG, WarningKind.HIT_LIMIT)


class _Checked(NamedTuple):
    """A checked part is translated, and it is known what its best candidate leaves out."""

    part: Part
    omission: Omission | None


@dataclass(frozen=True)
class Completer:
    """A completer translates sentences, in parts where they need it."""

    translate: Callable[[list[Sentence]], list[Sentence]]  # It runs the stages that follow `protect`.
    model: LoadedModel
    glossary: Glossary | None
    protected: bool
    guard: bool  # Without it, omissions are neither looked for nor mended.
    is_sampled: bool

    def complete(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return each sentence with its candidates. The parts of all the sentences share the model's batches."""
        wholes = [protect(sentence, self.model, self.glossary, self.protected) for sentence in sentences]
        groups = self._translate_groups([self._cut_to_fit(Part(0, whole)) for whole in wholes], is_retry=False)
        return [self._join(whole, group) for whole, group in zip(wholes, groups, strict=True)]

    def _cut_to_fit(self, part: Part) -> list[Part]:
        """Cut a part near its middle, again and again, until the model can be expected to finish each piece."""
        source = part.sentence.source
        token_count = len(part.sentence.request.source)
        manifest = self.model.manifest
        is_too_long = token_count > manifest.max_source_tokens and len(source) > 1
        if not is_too_long and not will_stop_early(token_count, manifest, self.model.vocabularies.source):
            return [part]

        middle = len(source) // 2
        cut = self._find_cut(part.sentence, middle)
        if cut is None and is_too_long:
            cut = find_cut(source, self.model.direction.source, middle) or middle
        if cut is None:
            return [part]
        return [piece for half in self._cut(part, cut) for piece in self._cut_to_fit(half)]

    def _translate_groups(self, groups: list[list[Part]], is_retry: bool) -> list[list[_Checked]]:
        """Translate the parts of each group. A part that needs a second try may come back as several."""
        checked = self._translate_and_check([part for group in groups for part in group], is_retry)
        halves = {}
        for index, first_try in enumerate(checked):
            cut = self._cut_for_second_try(first_try, is_retry)
            if cut is not None:
                halves[index] = self._cut(first_try.part, cut)

        results = [[first_try] for first_try in checked]
        if halves:
            second_tries = self._translate_groups(list(halves.values()), is_retry=True)
            for index, second_try in zip(halves, second_tries, strict=True):
                if _is_more_complete(second_try, checked[index]):
                    results[index] = second_try
        remaining = iter(results)
        return [[piece for result in islice(remaining, len(group)) for piece in result] for group in groups]

    def _translate_and_check(self, parts: list[Part], is_retry: bool) -> list[_Checked]:
        sentences = self._translate_or_copy([part.sentence for part in parts])
        pairs = [(sentence.source, candidate.text) for sentence in sentences for candidate in sentence.candidates]
        omissions: list[Omission | None] = [None] * len(pairs)
        if self.guard:
            omissions = find_omissions(pairs, self.model, check_all=is_retry)

        checked = []
        remaining = iter(omissions)
        for part, sentence in zip(parts, sentences, strict=True):
            by_rank = list(islice(remaining, len(sentence.candidates)))
            checked.append(_Checked(Part(part.start, _warn_of_omissions(sentence, by_rank)), by_rank[0]))
        return checked

    def _translate_or_copy(self, sentences: list[Sentence]) -> list[Sentence]:
        """Translate the sentences that have letters. A part with none, such as a row of numbers, needs no model."""
        translated = iter(self.translate([sentence for sentence in sentences if has_letters(sentence.source)]))
        return [next(translated) if has_letters(sentence.source) else self._copy(sentence) for sentence in sentences]

    def _copy(self, sentence: Sentence) -> Sentence:
        text = sentence.source
        if self.protected:
            text = localize_numbers(text, self.model.direction.source, self.model.direction.target)
        return replace(sentence, candidates=[Candidate(sentence.constraints.prefix + text, score=0.0)])

    def _cut_for_second_try(self, first_try: _Checked, is_retry: bool) -> int | None:
        """Return where to cut a part to translate it again, or None if it needs no second try or would gain nothing."""
        sentence = first_try.part.sentence
        if first_try.omission:
            return self._cut_near_omission(sentence, first_try.omission)
        # A model that never ends would be asked again and again, so this gets only one more try.
        if self.guard and not is_retry and self._was_stopped(sentence.best):
            return self._find_cut(sentence, len(sentence.source) // 2)
        return None

    def _was_stopped(self, candidate: Candidate) -> bool:
        """Tell whether a candidate was ended by our length limit, or by the model's own."""
        if _has_warning(candidate, WarningKind.HIT_LIMIT):
            return True
        return has_stopped_early(candidate.token_count, self.model.manifest, self.model.vocabularies.target)

    def _cut_near_omission(self, sentence: Sentence, omission: Omission) -> int | None:
        """Find a cut near an omission. If that is small, only a cut between clauses does more good than harm."""
        nearest_to_middle = min(max(len(sentence.source) // 2, omission.range.start), omission.range.end)
        cut = self._find_cut(sentence, nearest_to_middle)
        if cut is None or omission.size >= LARGE_OMISSION:
            return cut
        if break_strength(sentence.source, cut, self.model.direction.source) < BEFORE_COORDINATOR:
            return None
        return cut

    def _find_cut(self, sentence: Sentence, near: int) -> int | None:
        """Find a cut that divides no glossary term, and leaves in the first part all that the prefix translates."""
        source = sentence.source
        density = quality.script_density(source)
        prefix_reach = PREFIX_REACH * len(sentence.prefix) * quality.script_density(sentence.prefix) / density
        kept_whole = [Range(0, round(prefix_reach))]
        if self.glossary:
            kept_whole += [Range(term.start, term.end) for term in self.glossary.find(source)]
        return find_cut(source, self.model.direction.source, near, kept_whole, margin=round(MIN_PART_SIZE / density))

    def _cut(self, part: Part, cut: int) -> list[Part]:
        """Return the two halves of a part, each ready for the model. The first has the prefix."""
        sentence = part.sentence
        halves: list[Part] = []
        half_ranges = (Range(0, cut), Range(cut, len(sentence.source)))
        for half_range, matches in zip(half_ranges, divide_matches(sentence, cut, self.model), strict=True):
            prefix = "" if halves else sentence.prefix
            start, end = without_edge_spaces(sentence.source, half_range)
            source = sentence.source[start:end]
            spans = [span._replace(at=span.at - start) for span in sentence.spans if start <= span.at < end]
            if spans:
                source = number_placeholders(ANY_PLACEHOLDER.sub(MASK, source))
            half = replace(sentence, source=source, spans=spans, matches=matches, prefix=prefix, candidates=())
            halves.append(Part(part.start + start, protect(half, self.model, self.glossary, self.protected)))
        return halves

    def _join(self, whole: Sentence, group: list[_Checked]) -> Sentence:
        parts = [checked.part for checked in group]
        if len(parts) == 1:
            return parts[0].sentence
        warnings = merge_warnings(warning for part in parts for warning in part.sentence.warnings)
        if not all(follows_stop(whole.source, part.start) for part in parts[1:]):
            warnings += (TranslationWarning(WarningKind.WAS_SPLIT),)  # Words may not agree across such a cut.
        return replace(
            whole,
            candidates=join_parts(whole, parts, self.model, self.is_sampled),
            warnings=warnings,
            is_unfamiliar=any(part.sentence.is_unfamiliar for part in parts),
        )


def _is_more_complete(second_try: list[_Checked], first_try: _Checked) -> bool:
    """Tell whether a second try leaves less out, and hasn't made that up or given two parts one translation."""
    sentences = [checked.part.sentence for checked in second_try]
    if any(_has_warning(sentence.best, *_SIGNS_OF_INVENTION) for sentence in sentences):
        return False
    if len({sentence.best.text for sentence in sentences}) < len({sentence.source for sentence in sentences}):
        return False
    if first_try.omission is None:  # It ran on to a length limit.
        return True
    # A cut through an omission may leave two that are too small to count, with nothing gained.
    second_words = {word for sentence in sentences for word in quality.plain_words(sentence.best.text.lower())}
    if second_words <= set(quality.plain_words(first_try.part.sentence.best.text.lower())):
        return False
    return sum(checked.omission.size for checked in second_try if checked.omission) < first_try.omission.size


def _has_warning(candidate: Candidate, *kinds: WarningKind) -> bool:
    return any(warning.kind in kinds for warning in candidate.warnings)


def _warn_of_omissions(sentence: Sentence, omissions: list[Omission | None]) -> Sentence:
    """Name the words that each candidate leaves out, which says more than a warning that it is short."""
    if not any(omissions):
        return sentence
    candidates = []
    for candidate, omission in zip(sentence.candidates, omissions, strict=True):
        if omission is None:
            candidates.append(candidate)
            continue
        words = ANY_PLACEHOLDER.sub("…", sentence.source[omission.range.start : omission.range.end])
        warnings = [warning for warning in candidate.warnings if warning.kind != WarningKind.TOO_SHORT]
        warnings.append(TranslationWarning(WarningKind.INCOMPLETE, words))
        candidates.append(replace(candidate, warnings=tuple(warnings)))
    return replace(sentence, candidates=candidates)
