"""Notice a translation that goes round in a loop."""

from collections.abc import Sequence

from dragoman.inference.requests import Hypothesis, Request
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.vocabulary import Vocabulary

REPEATS = 4  # A phrase that occurs this many times in a row is a loop.
REPEATS_IF_UNENDED = 2  # Fewer are enough in a translation that ran on to its length limit.
LONGEST_PHRASE = 64  # In tokens.
NO_REPEAT = 3  # In the second search, no run of this many tokens may occur twice.


def is_loop(hypothesis: Hypothesis, request: Request, vocabularies: Vocabularies) -> bool:
    """Tell whether a phrase with letters occurs too often in a row, while the source repeats no such phrase."""
    times = REPEATS_IF_UNENDED if hypothesis.hit_limit else REPEATS
    written = hypothesis.ids[len(request.prefix) :]
    if not _repeats_words(written, times, vocabularies.target):
        return False
    return not _repeats_words(request.source, REPEATS - 1, vocabularies.source)


def _repeats_words(ids: Sequence[int], times: int, vocabulary: Vocabulary) -> bool:
    texts = map(vocabulary.decode, repeated_phrases(ids, times))
    return any(character.isalpha() for text in texts for character in text)


def repeated_phrases(ids: Sequence[int], times: int) -> list[Sequence[int]]:
    """Return the repeated phrase for each stretch of `ids` in which a phrase occurs `times` times in a row."""
    phrases = []
    for length in range(1, min(LONGEST_PHRASE, len(ids) // times) + 1):
        streak = 0  # How many tokens in a row have equalled the token one phrase before.
        for index in range(length, len(ids)):
            if ids[index] == ids[index - length]:
                streak += 1
            else:
                streak = 0
            if streak == length * (times - 1):
                phrases.append(ids[index + 1 - length : index + 1])
    return phrases
