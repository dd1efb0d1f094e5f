"""Decodes a video's frames, and gives each the size, the turn and the time that players give it."""

import math
import os
import threading
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import chain
from operator import attrgetter

import av
import numpy as np
from av.format import Flags
from av.video.reformatter import VideoReformatter

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats.clip import Deferred, Frame, Timed
from kquant.formats.color.encodings import UNSPECIFIED
from kquant.formats.decode import File, reading
from kquant.formats.reader import check_frame_pixels
from kquant.formats.video.colors import bit_depth, losses_of, to_rgba
from kquant.formats.video.container import Video, broken, count_frames, opened
from kquant.formats.video.flaws import DAMAGED

_USUAL_RATE = 25
# FFmpeg's own decoders ignore alpha, and miss most damage.
_LIBVPX = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_BT601 = 5  # as a matrix of ITU-T H.273
_DECODING_TIMES_ONLY = ("avi", "asf")  # FFmpeg guesses their presentation times, and out of order
_LONGEST_GAP = 10_000  # in ms. Where a format's clock may jump, ffplay takes a longer gap for that.
_SEEKABLE = ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm", "flv", "nut")
_SEEK_LEADS = (0, 2000, 30_000, math.inf)  # in ms before the time wanted, for each try
_SAME_SHAPE = 0.02  # encoders round each side of a size to whole blocks
# This is 9 bytes for a frame in 4K, about what a container spends on listing it.
_MOST_PIXELS_PER_BYTE = 1_000_000

_Matrix = tuple[int, int, int, int]
_IDENTITY = (1, 0, 0, 1)


class VideoReader:
    """A video that has been checked, and whose frames can be read any number of times.

    `max_pixels` limits each frame, and what a small file may unpack to. `name` is for errors.
    """

    def __init__(self, path: File, name: str, max_pixels: int) -> None:
        self._path, self._name, self._max_pixels = path, name, max_pixels
        self._file_size = len(path) if isinstance(path, bytes) else os.path.getsize(path)
        self.length = count_frames(path)
        with opened(path) as video:
            self._aspect = float(video.stream.sample_aspect_ratio or 1)
            self._check(video.stream.codec_context.width, video.stream.codec_context.height)
            # Only the stream's own decoder is told the display matrix.
            first = next(_timed_frames(video, video.stream.codec_context))[0]
        self._matrix, self._first_stamp = _display_matrix(first), first.pts
        self._first_size = self._stretched(first)
        self._scaler, self._converting = VideoReformatter(), threading.Lock()

    def frames_from(self, moment: float) -> Iterator[Timed]:
        """Yields the frames from one that begins no later than `moment`, in milliseconds."""
        with reading(self._name):
            for begins, frame, duration in _near(self._path, self._first_stamp, moment):
                self._check(frame.width, frame.height)
                size, first = self._stretched(frame), self._first_size
                # A call or a live stream changes its resolution, and a player keeps its window.
                if abs(size[0] * first[1] / (size[1] * first[0]) - 1) < _SAME_SHAPE:
                    size = first
                sides = size if _is_sideways(self._matrix) else size[::-1]
                picture = Deferred((*sides, 4), cache(partial(self._pixels, frame, size)))
                yield Timed(begins, Frame(picture, duration, losses_of(frame)))

    def _pixels(self, frame: av.VideoFrame, size: tuple[int, int]) -> Bytes:
        with reading(self._name), self._converting:
            return _upright(to_rgba(frame, *size, self._scaler), self._matrix)

    def _stretched(self, frame: av.VideoFrame) -> tuple[int, int]:
        return max(1, round(frame.width * self._aspect)), frame.height

    def _check(self, width: int, height: int) -> None:
        width, most = round(width * max(self._aspect, 1)), self._max_pixels
        check_frame_pixels(width, height, most)
        if width * height * self.length > most + self._file_size * _MOST_PIXELS_PER_BYTE:
            raise KquantError(
                f"{self.length:,} frames of {width}x{height} from only {self._file_size:,} bytes "
                f"are over the --max-pixels limit of {most:,}"
            )


def _near(
    path: File, first_stamp: int | None, moment: float
) -> Iterator[tuple[float, av.VideoFrame, float]]:
    """Yields each frame with its time and duration, from a key frame before `moment`.

    Where time stamps cannot be trusted, or the index leads past the moment, that is the first.
    """
    for lead in _SEEK_LEADS:
        with opened(path) as video:
            stream, format = video.stream, video.container.format
            tick = 1000 * (stream.time_base or Fraction(0))
            has_stamps = tick and first_stamp is not None and format.name in _SEEKABLE
            target = min(moment, (video.container.duration or 0) / 1000) - lead
            seeks = bool(has_stamps) and target > 0
            frames, clock = _timed_frames(video, _decoder(stream), target if seeks else 0), 0.0
            if seeks:
                try:
                    video.container.seek((first_stamp or 0) + int(target / tick), stream=stream)
                    head = next(frames)
                except (av.FFmpegError, KquantError):
                    continue
                stamp = head[0].pts
                if stamp is None or (clock := float((stamp - (first_stamp or 0)) * tick)) > moment:
                    continue
                frames = chain([head], frames)
            for frame, duration in frames:
                yield clock, frame, duration
                clock += duration
            return


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    """Returns the stream's own decoder, or libvpx with the stream's primaries and curve."""
    own = stream.codec_context
    # PyAV's build of libvpx decodes only 8 bits.
    if own.name not in _LIBVPX or (own.format and bit_depth(own.format) > 8):
        return own
    decoder = av.CodecContext.create(_LIBVPX[own.name], "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.color_primaries, decoder.color_trc = own.color_primaries, own.color_trc
    return decoder


def _decoded(video: Video, decoder: av.VideoCodecContext) -> Iterator[av.VideoFrame]:
    """Yields frames in the order of showing, and raises FFmpeg's error at a damaged one."""
    decoder.options = {"err_detect": "crccheck+explode"}
    # On several threads, H.264's decoder conceals damage without flagging the frame.
    decoder.thread_count = 1
    has_started, own = False, video.stream.codec_context
    # libvpx drops the container's tag. VP8 cannot name a matrix itself, as it defines one.
    matrix = _BT601 if own.name == "vp8" and own.colorspace == UNSPECIFIED else own.colorspace
    for packet in video.container.demux(video.stream):
        if packet.pos is not None and not packet.size:
            continue  # it repeats the frame before, but a decoder would take it for the end
        # A recording of a broadcast starts anywhere, with frames that cannot be decoded.
        has_started |= packet.is_keyframe
        try:
            for frame in decoder.decode(packet):
                if frame.is_corrupt:
                    raise av.InvalidDataError(0, DAMAGED)
                if frame.colorspace == UNSPECIFIED:
                    frame.colorspace = matrix
                yield frame
        except av.FFmpegError:
            if has_started:
                raise


def _timed_frames(
    video: Video, decoder: av.VideoCodecContext, elapsed: float = 0
) -> Iterator[tuple[av.VideoFrame, float]]:
    """Yields at least one frame, each with the milliseconds until the next.

    `elapsed` is about where the video stands, for the time in an error.
    """
    stream, format = video.stream, video.container.format
    tick = 1000 * (stream.time_base or Fraction(0))
    uses_dts = format.name in _DECODING_TIMES_ONLY
    stamp = attrgetter("dts" if uses_dts else "pts")
    longest = _LONGEST_GAP if Flags.ts_discont in Flags(format.flags) else np.inf
    duration = 1000 / float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
    frames = _decoded(video, decoder)
    try:
        if (frame := next(frames, None)) is None:
            raise KquantError("its video has no frame that can be decoded")
        while frame:
            following = next(frames, None)
            start, end = stamp(frame), stamp(following) if following else None
            if start is not None and end is not None and 0 < (end - start) * tick <= longest:
                duration = float((end - start) * tick)
            elif frame.duration > 0 and not uses_dts:
                duration = float(frame.duration * tick)
            yield frame, duration
            frame, elapsed = following, elapsed + duration
    except av.FFmpegError as error:
        raise broken(DAMAGED, elapsed / 1000) from error


def _display_matrix(frame: av.VideoFrame) -> _Matrix:
    """Returns (a, b, c, d), by which the pixel (x, y) is shown at (ax + cy, bx + dy)."""
    if (data := frame.side_data.get("DISPLAYMATRIX")) is None:
        return _IDENTITY
    a, b, _, c, d = np.frombuffer(bytes(data), np.int32)[:5].tolist()
    return a, b, c, d


def _is_sideways(matrix: _Matrix) -> bool:
    return abs(matrix[1]) > abs(matrix[0])


def _upright(rgba: Bytes, matrix: _Matrix) -> Bytes:
    """Applies the quarter turn and the mirroring that are nearest to the matrix."""
    a, b, c, d = matrix
    if _is_sideways(matrix):
        rgba, a, d = rgba.swapaxes(0, 1), c, b
    return np.ascontiguousarray(rgba[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
