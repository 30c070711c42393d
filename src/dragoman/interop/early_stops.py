"""Know the published models that end a translation early, however much of the source is left.

A model is recognised by what its folder already holds, so an import that was cached long ago is recognised too.
"""

from dragoman.storage.manifest import Manifest
from dragoman.text.vocabulary import Vocabulary

T5_TARGET_TOKENS = 114  # The original T5 ends here, even within a word. END is included.
T5_SOURCE_TOKENS = 76  # Its French has about 1.5 tokens for each of these, which include the prefix and END.
_T5_SENTINEL = "<extra_id_0>"


def will_stop_early(source_tokens: int, manifest: Manifest, vocabulary: Vocabulary) -> bool:
    """Tell whether a model is unlikely to finish the translation of a source of this length."""
    return source_tokens > T5_SOURCE_TOKENS and _is_original_t5(manifest, vocabulary)


def has_stopped_early(target_tokens: int, manifest: Manifest, vocabulary: Vocabulary) -> bool:
    """Tell whether a translation has the length at which its model always ends."""
    return target_tokens == T5_TARGET_TOKENS and _is_original_t5(manifest, vocabulary)


def _is_original_t5(manifest: Manifest, vocabulary: Vocabulary) -> bool:
    return not manifest.model.gated and _T5_SENTINEL in vocabulary.pieces  # T5's successors are gated.
