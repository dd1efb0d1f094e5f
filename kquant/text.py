"""Names and numbers as text for a terminal."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress


def printable(text: str) -> str:
    """Escapes control characters and undecodable bytes, which a file name may hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_error(message: str, program: str = "kquant") -> None:
    with suppress(OSError):  # a closed stderr must not stop the run
        print(f"{program}: {printable(message)}", file=sys.stderr, flush=True)


def display_width(text: str) -> int:
    """Returns how many terminal columns the text takes. An East Asian character takes two."""
    kinds = (unicodedata.east_asian_width(char) for char in text if not char.isascii())
    return len(text) + sum(kind in ("W", "F") for kind in kinds)


def shortened(name: str, width: int) -> str:
    """Cuts a path to `width` columns. It keeps the end, which tells the most."""
    if display_width(name) <= width:
        return name
    tail = name[-width:]
    while display_width(f"...{tail}") > width:
        tail = tail[1:]
    return f"...{tail}"


def counted(count: int, noun: str) -> str:
    """Returns the count and the noun in the right number: "1 file", "1,200 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    """Joins words as alternatives: "png, gif or webp"."""
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def short_size(size: float) -> str:
    """Formats a number of bytes with three digits and a decimal unit: "12.3 KB"."""
    for unit in ("B", "KB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def clock_time(seconds: float) -> str:
    """Formats a time as `--start` takes it: "2.5" with its unit, or "1:02.5"."""
    minutes, rest = divmod(round(seconds, 3), 60)
    return f"{minutes:.0f}:{'0' * (rest < 10)}{rest:.5g}" if minutes else f"{rest:.5g} s"


def saving(before: int, after: int) -> str:
    """Formats the share of the bytes that has gone: "42.5%"."""
    return f"{1 - after / before if before else 0:.1%}"


def decibels(psnr: float | None, losses: Sequence[str] = ()) -> str:
    """Formats a PSNR for a table. None is "lossless", unless reading the source had `losses`."""
    if psnr is None:
        return "as read" if losses else "lossless"
    return f"{psnr:.1f} dB"


def fidelity(psnr: float | None, losses: Sequence[str] = ()) -> str:
    """Formats a PSNR as `decibels` does, but for a sentence: "PSNR 31.2 dB"."""
    if psnr is None:
        return "pixels as read" if losses else "lossless"
    return f"PSNR {decibels(psnr)}"


def table(rows: list[list[str]], labels: int = 0) -> list[str]:
    """Aligns rows as indented lines. The first `labels` columns go left, the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(
            f"  {cell:{'<' if column < labels else '>'}{widths[column]}}"
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
