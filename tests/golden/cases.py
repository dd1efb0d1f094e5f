"""The inputs and options whose outputs are pinned. `make golden` runs this file to renew them."""

import hashlib
import io
import json
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence, features

import kquant

HASHES = Path(__file__).with_name("hashes.json")
E_PAPER = ["#000", "#fff", "#0f0", "#00f", "#f00", "#ff0", "#ff8000"]


def photo(height, width, shift=0):
    """Whole-number arithmetic only, so that no library's version changes a pixel."""
    y, x = np.indices((height, width), dtype=np.int64)
    x = x + shift
    grain = ((x * 7919 + y * 104729) ** 2 % 1009) % 7
    waves = [x * 3 + y, x * y // 40 + 2 * y + 90, (x - 60) ** 2 // 30 + (y - 40) ** 2 // 20]
    return np.dstack([20 + np.abs(wave % 420 - 210) + grain for wave in waves]).astype(np.uint8)


def soft(rgb):
    y, x = np.indices(rgb.shape[:2])
    radius = min(rgb.shape[:2]) // 2
    reach = radius**2 - (x - radius) ** 2 - (y - radius) ** 2
    return np.dstack([rgb, np.clip(reach * 700 // radius**2, 0, 255).astype(np.uint8)])


def page():
    """Strokes with soft edges and a small photo, on a flat ground."""
    image = np.full((110, 150, 3), 250, np.uint8)
    y, x = np.indices((70, 150))
    cover = np.clip(300 - 55 * np.abs((x + y // 3) % 23 - 11), 0, 255) * (y % 14 < 10)
    inks = np.array([(20, 20, 30), (200, 30, 40), (10, 90, 200)])[y // 28]
    image[:70] = (inks * cover[..., None] + 250 * (255 - cover[..., None])) // 255
    image[75:105, 10:70] = photo(30, 60)
    return image


def icon_of(colors):
    y, x = np.indices((40, 40))
    shade = (x + 40 * y) * colors // 1600
    return np.dstack([shade * 9, 250 - shade * 5, 40 + shade * 3]).astype(np.uint8)


def animation(frames):
    first, *others = map(Image.fromarray, frames)
    file = io.BytesIO()
    first.save(file, "PNG", save_all=True, append_images=others, duration=60)
    return file.getvalue()


def moving_patch():
    frames = np.stack([page()] * 4)
    for number, frame in enumerate(frames):
        frame[20:40, 10 + 25 * number : 34 + 25 * number] = photo(20, 24, 40 * number)
    return frames


def uneven_changes():
    """Frames that draw few entries and frames that draw many, which a GIF orders by."""
    frames = np.stack([photo(40, 60)] * 12)
    for number in range(1, 12):
        side = 2 + number * 7 % 11
        frames[number:, 20 : 20 + side, 4 * number : 4 * number + side] = photo(
            side, side, 47 * number
        )
    return frames


def noisy_scene():
    """A still scene under a camera's noise, in which a patch moves and then stays."""
    frames = np.stack([photo(60, 80)] * 8)
    y, x = np.indices((60, 80), dtype=np.int64)
    for number, frame in enumerate(frames):
        left = 5 + 12 * min(number, 3)
        frame[20:40, left : left + 24] = photo(20, 24, 90)
        frame += ((x * 31 + y * 17 + number * 101) ** 2 % 211 % 5).astype(np.uint8)[..., None]
    return frames


INPUTS = {
    "photo": lambda: photo(104, 120),
    "banded": lambda: photo(520, 400),
    "alpha": lambda: soft(photo(104, 120)),
    "page": page,
    "icon": lambda: soft(photo(48, 48)),
    "icon-of-28": lambda: icon_of(28),
    "icon-of-34": lambda: icon_of(34),
    "pan": lambda: animation([photo(60, 80, 3 * number) for number in range(4)]),
    "patch": lambda: animation(moving_patch()),
    "noisy": lambda: animation(noisy_scene()),
    "uneven": lambda: animation(uneven_changes()),
    "sticker": lambda: animation([np.roll(soft(photo(50, 80)), 9 * n, 1) for n in range(3)]),
}


def _cases():
    stills, animations = ("photo", "alpha", "page", "icon"), ("pan", "patch", "sticker")
    for name, k, effort in product(stills, (2, 4, 16, 64, 256), ("fast", "default", "max")):
        yield name, {"k": k, "effort": effort}
    for name, k, dither in product(stills, (16, 256), ("none", "floyd", "ordered")):
        yield name, {"k": k, "dither": dither}
    for name, k, format in product(stills, (16, 256), ("gif", "webp")):
        yield name, {"k": k, "format": format}
    for name, k, format in product(animations, (8, 64), ("png", "gif", "webp")):
        yield name, {"k": k, "format": format}
    for name, dither in product(("photo", "alpha", "patch"), ("auto", "none", "ordered")):
        yield name, {"palette": E_PAPER, "dither": dither}
    for name in ("banded", "icon-of-28", "icon-of-34"):
        yield name, {"k": 16}
    yield "banded", {"k": 256}
    yield "banded", {"k": 256, "effort": "fast"}
    for k in (16, 64):
        yield "uneven", {"k": k, "format": "gif"}
    yield "patch", {"k": 16, "format": "gif", "dither": "floyd"}
    yield "photo", {"k": 16, "space": "rgb", "dither": "none"}
    yield "photo", {"k": "auto"}
    yield "photo", {"max_size": 4000}
    yield "photo", {"quality": "0-40"}
    yield "photo", {"k": 16, "color_depth": 444}
    yield "page", {"k": 8, "pin": "#123456"}
    yield "alpha", {"k": 16, "background": "white"}


def _animate_cases():
    for name in ("pan", "patch", "sticker", "noisy", "uneven"):
        yield name, {}
        yield name, {"k": 16}
    for format in ("png", "webp"):
        yield "noisy", {"format": format}
    for options in ({"effort": "fast"}, {"dither": "floyd"}, {"fps": 10, "resize": "50%"}):
        yield "noisy", options
    for options in ({"max_size": 5000}, {"max_size": 20_000}, {"quality": "0-60"}):
        yield "noisy", options
        yield "noisy", options | {"k": 64}


def _title(name, options):
    words = (f"{key}={'e-paper' if value is E_PAPER else value}" for key, value in options.items())
    return " ".join([name, *words])


CASES = {_title(*case): (kquant.quantize, *case) for case in _cases()}
CASES |= {f"animate {_title(*case)}": (kquant.animate, *case) for case in _animate_cases()}


def packers():
    """The libraries that a file's bytes depend on, though its picture does not."""
    return f"deflate {version('deflate')}, libwebp {features.version('webp')}"


def hashes_of(title):
    """Of the picture, and of the file. An animation's picture is what Pillow decodes."""
    function, name, options = CASES[title]
    result = function(INPUTS[name](), **options)
    if function is kquant.animate:
        frames = ImageSequence.Iterator(Image.open(io.BytesIO(result.data)))
        picture = b"".join(frame.convert("RGBA").convert("RGBa").tobytes() for frame in frames)
    else:
        picture = result.palette.tobytes() + result.indices.tobytes()
    return " ".join(hashlib.sha256(content).hexdigest()[:12] for content in (picture, result.data))


if __name__ == "__main__":
    pinned = {"packers": packers(), "outputs": {title: hashes_of(title) for title in CASES}}
    HASHES.write_text(json.dumps(pinned, indent=1) + "\n")
