"""Small documents of each format."""

import json
import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from tests import slides

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
KINDS = {
    "document": "document.main",
    "hdr": "header",
    "ftr": "footer",
    "footnotes": "footnotes",
    "comments": "comments",
}


def docx(**bodies):
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
        types = (f'<Override PartName="/word/{root}.xml" ContentType="{kind.format(KINDS[root])}"/>' for root in bodies)
        archive.writestr("[Content_Types].xml", f"<Types>{''.join(types)}</Types>")
        archive.writestr("word/styles.xml", "<keep  />")
        for root, body in bodies.items():
            archive.writestr(f"word/{root}.xml", f'<w:{root} xmlns:w="{W}">{body}</w:{root}>')
    return content.getvalue()


def run(text, properties=""):
    inner = text if text.startswith("<") else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{inner}</w:r>"


def paragraph(*parts):
    return f'<w:p><w:pPr><w:pStyle w:val="Body"/></w:pPr>{"".join(parts)}</w:p>'


TEMPLATES = {
    "a.TXT": "%s\r\n\r\n",
    "a.docx": paragraph(run("%s")),
    "a.pptx": slides.shape(slides.paragraph("%s")),
    "a.md": "> - **%s**\n",
    "a.html": "<h1>%s</h1>",
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n%s\n",
    "a.po": 'msgid "%s"\nmsgstr ""\n',
    "a.xlf": '<xliff version="1.2"><file><trans-unit id="1"><source>%s</source></trans-unit></file></xliff>',
    "a.json": '{"a": {"b": "%s"}}',
    "a.xml": '<resources><string name="a">%s</string></resources>',
    "a.strings": '"a" = "%s";',
}


def sample(name, text):
    """Return a document of the format that a name shows, with this as all its text."""
    return packed(name, TEMPLATES[name] % text)


def packed(name, markup):
    """Return a document with this markup, which for Word is that of its body, and for PowerPoint that of its slide."""
    if name.endswith(".docx"):
        return docx(document=markup)
    if name.endswith(".pptx"):
        return slides.presentation(markup)
    return markup.encode()


def source_of(content):
    """Return a document's markup, which for Word is that of its body, and for PowerPoint that of its slides."""
    if not content.startswith(b"PK"):
        return content.decode()
    with ZipFile(BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if name.startswith(("word/document.xml", "ppt/slides/slide"))]
        return "".join(archive.read(name).decode() for name in names)


def xcstrings(entries, source_language="en"):
    """Return a string catalogue as Xcode writes one, with the entries in the given order."""
    root = {"sourceLanguage": source_language, "strings": entries, "version": "1.0"}
    text = json.dumps(root, indent=2, separators=(",", " : "), ensure_ascii=False)
    return re.sub(r"(?m)^( *)(.*) : \{\}", r"\1\2 : {\n\n\1}", text)


def string_unit(text, state="translated"):
    return {"stringUnit": {"state": state, "value": text}}


def localized(**localizations):
    """Return a catalogue's entry. A text stands for a reviewed one."""
    return {"localizations": _trees(localizations)}


def varied(kind, **cases):
    return {"variations": {kind: _trees(cases)}}


def _trees(trees):
    return {key: string_unit(tree) if isinstance(tree, str) else tree for key, tree in sorted(trees.items())}
