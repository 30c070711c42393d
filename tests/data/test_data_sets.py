import gzip
import hashlib
import re
import socket

import polib
import pytest

from dragoman import DragomanError
from dragoman.data.datasets import multi30k
from dragoman.data.locate import locate
from dragoman.runtime.cache import cache_section
from tests.toys import toy_pairs


@pytest.fixture
def published(mirror, monkeypatch):
    """A validation set of one pair on the mirror, with its checksums pinned."""
    for name, line in (("val.en.gz", b"one\n"), ("val.de.gz", b"eins\n")):
        (mirror / name).write_bytes(gzip.compress(line))
        monkeypatch.setitem(multi30k.SHA256, name, hashlib.sha256((mirror / name).read_bytes()).hexdigest())
    return mirror


def validation_set():
    (part,) = locate("Multi30k:val", "de", "en")
    return part.read()


def test_multi30k_is_downloaded_once(published):
    assert validation_set() == [("eins", "one")]
    (published / "val.en.gz").unlink()
    assert validation_set() == [("eins", "one")]


def test_a_file_that_the_mirror_lacks_gets_a_message(published):
    (published / "val.de.gz").unlink()
    with pytest.raises(DragomanError, match=r"val\.de\.gz \(HTTPError\)\. Connect to the internet"):
        validation_set()
    assert not list(cache_section("multi30k").iterdir())


def test_a_silent_mirror_is_given_up_on(published, monkeypatch):
    monkeypatch.setattr(multi30k, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("DRAGOMAN_MULTI30K_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(DragomanError, match="TimeoutError"):
            validation_set()


def test_a_mirror_that_is_no_url_gets_a_message(published, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_MULTI30K_URL", "mirror")
    with pytest.raises(DragomanError, match=re.escape("Can't download mirror/val.de.gz")):
        validation_set()


def test_multi30k_comes_from_the_data_folder_first(published, tmp_path, monkeypatch):
    published.rename(tmp_path / "multi30k")
    monkeypatch.setenv("DRAGOMAN_DATA", str(tmp_path))
    assert validation_set() == [("eins", "one")]
    (tmp_path / "multi30k" / "val.en.gz").write_bytes(gzip.compress(b"two\n"))
    with pytest.raises(DragomanError, match="isn't the published file"):
        validation_set()


def test_a_changed_download_is_refused(published):
    (published / "val.en.gz").write_bytes(gzip.compress(b"two\n"))
    with pytest.raises(DragomanError, match="checksum differs"):
        validation_set()
    assert [path.name for path in cache_section("multi30k").iterdir()] == ["val.de.gz"]


def test_gettext_splits_the_messages_and_skips_a_broken_catalogue(locales, caplog):
    (locales / "broken.mo").write_bytes(b"\xde\x12\x04\x95 and then nothing")
    parts = {part.split: part.read() for part in locate("gettext", "en", "de")}
    assert [len(parts[split]) for split in ("train", "valid", "test")] == [576, 32, 32]
    assert sorted(pair for pairs in parts.values() for pair in pairs) == sorted(toy_pairs())
    assert locate("gettext:test", "de", "en")[0].read() == [pair[::-1] for pair in parts["test"]]
    assert "broken.mo" in caplog.text
    with pytest.raises(DragomanError, match=r"no gettext messages in fr\. Choose from: de"):
        locate("gettext", "en", "fr")


def test_gettext_refuses_a_language_with_too_few_messages_to_test_on(locales):
    catalogue = polib.mofile(str(locales / "toy.mo"))
    del catalogue[19:]
    catalogue.save()
    with pytest.raises(DragomanError, match="only 19 gettext messages in de"):
        locate("gettext", "en", "de")
