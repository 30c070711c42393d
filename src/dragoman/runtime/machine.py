"""Count the cores and memory that this process may use, within a container's limits. It needs no PyTorch."""

import atexit
import ctypes
import gc
import math
import os
import platform
from pathlib import Path


def core_count() -> int:
    """Return the number of cores to compute on. `OMP_NUM_THREADS` overrides it, as it does for PyTorch."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return usable_cores()


def usable_cores() -> int:
    """Return the cores that affinity and the CPU quota allow, ignoring `OMP_NUM_THREADS`, which torchrun sets to 1."""
    from loky import cpu_count

    return int(cpu_count())


def usable_memory(root: Path = Path("/")) -> float:
    """Return the bytes of physical memory, or the lowest limit of this process's cgroup and those above it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf]
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, cgroup = line.split(":", 2)
        if controllers in ("", "memory"):  # Version 2 names no controller.
            name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(cgroup.lstrip("/"))
            # A container may have its own cgroup mounted at the top, where the full path doesn't exist.
            files = (root / "sys/fs/cgroup" / controllers / folder / name for folder in (own, *own.parents))
            texts = (file.read_text().strip() for file in files if os.access(file, os.R_OK))
            limits += [int(text) for text in texts if text != "max"]
    return min(limits)


def release_freed_memory() -> None:
    """Give the system back what glibc has kept, before other threads need as much for something else."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """Spare Python's collector most of its searches through PyTorch's many objects, on import and at exit.

    They take a quarter of a short command's time. Like `keep_freed_memory`, this is only for our own processes.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def keep_freed_memory(shared: bool = False) -> None:
    """Stop glibc from giving each large tensor back to the system, only to fault it in again at the next step.

    This can't be undone, so only the command line and our own worker processes call it, and never a library function.
    With `shared`, all threads use one arena. That takes less memory, but slows those that allocate very often.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold, arena_max = -1, -2, -3, -8  # From malloc.h.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(top_pad, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)
        if shared:
            mallopt(arena_max, 1)
