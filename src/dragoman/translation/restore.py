"""The stage `restore`, in which a text's candidates are joined, and its capitals, spans and markup go back."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.protect.casing import is_all_caps, upper_cased
from dragoman.protect.glossary import capitalized
from dragoman.protect.masking import Markup, MaskedSpan, restored
from dragoman.protect.tags import SplitText, TagProjection, kept_in_order
from dragoman.text.alignment import Alignment, Link
from dragoman.text.edits import Edited
from dragoman.text.words import Range
from dragoman.translation.result import Sentence, Translation, joint_origin
from dragoman.translation.segment import Candidate, Segment
from dragoman.translation.split import Paragraph, joined, spans_in
from dragoman.translation.word_alignment import align
from dragoman.warnings import TranslationWarning, WarningKind, merged


def restore(
    paragraphs: Sequence[Paragraph], segments: Sequence[Segment], model: LoadedModel, n: int, sample: bool, links: bool
) -> list[list[Translation]]:
    """Return the `n` best translations or `n` samples of each paragraph, given its unmatched segments in order."""
    remaining, jobs = iter(segments), []
    for paragraph in paragraphs:
        own = [segment if segment.is_matched else next(remaining) for segment in paragraph.segments]
        found = [[_finished(candidate, segment, model) for candidate in segment.candidates] for segment in own]
        samples = (each * n if segment.is_matched else each for segment, each in zip(own, found, strict=True))
        choices = list(zip(*samples, strict=True)) if own and sample else best_combinations(found, n)
        jobs.append((replace(paragraph, segments=own), choices))
    wanted = (_to_align(paragraph, chosen, links) for paragraph, choices in jobs for chosen in choices)
    pairs = list(dict.fromkeys(pair for each in wanted for pair in each.values()))
    aligned = dict(zip(pairs, align(pairs, model), strict=True))
    return [[_translation(paragraph, chosen, aligned, links) for chosen in choices] for paragraph, choices in jobs]


def _to_place(paragraph: Paragraph) -> list[Markup]:
    """Return a paragraph's markup, but for that which came with an approved translation."""
    held = frozenset().union(*(segment.held_markup for segment in paragraph.segments))
    return [mark for mark in paragraph.masked.markup if mark.number not in held]


def _to_align(paragraph: Paragraph, chosen: Sequence[Candidate], all_of_them: bool) -> dict[int, tuple[str, str]]:
    """Return the sentences that have markup inside, or all of them, with their translations, by their numbers."""
    with_markup = {paragraph.source.sentence_around(tag.at) for tag in _to_place(paragraph)}
    numbers = (index for index in range(len(chosen)) if all_of_them or index in with_markup)
    return {index: (paragraph.segments[index].source, chosen[index].text) for index in numbers}


def best_combinations(found: Sequence[Sequence[Candidate]], n: int) -> list[Sequence[Candidate]]:
    """Return the `n` best ways to take one candidate from each sentence's list, whose first is the one preferred."""
    # A way is its loss against taking each sentence's best, and the sentences where it takes another.
    ways: list[tuple[float, dict[int, Candidate]]] = [(0.0, {})]
    for index, (best, *others) in enumerate(found):
        losses = [(max(0.0, best.score - other.score), other) for other in others]  # A likelier one needed repair.
        changed = [(loss + more, way | {index: other}) for loss, way in ways for more, other in losses]
        ways = heapq.nsmallest(n, ways + changed, key=lambda way: way[0])
    return [[way.get(index, candidates[0]) for index, candidates in enumerate(found)] for _, way in ways]


def _finished(candidate: Candidate, segment: Segment, model: LoadedModel) -> Candidate:
    """Give a candidate its source's capitals and spans, and its segment's warnings. An approved one stays as it is."""
    if segment.is_matched:
        return candidate
    constraints, text, spans = segment.constraints, candidate.text, []
    if constraints.protected and is_all_caps(constraints.source):
        text = text[: len(constraints.prefix)] + upper_cased(text[len(constraints.prefix) :], model.direction.target)
    text = constraints.spaced(text) if segment.spans else text
    for span in constraints.spans_in(text) if segment.spans else ():
        is_first_term = not span.at and span.translation != span.text and span.translation.split()[0].isalpha()
        spans.append(span._replace(text=capitalized(span.translation) if is_first_term else span.translation))
    return replace(candidate, text=text, warnings=segment.warnings + candidate.warnings, spans=spans)


def _translation(
    paragraph: Paragraph, chosen: Sequence[Candidate], aligned: Mapping[tuple[str, str], Alignment], with_links: bool
) -> Translation:
    masked, source, target = paragraph.masked, paragraph.source, joined([c.text for c in chosen], paragraph.gaps)
    warnings = paragraph.warnings + [warning for candidate in chosen for warning in candidate.warnings]
    score = sum((candidate.score for candidate in chosen), 0.0)
    places, links = list(zip(source.sentences, target.sentences, strict=True)), list[Link]()
    text = target.text
    if masked.spans or masked.markup or with_links or any(candidate.spans for candidate in chosen):
        alignments = {index: aligned[pair] for index, pair in _to_align(paragraph, chosen, with_links).items()}
        spans, projection = _placed_spans(paragraph, chosen, target), TagProjection(source, target, alignments)
        placed = projection.place(marks := _to_place(paragraph))
        markup = kept_in_order(placed, spans, replace(masked, markup=marks))
        kinds = [WarningKind.TAG_FORCED] * projection.emptied + [WarningKind.SPAN_FORCED] * (markup != placed)
        warnings += map(TranslationWarning, kinds)
        whole, given = restored(target.text, spans, markup), restored(source.text, masked.spans, masked.markup)
        links = [
            Link(
                given.place_of(*(places[index][0].start + at for at in link.source)),
                whole.place_of(*(places[index][1].start + at for at in link.target)),
            )
            for index, alignment in (alignments.items() if with_links else ())
            for link in alignment.links()
        ]
        own = {mark.number for index in range(len(chosen)) for mark in paragraph.markup_of(index)}
        in_source = _with_own_markup(given, source.sentences, masked.markup, own)
        text, places = (
            whole.text,
            list(zip(in_source, _with_own_markup(whole, target.sentences, markup, own), strict=True)),
        )
    # A warning about the whole text can't say which sentence to read.
    in_doubt = len(warnings) > sum(len(candidate.warnings) for candidate in chosen)
    sentences = tuple(
        Sentence(
            *at,
            each.confidence,
            each.review or in_doubt,
            segment.is_unfamiliar,
            each.origin,
            next((each.match for each in segment.matches), None),
            merged(each.warnings),
        )
        for at, each, segment in zip(places, chosen, paragraph.segments, strict=True)
    )
    confidence = min((sentence.confidence for sentence in sentences), default=0 if warnings else 100)
    review = bool(warnings) or any(sentence.review for sentence in sentences)
    longest_first = sorted(sentences, key=lambda sentence: sentence.source[0] - sentence.source[1])
    return Translation(
        text,
        score,
        merged(warnings),
        tuple(links) if with_links else None,
        confidence,
        review,
        sentences,
        origin=joint_origin(sentence.origin for sentence in sentences),
        match=next((sentence.match for sentence in longest_first if sentence.match), None),
    )


def _with_own_markup(text: Edited, sentences: Sequence[Range], markup: Sequence[Markup], own: set[int]) -> list[Range]:
    """Return the places of sentences in a restored text, each with the tags of its own that stand at its edges."""
    opening, closing = Counter[int](), Counter[int]()
    for mark in (mark for mark in markup if mark.number in own):
        opening[mark.at] += len(mark.text) * (mark.partner is None or mark.number < mark.partner)
        closing[mark.at] += len(mark.text) * (mark.partner is None or mark.number > mark.partner)
    places = ((text.place_of(start, end), opening[start], closing[end]) for start, end in sentences)
    return [Range(start - before, end + after) for (start, end), before, after in places]


def _placed_spans(paragraph: Paragraph, chosen: Sequence[Candidate], target: SplitText) -> list[MaskedSpan]:
    """Return what each placeholder of the joined translation becomes, both within its sentences and between them."""
    places = zip(chosen, target.sentences, strict=True)
    spans = [span._replace(at=start + span.at) for candidate, (start, _) in places for span in candidate.spans]
    source = paragraph.source
    gap_starts = zip(*([0, *(place.end for place in side.sentences)] for side in (source, target)), strict=True)
    gap_ends = [*(place.start for place in source.sentences), len(source.text)]
    for (start, new_start), end in zip(gap_starts, gap_ends, strict=True):
        in_gap = spans_in(paragraph.masked, start, end)
        spans += [span._replace(at=new_start + span.at, text=span.translation) for span in in_gap]
    return spans
