"""Finds out how much more memory this process may take."""

import os
import sys
from pathlib import Path

from kquant.runtime.control_groups import memory_limits, read_lines


def available_memory(root: Path = Path("/")) -> int:
    """Returns the free bytes: the least that the machine, the cgroups and `ulimit` leave.

    `root` is the folder that holds /proc and /sys, which only Linux has.
    """
    if sys.platform == "win32":
        return _free_on_windows()
    import resource

    machine = _kilobyte_fields(root / "proc/meminfo")
    process = _kilobyte_fields(root / "proc/self/status")
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    room = [machine.get("MemAvailable", installed)]
    # A group's own usage figure counts cached files, which the kernel would drop for us.
    room += [limit - process.get("VmRSS", 0) for limit in memory_limits(root)]
    for kind, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            room.append(limit - process.get(used, 0))
    return max(0, min(room))


if sys.platform == "win32":

    def _free_on_windows() -> int:
        import ctypes

        # MEMORYSTATUSEX: its own size, then the total and the free bytes of RAM and of commit.
        status = (ctypes.c_uint64 * 8)(64)
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(status):
            raise ctypes.WinError()
        return int(min(status[2], status[4]))


def _kilobyte_fields(path: Path) -> dict[str, int]:
    """Reads the `Name: 123 kB` lines of a file in /proc, as bytes by name."""
    rows = (line.split() for line in read_lines(path) if line.endswith(" kB"))
    return {row[0].rstrip(":"): int(row[-2]) * 1024 for row in rows}
