"""Find the few sources of a large memory that may be near a text, with Tantivy's inverted index.

The terms are pairs of words, and for a short text its words too. A search takes the rarest terms first, and stops
at a fixed number of postings. Every term has the same weight, as every word has in the edit distance.

The search is approximate. It nearly always finds a close match, but can miss a weak one.
"""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, cast

from tantivy import Document, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

CANDIDATES_PER_ROOT = 1.5  # A search returns up to this many sources, times the square root of the number indexed,
MIN_CANDIDATES = 400  # or this many if that is more.
MAX_SHORT_WORDS = 8  # A text of up to this many words is searched by its single words too.
MAX_POSTINGS = 1_000_000
MIN_TERMS = 3
MAX_TERMS = 64
MIN_COMMON_SOURCES = 100  # However small the memory, a word in at most this many sources is rare.
WRITER_BYTES = 256 << 20


class _SearchTerm(NamedTuple):
    """A word or a pair of words, written as in `Keys.words`. Terms sort with the rarest first."""

    source_count: int
    text: str


def write_index(folder: Path, sources: Iterable[tuple[int, str]]) -> None:
    """Index sources, each given as its number and its `Keys.words`."""
    builder = SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="grams", index_option="freq")
    builder.add_unsigned_field("number", fast=True)
    folder.mkdir()
    index = Index(builder.build(), str(folder))
    # Each character is a word, so these n-grams are the words and their pairs.
    index.register_tokenizer("grams", TextAnalyzerBuilder(Tokenizer.ngram(1, 2)).build())
    writer = index.writer(WRITER_BYTES, num_threads=1)
    for number, words in sources:
        document = Document(words=words)
        document.add_unsigned("number", number)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


class InvertedIndex:
    """The index that `write_index` has written, open for searching."""

    def __init__(self, folder: Path) -> None:
        index = Index.open(str(folder))
        index.config_reader("manual")  # Otherwise a thread would watch the folder.
        self._schema = index.schema
        self._searcher = index.searcher()

    def candidates(self, words: str) -> list[int]:
        """Return the numbers of the sources that share the most terms with these words."""
        terms = self._known_terms(words, length=2)
        if len(words) <= MAX_SHORT_WORDS or len(terms) < MIN_TERMS:
            terms += self._known_terms(words, length=1)
        clauses = [(Occur.Should, self._query(term)) for term in _affordable_terms(terms)]
        limit = max(MIN_CANDIDATES, int(CANDIDATES_PER_ROOT * math.sqrt(self._searcher.num_docs)))
        hits = self._searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        addresses = [address for _, address in hits]
        return cast(list[int], self._searcher.fast_field_values("number", addresses))

    def are_common(self, words: Iterable[str]) -> bool:
        """Tell whether every one of these words is common.

        A common word occurs in more than MIN_COMMON_SOURCES sources, and in more than the square root of the number of
        sources.
        """
        threshold = max(MIN_COMMON_SOURCES, math.sqrt(self._searcher.num_docs))
        return all(self._searcher.doc_freq("words", word) > threshold for word in words)

    def _known_terms(self, words: str, length: int) -> list[_SearchTerm]:
        """Return the runs of `length` consecutive words that occur in at least one indexed source."""
        runs = {words[start : start + length] for start in range(len(words) - length + 1)}
        terms = [_SearchTerm(self._searcher.doc_freq("words", run), run) for run in runs]
        return [term for term in terms if term.source_count]

    def _query(self, term: _SearchTerm) -> Query:
        """Return a query for one term, with a boost that undoes Tantivy's preference for rare terms."""
        inverse_frequency = math.log(1 + self._searcher.num_docs / term.source_count)
        query = Query.term_query(self._schema, "words", term.text, "freq")
        return Query.boost_query(query, 1 / inverse_frequency)


def _affordable_terms(terms: list[_SearchTerm]) -> list[_SearchTerm]:
    """Return the rarest terms, up to a total of MAX_POSTINGS postings.

    MIN_TERMS terms are taken even if they have more postings than that, and never more than MAX_TERMS.
    """
    affordable: list[_SearchTerm] = []
    posting_count = 0
    for term in sorted(terms)[:MAX_TERMS]:
        posting_count += term.source_count
        if posting_count > MAX_POSTINGS and len(affordable) >= MIN_TERMS:
            break
        affordable.append(term)
    return affordable
