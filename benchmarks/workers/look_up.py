"""Open a corpus as a memory and look up a file's lines. Print the seconds, and each line's best similarity.

The arguments are the corpus, the file and the target language.
"""

import json
import sys
import time
from pathlib import Path

from dragoman.memory.memory import Memory
from dragoman.text.lines import read_lines

NEAR_MATCHES = 4  # As many as a translation asks for.


def best_similarity(memory: Memory, text: str) -> int:
    """Do the look-ups that a translation does, and return the similarity of the nearest match, or 0."""
    memory.exact(text)
    matches = memory.nearest(text, NEAR_MATCHES)
    if not matches:
        return 0
    return matches[0].similarity


def main() -> None:
    corpus, queries, target = sys.argv[1:]
    memory = Memory(("en", target)).with_corpora(corpus)
    texts = read_lines(Path(queries))
    began = time.perf_counter()
    similarities = [best_similarity(memory, text) for text in texts]
    print(json.dumps({"seconds": time.perf_counter() - began, "similarities": similarities}))


if __name__ == "__main__":
    main()
