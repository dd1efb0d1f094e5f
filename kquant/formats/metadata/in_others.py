"""Reads the metadata of the formats that kquant does not write it to."""

import io
import re
import struct
from contextlib import suppress

from kquant.formats.jpeg import segments as jpeg
from kquant.formats.metadata.fields import EXIF_PREFIX, Fields, comment
from kquant.formats.metadata.revision import ENCODING_TAGS

_TIFF_XMP, _PHOTOSHOP_RESOURCES, _PHOTOSHOP_LAYERS = 700, 34377, 37724


def read_jpeg(data: bytes) -> Fields:
    exif, xmp, texts = b"", b"", []
    for segment in jpeg.segments(io.BytesIO(data)):
        exif = exif or segment.exif
        if segment.marker == jpeg.EXIF and segment.body.startswith(jpeg.XMP_PREFIX):
            xmp = xmp or segment.body.removeprefix(jpeg.XMP_PREFIX)
        elif segment.marker == jpeg.COMMENT:
            texts.append(comment(segment.body))
    return Fields(exif, xmp, tuple(texts))


def read_pnm(data: bytes) -> Fields:
    from kquant.formats.pillow import pnm  # loads Pillow

    lines = re.findall(pnm.COMMENT, pnm.match_header(data)[0])
    return Fields(texts=tuple(comment(line[1:].strip()) for line in lines))


def read_heif(data: bytes, format: str) -> Fields:
    from kquant.formats.heif.avif import AvifReader  # loads Pillow
    from kquant.formats.heif.heic import HeicReader

    info = (AvifReader if format == "avif" else HeicReader)(io.BytesIO(data), None).image.info
    return Fields((info.get("exif") or b"").removeprefix(EXIF_PREFIX), info.get("xmp") or b"")


def read_tiff(data: bytes) -> Fields:
    """Makes EXIF of the tags that do not describe the samples."""
    from kquant.formats.pillow.settings import quiet_tags  # loads Pillow
    from kquant.formats.pillow.tiff import TiffReader

    image, exif = TiffReader(io.BytesIO(data), None).image, b""
    # Pillow reads tags of the wrong type, but fails in these ways to write them.
    with quiet_tags, suppress(struct.error, TypeError, ValueError, AttributeError, OSError):
        tags = image.getexif()
        for tag in {*ENCODING_TAGS, _TIFF_XMP, _PHOTOSHOP_RESOURCES, _PHOTOSHOP_LAYERS} & {*tags}:
            del tags[tag]
        tags.bigtiff = False
        exif = tags.tobytes().removeprefix(EXIF_PREFIX) if tags else b""
    xmp = image.info.get("xmp")
    return Fields(exif, xmp if isinstance(xmp, bytes) else b"")
