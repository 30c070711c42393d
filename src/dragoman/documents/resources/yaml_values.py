"""Tell which values of a YAML file are text, and which are plural forms, as Rails and Hugo read them."""

import re

from dragoman.documents.resources.tree import KeyPath, ValueKind
from dragoman.documents.resources.yaml_aliases import walk
from dragoman.documents.resources.yaml_nodes import MERGE_KEY, YamlNode, children_of
from dragoman.documents.resources.yaml_parsing import read_scalar
from dragoman.text.plurals import CATEGORIES

_MESSAGE_FIELDS = frozenset(["id", "description", "hash", "leftdelim", "rightdelim"])  # Hugo's, beside the forms.
_EXACT_COUNTS = frozenset(["0", "1"])  # Rails prefers these keys to the categories.
_COUNT = re.compile(r"%[{<]count[}>]|\{\{[^{}]*\.Count\b")

# A boolean, a number, a date or one of Ruby's symbols. With a capital, Yes, No, On and Off are meant as text.
_CONSTANT = re.compile(r"(?i:true|false)|yes|no|on|off|[-+]?\.?\d[\d_.:eE+-]*|0x[\da-fA-F]+|:\S.*", re.DOTALL)
_OTHER_TYPE = re.compile(r"(?:\A|\s)!(?!\s|\Z|!str\b)")  # A tag, other than those of a string.
# The keys under which Rails has formats, symbols and rules.
_FORMAT_PATH = re.compile(
    r"""
    (?: date | time | datetime ) \. formats \. .+
    | date \. order (?: \. \d+ )?
    | time \. [ap]m
    | number \. (?! .* \b units \. ) (?: .+ \. )? (?: \w* format | unit | separator | delimiter | round_mode )
    | i18n \. (?: plural | transliterate ) \. .+
    """,
    re.VERBOSE,
)


def classify(root: YamlNode, has_language_key: bool) -> None:
    """Mark the nodes of a file that has just been parsed."""
    if is_list_of_messages(root):
        _key_by_ids(root)
    start = 1 if has_language_key else 0
    nodes = [(path[start:], node) for path, node in walk(root)]
    anchored_paths = {node: path for path, node in nodes if node.anchor}
    for path, node in nodes:
        if node.target:
            node.target_path = anchored_paths[node.target]
        if node.value is not None:
            _classify_scalar(node, path)
    for path, node in reversed(nodes):
        if node.children and path:
            _classify_collection(node, may_be_hugo=not has_language_key)


def is_list_of_messages(root: YamlNode) -> bool:
    """Tell whether a file is a list of ids and translations, as Hugo's older files are."""
    items = children_of(root)
    return root.is_sequence and all(_id_of(item) for item in items) and any(map(_has_translation, items))


def _is_plural(node: YamlNode) -> bool:
    """Tell whether a mapping holds the forms of one message. The keys `spam` and `other` are no such forms."""
    forms = [child for child in children_of(node) if child.key in CATEGORIES and child.value is not None]
    if not any(form.key == "other" for form in forms):
        return False
    if any(_COUNT.search(form.value or "") for form in forms):
        return True
    return len(forms) > 1 and has_only_forms(node)


def has_only_forms(node: YamlNode) -> bool:
    """Tell whether a mapping has the form `other`, and no keys but those of a message."""
    keys = {child.key.lower() for child in children_of(node)}
    return "other" in keys and keys.difference(CATEGORIES, _EXACT_COUNTS) <= _MESSAGE_FIELDS


def _id_of(item: YamlNode) -> str:
    ids = [child.value for child in children_of(item) if child.key == "id"]
    if not ids:
        return ""
    return read_scalar(ids[-1] or "")


def _has_translation(item: YamlNode) -> bool:
    return any(child.key in ("translation", "other") for child in children_of(item))


def _key_by_ids(root: YamlNode) -> None:
    root.is_list = False
    for item in children_of(root):
        item.key = _id_of(item)
        _set_fields_aside(item)


def _set_fields_aside(message: YamlNode) -> None:
    message.is_record = True
    for child in children_of(message):
        if child.key.lower() in _MESSAGE_FIELDS:
            child.is_for_translation = False


def _classify_scalar(node: YamlNode, path: KeyPath) -> None:
    has_tag = "!" in node.properties
    is_constant = not has_tag and _CONSTANT.fullmatch(node.value or "")
    is_format = _FORMAT_PATH.fullmatch(".".join(path))
    if node.target or is_constant or _OTHER_TYPE.search(node.properties) or _is_meant_blank(node, bool(is_format)):
        _copy_as_it_is(node)
    elif is_format:
        node.kind = ValueKind.LIKELY_CODE


def _is_meant_blank(node: YamlNode, is_format: bool) -> bool:
    """Tell a value such as the space between thousands from a translation that is yet to be written."""
    raw = node.value or ""
    if not raw.startswith(("'", '"')):
        return False
    text = read_scalar(raw)
    return text.isspace() or (is_format and not text)


def _classify_collection(node: YamlNode, may_be_hugo: bool) -> None:
    children = children_of(node)
    if node.key == MERGE_KEY or node.is_list:
        has_no_text = not any(child.is_for_translation for child in children)
        if has_no_text:  # Such a list may have another length in another language.
            _copy_as_it_is(node)
    for child in children:
        if child.key == MERGE_KEY and child.is_copied:
            child.inherited_keys = node.inherited_keys
    node.has_forms = has_only_forms(node)
    if may_be_hugo and node.has_forms:
        _set_fields_aside(node)
    if _is_plural(node):
        for child in children:
            child.is_plural_form = child.key in CATEGORIES and child.value is not None


def _copy_as_it_is(node: YamlNode) -> None:
    node.is_for_translation = False
    node.holds_text = False
    node.is_copied = True
