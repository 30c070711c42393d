"""The stage `repair`, after which every candidate keeps its segment's constraints. It works on any backend.

The model has translated freely. If that broke a constraint, the rest of the beam is tried, and for placeholders a wider
one. Only then is the candidate forced: by the word alignment, so that the words around the fault stay as written.
Numbers come last, as most of their faults can be corrected where they stand.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.protect.constraints import Audit, Constraints, is_placeholder
from dragoman.protect.glossary import Term
from dragoman.protect.masking import PLACEHOLDERS
from dragoman.protect.number_audit import audit_numbers, parted
from dragoman.protect.numbers import find_numbers
from dragoman.protect.repair import repaired
from dragoman.text.alignment import Alignment
from dragoman.text.edits import Edited
from dragoman.text.words import Range
from dragoman.translation.copies import without_copies
from dragoman.translation.decode import decode
from dragoman.translation.segment import Candidate, Segment
from dragoman.translation.word_alignment import align
from dragoman.warnings import TranslationWarning, WarningKind

WIDE_BEAM = 64  # For a sentence whose whole beam has a placeholder too many or too few.
RETRY_LOOKAHEAD = 1  # An exact search for the whole beam would run on nearly to the length limit.

_DIGIT = re.compile(r"\d")


def repair(segments: Sequence[Segment], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Segment]:
    """Repair each segment. A guided one is made again unguided if it hides a changed word, or has a wrong number."""
    done = without_copies(_repaired(segments, model, config, guard), model, config)
    misled = [
        i for i, each in enumerate(done) if not each.candidates or (each.request.examples and _wrong_numbers(each))
    ]
    alone = [replace(done[index], request=replace(done[index].request, examples=())) for index in misled]
    again = _repaired(decode(alone, model, config, guard), model, config, guard) if alone else []
    for index, segment in zip(misled, again, strict=True):
        done[index] = min(done[index], segment, key=_wrong_numbers) if done[index].candidates else segment
    return done


def _wrong_numbers(segment: Segment) -> tuple[int, ...]:
    """Count the best candidate's added numbers and its forced ones, or return nothing if there are none."""
    warnings, kinds = segment.candidates[0].warnings, (WarningKind.NUMBER_ADDED, WarningKind.NUMBER_FORCED)
    counts = tuple(sum(len(each.words) for each in warnings if each.kind == kind) for kind in kinds)
    return counts if any(counts) else ()


def _repaired(segments: Sequence[Segment], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Segment]:
    def search_again(beam: int, is_faulty: Callable[[Constraints, str], object]) -> None:
        """Look through the whole beam of each faulty segment, and keep the candidates with the fewest faults."""
        chosen = [index for index in constrained if is_faulty(done[index].constraints, done[index].candidates[0].text)]
        lookahead = config.lookahead or RETRY_LOOKAHEAD
        whole = replace(config, beam=beam, n_best=beam, lookahead=lookahead, beam_threshold=None)
        for index, segment in zip(chosen, decode([done[index] for index in chosen], model, whole, guard), strict=True):
            ranked = sorted(segment.candidates, key=lambda candidate: segment.constraints.faults(candidate.text))
            done[index] = replace(segment, candidates=ranked[: config.n_best])

    done = list(segments)
    # A sentence with no spans or terms never pays for a second search.
    constrained = [index for index, segment in enumerate(done) if segment.spans or segment.constraints.terms]
    # Nor does one with more spans than there are placeholders, which no search gets right.
    constrained = [index for index in constrained if len(done[index].spans) <= len(PLACEHOLDERS)]
    if config.beam > 1:
        search_again(config.beam, Constraints.faults)
    if 1 < config.beam < WIDE_BEAM:
        search_again(WIDE_BEAM, Constraints.miscounts)
    return _with_numbers(_with_constraints(done, model), model)


def _with_constraints(segments: list[Segment], model: LoadedModel) -> list[Segment]:
    faulty = [
        (place, each) for place, each in _candidates(segments) if segments[place[0]].constraints.faults(each.text)
    ]
    alignments = align([(segments[index].constraints.source, each.text) for (index, _), each in faulty], model)
    pairs = zip(faulty, alignments, strict=True)
    return _replaced(segments, {at: _forced(each, segments[at[0]].constraints, way) for (at, each), way in pairs})


def _with_numbers(segments: list[Segment], model: LoadedModel) -> list[Segment]:
    """Correct each number where it stands, and put in those that are missing by the word alignment."""
    changed, missing = {}, dict[tuple[int, int], list[Term]]()
    for place, candidate in _candidates(segments):
        constraints = segments[place[0]].constraints
        if constraints.protected and (constraints.spans or _DIGIT.search(constraints.source + candidate.text)):
            audit = audit_numbers(candidate.text, constraints, model.direction.source, model.direction.target)
            forced = audit.forced + [constraints.source[start:end] for start, end, _ in audit.missing]
            about = {WarningKind.NUMBER_FORCED: forced, WarningKind.NUMBER_ADDED: audit.added}
            about[WarningKind.NUMBER_DOUBTED] = audit.doubted
            warnings = candidate.warnings + tuple(
                TranslationWarning(kind, *about[kind]) for kind in about if about[kind]
            )
            text = parted(Edited(candidate.text, audit.edits).text, [new for *_, new in audit.edits if new])
            changed[place] = replace(candidate, text=text, warnings=warnings)
            missing |= {place: audit.missing} if audit.missing else {}
    # Any long text loses some number, and --fast shouldn't load PyTorch just for that.
    alignments = align([(segments[at[0]].constraints.source, changed[at].text) for at in missing], model, rough=True)
    for (place, terms), alignment in zip(missing.items(), alignments, strict=True):
        constraints, text = segments[place[0]].constraints, changed[place].text
        numbers = [Range(number.start, number.stop) for number in find_numbers(text, model.direction.target)]
        lacking = Audit(terms, constraints.audit(text).present + numbers)
        text = repaired(text, constraints, lacking, alignment)
        changed[place] = replace(changed[place], text=parted(text, [term.translation for term in terms]))
    return _replaced(segments, changed)


def _candidates(segments: list[Segment]) -> Iterator[tuple[tuple[int, int], Candidate]]:
    """Yield every candidate, with the number of its segment and its rank there."""
    return (((index, rank), each) for index, one in enumerate(segments) for rank, each in enumerate(one.candidates))


def _replaced(segments: list[Segment], changed: Mapping[tuple[int, int], Candidate]) -> list[Segment]:
    segments = list(segments)
    for index in {index for index, _ in changed}:
        candidates = [changed.get((index, rank), each) for rank, each in enumerate(segments[index].candidates)]
        segments[index] = replace(segments[index], candidates=candidates)
    return segments


def _forced(candidate: Candidate, constraints: Constraints, alignment: Alignment) -> Candidate:
    audit = constraints.audit(candidate.text, alignment)
    text, warnings = repaired(candidate.text, constraints, audit, alignment) or constraints.source, []
    is_reordered = constraints.spans and constraints.is_reordered(text)
    if audit.surplus or is_reordered or any(map(is_placeholder, audit.missing)):
        warnings.append(TranslationWarning(WarningKind.SPAN_FORCED, *(span.text for span in constraints.spans)))
    if terms := [term.translation for term in audit.missing if not is_placeholder(term)]:
        warnings.append(TranslationWarning(WarningKind.TERM_FORCED, *terms))
    return replace(candidate, text=text, warnings=(*candidate.warnings, *warnings))
