"""Animated GIF against gifsicle, on a screen recording and a panning photo made here."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageSequence

from benchmarks.programs import each, heading, row, run
from benchmarks.scoring import score

_SIZE = (400, 280)
_FRAMES = 20


def against_gifsicle(settings: Namespace) -> None:
    """gifsicle reads only GIF, so both start from one, with a palette a frame or one for all."""
    heading("animation", "source palettes", *(f"k={k}" for k in settings.ks))
    source, ours, theirs = (settings.scratch / f"{name}.gif" for name in ("in", "ours", "theirs"))
    for make, image, shared in product((_screen_recording, _panning), settings.images, (0, 1)):
        frames = list(make(Image.open(image).convert("RGB")))
        if shared:
            palette = frames[-1].quantize(255)
            frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
        frames[0].save(source, save_all=True, append_images=frames[1:], duration=80, loop=0)
        cells = []
        for k in settings.ks:
            run("kquant", "quantize", source, "-k", k, "-o", ours, "-f")
            run("gifsicle", "-O3", "--colors", k, source, "-o", theirs)
            gain = _mean_score(source, ours) - _mean_score(source, theirs)
            cells.append(f"{gain:+.0f}, {ours.stat().st_size / theirs.stat().st_size:.3f}")
        name = make.__name__.strip("_").replace("_", " ")
        row(f"{name}, {image.stem}", "one" if shared else "one a frame", *cells)


def _panning(photo: Image.Image) -> Iterator[Image.Image]:
    for number in range(_FRAMES):
        left, top = 40 + 6 * number, 60 + 2 * number
        yield photo.crop((left, top, left + _SIZE[0], top + _SIZE[1]))


def _screen_recording(photo: Image.Image) -> Iterator[Image.Image]:
    """Text is typed into a window on a desktop while a pointer moves."""
    font = ImageFont.load_default(13)
    colors = ["#202020", "#0550ae", "#a40e26", "#116329"]
    desktop = Image.new("RGB", _SIZE, "#35506b")
    desktop.paste(photo.resize((96, 64)), (296, 16))
    for number in range(_FRAMES):
        frame = desktop.copy()
        draw = ImageDraw.Draw(frame)
        draw.rectangle((12, 12, 286, 266), "white", "#888888")
        draw.rectangle((12, 12, 286, 34), "#dde1e6")
        draw.text((20, 15), "notes.txt", "#202020", font)
        for line in range(number // 2 + 1):
            text = f"{line + 1}  fit the palette, then map {37 * line} pixels"
            shown = text[:18] if line == number // 2 and number % 2 == 0 else text
            draw.text((20, 44 + 20 * line), shown, colors[line % 4], font)
        x, y = 40 + 16 * number, 230 - 9 * number
        draw.polygon([(x, y), (x, y + 16), (x + 11, y + 11)], "black", "white")
        yield frame


def _mean_score(source: Path, result: Path) -> float:
    first, second = (
        [frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(path))]
        for path in (source, result)
    )
    pairs = list(zip(first, second, strict=True))
    return float(np.mean(each(lambda pair: score(*pair).ssimulacra2, pairs)))
