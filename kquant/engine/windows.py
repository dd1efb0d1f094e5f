"""The largest value, the smallest and the mean in a square around each pixel."""

from typing import TypeVar

import numpy as np

from kquant.engine.images import Bytes, Floats, Mask

Plane = TypeVar("Plane", Bytes, Mask)


def largest(plane: Plane, radius: int) -> Plane:
    result = plane.copy()
    for view in (result, result.T):
        reach = 0
        while step := min(reach + 1, radius - reach):
            np.maximum(view[step:], view[:-step], out=view[step:])
            np.maximum(view[:-step], view[step:], out=view[:-step])
            reach += step
    return result


def smallest(plane: Plane, radius: int) -> Plane:
    return ~largest(~plane, radius)


def mean(plane: Bytes | Mask, radius: int) -> Floats:
    """Past the borders, the outermost pixels repeat."""
    side = 2 * radius + 1
    sums = np.pad(plane, (radius + 1, radius), "edge").cumsum(axis=0, dtype=np.int32)
    sums = (sums[side:] - sums[:-side]).cumsum(axis=1, dtype=np.int32)
    return np.asarray((sums[:, side:] - sums[:, :-side]) / (side * side), np.float32)
