import itertools

import pytest
import torch

from dragoman.inference.engine import Capacity
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import top_k
from dragoman.inference.requests import Request, SearchConfig
from dragoman.inference.tree_cache import TreeDecoder
from dragoman.text.vocabulary import END
from tests.toys import Fixed, engine_of, random_ids, random_network, requests_for, searched


def up_to(*limits):
    return [Request([END], limit) for limit in limits]


@torch.no_grad()
def best_of(network, source, limits, beam, alpha=0.6, n_best=1, **more):
    return searched(TreeDecoder(network), requests_for(source, limits), SearchConfig(beam, alpha, n_best, **more))


def forced_score(network, source, ids, alpha):
    target = torch.tensor([[*ids, END]])
    log_probability = network(source[None], target).log_softmax(dim=-1).gather(2, target[..., None]).sum().item()
    return log_probability / ((5 + len(ids) + 1) / 6) ** alpha


@pytest.mark.parametrize("beam", [1, 4])
def test_beam_scores_equal_forced_scores(beam):
    network, sources = random_network(), random_ids(7, 2, 5, 3)
    for source, found in zip(sources, best_of(network, sources, [9, 3, 7, 5], beam, n_best=beam), strict=True):
        assert len({tuple(hypothesis.ids) for hypothesis in found}) == beam
        forced = [forced_score(network, source, hypothesis.ids, 0.6) for hypothesis in found]
        assert [hypothesis.score for hypothesis in found] == pytest.approx(sorted(forced, reverse=True))


@pytest.mark.parametrize("alpha", [0.0, 0.6, 3.0])
def test_a_wide_beam_equals_exhaustive_search(alpha):
    network, sources, limits = random_network(5), random_ids(4, 2, vocabulary_size=5), [3, 4]
    for source, limit, found in zip(sources, limits, best_of(network, sources, limits, 128, alpha, 5), strict=True):
        every = [list(ids) for n in range(1, limit + 1) for ids in itertools.product([2, 3, 4], repeat=n)]
        every.sort(key=lambda ids, source=source: -forced_score(network, source, ids, alpha))
        assert [hypothesis.ids for hypothesis in found] == every[:5]


def test_a_lookahead_ends_sooner_and_its_best_still_does_not_depend_on_n():
    def best(n_best, lookahead):
        model = Fixed(0.0, 0.6, 0.35, 0.05)  # Under this length penalty, the longest translation is the best.
        ((found, *_),) = searched(model, up_to(60), SearchConfig(16, 3.0, n_best, lookahead=lookahead))
        return found, len(model.rows)

    (exact, exact_steps), (early, steps), (of_many, more_steps) = best(1, None), best(1, 0), best(16, 0)
    assert exact.score > early.score
    assert steps < more_steps <= exact_steps
    assert of_many == early


def test_a_beam_of_one_is_greedy():
    network, source, greedy = random_network(), random_ids(6), []
    while len(greedy) < 8 and END not in greedy:
        logits = network(source, torch.tensor([[*greedy, END]]))[0, -1]
        first = END if greedy else END + 1
        greedy.append(first + logits[first:].argmax().item())
    assert best_of(network, source, [8], beam=1)[0][0].ids == [token for token in greedy if token != END]


@pytest.mark.parametrize("beam", [1, 4])
def test_a_model_that_favours_ending_at_once_still_says_something(beam):
    ((best,),) = searched(Fixed(0.0, 0.9, 0.09, 0.01), up_to(10), SearchConfig(beam, 0.6), blank=[2])
    assert 3 in best.ids


def test_a_model_that_never_ends_is_stopped_and_finished_sentences_leave_the_batch():
    model = Fixed(0.0, 1e-30, 0.5, 0.3, 0.2)
    found = searched(model, up_to(2, 4), SearchConfig(2, 0.6))
    assert [(best.ids, best.hit_limit) for (best,) in found] == [([2, 2], True), ([2, 2, 2, 2], True)]
    assert model.rows == [2, 4, 4, 2, 2]


def test_a_waiting_sentence_takes_the_slot_of_one_that_has_finished_or_was_aborted():
    engine = engine_of(Fixed(0.0, 1e-30, 1.0), SearchConfig(1, 0.6), capacity=Capacity(rows=2))
    for key, request in zip("abcde", up_to(9, 2, 2, 2, 2), strict=True):
        engine.add_request(key, request)
    before = ["".join(engine.step()) for _ in range(6)]
    engine.abort({"a"})
    after = ["".join(engine.step()) for _ in range(3)]
    assert (before, after, bool(engine)) == (["", "", "b", "", "", "c"], ["", "", "de"], False)


def test_pruning_drops_only_what_is_far_below_the_best():
    model = Fixed(0.0, 1e-30, 0.6, 0.3, 0.1)
    ((best,),) = searched(model, up_to(3), SearchConfig(4, 0.6, beam_threshold=1.0))
    assert (best.ids, model.rows) == ([2, 2, 2], [1, 2, 3, 4])


def test_with_pruning_the_n_best_are_n_different_ones_with_the_same_first():
    network, sources = random_network(), random_ids(7, 2, 5, 3, 6, 4)
    alone, several = (best_of(network, sources, [9] * 6, 4, n_best=n, beam_threshold=0.05) for n in (1, 4))
    assert [found[0].ids for found in several] == [best.ids for (best,) in alone]
    assert [len({tuple(each.ids) for each in found}) for found in several] == [4] * 6


@pytest.mark.parametrize("length", [5, 64, 65, 255, 1000])
@pytest.mark.parametrize("k", [1, 4])
def test_top_k_by_blocks_equals_pytorchs(length, k):
    values = torch.randn(200, length)
    values[0], values[1] = torch.arange(length), -torch.arange(length)  # All the best in the last block, or the first.
    torch.testing.assert_close(top_k(values, k, block=8), tuple(values.topk(k)))


def test_a_processor_steers_the_search_but_cannot_overrule_a_prefix_or_the_limit():
    def only_four(log_probs, rows):
        log_probs[:, :4] = -torch.inf

    engine = HostEngine([Fixed(0.0, 0.4, 0.3, 0.2, 0.1)], SearchConfig(2, 0.0), [only_four], torch.device("cpu"))
    ((best,),) = engine.run([Request([END], 3, [2])])
    assert best.ids == [2, 4, 4]
    assert best.score == pytest.approx(torch.tensor(0.3 * 0.1 * 0.1 * 0.4).log().item())
