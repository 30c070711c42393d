"""Count the sentences that need review, and word the lines that end a translation."""

from collections import Counter
from dataclasses import dataclass, field

from dragoman.translation.result import Translation

UNFAMILIAR = "This text is unlike what the model learned from, so read all of its translation."
SHOWN_PLACES = 20
MIN_TO_JUDGE = 5  # Fewer sentences say too little about a text as a whole.


@dataclass
class ReviewCount:
    """A review count is kept of the sentences of a text, as their translations come."""

    sentences: int = 0
    review: int = 0
    unfamiliar: int = 0
    origins: Counter[str] = field(default_factory=Counter)  # Of the sentences.
    places: list[int] = field(default_factory=list)  # The first lines or texts that need review, from 1.

    def add(self, translation: Translation, place: int) -> None:
        # A text that never reached the model counts as one sentence, if it is marked.
        self.sentences += max(len(translation.sentences), translation.review)
        self.review += max(sum(sentence.review for sentence in translation.sentences), translation.review)
        self.unfamiliar += sum(sentence.is_unfamiliar for sentence in translation.sentences)
        self.origins.update(sentence.origin for sentence in translation.sentences)
        if translation.review and len(self.places) <= SHOWN_PLACES and place not in self.places:
            self.places.append(place)

    @property
    def is_unfamiliar(self) -> bool:
        """Tell whether the text as a whole is unlike what the model learned from."""
        return self.sentences >= MIN_TO_JUDGE and 2 * self.unfamiliar > self.sentences

    def reuse(self) -> str:
        """Say how many sentences owe something to a memory, if any do."""
        matched, guided = self.origins["memory"], self.origins["guided"]
        return f"Sentences from the memory: {matched:,}. Guided by near matches: {guided:,}." * bool(matched or guided)

    def summary(self, unit: str = "line") -> str:
        """Say how many sentences need review, and in which lines or other units."""
        sentences, need = "sentence" + "s" * (self.sentences != 1), "needs" if self.review == 1 else "need"
        counted = f"{self.review:,} of {self.sentences:,} {sentences} {need} review"
        if self.is_unfamiliar:
            return f"{counted}. {UNFAMILIAR}"
        if self.review in (0, self.sentences):
            return f"{counted}."
        places = ", ".join(map(str, self.places[:SHOWN_PLACES])) + " and more" * (len(self.places) > SHOWN_PLACES)
        return f"{counted}, in {unit}{'s' * (len(self.places) > 1)} {places}."
