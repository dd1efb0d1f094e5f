"""An animated GIF's indices are chosen for LZW, and the writer packs those very codes."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageSequence
from support import SAMPLES, frames_of, photo_like

import kquant


def panning(photo, number):
    return photo.crop((60 + 7 * number, 150, 380 + 7 * number, 400))


def passing(photo, number, ground=None):
    frame, disc = ground or panning(photo, 0), Image.new("L", (200, 200))
    ImageDraw.Draw(disc).ellipse((0, 0, 199, 199), 255)
    frame.paste(photo.crop((120, 120, 320, 320)), (10 + 25 * number, 5 + 9 * number), disc)
    return frame


def sticker(photo, number):
    return passing(photo, number, Image.new("RGBA", (320, 250)))


def animation(make, path):
    photo = Image.open(SAMPLES / "china.jpg")
    first, *others = (make(photo, number) for number in range(4))
    first.save(path, save_all=True, append_images=others, duration=80)
    return path


def assert_shown_rightly(result):
    shown = ImageSequence.Iterator(Image.open(io.BytesIO(result.data)))
    decoded = np.array([np.asarray(frame.convert("RGBA")) for frame in shown])
    source = frames_of(result.source)
    assert (decoded[..., 3] == source[..., 3]).all()
    assert (decoded[..., :3] == result.palette[result.indices][..., :3])[decoded[..., 3] > 0].all()
    error = np.square(
        (decoded[..., :3] - source[..., :3].astype(int)) * (source[..., 3:] > 0)
    ).mean()
    assert error == pytest.approx(255**2 / 10 ** (result.psnr / 10) if result.psnr else 0)
    is_still = (source[1:] == source[:-1]).all(axis=3)
    assert (result.indices[1:] == result.indices[:-1])[is_still].all()


@pytest.mark.parametrize("make", [panning, passing, sticker])
@pytest.mark.parametrize(("k", "most"), [(16, 0.72), (100, 0.8)])
def test_chosen_codes_save_bytes_and_decode_rightly(make, k, most, tmp_path):
    source = animation(make, tmp_path / "a.png")
    result = kquant.quantize(source, k, format="gif", jobs=2)
    assert_shown_rightly(result)
    assert kquant.quantize(source, k, format="gif", jobs=1).data == result.data

    plain = kquant.quantize(source, k, format="gif", dither="floyd")
    assert len(result.data) < most * len(plain.data)
    assert result.psnr > plain.psnr - 3.5


def test_a_size_target_chooses_codes_too(tmp_path):
    source = animation(panning, tmp_path / "a.png")
    plain = kquant.quantize(source, 32, format="gif")
    result = kquant.quantize(source, 32, format="gif", max_size=len(plain.data))
    assert 0.85 * len(plain.data) <= len(result.data) <= len(plain.data)
    assert len(result.palette) == 32


def test_a_thin_line_is_not_frayed(tmp_path):
    def window(photo, number):
        frame = Image.new("RGB", (400, 280), "#35506b")
        frame.paste(photo.resize((96, 64)), (296, 16 + number))
        ImageDraw.Draw(frame).rectangle((12, 12, 286, 266), "white", "#888888")
        return frame

    indices = kquant.quantize(animation(window, tmp_path / "a.png"), 16, format="gif").indices
    assert len(np.unique([indices[:, 20:260, 12], indices[:, 266, 20:260]])) == 1


@pytest.mark.parametrize("seed", range(40))
def test_any_size_alpha_and_k(seed, tmp_path):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 7, 60, 130], 2)
    frames = np.array(
        [np.dstack([photo_like(height, width), np.full((height, width), 255, np.uint8)])] * 4
    )
    for number, frame in enumerate(frames):
        top, left = random.integers(0, [height, width])
        frame[top:, left:, :3] = photo_like(height, width, number + 1)[top:, left:]
        if seed % 2:
            frame[: random.integers(height + 1), : random.integers(width + 1)] = 0
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / "a.png", save_all=True, append_images=others, duration=80)
    k, effort = (
        int(random.choice([2, 3, 16, 17, 255, 256])),
        random.choice(["fast", "default", "max"]),
    )
    assert_shown_rightly(kquant.quantize(tmp_path / "a.png", k, format="gif", effort=str(effort)))
