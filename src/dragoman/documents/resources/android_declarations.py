"""Declare what new strings need in an Android file: their namespaces, their entities, and that they aren't formats."""

import re

from dragoman.documents.resources.android_values import ATTRIBUTES, TAG

_ROOT_NAME = re.compile(r"(?:[^<]++|<!--.*?-->|<(?!resources\b))*+<resources\b", re.DOTALL)
_NAMESPACE = re.compile(r"""\bxmlns:(?P<prefix>[\w.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_ENTITY = re.compile(r"""<!ENTITY\s+(?P<name>[\w.-]+)\s+(?:"[^"]*"|'[^']*')\s*>""")
_DECLARATIONS_START = re.compile(r"<!DOCTYPE[^\[>]*\[")
_STRING = re.compile(rf"<!--.*?-->|<string(?P<attributes>\s{ATTRIBUTES})(?<!/)>(?P<value>.*?)</string\s*>", re.DOTALL)
_SUBSTITUTION = re.compile(r"%[%n]|(?P<sign>%)(?P<position>\d+\$)?")


def add_declarations(text: str, source_text: str) -> str:
    """Return a translation's text with each declaration that it needs and lacks."""
    text = _add_entities(_add_namespaces(text, source_text), source_text)
    return _mark_unformatted(text, source_text)


def _mark_unformatted(text: str, source_text: str) -> str:
    """Give `formatted="false"` to each translation that aapt2 would refuse without it, such as "von 5 % auf 9 %"."""
    source_values = {string["value"] for string in _STRING.finditer(source_text) if _needs_mark(string)}

    def with_mark(string: re.Match[str]) -> str:
        if not _needs_mark(string) or string["value"] in source_values:
            return string.group()
        head = text[string.start() : string.end("attributes")]
        return head + ' formatted="false"' + string.group().removeprefix(head)

    return _STRING.sub(with_mark, text)


def _needs_mark(string: re.Match[str]) -> bool:
    """Tell whether a string has several percent signs that aapt2 takes for substitutions, not all with positions."""
    value = string["value"] or ""
    if value.count("%") < 2 or re.search(r"\s(?:formatted|translatable)\s*=", string["attributes"]):
        return False
    substitutions = [match for match in _SUBSTITUTION.finditer(TAG.sub("", value)) if match["sign"]]
    return len(substitutions) > 1 and not all(match["position"] for match in substitutions)


def _add_namespaces(text: str, source_text: str) -> str:
    position = _end_of_root_name(text)
    root_attributes = text[position : text.index(">", position)]
    declared = {match["prefix"] for match in _NAMESPACE.finditer(root_attributes)}
    declarations = {match["prefix"]: match.group() for match in _NAMESPACE.finditer(source_text)}
    missing = ""
    for prefix, declaration in declarations.items():
        is_used = re.search(rf"<{re.escape(prefix)}:|\s{re.escape(prefix)}:[\w.-]+\s*=", text)
        if is_used and prefix not in declared:
            missing += f" {declaration}"
    return text[:position] + missing + text[position:]


def _add_entities(text: str, source_text: str) -> str:
    declared = {match["name"] for match in _ENTITY.finditer(text)}
    missing = [match for match in _ENTITY.finditer(source_text) if match["name"] not in declared]
    if not any(f"&{match['name']};" in text for match in missing):
        return text

    newline = "\r\n" if "\r\n" in text else "\n"
    declarations = "".join(f"{newline}    {match.group()}" for match in missing)  # One entity may refer to another.
    start = _DECLARATIONS_START.search(text)
    if start:
        return text[: start.end()] + declarations + text[start.end() :]
    position = _end_of_root_name(text) - len("<resources")
    return f"{text[:position]}<!DOCTYPE resources [{declarations}{newline}]>{newline}{text[position:]}"


def _end_of_root_name(text: str) -> int:
    match = _ROOT_NAME.match(text)
    assert match  # The text was parsed, so it has that root.
    return match.end()
