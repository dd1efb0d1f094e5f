"""Reads Krita's palettes (.kpl), which are ZIP files with the colours in XML."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

from kquant.errors import KquantError
from kquant.formats.color.notation import quoted
from kquant.formats.palettes.spaces import from_space
from kquant.types import Color

_MAX_XML_BYTES = 1_000_000
_CHANNELS = {"sRGB": "rgb", "RGB": "rgb", "Gray": "ggg"}
# Krita's own profiles with sRGB's primaries, by name.
_PROFILES = {
    r"(sRGB|Gray-D50)-elle-V\d-srgbtrc\.icc|sRGB( built-in| IEC61966-2\.1)?": "srgb",
    r"(sRGB|Gray-D50)-elle-V\d-g10\.icc|scRGB \(linear\)": "srgb-linear",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ElementTree.ParseError)


def read_krita(data: bytes) -> list[Color]:
    try:
        palette = _open_color_set(data)
        groups = [palette, *palette.findall("Group")]
        rows = [sorted(group.findall("ColorSetEntry"), key=_place) for group in groups]
        return [_color(entry) for row in rows for entry in row]
    except KquantError:
        raise
    except (*_DAMAGE, ValueError, LookupError) as error:
        raise KquantError(f"damaged Krita palette: {error}") from error


def _open_color_set(data: bytes) -> ElementTree.Element:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "colorset.xml" not in archive.namelist():
            raise KquantError("a ZIP file, but not a Krita palette; unpack it first")
        with archive.open("colorset.xml") as file:
            xml = file.read(_MAX_XML_BYTES + 1)
    if len(xml) > _MAX_XML_BYTES:
        raise KquantError(f"unpacked, a Krita palette has {_MAX_XML_BYTES:,} bytes at most")
    return ElementTree.fromstring(xml)


def _place(entry: ElementTree.Element) -> tuple[int, int]:
    position = entry.find("Position")
    if position is None:
        return 0, 0
    return int(position.attrib["row"]), int(position.attrib["column"])


def _color(entry: ElementTree.Element) -> Color:
    value = [child for child in entry if child.tag != "Position"].pop()
    profile = value.get("space", "sRGB")
    spaces = [space for name, space in _PROFILES.items() if re.fullmatch(name, profile)]
    if value.tag not in _CHANNELS or not spaces:
        swatch, space = quoted(entry.get("name", "")), quoted(value.get("space", value.tag))
        raise KquantError(f"swatch {swatch} is in {space}, not sRGB; export the palette as .gpl")
    return from_space(spaces[0], [float(value.attrib[name]) for name in _CHANNELS[value.tag]])
