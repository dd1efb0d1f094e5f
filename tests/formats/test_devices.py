"""BMP, raw and C output, each read by another program."""

import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import photo_like, run_kquant, soft_disc, tool

import kquant

PRINTER = """
#include <stdio.h>
#include "copy.h"
#include "copy.h"
int main(void) {
    printf("%d", (int)sizeof @_palette[0]);
    for (int y = 0; y < $_HEIGHT; y++)
        for (int bit = 0; bit < $_WIDTH * $_BITS; bit += $_BITS) {
            int byte = @_pixels[y * $_STRIDE + bit / 8];
            int index = (byte >> (8 - $_BITS - bit % 8)) & ((1 << $_BITS) - 1);
            printf(" %lu", (unsigned long)@_palette[index]);
        }
}
"""


def unpacked(data, height, width, bits):
    rows = np.unpackbits(np.frombuffer(data, np.uint8).reshape(height, -1), axis=1)
    assert rows.shape[1] == -(-width * bits // 8) * 8
    return rows[:, : width * bits].reshape(height, width, bits) @ (1 << np.arange(bits)[::-1])


@pytest.mark.parametrize(
    ("k", "asked", "bits"), [(2, None, 1), (3, None, 2), (7, None, 4), (17, None, 8), (2, 4, 4)]
)
def test_raw_rows_are_padded(k, asked, bits):
    result = kquant.quantize(photo_like(5, 13), k, format="raw", bits=asked)
    assert (unpacked(result.data, 5, 13, bits) == result.indices).all()
    assert result.report()["packed_bits"] == bits


def test_a_panels_codes_replace_its_indices():
    inks = np.array([[[0, 0, 0], [255, 0, 0], [0, 0, 255], [0, 255, 0]]], np.uint8)
    assert kquant.quantize(inks, palette="epaper6", format="raw").data == bytes([0x03, 0x56])
    header = kquant.quantize(inks, palette="epaper6", format="c").data.decode()
    assert "0x00ff0000, 0x00000000, 0x000000ff, 0x0000ff00," in header


@pytest.mark.parametrize(
    "options", [{"k": 2}, {"k": 3}, {"k": 40}, {"k": 5, "bits": 8}, {"palette": "bw", "bits": 4}]
)
def test_imagemagick_and_pillow_read_the_bmp(options):
    result = kquant.quantize(photo_like(5, 13), format="bmp", **options)
    expected = result.palette[result.indices]
    assert (np.asarray(Image.open(io.BytesIO(result.data)).convert("RGB")) == expected).all()
    command = [tool("convert"), "bmp:-", "-depth", "8", "rgb:-"]
    read = subprocess.run(command, input=result.data, capture_output=True, check=True)
    assert read.stdout == expected.tobytes()


@pytest.mark.parametrize(
    ("name", "compiler", "depth", "size"),
    [("int", "gcc", "565", 2), ('8 "bit*é\n??', "g++", "888", 4), ("_", "gcc", "332", 1)],
)
def test_the_header_compiles_under_any_name(scratch, name, compiler, depth, size):
    result = kquant.quantize(photo_like(5, 13), 4, color_depth=depth, format="c")
    result.save(f"{name}.h")
    header = Path(f"{name}.h").read_text("ascii")
    Path("copy.h").write_text(header)
    stem = re.search(r"(\w+)_pixels", header)[1]
    Path("main.c").write_text(PRINTER.replace("@", stem).replace("$", stem.upper()))
    subprocess.run([tool(compiler), "-Wall", "-pedantic", "-Werror", "main.c"], check=True)
    printed = subprocess.run(["./a.out"], capture_output=True, check=True).stdout.split()
    red, green, blue = map(int, depth)
    levels = result.palette[result.indices].astype(int) >> (8 - np.array([red, green, blue]))
    words = levels @ [1 << green + blue, 1 << blue, 1]
    assert [*map(int, printed)] == [size, *words.ravel()]


def test_the_command_line_names_headers_after_their_files(scratch):
    Image.fromarray(soft_disc(photo_like(20, 20))).save("a.png")
    key = ["--color-key", "magenta", "--color-depth", "565", "-k", 4]
    run_kquant("quantize", "a.png", *key, "-o", "hero.h", "--palette-out", "inks.h", check=True)
    assert "#define HERO_TRANSPARENT 0" in Path("hero.h").read_text()
    assert "uint16_t inks_palette[4] = {\n    0xf81f," in Path("inks.h").read_text()


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_png_takes_the_bits_asked_for(bits):
    assert kquant.quantize(photo_like(9, 9), 2, bits=bits).data[24] == bits
    assert len(kquant.quantize(photo_like(30, 30), bits=bits).palette) == 2**bits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 3}, "1, 2, 4, 8, 16 or 24"),
        ({"bits": 2, "k": 5}, "holds 4 colours"),
        ({"bits": 2, "format": "bmp"}, "1, 4, 8 or 24"),
        ({"bits": 4, "format": "gif"}, "cannot be used together"),
        ({"bits": 1, "palette": "bw"}, "too few"),
        ({"format": "bmp"}, "--background or --color-key"),
        ({"palette": "epaper7", "format": "raw"}, "--background"),
    ],
)
def test_what_does_not_fit_is_refused(options, message):
    with pytest.raises(kquant.KquantError, match=message):
        kquant.quantize(soft_disc(photo_like(20, 20)), **options).report()


def test_a_rerun_knows_its_own_bmp(scratch):
    Image.fromarray(photo_like(30, 30)).save("a.png")
    for _ in range(2):
        kquant.run_batch(".", k=4, format="bmp")
    assert sorted(path.name for path in Path().iterdir()) == ["a-k4.bmp", "a.png"]


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
@pytest.mark.parametrize("caller", ["gcc", "g++"])
def test_another_file_links_to_a_c_source(scratch, compiler, caller):
    Image.fromarray(photo_like(5, 13)).save("a.png")
    run_kquant("quantize", "a.png", "--palette", "epaper7", "-o", "logo.c", check=True)
    Path("main.c").write_text(
        "#include <stdint.h>\n#include <stdio.h>\n"
        "extern const uint8_t logo_pixels[];\n"
        "extern const uint32_t logo_palette[], logo_height, logo_stride;\n"
        "int main(void) {\n"
        "    fwrite(logo_pixels, logo_stride, logo_height, stdout);\n"
        "    return logo_palette[6] != 0xff8000;\n}\n"
    )
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([tool(compiler), *strict, "-c", "logo.c"], check=True)
    subprocess.run([tool(caller), *strict, "main.c", "logo.o"], check=True)
    printed = subprocess.run(["./a.out"], capture_output=True, check=True).stdout
    assert printed == kquant.quantize("a.png", palette="epaper7", format="raw").data


def test_two_files_of_one_program_include_the_same_header(scratch):
    kquant.quantize(photo_like(5, 13), 4).save("logo.h")
    head = '#include "logo.h"\n' * 2 + "int first(void);\n"
    Path("first.c").write_text(head + "int first(void) { return logo_pixels[0]; }\n")
    Path("main.c").write_text(head + "int main(void) { return first() != logo_pixels[0]; }\n")
    subprocess.run([tool("gcc"), "main.c", "first.c"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize(
    ("panel", "output"),
    [("epaper6", ["--format", "raw"]), ("epaper6", ["--bits", 8]), ("epaper3-red", [])],
)
def test_a_saved_panel_palette_gives_the_same_image(scratch, panel, output):
    Image.fromarray(photo_like(20, 20)).save("a.png")
    command = ["quantize", "a.png", *output]
    run_kquant(*command, "--palette", panel, "--palette-out", "p.json", "-o", "one", check=True)
    run_kquant(*command, "--palette", "p.json", "-o", "two", check=True)
    assert Path("one").read_bytes() == Path("two").read_bytes()
