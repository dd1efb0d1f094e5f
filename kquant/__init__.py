"""Compress images to a palette fitted by k-means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kquant.api import elbow as elbow
    from kquant.api import pca_color as pca_color
    from kquant.api import pca_stack as pca_stack
    from kquant.api import quantize as quantize
    from kquant.api import shared_palette as shared_palette
    from kquant.api import stats as stats
    from kquant.batch.api import run_batch as run_batch
    from kquant.engine.kmeans import kmeans as kmeans
    from kquant.engine.pca import pca as pca
    from kquant.errors import KquantError as KquantError

__version__ = "0.1.0"

# Names load on first use, so that `kquant --version` does not pay for NumPy.
_HOMES = {
    "KquantError": "errors",
    "elbow": "api",
    "kmeans": "engine.kmeans",
    "pca": "engine.pca",
    "pca_color": "api",
    "pca_stack": "api",
    "quantize": "api",
    "run_batch": "batch.api",
    "shared_palette": "api",
    "stats": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kquant' has no attribute {name!r}")
    return getattr(import_module(f"kquant.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
