"""Reads any Pillow image: one that a caller passes, or one opened from a file."""

import io
from collections.abc import Iterator
from typing import BinaryIO, Self

import numpy as np
from PIL import Image

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats import exif, pixels
from kquant.formats.color import encodings
from kquant.formats.color.encodings import ColorEncoding
from kquant.formats.color.profiles import open_profile
from kquant.formats.pixels import Samples
from kquant.formats.reader import TRUNCATED, Reader
from kquant.runtime.bands import small_bands

_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")


class PillowReader(Reader):
    is_inverted = False  # grey of more than 8 bits, with white at 0

    def __init__(self, image: Image.Image, max_pixels: int | None) -> None:
        self.image = image
        self.width, self.height = image.size
        self.mode = image.mode
        self.check_pixels(max_pixels)
        # The second image in a phone's JPEG is a preview or a depth map, not a frame.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        self._first_frame = 1 if image.info.get("default_image") and count > 1 else 0
        self.has_default_image = bool(self._first_frame)
        if image.format in _ANIMATED_FORMATS:
            self.length = count - self._first_frame
        elif (pages := self._count_pages(count)) > 1:
            raise KquantError(f"this {image.format} holds {pages} pages; split it into files first")
        self.check_pixels(max_pixels)
        # Pillow gives 16-bit PGM as 32-bit integers. Elsewhere they could span any range.
        if self.mode == "F" or (self.mode == "I" and image.format != "PPM"):
            kind = "floating-point" if self.mode == "F" else "signed or 32-bit"
            raise KquantError(f"{kind} samples have no set white level; convert to 8 or 16 bits")
        self._read_metadata()

    def samples(self) -> Iterator[Samples]:
        if self.length == 1 and not self._first_frame:
            yield self.decoded()
            return
        position = self.image.tell()
        try:
            for number in range(self._first_frame, self._first_frame + self.length):
                self.image.seek(number)
                rgba = self._as_rgba()
                self.durations += (float(self.image.info.get("duration", 0)),)
                yield rgba
        finally:
            self.image.seek(position)

    def decoded(self) -> Samples:
        """Decodes a still image."""
        if self.mode.startswith("I"):
            return self._read_deep_grey()
        if self.mode == "P":
            self.indices = np.asarray(self.image)
        return self._as_rgba()

    def color_encoding(self, has_profile: bool) -> ColorEncoding | None:
        info = self.image.info
        if has_profile or "srgb" in info:
            return None
        if coded := info.get("nclx_profile"):
            return encodings.from_nclx(coded["color_primaries"], coded["transfer_characteristics"])
        return encodings.from_gamma(info.get("gamma"), info.get("chromaticity"))

    def color_table(self) -> Bytes | None:
        entries = self.image.getpalette() if self.mode == "P" else None
        if not entries:
            return None
        ramp = self._blank(len(entries) // 3, 1)
        ramp.frombytes(bytes(range(ramp.width)))
        return np.array(ramp.convert("RGBA"), np.uint8).reshape(-1, 4)

    def _count_pages(self, images: int) -> int:
        return images

    def _tags(self) -> exif.Tags:
        return exif.parse_exif(self.image.info.get("exif") or b"")

    def _read_metadata(self) -> None:
        info, tags = self.image.info, self._tags()
        # Browsers ignore a WebP's orientation and a GIF's profile.
        self.orientation = 1 if self.image.format == "WEBP" else exif.orientation_in(tags)
        self.icc_profile = None if self.image.format == "GIF" else info.get("icc_profile")
        # Where a JPEG or TIFF gives no resolution, Pillow makes one up.
        is_made_up = self.image.format in ("JPEG", "MPO", "TIFF") and not info.get("jfif_unit")
        self.dpi = exif.dpi_in(tags) if is_made_up or "dpi" not in info else info["dpi"]
        self.plays = info.get("loop", 0)
        if self.image.format == "GIF" and info.get("loop") != 0:
            self.plays += 1  # GIF counts the repeats after the first showing

    def _read_deep_grey(self) -> Samples:
        levels = np.asarray(self.image).clip(0, self.white).astype(np.uint16, copy=False)
        planes = [self.white - levels if self.is_inverted else levels]
        if "transparency" in self.image.info:
            planes.append((levels != self.image.info["transparency"]) * np.uint16(self.white))
        return np.dstack(planes)

    def _blank(self, width: int, height: int) -> Image.Image:
        """Returns an empty image with this image's mode, palette and colour key."""
        blank = Image.new(self.image.mode, (width, height), None)
        if blank.mode in ("P", "PA") and (palette := self.image.palette):
            blank.putpalette(self.image.getpalette(palette.mode) or [], palette.mode)
        blank.info = self.image.info
        return blank

    def _as_rgba(self) -> Bytes:
        """Converts the current frame to RGBA in bands, so that no second full copy is made."""
        self.image.load()
        rgba = np.empty((self.image.height, self.image.width, 4), np.uint8)
        for rows in small_bands(*rgba.shape[:2]):
            # Not `crop`, to which Pillow's own pixel limit applies.
            band = self._blank(self.image.width, rows.stop - rows.start)
            band.paste(self.image, (0, -rows.start))
            self._copy_band(band, rgba[rows])
        return rgba

    def _copy_band(self, band: Image.Image, rgba: Bytes) -> None:
        if band.mode == "RGB" and "transparency" not in band.info:
            rgba[:] = np.frombuffer(band.tobytes("raw", "RGBX"), np.uint8).reshape(rgba.shape)
            pixels.make_opaque(rgba)
        elif band.mode.startswith("I"):
            self.dropped_bits = True
            grey = pixels.levels_to_bytes(self.white).take(np.asarray(band), mode="clip")
            pixels.expand(grey[..., None], rgba)
        elif band.mode == "CMYK" and (
            profile := open_profile(self.icc_profile, is_grey=False, is_cmyk=True)
        ):
            rgba[:] = profile.apply(band)
            pixels.make_opaque(rgba)
        else:
            # Pillow has no direct way from these two to RGBA.
            step = {"La": "LA", "LAB": "RGB"}.get(band.mode)
            rgba[:] = np.asarray((band.convert(step) if step else band).convert("RGBA"))
            if band.mode == "LAB":
                pixels.make_opaque(rgba)


class StrictStream(io.BytesIO):
    """A file's bytes, in which reading past the end is an error.

    So missing pixels stay an error, even where the program has set LOAD_TRUNCATED_IMAGES.
    """

    @classmethod
    def of(cls, stream: BinaryIO) -> Self:
        stream.seek(0)
        return cls(stream.read())

    def read(self, size: int | None = -1, /) -> bytes:
        if not (data := super().read(size)) and size and size > 0:
            raise OSError(TRUNCATED)
        return data
