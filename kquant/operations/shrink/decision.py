"""Chooses between a lossy file, a lossless one, and the file as it is."""

from dataclasses import replace
from typing import Any

from kquant.errors import OverBudgetError, QualityNotReachedError, SourceError
from kquant.formats import signatures
from kquant.formats.clip import Header
from kquant.formats.decode import load, read_header, reading
from kquant.formats.heif.items import with_metadata_blanked
from kquant.formats.jpeg.wrapping import unwrapped
from kquant.formats.metadata.marks import mark_of, with_mark
from kquant.formats.registry import FORMATS
from kquant.formats.repack import png, webp
from kquant.formats.repack.avif import Avif
from kquant.formats.repack.codec import Codec
from kquant.formats.repack.jpeg import Jpeg
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline.result import rounded_psnr
from kquant.operations.shrink.by_codec import CodecRoute
from kquant.operations.shrink.by_palette import PaletteRoute
from kquant.operations.shrink.by_scene import SceneRoute
from kquant.operations.shrink.result import Finding, ShrinkResult
from kquant.operations.shrink.route import Lossy, ObstacleError, Route
from kquant.options import Options
from kquant.options.values import SHRINK_QUALITY

# The most that a lossy file may have of the bytes of a lossless one, and that of the source's. With
# a smaller gain, each new version of a library would have files to rewrite.
_LOSSY_SHARE, _LOSSLESS_SHARE = 0.9, 0.99
_CODECS: dict[str, type[Codec]] = {"jpeg": Jpeg, "webp": webp.LossyWebp, "avif": Avif}
_EXACT_ONLY = "no more to gain without loss, and "
_NO_GAIN = Finding("larger", "it is as small as kquant can make it")


def shrink(data: bytes, options: Options) -> ShrinkResult:
    """Makes a file smaller in its own format, and keeps its size, orientation and colours.

    A file that loses anything gets a mark, and a marked file is never encoded again, so no run adds
    to the loss of an earlier one. For any other file, the choice depends on its pixels and not on
    how they are packed, so a second run makes the same one.
    """
    format = _format_of(data)
    with reading(None, format.upper()):
        kept = data if options.metadata == "keep" else _stripped(data, format)
        if format not in signatures.SHRUNK_FORMATS:
            other = Finding("loss", f"shrink does not write {format.upper()}")
            return ShrinkResult(data, kept, _figures(format, None), other)
        header = read_header(data)
        if reason := _reason_to_leave(data, kept, format):
            return ShrinkResult(data, kept, _figures(format, header), reason)
        route = _route_for(data, kept, format, options)

    lossy, finding = None, _NO_GAIN
    try:
        lossy = None if options.lossless else route.lossy(_LOSSY_SHARE * len(kept))
    except OverBudgetError:
        pass
    except ObstacleError as error:
        finding = Finding("loss", f"{_EXACT_ONLY}{error}")
    except QualityNotReachedError as error:
        finding = Finding("quality", f"{_EXACT_ONLY}{error}")
    if lossy:
        lossy = lossy._replace(data=with_mark(lossy.data, "source"))

    def is_beaten(size: float) -> bool:
        return lossy is not None and len(lossy.data) <= _LOSSY_SHARE * min(size, len(kept))

    is_clear = lossy is not None and is_beaten(route.least_lossless_size())
    lossless = kept if is_clear else route.lossless()
    if lossy and is_beaten(len(lossless)):
        return ShrinkResult(data, lossy.data, _figures(format, header, lossy))
    best = lossless if len(lossless) <= _LOSSLESS_SHARE * len(kept) else kept
    return ShrinkResult(data, best, _figures(format, header), finding)


def left_alone(data: bytes, finding: Finding) -> ShrinkResult:
    """Returns the result for a file that may not be changed."""
    format = _format_of(data)
    header = read_header(data) if format in signatures.SHRUNK_FORMATS else None
    return ShrinkResult(data, data, _figures(format, header), finding)


def _format_of(data: bytes) -> str:
    if (format := signatures.format_of(data[: signatures.HEAD_BYTES])) is None:
        raise SourceError(signatures.UNKNOWN if data else "the file is empty")
    return format


def _stripped(data: bytes, format: str) -> bytes:
    """Returns the file without its metadata, as far as that can be done, and never larger."""
    if format in ("avif", "heic"):
        return with_metadata_blanked(data)
    if format not in signatures.SHRUNK_FORMATS:
        return data
    if format == "jpeg":
        wrapping, coded = unwrapped(data)
        bare = wrapping.stripped().around(coded)
    else:
        bare = strip_metadata(data)
    mark = mark_of(data)
    return min(with_mark(bare, mark) if mark else bare, data, key=len)


def _reason_to_leave(data: bytes, kept: bytes, format: str) -> Finding | None:
    if mark_of(data):
        return Finding("done", "kquant has made it smaller before")
    if format == "png" and (kind := png.pixel_bound_chunk(kept)):
        return Finding("loss", f"its {kind} chunk holds only for the pixels as they are stored")
    if format == "jpeg" and unwrapped(kept)[0].has_unknown_tail:
        return Finding("loss", "data of an unknown kind follows its picture")
    if format == "gif" and b"\x0bICCRGBG1012" in kept:
        return Finding("loss", "it has a colour profile, which kquant does not write to GIF")
    return None


def _route_for(data: bytes, kept: bytes, format: str, options: Options) -> Route:
    """Decodes the file, which shows any damage. `kept` is `data` with the metadata that stays."""
    options = replace(options, quality=options.quality or SHRINK_QUALITY, metadata=None)
    if format in _CODECS and (format != "webp" or webp.is_lossy(data)):
        return CodecRoute(_CODECS[format](kept), load(data, max_pixels=options.max_pixels), options)
    picture = png.picture_of(data) if format == "png" else data
    clip = load(picture, keep_profile=True, max_pixels=options.max_pixels)
    route = SceneRoute if format == "gif" and not clip.is_still else PaletteRoute
    return route(kept, picture, clip, replace(options, format=FORMATS[format]))


def _figures(format: str, header: Header | None, lossy: Lossy | None = None) -> dict[str, Any]:
    size = (
        {"width": header.width, "height": header.height, "frames": header.frames} if header else {}
    )
    return {
        "format": format,
        **size,
        "lossless": lossy is None,
        "psnr": rounded_psnr(lossy.psnr) if lossy else None,
        "quality_estimate": lossy.score if lossy else 100,
    }
