"""The base class for a file in a lossy format, whose picture a library can encode again."""

import io
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from PIL import Image

from kquant.types import Effort


class Dial(NamedTuple):
    """A codec's settings. One more of the position about halves its quantisation steps."""

    low: float
    high: float
    start: float  # where a photo scores about 85
    slope: float = 0.5  # what one more takes from the log of the score's distance to 100


class Codec(ABC):
    """One file. The constructor only parses it, and expects that it can be decoded."""

    dial: Dial

    def __init__(self, data: bytes) -> None:
        self.data = data

    @abstractmethod
    def obstacle(self) -> str | None:
        """Returns what would be lost, beside some detail, if the picture were encoded again."""

    @abstractmethod
    def picture(self) -> Image.Image:
        """Decodes the samples as they are stored. Of its `info`, only the profile is left."""

    @abstractmethod
    def level_at(self, position: float) -> int:
        """Converts a position of the `dial` to the number that `encode` takes."""

    @abstractmethod
    def encode(self, picture: Image.Image, level: int, effort: Effort) -> bytes:
        """Encodes the picture or a part of it, with its profile and no other metadata."""

    @abstractmethod
    def finished(self, picture: Image.Image, level: int, effort: Effort, trial: bytes) -> bytes:
        """Returns the whole new file. `trial` is what `encode` gave for these arguments."""

    def largest_trial(self, size: float) -> float:
        """Returns the most bytes that `encode` can give for a `finished` file of this size."""
        return size

    def repacked(self) -> bytes:
        """Returns the file in as few bytes as it can have without any loss."""
        return self.data

    def least_repacked_size(self) -> float:
        """Returns a size that `repacked` is unlikely to beat, without doing its work."""
        return len(self.data)


def with_profile_only(image: Image.Image) -> Image.Image:
    """Returns the decoded pixels, without an orientation that a reader would apply."""
    picture = image.copy()
    picture.info = {"icc_profile": image.info.get("icc_profile")}
    return picture


def saved(picture: Image.Image, format: str, **settings: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, icc_profile=picture.info.get("icc_profile") or b"", **settings)
    return file.getvalue()
