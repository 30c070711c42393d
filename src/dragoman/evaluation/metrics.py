"""BLEU and chrF, as sacreBLEU computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from dragoman.text.languages import base_language

# BLEU needs words, and these languages have no spaces between theirs. sacreBLEU's own choice for Japanese needs
# MeCab, so characters stand in. The signature names what was used.
_TOKENIZERS = {"zh": "zh", "yue": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my", "bo"), "char")


@dataclass(frozen=True)
class Overlap:
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str


class Metrics:
    """Scores translations against fixed references, whose n-grams are counted once."""

    def __init__(self, references: Sequence[str], language: str) -> None:
        self.bleu = BLEU(tokenize=_TOKENIZERS.get(base_language(language)), force=True, references=[references])
        self.chrf = CHRF(references=[references])

    def score(self, translations: Sequence[str]) -> Overlap:
        return Overlap(
            self.bleu.corpus_score(translations, None).score,
            self.chrf.corpus_score(translations, None).score,
            str(self.bleu.get_signature()),
            str(self.chrf.get_signature()),
        )
