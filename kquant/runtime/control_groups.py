"""Reads the limits that Linux sets on this process's control group (cgroup) and its ancestors."""

import os
from collections.abc import Iterator
from pathlib import Path


def memory_limits(root: Path) -> Iterator[int]:
    """Yields each memory limit in bytes. That includes memory.high, which throttles the group."""
    for v2, v1 in _folders(root, "memory"):
        for file in (v2 / "memory.max", v2 / "memory.high", v1 / "memory.limit_in_bytes"):
            yield from _numbers(file)


def core_limits(root: Path) -> Iterator[int]:
    """Yields each CPU quota, rounded up to whole cores."""
    for v2, v1 in _folders(root, "cpu"):
        for files in ([v2 / "cpu.max"], [v1 / "cpu.cfs_quota_us", v1 / "cpu.cfs_period_us"]):
            numbers = [number for file in files for number in _numbers(file)]
            if len(numbers) == 2:  # no quota reads "max" or -1
                yield -(-numbers[0] // numbers[1])


def read_lines(path: Path) -> list[str]:
    """Returns the lines of a text file, or none if it cannot be read."""
    return path.read_text(errors="replace").splitlines() if os.access(path, os.R_OK) else []


def _folders(root: Path, controller: str) -> set[tuple[Path, Path]]:
    """Returns the cgroup v2 and v1 folders of this process's group and of each ancestor."""
    mount = root / "sys/fs/cgroup"
    rows = (line.split(":", 2) for line in read_lines(root / "proc/self/cgroup"))
    groups = (Path(path.lstrip("/")) for _, of, path in rows if {"", controller} & {*of.split(",")})
    return {
        (mount / folder, mount / controller / folder)
        for group in groups
        for folder in (group, *group.parents)
    }


def _numbers(path: Path) -> list[int]:
    return [int(word) for line in read_lines(path) for word in line.split() if word.isdigit()]
