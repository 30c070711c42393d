"""Read the input as a template. Django and Lingui use the source language's own catalogue as one."""

from functools import lru_cache

from dragoman.documents.document import InputFile, is_of_source_language
from dragoman.documents.po.editor import PoEditor
from dragoman.errors import DragomanError
from dragoman.formats.po_syntax import Catalogue, parse

_OPEN_PLURAL_RULE = "nplurals=INTEGER; plural=EXPRESSION;"  # As xgettext writes it.

_parse_input = lru_cache(maxsize=1)(parse)  # A template is read once for each language.


def read_template(file: InputFile) -> tuple[bytes, Catalogue]:
    """Return the input as bytes and parsed. A catalogue of the source language loses its language and its msgstrs."""
    catalogue = _parse_input(file.content, file.name, file.encoding)
    if not is_of_source_language(file, catalogue.metadata.get("Language")):
        return file.content, catalogue
    _check_msgids_are_text(catalogue, file.name)

    editor = PoEditor(catalogue)
    for entry in catalogue.entries:
        if entry.has_translation:
            editor.write_strings(
                entry, {keyword: "" for keyword in entry.keyword_lines if keyword.startswith("msgstr")}
            )
    editor.set_header_field("Language", "")
    if "Plural-Forms" in catalogue.metadata:
        editor.set_header_field("Plural-Forms", _OPEN_PLURAL_RULE)
    content = editor.finish()
    return content, parse(content, file.name)


def _check_msgids_are_text(catalogue: Catalogue, name: str) -> None:
    """Refuse a catalogue whose msgids are keys, as in `msgid "menu.open"` with `msgstr "Open"`."""
    reworded = [entry for entry in catalogue.entries if entry.translation(0) not in ("", entry.msgid)]
    if 2 * len(reworded) > len(catalogue.entries):
        raise DragomanError(
            f"{name} has its texts in msgstr, under keys such as {reworded[0].msgid!r}, and only msgids are "
            "translated. Export it as JSON or XLIFF."
        )
