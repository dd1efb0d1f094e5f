"""Gives an output the metadata of its source."""

import io
from collections.abc import Callable
from functools import partial

from kquant.formats import signatures
from kquant.formats.decode import read_header, reading
from kquant.formats.metadata import in_gif, in_others, in_png, in_webp
from kquant.formats.metadata.fields import Fields, Revision
from kquant.formats.metadata.revision import revision
from kquant.formats.png import chunks as png
from kquant.formats.png.reader import PngReader
from kquant.formats.webp import chunks as webp

_READERS: dict[str, Callable[[bytes], Fields]] = {
    "png": in_png.read,
    "gif": in_gif.read,
    "webp": in_webp.read,
    "jpeg": in_others.read_jpeg,
    "tiff": in_others.read_tiff,
    "pnm": in_others.read_pnm,
    "avif": partial(in_others.read_heif, format="avif"),
    "heic": partial(in_others.read_heif, format="heic"),
}
_ADDERS = {"png": in_png.add, "gif": in_gif.add, "webp": in_webp.add}
_COPIERS = {"png": in_png.copy, "gif": in_gif.copy, "webp": in_webp.copy}


def with_metadata_of(source: bytes, output: bytes) -> bytes:
    """Returns the file `output`, which has no metadata, with that of the file `source` added.

    Within one format, all that does not depend on the pixels is copied as it is. Across formats,
    EXIF, XMP and text go where the output has a place for them. The output is never shown turned:
    an orientation becomes 1, unless it was ignored in the source and stays in the same place.
    An output other than PNG, GIF or WebP is returned as it is, and so is that of a video.
    """
    old, new = (signatures.format_of(each[: signatures.HEAD_BYTES]) for each in (source, output))
    if old is None or new is None or old not in _READERS or new not in _ADDERS:
        return output
    with reading(None, old):
        fields = _READERS[old](source)
        if old == new:
            is_revised = bool(fields.exif or fields.xmp)
            revise = _revision_within(new, source, output) if is_revised else Revision(bytes, bytes)
            return _COPIERS[new](source, output, revise)
    revise = revision(is_upright=True, is_recoded=True)
    revised = fields._replace(exif=revise.exif(fields.exif), xmp=revise.xmp(fields.xmp))
    return _ADDERS[new](output, revised)


def _revision_within(format: str, source: bytes, output: bytes) -> Revision:
    """Edits only what has become false through a turn, a new size or a conversion to sRGB."""
    # Of these three formats, only PNG has an orientation that browsers apply.
    is_turned = format == "png" and PngReader(io.BytesIO(source), None).orientation != 1
    before, after = (
        (read_header(each)[1:3], _has_profile(format, each)) for each in (source, output)
    )
    return revision(is_upright=is_turned, is_recoded=is_turned or before != after)


def _has_profile(format: str, data: bytes) -> bool:
    if format == "png":
        return any(chunk.kind in (b"iCCP", b"cICP") for chunk in png.chunks(io.BytesIO(data)))
    return format == "webp" and any(each.kind == b"ICCP" for each in webp.chunks(io.BytesIO(data)))
