"""How much more memory this process may take."""

import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def room() -> int:
    """In bytes. What other programs use is not counted, since they may give it back."""
    process = psutil.Process()
    used = process.memory_info()
    rooms = [psutil.virtual_memory().total - used.rss]
    if sys.platform == "linux":
        rooms += [limit - used.rss for limit in _group_limits()]
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append(limit - used.vms)
    return max(int(min(rooms)), 0)


def _group_limits() -> list[int]:
    """Those of a container or a cluster's job, which the machine's total does not show."""
    limits = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            group = PurePosixPath(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controller else "memory.max"
            for folder in (group, *group.parents) if controller in ("", "memory") else ():
                # "max" stands for no limit.
                with suppress(OSError, ValueError):
                    limits.append(int((_CGROUPS / controller / folder / file).read_text()))
    return limits
