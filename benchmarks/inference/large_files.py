"""Measure the time and memory of each format at a large size and at a tenth of it, with Multi30k's text and no model.

A corpus is read record by record. A document goes through a translator that only changes a letter.
"""

import csv
import html
import json
import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import polib
from openpyxl import Workbook

from benchmarks.common.arguments import Parser
from benchmarks.common.documents import word_document
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import Measurement, call_in_child, run_module
from benchmarks.common.multi30k import multi30k_pairs
from benchmarks.common.reporting import Row, print_table
from dragoman.formats.pairs import Pair

DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")

# The formats of each kind of file, by their endings. The first format is the plainest, and the other formats are
# compared with it.
ENDINGS = {
    "corpus": ["tsv", "csv", "jsonl", "xlsx", "tmx", "xlf", "po"],
    "document": ["txt", "wrapped", "srt", "html", "md", "docx", "xlf", "po", "json", "xml", "strings"],
}


class Template(NamedTuple):
    """A file is its head, a unit for each pair, and its tail."""

    unit: str
    head: str = ""
    tail: str = ""
    escape: Callable[[str], str] = html.escape


TEMPLATES = {
    "txt": Template("{source}"),
    "wrapped": Template("See there that\n{source}\n"),
    "srt": Template("{number}\n00:00:01,000 --> 00:00:02,000\n{source}\n"),
    "html": Template('<p><a href="/{number}">See</a> {source}</p>', head="<html><body>", tail="</body></html>"),
    "md": Template("- [See](/{number}) {source}"),
    "docx": Template("<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>See </w:t></w:r><w:r><w:t>{source}</w:t></w:r></w:p>"),
    "tmx": Template(
        '<tu><tuv lang="en"><seg>{source}</seg></tuv><tuv lang="de"><seg>{target}</seg></tuv></tu>',
        head="<tmx><body>",
        tail="</body></tmx>",
    ),
    "xlf": Template(
        '<trans-unit id="{number}"><source>{source}</source><target>{target}</target></trans-unit>',
        head='<xliff version="1.2"><file source-language="en" target-language="de"><body>',
        tail="</body></file></xliff>",
    ),
    "po": Template(
        'msgid "{source}"\nmsgstr "{target}"\n', head='msgid ""\nmsgstr "Language: de\\n"\n', escape=polib.escape
    ),
    "json": Template('"key{number}": "{source}",', head="{", tail='"last": ""}', escape=polib.escape),
    "xml": Template('<string name="key{number}">{source}</string>', head="<resources>", tail="</resources>"),
    "strings": Template('"key{number}" = "{source}";', escape=polib.escape),
}


def fill_template(template: Template, pairs: list[Pair]) -> str:
    units = []
    for number, pair in enumerate(pairs, start=1):
        source = template.escape(pair.source)
        target = template.escape(pair.target)
        units.append(template.unit.format(number=number, source=source, target=target))
    return "\n".join([template.head, *units, template.tail])


def write_workbook(path: Path, pairs: list[Pair]) -> None:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [("en", "de"), *pairs]:
        sheet.append(row)
    workbook.save(path)


def write_table(path: Path, pairs: list[Pair], dialect: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, dialect).writerows([("en", "de"), *pairs])


def write_file(path: Path, pairs: list[Pair]) -> None:
    match path.suffix:
        case ".tsv":
            write_table(path, pairs, "excel-tab")
        case ".csv":
            write_table(path, pairs, "excel")
        case ".xlsx":
            write_workbook(path, pairs)
        case ".jsonl":
            write_lines(path, (json.dumps({"en": pair.source, "de": pair.target}) for pair in pairs))
        case ".docx":
            path.write_bytes(word_document(fill_template(TEMPLATES["docx"], pairs)))
        case _:
            path.write_text(fill_template(TEMPLATES[path.suffix.removeprefix(".")], pairs), encoding="utf-8")


def write_sample(path: Path, kind: str, size: int, toy: bool) -> None:
    """Write a file of `size` pairs. A document has no targets.

    Each source begins with a word of its own, as equal texts are translated only once. A number wouldn't do: a long one
    is a protected span, which would make a large file's texts dearer than a small file's.
    """
    pairs = []
    for number, pair in enumerate(islice(cycle(multi30k_pairs("train", toy)), size)):
        target = pair.target if kind == "corpus" else ""
        word = str(number).translate(DIGITS_AS_LETTERS)
        pairs.append(Pair(f"{word} {pair.source}", target))
    write_file(path, pairs)


def measure_file(kind: str, ending: str, size: int, toy: bool) -> Measurement:
    """Return the worker's measurement, whose output is the seconds of the work alone."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{kind}.{ending}")
        call_in_child(write_sample, path, kind, size, toy)
        return run_module("benchmarks.workers.read_file", kind, path, folder=path.parent)


def measure_formats(kind: str, size: int, toy: bool) -> list[Row]:
    plainest = ENDINGS[kind][0]
    seconds = {}
    rows = []
    for ending in ENDINGS[kind]:
        small = measure_file(kind, ending, size // 10, toy)
        large = measure_file(kind, ending, size, toy)
        seconds[ending] = float(large.output)
        row = {
            f"A {kind} of {size:,} texts": f"`.{ending}`",
            "Seconds": f"{seconds[ending]:.1f}",
            f"Relative to `.{plainest}`": f"{seconds[ending] / seconds[plainest]:.1f}",
            "Time, relative to a tenth": f"{seconds[ending] / float(small.output):.1f}",
            "GB": f"{large.gigabytes:.2f}",
            "Memory, relative to a tenth": f"{large.gigabytes / small.gigabytes:.1f}",
        }
        rows.append(row)
    return rows


def main() -> None:
    parser = Parser(__doc__)
    parser.add_parts(list(ENDINGS))
    parser.add_size("--pairs", full=290_000, toy=50, help="The size of the large corpus.")
    parser.add_size("--texts", full=50_000, toy=50, help="The size of the large document.")
    arguments = parser.parse()
    sizes = {"corpus": arguments.pairs, "document": arguments.texts}
    for kind in arguments.only:
        print_table(measure_formats(kind, sizes[kind], arguments.toy))


if __name__ == "__main__":
    main()
