"""The `--plot` chart. Only drawing one imports matplotlib."""

import io
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from kquant.errors import OptionError

if TYPE_CHECKING:
    from kquant.operations.pca_stack import StackResult
    from kquant.operations.result import Result

# Without a fixed salt and with a date, no two SVG files would be alike, and no rerun `unchanged`.
_STYLE = {
    "svg.hashsalt": "kquant",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
}
_METADATA = {".png": {"Software": None}, ".svg": {"Date": None, "Creator": None}}


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse, before any work, a plot that could not be drawn."""
    if Path(path).suffix.lower() not in _METADATA:
        raise OptionError(f"--plot writes .png or .svg, not {os.fspath(path)!r}")
    if find_spec("matplotlib") is None:
        raise OptionError(
            "--plot needs matplotlib, which comes with the extra `plot`: "
            "run pip install '.[plot]' in kquant's source folder, or pip install matplotlib"
        )


def draw_plot(result: "Result | StackResult", suffix: str) -> bytes:
    """A PNG or SVG file, as `suffix` says: ".png" or ".svg"."""
    from matplotlib import style

    from kquant.cli.plot_figures import figure_for

    file, suffix = io.BytesIO(), suffix.lower()
    with style.context(["default", _STYLE]):
        figure_for(result).savefig(file, format=suffix[1:], dpi=110, metadata=_METADATA[suffix])
    return file.getvalue()
