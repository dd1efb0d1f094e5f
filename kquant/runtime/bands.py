"""Splits work into slices that depend on the image alone, so no result depends on the threads."""

# Small enough for a piece's float arrays to stay in the cache.
_CHUNK = 1 << 15


def chunks(count: int, size: int = _CHUNK) -> list[slice]:
    """Splits `range(count)` into slices of `size` items; the last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def equal_parts(length: int, count: int) -> list[slice]:
    """Splits `range(length)` into `count` slices whose lengths differ by at most one."""
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def small_bands(height: int, width: int) -> list[slice]:
    """Splits an image into bands of whole rows, small enough to keep temporary arrays cheap."""
    return chunks(height, max(1, 2 * _CHUNK // width))


def row_bands(height: int, width: int) -> list[slice]:
    """Splits an image's rows for threads: one band if it is small, or else a multiple of four."""
    count = 4 * min(max(1, round(height * width / 2**20)), height // 128)
    return equal_parts(height, 1 if count == 0 or height * width < 2**16 else count)


def even_bands(height: int, width: int, usual_pixels: int, least_pixels: int) -> list[slice]:
    """Splits an image's rows into an even number of bands of about `usual_pixels` each.

    An image with fewer than twice `least_pixels` stays in one band.
    """
    pixels = height * width
    count = min(2 * max(1, round(pixels / (2 * usual_pixels))), height)
    return equal_parts(height, 1 if pixels < 2 * least_pixels else count)
