import csv
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_images, snapshot
from PIL import Image
from support import photo_like, soft_disc

import kquant
from kquant.formats.color.notation import to_hex
from kquant.formats.palettes.files import read_palette
from kquant.text import short_size

LINES = [
    "quantize a.png",
    "quantize a.png -k 32",
    "elbow a.png",
    "pca-color a.png",
    "pca-color a.png -n 2",
    "stats a.png --against a.png -o b.png",
    "pca-stack a.png -n 1 --out-dir out",
]
IMAGES = {
    "photo": Image.fromarray(photo_like(48, 64)),
    "disc": Image.fromarray(soft_disc(photo_like(48, 64))),
    "dot": Image.new("L", (1, 1), 9),
    "clear": Image.new("RGBA", (5, 5)),
}
ODD_NAMES = ["x [copy].png", "x[/y].png", "=1+1.png", "a\x1b[2Jb\nc.png", "図 1.png", "\udcff.png"]


def test_json_keeps_theory_and_disk_apart(cli):
    make_images("a.png", size=(240, 240))
    (report,) = cli("quantize a.png -k 16 --json").objects
    before, after = os.path.getsize("a.png"), os.path.getsize("a-k16.png")
    assert report["bits"] == {
        "original": 1382400,
        "compressed": 230784,
        "per_pixel": 4,
        "ratio": 5.99,
    }
    assert report["bytes"] == {"input": before, "output": after, "ratio": round(before / after, 2)}
    assert list(report.values())[:4] == ["a.png", "a-k16.png", "written", None]


def test_text_gives_the_figures_of_the_json(cli):
    make_images("a.png", size=(240, 240))
    (report,) = cli("quantize a.png -k 16 --json").objects
    text = " ".join(cli("quantize a.png -k 16").out.split())
    sizes = report["bytes"]
    assert "bits in theory 1,382,400 230,784 5.99x" in text
    assert f"bytes on disk {sizes['input']:,} {sizes['output']:,} {sizes['ratio']:.2f}x" in text
    assert f"PSNR {report['psnr']:.1f} dB" in text
    assert all(f"{entry['hex']} {entry['share']:.1%}" in text for entry in report["palette"])
    assert "larger" not in text
    saved = 1 - sizes["output"] / sizes["input"]
    assert cli("quantize a.png -k 16").out.split("\n")[1].endswith(f"on disk, {saved:.1%} smaller")


def test_growth_is_said_in_plain_words(cli):
    Image.fromarray(photo_like(96, 128)).save("a.jpg", quality=10)
    assert "The output is larger than the source" in cli("quantize a.jpg").out
    assert "--max-size" in cli("quantize a.jpg").out
    assert re.findall(r"--[a-z-]+", cli("pca-color a.jpg -n 3").out) == ["--skip-if-larger"]
    assert "1 output is larger than its source" in cli("quantize .").out


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.parametrize("line", LINES)
def test_every_report_is_compact_and_finite(cli, monkeypatch, line, image):
    IMAGES[image].save("a.png")
    monkeypatch.setenv("FORCE_COLOR", "1")
    run = cli(line)
    assert (run.code, run.err) == (0, "")
    lines = re.sub(r"\x1b\[[\d;]*m", "", run.out).splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= (24 if line.startswith("quantize") else 50)
    assert not re.search(r"\b(nan|inf|None)\b", run.out)
    (report,) = cli(f"{line} --json").objects
    (row,) = csv.DictReader(io.StringIO(cli(f"{line} --csv").out))
    assert report["status"] == row["status"] == "unchanged"
    assert int(row["bytes_output"]) == report["bytes"]["output"]


def test_swatches_follow_the_terminal(cli, monkeypatch):
    Image.new("RGB", (2, 2), "#ff0000").save("a.png")
    assert "\x1b" not in cli("stats a.png").out
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[48;5;196m" in cli("stats a.png").out
    monkeypatch.setenv("COLORTERM", "truecolor")
    assert "\x1b[48;2;255;0;0m" in cli("stats a.png").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("stats a.png").out


def test_the_elbow_chart_marks_the_k_that_is_written(cli):
    make_images("a.png")
    (report,) = cli("elbow a.png --json").objects
    (marked,) = re.findall(r"^ *(\d+) .*< (knee|used)$", cli("elbow a.png").out, re.MULTILINE)
    assert marked == (str(report["knee"]), "knee" if report["knee_is_clear"] else "used")


def test_the_quality_line_gives_the_score(cli):
    make_images("a.png", size=(96, 128))
    (report,) = cli("quantize a.png --quality 50 --json").objects
    text = cli("quantize a.png --quality 50").out
    assert f"Quality {report['quality_estimate']:.1f} on the SSIMULACRA2 scale\n" in text


def test_lossless_is_not_said_where_reading_lost_something(cli):
    Image.fromarray(np.arange(64, dtype=np.uint16).reshape(8, 8) * 1001).save("deep.png")
    Image.new("RGB", (8, 8), "red").save("plain.png")
    assert "lossless" in cli("quantize plain.png").out
    assert "exact" in cli("quantize plain.png deep.png").out.split("\n")[1]
    texts = [cli(f"{name} deep.png").out for name in ("quantize", "elbow", "stats", "pca-color")]
    texts.append(cli("quantize deep.png gone.png --report r.html").out)
    texts.append(Path("r.html").read_text().partition("<tbody")[2].partition("</tbody>")[0])
    for text in texts:
        assert "in reading: bit depth" in text
        assert not re.search("lossless|exact", text)
    (row,) = csv.DictReader(io.StringIO(cli("quantize deep.png --csv").out))
    assert row["losses"] == "bit depth"


@pytest.mark.parametrize(
    "line", ["quantize", "quantize -k 2 --quality 99 --out-dir out", "stats --against a.png"]
)
def test_batch_rows_fit_80_columns(cli, line):
    names = ["a.png", f"{'folder/' * 12}end.png", f"{'図' * 50}.png"]
    make_images(*names)
    out = cli(line, *names).out
    assert max(len(row) + row.count("図") for row in out.splitlines()) <= 80
    assert "folder/end.png" in out


def test_the_summary_counts_the_holes_in_a_mirror(cli):
    make_images("in/a.png", "in/b.png")
    line = "quantize in -k 2 --quality 99"
    assert "hole" not in cli(line).out
    assert "2 holes under --out-dir; --copy-skipped" in cli(f"{line} --out-dir out").out
    filled = cli(f"{line} --out-dir out --copy-skipped").out
    assert "2 skipped sources copied" in filled
    assert "hole" not in filled


def test_a_batch_has_a_line_a_file_then_totals(cli):
    make_images("a.png", "c.png", size=(96, 128))
    Path("b.png").write_text("no image")
    run = cli("quantize a.png b.png c.png -k 4")
    _, *lines = run.out.splitlines()
    before = os.path.getsize("a.png") + os.path.getsize("c.png")
    after = os.path.getsize("a-k4.png") + os.path.getsize("c-k4.png")
    assert [line.split()[0] for line in lines[:3]] == ["written", "failed", "written"]
    assert lines[0].endswith("a.png -> a-k4.png")
    assert re.fullmatch(r"3 files in [\d.]+ s: 2 written, 1 failed", lines[4])
    assert lines[5] == f"{before:,} -> {after:,} bytes, ratio {before / after:.2f}x"
    assert run.code == 1
    assert re.fullmatch(r"kquant: b\.png: .+\n", run.err)
    assert cli("quantize a.png b.png c.png -k 4 -q") == (1, b"", run.err)
    objects = cli("quantize a.png b.png c.png -k 4 --json").objects
    assert [report["status"] for report in objects] == ["unchanged", "failed", "unchanged"]
    assert "3 files" in cli("stats a.png b.png c.png").out


def test_a_missing_file_is_one_line(cli):
    run = cli("quantize gone.png")
    assert (run.code, run.out) == (1, "")
    assert re.fullmatch(r"kquant: gone\.png: .+\n", run.err)


def test_odd_names_stay_text(cli):
    make_images(*ODD_NAMES)
    run = cli("quantize", *ODD_NAMES, "gone\x1b\n.png")
    assert all(line.isprintable() for line in (run.out + run.err).split("\n"))
    assert all(name in run.out for name in ("x [copy].png", "x[/y].png", r"a\x1b[2Jb\nc.png"))
    assert run.err.count("\n") == 1
    assert r"a\x1b[2Jb\nc.png" in cli("quantize", ODD_NAMES[3]).out
    assert [report["input"] for report in cli("quantize --json", *ODD_NAMES).objects] == ODD_NAMES
    rows = list(csv.DictReader(io.StringIO(cli("quantize --csv", *ODD_NAMES).out)))
    assert len(rows) == len(ODD_NAMES)
    assert (rows[2]["input"], rows[2]["output"]) == ("'=1+1.png", "'=1+1-k256.png")


@pytest.mark.parametrize(
    ("size", "text"), [(999, "999 B"), (1000, "1 KB"), (999_600, "1 MB"), (12_345, "12.3 KB")]
)
def test_short_sizes(size, text):
    assert short_size(size) == text


SIDE_FILES = "--preview s/p.png --plot s/plot.svg --palette-out s/p.gpl --report s/r.html"


def test_side_files_are_written_also_on_a_dry_run_and_survive_a_rerun(cli):
    make_images("a.png")
    assert cli(f"quantize a.png -k 4 --dry-run {SIDE_FILES}").code == 0
    assert set(snapshot()) == {"a.png", "s/p.png", "s/plot.svg", "s/r.html"}
    (report,) = cli(f"quantize a.png -k 4 --json {SIDE_FILES}").objects
    assert set(snapshot("s")) == {"p.png", "plot.svg", "p.gpl", "r.html"}
    saved = [to_hex(color) for color in read_palette("s/p.gpl")]
    assert saved == [entry["hex"] for entry in report["palette"]]
    assert cli(f"quantize a.png -k 4 {SIDE_FILES}").code == 0
    assert 'class="unchanged"' in Path("s/r.html").read_text()


@pytest.mark.parametrize(
    "option", ["--preview x.png", "--plot x.png", "--palette-out x.hex", "--report x.html"]
)
def test_a_side_file_replaces_another_file_only_with_force(cli, option):
    make_images("a.png")
    path = Path(option.split()[1])
    path.write_bytes(b"precious")
    run = cli(f"quantize a.png -k 4 {option}")
    assert (run.code, path.read_bytes()) == (1, b"precious")
    assert "--force" in run.err
    assert cli(f"quantize a.png -k 4 {option} --force").code == 0
    assert path.read_bytes() != b"precious"


def test_side_files_of_a_batch_and_of_a_stack(cli):
    make_images("in/a.png", "in/b.png", "in/c.png")
    line = "quantize in --out-dir out -k 6 --shared-palette --palette-out p.hex --report r.html"
    assert cli(line).code == 0
    assert len(read_palette("p.hex")) == 6
    assert Path("r.html").read_text().count('alt="after"') >= 3
    assert cli("pca-stack in --out-dir stack -n 2 --preview p.png --plot plot.png").code == 0
    assert Image.open("p.png").format == Image.open("plot.png").format == "PNG"


def test_palette_out_fails_where_there_is_no_palette(cli):
    make_images("a.png", size=(96, 128))
    run = cli("pca-color a.png -n 2 --palette-out p.hex")
    assert (run.code, os.path.exists("p.hex")) == (1, False)
    assert "no palette" in run.err


def test_the_report_names_resize_auto_and_then_says_what_it_chose(cli):
    noise = np.random.default_rng(0).integers(0, 256, (12, 60, 80, 3), dtype=np.uint8)
    kquant.animate(noise, fps=25).save("a.gif")
    assert "With --resize auto" in cli("animate a.gif --max-size 14KB -o b.gif").out
    command = "animate a.gif --max-size 6KB --resize auto -f -o b.gif"
    (report,) = cli(f"{command} --json").objects
    size = f"{report['width']}x{report['height']}"
    assert f"chose {size} at {report['chosen_fps']:.3g} frames a second" in cli(command).out


def test_stats_gives_the_dominant_colours_of_all_files(cli):
    for name, width, color in (("a", 50, "#ff0000"), ("b", 25, "#0000ff"), ("c", 25, "#ff0000")):
        Image.new("RGB", (width, 10), color).save(f"{name}.png")
    Image.new("RGBA", (90, 90)).save("clear.png")
    colors = cli("stats .").out.split("Dominant colours of all files")[1]
    assert colors.split() == ["#ff0000", "75.0%", "#0000ff", "25.0%"]


def test_pca_stack_writes_one_image_beside_it_or_where_it_is_told(cli):
    make_images("a.png", "b.png")
    assert cli("pca-stack a.png -n 3").out.startswith("a.png -> a-rank3.png (written)")
    assert cli("pca-stack a.png -n 3 -o c.png --json").objects[0]["output"] == "c.png"
    with open("a-rank3.png", "rb") as file:
        assert cli("pca-stack a.png -n 3 -o -").stdout == file.read()
    assert cli("pca-stack a.png b.png -o d.png").code == 2
