"""Choose the near matches that are to guide a sentence's search, and encode them as the model reads and writes.

Even a very close match only guides. Copying it can score a higher BLEU, but only because BLEU hardly notices the one
word that had to change.
"""

from dragoman.data.placeholders import mask_shared_spans
from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Example
from dragoman.memory.keys import without_markup
from dragoman.memory.memory import NearMatch
from dragoman.protect.casing import is_all_caps, to_sentence_case
from dragoman.protect.masking import mask, write_placeholders
from dragoman.results import Match
from dragoman.text.lines import tidy
from dragoman.text.negation import may_differ_in_negation
from dragoman.text.vocabulary import END
from dragoman.translation.familiarity import shares_unfamiliar_word
from dragoman.translation.letters import source_ids, without_invisibles
from dragoman.translation.sentence import Sentence

MIN_SIMILARITY = 30  # In percent. A match that is less similar never guides.
MARGIN = 15  # A match that is over this many points less similar than the nearest adds more time than quality.
CLOSE_SIMILARITY = 75  # A match that is this similar guides whichever words it shares.


def examples_for(sentence: Sentence, model: LoadedModel, protected: bool) -> list[Example]:
    """Return the near matches that are to guide a sentence, the nearest first."""
    if not sentence.matches:
        return []
    min_similarity = max(MIN_SIMILARITY, sentence.matches[0].match.similarity - MARGIN)
    text = " ".join([sentence.source, *(span.text for span in sentence.spans)])

    examples = []
    for near in sentence.matches:
        if near.match.similarity < min_similarity or not _may_know_better(near, sentence, model):
            continue
        # A match that differs in a negation could make the model drop a negation, or add one.
        if may_differ_in_negation(text, without_markup(near.match.source), model.direction.source):
            continue
        example = _encode(near.match, model, protected)
        if max(len(example.source), len(example.target)) <= model.manifest.max_scored_tokens:
            examples.append(example)
    return examples


def _may_know_better(near: NearMatch, sentence: Sentence, model: LoadedModel) -> bool:
    """Tell whether a match may teach the model anything. A weak match on words like "a man in" doesn't.

    A correction always may. So may any match for a published model, whose familiar words are unknown.
    """
    familiar = model.calibration.familiar
    if familiar is None or near.match.similarity >= CLOSE_SIMILARITY or not near.shares_no_rare_word:
        return True
    return shares_unfamiliar_word(sentence.source, near.match.source, familiar)


def _encode(match: Match, model: LoadedModel, protected: bool) -> Example:
    pair = Pair(match.source, match.target)
    if protected:
        pair = mask_shared_spans(mask(pair.source), mask(pair.target))
        if is_all_caps(pair.source):
            pair = Pair(to_sentence_case(pair.source), to_sentence_case(pair.target))
    source = source_ids(without_invisibles(pair.source), model)
    target = model.vocabularies.target.encode(tidy(write_placeholders(pair.target)))
    return Example(tuple(source), (*target, END), match.similarity / 100)
