"""A model for scripted translators whose vocabulary has the usual punctuation, which the toy model's lacks."""

import string
from dataclasses import replace

from dragoman.config import VocabularyConfig
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.vocabulary import train_vocabulary
from tests.scripted import TOY
from tests.toys import toy_pairs

_LINES = [text for pair in toy_pairs()[:100] for text in pair]
_LINES.append(" ".join(string.ascii_letters + string.digits + string.punctuation + "“”„«»’"))
_VOCABULARY = train_vocabulary(_LINES, VocabularyConfig(size=500))

PUNCTUATED = replace(TOY, vocabularies=Vocabularies(_VOCABULARY, _VOCABULARY))
