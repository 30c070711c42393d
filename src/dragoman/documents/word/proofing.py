"""The proofing language of a run, by which Word checks its spelling.

It is set in the translation, but never decides what is translated, as a document often has it wrong.
"""

from typing import NamedTuple

from lxml import etree

from dragoman.documents.office.language import run_language
from dragoman.documents.word.formatting import add_setting
from dragoman.documents.word.inventory import Inventory
from dragoman.formats.safe_xml import Element, local_name, namespace_of

_EAST_ASIAN_SCRIPTS = {"Hans", "Hant", "Jpan", "Kore"}
_COMPLEX_SCRIPTS = {"Arab", "Hebr", "Thai", "Deva", "Beng", "Taml"}


class ProofingLanguage(NamedTuple):
    attribute: str  # The attribute of `w:lang` that Word reads for the language's script.
    tag: str  # Word wants it with a country, as in de-DE.


def proofing_language(code: str) -> ProofingLanguage | None:
    """Return how Word names a language, or None if the language is unknown."""
    language = run_language(code)
    if language is None:
        return None
    tag = language.tag
    if language.script in _EAST_ASIAN_SCRIPTS:
        return ProofingLanguage("eastAsia", tag)
    if language.script in _COMPLEX_SCRIPTS:
        return ProofingLanguage("bidi", tag)
    return ProofingLanguage("val", tag)


def set_proofing_language(paragraph: Element, language: ProofingLanguage) -> None:
    """Set the language of each of a paragraph's runs that has text, but not of those in its text boxes."""
    namespace = namespace_of(paragraph)
    for text in Inventory(paragraph).texts:
        run = text.element.getparent()
        if local_name(text.element) == "t" and run is not None and local_name(run) == "r":
            _language_element(run, namespace).set(namespace + language.attribute, language.tag)


def _language_element(run: Element, namespace: str) -> Element:
    """Return a run's `w:lang`, which is added if it is missing."""
    properties = run.find(f"{namespace}rPr")
    if properties is None:
        properties = etree.Element(f"{namespace}rPr")
        run.insert(0, properties)
    element = properties.find(f"{namespace}lang")
    if element is None:
        element = etree.Element(f"{namespace}lang")
        add_setting(properties, element)
    return element
