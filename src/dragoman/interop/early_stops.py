"""Know the published models that end a translation early, however much of the source is left.

A model is recognised by what its folder already holds, so an import that was cached long ago is recognised too.
"""

from dragoman.storage.manifest import Manifest
from dragoman.text.vocabulary import Vocabulary

# The original T5 ends after about 113 tokens, and its French and German have about 1.5 for each token of English.
T5_SOURCE_TOKENS = 76  # The direction's prefix and END are included.
_T5_SENTINEL = "<extra_id_0>"


def stops_early(source_tokens: int, manifest: Manifest, vocabulary: Vocabulary) -> bool:
    """Tell whether a model is known not to finish the translation of a source of this length."""
    if source_tokens <= T5_SOURCE_TOKENS:
        return False
    return not manifest.model.gated and _T5_SENTINEL in vocabulary.pieces  # T5's successors are gated.
