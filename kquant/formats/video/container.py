"""Opens a video file, and checks that its packets are all there before any is decoded.

FFmpeg's demuxers are made for playing. They take a cut for the end of the file, and skip what they
cannot parse, so the absence of an error does not tell that a video is whole.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from kquant.errors import KquantError
from kquant.formats import decode
from kquant.formats.decode import File
from kquant.formats.video.flaws import (
    CUT_SHORT,
    DAMAGED,
    Flaw,
    avi_flaw,
    matroska_flaw,
    transport_stream_flaw,
)

_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,nut,yuv4mpegpipe,ivf,h264,hevc"
# FFmpeg would also follow a playlist to other files and hosts, and draw text files.
_ONLY_THIS_FILE = {"protocol_whitelist": "none", "format_whitelist": _CONTAINERS}
_FLAW_FINDERS = {"matroska,webm": matroska_flaw, "avi": avi_flaw, "mpegts": transport_stream_flaw}
_COVER_ART = Disposition.attached_pic


class Video(NamedTuple):
    """An open file and its main video stream."""

    container: InputContainer
    stream: av.VideoStream


@contextmanager
def opened(path: File) -> Iterator[Video]:
    """Opens a file, and turns FFmpeg's errors into a `KquantError`."""
    try:
        with (
            decode.opened(path) as file,
            av.open(file, "r", container_options=_ONLY_THIS_FILE) as container,
        ):
            yield Video(container, _main_stream(container))
    except av.FFmpegError as error:
        with decode.opened(path) as file:
            is_mp4 = file.read(8).endswith(b"ftyp")
        # Most cameras write the index last, and without it no frame has a time.
        hint = "; an MP4 that is cut short may have lost its index" if is_mp4 else ""
        raise KquantError(f"not an image, nor a readable video: {error.strerror}{hint}") from error


def broken(problem: str, seconds: float) -> KquantError:
    """Returns the error for a video that is whole only up to this time."""
    return KquantError(f"the video is {problem} after {seconds:.2f} s")


def count_frames(path: File) -> int:
    """Counts the video's packets, and raises if the file is cut short or has lost some."""
    with opened(path) as video, decode.opened(path) as file:
        size, flaw = file.seek(0, os.SEEK_END), _known_flaw(video, file)
        # A few bytes of an MP4's tables can list the same samples millions of times.
        if (listed := len(video.stream.index_entries)) > size and not flaw:
            raise KquantError(f"it claims {listed:,} frames, but has only {size:,} bytes")
        count, seconds, is_partial = 0, 0.0, False
        try:
            for packet in video.container.demux():
                if packet.pos is None and not packet.size:
                    continue  # PyAV's mark for the end of a stream
                if flaw and (packet.pos or 0) >= flaw.position:
                    break
                # Only the last packet counts: joined transport streams have this flag at a seam.
                is_partial = packet.is_corrupt
                if packet.stream_index == video.stream.index:
                    count += 1
                    seconds = max(seconds, _seconds(packet, video.stream))
        except av.FFmpegError as error:
            raise broken(flaw.problem if flaw else DAMAGED, seconds) from error
        if flaw or is_partial:
            raise broken(flaw.problem if flaw else CUT_SHORT, seconds)
        return count


def _main_stream(container: InputContainer) -> av.VideoStream:
    streams = [each for each in container.streams.video if not each.disposition & _COVER_ART]
    if not streams:
        raise KquantError("it holds no video")
    best = container.streams.best("video")
    stream = next((each for each in streams if each is best), streams[0])
    if stream.codec_context is None:  # PyAV can crash if it is asked to decode this
        raise KquantError("its video is cut short, or in a codec that PyAV cannot decode")
    return stream


def _known_flaw(video: Video, file: BinaryIO) -> Flaw | None:
    """Looks for a flaw in the file's structure, or for a frame that is listed past its end."""
    size = file.seek(0, os.SEEK_END)
    if find := _FLAW_FINDERS.get(video.container.format.name):
        return find(file, size)
    missing = (entry.pos for entry in video.stream.index_entries if entry.pos + entry.size > size)
    position = next(missing, None)
    return None if position is None else Flaw(CUT_SHORT, position)


def _seconds(packet: "av.Packet[av.stream.Stream]", stream: av.VideoStream) -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    return 0.0 if stamp is None else float((stamp - (stream.start_time or 0)) * packet.time_base)
