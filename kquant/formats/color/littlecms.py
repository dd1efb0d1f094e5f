"""Converts pixels from an ICC profile to sRGB, with LittleCMS."""

import io
from functools import cached_property

import numpy as np
from PIL import Image, ImageCms

from kquant.engine.images import Bytes, IndexedImage, to_rgba
from kquant.formats.color.icc import MatrixProfile, read_matrix_profile
from kquant.formats.pixels import expand
from kquant.runtime.bands import small_bands


class Profile:
    """An RGB, grey or CMYK profile with its transforms to sRGB. `open_profile` makes one."""

    def __init__(self, data: bytes, mode: str) -> None:
        self.data = data
        self.mode = mode
        self._profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
        description = self._profile.profile.profile_description or ""
        self.name = " ".join(description.replace("\0", " ").split()) or "unnamed profile"
        # Quick to build and slow to run. Building it also proves that the profile works.
        self._exact = self._build_transform(ImageCms.Flags.NOOPTIMIZE)

    @cached_property
    def is_srgb(self) -> bool:
        """Whether converting would change no colour by more than rounding does."""
        if self.mode == "L":
            return bool(np.abs(self._grey_table[:, 0] - np.arange(256)).max() <= 1)
        levels = np.array([0, 16, 48, 96, 160, 224, 255], np.uint8)
        cube = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
        greys = np.arange(256, dtype=np.uint8)[:, None].repeat(3, axis=1)
        probe = np.empty((1, len(cube) + len(greys), 4), np.uint8)
        expand(np.vstack([cube, greys])[None], probe)
        converted = np.asarray(self._exact.apply(Image.fromarray(probe)), np.int16)
        return bool(np.abs(converted - probe).max() <= 1)

    def convert(self, rgba: Bytes) -> None:
        """Converts RGBA pixels to sRGB in place, from an RGB or a grey profile."""
        if self.is_srgb:
            return
        for band in small_bands(*rgba.shape[:2]):
            alpha = rgba[band, :, 3].copy()
            if self.mode == "L":
                rgba[band] = to_rgba(IndexedImage(self._grey_table, rgba[band, :, 0]))
            else:
                rgba[band] = self.apply(Image.fromarray(rgba[band]))
            rgba[band, :, 3] = alpha

    @cached_property
    def matrix_profile(self) -> MatrixProfile | None:
        """The form that converts samples of any depth, or None if it uses look-up tables."""
        return read_matrix_profile(self.data)

    def apply(self, image: Image.Image) -> Bytes:
        """Converts an image in the profile's mode to (height, width, 4), with sRGB first."""
        return np.asarray(self._fast.apply(image))

    @cached_property
    def _grey_table(self) -> Bytes:
        ramp = Image.fromarray(np.arange(256, dtype=np.uint8)[None])
        # One channel for all three, or rounding could tint the greys.
        return np.asarray(self._exact.apply(ramp))[0, :, 1:2].repeat(4, axis=1)

    @cached_property
    def _fast(self) -> ImageCms.ImageCmsTransform:
        return self._build_transform(0)

    def _build_transform(self, flags: int) -> ImageCms.ImageCmsTransform:
        intents = ImageCms.Intent
        intent = intents.RELATIVE_COLORIMETRIC if self.mode == "CMYK" else intents.PERCEPTUAL
        srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        return ImageCms.ImageCmsTransform(
            self._profile, srgb, self.mode, "RGBA", intent, flags=ImageCms.Flags(flags)
        )
