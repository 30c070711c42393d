"""Each worker that `--processes` starts runs this program, given a device, rank, size and rendezvous file."""

import os
import pickle
import sys
import threading
from pathlib import Path

import torch

from dragoman.errors import DragomanError
from dragoman.plugins import receive_plugins
from dragoman.runtime.machine import keep_freed_memory
from dragoman.training.distributed.process_group import PLUGINS, ProcessGroupError, join_group
from dragoman.training.distributed.protocol import run_worker


def main(device: str, rank: str, size: str, rendezvous: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    keep_freed_memory()
    receive_plugins(pickle.loads(Path(rendezvous).with_name(PLUGINS).read_bytes()))
    if torch.device(device).type == "cuda":
        torch.cuda.set_device(device)  # If the GPU is full or taken, rank 0 learns it now.
    print("ready", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Rank 0 reads no more, and NCCL may print much.
    try:
        with join_group(torch.device(device), int(rank), int(size), Path(rendezvous)) as group:
            run_worker(group)
    except ProcessGroupError:  # Rank 0 tells the user.
        sys.exit(1)
    except DragomanError as error:
        sys.exit(f"Error in process {rank}: {error}")


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever sent, so this returns when the parent's end closes.
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
