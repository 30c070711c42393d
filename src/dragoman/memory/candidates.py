"""Find the few sources of a large memory that may be near a text, with Tantivy's inverted index.

The terms are pairs of words, and for a short text its words too. A search takes the rarest of them first, and stops
at a fixed number of postings. Each counts alike, as each word does in the edit distance.
"""

import math
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import cast

from tantivy import Document, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

CANDIDATES_PER_ROOT = 1.5  # Times the square root of the number of sources, and at least MIN_CANDIDATES.
MIN_CANDIDATES, SHORT_WORDS = 400, 8
MAX_POSTINGS, MIN_TERMS, MAX_TERMS = 1_000_000, 3, 64
MIN_COMMON = 100
WRITER_BYTES = 256 << 20


def write_index(folder: Path, sources: Iterable[tuple[int, str]]) -> None:
    """Index sources, each given as its number and its `Keys.words`."""
    builder = SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="grams", index_option="freq")
    builder.add_unsigned_field("number", fast=True)
    folder.mkdir()
    index = Index(builder.build(), str(folder))
    index.register_tokenizer("grams", TextAnalyzerBuilder(Tokenizer.ngram(1, 2)).build())
    writer = index.writer(WRITER_BYTES, num_threads=1)
    for number, words in sources:
        document = Document(words=words)
        document.add_unsigned("number", number)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


class InvertedIndex:
    def __init__(self, folder: Path) -> None:
        index = Index.open(str(folder))
        index.config_reader("manual")  # Otherwise a thread would watch the folder.
        self._schema, self._searcher = index.schema, index.searcher()

    def candidates(self, words: str) -> list[int]:
        """Return the numbers of the sources that share the most terms with these words."""
        sources, counted = self._searcher.num_docs, self._counted(words, 2)
        if len(words) <= SHORT_WORDS or len(counted) < MIN_TERMS:
            counted = sorted(counted + self._counted(words, 1))
        affordable = sum(total <= MAX_POSTINGS for total in accumulate(count for count, _ in counted))
        clauses = [
            (
                Occur.Should,
                Query.boost_query(self._query(term), 1 / math.log(1 + sources / count)),
            )  # It undoes the IDF.
            for count, term in counted[: min(MAX_TERMS, max(MIN_TERMS, affordable))]
        ]
        limit = max(MIN_CANDIDATES, int(CANDIDATES_PER_ROOT * math.sqrt(sources)))
        hits = self._searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        return cast(list[int], self._searcher.fast_field_values("number", [address for _, address in hits]))

    def are_common(self, words: Iterable[str]) -> bool:
        """Tell whether each word is in more sources than the square root of their number, and than MIN_COMMON."""
        least = max(MIN_COMMON, math.sqrt(self._searcher.num_docs))
        return all(self._searcher.doc_freq("words", word) > least for word in words)

    def _counted(self, words: str, size: int) -> list[tuple[int, str]]:
        """Return the terms of `size` words that any source has, each after its number of sources, the rarest first."""
        terms = {words[start : start + size] for start in range(len(words) - size + 1)}
        return sorted((count, term) for term in terms if (count := self._searcher.doc_freq("words", term)))

    def _query(self, term: str) -> Query:
        return Query.term_query(self._schema, "words", term, "freq")
