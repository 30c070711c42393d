"""Change copies of an Office file's parts, and write the file with those that differ."""

from collections.abc import Mapping
from copy import deepcopy
from hashlib import sha256

from lxml import etree

from dragoman.documents.document import InputFile
from dragoman.documents.office.archive import replace_members
from dragoman.formats.safe_xml import Element, local_name


class TreeCopy:
    """A copy of an XML tree that may be changed, and that knows the copy of each of the original's elements.

    The skeleton and the codes refer to the original's elements, which must stay as they are.
    """

    def __init__(self, root: Element) -> None:
        self._tree = deepcopy(root.getroottree())
        self._copies = dict(zip(root.iter(), self._tree.getroot().iter(), strict=True))
        # Moving a drawing drops the namespaces that it declares needlessly. All are moved, so that the bytes that are
        # written don't depend on which were.
        for run in list(self._tree.iterfind(".//{*}drawing/..")):
            run.extend(list(run))
        self._first_digest = sha256(self._serialize()).digest()

    def __getitem__(self, original: Element) -> Element:
        return self._copies[original]

    def changed_bytes(self) -> bytes | None:
        """Return the copy as a file, or None if it is no different from the original."""
        content = self._serialize()
        if sha256(content).digest() == self._first_digest:
            return None
        return content

    def _serialize(self) -> bytes:
        return etree.tostring(self._tree, xml_declaration=True, encoding="UTF-8", standalone=True)


class FileCopy:
    """A copy of an Office file that may be changed. A part is copied when it is first asked for."""

    def __init__(self, file: InputFile, roots: Mapping[str, Element]) -> None:
        self._file = file
        self._roots = roots
        self._trees: dict[str, TreeCopy] = {}

    def tree(self, member_name: str) -> TreeCopy:
        if member_name not in self._trees:
            self._trees[member_name] = TreeCopy(self._roots[member_name])
        return self._trees[member_name]

    def to_bytes(self) -> bytes:
        """Return the file. The parts that haven't changed stay byte for byte."""
        contents = {member_name: tree.changed_bytes() for member_name, tree in self._trees.items()}
        return replace_members(self._file, {name: content for name, content in contents.items() if content})


def copy_into_namespace(element: Element, old_namespace: str, namespace: str) -> Element:
    """Copy an element. Strict and ordinary documents have different namespaces, and saving may make one the other."""
    copy = deepcopy(element)
    if old_namespace == namespace:
        return copy
    for descendant in copy.iter(f"{old_namespace}*"):
        descendant.tag = namespace + local_name(descendant)
        attributes = [(str(name).replace(old_namespace, namespace), value) for name, value in descendant.items()]
        descendant.attrib.clear()
        descendant.attrib.update(attributes)
    etree.cleanup_namespaces(copy)
    return copy
