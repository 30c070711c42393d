import re

import polib

from dragoman.presets import auto


def test_the_demo_turns_to_gettext_without_multi30k_and_says_once_what_it_read(
    cli, mirror, locales, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(auto.RECIPE, "decoding.length_ratio", 0)  # A barely trained model never ends a sentence.
    monkeypatch.setitem(auto.RECIPE, "decoding.length_margin", 2)
    catalogue = polib.mofile(str(locales / "toy.mo"))
    catalogue[:] = [entry for entry in catalogue if len(entry.msgid) >= 25][:100]  # Five of them are for testing.
    catalogue.save()
    (locales / "broken.mo").write_bytes(b"no catalogue")
    done = cli("demo", "--time", "1s")
    assert "Multi30k can't be had" in done.err
    assert (done.out.count("  Dragoman "), done.status) == (5, 0)
    assert "gettext:test" in done.out
    assert "translate runs/gettext-en-de --memory gettext:train" in done.out
    assert re.search(r"Of 90 approved sentences, back as approved +0 +90", done.out)
    assert [done.err.count(words) for words in ("Read gettext", "from 2 catalogues", "broken.mo")] == [1, 1, 1]
    messages = done.err.splitlines()
    assert len(set(messages)) == len(messages)
