"""Measure the memory that the densest uploads take, against what the server reserves for them. It fails past that.

Each is translated as the server would, in a process of its own, by a backend that only copies. Linux only.
"""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.copying import CopyingBackend
from benchmarks.common.documents import WORD_BODY, packed_as_word
from dragoman.documents.document import InputFile
from dragoman.inference.loading import LoadedModel, load
from dragoman.memory.memory import Memory
from dragoman.server.limits import MIB
from dragoman.server.memory import BoundedTranslator, MemoryBudget
from dragoman.translation.documents import translate_documents

XLIFF = '<xliff version="1.2"><file><body>', "</body></file></xliff>"
# Each has a format, a start, a part that repeats with a new word in it each time, and an end.
UPLOADS = {
    "short lines": ("text", "", "{}\n", ""),
    "one letter a line": ("text", "", "a\n", ""),
    "one line of sentences": ("text", "", "A {}? ", ""),
    "one line of cells": ("text", "", "a\t", ""),
    "one line of variables": ("text", "", "a %s ", ""),
    "paragraphs": ("html", "", "<p>{}", ""),
    "line breaks": ("html", "", "a<br>", ""),
    "one paragraph of tags": ("html", "", "<b>a</b> ", ""),
    "attributes": ("html", "", "<img alt={0} title={0}s>", ""),
    "cues": ("srt", "", "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n", ""),
    "messages": ("po", "", 'msgid "{}"\nmsgstr ""\n', ""),
    "units": ("xliff", XLIFF[0], "<trans-unit><source>{}</source></trans-unit>", XLIFF[1]),
    "one unit of codes": ("xliff", f"{XLIFF[0]}<trans-unit><source>", "a <x/> ", f"</source></trans-unit>{XLIFF[1]}"),
    "Word's paragraphs": ("docx", WORD_BODY[0], "<w:p><w:r><w:t>{}</w:t></w:r></w:p>", WORD_BODY[1]),
    "Word's empty paragraphs": ("docx", WORD_BODY[0], "<w:p/>", WORD_BODY[1]),
    "one run of tabs": ("docx", f"{WORD_BODY[0]}<w:p><w:r>", "<w:t>a</w:t><w:tab/>", f"</w:r></w:p>{WORD_BODY[1]}"),
    "list items": ("markdown", "", "- {}\n", ""),
    "quoted lists": ("markdown", "", ">>>>- - - - a\n\n", ""),
    "one paragraph of emphasis": ("markdown", "", "*a* ", ""),
    "table cells": ("markdown", "a|b|c|d\n-|-|-|-\n", "{}|a|a|a\n", ""),
    "short table rows": ("markdown", "a|b\n-|-\n", "aa\n", ""),
    "JSON's strings": ("json", '{"a":[', '"{}",', '""]}'),
    "Android's strings": ("android", "<resources>", '<string name="{0}">{0}</string>', "</resources>"),
    "Apple's strings": ("strings", "", '{0}="{0}";', ""),
    "ICU messages": ("text", "", "{{a,select,a{{{0}}}other{{b}}}}" * 4 + "\n", ""),
}

model: LoadedModel  # Forks inherit it.


def upload(name: str, size: int) -> InputFile:
    format, start, part, end = UPLOADS[name]
    parts, words = [], (str(number).translate(str.maketrans("0123456789", "abcdefghij")) for number in count())
    while size > 0:
        parts.append(part.format(next(words)))
        size -= len(parts[-1])
    text = start + "".join(parts) + end
    return InputFile(packed_as_word(text) if format == "docx" else text.encode(), name, format, "en", "de")


def status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(name: str, size: int) -> tuple[int, int]:
    """Return the bytes by which the process grew at its peak, and those reserved."""
    for file in (upload(name, 20), upload(name, size)):  # The first loads what any upload needs.
        before = status("VmRSS")
        with MemoryBudget(sys.maxsize).reserve([file.content], is_long=True) as reservation:
            translate_documents(BoundedTranslator(model, Memory(("en", "de")), reservation), [file])
    return status("VmHWM") - before, reservation.size


def main() -> None:
    global model
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model that translates from English to German.", type=model_name)
    parser.add_argument("--kib", type=int, default=256, help="The size of each upload.")
    arguments = parser.parse()
    size, loaded, over = (
        2000 if arguments.toy else 1024 * arguments.kib,
        load(arguments.model, "en", "de", "cpu", False),
        [],
    )
    model = replace(loaded, backend=CopyingBackend(loaded))
    for name in UPLOADS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            used, reserved = pool.submit(measure, name, size).result()
        print(f"{name}: {used / MIB:.0f} MiB, {used / size:.0f} times its size, {used / reserved:.0%} of the reserve")
        over += [name] * (used > reserved)
    if over and not arguments.toy:
        sys.exit(f"These took more than was reserved: {', '.join(over)}.")


if __name__ == "__main__":
    main()
