"""Inputs and checks that several test modules share."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kquant.formats.decode import load

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_images"
CORPUS = ROOT.parent / "shared" / "corpus"
KQUANT = [sys.executable, "-m", "kquant"]


def corpus(folder):
    if not (CORPUS / folder).is_dir():
        pytest.skip(f"the corpus folder {folder}/ is absent")
    return CORPUS / folder


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run_kquant(*arguments, **keywords):
    return subprocess.run([*KQUANT, *map(str, arguments)], capture_output=True, **keywords)


def photo_like(height, width, seed=0):
    """Smooth colour fields with grain: RGB, with thousands of colours."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(20, 236, (4, 5, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return np.clip(smooth + random.normal(0, 3, smooth.shape), 0, 255).astype(np.uint8)


def soft_disc(rgb):
    """The image with an opaque centre, a soft edge and clear corners."""
    height, width = rgb.shape[:2]
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    alpha = np.clip((0.95 - np.hypot(x, y)) * 4, 0, 1) * 255
    return np.dstack([rgb, alpha.round().astype(np.uint8)])


def rgba_of(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA"))


def frames_of(clip):
    """Shape (frames, height, width, 4)."""
    return np.array([frame.pixels for frame in clip.frames()])


def read(source, **settings):
    return frames_of(load(source, **settings))
