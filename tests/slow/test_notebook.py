"""Dragoman in a real Jupyter kernel."""

import re
import signal
import sys
from pathlib import Path

import nbformat
import pytest
from lxml import html
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from tests.toys import BRIEF, SMALL, as_flags, toy_pairs, write_corpus

pytestmark = pytest.mark.slow

LAB = Path(__file__).parents[2] / "docs" / "lab.ipynb"
SETTINGS = SMALL | BRIEF | {"corpus.valid_pairs": 8}


class Watcher(NotebookClient):
    """A client that notes each state of a progress bar, and can press the stop button at the first step."""

    def __init__(self, notebook, folder, interrupts=False):
        super().__init__(notebook, timeout=300, resources={"metadata": {"path": folder}}, allow_errors=interrupts)
        self.bars = []
        self.interrupts = interrupts

    def process_message(self, msg, cell, cell_index):
        data = msg["content"].get("data", {})
        if "<progress" in data.get("text/html", ""):
            self.bars.append(data["text/plain"])
            if self.interrupts and data["text/plain"].startswith("step"):
                self.interrupts = False
                self.km.provisioner.process.send_signal(signal.SIGINT)
        return super().process_message(msg, cell, cell_index)


@pytest.fixture(autouse=True)
def _own_jupyter(tmp_path_factory, monkeypatch):
    """The kernel is this Python's, whatever kernels and profiles the user has."""
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))


def notebook_of(*sources):
    return new_notebook(cells=[new_code_cell(source) for source in sources])


def training(corpus, **options):
    options = {"source": "en", "target": "de", "out": "run", "settings": SETTINGS} | options
    return f"import dragoman\ndragoman.train({str(corpus)!r}, **{options!r})"


def test_training_has_one_bar_which_goes_and_a_command_has_plain_lines(corpus, tmp_path):
    command = f"!{sys.executable} -m dragoman train {corpus} --from en --to de --out other --steps 5"
    notebook = notebook_of(training(corpus, time="3s"), " ".join([command, *as_flags(SETTINGS)]))
    watcher = Watcher(notebook, tmp_path)
    watcher.execute()

    first, *steps, last = watcher.bars
    assert (first, last) == ("Preparing", "Finishing")
    assert 1 <= len(steps) <= 8  # It is drawn twice a second, and not at each step.
    assert all("tokens/s" in step for step in steps)
    bar, result = notebook.cells[0].outputs
    assert not any(bar.data.values())
    assert "data:image/png" in result.data["text/html"]

    printed = "".join(output.text for output in notebook.cells[1].outputs)
    assert "5 steps" in printed
    assert "\x1b[2K" not in printed  # This erases a line.


def test_the_stop_button_saves_the_run_and_removes_the_bar(corpus, tmp_path):
    notebook = notebook_of(training(corpus, time="4m"), "dragoman.load('run')")
    Watcher(notebook, tmp_path, interrupts=True).execute()
    bar, error = notebook.cells[0].outputs
    assert not any(bar.data.values())
    assert error.ename == "KeyboardInterrupt"
    assert notebook.cells[1].outputs[0].data["text/plain"].startswith("<Model 'run': en to de")


def test_the_labs_notebook_runs_at_a_toy_size(corpus, tmp_path):
    notebook = nbformat.read(LAB, as_version=4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code_cells), "Commit it without outputs."
    (parameters,) = [cell for cell in code_cells if "parameters" in cell.metadata.get("tags", ())]
    toy_size = {
        "CORPUS": str(corpus),
        "VALID": str(write_corpus(tmp_path / "held-out", toy_pairs()[:20])),
        "TRAINING": {"steps": 100, "settings": SETTINGS},
        "STUDY": {"steps": 10, "seeds": 2, "settings": SETTINGS},
    }
    parameters.source += "".join(f"\n{name} = {value!r}" for name, value in toy_size.items())
    watcher = Watcher(notebook, tmp_path)
    watcher.execute()

    results = [output.data for cell in code_cells for output in cell.outputs if output.output_type == "execute_result"]
    curve, alignment, attention, comparison, report = [data["text/html"] for data in results if "text/html" in data]
    assert "data:image/png" in curve
    assert "holding" in alignment
    assert "<iframe" in attention
    assert "Without head" in comparison
    rows = {row[0].text: row.text_content() for row in html.fromstring(report).iter("tr")}
    assert all(re.search("better|worse|within noise", rows[name]) for name in ("unscaled", "cosine"))
    assert "<style" not in report  # It would restyle the whole notebook.
    assert any("of 6 runs" in bar for bar in watcher.bars)
