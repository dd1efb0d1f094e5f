"""A result's pictures of itself: its preview and its plot."""

import os
from abc import ABC, abstractmethod
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from kquant.errors import OptionError
from kquant.runtime.files import Destination, is_file_object, path_of, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart


class Figure(bytes):
    """The bytes of a PNG or SVG file, which a notebook shows as a picture."""

    def _repr_png_(self) -> bytes | None:
        return bytes(self) if self.startswith(b"\x89PNG") else None

    def _repr_svg_(self) -> str | None:
        return None if self._repr_png_() else self.decode()

    def __repr__(self) -> str:
        return f"<figure of {len(self):,} bytes>"


class Plottable(ABC):
    """A result that has a plot. The figures are imported only when one is drawn."""

    def plot(self, path: Destination | None = None) -> Figure:
        """Returns the chart that `--plot` draws, and also writes it to `path` if one is given.

        It is a PNG, or an SVG if `path` ends in `.svg`. This needs the extra `plot`.
        """
        name = Path("plot.png") if path is None else path_of(path)
        if is_file_object(path) and name.suffix.lower() != ".svg":
            name = Path("plot.png")
        check_plot_path(name)
        return _saved(self.draw_plot(name.suffix), path)

    def draw_plot(self, suffix: str) -> bytes:
        """Returns the chart as a file of the kind that `suffix` names."""
        from kquant.figures import plots

        return plots.as_file(self.chart(), suffix.lower())

    @abstractmethod
    def chart(self) -> "Chart":
        """Returns the plot as a Matplotlib figure."""


class Drawable(Plottable):
    """A result that can also draw a preview of itself."""

    def preview(self, path: Destination | None = None) -> Figure:
        """Returns the PNG that `--preview` draws, and also writes it to `path` if one is given."""
        if not (path is None or is_file_object(path) or path_of(path).suffix.lower() == ".png"):
            raise OptionError(f"a preview must end in .png, not {str(path)!r}")
        return _saved(self.draw_preview(), path)

    @abstractmethod
    def draw_preview(self) -> bytes:
        """Returns a PNG file of the source beside the result."""

    def _repr_png_(self) -> bytes:
        return self.draw_preview()


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuses, before any work, a plot that could not be drawn."""
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise OptionError(f"--plot writes .png or .svg, not {os.fspath(path)!r}")
    if find_spec("matplotlib") is None:
        raise OptionError(
            "--plot needs matplotlib, which comes with the extra `plot`: "
            "run pip install '.[plot]' in kquant's source folder, or pip install matplotlib"
        )


def _saved(data: bytes, path: Destination | None) -> Figure:
    if path is not None:
        save(data, path)
    return Figure(data)
