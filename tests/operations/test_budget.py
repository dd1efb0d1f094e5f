"""`--max-size` with `--resize auto` chooses the width, frame rate and quality of a clip."""

import io

import numpy as np
import pytest
from PIL import Image
from support import SAMPLES, photo_like

import kquant
from kquant.engine.rate_control import Setting
from kquant.formats.clip import Frame, clip_of
from kquant.formats.frames.opening import opening_bytes
from kquant.operations.budget.sample import sample_of
from kquant.operations.pipeline.policies import PalettesByScene


@pytest.fixture(scope="module")
def pan():
    photo = np.asarray(Image.open(SAMPLES / "china.jpg"))
    return [photo[150:270, 3 * number :][:, :200] for number in range(36)]


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
@pytest.mark.parametrize("budget", [6_000, 16_000])
def test_a_tight_budget_is_used_on_fewer_and_smaller_frames(pan, format, budget):
    result = kquant.animate(pan, durations=[40] * 36, max_size=budget, resize="auto", format=format)
    shown = Image.open(io.BytesIO(result.data))
    assert 0.85 * budget <= len(result.data) <= budget
    assert shown.width < 200
    assert result.report()["chosen_fps"] in (12.5, 8.333)
    assert shown.n_frames == round(1.44 * result.chosen_fps)
    assert sum(result.durations) == pytest.approx(1440, abs=10)


def test_a_given_frame_rate_stays(pan):
    result = kquant.animate(pan, fps=25, max_size="20KB", resize="auto")
    assert (result.chosen_fps, len(result.durations)) == (None, 36)
    assert 17_000 <= len(result.data) <= 20_000


def test_an_ample_budget_changes_neither_size_nor_rate(pan):
    result = kquant.animate(pan[:8], max_size="5MB", resize="auto")
    assert (result.source.width, result.chosen_fps, len(result.durations)) == (200, None, 8)
    assert len(result.data) > len(kquant.animate(pan[:8]).data)


def test_a_drawing_that_fits_is_exact():
    frames = np.zeros((20, 60, 90, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[20:30, 4 * number :][:, :10] = 200, 40, 40
    result = kquant.animate(frames, max_size="5KB", resize="auto")
    assert (result.quality_estimate, result.psnr, result.source.width) == (100, None, 90)


def test_noise_is_scaled_down_until_it_fits():
    noise = np.random.default_rng(0).integers(0, 256, (4, 96, 96, 3), dtype=np.uint8)
    first, *others = map(Image.fromarray, noise)
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=others, duration=80)
    result = kquant.quantize(file.getvalue(), max_size=2000, resize="auto")
    shown = Image.open(io.BytesIO(result.data))
    assert len(result.data) <= 2000
    assert shown.n_frames == 4
    assert shown.width < 96


def test_a_budget_that_nothing_fits_is_an_error(pan):
    with pytest.raises(kquant.KquantError, match="nothing fits in 40 bytes"):
        kquant.animate(pan, max_size=40, resize="auto")


def test_the_stretches_of_a_recording_are_taken_where_it_moves():
    scenes = [np.dstack([photo_like(20, 30, n), np.full((20, 30), 255, np.uint8)]) for n in (0, 1)]
    frames = [Frame(scenes[number % 2 * (number > 80)], 50) for number in range(100)]
    sample = sample_of(clip_of(lambda: iter(frames), 100))
    assert sample.stretches
    for first, second, *_ in sample.stretches:
        assert (first.pixels != second.pixels).any()


def test_colour_tables_do_not_take_the_budget_of_a_clip_of_many_scenes():
    frames = [photo_like(120, 160, seed) for seed in range(40)]
    result = kquant.animate(frames, fps=10, max_size="28KB", resize="auto")
    assert result.source.width >= 30


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_the_first_frame_of_a_file_is_told_from_the_rest(format):
    noise = np.random.default_rng(0).integers(0, 16, (3, 80, 80, 1), np.uint8).repeat(3, -1) * 17
    noise[1:, 20:] = noise[0, 20:]  # each later frame draws a quarter as much
    data = kquant.animate(noise, format=format).data
    assert opening_bytes(data) / len(data) == pytest.approx(2 / 3, abs=0.05)
    alone = kquant.animate(noise[[0, 0]], format=format).data
    assert opening_bytes(alone) > 0.97 * len(alone)


@pytest.mark.parametrize(("fps", "count"), [(None, 5), (2, 1)])
def test_a_clip_of_a_moment_keeps_its_frames_unless_the_rate_is_given(pan, fps, count):
    result = kquant.animate(pan[:5], durations=[20] * 5, fps=fps, max_size="6KB", resize="auto")
    assert Image.open(io.BytesIO(result.data)).n_frames == count
    assert len(result.data) <= 6000


@pytest.mark.parametrize("budget", range(20_000, 200_000, 36_000))
def test_the_budget_is_used_where_only_the_width_moves_the_size(pan, budget, monkeypatch):
    encode = PalettesByScene.encode

    def at_one_quality(policy, setting):
        """The estimates, which are made without a size limit, come out too low as well."""
        return encode(policy, Setting(255, 1 if policy.options.max_size else 4))

    monkeypatch.setattr(PalettesByScene, "encode", at_one_quality)
    result = kquant.animate(pan[:16], fps=20, max_size=budget, resize="auto")
    assert 0.85 * budget <= len(result.data) <= budget
