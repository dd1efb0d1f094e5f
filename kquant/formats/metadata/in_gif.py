"""Reads and adds the metadata of a GIF file, which has no place for EXIF."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from kquant.formats.gif import blocks as gif
from kquant.formats.metadata import marks
from kquant.formats.metadata.fields import COMMENT, Fields, Revision, comment

_COMMENT = b"!\xfe"
_XMP = b"\x0bXMP DataXMP"
# XMP is not cut into sub-blocks. From any byte of this ramp, a reader is led to its end.
_XMP_TRAILER = bytes([1, *range(255, -1, -1), 0])
# Looping, a colour profile, ImageMagick's gamma, and the mark on kquant's own files.
_NOT_COPIED = (*gif.LOOP_APPLICATIONS, b"ICCRGBG1012", b"ImageMagick", marks.GIF_APPLICATION)


class _Extension(NamedTuple):
    kind: bytes
    body: bytes
    is_late: bool = False  # it follows the first frame

    @property
    def xmp(self) -> bytes:
        if self.kind != gif.APPLICATION or not self.body.startswith(_XMP):
            return b""
        packet = self.body.removeprefix(_XMP)
        if packet.endswith(_XMP_TRAILER):
            return packet.removesuffix(_XMP_TRAILER)
        return gif.join_sub_blocks(packet)


def read(data: bytes) -> Fields:
    found = list(_extensions(data))
    texts = [comment(gif.join_sub_blocks(each.body)) for each in found if each.kind == _COMMENT]
    return Fields(xmp=next((each.xmp for each in found if each.xmp), b""), texts=tuple(texts))


def add(output: bytes, fields: Fields) -> bytes:
    lines = [text if key == COMMENT else f"{key}: {text}" for key, text in fields.texts]
    extensions = [_Extension(_COMMENT, gif.make_sub_blocks(line.encode())) for line in lines]
    # A zero byte, as in UTF-16, would end the extension early.
    if (xmp := fields.xmp.rstrip(b"\0")) and b"\0" not in xmp:
        extensions.append(_Extension(gif.APPLICATION, _XMP + xmp + _XMP_TRAILER))
    return _insert(output, extensions)


def copy(source: bytes, output: bytes, revise: Revision) -> bytes:
    """Copies the comments and the application extensions."""
    return _insert(output, [_revised(each, revise) for each in _extensions(source)])


def _revised(extension: _Extension, revise: Revision) -> _Extension:
    if (xmp := revise.xmp(extension.xmp)) == extension.xmp or b"\0" in xmp:
        return extension
    return extension._replace(body=_XMP + xmp + _XMP_TRAILER)


def _extensions(data: bytes) -> Iterator[_Extension]:
    is_late = False
    for kind, start, end in gif.blocks(io.BytesIO(data)):
        is_late |= kind == gif.IMAGE
        is_application = kind == gif.APPLICATION and not data.startswith(_NOT_COPIED, start + 1)
        if is_application or kind == _COMMENT:
            yield _Extension(kind, data[start:end], is_late)


def _insert(output: bytes, extensions: list[_Extension]) -> bytes:
    if not extensions:
        return output
    blocks = gif.blocks(io.BytesIO(output))
    frames = [block for block in blocks if block.kind in (gif.GRAPHIC_CONTROL, gif.IMAGE)]
    start, end = frames[0].start - len(frames[0].kind), frames[-1].end
    early = [kind + body for kind, body, is_late in extensions if not is_late]
    late = [kind + body for kind, body, is_late in extensions if is_late]
    # GIF87a has no extensions.
    return b"".join([b"GIF89a", output[6:start], *early, output[start:end], *late, output[end:]])
