"""Near matches guide the search. The toy model knows a dog only as "Hund", and a memory can teach it otherwise."""

import zlib
from dataclasses import replace

import pytest
import torch

from dragoman import Translator
from dragoman.inference import guidance
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.beam_search import Beam
from dragoman.inference.requests import Example, Hypothesis, Request, SearchConfig
from dragoman.inference.rows import Rows
from dragoman.storage.calibration import Calibration
from dragoman.text.negation import may_differ_in_negation
from dragoman.text.vocabulary import END
from tests.scripted import TOY, best, kinds, scripted, with_memory
from tests.toys import AUTOS_LAYERS, FORMAT_1, random_ids, random_network, toy_pairs, write_corpus

APPROVED = "The dog sleeps in the garden today.", "Der Hund schläft im Garten heute."  # The model puts the time first.


@pytest.fixture(params=[False, True], ids=["torch", "fast"])
def translator(request):
    translator = Translator.load(FORMAT_1, fast=request.param)
    translator.remember(*APPROVED)
    return translator


def test_the_wording_is_followed_and_the_differing_word_translated(translator):
    texts = ["The dog sings in the garden today.", "My friend waits", "The dog plays in the garden today."]
    found = [each for (each,) in translator.n_best(texts)]
    assert [each.text for each in found[::2]] == ["Der Hund singt im Garten heute.", "Der Hund spielt im Garten heute."]
    assert [(each.origin, each.match and each.match.similarity) for each in found[:2]] == [
        ("guided", 87),
        ("model", None),
    ]
    alone = best(Translator(translator._model), texts[1])
    assert (found[1].text, found[1].score) == (alone.text, pytest.approx(alone.score, abs=1e-5))
    assert "Dackel" in best(translator, texts[0], glossary={"dog": "Dackel"}).text


def test_a_guided_translation_does_not_depend_on_its_neighbours():
    translator = Translator(TOY)
    for source, target in toy_pairs()[:40]:
        translator.remember(source, target.replace("heute", "oft"))
    texts = [source for source, _ in toy_pairs()[40:60]]
    together, alone = translator.n_best(texts, 2), [translator.n_best([text], 2)[0] for text in texts]
    assert [[each.text for each in found] for found in together] == [[each.text for each in found] for found in alone]
    assert [found[0].score for found in together] == pytest.approx([found[0].score for found in alone], abs=1e-4)


def plain_guidance(network, request, state, log_probs, unguided):
    """Guide one hypothesis, a key at a time."""
    entries = [
        (key, token, example.similarity)
        for example in request.examples
        for key, token in zip(
            network.states(*(torch.tensor([side]) for side in example[:2]))[0], example.target, strict=True
        )
    ]
    keys = torch.stack([key for key, _, _ in entries])
    variance = keys.var(dim=0, correction=0)

    def distance(key):
        sides = ((each - keys.mean(dim=0)) / (variance + 0.1 * variance.median()).sqrt() for each in (key, state))
        return 1 - torch.cosine_similarity(*sides, dim=0)

    nearest = sorted(entries, key=lambda entry: distance(entry[0]))[: guidance.NEIGHBOURS]
    distances, similarity = torch.stack([distance(key) for key, _, _ in nearest]), nearest[0][2]
    share = min(max(0, 1 - distances[0] / (guidance.MAX_DISTANCE * similarity)), guidance.MAX_SHARE) * similarity**0.5
    votes, choice = torch.zeros_like(log_probs), log_probs.argmax()
    for (key, token, _), weight in zip(nearest, (-distances / guidance.TEMPERATURE).softmax(dim=0), strict=True):
        now, then = network.logits(state), network.logits(key)
        drift = (now[choice] - now[token]) - (then[choice] - then[token])
        votes[token] += (
            share
            * weight
            * (-guidance.DRIFT_PENALTY * (drift - guidance.DRIFT_TOLERANCE).clamp(min=0)).exp()
            * ~unguided[token]
        )
    return (log_probs.exp() * (1 - votes.sum()) + votes).log()


@torch.inference_mode()
def test_a_batch_is_guided_as_each_hypothesis_would_be_alone():
    network, unguided = random_network(**AUTOS_LAYERS), torch.arange(20) % 5 == 0

    def example(length, similarity):
        return Example(*(tuple(random_ids(size)[0].tolist()) for size in (length, length + 1)), similarity)

    requests = [Request([2, END], 9, examples=[example(n + 2, 0.9), example(5, 0.7)][: 1 + n % 2]) for n in range(3)]
    processor = guidance.Guidance(network, lambda: unguided)
    for present in (dict(enumerate(requests)), {0: requests[2], 3: requests[1]}):
        processor.add(list(present), list(present.values()))
        beams = {slot: Beam(request, SearchConfig(3, 0)) for slot, request in present.items()}
        for slot, beam in beams.items():
            beam.open *= 3 - slot % 2
        rows = Rows(beams, torch.device("cpu"))
        by_row = [present[slot] for slot in rows.slots]
        own = (network.states(*(torch.tensor([side]) for side in each.examples[0][:2]))[0] for each in by_row)
        states = torch.stack([each[place] for each, place in zip(own, rows.places, strict=True)])
        states += 0.3 * torch.randn_like(states)
        before = network.logits(states).log_softmax(dim=-1)
        processor(found := before.clone(), states, rows)
        each_row = zip(by_row, states, before, strict=True)
        expected = torch.stack([plain_guidance(network, *each, unguided) for each in each_row])
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)
        assert (found - before).amax() > 1


def test_digits_get_no_votes():
    vocabulary = TOY.vocabularies.target
    marks = TorchBackend([random_network(len(vocabulary))], vocabulary)._digit_mask()
    assert [any(marks[vocabulary.encode(text)]) for text in ("7", "30", "Hund", "é")] == [True, True, False, False]


def test_a_number_that_guidance_brought_back_is_translated_away():
    translator = scripted()
    translator.remember("The dog waits 30 days here.", "Der Hund wartet hier 30 Tage.")
    encode = TOY.vocabularies.target.encode
    translator.backend.translate = lambda requests, _: [
        [Hypothesis(encode(f"Der Hund wartet hier {'30' if each.examples else 'viele'} Tage."), -0.1, False)]
        for each in requests
    ]
    found = best(translator, "The dog waits many days here.")
    assert (found.text, found.origin, kinds(found)) == ("Der Hund wartet hier viele Tage.", "model", [])


@pytest.mark.parametrize(
    ("alone", "expected"),
    [
        ("Er singt.", ("Er singt.", "model", ())),
        ("Er wartet.", ("Der Hund wartet.", "guided", [("waits", "sings")])),
    ],
    ids=["seen", "unseen"],
)
def test_a_matchs_translation_never_hides_a_changed_word(alone, expected):
    translator, (source, target) = scripted(), TOY.vocabularies
    translator.remember("The dog waits.", "Der Hund wartet.")

    def written(request):
        return (
            "Der Hund wartet."
            if request.examples
            else alone
            if "sings" in source.decode(request.source)
            else "Er wartet."
        )

    translator.backend.translate = lambda requests, _: [
        [Hypothesis(target.encode(written(each)), -0.1, False)] for each in requests
    ]
    found = best(translator, "The dog sings.")
    assert (found.text, found.origin, found.warnings and [each.words for each in found.warnings]) == expected


def test_a_match_with_another_negation_is_shown_but_does_not_guide():
    translator = scripted()
    translator.remember("Do not open <b>%s</b> today.", "<b>%s</b> heute nicht öffnen.")
    found = best(translator, "Do open %s today.")
    assert (found.origin, found.match.similarity, translator.backend.examples) == ("model", 83, [])
    best(translator, "Never open {name} today.")
    assert set(translator.backend.examples) == {"X1 heute nicht öffnen."}


@pytest.mark.parametrize(
    ("language", "one", "other", "expected"),
    [
        ("en", "It can start.", "It can’t start.", True),
        ("en-gb", "Enable the log.", "Disable the log.", True),
        ("en", "It is safe.", "It is unsafe.", True),
        ("en", "It is not here.", "It is never there.", False),
        ("en", "Note the notice.", "Read the paper.", False),
        ("fr", "Il est là.", "Il n’est plus là.", True),
        ("de", "Es gibt Fehler.", "Es gibt keine Fehler.", True),
        ("ko", "파일을 열 수 있습니다.", "파일을 열 수 없습니다.", True),
        ("zh-hans", "可以打开", "不可以打开", True),
        ("ru", "Файл найден.", "Файл не найден.", True),
        ("xh", "Ewe.", "Hayi.", False),
    ],
)
def test_negations_are_told(language, one, other, expected):
    assert [may_differ_in_negation(*pair, language) for pair in ((one, other), (other, one))] == [expected] * 2


@pytest.mark.parametrize(
    ("text", "familiar", "guides"),
    [
        ("The dog sleeps in a big new house.", "The dog sleeps in", False),
        ("The dog sleeps in a big new house.", "The dog in", True),  # The model hardly knows "sleeps".
        ("The dog sleeps in a big new house.", None, True),  # What a published model knows can't be told.
        ("The dog sleeps in a big old house.", "The dog sleeps in old", True),  # Few sources have "old".
        ("The dog sleeps in the new park.", "The dog sleeps in the park", True),  # It is close.
    ],
)
def test_a_far_match_that_shares_only_well_known_words_does_not_guide(text, familiar, guides, tmp_path):
    others = [
        (f"The dog sleeps in the park {'and ' * n}far away from all the others.", "Weit weg.") for n in range(10, 120)
    ]
    pairs = [*others, ("The dog sleeps in the old park.", "Der Hund schläft im alten Park.")]
    known = familiar and frozenset(zlib.crc32(f"{word} ".encode()) for word in familiar.lower().split())
    alone = scripted(model=replace(TOY, calibration=Calibration(familiar=known)))
    found = best(with_memory(alone, write_corpus(tmp_path / "memory", pairs)), text)
    assert (found.match.target, bool(alone.backend.examples)) == (pairs[-1][1], guides)
    alone.remember(*pairs[-1])
    best(alone, text)
    assert pairs[-1][1] in alone.backend.examples
