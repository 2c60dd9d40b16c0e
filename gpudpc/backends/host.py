"""How much more memory this process may take on the host."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# For each version of control groups: its folder, its limits, and what memory.stat calls the
# memory that the kernel cannot take back. Cached files count against a limit, but give way.
_VERSIONS = {
    "": ("", ("memory.max", "memory.high"), ("anon", "shmem")),
    "memory": ("memory", ("memory.limit_in_bytes",), ("total_rss", "total_shmem")),
}
_NO_LIMIT = 2**60


def free_host_memory() -> int:
    """The least that the machine, the process's control groups and its `ulimit`s leave."""
    limits = [*_left_in_groups(), *_left_under_ulimits()] if sys.platform == "linux" else []
    return max(0, min([int(psutil.virtual_memory().available), *limits]))


def _left_under_ulimits() -> Iterator[int]:
    import resource

    for kind, counted in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit - getattr(psutil.Process().memory_info(), counted)


def _left_in_groups() -> Iterator[int]:
    for limit_file, held in _limit_files():
        with suppress(OSError, ValueError):  # no limit is written "max"
            limit = int(limit_file.read_text())
            if limit < _NO_LIMIT:
                lines = limit_file.with_name("memory.stat").read_text().splitlines()
                used = dict(map(str.split, lines))
                yield limit - sum(int(used.get(name, 0)) for name in held)


@cache
def _limit_files() -> list[tuple[Path, tuple[str, ...]]]:
    """Those of the process's own group and of each one above it."""
    files: list[tuple[Path, tuple[str, ...]]] = []
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in _VERSIONS:
            folder, limits, held = _VERSIONS[controller]
            own = Path(name.lstrip("/"))
            paths = [_GROUPS / folder / g / limit for g in (own, *own.parents) for limit in limits]
            files += [(path, held) for path in paths if path.exists()]
    return files
