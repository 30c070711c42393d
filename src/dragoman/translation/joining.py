"""Join the translations of a sentence's parts into translations of the whole sentence.

A model tends to make a sentence of each part, with a capital and a full stop. At a seam, the source's mark replaces the
stop. Only the model knows whether the capital is a name's or a German noun's, and whether its language wants a comma
that the source lacks. So it scores the few words around the seam, written in each way.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice, pairwise, product
from typing import NamedTuple

import regex

from dragoman.inference.loading import LoadedModel
from dragoman.protect.casing import is_all_caps, to_upper_case
from dragoman.protect.masking import PLACEHOLDERS, write_placeholders
from dragoman.results import joint_origin
from dragoman.text.languages import base_language, spaces_sentences
from dragoman.text.vocabulary import END
from dragoman.text.words import UNSPACED
from dragoman.translation.letters import source_ids
from dragoman.translation.restore import best_combinations
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import merge_warnings

CONTEXT_WORDS = 6  # How many words before a seam the model reads, and how many after it in the source.
SCORED_WORDS = 2  # How many words after a seam it scores.
DEFAULT_BONUS = 0.5  # In log-probability, for the seam that follows the source.
MAX_CONTEXT_CHARACTERS = 60  # This bounds the context in a script with no spaces.

_FINAL_MARK = re.compile(r"(?:\s*[.!?,;:。！？，；：、،]+|\s+[-–—])$")
_LEADING_MARK = re.compile(r"^[,;，、]\s*(?=\S)")
_SENTENCE_ENDS = ".!?。！？"
_FULL_WIDTH = str.maketrans(".!?,;:", "。！？，；：")
_HALF_WIDTH = str.maketrans("。！？，；：、،", ".!?,;:,,")
_SPACED_LETTERS = regex.compile(rf"[\w--[{UNSPACED}]]{{2}}", regex.VERSION1)
_CAPITALIZED = regex.compile(r"\p{Lu}(?![\p{Lu}\d])")


class Part(NamedTuple):
    """A part is a stretch of a sentence, which is translated as a sentence of its own."""

    start: int  # Its position in the whole sentence's source.
    sentence: Sentence

    @property
    def end(self) -> int:
        return self.start + len(self.sentence.source)


class _Seam(NamedTuple):
    """A seam is one way to write the meeting of two parts' translations."""

    mark: str  # It replaces the first part's final mark, and ends with any space.
    initial: str  # It replaces the second part's first character.


def join_parts(whole: Sentence, parts: Sequence[Part], model: LoadedModel, is_sampled: bool) -> list[Candidate]:
    """Return the best translations of a sentence that its parts' candidates make, or one for each sample."""
    candidate_lists = []
    for part in parts:
        candidate_lists.append([_as_in_whole(candidate, part, whole, model) for candidate in part.sentence.candidates])
    count = max(map(len, candidate_lists))
    if is_sampled:
        # A part with no letters has only one candidate, which serves every sample.
        draws = zip(*map(cycle, candidate_lists), strict=False)
        return [_join(whole, parts, samples, model) for samples in islice(draws, count)]

    by_text: dict[str, Candidate] = {}  # Candidates that differ only at a seam become the same text.
    for candidates in best_combinations(candidate_lists, count):
        joined = _join(whole, parts, candidates, model)
        by_text.setdefault(joined.text, joined)
    return list(by_text.values())


def _as_in_whole(candidate: Candidate, part: Part, whole: Sentence, model: LoadedModel) -> Candidate:
    """Give a part's candidate the whole sentence's numbers for its placeholders, and its source's capitals."""
    shift = sum(span.at < part.start for span in whole.spans) % len(PLACEHOLDERS)
    text = candidate.text.translate(str.maketrans(PLACEHOLDERS, PLACEHOLDERS[shift:] + PLACEHOLDERS[:shift]))
    if whole.constraints.protected and is_all_caps(part.sentence.source):
        prefix = part.sentence.constraints.prefix
        text = prefix + to_upper_case(text[len(prefix) :], model.direction.target)
    return replace(candidate, text=text)


def _join(whole: Sentence, parts: Sequence[Part], candidates: Sequence[Candidate], model: LoadedModel) -> Candidate:
    text = candidates[0].text
    seams = []
    for (left, right), candidate in zip(pairwise(parts), candidates[1:], strict=True):
        stem = text[: max(len(whole.constraints.prefix), len(text) - len(_final_mark(text)))]
        following = _LEADING_MARK.sub("", candidate.text)
        choices = _possible_seams(whole.source, left, right, text, following, model.direction.target)
        seam = _likeliest(choices, whole.source, right.start, stem, following, model)
        text = stem.removesuffix(seam.mark.rstrip()) + seam.mark
        seams.append((right.start, len(text)))
        text += seam.initial + following[1:]

    lengths = [len(part.sentence.source) for part in parts]
    weighted = [length * candidate.confidence for length, candidate in zip(lengths, candidates, strict=True)]
    confidence = round(sum(weighted) / sum(lengths))
    doubts = merge_warnings(doubt for candidate in candidates for doubt in candidate.doubts)
    return Candidate(
        text=text,
        score=sum(candidate.score for candidate in candidates),
        warnings=merge_warnings(warning for candidate in candidates for warning in candidate.warnings),
        token_count=sum(candidate.token_count for candidate in candidates),
        origin=joint_origin(candidate.origin for candidate in candidates),
        confidence=confidence,
        doubts=doubts if confidence < model.calibration.review_below else (),
        seams=tuple(seams),
    )


def _final_mark(text: str) -> str:
    """Return the punctuation that ends a text, with any space before it."""
    match = _FINAL_MARK.search(text[-MAX_CONTEXT_CHARACTERS:])
    return match[0] if match else ""


def _possible_seams(source: str, left: Part, right: Part, before: str, after: str, language: str) -> list[_Seam]:
    """Return the ways to join the translations `before` and `after`. The one that follows the source is first."""
    source_mark = _final_mark(left.sentence.source)
    is_inside_word = _SPACED_LETTERS.fullmatch(source, right.start - 1, right.start + 1)
    space = " " if spaces_sentences(language) and not is_inside_word else ""
    if source_mark:
        marks = [_translate_mark(source_mark, _final_mark(before), language)]
    elif space:
        marks = ["", ","]
    else:
        marks = [""]

    initials = [after[0]]
    begins_sentence = source_mark and source_mark[-1] in _SENTENCE_ENDS
    is_copied = after.split()[0] == right.sentence.source.split()[0]
    if _CAPITALIZED.match(after) and not begins_sentence and not is_copied:
        initials.insert(0, after[0].lower()[0])  # The lower case of İ has a second character.
    return [_Seam(mark + space, initial) for mark, initial in product(marks, initials)]


def _translate_mark(source_mark: str, written_mark: str, language: str) -> str:
    """Return a source's mark as the target language writes it. The model's form is kept if it is the same mark."""
    mark = source_mark.translate(_HALF_WIDTH)
    if written_mark.translate(_HALF_WIDTH).strip() == mark.strip():
        return written_mark.replace(" ,", ",")
    if mark == ".,":  # The stop is that of an abbreviation, which the translation may not have.
        mark = ","
    if spaces_sentences(language):
        return mark
    if base_language(language) == "ja":
        mark = mark.replace(",", "、")
    return mark.translate(_FULL_WIDTH)


def _likeliest(seams: list[_Seam], source: str, cut: int, before: str, after: str, model: LoadedModel) -> _Seam:
    """Return the seam with which the model finds the words around it likeliest. `cut` is its place in the source."""
    if len(seams) == 1:
        return seams[0]
    context = source_ids(_last_words(source[:cut]) + " " + _first_words(source[cut:], CONTEXT_WORDS), model)
    pairs = []
    for seam in seams:
        text = _last_words(before) + seam.mark + seam.initial + _first_words(after, SCORED_WORDS)[1:]
        pairs.append((context, [*model.vocabularies.target.encode(write_placeholders(text)), END]))
    if max(len(ids) for pair in pairs for ids in pair) > model.manifest.max_scored_tokens:
        return seams[0]
    # The translation goes on after these words, so the probability of END is left out.
    scores = [sum(log_probs[:-1]) for log_probs in model.backend.log_probabilities(pairs)]
    scores[0] += DEFAULT_BONUS
    return seams[scores.index(max(scores))]


def _last_words(text: str) -> str:
    return " ".join(text[-MAX_CONTEXT_CHARACTERS:].split()[-CONTEXT_WORDS:])


def _first_words(text: str, count: int) -> str:
    return " ".join(text[:MAX_CONTEXT_CHARACTERS].split()[:count])
