"""Word documents for the benchmarks."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
WORD_PART = "document.xml"
WORD_PART_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


def word_document(body: str) -> bytes:
    """Return the smallest .docx that has this XML in its `w:body`."""
    content_types = f'<Types><Override PartName="/{WORD_PART}" ContentType="{WORD_PART_TYPE}"/></Types>'
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", content_types)
        archive.writestr(WORD_PART, f'<w:document xmlns:w="{WORD_NAMESPACE}"><w:body>{body}</w:body></w:document>')
    return content.getvalue()
