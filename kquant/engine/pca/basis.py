"""Principal component analysis, on the smaller of the covariance and Gram matrices."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kquant.engine.images import Doubles
from kquant.engine.pca.eigen import leading_eigenpairs
from kquant.errors import KquantError
from kquant.runtime.bands import chunks

Table = NDArray[Any]

# Rows keep their own type, often one byte a value, and become doubles a block at a time.
_BLOCK_VALUES = 1 << 22
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Basis:
    """The principal axes of a table of rows.

    `components`, of shape (n, columns), are orthonormal, the one with most variance first, and the
    largest entry of each is positive. `mean` is subtracted from a row before it is projected, and
    the row is divided by `scale`, which is 1 unless standardised. `explained_variance` is the
    variance along each component, and `explained_variance_ratio` its share of the total, or 0 for
    constant data.
    """

    components: Doubles
    mean: Doubles
    scale: Doubles
    explained_variance: Doubles
    explained_variance_ratio: Doubles

    def project(self, rows: ArrayLike) -> Doubles:
        """Turns rows of shape (..., columns) into their coefficients, of shape (..., n)."""
        centred = _of_width(rows, len(self.mean), "rows") - self.mean
        centred /= self.scale
        return centred @ self.components.T

    def recover(self, coefficients: ArrayLike) -> Doubles:
        """Turns coefficients of shape (..., n) back into rows, in their original units."""
        rows: Doubles = (
            _of_width(coefficients, len(self.components), "coefficients") @ self.components
        )
        rows *= self.scale
        rows += self.mean
        return rows


def pca(
    rows: ArrayLike,
    n_components: int | None = None,
    *,
    standardize: bool = False,
    variance: float | None = None,
) -> Basis:
    """Finds the directions in which `rows`, of shape (samples, columns), vary most.

    This is principal component analysis (Pearson, "On lines and planes of closest fit to systems of
    points in space", 1901), by the eigenvectors of the covariance matrix, or of the Gram matrix if
    there are more columns than samples.

    The basis has `n_components` components, or the fewest that keep the share `variance`, or else
    min(samples, columns). `standardize` first scales each column to unit variance.
    """
    table = _numbers(rows, "rows")
    if table.ndim != 2 or table.size == 0:
        raise KquantError(f"PCA needs a non-empty table of rows, not the shape {table.shape}")
    count = _checked_count(table, n_components, variance)
    samples, columns = table.shape
    with np.errstate(over="ignore", invalid="ignore"):
        mean = _mean(table)
        scale = _deviation(table, mean) if standardize else np.ones(columns)
        products = _products(table, mean, scale)
        total = float(np.trace(products))
    if not (np.isfinite(total) and np.isfinite(scale).all()):
        raise KquantError("the rows hold values too large to square; scale them down")

    values, vectors = leading_eigenpairs(products, count)
    values = np.maximum(values, 0)
    ratios = values / (total or 1)
    if variance is not None:
        needed = np.searchsorted(np.cumsum(ratios), variance - _ROUNDING) + 1 if total else 1
        values, vectors, ratios = values[:needed], vectors[:, :needed], ratios[:needed]
    if columns > samples:
        vectors = _axes_from_gram(table, mean, scale, vectors)
    return Basis(_with_fixed_signs(vectors.T), mean, scale, values / max(samples - 1, 1), ratios)


def blocks(length: int, values_each: int) -> list[slice]:
    """Cuts `length` rows into slices that are each small enough to convert to doubles."""
    return chunks(length, max(1, _BLOCK_VALUES // values_each))


def _numbers(values: ArrayLike, name: str) -> Table:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise KquantError(f"the {name} must all have the same length") from error
    if array.dtype.kind not in "buif":
        raise KquantError(f"the {name} must be real numbers, not {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise KquantError(f"the {name} hold NaN or infinity")
    return array


def _of_width(values: ArrayLike, width: int, name: str) -> Table:
    array = _numbers(values, name)
    if array.shape[-1:] != (width,):
        raise KquantError(f"the {name} must have {width} columns, not the shape {array.shape}")
    return array


def _checked_count(table: Table, n_components: object, variance: object) -> int:
    most = int(min(table.shape))
    if variance is not None:
        if n_components is not None:
            raise KquantError("n_components and variance cannot be used together")
        if not (isinstance(variance, Real) and 0 < float(variance) <= 1):
            raise KquantError(f"variance must be above 0 and at most 1, not {variance!r}")
    if n_components is None:
        return most
    if not (isinstance(n_components, Integral) and 1 <= int(n_components) <= most):
        raise KquantError(
            f"n_components must be a whole number from 1 to {most} for {table.shape[0]} rows "
            f"of {table.shape[1]} columns, not {n_components!r}"
        )
    return int(n_components)


def _mean(table: Table) -> Doubles:
    # A sum's rounding error would give a constant column some variance, which scaling magnifies.
    is_constant = table.min(axis=0) == table.max(axis=0)
    mean: Doubles = table.mean(axis=0, dtype=np.float64)
    mean[is_constant] = table[0, is_constant]
    return mean


def _deviation(table: Table, mean: Doubles) -> Doubles:
    squares = sum(np.square(table[part] - mean).sum(axis=0) for part in blocks(*table.shape))
    return np.where(squares > 0, np.sqrt(squares / len(table)), 1)


def _centred(table: Table, mean: Doubles, scale: Doubles) -> Doubles:
    centred: Doubles = table - mean
    centred /= scale
    return centred


def _column_blocks(table: Table, mean: Doubles, scale: Doubles) -> Iterator[Doubles]:
    """Yields the centred table's transpose, some rows at a time."""
    for part in blocks(*table.T.shape):
        yield _centred(table[:, part], mean[part], scale[part]).T


def _products(table: Table, mean: Doubles, scale: Doubles) -> Doubles:
    """Returns the smaller of XᵀX and XXᵀ for the centred table X. They share their eigenvalues."""
    samples, columns = table.shape
    row_blocks = (_centred(table[part], mean, scale) for part in blocks(samples, columns))
    products = np.zeros((min(table.shape),) * 2)
    for block in _column_blocks(table, mean, scale) if columns > samples else row_blocks:
        products += block.T @ block
    return products


def _axes_from_gram(table: Table, mean: Doubles, scale: Doubles, vectors: Doubles) -> Doubles:
    axes = np.concatenate([block @ vectors for block in _column_blocks(table, mean, scale)])
    # Past the rank an axis has length 0. QR completes the basis where dividing would give NaN.
    return np.linalg.qr(axes)[0]


def _with_fixed_signs(components: Doubles) -> Doubles:
    sizes = np.abs(components)
    # The first of near ties, so that rounding cannot flip an axis such as (0.707, -0.707).
    largest = (sizes >= sizes.max(axis=1, keepdims=True) - _ROUNDING).argmax(axis=1)
    signs = np.sign(components[np.arange(len(components)), largest])
    return np.ascontiguousarray(components * signs[:, None])
