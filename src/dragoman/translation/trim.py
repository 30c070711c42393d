"""The stage `trim`, which keeps from the model what has no words: a formula, and the frame around a sentence.

A small model turns a lone "x" into a sentence, and loses or garbles a heading's # or the quote marks around a sentence.
"""

from dataclasses import replace

import regex

from dragoman.text.frames import NO_FRAME, remove_frame
from dragoman.text.languages import base_language
from dragoman.text.locales import locale_of
from dragoman.translation.paragraph import Paragraph
from dragoman.translation.sentence import Sentence

# Each letter stands alone, and is no initial as in "S.C." or "N/A". It is Latin or Greek, as one Han letter is a word.
_FORMULA = regex.compile(r"(?:\P{L}|[\p{Latin}\p{Greek}](?!\p{M}*+(?:['’/&]?\p{L}|\..)))*+")
_FORMULA_SIGN = regex.compile(r"[\p{Sm}*/^]")
# In a language that isn't listed, any letter may be a word.
_ONE_LETTER_WORDS = {
    "de": "",
    "en": "",
    "nl": "u",
    "ca": "aio",
    "cs": "aikosuvz",
    "da": "iåø",
    "el": "ήηο",
    "es": "aeouy",
    "fr": "aày",
    "it": "aeioè",
    "nb": "iå",
    "pl": "aiouwz",
    "pt": "aeoàé",
    "sk": "aikosuvz",
    "sv": "iåö",
}


def trim(paragraph: Paragraph, language: str) -> Paragraph:
    """Leave a paragraph's formulas in its gaps, and take its other unmatched sentences out of their frames."""
    if not locale_of(language):  # In a made-up language, such as a student's task has, any symbol may be a word.
        return paragraph
    sentences: list[Sentence] = []
    ranges = []
    frames = {}
    prefix = ""
    for sentence, char_range in zip(paragraph.sentences, paragraph.ranges, strict=True):
        if not sentence.is_matched:
            prefix = prefix or sentence.prefix  # A formula hands it on to the next sentence.
            frame, source = remove_frame(sentence.source)
            if _is_formula(source, language) and not (prefix and sentence is paragraph.sentences[-1]):
                continue
            if prefix:
                sentence = replace(sentence, prefix=prefix)
            # A prefix that begins with a mark is taken to have the frame's opening in it.
            if frame != NO_FRAME and (not prefix or prefix[0].isalnum()):
                frames[len(sentences)] = frame
                spans = [span._replace(at=span.at - len(frame.opening)) for span in sentence.spans]
                sentence = replace(sentence, source=source, spans=spans)
        prefix = ""
        sentences.append(sentence)
        ranges.append(char_range)
    if not frames and len(sentences) == len(paragraph.sentences):
        return paragraph
    return replace(paragraph, sentences=sentences, ranges=ranges, frames=frames)


def _is_formula(text: str, language: str) -> bool:
    """Tell whether a text has only lone letters and a sign such as =, or just one letter that is no word."""
    if not _FORMULA.fullmatch(text):
        return False
    if _FORMULA_SIGN.search(text):
        return True
    letters = list(filter(str.isalpha, text))
    words = _ONE_LETTER_WORDS.get(base_language(language))
    return len(letters) == 1 and words is not None and letters[0].lower() not in words
