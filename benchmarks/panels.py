"""Given palettes: the hue of faces on e-paper, and the text of scans in black and white."""

from argparse import Namespace

import numpy as np
from PIL import Image

import kquant
from benchmarks.programs import heading, row, run
from kquant.engine.color.spaces import oklab
from kquant.formats.palettes.builtin import BUILTIN_PALETTES

_SPACE = oklab(1, 1)
_BLOCK = 16  # pixels that blend into one, from a distance
_LEAST_CHROMA = 0.02  # a greyer colour has no hue to keep
_SKINS = ("#f0c0b0", "#e0ac69", "#c68642", "#8d5524", "#5c3a28")
_SAUVOLA_WINDOWS = (15, 25, 51)


def seen_light(palette: str) -> np.ndarray:
    """The light of each ink, to an eye for which the panel's paper is white and its ink black."""
    light = _SPACE.levels[np.array(BUILTIN_PALETTES[palette].seen)[:, :3]]
    return (light - light[0]) / (light[1] - light[0])


def hue_error(source: Image.Image, light: np.ndarray) -> float:
    """The mean angle in Oklab, in degrees, between the blocks of a source and of what is shown."""
    rows, columns = source.height // _BLOCK, source.width // _BLOCK
    hues = []
    for each in (_SPACE.levels[np.asarray(source)], light):
        blocks = each[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK, 3)
        colors = _SPACE.to_bytes(blocks.mean(axis=(1, 3)).clip(0, 1))
        points = _SPACE.encode(np.insert(colors, 3, 255, axis=2))
        hues.append(points[..., 1] + 1j * points[..., 2])
    angles = np.abs(np.angle(hues[1] * hues[0].conj(), deg=True))
    return float(np.where(abs(hues[1]) < 0.002, 90, angles)[abs(hues[0]) > _LEAST_CHROMA].mean())


def f_measure(found: np.ndarray, ink: np.ndarray) -> float:
    return float(200 * (found & ink).sum() / (found.sum() + ink.sum()))


def hues_against_peers(settings: Namespace) -> None:
    """A grey image is enlarged four times, and tinted with five tones of skin in turn."""
    sources = []
    for number, path in enumerate(settings.images):
        image = Image.open(path)
        if image.mode == "L":
            grey = np.asarray(image.resize((4 * image.width, 4 * image.height)))[..., None]
            skin = np.asarray(Image.new("RGB", (1, 1), _SKINS[number % len(_SKINS)]))
            image = Image.fromarray(
                np.uint8((skin * (grey / np.percentile(grey, 75))).clip(0, 255))
            )
        sources.append(image.convert("RGB"))
    heading("panel", "dither", "on the colours", "mean hue error", "worst image")
    for name in ("epaper6", "epaper7"):
        light, panel = seen_light(name), BUILTIN_PALETTES[name]
        results = {
            ("kquant", ""): [kquant.quantize(each, palette=name).indices for each in sources]
        }
        inks = {"sent": panel, "seen": panel.seen, "adapted": _SPACE.to_bytes(light.clip(0, 1))}
        for kind, colors in inks.items():
            table = np.array(colors, np.uint8)[:, :3]
            results["Pillow", kind] = [_by_pillow(each, table) for each in sources]
            results["ImageMagick", kind] = [_by_magick(each, table, settings) for each in sources]
        for labels, images in results.items():
            errors = [
                hue_error(each, light[shown]) for each, shown in zip(sources, images, strict=True)
            ]
            row(name, *labels, f"{np.mean(errors):.1f}°", f"{max(errors):.1f}°")


def _by_pillow(source: Image.Image, table: np.ndarray) -> np.ndarray:
    (palette := Image.new("P", (1, 1))).putpalette(table.tobytes())
    return np.asarray(source.quantize(palette=palette))


def _by_magick(source: Image.Image, table: np.ndarray, settings: Namespace) -> np.ndarray:
    given, inks, out = (settings.scratch / f"{name}.ppm" for name in ("given", "inks", "out"))
    source.save(given)
    Image.fromarray(table[None]).save(inks)
    run("convert", given, "-dither", "FloydSteinberg", "-remap", inks, out)
    shown = np.asarray(Image.open(out).convert("RGB"), int)
    return np.abs(shown[:, :, None] - table).sum(axis=3).argmin(axis=2)


def scans_against_sauvola(settings: Namespace) -> None:
    """Each `*_source` image needs a `*_target` in which the ink is black."""
    from skimage.filters import threshold_sauvola

    heading("page", "kquant", *(f"Sauvola, window {side}" for side in _SAUVOLA_WINDOWS))
    scores = []
    for path in (path for path in settings.images if "_source" in path.name):
        target = path.with_name(path.name.replace("_source", "_target"))
        grey, ink = (np.asarray(Image.open(each).convert("L")) for each in (path, target))
        found = [np.asarray(kquant.quantize(path, palette="bw").to_pil().convert("L")) == 0]
        found += [grey <= threshold_sauvola(grey, side) for side in _SAUVOLA_WINDOWS]
        scores.append([f_measure(each, ink < 128) for each in found])
        row(path.stem.removesuffix("_source"), *(f"{score:.1f}" for score in scores[-1]))
    row("mean", *(f"{score:.1f}" for score in np.mean(scores, axis=0)))
