"""One matplotlib figure for each kind of result."""

import io
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kquant.engine.cluster.kmeans import Clustering
from kquant.engine.cluster.knee import Knee
from kquant.engine.cluster.nearest import Labels
from kquant.engine.images import Bytes, Doubles
from kquant.engine.palette.fitting import PaletteFit
from kquant.engine.palette.k_curve import Curve
from kquant.engine.pca.basis import pca
from kquant.engine.sampling import sample_pixels

# A fixed salt makes SVG files reproducible, so that a rerun finds its plot unchanged.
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
_BLUE, _RED, _GREY, _INK = "#3f76b5", "#d1342f", "#b9c0c9", "#1c2430"
# Darker than paper, so that white pixels show.
_SCATTER_BACKGROUND = "#eceef1"
# Around dark marks, which would vanish among dark points.
_HALO = [withStroke(linewidth=3, foreground="white")]
_SPACE_NAMES = {"oklab": "Oklab", "rgb": "RGB"}
_VARIANCE_NOTE = (
    "These shares of the variance are of the distinct sampled colours in {space}, where k-means "
    "ran. Each counts once here; the fit weights it by its pixels.\n"
    "kquant stats and pca-color count every pixel, in RGB, so their shares differ."
)
_MOST_DOTS = 6000
_MOST_LABELLED_BARS = 8
# A date or a version would also make the files differ.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {"Software": None},
    ".svg": {"Date": None, "Creator": None},
}
_styled = style.context(["default", _STYLE])


@_styled
def as_file(figure: Figure, suffix: str) -> bytes:
    """Returns a PNG or SVG file, as `suffix` says: ".png" or ".svg"."""
    file = io.BytesIO()
    figure.savefig(file, format=suffix[1:], dpi=110, metadata=_METADATA[suffix])
    return file.getvalue()


def _two_panels() -> tuple[Figure, Axes, Axes]:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    return figure, left, right


@_styled
def elbow(result: Curve) -> Figure:
    """Plots the error against k, and the quality against the size."""
    figure, left, right = _two_panels()
    curve = result.points
    ks = [point.k for point in curve]
    knee, ticks = _error_curve(left, ks, [point.inertia for point in curve], result.knee, "colours")

    lossy = [(point.k, point.bytes / 1000, point.psnr) for point in curve if point.psnr is not None]
    right.plot([p[1] for p in lossy], [p[2] for p in lossy], "o-", color=_BLUE, markersize=4)
    for k, size, psnr in lossy:
        if k in ticks:
            right.annotate(str(k), (size, psnr), (7, -11), textcoords="offset points", size=9)
        if k == result.knee.k:
            _ring(right, size, psnr, knee)
    if len(lossy) < len(curve):
        exact = next(point for point in curve if point.psnr is None)
        label = f"lossless from k = {exact.k}"
        right.axvline(exact.bytes / 1000, color=_INK, linestyle=":", label=label)
        right.legend()
    size_label = f"{'estimated ' * result.is_estimated}size in KB, nearest-colour mapping"
    right.set(title="Quality against size, at each k", xlabel=size_label, ylabel="PSNR, dB")
    right.grid()
    return figure


@_styled
def point_elbow(
    ks: Sequence[int], inertias: Sequence[float], knee: Knee, fit: Clustering, points: Doubles
) -> Figure:
    """Plots the inertia against k, and the clusters at the knee."""
    figure, left, right = _two_panels()
    _error_curve(left, list(ks), inertias, knee, "clusters")
    centers = _scatter_points(right, points, fit.labels, fit.centers)
    right.scatter(*_xy(centers), s=_marker_area(knee.k), c="white", edgecolors=_INK)
    right.set_title(f"The clusters at k = {knee.k}")
    return figure


def _error_curve(
    axes: Axes, ks: list[int], inertias: Sequence[float], knee: Knee, noun: str
) -> tuple[str, list[int]]:
    """Plots the error against k. Returns the knee's label, and the k that are worth a label."""
    label = f"knee: k = {knee.k}" if knee.is_clear else f"no clear knee; chosen: k = {knee.k}"
    has_room = len(ks) <= 12 and all(9 * one <= 8 * other for one, other in pairwise(ks))
    ticks = ks if has_room else [k for k in ks if k.bit_count() == 1] or ks[::8]
    if knee.is_clear or not inertias[0]:
        heights = _log_log_curve(axes, ks, np.array(inertias), ticks)
        axes.set_title(f"Error against {noun}, on log-log axes")
    else:
        heights = _linear_curve(axes, ks, np.array(inertias), knee.k)
        axes.set_title(f"Error against {noun}")
    _ring(axes, knee.k, heights[ks.index(knee.k)], label)
    axes.set_xlabel(f"{noun}, k")
    axes.grid()
    return label, ticks


def _log_log_curve(axes: Axes, ks: list[int], inertias: Doubles, ticks: list[int]) -> Doubles:
    """Plots inertia on the log-log axes where a clear knee shows. Returns the plotted heights."""
    axes.plot(ks, inertias, "o-", color=_BLUE, markersize=4)
    axes.set_xscale("log", base=2)
    if inertias.all():
        axes.set_yscale("log")
    else:  # a logarithm has no place for 0
        least = min(inertias[inertias > 0], default=1)
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
    axes.set_xticks(ticks, [str(k) for k in ticks])
    axes.set_xticks([], minor=True)
    axes.set_ylabel("inertia")
    return inertias


def _linear_curve(axes: Axes, ks: list[int], inertias: Doubles, knee: int) -> Doubles:
    """Plots the RMS error and the chord by which an unclear knee is chosen. Returns the errors."""
    errors: Doubles = np.sqrt(inertias / inertias[0])
    ends = [ks[0], ks[-1]], errors[[0, -1]]
    axes.plot(ks, errors, "o-", color=_BLUE, markersize=4)
    axes.plot(*ends, "--", color=_GREY, label="line between the ends")
    gap = errors[ks.index(knee)], np.interp(knee, *ends)
    axes.plot([knee, knee], gap, ":", color=_RED, label="furthest below that line")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel(f"RMS error, as a share of that at k = {ks[0]}")
    axes.set_ylim(bottom=0)
    return errors


def _ring(axes: Axes, x: float, y: float, label: str) -> None:
    axes.plot(x, y, "o", markersize=12, fillstyle="none", color=_RED, mew=2, label=label)
    axes.legend()


@_styled
def variance(ratios: Doubles, kept: int, marked_share: float | None = None) -> Figure:
    """Plots each component's share of the variance, and the count that `marked_share` needs."""
    figure, left, right = _two_panels()
    numbers, is_few = np.arange(1, len(ratios) + 1), len(ratios) <= _MOST_LABELLED_BARS
    colors = [_BLUE if number <= kept else _GREY for number in numbers]
    bars = left.bar(numbers, ratios, 0.7 if len(ratios) <= 40 else 1, color=colors)
    if is_few:
        left.bar_label(bars, [f"{ratio:.2%}" for ratio in ratios], padding=3)
    left.set(title="Variance by component", xlabel="component", ylabel="share of the variance")
    left.set_ylim(0, 1.08 * ratios.max() or 1)

    totals = np.cumsum(ratios)
    right.plot(numbers, totals, "o-" if is_few else "-", color=_BLUE)
    summary = f"{totals[kept - 1]:.2%} with {kept}" if ratios.any() else "no variance to keep"
    _ring(right, kept, totals[kept - 1], summary)
    right.legend(loc="lower right")
    right.set(title="Variance kept", xlabel="components", ylim=(0, 1.08))
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5]))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    if marked_share and ratios.any():
        needed = int(np.searchsorted(totals, marked_share - 1e-10)) + 1
        corner = [1, needed, needed], [marked_share, marked_share, 0]
        right.plot(*corner, ":", color=_INK, label=f"{marked_share:.0%} needs {needed}")
        right.legend(loc="lower right")
    return figure


@_styled
def clustering(fit: PaletteFit, space: str) -> Figure:
    """Plots the path of each centre through the sampled colours, and the inertia along it."""
    figure, left, right = _two_panels()
    figure.supxlabel(_VARIANCE_NOTE.format(space=_SPACE_NAMES[space]), x=0.01, ha="left", size=9)
    history = fit.clustering.history
    centers = np.array([step.centers for step in history])
    paths = _scatter_colors(left, fit.points.astype(np.float64), fit.colors, centers)
    left.set_title("Sampled colours, and the path of each centre")
    _progress(left, right, paths, fit.clustering)
    return figure


@_styled
def point_clustering(fit: Clustering, points: Doubles) -> Figure:
    """Plots the path of each centre through the points, and the inertia along it."""
    figure, left, right = _two_panels()
    centers = np.array([step.centers for step in fit.history])
    left.set_title("The points by cluster, and the path of each centre")
    _progress(left, right, _scatter_points(left, points, fit.labels, centers), fit)
    return figure


def _progress(left: Axes, right: Axes, paths: Doubles, fit: Clustering) -> None:
    size = _marker_area(paths.shape[1])
    tracks = list(paths.swapaxes(0, 1))
    left.add_collection(LineCollection(tracks, colors=_INK, linewidths=1.2, path_effects=_HALO))
    left.scatter(*_xy(paths[-1]), s=size, c="white", edgecolors=_INK, label="end", zorder=3)
    left.scatter(
        *_xy(paths[0]), s=size / 3, c=_RED, edgecolors="white", lw=0.6, label="start", zorder=4
    )
    left.legend(reverse=True)

    right.plot([step.inertia for step in fit.history], "o-", color=_BLUE, markersize=4)
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    right.set(title="Inertia by iteration", xlabel="iteration", ylabel="inertia")
    right.grid()


@_styled
def palette_use(pixels: Bytes, palette: Bytes, shares: Doubles) -> Figure:
    """Plots where the entries lie and how much each is used, for a palette that had no k-means."""
    figure, left, right = _two_panels()
    colors = sample_pixels(pixels, _MOST_DOTS, 0)
    colors = colors if len(colors) else palette
    places = _scatter_colors(
        left, colors[:, :3].astype(np.float64), colors, palette[:, :3].astype(float)
    )
    size = _marker_area(len(palette))
    left.scatter(*_xy(places), s=size, c=palette / 255, edgecolors=_INK, path_effects=_HALO)
    left.set_title("Sampled colours and the palette; no k-means was needed")

    outline = 0.8 if len(palette) <= 64 else 0.2
    right.bar(range(len(palette)), shares, color=palette / 255, edgecolor=_INK, linewidth=outline)
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    right.yaxis.set_major_formatter(PercentFormatter(1))
    right.set(title="Pixels by palette entry", xlabel="entry", ylabel="share of the pixels")
    return figure


def _scatter_colors(axes: Axes, points: Doubles, colors: Bytes, others: Doubles) -> Doubles:
    """Plots `points` along their first two principal axes, and returns `others` on those axes."""
    # Two components need at least two rows. Repeating every row does not change them.
    basis = pca(np.tile(points, (2, 1)), 2)
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_DOTS]
    dots = basis.project(points[shown])
    axes.scatter(*_xy(dots), s=9, c=colors[shown] / 255, linewidths=0, rasterized=True)
    first, second = basis.explained_variance_ratio
    axes.set(xlabel=f"first axis, {first:.1%} of the variance", ylabel=f"second axis, {second:.1%}")
    axes.set_facecolor(_SCATTER_BACKGROUND)
    # Greys lie on a line, whose rounding noise must not be stretched to fill the height.
    least_reach = 0.05 * np.ptp(dots[:, 0])
    axes.update_datalim([(0, -least_reach), (0, least_reach)])
    return basis.project(others)


def _scatter_points(axes: Axes, points: Doubles, labels: Labels, others: Doubles) -> Doubles:
    """Does the same with a colour for each label. One or two columns are shown as they are."""
    colors = colormaps["tab10"](labels % 10, bytes=True)
    if points.shape[1] > 2:
        return _scatter_colors(axes, points, np.asarray(colors), others)
    points, others = (np.concatenate([each, 0 * each], axis=-1) for each in (points, others))
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_DOTS]
    axes.scatter(*_xy(points[shown]), s=12, c=np.asarray(colors)[shown] / 255, linewidths=0)
    return others[..., :2]


def _xy(points: Doubles) -> tuple[Doubles, Doubles]:
    return points[:, 0], points[:, 1]


def _marker_area(count: int) -> float:
    return 60 if count <= 32 else 20
