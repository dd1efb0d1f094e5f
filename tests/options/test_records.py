"""A format, a command or a dither is one record, and every way in obeys it."""

from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_animation, make_images
from support import soft_disc

import kquant
from kquant.batch.planning.placement import Placement
from kquant.cli.main import run
from kquant.engine.dither.registry import DITHERS
from kquant.engine.images import IndexedImage, to_rgba
from kquant.formats.registry import FORMATS, OutputFormat
from kquant.operations.registry import OPERATIONS
from kquant.options import Options
from kquant.options.commands import COMMANDS, QUANTIZE
from kquant.options.declaration import accepted_by, declared_in


def write(frames, metadata, effort, jobs):
    return b"".join(to_rgba(frame.image).tobytes() for frame in frames)


@pytest.fixture
def toy(scratch, monkeypatch):
    def stripes(frame, palette, params):
        rows = np.indices(frame.locks.shape, np.uint8)[0] % len(palette.colors)
        return IndexedImage(palette.colors, rows)

    monkeypatch.setitem(OPERATIONS, "four", OPERATIONS["quantize"])
    monkeypatch.setitem(FORMATS, "toy", OutputFormat("toy", write, (".toy",), 200, "hard"))
    monkeypatch.setitem(DITHERS, "stripes", stripes)
    monkeypatch.setitem(COMMANDS, "four", QUANTIZE._replace(name="four", defaults={"k": 4}))


def test_a_new_format_works_through_every_way_in(toy, photo):
    kquant.quantize(soft_disc(photo)).save("a.png")
    assert run(["quantize", "a.png", "-k", "8", "-o", "cli.toy"]) == 0
    kquant.run_batch("a.png", k=8, format="toy")
    kquant.quantize("a.png", 8).save("saved.toy")
    data = kquant.quantize("a.png", 8, format="toy").data
    assert {Path(name).read_bytes() for name in ("cli.toy", "a-k8.toy", "saved.toy")} == {data}
    assert set(data[3::4]) == {0, 255}


def test_a_new_formats_limits_hold(toy):
    make_animation("moving.gif")
    make_images("wide.png", size=(2, 201))
    reasons = [one.reason for one in kquant.run_batch(["moving.gif", "wide.png"], format="toy")]
    assert "toy holds one frame" in reasons[0]
    assert "toy holds at most 200 pixels a side" in reasons[1]
    with pytest.raises(kquant.KquantError, match="TOY holds at most 256 colours"):
        kquant.pca_color(np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8), 3).save(
            "a.toy"
        )


def test_a_new_command_and_a_new_dither(toy):
    make_images("a.png")
    assert run(["four", "a.png", "--dither", "stripes"]) == 0
    (outcome,) = kquant.run_batch("a.png", "four", dither="stripes")
    assert (outcome.status, outcome.output) == ("unchanged", "a-k4.png")
    indices = kquant.quantize("a-k4.png").indices
    assert (indices == indices[:, :1]).all()


SOME_VALUES = {
    "max_size": "9KB",
    "palette": "#000,#fff",
    "pin": "#000",
    "quality": 50,
    "k": 3,
    "dither": "floyd",
    "ks": "2,4",
    "variance": 0.5,
    "background": "white",
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_python_refuses_the_options_that_the_command_line_lacks(command, photo):
    function = getattr(kquant, command.name.replace("-", "_"))
    lacking = SOME_VALUES.keys() - accepted_by(command, Options, Placement).keys()
    assert lacking
    for name in lacking:
        flag = declared_in(Options)[name].flag
        with pytest.raises(kquant.OptionError, match=f"{command.name} and {flag} "):
            function(photo, **{name: SOME_VALUES[name]})
        with pytest.raises(kquant.OptionError, match=f"{command.name} and {flag} "):
            kquant.run_batch("a.png", command.name, **{name: SOME_VALUES[name]})


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_save_gives_what_the_format_option_gives(name, photo, tmp_path):
    kquant.quantize(soft_disc(photo), max_size=3000).save(tmp_path / name)
    expected = kquant.quantize(soft_disc(photo), max_size=3000, format=name[2:]).data
    assert (tmp_path / name).read_bytes() == expected
    assert len(expected) <= 3000
