"""The stage `restore`, in which a text's candidates are joined, and its capitals, spans and markup go back.

It runs the model to align words, but only for a sentence with markup inside, or when the alignment is asked for.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.options import TranslationOptions
from dragoman.protect.casing import is_all_caps, to_upper_case
from dragoman.protect.masking import MaskedSpan
from dragoman.protect.numbers import localize_numbers
from dragoman.protect.tags import SplitText
from dragoman.protect.term_finder import capitalize_term
from dragoman.results import TranslatedSentence, Translation, joint_origin, to_reasons
from dragoman.text.alignment import Alignment
from dragoman.text.frames import NO_FRAME, Frame
from dragoman.text.sentences import respace_gaps
from dragoman.text.typography import close_quotation
from dragoman.translation.paragraph import Paragraph, join_with_gaps, sentence_at
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.typeset import typeset
from dragoman.translation.unmask import Unmasked, markup_to_place, unmask_translation
from dragoman.translation.word_alignment import Seams, align_in_parts
from dragoman.warnings import TranslationWarning, merge_warnings


class _Version(NamedTuple):
    """A version is one translation of a paragraph: a candidate for each of its sentences."""

    paragraph: Paragraph
    candidates: Sequence[Candidate]


class _Choice(NamedTuple):
    """A choice takes the best candidate of every sentence, with some exceptions."""

    loss: float  # How much lower it scores than all the best candidates together.
    exceptions: dict[int, Candidate]  # By the index of the sentence.


def restore(
    paragraphs: Sequence[Paragraph], model: LoadedModel, n: int, options: TranslationOptions
) -> list[list[Translation]]:
    """Return the `n` best translations, or `n` samples, of each paragraph."""
    versions = [_choose_versions(paragraph, model, n, options["sample"]) for paragraph in paragraphs]

    pairs: list[tuple[str, str, Seams]] = []
    for paragraph_versions in versions:
        for version in paragraph_versions:
            pairs += _pairs_to_align(version, options["align"]).values()
    pairs = list(dict.fromkeys(pairs))
    alignments = dict(zip(pairs, align_in_parts(pairs, model), strict=True))

    return [
        [_build_translation(version, alignments, model, options) for version in paragraph_versions]
        for paragraph_versions in versions
    ]


def _choose_versions(paragraph: Paragraph, model: LoadedModel, n: int, sample: bool) -> list[_Version]:
    candidate_lists = []
    for index, sentence in enumerate(paragraph.sentences):
        if not sentence.is_matched:
            frame = paragraph.frames.get(index, NO_FRAME)
            candidate_lists.append([_finish(candidate, sentence, frame, model) for candidate in sentence.candidates])
        elif sample:
            candidate_lists.append([sentence.best] * n)
        else:
            candidate_lists.append([sentence.best])

    if sample and candidate_lists:
        return [_Version(paragraph, samples) for samples in zip(*candidate_lists, strict=True)]
    return [_Version(paragraph, candidates) for candidates in best_combinations(candidate_lists, n)]


def best_combinations(candidate_lists: Sequence[Sequence[Candidate]], n: int) -> list[list[Candidate]]:
    """Return the `n` best ways to take one candidate from each sentence's list. Each list has its best first."""
    choices = [_Choice(0.0, {})]
    for index, (best, *others) in enumerate(candidate_lists):
        new_choices = []
        for choice in choices:
            for other in others:
                loss = max(0.0, best.score - other.score)  # A candidate that needed repair may score above the best.
                new_choices.append(_Choice(choice.loss + loss, choice.exceptions | {index: other}))
        choices = heapq.nsmallest(n, choices + new_choices, key=lambda choice: choice.loss)

    return [
        [choice.exceptions.get(index, candidates[0]) for index, candidates in enumerate(candidate_lists)]
        for choice in choices
    ]


def _finish(candidate: Candidate, sentence: Sentence, frame: Frame, model: LoadedModel) -> Candidate:
    """Give one of the model's candidates its source's capitals, frame and spans, and its sentence's warnings."""
    constraints = sentence.constraints
    text = candidate.text
    if constraints.protected:
        text = close_quotation(text, constraints.source)
    if constraints.protected and is_all_caps(constraints.source):
        prefix_length = len(constraints.prefix)
        text = text[:prefix_length] + to_upper_case(text[prefix_length:], model.direction.target)
    if frame != NO_FRAME:
        text = frame.in_language(model.direction.target).around(text, model.direction.target)
    spans = []
    if sentence.spans:
        text = constraints.separate_placeholders(text)
        spans = [span._replace(text=_translate_span(span)) for span in constraints.spans_in(text)]
    return replace(candidate, text=text, warnings=sentence.warnings + candidate.warnings, spans=spans)


def _translate_span(span: MaskedSpan) -> str:
    """Return a span's translation. A glossary's term gets a capital if it begins its sentence."""
    is_first_term = span.at == 0 and span.translation != span.text and span.translation.split()[0].isalpha()
    if is_first_term:
        return capitalize_term(span.translation)
    return span.translation


def _pairs_to_align(version: _Version, align_all: bool) -> dict[int, tuple[str, str, Seams]]:
    """Map the index of each sentence that needs a word alignment to its source and its translation.

    A sentence needs an alignment if it has markup inside, or if `align_all` is set.
    """
    paragraph = version.paragraph
    source = paragraph.source
    with_markup = {source.sentence_around(mark.at) for mark in markup_to_place(paragraph)}
    return {
        index: (sentence_at(paragraph.masked, paragraph.ranges[index]).source, candidate.text, candidate.seams)
        for index, candidate in enumerate(version.candidates)
        if align_all or index in with_markup
    }


def _build_translation(
    version: _Version,
    alignments: dict[tuple[str, str, Seams], Alignment],
    model: LoadedModel,
    options: TranslationOptions,
) -> Translation:
    paragraph, candidates = version
    target = _join_candidates(version, model, options["protect"])
    pairs = _pairs_to_align(version, options["align"])
    sentence_alignments = {index: alignments[pair] for index, pair in pairs.items()}
    unmasked = unmask_translation(paragraph, candidates, target, sentence_alignments, options["align"])

    warnings = list(paragraph.warnings)
    doubts: list[TranslationWarning] = []
    for candidate in candidates:
        warnings += candidate.warnings
        doubts += candidate.doubts
    warnings += unmasked.warnings
    sentences = _describe_sentences(version, unmasked)
    matched = [sentence for sentence in sentences if sentence.match]
    longest_matched = max(matched, key=lambda sentence: sentence.source_length, default=None)
    default_confidence = 0 if warnings else 100
    translation = Translation(
        text=unmasked.text,
        score=sum((candidate.score for candidate in candidates), 0.0),
        warnings=merge_warnings(warnings),
        alignment=unmasked.links,
        confidence=min((sentence.confidence for sentence in sentences), default=default_confidence),
        reasons=to_reasons(warnings + doubts),
        sentences=sentences,
        origin=joint_origin(sentence.origin for sentence in sentences),
        match=longest_matched.match if longest_matched else None,
    )
    if not options["protect"]:
        return translation
    return typeset(translation, paragraph, model.direction.target)


def _join_candidates(version: _Version, model: LoadedModel, protect: bool) -> SplitText:
    """Join the candidates with the source's gaps, whose spaces and numbers are written as the target language does."""
    paragraph = version.paragraph
    texts = [candidate.text for candidate in version.candidates]
    gaps = [paragraph.masked.text[gap.start : gap.end] for gap in paragraph.gap_ranges]
    gaps = respace_gaps(gaps, model.direction.target)
    for index, gap in enumerate(gaps):
        if protect and gap.strip():
            gaps[index] = localize_numbers(gap, model.direction.source, model.direction.target)
    return join_with_gaps(texts, gaps)


def _describe_sentences(version: _Version, unmasked: Unmasked) -> tuple[TranslatedSentence, ...]:
    # A warning about the whole text can't say which sentence to read, so it marks them all.
    text_warnings = [*version.paragraph.warnings, *unmasked.warnings]
    described = []
    for index, candidate in enumerate(version.candidates):
        sentence = version.paragraph.sentences[index]
        described.append(
            TranslatedSentence(
                source=unmasked.source_ranges[index],
                target=unmasked.target_ranges[index],
                confidence=candidate.confidence,
                reasons=to_reasons([*candidate.warnings, *text_warnings, *candidate.doubts]),
                is_unfamiliar=sentence.is_unfamiliar,
                origin=candidate.origin,
                match=sentence.matches[0].match if sentence.matches else None,
            )
        )
    return tuple(described)
