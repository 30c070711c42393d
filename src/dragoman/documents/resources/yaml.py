"""YAML, as Rails and Hugo have their strings. Its keys, order, comments, anchors and styles stay."""

import re
from dataclasses import replace
from functools import partial
from typing import cast

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import read_message
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources import document as resources
from dragoman.documents.resources import yaml_roots
from dragoman.documents.resources.tree import Node, PluralForm, Syntax, check_names
from dragoman.documents.resources.yaml_aliases import without_anchor
from dragoman.documents.resources.yaml_nodes import YamlNode
from dragoman.documents.resources.yaml_parsing import parse_yaml, read_scalar
from dragoman.documents.resources.yaml_scalars import write_scalar
from dragoman.documents.resources.yaml_values import classify
from dragoman.documents.resources.yaml_writing import write_yaml
from dragoman.documents.segments import Message

# The actions of Go's templates that choose or repeat text, and so must keep their order and what is between them.
_CONTROL_ACTION = re.compile(r"\{\{-?\s*+(?:if|else|end|with|range)\b[^{}]*+\}\}")
_RUBY_DIRECTIVE = re.compile(r"%<(?P<name>\w+)>[-+#0 ]?[\d.]*[a-zA-Z]")
_GO_FIELD = re.compile(r"\{\{-?\s*+(?P<name>\.[\w.]*+)\s*+-?\}\}")
# Rails and its gems pass these to many messages that don't show them, and translators make use of them.
_USUAL_VARIABLES = ("%{model}", "%{attribute}", "%{value}", "%{count}")


def _parse(text: str, file_name: str) -> Node:
    document = parse_yaml(text, file_name)
    check_names(document, text, file_name)  # `classify` spells each of them out.
    classify(document, has_language_key=bool(yaml_roots.language_node(document)))
    return document


def _message_of(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    is_plural_form = cast(YamlNode, node).is_plural_form
    fragment, message = read_message(text, flags=[], is_plural_form=is_plural_form)
    if "{{" in text:
        fragment = insert_codes(fragment, _CONTROL_ACTION, _action_code)
    breaks_program = partial(_breaks_program, source=text, is_plural_form=is_plural_form)
    return fragment, message._replace(breaks_program=breaks_program)


def _action_code(match: re.Match[str]) -> Code[str]:
    return Code("divider", match.group(), text=match.group())


def _breaks_program(translation: str, source: str, is_plural_form: bool) -> bool:
    translation = _spelled_alike(translation)
    source = _spelled_alike(source)
    for variable in _USUAL_VARIABLES:
        if variable not in source:
            translation = translation.replace(variable, "")
    return has_other_placeholders(translation, source, [], is_plural_form)


def _spelled_alike(text: str) -> str:
    """Give each variable one spelling, since `%<n>d` is `%{n}` with a format, and `{{- .N -}}` is `{{.N}}`."""
    text = _RUBY_DIRECTIVE.sub(r"%{\g<name>}", text)
    return _GO_FIELD.sub(r"{{\g<name>}}", text)


def _plural_form(node: Node) -> PluralForm | None:
    assert isinstance(node, YamlNode)
    if not node.is_plural_form:
        return None
    # Rails uses `zero` for 0 in every language, and an alias may need a form that has an anchor.
    always_stays = node.key == "zero" or (bool(node.anchor) and node.key != "other")
    return PluralForm(group="", category=node.key, always_stays=always_stays, is_certain=True)


def _as_category(other: Node, category: str) -> Node:
    assert isinstance(other, YamlNode)
    return replace(without_anchor(other), key=category, head=other.head.replace("other", category))


SYNTAX = Syntax(
    parse=_parse,
    unescape=read_scalar,
    escape=write_scalar,
    message_of=_message_of,
    plural_form=_plural_form,
    as_category=_as_category,
    source_root=yaml_roots.source_root,
    earlier_root=yaml_roots.earlier_root,
    write=write_yaml,
)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    document = resources.extract(file, SYNTAX)
    root = cast(YamlNode, document.skeleton.source.root)
    if root.document:
        return replace(document, languages=[(root.key, None)])
    return document


render = resources.render
