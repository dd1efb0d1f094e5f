"""Decodes video through the optional PyAV."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats import pixels
from kquant.formats.clip import Frame
from kquant.formats.color.encodings import HDR_CURVES
from kquant.formats.reader import check_frame_pixels
from kquant.runtime.streams import with_following

_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,nut,yuv4mpegpipe,ivf,h264,hevc"
# FFmpeg would also follow a playlist to other files and hosts, and draw text files.
_ONLY_THIS_FILE = {"protocol_whitelist": "none", "format_whitelist": _CONTAINERS}
_USUAL_RATE = 25


def video_length(path: str | os.PathLike[str]) -> int:
    """Estimates the number of frames from the header."""
    with _opened(path) as (container, stream):
        milliseconds = (container.duration or 0) / 1000
        return int(stream.frames or round(milliseconds / _usual_duration(stream)))


def video_frames(path: str | os.PathLike[str], max_pixels: int) -> Iterator[Frame]:
    """Yields a video's frames, upright and with square pixels, timed by their timestamps."""
    with _opened(path) as (container, stream):
        if stream.codec_context.color_trc in HDR_CURVES:
            raise KquantError("HDR video is not read; tone-map it to SDR first")
        check_frame_pixels(stream.width, stream.height, max_pixels)
        duration = _usual_duration(stream)
        for frame, *rest in with_following(container.decode(stream), 1):
            if rest and None not in (frame.time, rest[0].time) and rest[0].time > frame.time:
                duration = 1000 * float((rest[0].pts - frame.pts) * frame.time_base)
            elif frame.duration:
                duration = 1000 * float(frame.duration * frame.time_base)
            yield Frame(_upright(frame, stream.sample_aspect_ratio or 1), duration)


def _upright(frame: Any, pixel_aspect: float) -> Bytes:
    stored = frame.to_ndarray(width=round(frame.width * pixel_aspect), format="rgba")
    rgba: Bytes = np.array(np.rot90(stored, round(frame.rotation / 90)), order="C")
    if pixels.has_transparency(rgba):
        pixels.clear_hidden_colors(rgba)
    return rgba


def _usual_duration(stream: Any) -> float:
    return 1000 / float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any]]:
    """Opens a file and gives its container and its main video stream."""
    try:
        import av
    except ImportError:
        raise KquantError(
            "it is no image, and reading video needs the extra `video`: "
            "run pip install '.[video]' in kquant's source folder, or pip install av"
        ) from None
    try:
        with (
            open(path, "rb") as file,
            av.open(file, container_options=_ONLY_THIS_FILE) as container,
        ):
            if not container.streams.video:
                raise KquantError("it holds no video")
            yield container, container.streams.best("video")
    except av.FFmpegError as error:
        raise KquantError(f"not an image, nor a readable video: {error.strerror}") from error
