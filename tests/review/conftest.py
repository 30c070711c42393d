import pytest

from dragoman import translate_file
from tests.scripted import scripted


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, content=None, writes="MODEL", pairs=(), target="de", **options):
        if content is not None:
            (tmp_path / name).write_text(content)
        if pairs:
            (tmp_path / "memory.tsv").write_text(f"en\t{target}\n" + "".join(f"{en}\t{de}\n" for en, de in pairs))
            options["memory"] = "memory.tsv"
        run.report = translate_file(scripted(writes, target=target), name, f"out-{name}", **options)
        return (tmp_path / f"out-{name}").read_text()

    return run
