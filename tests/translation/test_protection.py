import json
import unicodedata

import numpy as np
import pytest

import dragoman
from dragoman import DragomanError, Translator
from dragoman.formats.pairs import Pair
from dragoman.inference.alignment import token_alignment
from dragoman.warnings import WarningKind
from tests.scripted import kinds
from tests.toys import FORMAT_1, SMALL, toy_pairs, write_corpus


@pytest.fixture(scope="module", params=[False, True], ids=["float32", "fast"])
def translator(request, tmp_path_factory):
    """A model that has never seen a span or a placeholder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_CACHE", str(tmp_path_factory.mktemp("cache")))
        return Translator.load(FORMAT_1, fast=request.param)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A model whose corpus has placeholders, and whose sentences vary enough for it to learn where to look."""
    folder, pairs = tmp_path_factory.mktemp("taught"), toy_pairs()
    for number, (old, new) in enumerate([("The dog", "Der Hund"), ("the garden", "Garten"), ("A man", "Ein Mann")]):
        span = f"{{field{number}}}"
        pairs += [
            Pair(source.replace(old, span), target.replace(new, span)) for source, target in pairs if old in source
        ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_CACHE", str(folder / "cache"))
        settings = SMALL | {"corpus.stand_ins": 1}
        dragoman.train(
            write_corpus(folder / "toy", pairs),
            source="en",
            target="de",
            out=folder / "out",
            steps=250,
            seed=3,  # So small a model's alignment varies by seed. This one's is far from any tie.
            settings=settings,
        )
    return Translator.load(folder / "out")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cat sleeps. 🦉 A man eats.", "Die Katze schläft. 🦉 Ein Mann isst."),
        ("THE CAT SLEEPS ON THE STREET. A man eats.", "DIE KATZE SCHLÄFT AUF DER STRASSE. Ein Mann isst."),
        (
            "<p> <b>The cat sleeps.</b> </p><p>A man eats.</p>",
            "<p> <b>Die Katze schläft.</b> </p><p>Ein Mann isst.</p>",
        ),
        ("%s: %d / https://example.org/the-cat", "%s: %d / https://example.org/the-cat"),
    ],
)
def test_what_lies_between_sentences_stays_there_and_capitals_stay_capitals(translator, text, expected):
    assert translator.n_best([text])[0][0].text == expected


@pytest.mark.parametrize(
    "spans", [("7700055", "https://example.org/red-car"), ("{user}", "%2$d"), (":func:`len`", "ada@example.org")]
)
def test_a_model_that_cannot_copy_is_forced_to_and_says_so(translator, spans):
    ((found,),) = translator.n_best(["The {} cat sleeps in the garden {}.".format(*spans)])
    assert [found.text.count(span) for span in spans] == [1, 1]
    assert "schläft" in found.text
    assert WarningKind.SPAN_FORCED in found.warnings


def test_without_protection_the_model_gets_the_text_as_it_is(translator):
    assert "{user}" not in translator.translate("{user} sleeps.", protect=False)


def test_a_model_that_learned_placeholders_keeps_spans_that_it_never_saw_unforced(taught):
    ((found,),) = taught.n_best(["%(name)s waits in https://example.org/a.b today."])
    assert (found.text, found.warnings) == ("%(name)s wartet heute im https://example.org/a.b.", ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cat sings at home <b>today</b>.", "Die Katze singt <b>heute</b> zu Hause."),
        ("The <i>bird <b>waits</b></i> again.", "Der <i>Vogel <b>wartet</b></i> wieder."),
        ("The cat <b>sleeps. The child</b> eats.", "Die Katze <b>schläft. Das Kind</b> isst."),
        ("The cat sings at home today<sup>1</sup>.", "Die Katze singt heute<sup>1</sup> zu Hause."),
        ("The cat sleeps 😴 often.", "Die Katze schläft 😴 oft."),
    ],
)
def test_tags_follow_their_words(taught, text, expected):
    assert taught.translate(text) == expected


def test_a_term_replaces_its_word_and_leaves_the_others(taught):
    ((forced,), (free,)) = taught.n_best(
        ["The cat sings at home today.", "The bird eats."], glossary={"sings": "trällert", "bird": "Vogel"}
    )
    assert (forced.text, kinds(forced)) == ("Die Katze trällert heute zu Hause.", ["TERM_FORCED"])
    assert (free.text, free.warnings) == ("Der Vogel isst.", ())


def test_a_link_that_would_change_turns_with_a_placeholder_is_held_back(taught):
    ((found,),) = taught.n_best(['The cat sings <a href="%s">at home</a> <a href="%d">today</a>.'])
    assert found.text.index("%s") < found.text.index("%d")
    assert WarningKind.SPAN_FORCED in found.warnings


def test_a_list_keeps_its_markers_even_if_the_model_cannot_read_them(translator):
    found = translator.translate("- The cat sings.\n  * The cat sings.\n3) The cat sings.")
    assert found == "- Die Katze singt.\n  * Die Katze singt.\n3) Die Katze singt."


@pytest.mark.parametrize(("term", "text"), [("user's guide", "the user’s guide"), ("파일", "파일마다 파일이며")])
def test_a_term_is_found_under_another_apostrophe_or_with_a_particle(translator, term, text):
    found = translator.glossary({term: "x"}).find(text)
    assert [text[start:end].replace("’", "'") for start, end, _ in found] == [term] * max(1, text.count(term))


def test_a_prefix_is_never_repaired(translator):
    assert translator.translate("The dog sleeps.", prefix="Der Hund", glossary={"dog": "Köter"}).startswith("Der Hund ")


def test_the_alignment_counts_the_characters_of_the_text_as_given(taught):
    text = unicodedata.normalize("NFD", "<p title='ü'>The  cat waits at home today. {é} sleeps.</p>")
    ((found,),) = taught.n_best([text], align=True)
    links = {found.text[slice(*target)]: text[slice(*source)] for source, target in found.alignment}
    assert links.items() >= {"wartet": "waits", "heute": "today", "schläft": "sleeps", "{e\u0301}": "{e\u0301}"}.items()


def test_heads_that_look_a_step_late_count_with_those_that_look_on_time():
    right = np.eye(4)[[2, 0, 3, 1]]
    late, blurred = np.vstack([np.full(4, 0.25), right]), np.vstack([0.1 * right + 0.225, np.full(4, 0.25)])
    origins = token_alignment(np.array([[late], [blurred]]))
    assert (origins * right).sum(axis=1).min() > 0.9


def test_the_command_takes_a_glossary_file_and_gives_the_alignment(cli, tmp_path):
    (tmp_path / "terms.csv").write_text("Deutsch;English\nKöter;dog\n")
    (tmp_path / "in").write_text("The dog sleeps.\n")
    found = json.loads(
        cli("translate", FORMAT_1, tmp_path / "in", "--glossary", tmp_path / "terms.csv", "--json", "--align").out
    )
    assert "Köter" in found["text"]
    assert found["alignment"][0].keys() == {"source", "target"}
    plain = json.loads(cli("translate", FORMAT_1, tmp_path / "in", "--json").out)
    fields = {"text", "score", "warnings", "confidence", "review", "reasons", "sentences", "origin", "match"}
    assert plain.keys() == fields


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dog\tHund\ncat\tKatze\ndog\tKöter\n", "'dog' two translations, in rows 1 and 3"),
        ("en\tfr\ndog\tchien\n", "no columns for en and de: row 1 has 'en', 'fr'. Head one column en, and one de"),
        ("dog\ncat\n", "doesn't have two columns"),
        ("", "has no terms"),
        (f"dog\t{'o' * 201}\n", "1 to 200 characters"),
    ],
)
def test_a_faulty_glossary_is_refused(tmp_path, content, message):
    (tmp_path / "terms.tsv").write_text(content)
    with pytest.raises(DragomanError, match=message):
        Translator.load(FORMAT_1).translate("The dog sleeps.", glossary=tmp_path / "terms.tsv")
