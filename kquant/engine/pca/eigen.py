"""The largest eigenvalues of a covariance or Gram matrix, and their vectors."""

import numpy as np

from kquant.engine.images import Doubles

# A full decomposition is cubic: under a second up to this size, and many seconds at twice it.
_ALWAYS_SOLVED_WHOLE = 1500
# Spare vectors speed up convergence of the last ones asked for.
_SPARE_VECTORS = 12
_LEAST_BLOCK = 64
_KRYLOV_DEPTH = 8


def leading_eigenpairs(matrix: Doubles, count: int) -> tuple[Doubles, Doubles]:
    """Returns the largest eigenvalues of a symmetric matrix, and their vectors as columns.

    A few pairs of a large matrix come from a block Krylov subspace. They are then close, not exact,
    but each value is still exactly the variance along its vector.
    """
    block = max(count + _SPARE_VECTORS, _LEAST_BLOCK)
    if len(matrix) <= max(_ALWAYS_SOLVED_WHOLE, 2 * block * _KRYLOV_DEPTH):
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    subspace, mapped = _krylov_subspace(matrix, block)
    values, vectors = np.linalg.eigh(subspace @ mapped.T)
    return values[::-1][:count], subspace.T @ vectors[:, ::-1][:, :count]


def _krylov_subspace(matrix: Doubles, block: int) -> tuple[Doubles, Doubles]:
    """Returns orthonormal rows that span a random block and its powers, and their images."""
    random = np.random.default_rng(0)
    subspace = np.empty((block * _KRYLOV_DEPTH, len(matrix)))
    mapped = np.empty_like(subspace)
    rows = random.standard_normal((block, len(matrix)))
    for start in range(0, len(subspace), block):
        known = subspace[:start]
        # Faint noise supplies new directions once the matrix's rank is used up.
        rows = rows / (np.abs(rows).max() or 1) + 1e-11 * random.standard_normal(rows.shape)
        for _ in range(2):  # one pass leaves rounding error as large as that noise
            rows -= (rows @ known.T) @ known
        subspace[start : start + block] = rows = _orthonormal(rows, known)
        mapped[start : start + block] = rows = rows @ matrix
    return subspace, mapped


def _orthonormal(rows: Doubles, known: Doubles) -> Doubles:
    rows = np.linalg.qr(rows.T)[0].T
    # Scaling up the faint directions also scaled up what they had left of the known ones.
    rows -= (rows @ known.T) @ known
    orthonormal: Doubles = np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
    return orthonormal
