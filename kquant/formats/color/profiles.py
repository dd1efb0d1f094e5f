"""Opens the ICC profile of an image. Only an image that has one loads LittleCMS."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kquant.formats.color.littlecms import Profile

_MODES = {b"RGB ": "RGBA", b"GRAY": "L", b"CMYK": "CMYK"}


def open_profile(data: object, *, is_grey: bool, is_cmyk: bool = False) -> "Profile | None":
    """Opens a profile. Like viewers, it ignores one that is damaged or for other channels."""
    fitting = ("CMYK",) if is_cmyk else ("L", "RGBA") if is_grey else ("RGBA",)
    return _parse(data) if isinstance(data, bytes) and _mode_of(data) in fitting else None


def _mode_of(data: bytes) -> str:
    return _MODES.get(data[16:20], "")


@lru_cache(maxsize=8)  # a folder from one camera has one profile
def _parse(data: bytes) -> "Profile | None":
    from kquant.formats.color.littlecms import Profile

    try:
        return Profile(data, _mode_of(data))
    except (OSError, ValueError):
        return None
