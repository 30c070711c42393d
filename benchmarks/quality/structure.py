"""Check that Word and Markdown documents keep all but their words, and fail if one doesn't.

Each goes through an identity translator, and through one that changes letters, so that each paragraph is written anew.
Markdown must then render the same, and each character in Word must have its formatting. Through a model, Markdown must
keep its tree of blocks, its code and its link targets. CommonMark's specification counts as its examples, one by one.
"""

import re
import sys
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from lxml import etree
from markdown_it import MarkdownIt

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.documents import rewrite_document, translated
from dragoman import Translator

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
EXAMPLE = re.compile(r"^`{32} example\n(.*?)^\.\n", re.MULTILINE | re.DOTALL)
LETTERS = str.maketrans("eo", "ɘɵ")  # No marker of a code has either.
UNSEEN = "lang", "noProof", "proofErr", "lastRenderedPageBreak", "rPr", "bCs", "iCs", "szCs"


def unmarked(text: str) -> str:
    return text.translate({new: old for old, new in LETTERS.items()})


def rendered(content: bytes) -> str:
    return " ".join(unmarked(MARKDOWN.render(content.decode())).split())


def outline(content: bytes) -> list[object]:
    """Return the blocks in order, each with its code and link targets, which a translation may reorder."""
    return [
        (token.type, token.tag, token.content * (token.type in ("fence", "code_block")), sorted(inlines(token)))
        for token in MARKDOWN.parse(content.decode())
    ]


def inlines(token) -> Iterator[tuple[str, str]]:
    for each in token.children or ():
        if each.type not in ("text", "softbreak"):
            code = each.content * (each.type == "code_inline")
            yield each.type, code or each.attrs.get("href") or each.attrs.get("src") or ""


def characters(content: bytes) -> dict[str, object]:
    """Return the bytes of each part that has no text, and for the others each character with its formatting."""
    with ZipFile(BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return {name: list(formatted(part)) if b"</w:t>" in part else part for name, part in parts.items()}


def formatted(part: bytes) -> Iterator[object]:
    def described(element: etree._Element) -> object:
        return etree.QName(element).localname, sorted(item for item in element.items() if not item[0].endswith("hint"))

    for element in etree.fromstring(part).iter(etree.Element):
        name, ancestors = etree.QName(element).localname, list(element.iterancestors())
        around = [described(each) for each in ancestors if etree.QName(each).localname != "r"]
        if name == "t":
            style = [described(each) for each in ancestors[0].iterfind("{*}rPr/*")]
            style = [each for each in style if each[0] not in UNSEEN and each != ("rFonts", [])]
            on_spaces = [each for each in style if each[0] not in ("b", "i")]  # Those two can't be seen on a space.
            yield from ((each, around, on_spaces if each == " " else style) for each in unmarked(element.text or ""))
        elif name not in ("r", *UNSEEN) and not any(each[0] == "rPr" for each in around):
            yield described(element), around


def count_kept(label: str, documents: list[tuple[str, bytes]], change: Callable, view: Callable) -> bool:
    failed = [name for name, content in documents if view(change(name, content)) != view(content)]
    print(f"{label}: {len(documents) - len(failed)} of {len(documents)}.", *failed[:20], flush=True)
    return not failed


def read_documents(path: Path) -> list[tuple[str, bytes]]:
    examples = EXAMPLE.findall(path.read_text(encoding="utf-8")) if path.suffix != ".docx" else []
    numbered = [(f"example-{number}.md", text.replace("→", "\t").encode()) for number, text in enumerate(examples, 1)]
    return numbered or [(path.name, path.read_bytes())]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("files", lambda: sorted(toys.documents().iterdir()), "Word and Markdown files.", nargs="*")
    parser.add_argument("--model", action="append", default=[], type=model_name, help="One from English to German.")
    parser.add_argument("--fast", action="store_true", help="As for `translate`.")
    arguments = parser.parse()
    documents = [each for path in arguments.files if path.suffix != ".mo" for each in read_documents(path)]
    word, markdown = ([each for each in documents if each[0].endswith(ending)] for ending in (".docx", ".md"))
    passed = []
    for how, rewrite in (("unchanged", str), ("written anew", lambda text: text.translate(LETTERS))):

        def change(name: str, content: bytes, rewrite: Callable[[str], str] = rewrite) -> bytes:
            return rewrite_document(name, content, rewrite)[0]

        passed.append(count_kept(f"Word, {how}", word, change, characters))
        passed.append(count_kept(f"Markdown, {how}", markdown, change, rendered))
    for model in arguments.model or [toys.model()] * arguments.toy:
        translator = Translator.load(model, target="de", fast=arguments.fast)
        passed.append(
            count_kept(f"{model}", markdown, lambda *file, t=translator: translated(t, *file).content, outline)
        )
    if not all(passed):
        sys.exit("Not all were kept.")


if __name__ == "__main__":
    main()
