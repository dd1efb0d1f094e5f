from pathlib import Path

import numpy as np
import pytest
from formats.makers import saved
from PIL import Image, ImageColor
from support import ROOT, photo_like, soft_disc

import kquant
from kquant.errors import KquantError, OptionError
from kquant.formats.color.notation import is_color, parse_color, to_hex
from kquant.formats.palettes.builtin import BUILTIN_PALETTES
from kquant.formats.palettes.files import MAX_FILE_BYTES, encode_palette, read_palette

COLORS = ((255, 0, 171, 255), (0, 0, 0, 255), (18, 52, 86, 255))
TEXTS = {
    "hex": "ff00ab\n000000\n123456\n",
    "hashed.hex": "# brand colours\n#ff00ab ; pink\n#000 // ink\n\n#123456\n",
    "row.hex": "#ff00ab, #000000, #123456",
    "gpl": "GIMP Palette\nName: Größe\nColumns: 4\n#\n255 0 171\tPink 2\n  0   0   0\n18 52 86 x\n",
    "pal": "JASC-PAL\n0100\n3\n255 0 171\n0 0 0\n18 52 86\n",
    "json": '// ink\n{"palette": [{"hex": "#ff00ab"}, {"hex": "#000000"},\n{"hex": "#123456"}]}\n',
    "paint.net.txt": ";paint.net Palette File\n;Colors: 3\nFFff00ab\nFF000000\nFF123456\n",
    "six.txt": "; paint.net Palette File\nff00ab\n000000\nFF123456\n",
    "german.txt": "; paint.net Palettendatei\nFFff00ab\nFF000000\nFF123456\n",
    "pinta.txt": "; Hexadecimal format: aarrggbb\nFFff00ab\nFF000000\nFF123456\n",
    "notes.txt": "ff00ab ; bad choice\n000000 ; black\n0x123456 # 3\n",
    "semicolons.txt": "#ff00ab;black;123456\n",
    "lospec.gpl": "GIMP Palette\n#Colors: 3\n255\t0\t171\tff00ab\n0\t0\t0\t0\n18\t52\t86\t123456",
    "lospec.json": '{"name":"A","author":"","colors":["ff00ab","000000","123456"]}',
    "gimp.css": "/* GIMP */\n.a { color: rgb(255, 0, 171) }\n.b { color: #000 }\n.c{color:#123456}",
    "css": ":root {\n  --a: #ff00ab; /* pink */\n  --b: black;\n  --c: #123456\n}\n",
}
HABITS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "capitals": lambda text: text.replace("ff00ab", "FF00AB").encode(),
    "windows code page": lambda text: text.encode("cp1252"),
}


def read(tmp_path, name, data):
    (tmp_path / f"palette.{name}").write_bytes(data)
    return read_palette(tmp_path / f"palette.{name}")


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("habit", HABITS)
def test_text_palettes_as_people_save_them(name, habit, tmp_path):
    assert read(tmp_path, name, HABITS[habit](TEXTS[name])) == COLORS


@pytest.mark.parametrize(
    "text", ["#ff00ab,#000,#123456", "FF00AB 000 123456", "ff00ab,black,123456"]
)
def test_lists(text):
    assert read_palette(text) == COLORS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ff0000\n\n#12345g\n", "line 3"),
        ("GIMP Palette\n1 2 3\n1 2 300\n", "line 3"),
        ("JASC-PAL\n0100\n2\n1 2 3\n", "line 3: 2 colours are announced"),
        ("255 255 255\n", "line 1.*decimal"),
        ('{"palette":\n[oops]}', "line 2"),
        ("FF204060\nFF000000\n", "line 1.*alpha may be first or last"),
        ("ff204060\nff000000\n", "alpha may be first or last"),
        ("; aarrggbb\n; rrggbbaa\nff204060", "both first"),
        ("; paint.net Palette File\nF204\n", "line 2.*neither AARRGGBB"),
        ("ff0000 ; face\n", "line 1.*a colour or a note"),
        ("<!DOCTYPE html>", "web page"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        pytest.param(f"[{'9' * 5000}]", "entry 1", id="long number"),
        pytest.param(f"#{'1' * 900_000}", r"line 1: '#1{59}'\.\.\. is not", id="long word"),
        pytest.param("fff" + " " * MAX_FILE_BYTES, "1,000,000 bytes at most", id="large"),
        ("", "1 to 256 colours, not 0"),
        ("fff\n" * 257, "not 257"),
        ("ff0000\n".encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
)
def test_a_bad_palette_names_the_cause(text, words, tmp_path):
    with pytest.raises(OptionError, match=words):
        read(tmp_path, "txt", text.encode("latin-1"))


@pytest.mark.parametrize("suffix", ["gpl", "pal", "act", "hex", "json", "css", "png"])
@pytest.mark.parametrize("count", [1, 7, 256])
@pytest.mark.parametrize("alphas", [[], [0], [0, 128]])
def test_what_we_write_we_read_back(suffix, count, alphas, tmp_path):
    colors = np.random.default_rng(count).integers(0, 256, (count, 4))
    colors[:, 3] = (alphas + [255] * count)[:count]
    colors = tuple(map(tuple, colors.tolist()))
    if suffix == "act" and any(color[3] == 128 for color in colors):
        with pytest.raises(KquantError, match="partly transparent"):
            encode_palette(colors, ".act")
    else:
        assert read(tmp_path, suffix, encode_palette(colors, f".{suffix}")) == colors


def test_an_image_gives_its_table_or_its_colours_in_order(tmp_path, photo):
    indexed = Image.new("P", (2, 2), 2)
    indexed.putpalette([channel for color in COLORS for channel in color[:3]])
    assert read(tmp_path, "png", saved(indexed, "PNG")) == COLORS
    assert read(tmp_path, "bmp", saved(np.array([COLORS] * 2, np.uint8)[..., :3], "BMP")) == COLORS
    with pytest.raises(OptionError, match="over 256 colours"):
        read(tmp_path, "png", saved(photo, "PNG"))


@pytest.mark.parametrize("scale", [1, 8, 32])
def test_a_strip_of_swatches(scale, tmp_path):
    strip = np.array([COLORS], np.uint8).repeat(scale, 0).repeat(scale, 1)
    assert read(tmp_path, "png", saved(strip, "PNG")) == COLORS


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("; paint.net Palette File\n80204060", "#20406080"),
        ("; Hexadecimal format: aarrggbb\nA204060\n0", "#2040600a #00000000"),
        ("; aarrggbb\nFF204060", "#204060"),
        ("; rrggbbaa\nFF204060", "#ff204060"),
        ("#FF204060", "#ff204060"),
        ("FF204060\n20406080", "#ff204060 #20406080"),
        ("FFFFFFFF", "#ffffff"),
        ("red; blue\n123456;fff", "#ff0000 #0000ff #123456 #ffffff"),
    ],
)
def test_alpha_and_separators_in_hex_lists(text, codes, tmp_path):
    assert " ".join(map(to_hex, read(tmp_path, "txt", text.encode()))) == codes


@pytest.mark.parametrize("text", [b"FF204060\n", b"ff204060\nff0000ff\n"])
def test_a_hex_file_that_we_cannot_have_written_is_ambiguous(text, tmp_path):
    with pytest.raises(OptionError, match="first or last"):
        read(tmp_path, "hex", text)


@pytest.mark.parametrize(
    ("stem", "files", "codes"),
    [
        ("soft-reds", 7, "#ff204060 #ff000080 #ffffff00"),
        ("mixed", 6, "#00010203 #123456 #123456 #000000 #00000000"),
        ("one-clear", 1, "#415345 #460000 #00000000"),  # starts like a swatch exchange file
    ],
)
def test_files_of_format_version_1_open_whole(stem, files, codes):
    paths = Path(__file__).with_name("version1").glob(f"{stem}.*")
    assert [" ".join(map(to_hex, read_palette(path))) for path in paths] == [codes] * files


def test_the_css_names_are_those_that_pillow_knows():
    assert parse_color("transparent") == (0, 0, 0, 0)
    assert parse_color("rebeccapurple") == (0x66, 0x33, 0x99, 255)
    assert not is_color("currentcolor") and not is_color("rgb(0,0,0)")
    for name in ImageColor.colormap:
        assert parse_color(name.upper()) == ImageColor.getcolor(name, "RGBA")


def test_built_in_palettes():
    assert read_palette("gray4") == read_palette("000,555,aaa,fff")
    assert read_palette("PICO-8")[8] == (255, 0, 77, 255)
    assert read_palette("epaper7") == read_palette("black,white,lime,blue,red,yellow,ff8000")
    with pytest.raises(OptionError, match=r"'gamboy' is not a colour, a file or one of .*gameboy"):
        read_palette("gamboy")


@pytest.mark.parametrize("name", BUILTIN_PALETTES)
def test_a_built_in_palette_is_whole_and_documented(name):
    sent = BUILTIN_PALETTES[name]
    seen, codes = getattr(sent, "seen", None), getattr(sent, "codes", None)
    assert read_palette(name) == sent
    assert len(set(sent)) == len(set(seen or sent)) == len(codes or sent)
    assert bool(seen) == name.startswith("epaper")
    assert not is_color(name.replace("-", ""))
    assert f"`{name}`" in (ROOT / "docs/palettes.md").read_text("utf-8")


def test_a_file_wins_over_a_built_in_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gameboy").write_text(TEXTS["hex"])
    assert read_palette("gameboy") == COLORS


@pytest.mark.parametrize("first", [(0, 0, 0), (34, 32, 52)])
@pytest.mark.parametrize("count", [2, 256])
def test_entry_0_of_an_act_file_from_aseprite_is_opaque(first, count, tmp_path):
    data = bytes([*first, 255, 255, 255]).ljust(768, b"\0") + count.to_bytes(2) + bytes(2)
    assert read(tmp_path, "act", data)[:2] == ((*first, 255), (255, 255, 255, 255))


@pytest.mark.parametrize("count", [3, 256])
@pytest.mark.parametrize("clear", [0, 2])
def test_our_act_file_names_its_transparent_entry_to_us_and_to_others(count, clear, tmp_path):
    colors = tuple((0, 0, 0, 0) if n == clear else (n, 9, 9, 255) for n in range(count))
    data = encode_palette(colors, ".act")
    assert data[768:] == count.to_bytes(2) + clear.to_bytes(2)
    assert read(tmp_path, "act", data) == colors


# As version 1 writes them.
VERSION_1 = {
    "json": b'{\n  "palette": [\n    {\n      "hex": "#ff00ab"\n    },\n'
    b'    {\n      "hex": "#00000000"\n    }\n  ]\n}\n',
    "act": b"\xff\0\xab".ljust(768, b"\0") + b"\0\2\0\1",
    "hex": b"ff00ab\n00000000\n",
    "gpl": b"GIMP Palette\nChannels: RGBA\n#\n"
    b"255   0 171 255\t#ff00ab\n  0   0   0   0\t#00000000\n",
    "pal": b"JASC-PAL\r\n0100\r\n2\r\n255 0 171 255\r\n0 0 0 0\r\n",
    "css": b":root {\n  --color-0: #ff00ab;\n  --color-1: #00000000;\n}\n",
}


@pytest.mark.parametrize("suffix", VERSION_1)
def test_palette_files_of_version_1_open_whole(suffix, tmp_path):
    assert read(tmp_path, suffix, VERSION_1[suffix]) == ((255, 0, 171, 255), (0, 0, 0, 0))


@pytest.mark.parametrize("k", [16, 256])
def test_a_fitted_act_file_of_version_1_keeps_its_transparent_entry(k, tmp_path):
    palette = kquant.quantize(soft_disc(photo_like(90, 90)), k, format="gif").palette
    data = palette[:, :3].tobytes().ljust(768, b"\0") + k.to_bytes(2) + bytes(2)
    assert read(tmp_path, "act", data) == tuple(map(tuple, palette.tolist()))
