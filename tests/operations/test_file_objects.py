"""Every function that takes a path takes a binary file object too."""

import io
import subprocess
import tempfile
from pathlib import Path

import pytest
from batch.folders import make_images
from PIL import Image
from support import tool

import kquant


@pytest.fixture(autouse=True)
def images(scratch):
    make_images("a.png", "b.png")


def in_memory(name):
    return io.BytesIO(Path(name).read_bytes())


@pytest.mark.parametrize(
    "call",
    [
        lambda file: kquant.quantize(file("a.png"), 4, metadata="keep").data,
        lambda file: kquant.shrink(file("a.png")),
        lambda file: kquant.animate(file("a.png")).data,
        lambda file: kquant.animate([file("a.png"), file("b.png")]).data,
        lambda file: kquant.elbow(file("a.png"), "2,4").data,
        lambda file: kquant.pca_color(file("a.png")).data,
        lambda file: kquant.pca_stack([file("a.png"), file("b.png")], 1).report()["psnr"],
        lambda file: kquant.stats(file("a.png"), against=file("b.png")).report(),
        lambda file: kquant.shared_palette([file("a.png"), file("b.png")], 4),
    ],
)
def test_a_source(call):
    assert call(in_memory) == call(str)


def test_a_palette_and_a_video():
    Path("p.hex").write_text("000000\nff8000\n")
    result = kquant.quantize("a.png", palette=in_memory("p.hex"))
    assert result.palette.tolist() == [[0, 0, 0], [255, 128, 0]]
    pattern = "testsrc=s=48x32:d=0.2"
    subprocess.run(
        [tool("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", pattern, "v.mkv"], check=True
    )
    assert kquant.animate(in_memory("v.mkv")).data == kquant.animate("v.mkv").data


def test_a_batch_takes_a_file_on_disk():
    with open("a.png", "rb") as file:
        assert [each.output for each in kquant.run_batch(file, k=4)] == ["a-k4.png"]
    with pytest.raises(kquant.OptionError, match="files on disk"):
        kquant.run_batch(in_memory("a.png"))


def test_save_preview_and_plot_write_to_one():
    result = kquant.quantize("a.png", 4)
    files = [io.BytesIO() for _ in range(4)]
    result.save(files[0]), result.save(files[1], "gif"), result.preview(files[2])
    result.plot(files[3])
    assert [Image.open(file).format for file in files] == ["PNG", "GIF", "PNG", "PNG"]
    assert files[0].getvalue() == result.data
    with open("c.webp", "wb") as file, tempfile.NamedTemporaryFile(suffix=".tmp") as unnamed:
        result.save(file), result.save(unnamed)
        assert unnamed.tell() == len(result.data)
    assert Image.open("c.webp").format == "WEBP"


def test_a_text_file_is_refused():
    with open("a.png") as file, pytest.raises(kquant.KquantError, match="binary mode"):
        kquant.quantize(file)
