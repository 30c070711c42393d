"""BLEU as the paper's Table 2 has it, after `get_ende_bleu.sh` in the authors' tensor2tensor.

It counts Moses's tokens, with case. In German it also splits compounds at their hyphens, which gives more n-grams that
match. So it reads higher than sacreBLEU, and can be compared only with figures of the same kind.
"""

import re
from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU

from dragoman.text.languages import base_language


def paper_bleu(translations: Sequence[str], references: Sequence[str], language: str) -> float:
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    base = base_language(language)
    normalizer, tokenizer = MosesPunctNormalizer(base), MosesTokenizer(base)

    def tokens(text: str) -> str:
        split: str = tokenizer.tokenize(normalizer.replace_unicode_punct(text), return_str=True)
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", split) if base == "de" else split

    bleu = BLEU(tokenize="none", smooth_method="none", force=True)
    return float(bleu.corpus_score(list(map(tokens, translations)), [list(map(tokens, references))]).score)
