import builtins
import io
import os

import pytest
import torch

from dragoman import DragomanError
from dragoman.runtime.devices import bound_mps_cache
from dragoman.runtime.machine import core_count, usable_cores, usable_memory
from dragoman.runtime.threads import ThreadPool, thread_count, using_threads

V1, V2 = "sys/fs/cgroup/memory/{}memory.limit_in_bytes", "sys/fs/cgroup/{}memory.max"
V1_UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    ("memberships", "files", "limit"),
    [
        ("0::/", {V2.format(""): 1000}, 1000),
        ("0::/", {V2.format(""): "max"}, None),
        ("0::/pod/box", {V2.format("pod/"): 1000, V2.format("pod/box/"): "max", V2.format("other/"): 1}, 1000),
        ("0::/pod/box", {V2.format("pod/"): 1000, V2.format("pod/box/"): 500}, 500),
        ("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/", {V1.format(""): 1000}, 1000),
        ("4:memory:/job:7", {V1.format(""): V1_UNLIMITED, V1.format("job:7/"): 1000}, 1000),
        ("4:memory:/", {V1.format(""): V1_UNLIMITED}, None),
        ("0::/", {}, None),
    ],
    ids=["v2", "v2 unlimited", "v2 parent", "v2 own", "v1 container", "v1 host", "v1 unlimited", "not mounted"],
)
def test_memory_is_the_lowest_limit_that_binds_the_process(tmp_path, memberships, files, limit):
    physical = usable_memory(tmp_path)  # There are no cgroups there yet, as on a Mac.
    assert physical > 1e8
    for name, content in (files | {"proc/self/cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert usable_memory(tmp_path) == (limit or physical)


def test_a_model_beyond_the_containers_memory_is_refused(train, monkeypatch):
    monkeypatch.setattr("dragoman.runtime.devices.usable_memory", lambda: 1000)
    with pytest.raises(DragomanError, match="GB to train"):
        train(steps=1)


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "50000 100000"}, {"cpu.max": "", "cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}],
    ids=["v2", "v1"],
)
def test_cores_and_threads_follow_a_cpu_quota(files, monkeypatch):
    """Setting a real quota takes root, so the kernel's files are stood in for."""
    files = {f"/sys/fs/cgroup/{name}": content for name, content in files.items()}
    exists, real_open = os.path.exists, open
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path in files or exists(path))
    monkeypatch.setattr(
        builtins, "open", lambda path, *a, **k: io.StringIO(files[path]) if path in files else real_open(path, *a, **k)
    )
    with using_threads(4), ThreadPool(torch.device("cpu"), max_threads=4) as pool:
        assert (usable_cores(), core_count(), thread_count(), pool.count) == (1, 1, 1, 1)
        assert pool.map(lambda _: torch.get_num_threads(), [0]) == [1]


@pytest.mark.parametrize(("driver", "calls"), [(45, 0), (55, 1)])
def test_mps_empties_its_caches_only_once_they_are_large(driver, calls, monkeypatch):
    emptied = []
    sizes = {"driver_allocated_memory": driver, "current_allocated_memory": 10, "recommended_max_memory": 100}
    for name, size in sizes.items():
        monkeypatch.setattr(torch.mps, name, lambda size=size: size)
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: emptied.append(True))
    for device in ("cpu", "mps"):
        bound_mps_cache(torch.device(device))
    assert len(emptied) == calls
