"""Print, as JSON, the memory that each of the densest uploads takes and what the server reserves for it. Linux only.

Each is translated within a reservation, as on the server, but by a backend that only copies. This is a program of its
own, since memory that earlier tests have freed would hide a process's growth. Its argument is the uploads' size in KiB.
"""

import itertools
import json
import logging
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.memory.memory import Memory
from dragoman.review.places import places_of, sentence_place
from dragoman.server import memory_budget
from dragoman.server.editor.finishing import make_download
from dragoman.server.editor.opening import send_rows
from dragoman.server.memory_budget import BoundedTranslator, MemoryBudget
from dragoman.server.service import block_sizes
from dragoman.translation.documents import translate_documents
from tests import slides
from tests.samples import packed
from tests.scripted import TOY, scripted

# The server's usual block would hold a small upload whole, and its reserve would hide that of the document.
BLOCKS_IN_AN_UPLOAD = 5
DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
XLIFF_HEAD = '<xliff version="1.2"><file><body>'
CATALOGUE_HEAD = '{"sourceLanguage":"en","strings":{'
XLIFF_TAIL = "</body></file></xliff>"
SHAPE_HEAD, SHAPE_TAIL = slides.shape("|", size=(100, 100)).split("|")


class Upload(NamedTuple):
    ending: str
    unit: str  # It repeats, with a new word in it each time.
    head: str = ""
    tail: str = ""
    editor_step: str = ""  # "rows", or the kind of a download. Otherwise the upload is for /translate_file.

    def content(self, size):
        units = []
        length = 0
        for number in itertools.count():
            units.append(self.unit.format(word=str(number).translate(DIGITS_AS_LETTERS)))
            length += len(units[-1])
            if length >= size:
                break
        return packed(f"a.{self.ending}", self.head + "".join(units) + self.tail)


UPLOADS = {
    "short lines": Upload("txt", "{word}\n"),
    "one letter a line": Upload("txt", "a\n"),
    "one line of sentences": Upload("txt", "A {word}? "),
    "one line of cells": Upload("txt", "a\t"),
    "one line of variables": Upload("txt", "a %s "),
    "ICU messages": Upload("txt", "{{a,select,a{{{word}}}other{{b}}}}" * 4 + "\n"),
    "paragraphs": Upload("html", "<p>{word}"),
    "line breaks": Upload("html", "a<br>"),
    "one paragraph of tags": Upload("html", "<b>a</b> "),
    "attributes": Upload("html", "<img alt={word} title={word}s>"),
    "cues": Upload("srt", "1\n00:00:01,000 --> 00:00:02,000\n{word}\n\n"),
    "messages": Upload("po", 'msgid "{word}"\nmsgstr ""\n'),
    "units": Upload("xlf", "<trans-unit><source>{word}</source></trans-unit>", head=XLIFF_HEAD, tail=XLIFF_TAIL),
    "one unit of codes": Upload(
        "xlf", "a <x/> ", head=f"{XLIFF_HEAD}<trans-unit><source>", tail=f"</source></trans-unit>{XLIFF_TAIL}"
    ),
    "Word's paragraphs": Upload("docx", "<w:p><w:r><w:t>{word}</w:t></w:r></w:p>"),
    "Word's empty paragraphs": Upload("docx", "<w:p/>"),
    "Word's choices": Upload(
        "docx", '<w:listItem w:value="{word}"/>', head="<w:sdt><w:sdtPr>", tail="</w:sdtPr></w:sdt>"
    ),
    "one run of tabs": Upload("docx", "<w:t>a</w:t><w:tab/>", head="<w:p><w:r>", tail="</w:r></w:p>"),
    "a slide's paragraphs": Upload("pptx", "<a:p><a:r><a:t>{word}</a:t></a:r></a:p>", SHAPE_HEAD, SHAPE_TAIL),
    "a slide's breaks": Upload("pptx", "<a:r><a:t>a</a:t></a:r><a:br/>", f"{SHAPE_HEAD}<a:p>", f"</a:p>{SHAPE_TAIL}"),
    "a slide's descriptions": Upload("pptx", '<cNvPr descr="{word}" title="{word}s"/>'),
    "list items": Upload("md", "- {word}\n"),
    "quoted lists": Upload("md", ">>>>- - - - a\n\n"),
    "one paragraph of emphasis": Upload("md", "*a* "),
    "table cells": Upload("md", "{word}|a|a|a\n", head="a|b|c|d\n-|-|-|-\n"),
    "short table rows": Upload("md", "aaa\n", head="a|b\n-|-\n"),  # Any shorter, and the table is refused.
    "nested definitions": Upload("md", ": : : : a\n\n"),
    "shortcodes with titles": Upload("md", '{{{{<a alt="b" alt="c" alt="d">}}}}\n'),
    "tags of JSX": Upload("mdx", "<a>b</a>"),
    "JSON's strings": Upload("json", '"{word}",', head='{"a":[', tail='""]}'),
    "Android's strings": Upload(
        "xml", '<string name="{word}">{word}</string>', head="<resources>", tail="</resources>"
    ),
    "a catalogue's keys": Upload("xcstrings", '"{word}":{{}},', head=CATALOGUE_HEAD, tail='"":{}}}'),
    "YAML's lines": Upload("yml", " - {word}\n", head="en:\n a:\n"),
    "YAML's brackets": Upload("yml", "a,", head="en:\n a: [", tail="]"),
    "YAML's plurals": Upload("yml", " {word}: {{one: a, other: b}}\n", head="en:\n"),
    "Apple's strings": Upload("strings", '{word}="{word}";'),
    "the editor's rows": Upload("txt", "{word}\n", editor_step="rows"),
    "the editor's rows of one line": Upload("txt", "Go to{word}. ", editor_step="rows"),
    "the editor's document": Upload("txt", "Go to{word}. ", editor_step="document"),
    "the editor's workbook": Upload("txt", "Go to{word}. ", editor_step="xlsx"),
    "the editor's XLIFF": Upload("txt", "Go to{word}. ", editor_step="xlf"),
}


def status_bytes(field):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(?P<kib>\d+)", status)["kib"])


def translate_upload(upload, content):
    """Translate within a reservation, and return its size."""
    model = replace(TOY, backend=scripted().backend)
    budget = MemoryBudget(sys.maxsize)
    with budget.reserve([content], is_long=True) as reservation:
        translator = BoundedTranslator(model, Memory(("en", "de")), reservation)
        name = f"upload.{upload.ending}"
        document = extract(InputFile(content, name, format_of(Path(name)), "en", "de"))
        (result,) = translate_documents(translator, [document], block_sizes=block_sizes())
        render(result.document)
    return reservation.size


def edited_rows(content):
    """Return a row for each sentence of a line, as the editor sends them once all are edited."""
    draft = {"text": "A", "confidence": 1, "origin": "model", "reasons": [], "match": None}
    row = {"number": 1, "segment": 0, "line": 1, "context": "", "draft": draft}
    sentences = re.findall(r"Go \w+\.", content.decode())
    (place,) = places_of([content.decode().strip()])
    rows = []
    for index, text in enumerate(sentences):
        rows.append(row | {"place": sentence_place(place, index), "source": text, "edit": text.upper()})
    return json.dumps(rows)


def take_editor_step(upload, content):
    """Do what one of the editor's routes does within a reservation, and return its size."""
    file = InputFile(content, "upload.txt", "text", "en", "de")
    served = SimpleNamespace(languages=("en", "de"), memory=Memory(("en", "de")), glossary=None, options={})
    with MemoryBudget(sys.maxsize).reserve([content], is_long=True) as reservation:
        translator = BoundedTranslator(replace(TOY, backend=scripted().backend), served.memory, reservation)
        service = SimpleNamespace(
            reservation=reservation,
            choose_model_for_file=lambda file: (served, []),
            make_translator=lambda model: translator,
        )
        if upload.editor_step == "rows":
            send_rows(service, file, 0, max_mib=1000, shows_pairs=False, send=lambda line: line.model_dump_json())
        else:
            make_download(service, file, edited_rows(content), upload.editor_step)
    return reservation.size


def measure(upload, size):
    """Return the bytes by which this process grew at its peak, and those reserved."""
    work = take_editor_step if upload.editor_step else translate_upload
    work(upload, upload.content(20))  # This loads what any such upload needs.
    content = upload.content(size)
    before = status_bytes("VmRSS")
    reserved = work(upload, content)
    return {"used": status_bytes("VmHWM") - before, "reserved": reserved}


def main():
    logging.disable(logging.WARNING)
    size = 1024 * int(sys.argv[1])
    memory_budget.BLOCK_CHARACTERS = min(memory_budget.BLOCK_CHARACTERS, size // BLOCKS_IN_AN_UPLOAD)
    results = {}
    for name, upload in UPLOADS.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            results[name] = pool.submit(measure, upload, size).result()
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
