from hypothesis import given
from hypothesis import strategies as st

from dragoman.documents.segments import Segment
from dragoman.memory.keys import keys_of
from dragoman.record.match_filter import looked_up_texts
from dragoman.record.units import Unit
from dragoman.translation.split import split

WORDS = [
    "Open",
    "a",
    "I",
    "it,",
    "{{name}}",
    "%s",
    "don't",
    "-",
    "12",
    "1.",
    "a)",
    "now.",
    "Dr.",
    "?",
    "\t",
    "<b>",
    "é",
]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join), st.sampled_from(["en", "de", "ko"]))
def test_the_filter_knows_each_text_that_the_stage_look_up_asks_for(text, language):
    unit = Unit(name="", line=1, source="", text=text, segments=[Segment(1, [text])])
    asked = {text, *split(text, (language, "fr")).sentence_texts()}
    assert set(map(keys_of, looked_up_texts(unit, (language, "fr")))) == set(map(keys_of, asked))
