"""Names and numbers as text for a terminal."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress


def printable(text: str) -> str:
    """With escapes for control characters and undecodable bytes, which a name may hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def complain(message: str, program: str = "kquant") -> None:
    with suppress(OSError):  # that nobody reads stderr is no reason to stop
        print(f"{program}: {printable(message)}", file=sys.stderr, flush=True)


def columns(text: str) -> int:
    """How wide a terminal shows it."""
    kinds = (unicodedata.east_asian_width(char) for char in text if not char.isascii())
    return len(text) + sum(kind in ("W", "F") for kind in kinds)


def shortened(name: str, width: int) -> str:
    """Cut at the start, as a path's end tells the most."""
    if columns(name) <= width:
        return name
    tail = name[-width:]
    while columns(f"...{tail}") > width:
        tail = tail[1:]
    return f"...{tail}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def short_size(size: float) -> str:
    """Three digits and a decimal unit."""
    for unit in ("B", "KB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def decibels(psnr: float | None, losses: Sequence[str] = ()) -> str:
    """`losses` are what reading dropped, which no PSNR counts."""
    if psnr is None:
        return "as read" if losses else "lossless"
    return f"{psnr:.1f} dB"


def fidelity(psnr: float | None, losses: Sequence[str] = ()) -> str:
    if psnr is None:
        return "pixels as read" if losses else "lossless"
    return f"PSNR {decibels(psnr)}"


def table(rows: list[list[str]], labels: int = 0) -> list[str]:
    """Indented columns: the first `labels` to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(
            f"  {cell:{'<' if column < labels else '>'}{widths[column]}}"
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
