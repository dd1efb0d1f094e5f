"""Pieces of a preview, each an RGB image, and the ways of putting them together."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GAP = 16

_PAPER = "#ffffff"
_INK = "#1c2430"
_FAINT_INK = "#5a6675"
_RULE = "#c9ced6"
_CHECKER_SIDE = 8


def title(text: str) -> Image.Image:
    return _line(text, 17, _INK)


def note(text: str) -> Image.Image:
    return _line(text, 13, _FAINT_INK)


def framed(image: Image.Image) -> Image.Image:
    """Puts an RGBA image on a checkerboard, inside a thin line that sets it off from the page."""
    y, x = np.ogrid[: image.height, : image.width]
    is_dark = (x // _CHECKER_SIDE + y // _CHECKER_SIDE) % 2
    board = Image.fromarray(np.where(is_dark, 204, 240).astype(np.uint8)).convert("RGBA")
    return padded(Image.alpha_composite(board, image), 1, _RULE)


def captioned(image: Image.Image, heading: str, details: str) -> Image.Image:
    return column([title(heading), note(details), framed(image)], 3)


def padded(piece: Image.Image, margin: int, color: str = _PAPER) -> Image.Image:
    sheet = Image.new("RGB", (piece.width + 2 * margin, piece.height + 2 * margin), color)
    sheet.paste(piece, (margin, margin))
    return sheet


def grid(pieces: Sequence[Image.Image], columns: int, gap: int = GAP) -> Image.Image:
    """Lays pieces out row by row. Each column and row is as large as its largest piece."""
    rows = [pieces[start : start + columns] for start in range(0, len(pieces), columns)]
    widths = [max(piece.width for piece in pieces[i::columns]) for i in range(len(rows[0]))]
    heights = [max(piece.height for piece in row) for row in rows]
    lefts, tops = (np.cumsum([0, *np.add(sides, gap)]).tolist() for sides in (widths, heights))
    sheet = Image.new("RGB", (lefts[-1] - gap, tops[-1] - gap), _PAPER)
    for position, piece in enumerate(pieces):
        sheet.paste(piece, (lefts[position % columns], tops[position // columns]))
    return sheet


def column(pieces: Sequence[Image.Image], gap: int = GAP) -> Image.Image:
    return grid(pieces, 1, gap)


def _line(text: str, size: int, color: str) -> Image.Image:
    font = ImageFont.load_default(size)
    line = Image.new("RGB", (round(font.getlength(text)) + 2, round(size * 1.35)), _PAPER)
    ImageDraw.Draw(line).text((0, 0), text, color, font)
    return line


def as_png(sheet: Image.Image, profile: bytes | None = None) -> bytes:
    file = io.BytesIO()
    padded(sheet, GAP).save(file, "PNG", icc_profile=profile)
    return file.getvalue()
