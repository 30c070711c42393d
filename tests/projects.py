"""Small projects of each format, translated by a model that knows the toy language and notes what it reads."""

import json
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import openpyxl

import dragoman
from dragoman.documents.codes import readable_text
from dragoman.documents.document import InputFile
from dragoman.inference.requests import Hypothesis
from dragoman.memory.written import WrittenMemory
from dragoman.protect.markers import without_tags
from dragoman.record.lock import record_name
from dragoman.record.plan import open_view
from dragoman.record.rules import begin_plan
from dragoman.record.store import RecordStore
from tests import samples, slides
from tests.scripted import TOY, Scripted
from tests.toys import FORMAT_1, toy_pairs

GERMAN = {pair.source: pair.target for pair in toy_pairs() if not pair.source.startswith("Dr.")}
SENTENCES = list(GERMAN)

_XLIFF = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
    '<file original="a" source-language="en" datatype="plaintext"><body>\n{}</body></file></xliff>\n'
)
_PO_HEADER = 'msgid ""\nmsgstr ""\n"Language: \\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
ENDINGS = {"markdown": "md", "wrapped": "txt", "text": "txt", "xliff": "xlf", "android": "xml"}


def _cues(texts, separator):
    times = [f"00:{index:02}:00{separator}000 --> 00:{index:02}:05{separator}000" for index in range(len(texts))]
    return "".join(f"{index + 1}\n{times[index]}\n{text}\n\n" for index, text in enumerate(texts))


def source_file(format, strings):
    """Return a file of a format that holds these texts, which are given by their keys."""
    texts = list(strings.values())
    if format == "docx":
        return samples.docx(document="".join(samples.paragraph(samples.run(text)) for text in texts))
    if format == "pptx":
        return slides.presentation("".join(slides.shape(slides.paragraph(text)) for text in texts))
    writers = {
        "text": lambda: "".join(f"{text}\n" for text in texts),
        "wrapped": lambda: "\n".join(f"{text}\n" for text in texts),
        "markdown": lambda: "\n".join(f"{text}\n" for text in texts),
        "mdx": lambda: "\n".join(f"{text}\n" for text in texts),
        "html": lambda: "".join(f"<p>{text}</p>\n" for text in texts),
        "srt": lambda: _cues(texts, ","),
        "vtt": lambda: "WEBVTT\n\n" + _cues(texts, "."),
        "json": lambda: json.dumps(strings, indent=2) + "\n",
        "yaml": lambda: "en:\n" + "".join(f'  {key}: "{text}"\n' for key, text in strings.items()),
        "strings": lambda: "".join(f'"{key}" = "{text}";\n' for key, text in strings.items()),
        "android": lambda: "<resources>\n{}</resources>\n".format(
            "".join(f'  <string name="{key}">{text}</string>\n' for key, text in strings.items())
        ),
        "po": lambda: _PO_HEADER + "".join(f'\nmsgid "{text}"\nmsgstr ""\n' for text in dict.fromkeys(texts)),
        "xcstrings": lambda: samples.xcstrings({key: samples.localized(en=text) for key, text in strings.items()}),
        "xliff": lambda: _XLIFF.format(
            "".join(f'<trans-unit id="{key}"><source>{text}</source></trans-unit>\n' for key, text in strings.items())
        ),
    }
    return writers[format]().encode()


class ToyBackend(Scripted):
    """It translates the toy language's sentences, and puts "Zu Deutsch" before any other."""

    def __init__(self):
        super().__init__(TOY, translation=None, score=-0.01, likely=())

    def translate(self, requests, config):
        source, target = self.model.vocabularies
        texts = [source.decode(request.source[:-1]) for request in requests]
        self.read += texts
        self.examples += [example for request in requests for example in request.examples]
        translations = [GERMAN.get(text, f"Zu Deutsch {text}") for text in texts]
        return [[Hypothesis(target.encode(translation), self.score, False)] for translation in translations]


class ToyModels:
    """It stands in for the loading of models, and counts the loads."""

    def __init__(self, monkeypatch):
        self.backend = ToyBackend()
        self.load_count = 0
        monkeypatch.setattr("dragoman.workflows.sync.models.load", self.load)

    def load(self, *arguments):
        self.load_count += 1
        return replace(TOY, backend=self.backend)


class Project:
    """A project with one source file, `en/a.*`, which is translated into `de/a.*`."""

    def __init__(self, folder, format="json", settings="", entry=""):
        self.folder = folder
        self.format = format
        ending = ENDINGS.get(format, format)
        self.source = folder / "en" / f"a.{ending}"
        self.target = folder / "de" / f"a.{ending}"
        self.lock = folder / "dragoman.lock"
        self.memory = folder / "dragoman.memory.tsv"
        self.source.parent.mkdir(parents=True)
        (folder / "dragoman.toml").write_text(
            f'source = "en"\ntargets = ["de"]\nmodel = {json.dumps(str(FORMAT_1))}\n{settings}\n\n[[files]]\n'
            f'source = "en/*.{ending}"\ntarget = "{{language}}/{{path}}"\nformat = "{format}"\n{entry}\n'
        )

    def write(self, *texts, **strings):
        """Write the source. Texts without keys get their positions as keys."""
        strings = {f"key{index}": text for index, text in enumerate(texts)} | strings
        self.source.write_bytes(source_file(self.format, strings))

    def edit(self, old, new, count=1):
        """Replace a text in the translation, as a person would."""
        content = self.target.read_bytes()
        assert old in samples.source_of(content)
        if self.format not in ("docx", "pptx"):
            self.target.write_bytes(content.replace(old.encode(), new.encode(), count))
            return
        with ZipFile(BytesIO(content)) as archive, ZipFile(self.target, "w") as edited:
            for name in archive.namelist():
                edited.writestr(name, archive.read(name).replace(old.encode(), new.encode(), count))

    def sync(self, **options):
        return dragoman.sync(self.folder, **options)

    def files(self):
        return {path: path.read_bytes() for path in sorted(self.folder.rglob("*")) if path.is_file()}

    def units(self):
        """Return each unit's source, translation and entry, as the next run would find them."""
        name = record_name(f"de/{self.target.name}", self.format, "de")
        history = RecordStore(self.folder, "en", is_project=True).history(name, "de")
        earlier = InputFile(self.target.read_bytes(), "de", self.format, "en", "de")
        file = InputFile(self.source.read_bytes(), "en", self.format, "en", "de", earlier)
        plan = begin_plan("de", open_view(file, history), history)
        assert not plan.units_to_translate
        units = []
        for unit in plan.view.units:
            (pair,) = plan.pairs(unit)
            text = " ".join(without_tags(pair.target).split())
            units.append((readable_text(pair.segment.source), text, plan.kept[unit].entry))
        return units

    def translations(self):
        return [text for _, text, _ in self.units()]

    def statuses(self):
        return [entry.status.value for _, _, entry in self.units()]


def kinds_of(project):
    return [problem.kind for problem in project.sync(check=True).problems]


def approved_pairs(project):
    return [(entry.source, entry.target) for entry in WrittenMemory.read(project.memory, "en").entries("de")]


def rows_of(path):
    heading, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(heading, row, strict=True)) for row in rows]


def fill_in(path, row_number, **cells):
    workbook = openpyxl.load_workbook(path)
    headings = [cell.value.split()[0] for cell in workbook.active[1]]
    for heading, value in cells.items():
        workbook.active.cell(row_number + 2, headings.index(heading) + 1).value = value
    workbook.save(path)
