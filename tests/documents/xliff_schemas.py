"""The schemas of XLIFF 1.2 (strict) and 2.0, as Debian's package php-symfony-translation installs them."""

from functools import cache
from pathlib import Path

from lxml import etree

FOLDER = Path("/usr/share/php/Symfony/Component/Translation/Resources/schemas")
NAMES = {"1.2": "xliff-core-1.2-strict.xsd", "2.0": "xliff-core-2.0.xsd"}
HAS_SCHEMAS = all((FOLDER / name).exists() for name in NAMES.values())


@cache
def _schema(version):
    tree = etree.parse(FOLDER / NAMES[version])
    for imported in tree.iterfind("{*}import"):
        imported.set("schemaLocation", "xml.xsd")
    return etree.XMLSchema(tree)


def schema_errors(content):
    root = etree.fromstring(content)
    if root.get("version") not in NAMES:
        return ["It has another version."]
    schema = _schema(root.get("version"))
    schema.validate(root)
    return [error.message for error in schema.error_log]


def assert_still_valid(file, output):
    """Check that valid inputs gave a valid output. Every test that writes an XLIFF file comes through here."""
    inputs = [file.content]
    if file.earlier:
        inputs.append(file.earlier.content)
    if HAS_SCHEMAS and not any(map(schema_errors, inputs)):
        assert schema_errors(output) == []
