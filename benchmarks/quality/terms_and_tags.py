"""Measure how often glossary terms and inline markup come out right, from English.

The terms, and the words whose translation is known, are drawn from the references by counting: see `common/lexicon.py`.
The part `grammar` instead takes the model-written lists in `terms/`, which are in dictionary form. It translates the
lines whose reference has such a term and whose translation lacks it, and can write them out to be read.
"""

import csv
import random
import re
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from html import escape
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree
from markdown_it import MarkdownIt
from sacrebleu import corpus_bleu, corpus_chrf

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.documents import WORD_NAMESPACE, WORD_PART, word_document
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.lexicon import consistent_terms, known_translations, words_of
from benchmarks.common.reporting import Row, percentage, print_table
from dragoman import Translator, translate_file
from dragoman.formats.pairs import Pair
from dragoman.protect.glossary import Glossary
from dragoman.protect.term_finder import find_occurrences
from dragoman.results import Translation
from dragoman.warnings import WarningKind

TERM_LISTS = Path(__file__).parent / "terms"
WORD_COUNTS = range(5, 33)  # Of the sources whose grammar is to be read.
SPARE_LINES = 3  # This many lines are tried for each that is wanted, since the model often chooses the term itself.
RIGHT_WORD = "Around just the right word"
BOLD_TAG = re.compile("</?b>")
MARKDOWN_SYNTAX = re.compile(
    r"""
    [*_`<\[\]&\\]
    | ^[-+#>]               # It would begin a block.
    | (?<=\d)[.)](?=[ ])    # It could end a list item's number.
    """,
    re.VERBOSE,
)
# Each of these puts markup around a word.
MARKDOWN_MARKUP = {"Bold in Markdown": "**{}**", "A link in Markdown": "[{}](a.html)"}
WORD_MARKUP = {
    "Bold in Word": "<w:r><w:rPr><w:b/></w:rPr><w:t>{}</w:t></w:r>",
    "A link in Word": '<w:hyperlink w:anchor="a"><w:r><w:t>{}</w:t></w:r></w:hyperlink>',
}


class Line(NamedTuple):
    source: str
    reference: str
    translation: str  # With no glossary and no markup.


class TermCase(NamedTuple):
    line: Line
    glossary: dict[str, str]  # The listed terms that its reference uses.


class MarkupCase(NamedTuple):
    """A source, cut around the word that gets markup."""

    before: str
    word: str
    after: str
    word_translation: str
    plain_translation: str


def required_terms(source: str, glossary: dict[str, str]) -> list[str]:
    """Return the translation of each term in a source."""
    terms = [glossary.get(word) or glossary.get(word.lower()) for word in words_of(source)]
    return [term for term in terms if term]


def missing_terms(source: str, translation: str, glossary: dict[str, str]) -> list[str]:
    words = words_of(translation)
    if words:  # A sentence begins with a capital, whatever the term's case.
        first = words[0]
        words.append(first[0].lower() + first[1:])
    return [term for term in required_terms(source, glossary) if term not in words]


def glossary_row(name: str, texts: list[str], lines: list[Line], glossary: dict[str, str]) -> Row:
    total = 0
    missing = 0
    for line, text in zip(lines, texts, strict=True):
        total += len(required_terms(line.source, glossary))
        missing += len(missing_terms(line.source, text, glossary))
    bleu = corpus_bleu(texts, [[line.reference for line in lines]]).score
    return {"System": name, f"Of {total:,} terms, present": percentage(total - missing, total), "BLEU": f"{bleu:.2f}"}


def is_forced(translation: Translation) -> bool:
    return any(warning.kind is WarningKind.TERM_FORCED for warning in translation.warnings)


def glossary_rows(translator: Translator, lines: list[Line], glossary: dict[str, str]) -> Iterator[Row]:
    # The glossary can't change a line that has none of its terms.
    sources = [line.source for line in lines if required_terms(line.source, glossary)]
    translations = [best for (best,) in translator.n_best(sources, glossary=glossary)]
    with_glossary = {source: translation.text for source, translation in zip(sources, translations, strict=True)}
    texts = [with_glossary.get(line.source, line.translation) for line in lines]
    row = glossary_row("**Glossary**", texts, lines, glossary)
    row["Lines in which one was forced"] = f"{len(list(filter(is_forced, translations))):,} of {len(sources):,}"
    yield row

    yield glossary_row("No glossary", [line.translation for line in lines], lines, glossary)
    appended = [" ".join([line.translation, *missing_terms(line.source, line.translation, glossary)]) for line in lines]
    yield glossary_row("Missing terms put at the end", appended, lines, glossary)


def read_term_list(language: str) -> dict[str, str]:
    with (TERM_LISTS / f"{language}.csv").open(encoding="utf-8", newline="") as file:
        return {row["en"]: row[language] for row in csv.DictReader(file)}


def has_term(term: str, text: str, language: str) -> bool:
    return any(find_occurrences(term, text, language))


def pairs_with_terms(pairs: list[Pair], language: str, per_term: int) -> dict[Pair, dict[str, str]]:
    """Return the first pairs whose reference uses each listed term, with the terms that it uses."""
    terms = read_term_list(language)
    glossary = Glossary(terms, "en")
    line_counts = Counter[str]()
    glossaries = {}
    for pair in dict.fromkeys(pairs):
        used = {term.translation for term in glossary.find(pair.source)}
        used = {term for term in used if has_term(term, pair.target, language)}
        if len(pair.source.split()) in WORD_COUNTS and any(line_counts[term] < per_term for term in used):
            line_counts.update(used)
            glossaries[pair] = {source: target for source, target in terms.items() if target in used}
    return glossaries


def choose_term_cases(translator: Translator, pairs: list[Pair], per_term: int) -> Iterator[TermCase]:
    """Yield the first lines whose translation lacks each term, even as a part of a word."""
    language = translator.target
    glossaries = pairs_with_terms(pairs, language, SPARE_LINES * per_term)
    line_counts = Counter[str]()
    for pair, (best,) in zip(glossaries, translator.n_best([pair.source for pair in glossaries]), strict=True):
        lacking = {term for term in glossaries[pair].values() if not has_term(term, best.text, language)}
        lacking = {term for term in lacking if term.lower() not in best.text.lower()}
        if any(line_counts[term] < per_term for term in lacking):
            line_counts.update(lacking)
            yield TermCase(Line(pair.source, pair.target, best.text), glossaries[pair])


def grammar_row(name: str, texts: list[str], cases: list[TermCase], language: str) -> Row:
    complete = 0
    for case, text in zip(cases, texts, strict=True):
        if all(has_term(term, text, language) for term in case.glossary.values()):
            complete += 1
    chrf = corpus_chrf(texts, [[case.line.reference for case in cases]]).score
    return {"System": name, "Lines with every term": f"{complete} of {len(cases)}", "chrF": f"{chrf:.1f}"}


def grammar_rows(translator: Translator, cases: list[TermCase], out: Path | None) -> Iterator[Row]:
    texts = [translator.n_best([case.line.source], glossary=case.glossary)[0][0].text for case in cases]
    yield grammar_row("**Glossary**", texts, cases, translator.target)
    yield grammar_row("No glossary", [case.line.translation for case in cases], cases, translator.target)
    if out:
        with out.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t")
            for case, text in zip(cases, texts, strict=True):
                writer.writerow([", ".join(case.glossary.values()), case.line.source, text])


def choose_cases(lines: list[Line], lexicon: dict[str, str], count: int) -> list[MarkupCase]:
    """Choose from each line a word that occurs once, and whose known translation occurs once in the output."""
    rng = random.Random(0)
    cases = []
    for line in lines:
        source_words = words_of(line.source)
        target_words = words_of(line.translation)
        unique_words = [word for word in source_words if source_words.count(word) == 1]
        candidates = [word for word in unique_words if target_words.count(lexicon.get(word)) == 1]
        if candidates:
            word = rng.choice(candidates)
            before, after = re.split(rf"\b{word}\b", line.source)
            cases.append(MarkupCase(before, word, after, lexicon[word], plain_translation=line.translation))
    return rng.sample(cases, min(count, len(cases)))


def tags_row(translator: Translator, cases: list[MarkupCase]) -> Row:
    sources = [f"{case.before}<b>{case.word}</b>{case.after}" for case in cases]
    right = 0
    balanced = 0
    unchanged = 0
    for case, (best,) in zip(cases, translator.n_best(sources), strict=True):
        if f"<b>{case.word_translation}</b>" in best.text:
            right += 1
        if BOLD_TAG.findall(best.text) == ["<b>", "</b>"]:
            balanced += 1
        if BOLD_TAG.sub("", best.text) == case.plain_translation:
            unchanged += 1
    return {
        "Markup": "`<b>` in plain text",
        "Lines": f"{len(cases):,}",
        RIGHT_WORD: percentage(right, len(cases)),
        "Balanced": percentage(balanced, len(cases)),
        "The same words as without it": percentage(unchanged, len(cases)),
    }


def translate_document(translator: Translator, name: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        out = path.with_stem("translated")
        path.write_bytes(content)
        translate_file(translator, path, out)
        return out.read_bytes()


def escape_markdown(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)


def words_marked_in_markdown(translator: Translator, cases: list[MarkupCase], markup: str) -> list[str]:
    """Translate each case as a paragraph, and return what its markup then holds."""
    paragraphs = [
        escape_markdown(case.before) + markup.format(case.word) + escape_markdown(case.after) for case in cases
    ]
    translation = translate_document(translator, "cases.md", "\n\n".join(paragraphs).encode())
    body = etree.fromstring(f"<body>{MarkdownIt().render(translation.decode())}</body>")
    return [paragraph.xpath("string(strong|a)") for paragraph in body]


def words_marked_in_word(translator: Translator, cases: list[MarkupCase], markup: str) -> list[str]:
    """Translate each case as a paragraph, and return what its markup then holds."""
    paragraphs = []
    for case in cases:
        before = f"<w:r><w:t>{escape(case.before)}</w:t></w:r>"
        after = f"<w:r><w:t>{escape(case.after)}</w:t></w:r>"
        paragraphs.append(f"<w:p>{before}{markup.format(case.word)}{after}</w:p>")
    translation = translate_document(translator, "cases.docx", word_document("".join(paragraphs)))
    with ZipFile(BytesIO(translation)) as archive:
        (body,) = etree.fromstring(archive.read(WORD_PART))
    marked_text = etree.XPath("string(w:hyperlink|w:r[w:rPr/w:b])", namespaces={"w": WORD_NAMESPACE})
    return [marked_text(paragraph) for paragraph in body]


def document_row(name: str, cases: list[MarkupCase], marked_words: list[str]) -> Row:
    right = [case for case, word in zip(cases, marked_words, strict=True) if word == case.word_translation]
    return {"Markup": name, "Lines": f"{len(cases):,}", RIGHT_WORD: percentage(len(right), len(cases))}


def document_rows(translator: Translator, cases: list[MarkupCase]) -> Iterator[Row]:
    for name, markup in WORD_MARKUP.items():
        yield document_row(name, cases, words_marked_in_word(translator, cases, markup))
    for name, markup in MARKDOWN_MARKUP.items():
        yield document_row(name, cases, words_marked_in_markdown(translator, cases, markup))


def measure_all_lines(translator: Translator, all_pairs: list[Pair], arguments: Namespace) -> None:
    """Measure the parts that need a translation of the whole test set."""
    pairs = thin_out(all_pairs, arguments.lines)
    results = translator.n_best([pair.source for pair in pairs])
    lines = [Line(pair.source, pair.target, best.text) for pair, (best,) in zip(pairs, results, strict=True)]

    if "glossary" in arguments.only:
        print_table(list(glossary_rows(translator, lines, consistent_terms(all_pairs))))
    cases = choose_cases(lines, known_translations(all_pairs), arguments.cases)
    rows = []
    if "tags" in arguments.only:
        rows.append(tags_row(translator, cases))
    if "documents" in arguments.only:
        rows += document_rows(translator, cases)
    if rows:
        print_table(rows)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.")
    parser.add_input("test", toys.test_set, "A test set. All of it serves to find the words' translations.")
    parser.add_target()
    parser.add_parts(["glossary", "tags", "documents", "grammar"])
    parser.add_size("--lines", full=3003, toy=12, help="The most lines to translate.")
    parser.add_size("--cases", full=1000, toy=12, help="The most lines to put markup in, or to read for grammar.")
    parser.add_size("--per-term", full=3, toy=1, help="How many lines to read for each term.")
    parser.add_argument("--write", type=Path, help="A TSV file for the lines that are to be read for grammar.")
    parser.add_argument("--fast", action="store_true", help="As for `dragoman translate`.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, source="en", target=arguments.to, fast=arguments.fast)
    pairs = [pair.tidy() for pair in read_pairs(arguments.test, arguments.to)]

    if set(arguments.only) - {"grammar"}:
        measure_all_lines(translator, pairs, arguments)
    if "grammar" in arguments.only:
        cases = list(choose_term_cases(translator, pairs, arguments.per_term))[: arguments.cases]
        if cases:
            print_table(list(grammar_rows(translator, cases, arguments.write)))
        else:
            print("No translation lacks a listed term that its reference has.")


if __name__ == "__main__":
    main()
