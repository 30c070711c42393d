"""Translate real messages that hold a count, with a number in its place and with a placeholder as the baseline.

The messages come from compiled catalogues, and go through a PO file. They are chosen by this script's own patterns.
Whether a count is in the right place has to be read, so `--lines` writes both translations of each form.
"""

import re
import zlib
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

from babel.messages import Catalog, Message
from babel.messages.mofile import read_mo, write_mo
from babel.messages.pofile import read_po, write_po
from sacrebleu import corpus_chrf

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.files import write_lines
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.translation.documents import translate_documents

MAX_CHARACTERS = 120
INTEGER = r"%(?:\d\$|\(\w+\))?'?\d*(?:l|ll|z|j)?[diu]\b"
BEFORE_PLURAL = re.compile(rf"{INTEGER} (?!is |was |has |does )[a-z]+s\b")


def forms_of(strings: str | tuple[str, ...] | list[str]) -> list[str]:
    return [strings] if isinstance(strings, str) else list(strings)


def has_count(message: Message) -> bool:
    """Tell whether a message of one line has a number before a plural, or is a plural that shows its number."""
    source = forms_of(message.id)[-1].strip()
    if "\n" in source or len(source) > MAX_CHARACTERS:
        return False
    return bool(BEFORE_PLURAL.search(source) or (message.pluralizable and re.search(INTEGER, source)))


def choose_messages(catalogues: list[str], count: int) -> list[Message]:
    messages = {}
    for path in catalogues:
        for message in read_mo(BytesIO(Path(path).read_bytes())):
            if message.id and has_count(message):
                messages[forms_of(message.id)[0]] = message
    return [messages[source] for source in sorted(messages, key=lambda source: zlib.crc32(source.encode()))[:count]]


def translate(messages: list[Message], translator: Translator) -> list[list[str]]:
    """Return the forms of each message's translation."""
    template = Catalog(locale=translator.target)
    for message in messages:
        template.add(message.id, flags=["c-format"])
    content = BytesIO()
    write_po(content, template)
    file = InputFile(content.getvalue(), "messages.po", "po", translator.source, translator.target)
    (result,) = translate_documents(translator, [extract(file)])
    return [forms_of(message.string) for message in read_po(BytesIO(render(result.document))) if message.id]


def score(name: str, messages: list[Message], translations: list[list[str]]) -> Row:
    texts = []
    references = []
    for message, forms in zip(messages, translations, strict=True):
        for text, reference in zip(forms, forms_of(message.string), strict=False):
            texts.append(text)
            references.append(reference)
    chrf = corpus_chrf(texts, [references]).score
    return {"The model reads": name, f"chrF of {len(texts):,} forms of {len(messages):,} messages": f"{chrf:.1f}"}


def lines_to_read(messages: list[Message], before: list[list[str]], after: list[list[str]]) -> list[str]:
    lines = []
    for number, (message, *translations) in enumerate(zip(messages, before, after, strict=True), start=1):
        columns = [forms_of(message.id), *translations]
        lines.append("\t".join([str(number), *(" | ".join(map(str.strip, forms)) for forms in columns)]))
    return lines


def toy_catalogues() -> list[str]:
    catalogue = Catalog(locale="de")
    catalogue.add(("%d dog sleeps.", "%d dogs sleep."), ("%d Hund schläft.", "%d Hunde schlafen."))
    path = toys.empty_folder() / "toy.mo"
    with path.open("wb") as file:
        write_mo(file, catalogue)
    return [str(path)]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.")
    parser.add_input("catalogues", toy_catalogues, "MO files in the target language.", nargs="*")
    parser.add_target()
    parser.add_size("--messages", full=100, toy=1, help="The most messages to translate.")
    parser.add_argument("--lines", type=absolute, help="Write each message with its two translations to this file.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, source="en", target=arguments.to)
    messages = choose_messages(arguments.catalogues, arguments.messages)

    with patch("dragoman.translation.stages.choose_numbers", lambda paragraph, source, model: paragraph):
        before = translate(messages, translator)
    after = translate(messages, translator)
    print_table([score("A placeholder", messages, before), score("**A number**", messages, after)])
    if arguments.lines:
        write_lines(arguments.lines, lines_to_read(messages, before, after))


if __name__ == "__main__":
    main()
