"""Declare the namespaces and entities that strings bring with them from Android's source file into its translation."""

import re

_ROOT_NAME = re.compile(r"(?:[^<]++|<!--.*?-->|<(?!resources\b))*+<resources\b", re.DOTALL)
_NAMESPACE = re.compile(r"""\bxmlns:(?P<prefix>[\w.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_ENTITY = re.compile(r"""<!ENTITY\s+(?P<name>[\w.-]+)\s+(?:"[^"]*"|'[^']*')\s*>""")
_DECLARATIONS_START = re.compile(r"<!DOCTYPE[^\[>]*\[")


def add_declarations(text: str, source_text: str) -> str:
    """Return a translation's text with each declaration of the source that it needs and lacks."""
    return _add_entities(_add_namespaces(text, source_text), source_text)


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
