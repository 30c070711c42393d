"""The stage `look_up`, in which a sentence gets its approved translation from the memory, or else its near matches.

All of a translator's questions to its memory are asked here.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.memory.memory import ExactMatch, Memory, NearMatch, differing_fields
from dragoman.memory.reviews import PlacedRows
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import MaskedText, mask, number_placeholders
from dragoman.protect.spans import find_spans
from dragoman.review.places import sentence_place
from dragoman.text.languages import Languages
from dragoman.text.lines import tidy
from dragoman.text.words import Range
from dragoman.translation.paragraph import Paragraph, sentence_at, without_edge_spaces
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.source_text import SourceText
from dragoman.warnings import TranslationWarning, WarningKind, marked_earlier

NEAR_MATCHES = 4  # The most near matches that one sentence gets.
DOUBTED_CONFIDENCE = 90  # The confidence of an approved translation that comes with a warning.
SYNTAX_SIGNS = "%{}$~"  # Each begins or ends a placeholder in some kind of message.


class ExactMatches(NamedTuple):
    """A text may have an exact match as a whole, and one for each of its sentences."""

    whole: ExactMatch | None
    sentences: list[ExactMatch | None]
    joins: Sequence[PlacedRows] = ()  # The sentences that a reviewer has joined, which their own matches yield to.
    is_emptied: bool = False  # A reviewer has deleted its translation, and has given no other.

    @property
    def is_empty(self) -> bool:
        return not self.whole and not any(self.sentences) and not self.joins and not self.is_emptied

    @property
    def winning_whole(self) -> ExactMatch | None:
        """Return the match of the whole text, unless one of its sentences has a better match."""
        if not self.whole or self.joins:
            return None
        if any(_beats_whole(match, self.whole) for match in self.sentences if match):
            return None
        if len(self.sentences) == 1 and _keeps_tags_better(self.sentences[0], self.whole):
            return None
        return self.whole


def look_up(
    paragraph: Paragraph, source: SourceText, memory: Memory, glossary: Glossary | None, prefix: str = ""
) -> Paragraph:
    """Give a paragraph its approved translation, or else give each sentence its exact match or near matches."""
    texts = paragraph.sentence_texts()
    matches = exact_matches(source, texts, memory, prefix)
    if matches.winning_whole:
        paragraph = _match_whole(paragraph, matches.winning_whole, memory, glossary)
        return _warn_of_unusable_matches(paragraph, [source.text], memory)

    sentences = []
    for sentence, text, match in zip(paragraph.sentences, texts, matches.sentences, strict=True):
        if match:
            sentences.append(_match_sentence(sentence, text, match, memory, glossary))
        else:
            sentences.append(replace(sentence, matches=_near_matches(text, source, memory)))
    paragraph = replace(paragraph, sentences=sentences, typography=memory.typography)
    for join in reversed(matches.joins):  # Joining sentences changes the indices of those after them.
        paragraph = _match_join(paragraph, join, source.context, memory, glossary)
    if matches.is_emptied and not all(sentence.is_matched for sentence in paragraph.sentences):
        paragraph = paragraph.with_warning(TranslationWarning(WarningKind.REJECTED))
    return _warn_of_unusable_matches(paragraph, [source.text, *texts], memory)


def exact_matches(source: SourceText, sentence_texts: list[str], memory: Memory, prefix: str = "") -> ExactMatches:
    """Look up a text and each of its sentences. A match at the start counts only if it begins with the prefix."""

    def find(text: str, sentence_index: int) -> ExactMatch | None:
        match = memory.exact(text, source.context, sentence_place(source.place, sentence_index))
        if match and sentence_index == 0 and not tidy(match.translation.text).startswith(tidy(prefix)):
            return None
        return match

    whole = None
    if source.text.strip():
        whole = find(source.text, 0)
    if sentence_texts == [source.text.strip()]:
        sentences = [whole]
    else:
        sentences = [find(text, index) for index, text in enumerate(sentence_texts)]
    if not memory.reviewed:
        return ExactMatches(whole, sentences)

    review = memory.reviewed.of_text(source.place, source.text)
    # An option such as --no-split gives a text other sentences than those that were joined.
    joins = [join for join in review.joins if sentence_texts[join.start : join.stop] == join.sentences]
    return ExactMatches(whole, sentences, joins, review.is_emptied)


def whole_match(source: SourceText, memory: Memory) -> ExactMatch | None:
    """Look up a text as a whole, and not its sentences."""
    return exact_matches(source, [], memory).whole


def unused_match_warning(source: str, translation: str) -> TranslationWarning:
    """Return the warning for an approved translation that can't be used, with the syntax in which it differs."""
    in_source = _count_syntax(source)
    in_translation = _count_syntax(translation)
    differing = (in_source - in_translation) + (in_translation - in_source)
    # If nothing differs, the order or the markup is at fault.
    return TranslationWarning(WarningKind.MATCH_UNUSED, *(differing or in_source or [translation]))


def _count_syntax(text: str) -> Counter[str]:
    """Count a text's placeholders and tags, and the signs outside them that could belong to one."""
    spans = find_spans(text)
    syntax = Counter(text[span.start : span.end] for span in spans if span.role in ("variable", "tag"))
    syntax.update(character for character in mask(text, spans).text if character in SYNTAX_SIGNS)
    return syntax


def _near_matches(text: str, source: SourceText, memory: Memory) -> list[NearMatch]:
    """Return a sentence's near matches. For a plural form, each has its translation for that form if there is one."""
    matches = memory.near_matches(text, NEAR_MATCHES)
    if not source.forms:
        return matches
    for index, near in enumerate(matches):
        of_form = memory.exact(near.match.source, source.context)
        if of_form and of_form.is_approved:
            matches[index] = near._replace(match=replace(near.match, target=of_form.match.target))
    return matches


def _beats_whole(match: ExactMatch, whole: ExactMatch) -> bool:
    """Tell whether a sentence's match beats its whole text's. What is approved wins over an untouched draft."""
    if whole.is_untouched_draft and match.is_approved:
        return tidy(match.translation.text) not in tidy(whole.translation.text)
    if whole.is_approved and match.is_untouched_draft:
        return False
    return match.rank > whole.rank


def _keeps_tags_better(match: ExactMatch | None, whole: ExactMatch) -> bool:
    """Tell whether a text's only sentence has a match that is as good as the text's, and has its tags in place.

    That is so if the text has a tag outside the sentence, such as a footnote after it, which the match lacks.
    """
    if not match or match.rank != whole.rank:
        return False
    return match.translation.has_markup and not whole.translation.has_markup


def _match_join(
    paragraph: Paragraph, join: PlacedRows, context: str, memory: Memory, glossary: Glossary | None
) -> Paragraph:
    """Return a paragraph in which the sentences that a reviewer has joined are one matched sentence."""
    joined_range = Range(paragraph.ranges[join.start].start, paragraph.ranges[join.stop - 1].end)
    text = paragraph.text_at(joined_range)
    match = memory.exact_join(join, text, context)
    if not match:
        fields = differing_fields(text, " ".join(join.targets))
        return paragraph.with_warning(TranslationWarning(WarningKind.MATCH_UNUSED, *fields))

    sentence = _match_sentence(sentence_at(paragraph.masked, joined_range), text, match, memory, glossary)
    ranges = [*paragraph.ranges[: join.start], joined_range, *paragraph.ranges[join.stop :]]
    sentences = [*paragraph.sentences[: join.start], sentence, *paragraph.sentences[join.stop :]]
    return replace(paragraph, ranges=ranges, sentences=sentences)


def _match_whole(paragraph: Paragraph, match: ExactMatch, memory: Memory, glossary: Glossary | None) -> Paragraph:
    """Return a paragraph as one matched sentence. It stays masked only if the match lacks its markup."""
    if match.translation.has_markup:
        paragraph = replace(paragraph, spans=[], masked=MaskedText(paragraph.text, [], []))
    text = paragraph.masked.text
    text_range = without_edge_spaces(text, Range(0, len(text)))
    sentence = _match_sentence(sentence_at(paragraph.masked, text_range), paragraph.text, match, memory, glossary)
    return replace(paragraph, ranges=[text_range], sentences=[sentence], warnings=[], is_matched=True)


def _match_sentence(
    sentence: Sentence, text: str, match: ExactMatch, memory: Memory, glossary: Glossary | None
) -> Sentence:
    """Give a sentence its exact match as its one candidate. `text` is the sentence as it was looked up."""
    translation = match.translation.text
    # Its spans are masked, so that no tag is placed inside one.
    masked = mask(translation, [span._replace(role="literal") for span in find_spans(translation)])
    candidate = Candidate(number_placeholders(masked.text), score=0.0, origin="memory", spans=masked.spans)

    nearest = [NearMatch(match.match)]
    draft = match.draft
    if draft:  # This row of a review file is judged as it was when the file was written.
        candidate = replace(candidate, origin=draft.origin, confidence=draft.confidence)
        if draft.review:
            candidate = replace(candidate, doubts=(marked_earlier(draft.explanation),))
        if not draft.is_joined:
            nearest = memory.near_matches(text, 1)

    warnings = _doubts_about(match, text, memory.languages, glossary)
    if warnings:
        confidence = min(candidate.confidence, DOUBTED_CONFIDENCE)
        candidate = replace(candidate, warnings=warnings, confidence=confidence)
    if draft and draft.is_rejected:
        candidate = replace(candidate, warnings=(*warnings, TranslationWarning(WarningKind.REJECTED)))

    has_markup = match.translation.has_markup
    return replace(sentence, matches=nearest, is_matched=True, has_markup=has_markup, candidates=[candidate])


def _doubts_about(
    match: ExactMatch, text: str, languages: Languages, glossary: Glossary | None
) -> tuple[TranslationWarning, ...]:
    """Return each reason why a person should read an exact match."""
    translation = match.translation
    _, target_language = languages
    warnings = []
    if glossary and not match.match.is_confirmed:
        warnings += glossary.check(text, translation.text, target_language)
    if translation.replaced:
        warnings.append(TranslationWarning(WarningKind.MATCH_REPLACED, *translation.replaced))
    if match.draft and not match.draft.is_joined:  # The rest was checked when its review file was written.
        return tuple(warnings)

    if not translation.is_equal and not translation.replaced:
        warnings.append(TranslationWarning(WarningKind.MATCH_DIFFERS))
    if match.has_other_context:
        warnings.append(TranslationWarning(WarningKind.MATCH_CONTEXT))
    if match.has_rivals:
        warnings.append(TranslationWarning(WarningKind.MATCH_RIVALS))
    if match.is_part:
        warnings.append(TranslationWarning(WarningKind.MATCH_PART))
    if match.is_unsure:
        warnings.append(TranslationWarning(WarningKind.MATCH_UNSURE))
    if not (translation.has_markup and translation.is_sure):
        warnings.append(TranslationWarning(WarningKind.MATCH_TAGS))
    return tuple(warnings)


def _warn_of_unusable_matches(paragraph: Paragraph, texts: list[str], memory: Memory) -> Paragraph:
    """Warn if a text's newest translation can't be used, because it has lost or gained a field of the document."""
    markers = []
    for text in dict.fromkeys(texts):
        markers += memory.lost_markers(text)
    if not markers:
        return paragraph
    return paragraph.with_warning(TranslationWarning(WarningKind.MATCH_UNUSED, *markers))
