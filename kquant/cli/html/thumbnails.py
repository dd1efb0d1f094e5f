"""The pictures of one file in the HTML report. A worker makes them, while it holds the pixels."""

import io
from dataclasses import dataclass

from PIL import Image

from kquant.figures import views
from kquant.operations.pipeline.result import Result
from kquant.operations.shrink.result import ShrinkResult

# The sides shrink as files are added, to keep the page to a few tens of megabytes.
_VIEW_SIDES_IN_ALL, _LEAST_VIEW, _MOST_VIEW = 4800, 48, 640
_DETAIL_SIDES_IN_ALL, _LEAST_DETAIL, _MOST_DETAIL = 1600, 24, 256


@dataclass(frozen=True)
class Pair:
    """The source and the result, as WebP files of the same size."""

    before: bytes
    after: bytes
    size: views.Size


@dataclass(frozen=True)
class Thumbnails:
    """The `whole` image and, if it is scaled, a lossless 1:1 `detail` that shows the dither."""

    whole: Pair
    detail: Pair | None


def thumbnails(result: Result | ShrinkResult, file_count: int) -> Thumbnails:
    """Draws the pictures of one result, for a page that shows `file_count` files."""
    images, size = (result.source.first.pixels, result.image), views.size_of(result.image)
    view = min(max(int(_VIEW_SIDES_IN_ALL / file_count**0.5), _LEAST_VIEW), _MOST_VIEW)
    detail = min(max(int(_DETAIL_SIDES_IN_ALL / file_count**0.5), _LEAST_DETAIL), _MOST_DETAIL)
    profile = result.source.metadata.icc_profile
    # Exact pixels cost several times the bytes of a scaled view, so they get half the side.
    if max(size) <= (view if view == _MOST_VIEW else view // 2):
        exact = [views.cropped(image, (0, 0, *size)) for image in images]
        return Thumbnails(_pair(exact, profile, lossless=True), None)
    small = views.fitted(size, (min(view, max(size)),) * 2)
    box = views.most_changed_region(*images, (detail, detail))
    return Thumbnails(
        _pair([views.scaled(image, small) for image in images], profile, lossless=False),
        _pair([views.cropped(image, box) for image in images], profile, lossless=True),
    )


def to_webp(image: Image.Image, profile: bytes | None = None, lossless: bool = True) -> bytes:
    file = io.BytesIO()
    # For a lossless file, `quality` is the effort spent.
    quality = 20 if lossless else 85
    image.save(file, "WEBP", lossless=lossless, quality=quality, method=1, icc_profile=profile)
    return file.getvalue()


def _pair(images: list[Image.Image], profile: bytes | None, lossless: bool) -> Pair:
    before, after = (to_webp(image, profile, lossless) for image in images)
    return Pair(before, after, images[0].size)
