"""Compress images to a palette fitted by k-means. `quantize` is the place to start."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kquant.api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The API loads on first use, because the programs must limit BLAS's threads before NumPy loads.
    import kquant.api

    if name != "__all__" and name not in kquant.api.__all__:
        raise AttributeError(f"module 'kquant' has no attribute {name!r}")
    return getattr(kquant.api, name)


def __dir__() -> list[str]:
    return sorted([*__getattr__("__all__"), "__version__"])
