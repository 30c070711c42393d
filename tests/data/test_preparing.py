"""Tests of streaming, the cache, and mixing corpora by weight."""

import logging
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.config import CorpusConfig, VocabularyConfig
from dragoman.data.augmentation import training_corpus
from dragoman.data.cleaning import clean_corpus
from dragoman.data.encoding import cached_store, cached_vocabulary, encode_to_store
from dragoman.data.filtering import sentence_hash
from dragoman.data.locate import locate
from dragoman.data.placeholders import placeholder_masker
from dragoman.data.sampler import BatchSampler, MixEntry
from dragoman.data.token_store import TokenStore, encode_pairs
from dragoman.formats.pairs import Pair
from dragoman.text.vocabulary import END, learn_vocabulary
from tests.toys import toy_pairs, write_corpus


def cleaned(prefix, **settings):
    return clean_corpus(locate(prefix, "en", "de"), None, CorpusConfig(**settings))


def settled(prefix):
    for path in prefix.parent.iterdir():
        os.utime(path, (1e9, 1e9))
    return prefix


def test_blocks_in_several_processes_give_what_a_plain_list_gives(tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.data.blocks.BLOCK_PAIRS", 37)
    monkeypatch.setattr("dragoman.data.blocks.usable_cores", lambda: 2)
    pairs = [*toy_pairs()[:300], ("", "leer"), ("a", "b" * 99), *toy_pairs()[250:], ("Go\t%s\u2028", "Geh\u00a0%s")]
    kept = [*toy_pairs(), Pair("Go %s", "Geh\u00a0%s")]
    dropped = {"empty": 1, "length_ratio": 1, "duplicate": 50}
    held = sorted((pair.source for pair in kept), key=sentence_hash)[:20]
    expected = [pair for pair in kept if pair.source not in held]

    corpus = cleaned(write_corpus(tmp_path / "a", pairs), valid_pairs=20)
    assert (list(corpus.train), corpus.dropped) == (expected, dropped)
    vocabulary = cached_vocabulary(training_corpus(corpus), VocabularyConfig(size=400), masked_share=1)
    store = cached_store(training_corpus(corpus), vocabulary, vocabulary, masked_share=1).store
    plain = TokenStore(encode_pairs(map(placeholder_masker(expected, 1), expected), vocabulary, vocabulary))
    assert (store.ids.tolist(), store.lengths.tolist()) == (plain.ids.tolist(), plain.lengths.tolist())


def test_a_shift_in_a_later_block_is_given_its_place_in_the_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("dragoman.data.blocks.BLOCK_PAIRS", 320)
    sources, targets = map(list, zip(*toy_pairs(), strict=True))
    targets.append(targets.pop(350))
    cleaned(write_corpus(tmp_path / "a", list(zip(sources, targets, strict=True))))
    assert "shifted from about pair 35" in caplog.text


def test_the_cache_serves_until_a_file_or_a_setting_changes_or_it_is_damaged(tmp_path, caplog):
    def is_reused(**settings):
        caplog.clear()
        corpus = cleaned(prefix, **settings)
        assert "ends at line 641" in caplog.text  # Its warnings are given either way.
        assert sorted([*corpus.train, *corpus.valid]) == sorted(pairs[:-1])
        return "comes from the cache" in caplog.text

    pairs = [*toy_pairs(), ("lonely", "")]
    prefix = write_corpus(tmp_path / "data" / "a", pairs)
    settled(prefix)
    assert [is_reused(), is_reused(), is_reused(valid_pairs=5)] == [False, True, False]
    pairs[0] = pairs[0][0], pairs[0][1].swapcase()  # The same size, and then the same time.
    settled(write_corpus(prefix, pairs))
    assert [is_reused(), is_reused()] == [False, True]
    os.truncate(cleaned(prefix).train.path, 100)
    assert not is_reused()


def test_every_readers_warnings_come_from_the_cache_though_nobody_heard_them_at_first(tmp_path, caplog):
    prefix = write_corpus(tmp_path / "data" / "a", toy_pairs())
    unit = "<trans-unit><source>Rain</source><target>Regen</target></trans-unit>"
    files = {"b.tsv": "a\tb\tc\nd\te\tf\n", "c.po": 'msgid "a"\nmsgstr "b"', "d.csv": "en,fr\na,b\n"}
    files |= {"e.xlf": f"<xliff><file>{unit}</file></xliff>", "valid.tsv": "en\tde\na\tb\nlonely\t\n"}
    for name, text in files.items():
        (prefix.parent / name).write_text(text)
    with caplog.at_level(logging.ERROR, "dragoman"):
        cleaned(settled(prefix).parent)
    cleaned(prefix.parent)
    assert "comes from the cache" in caplog.text
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    causes = ["3 columns", "name its language", "Not read", "its target language", "a blank side", "1 of 1 validation"]
    assert [cause in warning for cause, warning in zip(causes, warnings, strict=True)] == [True] * 6


def test_a_warning_is_logged_before_the_error_that_it_explains(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("en,fr\nRain,Pluie\n")
    with pytest.raises(DragomanError, match="is empty"):
        cleaned(tmp_path)
    assert "has no columns for en and de" in caplog.text


def test_corpora_mix_by_weight_and_each_is_gone_through_in_full():
    store = TokenStore(np.array([token for pair in range(440) for token in (pair + 2, END, 2, END)]))

    def mixed():
        return BatchSampler(store, np.arange(440), 16, 2, 1, mix=[MixEntry(400, 3), MixEntry(40, 2)])

    def pairs(sampler, steps):
        return [pair - 2 for step in steps for batch in sampler.batches(step) for pair in batch.source[:, 0].tolist()]

    seen = pairs(mixed(), range(2 * mixed().steps_per_epoch))
    large, small = [pair for pair in seen if pair < 400], [pair for pair in seen if pair >= 400]
    assert len(large) / len(small) == 1.5
    assert (sorted(large[:400]), sorted(small[40:80])) == (list(range(400)), list(range(400, 440)))
    assert pairs(mixed(), [70]) == seen[8 * 70 : 8 * 71]


def test_training_takes_a_weight_for_each_corpus(train_one_step, tmp_path, caplog):
    corpora = [write_corpus(tmp_path / "a", toy_pairs()[:560]), write_corpus(tmp_path / "b", toy_pairs()[560:])]
    for named, weights, message in ((corpora, "1,2,3", "Give one for each"), ([corpora[0]] * 2, [1, 1], "Corpus 2")):
        with pytest.raises(DragomanError, match=message):
            train_one_step(corpus=named, weights=weights)
    train_one_step(corpus=corpora, weights="1,1")
    assert "an epoch goes through the corpora 0." in caplog.text
    with pytest.raises(DragomanError, match=r"corpus\.weights"):
        train_one_step(corpus=corpora, weights="1,2")


def test_a_file_that_moves_to_another_weighted_corpus_is_noticed(train_one_step, tmp_path):
    for name, start in (("first/a", 0), ("second/b", 200), ("second/c", 400)):
        write_corpus(tmp_path / name, toy_pairs()[start : start + 200])
    options = {"corpus": [tmp_path / "first", tmp_path / "second"], "weights": "1,1"}
    train_one_step(**options)
    for path in tmp_path.glob("second/b.*"):
        path.rename(tmp_path / "first" / path.name)
    with pytest.raises(DragomanError, match="divided differently"):
        train_one_step(**options)


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def vocabulary(request):
    return learn_vocabulary(
        [side for pair in toy_pairs() for side in pair], VocabularyConfig(size=400, algorithm=request.param)
    )


@given(
    st.lists(
        st.sampled_from([*["The", "dog", "Hund", "schläft", "im", ".", "▁", "\xa0", "́", "비", "</s>"], " ", " "])
    ).map("".join)
)
def test_encoding_word_by_word_gives_sentencepieces_own_ids(vocabulary, text):
    pairs = [Pair(text, text).tidy()]
    found = encode_to_store(pairs, vocabulary, vocabulary, [5])
    assert found.ids.tolist() == encode_pairs(pairs, vocabulary, vocabulary, [5]).tolist()
