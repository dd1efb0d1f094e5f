"""The `--preview` picture: what went in beside what came out."""

import numpy as np
from PIL import Image

from kquant.engine.color.rebuild import to_levels, with_alpha
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.images import OPAQUE, Bytes, Doubles, IndexedImage, Raster, to_rgba
from kquant.engine.palette.k_curve import Curve
from kquant.engine.pca.basis import Basis
from kquant.engine.remap import remap_plainly
from kquant.figures import views
from kquant.figures.preview_layout import GAP, as_png, captioned, column, framed, grid, note, title
from kquant.formats.clip import Clip
from kquant.formats.color.notation import to_hex
from kquant.text import fidelity

# The principal axes of the colours, if any are to be shown, and how many of them the image keeps.
Axes = tuple[Basis, int] | None

_PANEL = (768, 768)
_ELBOW_PANEL = (420, 420)
_ELBOW_STEPS = 5
_DETAIL_HEIGHT = 256
# A longer image than this gets the sheet's whole width, with its result below it.
_PANORAMA_ASPECT = 3
_LEAST_STRIP_WIDTH = 480
_LABELLED_SWATCH_WIDTH = 76
_MOST_LABELLED_SWATCHES = 32


def comparison(
    source: Clip, image: Raster, shares: Doubles, heading: str, details: str, axes: Axes = None
) -> bytes:
    """Returns a PNG file of the first frame beside `image`, with the palette below."""
    (columns, size), pixels = _arrangement(source, _PANEL, 2), source.first.pixels
    panels = [
        _original(source, views.scaled(pixels, size)),
        captioned(views.scaled(image, size), heading, details),
    ]
    if size[0] < source.width or size[1] < source.height:
        # Scaling down averages dither and banding away, so show some true pixels as well.
        box = views.most_changed_region(pixels, image, (size[0], _DETAIL_HEIGHT))
        for name, each in (("Original", pixels), ("Result", image)):
            label = note(f"{name} at 1:1, from ({box[0]}, {box[1]})")
            panels.append(column([label, framed(views.cropped(each, box))], 3))
    return _page(source, grid(panels, columns), "Palette", image, shares, axes)


def elbow(source: Clip, image: Raster, shares: Doubles, curve: Curve, space: ColorSpace) -> bytes:
    """Returns a PNG file of the first frame at a few values of k, and the palette of `image`."""
    columns, size = _arrangement(source, _ELBOW_PANEL, 3)
    view = views.scaled(source.first.pixels, size)
    pixels = with_alpha(np.asarray(view)[..., :3], np.asarray(view)[..., 3])
    panels, points = [_original(source, view)], {point.k: point for point in curve.points}
    knee = "the knee" if curve.knee.is_clear else "chosen; no clear knee"
    about = "about " if curve.is_estimated else ""
    for k in _ks_to_show(sorted(points), curve.knee.k):
        point, heading = points[k], f"k = {k} ({knee})" if k == curve.knee.k else f"k = {k}"
        details = f"{fidelity(point.psnr)}, {about}{point.bytes:,} bytes, undithered"
        mapped = Image.fromarray(to_rgba(remap_plainly(pixels, point.palette, space)))
        strip = _strip(point.palette, max(size[0], 256) + 2, 16)
        panels.append(column([captioned(mapped, heading, details), strip], 4))
    return _page(source, grid(panels, columns), f"Palette at k = {curve.knee.k}", image, shares)


def _ks_to_show(ks: list[int], knee: int) -> list[int]:
    """Returns the knee, and the values of `ks` nearest to its doublings and halvings."""
    chosen = {knee}
    for k in [min(ks, key=lambda k: abs(k - knee * by)) for by in (0.5, 2, 0.25, 8, 4)] + ks:
        if len(chosen) < _ELBOW_STEPS and (k > 1 or len(ks) <= _ELBOW_STEPS):
            chosen.add(k)
    return sorted(chosen)


def _arrangement(source: Clip, room: views.Size, columns: int) -> tuple[int, views.Size]:
    """Returns how many panels go in a row, and their size, given the `room` for each."""
    size = source.width, source.height
    if size[0] > _PANORAMA_ASPECT * size[1]:
        room, columns = (room[0] * columns, room[1]), 1
    if size[0] <= room[0] and size[1] <= room[1]:
        # A tiny image is enlarged enough to see, not to fill the room.
        room = max(size[0], room[0] * 2 // 3), max(size[1], room[1] * 2 // 3)
    return columns, views.fitted(size, room)


def _original(source: Clip, view: Image.Image) -> Image.Image:
    details = [f"{source.width} x {source.height}"]
    if source.file_size is not None and source.format:
        details.append(f"{source.file_size:,} bytes as {source.format.upper()}")
    if not source.is_still:
        details.append("first frame")
    heading = "Original, resized" if source.original_size else "Original"
    return captioned(view, heading, ", ".join(details))


def _page(
    source: Clip, sheet: Image.Image, name: str, image: Raster, shares: Doubles, axes: Axes = None
) -> bytes:
    """Returns a PNG file of `sheet` above the palette of `image`, which is headed `name`."""
    parts, width = [sheet], max(sheet.width, _LEAST_STRIP_WIDTH)
    if isinstance(image, IndexedImage):
        parts.append(column([title(name), _swatches(image.palette, shares, width)], 3))
    if axes:
        parts.append(column([title("Colour axes"), _axis_ramps(*axes, width)], 3))
    return as_png(column(parts), source.metadata.icc_profile)


def _swatches(palette: Bytes, shares: Doubles, width: int) -> Image.Image:
    count, gap = len(palette), 4
    if count > _MOST_LABELLED_SWATCHES:
        return _strip(palette, width, 40)
    rows = -(-count // (width // (_LABELLED_SWATCH_WIDTH + gap)))
    columns = -(-count // rows)
    each = min((width + gap) // columns - gap, 2 * _LABELLED_SWATCH_WIDTH)
    swatches = [
        column(
            [_strip(color[None], each, 36), note(to_hex(color.tolist())), note(f"{share:.1%}")], 1
        )
        for color, share in zip(palette, shares, strict=False)
    ]
    return grid(swatches, columns, gap)


def _axis_ramps(basis: Basis, kept: int, width: int) -> Image.Image:
    """Draws a gradient along each principal axis of the colours, labelled with its variance."""
    ramps = []
    for number, axis in enumerate(basis.components, 1):
        colors = with_alpha(to_levels(np.outer(np.linspace(-1, 1, 256), axis * 200) + 128), OPAQUE)
        share = basis.explained_variance_ratio[number - 1]
        label = note(f"{number}: {share:.2%}, {'kept' if number <= kept else 'dropped'}")
        ramps.append(column([_strip(colors, (width - 2 * GAP) // 3, 24), label], 1))
    return grid(ramps, 3)


def _strip(colors: Bytes, width: int, height: int) -> Image.Image:
    """Draws the RGBA `colors` as equal bands. `width` includes the frame."""
    return framed(
        Image.fromarray(colors[None]).resize((width - 2, height), Image.Resampling.NEAREST)
    )
