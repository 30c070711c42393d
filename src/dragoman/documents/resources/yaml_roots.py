"""Find the strings of a YAML file: under its language's key as Rails has them, or at its top as Hugo has them."""

import re
from dataclasses import replace
from pathlib import PurePath

from babel import localedata

from dragoman.documents.document import InputFile, MergeError, check_language
from dragoman.documents.resources.tree import Node, translatable_values
from dragoman.documents.resources.yaml_aliases import walk
from dragoman.documents.resources.yaml_calendar import with_calendar_names
from dragoman.documents.resources.yaml_nodes import YamlNode, children_of
from dragoman.documents.resources.yaml_parsing import read_scalar
from dragoman.documents.resources.yaml_scalars import write_scalar
from dragoman.documents.resources.yaml_values import has_only_forms, is_list_of_messages
from dragoman.errors import DragomanError
from dragoman.text.languages import language_code, same_language, spell_tag

_LANGUAGE_KEY = re.compile(r"(?P<language>[a-z]{2,3})(?:[-_][A-Za-z\d]{2,8})*")
_END_OF_DOCUMENT = re.compile(r"^\.\.\.", re.MULTILINE)
_LOCALES_FOLDER = re.compile("locales?|i18n|l10n|langs?|languages|translations?")
_LOOKS_LIKE_TEXT = re.compile(r"[A-Z][^A-Z_]|[^\x00-\x7f]|.*\w \w", re.DOTALL)


def language_node(document: YamlNode) -> YamlNode | None:
    """Return a file's only key, if that may be a language's."""
    children = children_of(document)
    if len(children) == 1 and _may_be_language(children[0]):
        return children[0]
    return None


def source_root(document: Node, file: InputFile) -> Node:
    """Return the node that holds a source's strings. If it is a language's key, it becomes the target language's."""
    assert isinstance(document, YamlNode)
    node = language_node(document)
    if node and _is_known_language(node.key, file.source):
        root = replace(node, head=_head_for(file.target, node), document=document)
        return with_calendar_names(root, file.target)

    for child in children_of(document):
        if _may_be_language(child) and _names_language(child.key, file.source):
            raise DragomanError(
                f"{file.name} has other keys beside {child.key!r} at its top. Give each language a file of its own."
            )
    if not is_list_of_messages(document) and not _is_named_for_source(file) and not _has_only_text(document):
        raise DragomanError(
            f"{file.name} looks like settings or data, which translating would break. If it is an app's strings, "
            f"name it for its language, as in {spell_tag(file.source)}.yml."
        )
    return document


def earlier_root(document: Node, source: Node, file: InputFile) -> Node:
    """Return the node that holds an existing translation's strings. Its language's key stays as it is spelled."""
    assert isinstance(document, YamlNode)
    assert isinstance(source, YamlNode)
    assert file.earlier
    if not document.children:
        return _empty_root(document, source)
    for _, descendant in walk(document):
        descendant.is_existing = True

    node = language_node(document)
    has_language_key = node is not None and (source.document is not None or _names_language(node.key, file.target))
    if has_language_key != bool(source.document) or document.is_sequence != source.is_sequence:
        raise MergeError(f"{file.earlier.name} has another shape than {file.name}.")
    if not node or not source.document:
        return document

    check_language(file._replace(name=file.earlier.name), node.key)
    if node.children is None:
        node = replace(node, value=None, children=[], written="", properties="")
    return replace(node, document=document)


def _may_be_language(node: YamlNode) -> bool:
    if not _LANGUAGE_KEY.fullmatch(node.key):
        return False
    if node.value is not None:
        return not read_scalar(node.value) and not node.value.startswith(("'", '"'))
    return not node.is_sequence and not has_only_forms(node)


def _is_known_language(key: str, source: str) -> bool:
    return _names_language(key, source) or localedata.exists(language_code(key).partition("-")[0])


def _names_language(name: str, language: str) -> bool:
    return bool(_LANGUAGE_KEY.fullmatch(name)) and same_language(language_code(name), language)


def _head_for(language: str, node: YamlNode) -> str:
    """Return a language's key in the style of the source's. Norwegian's gets quote marks, or it would be `false`."""
    if language == "und":
        return node.head
    key = spell_tag(language_code(language))
    if "_" in node.key:
        key = key.replace("-", "_")
    if node.head.startswith(node.key):
        key = write_scalar(key, like=node.key)
    return node.head.replace(node.key, key, 1)


def _is_named_for_source(file: InputFile) -> bool:
    """Tell whether a file is such as `en.yaml`, `messages.en.yml` or `locales/en/main.yml`."""
    path = PurePath(file.name)
    names = path.name.split(".")
    if _LOCALES_FOLDER.fullmatch(path.parent.parent.name):
        names.append(path.parent.name)
    return any(_names_language(name, file.source) for name in names)


def _has_only_text(document: YamlNode) -> bool:
    """Tell whether a file has no lists, numbers or booleans, and values that are mostly words for people."""
    for _, node in walk(document):
        is_constant = node.value is not None and node.is_copied and not node.target
        if node.is_sequence or is_constant:
            return False
    nodes = [node for _, node in translatable_values(document) if node.value]
    texts = [node for node in nodes if node.key == "other" or _LOOKS_LIKE_TEXT.match(read_scalar(node.value or ""))]
    return 2 * len(texts) > len(nodes) or not nodes


def _empty_root(document: YamlNode, source: YamlNode) -> YamlNode:
    """Return the root that a file with no keys lacks, below that file's comments."""
    comments = _END_OF_DOCUMENT.sub("", document.head + document.closing + document.after).rstrip()
    top = replace(source.document or source, head=comments, properties="", children=[], closing="", after="\n")
    if not source.document:
        return top
    return replace(source, heading="", before="", children=[], closing="", document=top)
