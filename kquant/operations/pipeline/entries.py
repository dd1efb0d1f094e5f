"""What the user has fixed about the entries: pins, their indices, the colour key and the bits."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kquant.engine.images import OPAQUE, Bytes, IndexedImage
from kquant.engine.palette.color_depth import snapped
from kquant.errors import KquantError
from kquant.formats.clip import Layout
from kquant.options import Options
from kquant.options.values import CLEAR
from kquant.types import MAX_COLORS, Color


def as_array(colors: Iterable[Color]) -> Bytes:
    return np.array(list(colors), np.uint8).reshape(-1, 4)


def promises_entries(options: Options) -> bool:
    """Tells whether the user has fixed any entry or index, so that the file must have a palette."""
    is_laid_out = options.all_pins or options.bits or options.planes or options.alpha == "data"
    return options.palette is not None or bool(is_laid_out)


def pins_of(options: Options) -> Bytes:
    """Returns the pinned colours. A colour key is a transparent one, so nothing mixes with it."""
    return _on_grid([pin.color for pin in options.all_pins], options)


def with_pins_placed(image: IndexedImage, options: Options) -> IndexedImage:
    if all(pin.position is None for pin in options.all_pins):
        return image
    palette, positions = placed(image.palette, options)
    return replace(image, palette=palette, indices=positions[image.indices])


def placed(colors: Bytes, options: Options) -> tuple[Bytes, Bytes]:
    """Returns the palette with each pin at its index, and the new index of each of `colors`.

    Indices that are left over hold black.
    """
    wanted: dict[int, int] = {}  # by position, the entry that it gets
    for pin, color in zip(options.all_pins, pins_of(options), strict=True):
        if pin.position is not None:
            wanted[pin.position] = int((colors == color).all(axis=1).argmax())
    others = [entry for entry in range(len(colors)) if entry not in wanted.values()]
    count = max(len(wanted) + len(others), max(wanted, default=0) + 1)
    if count > options.max_colors:
        raise KquantError("--pin gives one colour two indices, and -k has no room for that")
    free = (position for position in range(count) if position not in wanted)
    wanted |= dict(zip(free, others, strict=False))
    palette = as_array(((0, 0, 0, OPAQUE),) * count)
    positions = np.empty(len(colors), np.uint8)
    for position, entry in wanted.items():
        palette[position], positions[entry] = colors[entry], position
    return palette, positions


def written_palette(seen: Bytes, options: Options) -> Bytes:
    """Turns the entries as they are seen into those that the file has."""
    palette = seen.copy()
    if options.bits:  # a transparent entry may have been added since the options were checked
        Layout(bits=options.bits).bits_for(len(palette))
    if options.panel:
        palette[: len(options.panel)] = options.panel
    if options.color_key:
        _put_key(palette, options.color_key, options)
    if options.bits and options.output_format.name == "png":
        # Its writer takes the fewest bits that hold the entries.
        missing = max(0, 2 ** (options.bits // 2) + (options.bits > 1) - len(palette))
        palette = np.concatenate([palette, as_array(((0, 0, 0, OPAQUE),) * missing)])
    return palette


def layout_of(options: Options) -> Layout:
    codes = options.panel.codes if options.panel else None
    keyed = (0,) if options.color_key else ()
    is_fixed = promises_entries(options)
    stored = options.byte_order or "little", options.planes
    return Layout(
        options.output_name, options.bits, options.color_depth, codes, keyed, is_fixed, *stored
    )


def with_key_entry(palette: tuple[Color, ...], key: Color | None) -> Bytes:
    """Returns a given palette with a transparent entry for the `key` at index 0."""
    if key is None:
        return as_array(palette)
    has_slot = palette[0] == key or palette[0][3] == 0
    return as_array((CLEAR, *palette[has_slot:]))


def _put_key(palette: Bytes, key: Color, options: Options) -> None:
    """Writes the key to entry 0. Another entry of that colour moves one step in blue."""
    palette[0] = _on_grid([key], options)[0]
    step = 255 // (2 ** (options.color_depth or (8, 8, 8))[2] - 1)
    red, green, blue, alpha = palette[0].tolist()
    beside = red, green, blue - step if blue > 127 else blue + step, alpha
    palette[1:][(palette[1:] == palette[0]).all(axis=1)] = _on_grid([beside], options)[0]


def _on_grid(colors: list[Color], options: Options) -> Bytes:
    entries = as_array(colors)
    if options.alpha != "data":
        entries[entries[:, 3] == 0] = 0
    return snapped(entries, options.color_depth) if options.color_depth else entries


def with_transparent_entry(colors: Bytes) -> Bytes:
    """Returns a given palette with a transparent entry, which is added at its end if need be."""
    if not colors[:, 3].all():
        return colors
    if len(colors) == MAX_COLORS:
        raise KquantError(
            "it has transparent pixels, and the palette has no room for a transparent "
            "entry; give --background"
        )
    return np.concatenate([colors, np.zeros((1, 4), np.uint8)])
