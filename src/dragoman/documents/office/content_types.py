"""Content types, which say what each part of an Office file is."""

from urllib.parse import unquote
from zipfile import ZipFile

from dragoman.documents.office.relationships import main_member_name
from dragoman.formats.safe_xml import parse

_LIST_NAME = "[Content_Types].xml"


def read_content_types(archive: ZipFile, file_name: str) -> dict[str, str]:
    """Return the content type of each part that the archive has, by the name of its member.

    A part has the type that is listed for its name, or else the default for its ending. Capitals count in neither.
    """
    root = parse(archive.read(_LIST_NAME), file_name, "Types")
    unlisted = {_comparable_name(name): name for name in archive.namelist() if name != _LIST_NAME}
    content_types = {}
    for override in root.iter("{*}Override"):
        member_name = unlisted.pop(_comparable_name(override.get("PartName", "")), None)
        if member_name:
            content_types[member_name] = override.get("ContentType", "")

    defaults = {
        default.get("Extension", "").lower(): default.get("ContentType", "") for default in root.iter("{*}Default")
    }
    main_name = main_member_name(archive, file_name)
    for name, member_name in unlisted.items():
        content_type = defaults.get(name.rpartition(".")[2], "")
        # The Open XML SDK makes the main part's type the default for XML, which doesn't make other XML a main part.
        is_stray = content_type.endswith(".main+xml") and member_name != main_name
        if content_type and not is_stray:
            content_types[member_name] = content_type
    return content_types


def _comparable_name(name: str) -> str:
    return unquote(name).lstrip("/").lower()
