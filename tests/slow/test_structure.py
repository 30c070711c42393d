"""Word and Markdown documents keep all but their words.

Each goes through a translator that copies, and through one that changes letters, so that each paragraph is written
anew. Markdown must then render the same, and each character in Word must have its formatting.
"""

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from lxml import etree
from markdown_it import MarkdownIt

from dragoman import Translator
from tests.samples import docx, paragraph, run
from tests.slow.documents import real_files, rewriter, translate_content
from tests.toys import FORMAT_1, toy_pairs

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
COMMONMARK_EXAMPLE = re.compile(r"^`{32} example\n(?P<markdown>.*?)^\.\n", re.MULTILINE | re.DOTALL)
HEADING_ANCHOR = re.compile(rb'<a id="[^"]*"></a>')  # A translated heading gains one, which keeps its source's id.
TITLE = re.compile(r'title="([^"]*)"')
# Word's elements that can't be seen, and those that can't be seen on a space.
INVISIBLE = {"lang", "noProof", "proofErr", "lastRenderedPageBreak", "rPr", "bCs", "iCs", "szCs"}
INVISIBLE_ON_SPACES = {"b", "i"}


def change_letters(text):
    """Change two letters that no marker of an inline code has."""
    return text.replace("e", "ɘ").replace("o", "ɵ")


def restore_letters(text):
    return text.replace("ɘ", "e").replace("ɵ", "o")


both_rewrites = pytest.mark.parametrize("rewrite", [str, change_letters], ids=["copied", "written anew"])


def render(content):
    html = MARKDOWN.render(HEADING_ANCHOR.sub(b"", content).decode())
    html = TITLE.sub(lambda title: f'title="{title[1].strip()}"', html)  # A link's title is translated as one line.
    return restore_letters(html).split()


def outline(content):
    """Return the blocks in order, each with its code and its link targets."""
    blocks = []
    for token in MARKDOWN.parse(HEADING_ANCHOR.sub(b"", content).decode()):
        code = token.content if token.type in ("fence", "code_block") else ""
        blocks.append((token.type, token.tag, code, sorted(inline_markup(token))))  # A translation may reorder it.
    return blocks


def inline_markup(token):
    for child in token.children or ():
        if child.type == "code_inline":
            yield child.type, child.content
        elif child.type not in ("text", "softbreak"):
            yield child.type, child.attrs.get("href") or child.attrs.get("src") or ""


def name_of(element):
    return etree.QName(element).localname


def describe(element):
    return name_of(element), {key: value for key, value in element.items() if not key.endswith("hint")}


def visible_style(run_element, character):
    style = []
    for name, attributes in map(describe, run_element.iterfind("{*}rPr/*")):
        is_empty_font = name == "rFonts" and not attributes
        is_hidden_by_space = character == " " and name in INVISIBLE_ON_SPACES
        if not (name in INVISIBLE or is_empty_font or is_hidden_by_space):
            style.append((name, attributes))
    return style


def formatted_content(part):
    """Yield each character and each visible element with all that is around it, however the runs are divided."""
    for element in etree.fromstring(part).iter(etree.Element):
        name = name_of(element)
        context = [describe(ancestor) for ancestor in element.iterancestors() if name_of(ancestor) != "r"]
        is_run_property = any(name_of(ancestor) == "rPr" for ancestor in element.iterancestors())
        if name == "t":
            for character in restore_letters(element.text or ""):
                yield character, context, visible_style(element.getparent(), character)
        elif name != "r" and name not in INVISIBLE and not is_run_property:
            yield describe(element), context


def word_parts(content):
    """Return the bytes of each part that has no text, and the formatted content of the others."""
    parts = {}
    with ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            parts[name] = archive.read(name)
            if b"</w:t>" in parts[name]:
                parts[name] = list(formatted_content(parts[name]))
    return parts


def generated_word_document():
    paragraphs = []
    for pair in toy_pairs()[:100]:
        first, second, *others = pair.source.split()
        link = f'<w:hyperlink w:anchor="a">{run(" ".join(others), "<w:u/>")}</w:hyperlink>'
        paragraphs.append(paragraph(run(f"{first} ", "<w:b/>"), run(f"{second} ", "<w:i/>"), link, run("<w:tab/>")))
    return docx(document="".join(paragraphs), footnotes=paragraphs[0])


def check_word(content, rewrite, tmp_path):
    translation = translate_content(rewriter(rewrite), tmp_path / "letter.docx", content)
    assert word_parts(translation) == word_parts(content)
    return translation


@both_rewrites
def test_generated_word_text_keeps_its_formatting(rewrite, tmp_path):
    translation = check_word(generated_word_document(), rewrite, tmp_path)
    with ZipFile(BytesIO(translation)) as archive:
        assert rewrite("The").encode() in archive.read("word/document.xml")


@both_rewrites
@pytest.mark.parametrize("path", real_files("word/*.docx"))
def test_real_word_text_keeps_its_formatting(path, rewrite, tmp_path):
    check_word(path.read_bytes(), rewrite, tmp_path)


@both_rewrites
@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_manual_renders_the_same(page, rewrite, tmp_path):
    content = page.read_bytes()
    translation = translate_content(rewriter(rewrite), tmp_path / "page.md", content)
    assert rewrite("the").encode() in translation
    assert render(translation) == render(content)


@both_rewrites
@pytest.mark.parametrize("specification", real_files("formats/commonmark-spec.txt"))
def test_the_examples_of_commonmark_render_the_same(specification, rewrite, tmp_path):
    examples = COMMONMARK_EXAMPLE.findall(specification.read_text(encoding="utf-8"))
    assert examples
    translator = rewriter(rewrite)
    for number, example in enumerate(examples, start=1):
        content = example.replace("→", "\t").encode()
        translation = translate_content(translator, tmp_path / "example.md", content)
        assert render(translation) == render(content), f"Example {number}"


def test_a_page_keeps_its_blocks_code_and_links_however_poor_the_model(tmp_path):
    content = (ROOT / "README.md").read_bytes()
    translation = translate_content(Translator.load(FORMAT_1), tmp_path / "page.md", content)
    assert render(translation) != render(content)
    assert outline(translation) == outline(content)
