"""Videos are made by the ffmpeg program, and read as players show them."""

import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import photo_like, tool

import kquant
from kquant.errors import KquantError
from kquant.formats.frames.video import open_video
from kquant.types import MAX_PIXELS

pytest.importorskip("av")
pytestmark = pytest.mark.usefixtures("scratch")

MOVING = "-f lavfi -i testsrc2=s=96x64:r=25:d=2"
SOUND = "-f lavfi -i sine=d=3"
H264 = "-c:v libx264 -g 10"
VP8, VP9 = "-c:v libvpx -auto-alt-ref 0", "-c:v libvpx-vp9 -deadline realtime"
LUMA = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
PATCHES = np.array([[200, 50, 20], [40, 180, 90], [128, 128, 128], [255, 255, 255], [0, 0, 0]])
HDR = "-colorspace bt2020nc -color_primaries bt2020 -color_trc"


def ffmpeg(arguments, name, data=None):
    """Makes a file. If the arguments end with `-`, it is written through a pipe."""
    is_piped = arguments.endswith(" -")
    command = [tool("ffmpeg"), "-v", "error", "-y", *arguments.split(), *[name][is_piped:]]
    output = subprocess.run(command, input=data or b"", stdout=subprocess.PIPE, check=True).stdout
    if is_piped:
        Path(name).write_bytes(output)
    return Path(name)


def frames(path, max_pixels=MAX_PIXELS):
    return [each.frame for each in open_video(path, "a", max_pixels).frames_from(0)]


def video_length(path):
    return open_video(path, "a", MAX_PIXELS).length


def length(path):
    return sum(frame.duration for frame in frames(path))


def patches(colors, matrix, tags="", bits=8, height=16, is_full=False):
    """Stores R'G'B' from 0 to 1 as YCbCr, and returns the colours and losses that are read."""
    red, blue = LUMA[matrix]
    luma = colors @ [red, 1 - red - blue, blue]
    chroma = (colors[:, 2] - luma) / (2 - 2 * blue), (colors[:, 0] - luma) / (2 - 2 * red)
    step, top = 2 ** (bits - 8), 2**bits - 1
    levels = [luma * top if is_full else (16 + 219 * luma) * step]
    levels += [128 * step + each * (top if is_full else 224 * step) for each in chroma]
    planes = [
        np.tile(each.round().repeat(18 // by), height // by).astype("<u2" if bits > 8 else "u1")
        for each, by in zip(levels, (1, 2, 2), strict=True)
    ]
    source = f"-f rawvideo -pix_fmt yuv420p{'10le' * (bits > 8)} -s {18 * len(colors)}x{height}"
    tags += " -color_range pc" * is_full
    path = ffmpeg(f"{source} {tags} -i - -c:v ffv1 {tags}", "a.mkv", b"".join(map(bytes, planes)))
    (frame,) = frames(path)
    return frame.pixels[8, 9::18, :3].astype(int), frame.losses


def failure_time(path, problem):
    with pytest.raises(KquantError, match=rf"the video is ({problem}) after") as failure:
        frames(path)
    return float(re.search(r"after ([\d.]+) s", str(failure.value))[1])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.mp4", f"{H264} -movflags faststart"),
        ("a.mp4", f"{SOUND} -shortest {H264} -movflags faststart"),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("a.mkv", f"{SOUND} -shortest {H264}"),
        ("a.mkv", f"{H264} -f matroska -"),
        ("a.webm", VP9),
        ("a.webm", f"{VP8} -f webm -"),
        ("a.avi", H264),
        ("a.flv", H264),
    ],
)
def test_a_video_that_is_cut_short_fails_and_names_the_time(name, arguments):
    path = ffmpeg(f"{MOVING} {arguments}", name)
    assert length(path) == pytest.approx(2000, abs=45)
    data, times = path.read_bytes(), []
    for share in (0.5, 0.65, 0.8):
        path.write_bytes(data[: int(len(data) * share)])
        times.append(failure_time(path, "cut short"))
    assert 0.2 < times[0] <= times[1] <= times[2] < 2
    assert times[0] < times[2]


@pytest.mark.parametrize(("before", "after"), [(0, 0), (4, 0), (0, 16)], ids=["ts", "m2ts", "dvb"])
def test_a_transport_stream_that_ends_inside_a_packet_is_cut_short(before, after):
    path = ffmpeg(f"{MOVING} {SOUND} -shortest {H264}", "a.ts")
    packets = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 188)
    packets = np.pad(packets, ((0, 0), (before, after)))
    data, size = packets.tobytes(), packets.shape[1]
    for whole in (data, data[100:], data + bytes(50), data + bytes(5000)):
        path.write_bytes(whole)
        assert video_length(path) == 50
    for leftover in (1, 4, 5, 100, size - 1):
        path.write_bytes(data[: len(packets) // 2 * size + leftover])
        assert 0.6 < failure_time(path, "cut short") < 1.4


@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes], ids=["zero", "noise"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", H264), ("a.mkv", H264), ("a.webm", VP8), ("a.webm", VP9), ("a.avi", H264)],
)
def test_a_video_that_is_damaged_in_the_middle_fails_and_names_the_time(name, codec, filling):
    path = ffmpeg(f"{MOVING} {codec}", name)
    data = bytearray(path.read_bytes())
    middle, count = len(data) * 6 // 10, len(data) // 15
    data[middle : middle + count] = filling(count)
    path.write_bytes(data)
    assert 0.4 < failure_time(path, "damaged") < 1.6


def test_damage_inside_one_vp9_frame_is_found():
    source = f"-f lavfi -i testsrc2=s=320x240:d=1 {VP9} -g 10"
    path = ffmpeg(source, "a.webm")
    data = bytearray(path.read_bytes())
    key_frames = [found.start() for found in re.finditer(b"\x82\x49\x83\x42", data)]
    data[key_frames[1] + 200 : key_frames[1] + 500] = bytes(300)
    path.write_bytes(data)
    assert 0.3 < failure_time(path, "damaged") <= 0.4


def test_an_mp4_that_lost_its_index_is_told_from_other_files():
    path = ffmpeg(f"{MOVING} {H264}", "a.mp4")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(KquantError, match="cut short"):
        frames(path)


def test_one_wrong_bit_fails_the_checksum_of_a_matroska_cluster():
    path = ffmpeg(f"{MOVING} -c:v rawvideo -pix_fmt yuv420p", "a.mkv")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert 0.5 < failure_time(path, "damaged") <= 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.mp4", f"{SOUND} {H264}"),
        ("a.mkv", f"{SOUND} {H264}"),
        ("a.webm", f"{SOUND} {VP9} -live 1 -f webm -"),
        ("a.mkv", f"{H264} -output_ts_offset 100"),
        ("a.mkv", f"{H264} -vf select=lt(n\\,5)+gt(n\\,40) -fps_mode vfr"),
        ("a.avi", "-c:v libx264 -bf 3"),
        ("a.avi", "-c:v mpeg4 -bf 2"),
        ("a.avi", f"{SOUND} -c:v mjpeg -c:a pcm_s16le -f avi -"),
        ("a.asf", "-c:v libx264 -bf 3"),
        ("a.ts", H264),
        ("a.ts", f"{H264} -streamid 0:0x147"),  # its headers repeat the sync byte's value
        ("a.m2ts", H264),
        ("a.mpg", ""),
        ("a.h264", ""),
        ("a.ogv", ""),
        ("a.y4m", ""),
    ],
)
def test_a_whole_video_has_its_length(name, arguments):
    assert length(ffmpeg(f"{MOVING} {arguments}", name)) == pytest.approx(2000, abs=1)


def test_an_edit_list_hides_the_frames_before_its_start():
    whole = ffmpeg(f"{MOVING} {H264}", "whole.mp4")
    trimmed = frames(ffmpeg(f"-ss 0.6 -i {whole} -c copy", "a.mp4"))
    assert len(trimmed) == 35
    assert np.array_equal(trimmed[0].pixels, frames(whole)[15].pixels)


def test_b_frames_that_were_copied_into_an_avi_keep_their_pace():
    path = ffmpeg(f"-i {ffmpeg(f'{MOVING} {H264}', 'a.mp4')} -c copy", "a.avi")
    assert [frame.duration for frame in frames(path)] == [40] * 50


def test_a_broadcast_may_start_anywhere_and_its_clock_may_jump():
    first = ffmpeg(f"{MOVING} {H264}", "a.ts").read_bytes()
    second = ffmpeg(f"{MOVING} {H264} -output_ts_offset 500", "a.ts").read_bytes()
    Path("a.ts").write_bytes(first[len(first) // 188 // 2 * 188 :] + second)
    assert 2400 <= length("a.ts") <= 3200


@pytest.mark.parametrize("codec", [VP8, VP9])
def test_a_webm_keeps_its_alpha(codec):
    rgba = np.full((32, 48, 4), (200, 50, 20, 255), np.uint8)
    rgba[:, :16, 3], rgba[:, 16:32, 3] = 0, 128
    source = "-f rawvideo -pix_fmt rgba -s 48x32 -i -"
    path = ffmpeg(f"{source} {codec} -pix_fmt yuva420p", "a.webm", rgba.tobytes() * 3)
    read = np.array([frame.pixels[16, 8::16] for frame in frames(path)], int)
    assert read.shape == (3, 3, 4)
    assert np.abs(read - [[0, 0, 0, 0], [200, 50, 20, 128], [200, 50, 20, 255]]).max() <= 3


@pytest.mark.parametrize(
    ("codec", "matrix", "tags"),
    [
        (VP8, "bt709", "-colorspace bt709"),
        (VP8, "bt601", ""),
        (VP9, "bt709", "-colorspace bt709 -color_range pc"),
        (VP9, "bt2020", "-colorspace bt2020nc -pix_fmt yuv420p10le"),
    ],
)
def test_a_webm_keeps_its_colour_tags(codec, matrix, tags):
    scale = f"scale=out_color_matrix={matrix}:out_range={'pc' if 'pc' in tags else 'tv'}"
    source = f"-f lavfi -i color=0xc83214:s=32x720:d=0.1,format=rgb24 -vf {scale} -pix_fmt yuv420p"
    read = frames(ffmpeg(f"{source} {codec} {tags}", "a.webm"))[0].pixels[8, 8, :3]
    assert np.abs(read - PATCHES[0]).max() <= 3


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize(
    ("matrix", "tags", "height"),
    [
        ("bt601", "", 718),
        ("bt709", "", 720),
        ("bt601", "-colorspace smpte170m -color_primaries smpte170m -color_trc smpte170m", 720),
        ("bt709", "-colorspace bt709 -color_primaries bt709 -color_trc bt709", 16),
    ],
)
def test_the_matrix_and_range_follow_the_tags_or_the_height(matrix, tags, height, bits, is_full):
    read, losses = patches(PATCHES / 255, matrix, tags, bits, height, is_full)
    assert np.abs(read - PATCHES).max() <= 1
    assert read[3:].tolist() == [[255] * 3, [0] * 3]
    assert losses == ("bit depth",) * (bits > 8)


@pytest.mark.parametrize(("bits", "is_full"), [(8, False), (10, False), (10, True)])
@pytest.mark.parametrize(
    ("primaries", "from_srgb"),
    [
        ("smpte432", [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]),
        ("bt2020", [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]),
    ],
)
def test_a_wide_gamut_is_converted(primaries, from_srgb, bits, is_full):
    linear = np.where(PATCHES > 10, ((PATCHES / 255 + 0.055) / 1.055) ** 2.4, 0)
    stored = (1.055 * (linear @ np.transpose(from_srgb)) ** (1 / 2.4) - 0.055).clip(0, 1)
    tags = f"-colorspace bt709 -color_primaries {primaries} -color_trc bt709"
    read, _ = patches(stored, "bt709", tags, bits, is_full=is_full)
    # The conversion magnifies the rounding of the stored levels in a colour's weakest channel.
    assert np.abs(read - PATCHES).max() <= (5 if bits == 8 else 1)
    assert read[3].tolist() == [255] * 3


@pytest.mark.parametrize(
    ("curve", "grey_card", "white"), [("smpte2084", 0.38, 0.58), ("arib-std-b67", 0.38, 0.75)]
)
def test_hdr_keeps_its_midtones_and_its_highlights_stay_apart(curve, grey_card, white):
    greys = np.array([0, grey_card, white, white + 0.1, 1]).repeat(3).reshape(-1, 3)
    read, losses = patches(greys, "bt2020", f"{HDR} {curve}", 10)
    assert np.ptp(read, axis=1).max() <= 1
    black, card, paper, highlight, peak = read[:, 1]
    assert (black, peak) == (0, 255)
    assert card == pytest.approx(100, abs=2)  # BT.2408's 26 cd/m², of a white of 203
    assert 220 < paper < highlight - 8 < 245
    assert losses == ("bit depth", "dynamic range")


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
def test_colours_that_zimg_made_hdr_come_back(curve):
    rgb = np.full((16, 16, 3), (170, 110, 80), np.uint8)
    to_hdr = f"zscale=tin=iec61966-2-1:pin=bt709:t={curve}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    source = f"-f rawvideo -pix_fmt rgb24 -s 16x16 -i - -vf format=gbrp,{to_hdr},format=yuv420p10le"
    (frame,) = frames(ffmpeg(f"{source} -c:v ffv1 {HDR} {curve}", "a.mkv", rgb.tobytes()))
    # zimg applies HLG's system gamma to each channel, and BT.2100 to the luminance.
    assert np.abs(frame.pixels[..., :3] - rgb.astype(int)).max() <= (1 if "2084" in curve else 8)


def test_white_text_on_blue_gets_no_yellow_specks():
    planes = np.full((3, 16, 16), [[[250]], [[245]], [[118]]], np.uint8)  # with some ringing
    source = "-f rawvideo -pix_fmt yuv444p -s 16x16 -i - -c:v ffv1 -colorspace bt709"
    assert frames(ffmpeg(source, "a.mkv", planes.tobytes()))[0].pixels[..., 2].min() == 255


def test_the_report_names_the_lost_bit_depth():
    path = ffmpeg("-f lavfi -i color=gray:s=16x16:d=0.2 -c:v ffv1 -pix_fmt yuv420p10le", "a.mkv")
    assert kquant.animate(path).report()["losses"] == ["bit depth"]


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda rgb: np.rot90(rgb, 2)),
        ((0, 1, -1, 0), lambda rgb: np.rot90(rgb, -1)),
        ((0, 1, 1, 0), lambda rgb: rgb.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda rgb: np.rot90(rgb, 2).swapaxes(0, 1)),
    ],
)
def test_the_display_matrix_turns_and_mirrors(matrix, shown):
    rgb = photo_like(16, 24)
    path = ffmpeg("-f rawvideo -pix_fmt rgb24 -s 24x16 -i - -c:v png", "a.mov", rgb.tobytes())
    data = bytearray(path.read_bytes())
    a, b, c, d = (each << 16 for each in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert np.array_equal(frames(path)[0].pixels[..., :3], shown(rgb))


def test_tags_need_not_be_utf8():
    path = ffmpeg(f"{MOVING} -metadata title=cafe -metadata:s:v title=cafe", "a.avi")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert video_length(path) == len(frames(path)) == 50


def test_cover_art_is_no_video():
    cover = "-f lavfi -i color=s=16x16:d=0.04 -c:v png -disposition:v attached_pic"
    with pytest.raises(KquantError, match="no video"):
        kquant.animate(ffmpeg(f"{SOUND} {cover} -map 0 -map 1", "a.m4a"))


def test_the_pixel_limit_counts_wide_pixels_and_each_frame_alone():
    path = ffmpeg(f"{MOVING} -vf setsar=4", "a.mp4")
    assert [frame.pixels.shape for frame in frames(path, 384 * 64)] == [(64, 384, 4)] * 50
    with pytest.raises(KquantError, match="--max-pixels"):
        frames(path, 384 * 64 - 1)


def test_a_change_of_resolution_is_scaled_back_and_is_held_to_the_limit():
    parts = [ffmpeg(f"{MOVING} -s {size}", "a.h264").read_bytes() for size in ("48x32", "96x64")]
    Path("a.h264").write_bytes(parts[0] * 8 + parts[1])
    assert {frame.pixels.shape for frame in frames("a.h264")} == {(32, 48, 4)}
    with pytest.raises(KquantError, match="--max-pixels"):
        frames("a.h264", 48 * 32)


def test_a_tiny_file_may_not_unpack_to_endless_pixels():
    path = ffmpeg(f"-f lavfi -i color=s=16x4096:d=4 -vf setsar=2000/1:max=2000 {VP9}", "a.webm")
    with pytest.raises(KquantError, match=r"100 frames of 32000x4096 from only .* --max-pixels"):
        video_length(path)


def test_a_tiny_file_may_not_claim_endless_frames():
    path = ffmpeg(f"{MOVING} -s 2x2 -c:v rawvideo -pix_fmt rgb24 -movflags faststart", "a.mov")
    data = bytearray(path.read_bytes())
    for box, offset in ((b"stts", 12), (b"stsc", 16), (b"stsz", 12)):
        struct.pack_into(">I", data, data.index(box) + offset, 1_000_000)
    path.write_bytes(data.replace(b"edts", b"free"))
    with pytest.raises(KquantError, match="cut short"):
        video_length(path)


def test_an_edit_list_may_not_repeat_a_tiny_video_endlessly():
    path = ffmpeg(f"{MOVING} -s 2x2 {H264}", "a.mp4")
    data, repeats = bytearray(path.read_bytes()), 500
    edit = data.rindex(b"elst") + 12
    struct.pack_into(">I", data, edit - 4, 1 + repeats)
    for box in (b"moov", b"trak", b"edts", b"elst"):
        place = data.rindex(box) - 4
        struct.pack_into(">I", data, place, int.from_bytes(data[place : place + 4]) + 12 * repeats)
    path.write_bytes(data[:edit] + data[edit : edit + 12] * repeats + data[edit:])
    with pytest.raises(KquantError, match=r"it claims [\d,]+ frames"):
        video_length(path)


@pytest.mark.parametrize("primaries", ["bt709", "bt470bg", "smpte170m"])
def test_the_png_frames_of_a_video_have_its_colours(primaries):
    tags = f"-color_primaries {primaries} -color_trc bt709 -colorspace bt709"
    video = ffmpeg(f"-f lavfi -i color=0x40a020:s=16x16:d=0.08 -c:v ffv1 {tags}", "a.mkv")
    direct, by_png = (
        kquant.animate(path).palette[0].astype(int)
        for path in (video, [ffmpeg("-i a.mkv -frames:v 1", "a.png")] * 2)
    )
    assert np.abs(direct - by_png).max() <= 2


def test_an_avi_with_a_malformed_tag_is_whole():
    path = Path(ffmpeg(f"{MOVING} -metadata title=cafe", "a.avi"))
    expected = kquant.animate(path).data
    path.write_bytes(path.read_bytes().replace(b"INAM", bytes(4)))
    assert kquant.animate(path).data == expected
