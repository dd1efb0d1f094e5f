"""Lists the items of an AVIF or HEIC file, and blanks those that are metadata."""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from kquant.formats.heif import boxes
from kquant.formats.reader import read_exactly

_BLANK = b"skip"  # readers pass over an item of a kind that they do not know
METADATA_KINDS = (b"Exif", b"mime", b"uri ", _BLANK)


class Item(NamedTuple):
    number: int
    kind: bytes
    kind_at: int  # where the kind stands in the file


def items(stream: BinaryIO) -> Iterator[Item]:
    for table in boxes.find(stream, b"meta/iinf"):
        first = table.start + (8 if table.read(stream, 1)[0] else 6)
        for entry in list(boxes.children(stream, table._replace(start=first))):
            body = entry.read(stream)
            end = 8 if body[0] > 2 else 6  # of its number
            yield Item(int.from_bytes(body[4:end]), body[end + 2 : end + 6], entry.start + end + 2)


def with_metadata_blanked(data: bytes) -> bytes:
    """Overwrites EXIF and XMP with zeros. Taking them out would break the file's offsets."""
    stream, blanked = io.BytesIO(data), bytearray(data)
    places = _places(stream)
    for item in items(stream):
        if item.kind in METADATA_KINDS:
            blanked[item.kind_at : item.kind_at + 4] = _BLANK
            for place in places.get(item.number, ()):
                blanked[place] = bytes(len(data[place]))
    return bytes(blanked)


def _places(stream: BinaryIO) -> dict[int, list[slice]]:
    """Reads from `iloc` where the data of each item lies."""
    places: dict[int, list[slice]] = {}
    inline = [box.start for box in boxes.find(stream, b"meta/idat")]
    for table in boxes.find(stream, b"meta/iloc"):
        fields = io.BytesIO(table.read(stream))

        def number(size: int, fields: BinaryIO = fields) -> int:
            return int.from_bytes(read_exactly(fields, size))

        version = number(4) >> 24
        (offset_size, length_size), (base_size, index_size) = (divmod(number(1), 16) for _ in "12")
        for _ in range(number(id_size := 4 if version > 1 else 2)):
            item, is_inline, _reference = number(id_size), version and number(2) & 15, number(2)
            base = number(base_size) + sum(inline[:1] if is_inline else ())
            for _ in range(number(2)):
                number(index_size if version else 0)
                start = base + number(offset_size)
                places.setdefault(item, []).append(slice(start, start + number(length_size)))
    return places
