"""Count the sentences that need review, and write the summary that is logged after a translation."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from dragoman.results import Translation

log = logging.getLogger(__name__)

UNFAMILIAR = "This text is unlike what the model learned from, so read all of its translation."
# The most line or text numbers that a summary lists.
SHOWN_PLACES = 20
MIN_TO_JUDGE = 5  # Fewer sentences say too little about a text as a whole.


@dataclass
class ReviewCount:
    """A review count adds up a text's sentences as they are translated."""

    sentences: int = 0
    review: int = 0  # The sentences that need review.
    unfamiliar: int = 0  # The sentences that are unlike what the model learned from.
    origins: Counter[str] = field(default_factory=Counter)  # How many sentences have each origin.
    places: list[int] = field(default_factory=list)  # The numbers of the first lines or texts that need review.

    def add(self, translation: Translation, place: int) -> None:
        """Count the sentences of one line or text. `place` is its number."""
        sentence_count = len(translation.sentences)
        marked_count = len([sentence for sentence in translation.sentences if sentence.review])
        if translation.review:
            # A text that needs review counts as one sentence even if it never reached the model.
            sentence_count = max(1, sentence_count)
            marked_count = max(1, marked_count)
            # One number more than is shown is kept, so that the summary knows when to say "and more".
            if len(self.places) <= SHOWN_PLACES and place not in self.places:
                self.places.append(place)
        self.sentences += sentence_count
        self.review += marked_count
        self.unfamiliar += len([sentence for sentence in translation.sentences if sentence.is_unfamiliar])
        self.origins.update(sentence.origin for sentence in translation.sentences)

    @property
    def is_unfamiliar(self) -> bool:
        """Tell whether the text as a whole is unlike what the model learned from."""
        return self.sentences >= MIN_TO_JUDGE and self.unfamiliar > self.sentences / 2

    def reuse(self) -> str:
        """Say how many sentences owe something to a memory. Return an empty string if none do."""
        matched = self.origins["memory"]
        guided = self.origins["guided"]
        if not matched and not guided:
            return ""
        return f"Sentences from the memory: {matched:,}. Guided by near matches: {guided:,}."

    def summary(self, unit: str = "line") -> str:
        """Say how many sentences need review, and in which lines or other units."""
        noun = "sentence" if self.sentences == 1 else "sentences"
        verb = "needs" if self.review == 1 else "need"
        counted = f"{self.review:,} of {self.sentences:,} {noun} {verb} review"
        if self.is_unfamiliar:
            return f"{counted}. {UNFAMILIAR}"
        if self.review in (0, self.sentences):
            return f"{counted}."

        places = ", ".join(map(str, self.places[:SHOWN_PLACES]))
        if len(self.places) > SHOWN_PLACES:
            places += " and more"
        if len(self.places) > 1:
            unit += "s"
        return f"{counted}, in {unit} {places}."

    def log(self, unit: str = "line") -> None:
        """Log the summary of a translation. It is a warning if anything needs review."""
        if self.reuse():
            log.info(self.reuse())
        if self.review:
            log.warning(self.summary(unit))
        else:
            log.info(self.summary(unit))
