"""Translate documents with no model, and carry the blocks of one file over into another."""

import re
from dataclasses import replace

from dragoman.documents import blocks, carry_over, extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile

MARKER = r"<[^<>]*m\d+[^<>]*>|\{:?m+\d+\}"


def read(format, content, language="en"):
    if isinstance(content, str):
        content = content.encode()
    return extract(InputFile(content, f"a.{format}", format, language, "de"))


def contents(format, content):
    return [block.content for block in blocks(read(format, content))]


def translate(document, change):
    """Return a document in which `change` has translated the coded text of each segment with letters."""
    segments = []
    for segment in document.segments:
        if any(map(str.isalpha, segment.text)):
            coded = CodedText(segment)
            segments.append(coded.with_translation(change(coded.text)))
    return document.with_segments(segments)


def capitals(text):
    return re.sub(f"({MARKER})|.", lambda match: match[1] or match[0].upper(), text)


def scramble(text, random, odd_words=()):
    """Shuffle a text's words and markers, and change their case and punctuation. Sometimes only odd words are left."""
    markers = re.findall(MARKER, text)
    words = re.sub(MARKER, " ", text).split()
    words = [random.choice([word, word.upper(), word.lower(), f"{word}.", word.strip(".,?!")]) for word in words]
    if random.random() < 0.2:
        words = []
    if odd_words:
        words += random.choices(odd_words, k=random.randrange(3))
    tokens = markers + words
    random.shuffle(tokens)
    return " ".join(tokens)


def carry(document, earlier, indices=None):
    """Render a document with some or all of the blocks of an earlier translation, whose blocks are in step with it."""
    earlier_blocks = blocks(read(document.file.format, earlier, "de"))
    carried = {}
    for index, (block, translation) in enumerate(zip(blocks(document), earlier_blocks, strict=True)):
        assert block.kind == translation.kind
        if indices is None or index in indices:
            carried[index] = carry_over(document, block, translation)
            assert carried[index] is not None
    return render(replace(document, carried_blocks=carried))
