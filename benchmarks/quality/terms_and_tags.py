"""Measure how often glossary terms and inline markup come out right, from English to German.

The terms, and the words whose translation is known, are drawn from the references by counting: see `common/lexicon.py`.
"""

import random
import re
import tempfile
from collections.abc import Iterator
from html import escape
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree
from markdown_it import MarkdownIt
from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.documents import WORD_NAMESPACE, WORD_PART, word_document
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.lexicon import consistent_terms, known_translations, words_of
from benchmarks.common.reporting import Row, percentage, print_table
from dragoman import Translator, translate_file
from dragoman.results import Translation
from dragoman.warnings import WarningKind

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


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German.")
    parser.add_input("test", toys.test_set, "A test set. All of it serves to find the words' translations.")
    parser.add_parts(["glossary", "tags", "documents"])
    parser.add_size("--lines", full=3003, toy=12, help="The most lines to translate.")
    parser.add_size("--cases", full=1000, toy=12, help="The most lines to put markup in.")
    parser.add_argument("--fast", action="store_true", help="As for `dragoman translate`.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, target="de", fast=arguments.fast)
    all_pairs = [pair.tidy() for pair in read_pairs(arguments.test)]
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


if __name__ == "__main__":
    main()
