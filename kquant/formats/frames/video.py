"""The way in to `formats/video/`, which is loaded only for a video because PyAV is optional."""

from typing import TYPE_CHECKING

from kquant.errors import KquantError
from kquant.formats.decode import File

if TYPE_CHECKING:
    from kquant.formats.video.reader import VideoReader


def open_video(path: File, name: str, max_pixels: int) -> "VideoReader":
    """Opens a video, whose frames come out in sRGB, upright, and with square pixels."""
    try:
        import av  # noqa: F401
    except ImportError:
        raise KquantError(
            "it is no image, and reading video needs the extra `video`: "
            "run pip install '.[video]' in kquant's source folder, or pip install av"
        ) from None
    from kquant.formats.video.reader import VideoReader

    return VideoReader(path, name, max_pixels)
