"""Measure how often glossary terms and inline tags come out right, with t5-small and with our own models.

The terms, and the words whose translation is known, are drawn from the references by counting: see `common/lexicon.py`.
"""

import random
import re
from html import escape
from io import BytesIO
from zipfile import ZipFile

from lxml import etree
from markdown_it import MarkdownIt
from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.documents import WORD_BODY, packed_as_word, translated
from benchmarks.common.lexicon import consistent_terms, known_translations
from benchmarks.common.multi30k import corpus, read_pairs
from benchmarks.common.t5_peers import T5_SMALL
from dragoman import Translator
from dragoman.warnings import WarningKind

TAGGED = 1000
MARKUP = {
    "Bold in Word": ("docx", "<w:r><w:rPr><w:b/></w:rPr>", "</w:r>"),
    "A link in Word": ("docx", '<w:hyperlink w:anchor="a"><w:r>', "</w:r></w:hyperlink>"),
    "Bold in Markdown": ("md", "**", "**"),
    "A link in Markdown": ("md", "[", "](a.html)"),
}


def read_sides(name: object) -> tuple[list[str], list[str]]:
    pairs = [pair.tidied() for pair in read_pairs(name)]
    return [pair.source for pair in pairs], [pair.target for pair in pairs]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def measure_glossary(translator: Translator, sources: list[str], references: list[str], plain: list[str]) -> None:
    terms = consistent_terms(sources, references)
    wanted = [
        [term for word in words(line) if (term := terms.get(word) or terms.get(word.lower()))] for line in sources
    ]
    chosen = [index for index, each in enumerate(wanted) if each]  # The glossary can't change the others.
    found = dict(zip(chosen, translator.n_best([sources[index] for index in chosen], glossary=terms), strict=True))
    forced = sum(any(each.kind is WarningKind.TERM_FORCED for each in best.warnings) for (best,) in found.values())
    total = sum(map(len, wanted))
    print(f"{len(terms):,} terms, {total:,} times in {len(chosen):,} of {len(sources):,} lines. Forced in {forced:,}.")

    def missing(index: int, text: str) -> list[str]:
        written = words(text)
        first = [word[0].lower() + word[1:] for word in written[:1]]  # A sentence begins with a capital.
        return [term for term in wanted[index] if term not in written + first]

    systems = {
        "Glossary": [found[index][0].text if index in found else text for index, text in enumerate(plain)],
        "No glossary": plain,
        "Missing terms appended": [" ".join([text, *missing(index, text)]) for index, text in enumerate(plain)],
    }
    for name, texts in systems.items():
        present = 1 - sum(len(missing(index, text)) for index, text in enumerate(texts)) / total
        print(f"  {name}: {present:.2%} present, BLEU {corpus_bleu(texts, [references]).score:.2f}", flush=True)


def measure_tags(translator: Translator, sources: list[str], references: list[str], plain: list[str]) -> None:
    """Make one word of a line bold: one that comes once, and whose known translation comes once in the output."""
    known, chance, cases = known_translations(sources, references), random.Random(0), []
    for source, text in zip(sources, plain, strict=True):
        found = [word for word in words(source) if words(source).count(word) == 1 == words(text).count(known.get(word))]
        if found:
            word = chance.choice(found)
            cases.append((re.sub(rf"\b{word}\b", f"<b>{word}</b>", source), known[word], text))
    cases = chance.sample(cases, min(TAGGED, len(cases)))
    tagged = list(zip(translator.translate([source for source, _, _ in cases]), cases, strict=True))
    shares = {
        "balanced": sum(re.findall("</?b>", text) == ["<b>", "</b>"] for text, _ in tagged),
        "around just the right word": sum(f"<b>{right}</b>" in text for text, (_, right, _) in tagged),
        "the same words as without tags": sum(re.sub("</?b>", "", text) == plain for text, (_, _, plain) in tagged),
    }
    print(
        f"Tags in {len(cases):,} lines:",
        ", ".join(f"{count / len(cases):.1%} {name}" for name, count in shares.items()),
    )
    for name, (ending, start, end) in MARKUP.items():
        parts = [re.split("</?b>", source) for source, _, _ in cases]
        found = (in_word if ending == "docx" else in_markdown)(translator, parts, start, end)
        right = sum(held == case[1] for held, case in zip(found, cases, strict=True))
        print(f"  {name}: {right / len(cases):.1%} around just the right word", flush=True)


def in_markdown(translator: Translator, lines: list[list[str]], start: str, end: str) -> list[str]:
    """Translate lines of three parts as paragraphs, with markup around the middle one. Return what it then holds."""
    escaped = ([re.sub(r"([*_`<\[\]&\\]|^[-+#>]|(?<=\d)[.)](?= ))", r"\\\1", part) for part in line] for line in lines)
    content = "\n\n".join(before + start + word + end + after for before, word, after in escaped)
    page = MarkdownIt().render(translated(translator, "a.md", content.encode()).content.decode())
    return [each.xpath("string(strong|a)") for each in etree.fromstring(f"<body>{page}</body>")]


def in_word(translator: Translator, lines: list[list[str]], start: str, end: str) -> list[str]:
    paragraphs = (
        f"<w:p><w:r><w:t>{before}</w:t></w:r>{start}<w:t>{word}</w:t>{end}<w:r><w:t>{after}</w:t></w:r></w:p>"
        for before, word, after in (map(escape, line) for line in lines)
    )
    done = translated(translator, "a.docx", packed_as_word("".join(paragraphs).join(WORD_BODY)))
    body = etree.fromstring(ZipFile(BytesIO(done.content)).read("a.xml"))[0]
    return [each.xpath("string(w:hyperlink|w:r[w:rPr/w:b])", namespaces=body.nsmap) for each in body]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("news", lambda: toys.wmt() / "newstest2014", "The prefix of newstest2014.en and newstest2014.de.")
    parser.add_argument("models", nargs="*", help="Models trained on Multi30k, such as the demo's.")
    parser.add_argument("--fast", action="store_true", help="As for `translate`.")
    parser.add_argument("--no-glossary", action="store_true", help="Measure only the tags.")
    arguments = parser.parse()
    tests = [(model, corpus("test", arguments.toy)) for model in arguments.models]
    for model, test in [*tests, (toys.model() if arguments.toy else T5_SMALL, arguments.news)]:
        print(model, flush=True)
        translator, texts = Translator.load(model, target="de", fast=arguments.fast), read_sides(test)
        plain = translator.translate(texts[0])
        measure_tags(translator, *texts, plain)
        if not arguments.no_glossary:
            measure_glossary(translator, *texts, plain)


if __name__ == "__main__":
    main()
