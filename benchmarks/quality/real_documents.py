"""Remove the translations of real documents, fill them again, and check the result.

Through an identity translator, every target must equal its source, and all else must stay. With a model, a PO file must
pass msgfmt.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import polib
from lxml import etree

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.documents import rewrite_document
from dragoman import Translator, translate_file


def blank_po(text: str) -> str:
    header, entries = re.split(r"(?<=\n)\r?\n", text, maxsplit=1)
    return header + "\n" + re.sub(r'(?m)^(msgstr(?:\[\d\])?) ".*"(\n".*")*', r'\1 ""', entries)


def check_po(before: bytes, after: bytes) -> tuple[bool, bool]:
    entries = [entry for entry in polib.pofile(after.decode()) if not entry.obsolete]
    equal = all(set(e.msgstr_plural.values() or [e.msgstr]) <= {e.msgid, e.msgid_plural} - {""} for e in entries)
    rest = (re.sub("# dragoman: .*\n|#, fuzzy\r?\n|, fuzzy", "", blank_po(each.decode())) for each in (before, after))
    return equal, len(set(rest)) == 1


def blank_xliff(content: bytes) -> bytes:
    root = etree.fromstring(content)
    for target in list(root.iter("{*}target")):
        target.getprevious().tail = target.tail
        target.getparent().remove(target)
    return etree.tostring(root)


def check_xliff(before: bytes, after: bytes) -> tuple[bool, bool]:
    def inside(element: etree._Element | None) -> object:
        return None if element is None else (element.text, list(map(etree.tostring, element)))

    root = etree.fromstring(after)
    sources = root.xpath("//*[local-name()='source'][not(ancestor::*[@translate='no'])]")
    equal = all(inside(source) == inside(source.getnext()) for source in sources)
    marks = rb' trgLang="de"| state="translated" subState="[^"]*"| (xmlns:dragoman|dragoman:filled)="[^"]*"'
    return equal, re.sub(marks, b"", blank_xliff(after)) == before


def check_whole(before: bytes, after: bytes) -> tuple[bool, bool]:
    return (before == after,) * 2


def passes_identity(name: str, content: bytes) -> bool:
    after, texts = rewrite_document(name, content, lambda text: text)
    equal, unchanged = FORMATS[Path(name).suffix][1](content, after)
    print(f"{name}: {texts} texts. Targets equal sources: {equal}. All else unchanged: {unchanged}.")
    return equal and unchanged


def passes_msgfmt(translator: Translator, name: str, content: bytes) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.po").write_bytes(content)
        report = translate_file(translator, Path(folder, "in.po"), Path(folder, "out.po"))
        command = "msgfmt", "--check", "--use-fuzzy", "out.po"
        checked = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    print(f"{name}: {report}. msgfmt: {checked.stderr if checked.returncode else 'passed'}", flush=True)
    return not checked.returncode


def read_document(path: Path) -> tuple[str, bytes]:
    """Return a document's name and content. A compiled catalogue is turned back into PO."""
    if path.suffix != ".mo":
        return path.name, path.read_bytes()
    catalogue = subprocess.check_output(["msgunfmt", path])
    return f"{path.stem}.po", subprocess.check_output(["msgconv", "--to-code=UTF-8"], input=catalogue)


# By a file's ending: the function that removes its translations, and the one that checks it once it is filled again.
FORMATS = {
    ".po": (lambda content: blank_po(content.decode()).encode(), check_po),
    ".xlf": (blank_xliff, check_xliff),
    ".xliff": (blank_xliff, check_xliff),
    ".srt": (bytes, check_whole),
    ".vtt": (bytes, check_whole),
    ".html": (bytes, check_whole),
    ".txt": (bytes, check_whole),
}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.", type=model_name)
    help = "PO, MO, XLIFF, SRT, WebVTT, HTML or text files. Others are passed over."
    parser.add_input("files", lambda: sorted(toys.documents().iterdir()), help, nargs="*")
    arguments = parser.parse()
    translator, passed = Translator.load(arguments.model), []
    for name, content in map(read_document, arguments.files):
        if (suffix := Path(name).suffix) in FORMATS:
            blank = FORMATS[suffix][0](content)
            passed.append(passes_identity(name, blank))
            if suffix == ".po":
                passed.append(passes_msgfmt(translator, name, blank))
    if not all(passed):
        sys.exit(f"{passed.count(False)} of {len(passed)} checks failed.")


if __name__ == "__main__":
    main()
