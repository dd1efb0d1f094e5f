"""`quantize` and `animate` are one pipeline, and its search takes any encoder."""

import io
import pickle
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pytest
from formats.makers import moving_square, saved
from PIL import Image, ImageSequence
from support import SAMPLES, photo_like, read, soft_disc

import kquant
from kquant.engine.analysis import Analysis
from kquant.engine.params import params_for
from kquant.engine.rate_control import Scale, Setting
from kquant.formats.clip import Clip
from kquant.formats.decode import load
from kquant.operations.pipeline.encoding import Encoding, frame_by_frame
from kquant.operations.pipeline.search import meet_target
from kquant.options import Options
from kquant.options.commands import QUANTIZE
from kquant.options.image import make_options

PAN = [photo_like(60, 100)[:, 4 * number :][:, :80] for number in range(4)]


def animation(frames, format, **settings):
    first, *others = map(Image.fromarray, frames)
    return saved(first, format, save_all=True, append_images=others, **{"duration": 70} | settings)


SOURCES = {
    "colourful GIF that plays once": animation(PAN, "GIF"),
    "drawing with delays of 0": animation(moving_square(), "GIF", duration=0, loop=2),
    "fast APNG with a resolution": animation(PAN, "PNG", duration=12, dpi=(144, 144)),
    "sticker": animation([soft_disc(frame) for frame in PAN], "WEBP", lossless=True),
    "still": saved(PAN[0], "PNG"),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 64},
        {"k": "auto"},
        {"k": 8, "pin": "#123456", "dither": "ordered"},
        {"k": 16, "color_depth": 444},
        {"palette": "pico8", "background": "white"},
        {"resize": "50x50", "fit": "pad"},
        {"quality": "0-50"},
        {"max_size": "4KB"},
        {"max_size": "2KB", "resize": "auto"},
        {"format": "png"},
        {"format": "webp", "k": 32},
    ],
    ids=str,
)
def test_quantize_and_animate_give_the_same_bytes(source, options):
    options = {"format": "gif"} | options
    one, other = (make(SOURCES[source], **options) for make in (kquant.quantize, kquant.animate))
    assert one.data == other.data
    assert one.report().items() <= other.report().items()


@pytest.mark.parametrize(
    "options",
    [{"k": 16}, {"k": 16, "color_key": "magenta"}, {"palette": "epaper6", "background": "white"}],
    ids=str,
)
@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_an_animations_indices_and_frames_are_those_of_its_file(format, options):
    result = kquant.quantize(SOURCES["sticker"], format=format, **options)
    shown, colors = read(result.data), result.palette
    assert np.array_equal(colors[result.indices], shown[..., : colors.shape[1]])
    assert np.array_equal(result.to_pil(-1).convert("RGBA"), shown[-1])
    shares = [entry["share"] for entry in result.report()["palette"]]
    counts = np.bincount(result.indices.ravel(), minlength=len(colors))
    assert shares == pytest.approx(counts / counts.sum(), abs=1e-8)


def test_an_animation_of_all_256_entries_keeps_them():
    indices = np.arange(256, dtype=np.uint8).reshape(16, 16)
    frames = [np.dstack([each, 255 - each, each // 2]) for each in (indices, indices.T)]
    gif = kquant.quantize(animation(frames, "PNG"), format="gif")
    again = kquant.quantize(gif.data, format="png")
    assert (again.psnr, again.palette.tolist()) == (None, gif.palette.tolist())


def test_a_lone_animation_plays_as_often_as_it_did_unless_told():
    source = SOURCES["drawing with delays of 0"]
    assert [kquant.animate(source, loop=n).report()["plays"] for n in (None, 0, 5)] == [3, 0, 5]
    assert kquant.animate([source, source]).report()["plays"] == 0


def test_delays_of_0_stay_in_a_gif_and_count_as_browsers_show_them():
    def delays(result):
        image = Image.open(io.BytesIO(result.data))
        return {frame.info["duration"] for frame in ImageSequence.Iterator(image)}

    source = SOURCES["drawing with delays of 0"]
    same, other = kquant.quantize(source, 2), kquant.quantize(source, format="png")
    assert (delays(same), delays(other)) == ({0}, {100})
    assert same.durations == other.durations == (100,) * 4


@pytest.mark.parametrize("source", ["still", "sticker"])
def test_a_result_can_be_sent_to_another_process(source):
    result = kquant.quantize(SOURCES[source], 8, resize="50%", background="white")
    assert pickle.loads(pickle.dumps(result)).data == result.data


@dataclass(frozen=True)
class JpegEncoder:
    source: Clip
    options: Options

    @cached_property
    def analysis(self):
        return Analysis(lambda: iter([self.source.first.pixels]), 1, params_for(self.options, 1))

    def lossless(self):
        return None

    def scale(self, score):
        return Scale(lambda position: Setting(round(101 - 2**-position)), -6.6, 0, start=-4)

    def encode(self, setting):
        data = saved(self.source.first.pixels[..., :3], "JPEG", quality=setting.level)
        return Encoding(
            self.source, self.options, frame_by_frame(lambda _: read(data)[0]), data=data
        )

    def on_part(self, part):
        return replace(self, source=part)


def test_a_format_without_a_palette_fits_the_search():
    clip = load(SAMPLES / "china.jpg")
    fitting = meet_target(JpegEncoder(clip, make_options(QUANTIZE, max_size="40KB")))
    assert 38_000 <= len(fitting.encoding.data) <= 40_000
    good = meet_target(JpegEncoder(clip, make_options(QUANTIZE, quality=60)))
    assert 60 <= good.score <= 63
    assert Image.open(io.BytesIO(good.encoding.data)).format == "JPEG"
