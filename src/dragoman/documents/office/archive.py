"""The ZIP archive that holds the parts of an Office file."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from dragoman.documents.document import InputFile
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element, parse

_MIB = 2**20
MAX_UNPACKED_BYTES = 512 * _MIB
MAX_XML_BYTES = 128 * _MIB
MAX_MEMBERS = 20_000

_COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # Both the old formats and encrypted files begin with this.
_DAMAGE_ERRORS = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)
_PROGRAM_AND_NOUN = {"docx": ("Word", "document"), "pptx": ("PowerPoint", "presentation")}


class UnpackedSizes(NamedTuple):
    total_bytes: int
    xml_bytes: int


def unpacked_sizes(archive: ZipFile) -> UnpackedSizes:
    """Return the sizes that an archive states. They can be trusted, as no member is read past its stated size."""
    members = archive.infolist()
    return UnpackedSizes(
        total_bytes=sum(member.file_size for member in members),
        xml_bytes=sum(member.file_size for member in members if _counts_as_xml(member.filename)),
    )


@contextmanager
def open_archive(file: InputFile) -> Iterator[ZipFile]:
    """Open a document's archive. Damage that shows while it is open is raised as a `DragomanError`."""
    program, noun = _PROGRAM_AND_NOUN[file.format]
    if file.content.startswith(_COMPOUND_FILE_SIGNATURE):
        raise DragomanError(
            f"{file.name} has a password, or is of {program}'s old format. Save it as .{file.format} with none."
        )
    try:
        with ZipFile(BytesIO(file.content)) as archive:
            _check_size(archive, file.name)
            yield archive
    except _DAMAGE_ERRORS as error:
        raise DragomanError(
            f"{file.name} is damaged, or isn't a {program} {noun}: {error}. Save it again as .{file.format}."
        ) from error


def parse_member(archive: ZipFile, member_name: str, file_name: str, root_name: str) -> Element:
    """Parse a part, whose root element must have the local name `root_name`."""
    if not _counts_as_xml(member_name):  # It would escape the limit on XML.
        raise ValueError(f"the name of its part {member_name} doesn't end in .xml")
    return parse(archive.read(member_name), f"{file_name}: {member_name}", root_name)


def replace_members(file: InputFile, new_contents: Mapping[str, bytes]) -> bytes:
    """Return a document's archive with new contents for some members, and the other members as they were."""
    output = BytesIO()
    with open_archive(file) as old_archive, ZipFile(output, "w", ZIP_DEFLATED) as new_archive:
        for member in old_archive.infolist():
            old_content = old_archive.read(member)
            new_archive.writestr(member, new_contents.get(member.filename, old_content))
    return output.getvalue()


def _counts_as_xml(member_name: str) -> bool:
    return member_name.lower().endswith((".xml", ".rels"))


def _check_size(archive: ZipFile, file_name: str) -> None:
    sizes = unpacked_sizes(archive)
    is_too_large = sizes.total_bytes > MAX_UNPACKED_BYTES or sizes.xml_bytes > MAX_XML_BYTES
    if is_too_large or len(archive.infolist()) > MAX_MEMBERS:
        raise DragomanError(
            f"{file_name} unpacks to {sizes.total_bytes // _MIB:,} MiB. The most is {MAX_UNPACKED_BYTES // _MIB} MiB, "
            f"with {MAX_XML_BYTES // _MIB} MiB of XML and {MAX_MEMBERS:,} parts. Divide it."
        )
