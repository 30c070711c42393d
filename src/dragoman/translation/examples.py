"""Choose the near matches that are to guide a segment's search, and put them as the model would read and write them."""

from dragoman.data.placeholders import mask_shared_spans
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Example
from dragoman.memory.keys import without_markup
from dragoman.memory.memory import Match, NearMatch
from dragoman.protect.casing import is_all_caps, sentence_cased
from dragoman.protect.masking import mask, write_placeholders
from dragoman.text.lines import tidy
from dragoman.text.negation import may_differ_in_negation
from dragoman.text.vocabulary import END
from dragoman.translation.familiarity import shares_unfamiliar_word
from dragoman.translation.letters import source_ids, without_invisibles
from dragoman.translation.segment import Segment

MIN_GUIDE = 30  # The least similarity of a match that guides.
MARGIN = 15  # One this much less similar than the nearest adds more time than quality.
CLOSE = 75  # From this similarity, a match guides whichever words it shares.


def examples_for(segment: Segment, model: LoadedModel, protected: bool) -> list[Example]:
    """Return a segment's examples. One that differs in a negation would talk the model out of it, or into it."""
    least = max(MIN_GUIDE, segment.matches[0].match.similarity - MARGIN) if segment.matches else 0
    near = (each.match for each in segment.matches if each.match.similarity >= least and _teaches(each, segment, model))
    text, language = " ".join([segment.source, *(span.text for span in segment.spans)]), model.direction.source
    alike = (match for match in near if not may_differ_in_negation(text, without_markup(match.source), language))
    examples = (_example(match, model, protected) for match in alike)
    return [each for each in examples if max(len(each.source), len(each.target)) <= model.manifest.longest_scored]


def _teaches(near: NearMatch, segment: Segment, model: LoadedModel) -> bool:
    """Tell whether a match may know better than the model. One that shares only words such as "a man in" doesn't."""
    familiar = model.calibration.familiar
    if familiar is None or near.match.similarity >= CLOSE or not near.shares_no_rare_word:
        return True
    return shares_unfamiliar_word(segment.source, near.match.source, familiar)


def _example(match: Match, model: LoadedModel, protected: bool) -> Example:
    pair = mask_shared_spans(mask(match.source), mask(match.target)) if protected else Pair(match.source, match.target)
    source, target = map(sentence_cased, pair) if protected and is_all_caps(pair.source) else pair
    written = model.vocabularies.target.encode(tidy(write_placeholders(target)))
    return Example(tuple(source_ids(without_invisibles(source), model)), (*written, END), match.similarity / 100)
