"""BLEU and chrF, as sacreBLEU computes them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from dragoman.text.languages import base_language

log = logging.getLogger(__name__)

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
        tokenizer = _TOKENIZERS.get(base_language(language))
        if not tokenizer and sum(map(len, references)) > 15 * sum(len(line.split()) for line in references):
            log.warning(
                "The references have few spaces, so BLEU may not find their words. Go by chrF, or name their language "
                "with --to, by a code such as zh, ja or th."
            )
        self.bleu = BLEU(tokenize=tokenizer, force=True, references=[references])
        self.chrf = CHRF(references=[references])

    def score(self, translations: Sequence[str]) -> Overlap:
        return Overlap(
            self.bleu.corpus_score(translations, None).score,
            self.chrf.corpus_score(translations, None).score,
            str(self.bleu.get_signature()),
            str(self.chrf.get_signature()),
        )
