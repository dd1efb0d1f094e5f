"""Arrays to the bytes of a PNG, GIF or WebP file."""

from kquant.engine.images import Bytes, IndexedImage
from kquant.errors import KquantError
from kquant.formats.picture import Metadata
from kquant.formats.strip import strip_metadata as strip_metadata
from kquant.options import Effort, Format

_LONGEST_SIDE = {"png": 2**31 - 1, "gif": 65_535, "webp": 16_383}
_ANIMATED_AS: dict[str | None, Format] = {"gif": "gif", "webp": "webp"}


def default_format(source_format: str | None, frames: int) -> Format:
    """PNG, except that an animation stays in its own format."""
    return _ANIMATED_AS.get(source_format, "png") if frames > 1 else "png"


def check_size(format: Format, width: int, height: int) -> None:
    if max(width, height) > _LONGEST_SIDE[format]:
        raise KquantError(
            f"{format} holds at most {_LONGEST_SIDE[format]:,} pixels a side, "
            f"and the image is {width}x{height}"
        )


def encode(
    image: IndexedImage | Bytes,
    format: Format,
    metadata: Metadata,
    effort: Effort,
    jobs: int | None,
) -> bytes:
    """`image` is indexed, or RGBA frames. The bytes do not depend on `jobs`."""
    height, width = (image.indices if isinstance(image, IndexedImage) else image).shape[1:3]
    check_size(format, width, height)
    # Imported here, so that a run loads only the writer that it uses.
    if format == "gif":
        from kquant.formats.gif_writer import write_gif

        return write_gif(image, metadata, effort, jobs)
    if format == "webp":
        from kquant.formats.webp_writer import write_webp

        return write_webp(image, metadata, effort, jobs)
    from kquant.formats.png_writer import write_png

    return write_png(image, metadata, effort, jobs)
