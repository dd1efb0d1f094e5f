from kquant.engine.images import Bytes, Shorts, Words

def lzw_compress(
    preferred: Bytes, alternative: Bytes, code_size: int, period: int = 0
) -> bytes: ...
def unfilter(rows: Bytes, pixel_bytes: int) -> bool: ...
def find_last_block(stream: bytearray) -> tuple[int, int]: ...
def tokenize(
    data: Bytes,
    hints: Shorts,
    start: int,
    stop: int,
    depth: int,
    litlens: Shorts,
    distances: Shorts,
) -> int: ...
def pack_bits(values: Words, widths: Bytes, packed: Bytes) -> None: ...
