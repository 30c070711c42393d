"""Measure the time and memory of each format at one size and at ten times that, with Multi30k's text and no model.

A corpus is read unit by unit. A document goes through a translator that changes only the letter case.
"""

import argparse
import csv
import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from html import escape
from pathlib import Path

import polib
from openpyxl import Workbook

from benchmarks.common.arguments import Parser
from benchmarks.common.documents import WORD_BODY, Rewriter, packed_as_word, translated
from benchmarks.common.measuring import run_module
from benchmarks.common.multi30k import corpus, read_pairs
from dragoman.data.locate import locate

CORPUS_PAIRS, DOCUMENT_TEXTS = 29_000, 5000
CORPORA = "tsv", "csv", "xlsx", "jsonl", "tmx", "xlf", "po"
DOCUMENTS = "docx", "md", "html", "srt", "xlf", "po", "json", "xml", "strings", "wrapped"

QUOTED = "po", "json", "strings"
# What comes before the units, a unit, and what comes after.
LAYOUTS = {
    "tmx": (
        "<tmx><body>",
        '<tu><tuv lang="en"><seg>{1}</seg></tuv><tuv lang="de"><seg>{2}</seg></tuv></tu>',
        "</body></tmx>",
    ),
    "xlf": (
        '<xliff version="1.2"><file source-language="en" target-language="de"><body>',
        '<trans-unit id="{0}"><source>{1}</source><target>{2}</target></trans-unit>',
        "</body></file></xliff>",
    ),
    "html": ("<html><body>", '<p><a href="/{0}">See</a> {1}</p>', "</body></html>"),
    "srt": ("", "{0}\n00:00:01,000 --> 00:00:02,000\n{1}\n", ""),
    "docx": (
        WORD_BODY[0],
        "<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>See </w:t></w:r><w:r><w:t>{1}</w:t></w:r></w:p>",
        WORD_BODY[1],
    ),
    "md": ("", "- [See](/{0}) {1}", ""),
    "wrapped": ("", "See there that\n{1}\n", ""),
    "json": ("{", '"key{0}": "{1}",', '"last": ""}'),
    "xml": ("<resources>", '<string name="key{0}">{1}</string>', "</resources>"),
    "strings": ("", '"key{0}" = "{1}";', ""),
    "po": ('msgid ""\nmsgstr "Language: de\\n"\n', 'msgid "{1}"\nmsgstr "{2}"\n', ""),
}


def write(path: Path, pairs: list[tuple[str, str]]) -> None:
    format, table = path.suffix[1:], [("en", "de"), *pairs]
    if format == "xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in table:
            sheet.append(row)
        book.save(path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if format in ("tsv", "csv"):
            csv.writer(file, "excel" if format == "csv" else "excel-tab").writerows(table)
        elif format == "jsonl":
            file.writelines(json.dumps({"en": source, "de": target}) + "\n" for source, target in pairs)
        else:
            (before, unit, after), quote = LAYOUTS[format], polib.escape if format in QUOTED else escape
            units = (unit.format(number, *map(quote, pair)) for number, pair in enumerate(pairs, start=1))
            file.write("\n".join([before, *units, after]))
    if format == "docx":
        path.write_bytes(packed_as_word(path.read_text(encoding="utf-8")))


def work_on(path: Path) -> None:
    began = time.perf_counter()
    if path.stem == "corpus":
        count = sum(1 for _ in locate(path, "en", "de")[0].open(print).units)
    else:
        translator, format = Rewriter(rewrite=lambda text: text.replace("e", "E")), path.suffix[1:]
        count = translated(translator, path.name, path.read_bytes(), format if format == "wrapped" else None).translated
    print(f"{count:,} in {time.perf_counter() - began:.1f} s", end="")


def prepare(path: Path, size: int, toy: bool) -> None:
    pairs = read_pairs(corpus("train", toy))
    numbered = [(f"{number} {source}", target) for number in range(10) for source, target in pairs][:size]
    write(path, [(source, target if path.stem == "corpus" else "") for source, target in numbered])


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--documents", action="store_true", help="Leave out the corpora.")
    parser.add_argument("--file", type=Path, help=argparse.SUPPRESS)  # Each measurement has a process of its own.
    arguments = parser.parse()
    if arguments.file:
        work_on(arguments.file)
        return
    with tempfile.TemporaryDirectory() as name:
        for kind, formats, usual in (("corpus", CORPORA, CORPUS_PAIRS), ("document", DOCUMENTS, DOCUMENT_TEXTS)):
            for format in () if arguments.documents and kind == "corpus" else formats:
                for size in (50,) if arguments.toy else (usual, 10 * usual):
                    path = Path(name, f"{kind}.{format}")
                    with ProcessPoolExecutor(1) as child:  # A command's peak memory is at least that of its parent.
                        child.submit(prepare, path, size, arguments.toy).result()
                    done = run_module("benchmarks.inference.large_files", "--file", path, folder=path.parent)
                    print(f"{path.name}: {done.output}, {done.peak_gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
