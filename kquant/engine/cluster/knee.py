"""Where a curve of inertia against k stops paying for more colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A knee is clear when the curve falls this many times faster into it than anywhere after it.
_CLEAR_RATIO = 2.0


class Knee(NamedTuple):
    k: int
    is_clear: bool


def find_knee(
    ks: Sequence[int], inertias: Sequence[float], invisible: float, axes: int = 3
) -> Knee:
    """Finds the k after which more colours gain little, from the inertia at each of `ks`.

    The knee is clear where the curve, on log-log axes, falls much faster into a point than anywhere
    after it, as it does for natural clusters. `ks` must rise. `invisible` is an inertia too small
    to see, below which gains do not count.
    """
    if inertias[0] == 0 or len(ks) == 1:
        return Knee(ks[0], inertias[0] == 0)
    errors = np.asarray(inertias) + invisible
    slopes = -np.diff(np.log(errors)) / np.diff(np.log(ks))
    # Nothing is known beyond the last k, unless there is no error left.
    beyond = 0 if inertias[-1] == 0 else np.inf
    later = np.append(np.maximum.accumulate(slopes[::-1])[::-1][1:], beyond)
    # On log-log axes, a cloud without clusters falls with a slope of 2 over its number of `axes`.
    ratios = slopes / np.maximum(later, 2 / min(axes, 3))
    if len(clear := np.flatnonzero(ratios >= _CLEAR_RATIO)):
        # An earlier one only parts groups of clusters.
        return Knee(ks[1 + int(clear[-1])], True)
    # Otherwise, where the RMS error sags furthest below the line between its ends.
    rms = np.sqrt(errors)
    sag = np.interp(ks, [ks[0], ks[-1]], rms[[0, -1]]) - rms
    return Knee(ks[1 + int(sag[1:].argmax())], False)
