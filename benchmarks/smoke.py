"""Run every benchmark with `--toy`, and fail if one fails or README.md doesn't list it.

Importing torch takes longer than most toy runs. So it is imported once, and each script is a fork of this process,
as is each `python -m` command that a script times.
"""

import argparse
import gc
import multiprocessing
import os
import pkgutil
import runpy
import signal
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple

# Threads don't survive a fork, so the numeric libraries must start none. They read these settings when imported.
os.environ |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "TOKENIZERS_PARALLELISM": "false"}

import dragoman
from benchmarks.common import measuring, toys

FOLDER = Path(__file__).resolve().parent
NOT_SCRIPTS = {"__init__", "common", "smoke", "workers"}
LIBRARIES = ["torch._dynamo", "transformers.models.t5.modeling_t5", "matplotlib.figure", "sacremoses"]
TIMEOUT_SECONDS = 600
MAX_WORKERS = 4


class ScriptResult(NamedTuple):
    passed: bool
    report: str


def find_scripts() -> list[str]:
    """Return the name of every script, such as `training.gpu`."""
    names = []
    for path in sorted(FOLDER.rglob("*.py")):
        parts = path.relative_to(FOLDER).with_suffix("").parts
        if NOT_SCRIPTS.isdisjoint(parts):
            names.append(".".join(parts))
    return names


def check_readme(scripts: list[str]) -> None:
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    unlisted = [name for name in scripts if f"`{name}`" not in readme]
    if unlisted:
        sys.exit(f"benchmarks/README.md doesn't list {', '.join(unlisted)}.")


def import_everything() -> None:
    for library in LIBRARIES:
        import_module(library)
    for module in pkgutil.walk_packages(dragoman.__path__, "dragoman."):
        if module.name != "dragoman.__main__":
            import_module(module.name)
    gc.freeze()  # A collection in a fork would touch, and so copy, all of this memory.


def fork_module(command: measuring.Command, output: IO, errors: IO) -> int:
    """Do what `measuring.start_module` does, without starting a new interpreter."""
    sys.stdout.flush()
    process_id = os.fork()
    if process_id:
        return process_id

    status = 1
    try:
        signal.alarm(TIMEOUT_SECONDS)
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(errors.fileno(), sys.stderr.fileno())
        status = run_as_main(command)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def run_as_main(command: measuring.Command) -> int:
    """Run a module in this process as `python -m` would, and return its exit status."""
    os.chdir(command.folder)
    os.environ.update(command.environment)
    sys.argv = command.arguments
    module = command.arguments[0]
    sys.modules.pop(module, None)
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        if stop.code:
            print(stop.code, file=sys.stderr)
            return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def run_script(name: str) -> ScriptResult:
    """Run a script with `--toy`. It passes if it exits with status 0 and has printed a table."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {"DRAGOMAN_CACHE": f"{folder}/cache"}
        try:
            script = measuring.run_module(f"benchmarks.{name}", "--toy", folder=Path(folder), environment=environment)
        except SystemExit as failure:
            return ScriptResult(passed=False, report=f"FAILED {name}\n{failure}")
    if "| --- |" not in script.output:
        return ScriptResult(passed=False, report=f"FAILED {name}\nIt printed no table.")
    return ScriptResult(passed=True, report=f"{name} ({script.seconds:.0f} s)\n{script.output}")


def generate_models() -> None:
    """Make the toy models once, so that all the scripts find them."""
    toys.model()
    toys.t5()


def main() -> None:
    all_scripts = find_scripts()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", default=all_scripts, help="Only these, as in training.gpu.")
    scripts = parser.parse_args().scripts
    check_readme(all_scripts)

    import_everything()
    measuring.start_module = fork_module
    os.environ["DRAGOMAN_CACHE"] = str(toys.empty_folder())

    failed = []
    workers = min(MAX_WORKERS, os.cpu_count() or 1)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        pool.submit(generate_models).result()
        for name, result in zip(scripts, pool.map(run_script, scripts), strict=True):
            print(result.report, flush=True)
            if not result.passed:
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")
    print(f"All {len(scripts)} scripts ran. Figures at this size mean nothing.")


if __name__ == "__main__":
    main()
