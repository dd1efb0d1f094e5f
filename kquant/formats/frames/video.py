"""The way in to `formats/video/`, which is loaded only for a video because PyAV is optional."""

from collections.abc import Iterator

from kquant.errors import KquantError
from kquant.formats.clip import Frame
from kquant.formats.decode import File


def video_length(path: File) -> int:
    """Counts a video's frames without decoding them."""
    _require_pyav()
    from kquant.formats.video.container import count_frames

    return count_frames(path)


def video_frames(path: File, max_pixels: int) -> Iterator[Frame]:
    """Yields a video's frames in sRGB, upright, with square pixels and timed by their stamps."""
    _require_pyav()
    from kquant.formats.video.reader import read_frames

    return read_frames(path, max_pixels)


def _require_pyav() -> None:
    try:
        import av  # noqa: F401
    except ImportError:
        raise KquantError(
            "it is no image, and reading video needs the extra `video`: "
            "run pip install '.[video]' in kquant's source folder, or pip install av"
        ) from None
