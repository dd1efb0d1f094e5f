"""What `shrink` asks of each kind of file."""

from typing import NamedTuple, Protocol

from kquant.errors import KquantError


class ObstacleError(KquantError):
    """A lossy encoding would lose more than some detail."""


class Lossy(NamedTuple):
    """A whole file, and how far its picture is from the source's."""

    data: bytes
    score: float
    psnr: float | None


class Route(Protocol):
    """The two ways to a smaller version of one file. Both keep all that surrounds its picture."""

    def lossy(self, most_bytes: float) -> Lossy | None:
        """Returns the smallest file of the quality asked for, or None if it is not worth a search.

        It raises `ObstacleError`, `QualityNotReachedError`, or `OverBudgetError` if it gives up at
        `most_bytes`.
        """

    def lossless(self) -> bytes: ...

    def least_lossless_size(self) -> float:
        """Returns, at little cost, a size that `lossless` is unlikely to beat."""
