"""Stands in for `kquant` in the manual's examples: runs it, then checks what it says it made."""

import io
import os
import re
import sys
from pathlib import Path

from PIL import Image, ImageSequence

from kquant.cli.main import run
from kquant.cli.text.reporter import Reporter

SIDE_FILES = ("--preview", "--plot", "--report", "--palette-out")
PICTURES = (".png", ".gif", ".webp", ".bmp")


def value_of(flag):
    return sys.argv[sys.argv.index(flag) + 1] if flag in sys.argv else ""


def check_image(outcome):
    data = outcome.data or Path(outcome.output).read_bytes()
    assert len(data) == outcome.output_bytes
    if limit := re.fullmatch(r"(\d+)(KB|%)", value_of("--max-size")):
        assert len(data) <= int(limit[1]) * (
            1000 if limit[2] == "KB" else outcome.input_bytes / 100
        )
    extension = Path(outcome.output).suffix or ".png"
    if extension not in PICTURES:
        return
    image, figures = Image.open(io.BytesIO(data)), outcome.figures
    assert image.format == extension[1:].upper()
    assert image.size == (figures["width"], figures["height"])
    frames = [frame.convert("RGBA") for frame in ImageSequence.Iterator(image)]
    assert len(frames) == figures["frames"]
    if figures.get("colors"):
        shown = {color for frame in frames for _, color in frame.getcolors(256) if color[3]}
        listed = {entry["hex"].ljust(9, "f") for entry in figures["palette"]}
        assert {f"#{bytes(color).hex()}" for color in shown} <= listed
    if value_of("-k").isdecimal():
        assert figures["colors"] <= int(value_of("-k"))


def main():
    outcomes, add = [], Reporter.add
    Reporter.add = lambda self, outcome: (outcomes.append(outcome), add(self, outcome))
    code = run(sys.argv[1:])
    only_looks = "shrink" in sys.argv and not {"--in-place", "--out-dir", "-o"} & {*sys.argv}
    if code or only_looks or "--dry-run" in sys.argv:
        return code
    assert outcomes or "--help" in sys.argv or "--version" in sys.argv
    for outcome in outcomes:
        if outcome.status in ("written", "unchanged") and "files" in outcome.figures:
            files = (
                [outcome.output] if os.path.isfile(outcome.output) else os.listdir(outcome.output)
            )
            assert len(files) == outcome.figures["images"]
        elif outcome.status in ("written", "unchanged") and outcome.figures:
            check_image(outcome)
    for path in filter(None, map(value_of, SIDE_FILES)):
        assert os.path.getsize(path)
        if path.endswith(".png"):
            Image.open(path).load()
    if output := value_of("-o"):
        assert [outcome.output for outcome in outcomes] == [output]
    return 0


if __name__ == "__main__":
    sys.exit(main())
