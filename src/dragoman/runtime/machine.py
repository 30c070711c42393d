"""Count the cores and memory that this process may use, within a container's limits. It needs no PyTorch."""

import atexit
import ctypes
import gc
import math
import os
import platform
from pathlib import Path

GC_THRESHOLD = 50_000  # The collector runs after this many more allocations than frees.

# These are parameters of glibc's `mallopt`, from malloc.h.
M_TRIM_THRESHOLD = -1
M_TOP_PAD = -2
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8

MIB = 1 << 20


def core_count() -> int:
    """Return the number of cores to compute on. `OMP_NUM_THREADS` overrides it, as it does for PyTorch."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    return usable_cores()


def usable_cores() -> int:
    """Return the cores that affinity and the CPU quota allow, ignoring `OMP_NUM_THREADS`, which torchrun sets to 1."""
    from loky import cpu_count

    return int(cpu_count())


def usable_memory(root: Path = Path("/")) -> float:
    """Return the bytes of physical memory, or the lowest limit of this process's cgroup and its parent cgroups."""
    limit = _physical_memory()
    for limit_file in _memory_limit_files(root):
        if os.access(limit_file, os.R_OK):
            text = limit_file.read_text().strip()
            if text != "max":
                limit = min(limit, int(text))
    return limit


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _memory_limit_files(root: Path) -> list[Path]:
    """Return the files that may hold a memory limit for this process, in either version of cgroups."""
    memberships = root / "proc/self/cgroup"
    if not memberships.exists():
        return []
    files = []
    for line in memberships.read_text().splitlines():
        _, controllers, cgroup = line.split(":", 2)
        if controllers == "memory":
            file_name = "memory.limit_in_bytes"
        elif controllers == "":  # Version 2 names no controller.
            file_name = "memory.max"
        else:
            continue
        cgroup_path = Path(cgroup.lstrip("/"))
        # A container may have its own cgroup mounted at the top, where the full path doesn't exist.
        for folder in (cgroup_path, *cgroup_path.parents):
            files.append(root / "sys/fs/cgroup" / controllers / folder / file_name)
    return files


def release_freed_memory() -> None:
    """Give the system back what glibc has kept, before other threads need as much for something else."""
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """Spare Python's collector most of its searches through PyTorch's many objects, on import and at exit.

    Those searches take a quarter of a short command's time. Like `keep_freed_memory`, this is only for our own
    processes.
    """
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)


def keep_freed_memory(shared: bool = False) -> None:
    """Stop glibc from giving each large tensor back to the system, only to fault it in again at the next step.

    This can't be undone, so only the command line and our own worker processes call it, and never a library function.
    With `shared`, all threads use one arena. That takes less memory, but slows threads that allocate very often.
    """
    if not _has_glibc():
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_TRIM_THRESHOLD, 1024 * MIB)
    mallopt(M_TOP_PAD, 64 * MIB)
    mallopt(M_MMAP_THRESHOLD, 32 * MIB)
    if shared:
        mallopt(M_ARENA_MAX, 1)


def _has_glibc() -> bool:
    library, _ = platform.libc_ver()
    return library == "glibc"
