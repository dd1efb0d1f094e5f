"""Writes C and C++ code with an image's size, palette and pixels, or with a palette alone."""

import re
from collections.abc import Iterable, Sequence

from kquant.engine.images import OPAQUE
from kquant.engine.patches import OutputFrame
from kquant.errors import KquantError
from kquant.formats.clip import Layout, Metadata
from kquant.formats.device.raw import coded_rows, packed_color, rgb565
from kquant.runtime.bands import chunks
from kquant.types import Effort

_LINE_WIDTH = 96
_LONGEST_NAME = 100


def write_c(
    frames: Iterable[OutputFrame],
    metadata: Metadata,
    effort: Effort,
    jobs: int | None,
    is_header: bool = True,
) -> bytes:
    """Writes a header, whose arrays are static, or a source file that others can link to."""
    [image] = (frame.indexed for frame in frames)
    layout = metadata.layout
    rows, name = coded_rows(image, layout), identifier(layout.name)
    sizes = {
        "WIDTH": image.shape[1],
        "HEIGHT": image.shape[0],
        "BITS": layout.bits_for(len(image.palette)),
        "STRIDE": rows.shape[1],
    }
    order, colors = "high bits first, each row padded to a byte", image.palette.tolist()
    values: Sequence[int] = rows.tobytes()
    word, table = 8, []
    if layout.has_planes:
        sizes |= {"PLANES": len(rows) // image.shape[0], "PLANE_SIZE": rows[: image.shape[0]].size}
        order += ". A set bit is ink"
    elif layout.bits == 16:
        word, values = 16, rows.view("<u2").ravel().tolist()
        order = "in RGB565" + " with its bytes swapped" * (layout.byte_order == "big")
        if layout.keyed:
            sizes["TRANSPARENT"] = rgb565(colors[layout.keyed[0]], layout)
    else:
        table = _palette(name, colors, layout, is_header)
    lines = [
        *(f"#define {name.upper()}_{key} {value}" for key, value in sizes.items()),
        *table,
        "",
        f"/* Top row first, {order}. */",
        *_array(f"{name}_pixels", word, values, is_header),
    ]
    if is_header:
        return _guarded(name, "H", lines)
    lines += ["", "/* Other files cannot see the macros. */"]
    for key in sizes:
        lines += _external(f"const uint32_t {name}_{key.lower()}", f"{name.upper()}_{key};")
    opening, closing = (["#ifdef __cplusplus", line, "#endif"] for line in ('extern "C" {', "}"))
    return _guarded(name, "C", [*opening, "", *lines, "", *closing])


def write_c_source(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    return write_c(frames, metadata, effort, jobs, is_header=False)


def write_c_palette(colors: Sequence[Sequence[int]], layout: Layout) -> bytes:
    name = identifier(layout.name)
    return _guarded(name, "H", _palette(name, colors, layout, is_header=True))


def identifier(text: str) -> str:
    """Turns a file name into a prefix for C names: ASCII letters, digits and underscores."""
    # Other letters become their code points, so that names in other scripts stay distinct.
    spelled = re.sub(r"[^\W\x00-\x7f]", lambda letter: f"u{ord(letter[0]):04x}", text)
    name = "_".join(re.findall("[A-Za-z0-9]+", spelled[:_LONGEST_NAME])).lower()
    return name if name[:1].isalpha() else f"image_{name}".rstrip("_")


def _palette(
    name: str, colors: Sequence[Sequence[int]], layout: Layout, is_header: bool
) -> list[str]:
    depth, codes = layout.color_depth or (8, 8, 8), layout.codes or range(len(colors))
    pairs = list(zip(codes, colors, strict=True))
    clear = [code for code, color in pairs if color[3] < OPAQUE]
    if len(clear) > 1 or any(0 < color[3] < OPAQUE for color in colors):
        raise KquantError("a C header holds one transparent entry and no soft ones")
    by_code = {code: packed_color(color, depth) for code, color in pairs}
    words = [by_code.get(code, 0) for code in range(max(codes) + 1)]
    bits = next(bits for bits in (8, 16, 32) if sum(depth) <= bits)
    return [
        f"#define {name.upper()}_COLORS {len(words)}",
        *(f"#define {name.upper()}_TRANSPARENT {code}" for code in clear or layout.keyed),
        "",
        "/* RGB{}{}{}, with blue in the low bits. */".format(*depth),
        *_array(f"{name}_palette", bits, words, is_header),
    ]


def _array(name: str, bits: int, values: Sequence[int], is_header: bool) -> list[str]:
    digits = bits // 4
    parts = chunks(len(values), _LINE_WIDTH // (digits + 4))
    lines = ("   " + "".join(f" 0x{each:0{digits}x}," for each in values[part]) for part in parts)
    array = f"const uint{bits}_t {name}[{len(values)}]"
    return [*([f"static {array} = {{"] if is_header else _external(array, "{")), *lines, "};"]


def _external(declaration: str, value: str) -> list[str]:
    # In C++, a constant stays inside its file unless it is declared extern first.
    return [f"extern {declaration};", f"{declaration} = {value}"]


def _guarded(name: str, extension: str, lines: list[str]) -> bytes:
    guard = f"KQUANT_{name.upper()}_{extension}"
    head = [f"#ifndef {guard}", f"#define {guard}", "", "#include <stdint.h>", ""]
    return "\n".join([*head, *lines, "", "#endif", ""]).encode("ascii")
