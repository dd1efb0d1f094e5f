"""k-means and its elbow on plain points, with results that can plot themselves."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from kquant.engine.cluster import kmeans as engine
from kquant.engine.cluster.knee import Knee, find_knee
from kquant.engine.images import Doubles
from kquant.operations.drawable import Plottable
from kquant.options.values import read_ks

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart
    from numpy.typing import ArrayLike

_Settings = ParamSpec("_Settings")
_MOST_K = 12  # by default
_NEGLIGIBLE = 1e-9  # of the inertia at the first k


@dataclass(frozen=True, eq=False)
class PointClustering(engine.Clustering, Plottable):
    """What `kmeans` returns: a `Clustering` with its `points`, which it can `plot`."""

    points: Doubles = field(repr=False)

    def chart(self) -> "Chart":
        from kquant.figures import plots

        return plots.point_clustering(self, self.points)


@dataclass(frozen=True, eq=False)
class PointElbow(Plottable):
    """What `kmeans_elbow` returns: one of the `fits`, and of the `inertias`, for each of `ks`.

    `best` is the fit at the `knee`. Unless `knee_is_clear`, that is only a compromise.
    """

    ks: tuple[int, ...]
    inertias: tuple[float, ...]
    knee: int
    knee_is_clear: bool
    fits: tuple[PointClustering, ...] = field(repr=False)

    @property
    def best(self) -> PointClustering:
        return self.fits[self.ks.index(self.knee)]

    def chart(self) -> "Chart":
        from kquant.figures import plots

        knee = Knee(self.knee, self.knee_is_clear)
        return plots.point_elbow(self.ks, self.inertias, knee, self.best, self.best.points)


def _with_points(
    fit: "Callable[Concatenate[ArrayLike, _Settings], engine.Clustering]",
) -> "Callable[Concatenate[ArrayLike, _Settings], PointClustering]":
    @wraps(fit)
    def fit_and_keep(points: "ArrayLike", *more: Any, **settings: Any) -> PointClustering:
        table = engine.as_points(points, "points").copy()
        return PointClustering(**vars(fit(table, *more, **settings)), points=table)

    keeping: Callable[..., PointClustering] = fit_and_keep
    return keeping


kmeans = _with_points(engine.kmeans)


def kmeans_elbow(
    points: "ArrayLike", ks: Iterable[int] | str | None = None, **settings: Any
) -> PointElbow:
    """Runs `kmeans` on the rows of `points` for each of `ks`, and finds the knee of the inertia.

    `ks` are numbers of clusters, or text such as "1-8,16"; the default is 1 to 12. The knee is the
    k after which further clusters gain little. Other keywords are those of `kmeans`.
    """
    points = engine.as_points(points, "points").copy()
    counts = read_ks("ks", range(1, min(_MOST_K, len(points)) + 1) if ks is None else ks)
    fits = tuple(
        PointClustering(**vars(engine.kmeans(points, k, **settings)), points=points) for k in counts
    )
    inertias = tuple(fit.inertia for fit in fits)
    knee = find_knee(counts, inertias, _NEGLIGIBLE * inertias[0], points.shape[1])
    return PointElbow(counts, inertias, *knee, fits)
