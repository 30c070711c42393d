"""Translate real Android resources, and compare what aapt2 compiles from each file and from its translation.

A value is the same if it has the same placeholders, the same spans and tags, and the same white space other than single
spaces between words. A plural form is compared with the source's form of its category, or with `other`. Without aapt2,
the files are only translated.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.documents.segments import State
from dragoman.translation.documents import translate_documents

RESOURCE = re.compile(r"^ {6}resource 0x\w+ (?P<name>(?:string|array|plurals)/\S+).*\n(?P<body>(?: {8}.*\n|\n)*)", re.M)
FORM_START = re.compile(r"^ {10}(zero|one|two|few|many|other)=", re.MULTILINE)
ITEM_END = re.compile(r', \s*(?=["@]|\(styled string\))')
VALUE = re.compile(r'"(?P<text>.*)"(?P<spans>.*)', re.DOTALL)
PLACEHOLDER = re.compile(r"%%|%(?:\d+\$)?[-+#,\d.]*[sSdfx]|\^\d")
MARKUP = re.compile(r"</?\w+(?: [^<>]*=[^<>]*)? ?/?>|&#?\w+;")
LAYOUT = re.compile(r"^\s+|\s+$|\s{2,}|[\n\t]")
TOY_FILE = '<resources><string name="a">A <b>dog</b> has %1$d"   "balls.</string></resources>'


class Shape(NamedTuple):
    """A value's shape is what its translation must keep."""

    placeholders: list[str]
    markup: list[str]
    spaces: list[str]


def shape_of(dumped: str, indent: int) -> Shape:
    value = VALUE.search(dumped.replace("\n" + " " * indent, "\n"))
    if not value:
        return Shape([], [], [])
    placeholders = PLACEHOLDER.findall(value["text"])
    placeholders.sort(key=lambda placeholder: placeholder if re.search(r"[$^]|%%", placeholder) else "")
    spans = re.findall(r" (\w\S*):\d+,\d+", value["spans"].partition(" src=")[0])
    return Shape(placeholders, sorted(spans + MARKUP.findall(value["text"])), LAYOUT.findall(value["text"]))


def compiled_shapes(content: bytes) -> dict[str, Shape] | None:
    """Return the shape of each value by its name, or None if aapt2 refuses the file."""
    folder = toys.empty_folder()
    path = folder / "values" / "strings.xml"
    path.parent.mkdir()
    path.write_bytes(content)
    if subprocess.run(["aapt2", "compile", path, "-o", folder], check=False).returncode:
        return None
    dump = subprocess.check_output(["aapt2", "dump", "apc", folder / "values_strings.arsc.flat"]).decode()

    shapes = {}
    for name, body in RESOURCE.findall(dump):
        if name.startswith("string/"):
            shapes[name] = shape_of(body, indent=8)
        elif name.startswith("array/"):
            for index, item in enumerate(ITEM_END.split(body)):
                shapes[f"{name}.{index}"] = shape_of(item, indent=10)
        else:
            _, *forms = FORM_START.split(body)
            for category, form in zip(forms[0::2], forms[1::2], strict=True):
                shapes[f"{name}.{category}"] = shape_of(form, indent=10)
    return shapes


def compare(source: bytes, translation: bytes) -> Row:
    """Count the values that differ in each way, and print them."""
    expected = compiled_shapes(source)
    shapes = compiled_shapes(translation)
    if expected is None:
        sys.exit("aapt2 refuses a source file.")
    if shapes is None:
        return {"Compiles": "No", "Values": 0, **{f"Other {field}": "" for field in Shape._fields}}

    differences = dict.fromkeys(Shape._fields, 0)
    for name, shape in shapes.items():
        sources = [expected.get(name)]
        if name.startswith("plurals/"):
            sources.append(expected[f"{name.rpartition('.')[0]}.other"])
        for field in Shape._fields:
            if all(getattr(shape, field) != getattr(source_shape, field, None) for source_shape in sources):
                differences[field] += 1
                print(f"{name}: {getattr(shape, field)} for {getattr(sources[-1], field, None)}", file=sys.stderr)
    return {"Compiles": "Yes", "Values": len(shapes), **{f"Other {field}": n for field, n in differences.items()}}


def measure(translator: Translator, path: Path, target: str, out: Path | None) -> Row:
    file = InputFile(path.read_bytes(), path.name, "android", "en", target)
    (result,) = translate_documents(translator, [extract(file)], beam=1)
    translation = render(result.document)
    if out:
        (out / path.name).write_bytes(translation)
    failed_count = sum(segment.state is State.FAILED for segment in result.document.segments)
    row: Row = {"File": path.name, "Translated": result.translated_count, "Fell back": failed_count}
    if shutil.which("aapt2"):
        row |= compare(file.content, translation)
    return row


def toy_files() -> list[Path]:
    path = toys.empty_folder() / "strings.xml"
    path.write_text(TOY_FILE)
    return [path]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model that translates from English.")
    parser.add_input("files", toy_files, "Files of resources, such as strings.xml.", nargs="*")
    parser.add_target()
    parser.add_argument("--out", type=absolute, help="A folder to write the translations to.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, source="en", target=arguments.to, fast=not arguments.toy)
    print_table([measure(translator, Path(path), arguments.to, arguments.out) for path in arguments.files])


if __name__ == "__main__":
    main()
