"""The way in to `formats/video/`, which is loaded only for a video because PyAV is optional."""

from collections.abc import Iterator

from kquant.errors import KquantError
from kquant.formats.clip import Timed
from kquant.formats.decode import File


def video_length(path: File) -> int:
    """Counts a video's frames without decoding them."""
    _require_pyav()
    from kquant.formats.video.container import count_frames

    return count_frames(path)


def video_frames(path: File, count: int, max_pixels: int, moment: float) -> Iterator[Timed]:
    """Yields a video's frames from a time on: in sRGB, upright, and with square pixels."""
    from kquant.formats.video.reader import read_frames

    return read_frames(path, count, max_pixels, moment)


def _require_pyav() -> None:
    try:
        import av  # noqa: F401
    except ImportError:
        raise KquantError(
            "it is no image, and reading video needs the extra `video`: "
            "run pip install '.[video]' in kquant's source folder, or pip install av"
        ) from None
