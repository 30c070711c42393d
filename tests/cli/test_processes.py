"""What only a real process shows: pipes, signals, imports and installation."""

import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.toys import BRIEF, COMMAND, FORMAT_1, SMALL, as_flags, write_corpus

pytestmark = pytest.mark.usefixtures("without_plots")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), stdout=PIPE, encoding="utf-8", check=True, **options).stdout


@pytest.mark.usefixtures("without_plots")
@pytest.mark.slow
def test_a_small_model_learns_to_reverse_sequences(tmp_path):
    generator = random.Random(0)
    sources = sorted({" ".join(generator.choices("abcdefghij", k=generator.randint(3, 7))) for _ in range(4000)})
    generator.shuffle(sources)
    corpus = write_corpus(tmp_path / "reverse", [(source, source[::-1]) for source in sources[100:]], ("fw", "bw"))
    options = (
        "--from=fw",
        "--to=bw",
        "--steps=300",
        "--json",
        *as_flags(SMALL | {"model.d_model": 64, "training.accumulation": 1}),
    )
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # So small a model gains nothing from more.
    report = json.loads(run(*COMMAND, "train", corpus, "--out", tmp_path / "out", *options, env=one_thread))
    assert report.keys() >= {"epochs", "seconds", "target_tokens_per_second", "flops", "pairs_kept", "pairs_dropped"}
    assert (report["steps"], report["resumed_from_step"]) == (300, 0)

    lines = run(*COMMAND, "translate", tmp_path / "out", input="\n".join(sources[:100])).splitlines()
    assert sum(line == source[::-1] for line, source in zip(lines, sources[:100], strict=True)) >= 95


def test_a_typed_line_is_answered_at_once_and_a_closed_pipe_ends_quietly():
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    command = [*COMMAND, "translate", FORMAT_1]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0, env=ascii_locale) as process:
        process.stdin.write(b"The cat sleeps.\n")
        assert process.stdout.readline().decode() == "Die Katze schläft.\n"
        process.stdout.close()
        process.stdin.write(b"The cat sleeps.\n")
        assert process.stderr.read() == b""


def test_ctrl_c_leaves_a_usable_model(cli, corpus, tmp_path):
    options = "--from=en", "--to=de", "--time=1h", *as_flags(SMALL | BRIEF | {"training.validate_steps": 5})
    command = [*COMMAND, "train", corpus, "--out", tmp_path / "out", *options]

    def hear_ctrl_c():  # A shell starts its background jobs deaf to it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        next(line for line in process.stderr if line.startswith("Step 5:"))
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "the same command resumes" in rest
    assert "Traceback" not in rest
    assert cli("info", tmp_path / "out").status == 0


@pytest.mark.parametrize("arguments", [["-c", "import dragoman"], ["-m", "dragoman", "train", "--help"]])
def test_importing_and_help_need_no_torch(arguments):
    imports = run(sys.executable, "-X", "importtime", *arguments, stderr=subprocess.STDOUT)
    assert "dragoman" in imports
    assert "torch" not in imports


@pytest.mark.slow
def test_a_built_wheel_trains_and_translates_outside_the_checkout(corpus, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=Path(__file__).parents[2])
    (wheel,) = tmp_path.glob("*.whl")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
        tmp_path / "site",
        wheel,
    )
    there = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{os.environ['PYTHONPATH']}"},
    }
    assert str(tmp_path) in run(sys.executable, "-c", "import dragoman; print(dragoman.__file__)", **there)

    program = tmp_path / "site" / "bin" / "dragoman"
    run(
        program,
        "train",
        corpus,
        "--from=en",
        "--to=de",
        "--out=m",
        "--preset=tiny",
        "--steps=1",
        *as_flags(SMALL | BRIEF),
        **there,
    )
    assert run(program, "translate", "m", input="The cat sleeps.\n", **there).strip()
