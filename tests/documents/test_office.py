"""What Word documents and PowerPoint presentations have in common."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from dragoman.errors import DragomanError
from tests.samples import paragraph, run

MAIN_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


@pytest.mark.parametrize(
    "declaration",
    [
        f'<Default Extension="XML" ContentType="{MAIN_TYPE}"/>',
        f'<Override PartName="/Word/a%20b.xml" ContentType="{MAIN_TYPE}"/>',
    ],
    ids=["default", "respelled name"],
)
def test_a_part_has_its_type_however_that_is_declared(through, declaration):
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("[Content_Types].xml", f"<Types>{declaration}</Types>")
        main = '<Relationship Id="a" Type="urn:x/officeDocument" Target="/word/a b.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        archive.writestr("customXml/item1.xml", "<other/>")
        archive.writestr("word/a b.xml", f'<w:document xmlns:w="urn:w">{paragraph(run("Hello"))}</w:document>')
    translated = ZipFile(BytesIO(through("docx", content.getvalue(), binary=True)))
    assert b">HELLO<" in translated.read("word/a b.xml")


def test_xml_under_another_ending_does_not_escape_the_limit_on_xml(through):
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr(
            "[Content_Types].xml", f'<Types><Override PartName="/a.png" ContentType="{MAIN_TYPE}"/></Types>'
        )
        archive.writestr("a.png", "<document/>")
    with pytest.raises(DragomanError, match=r"a\.png doesn't end in \.xml"):
        through("docx", content.getvalue(), binary=True)
