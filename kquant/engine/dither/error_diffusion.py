"""Error diffusion: Floyd and Steinberg, "An adaptive algorithm for spatial gray scale" (1976)."""

from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.dither.candidates import LANES, CandidateTable, alike_bits, all_candidates
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.dither.ordered import bayer
from kquant.engine.images import Bytes, Doubles, Floats, IndexedImage
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.threads import in_parallel

# A fitted palette needs less than full strength, which leaves stray dots of far colours.
_MILD = 0.9
# A pattern spreads the rare white dots of a dark colour evenly, where they would form streaks.
_PANEL_NUDGE = 0.3


class DiffusionRules(NamedTuple):
    """The fields of `diffusion` in _kernels/diffuse.h."""

    strength: Floats
    limit: Floats
    pattern: Floats
    by_axis: Floats | None
    alike: int


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers by plain error diffusion, with no regard for the size of the file."""
    points = frame.space.encode(palette.colors)
    # Mixing two entries never leaves more error than the gap between them. More than that is of a
    # colour that the palette cannot show, and would smear into what comes next.
    limit = _widest_gap(points) * (np.ptp(points, axis=0) > 1e-5)
    table = CandidateTable(points, all_candidates(len(points)))
    strength = params.dither_strength * (1 if palette.is_sparse else _MILD)
    indices = diffuse(frame, table, params.jobs, strength, limit, _PANEL_NUDGE * palette.is_panel)
    return IndexedImage(palette.colors, indices)


def diffuse(
    frame: DitherFrame,
    table: CandidateTable,
    jobs: int | None,
    strength: float,
    limit: Doubles,
    nudge: float = 0,
    alike_levels: float | None = None,
) -> Bytes:
    """Returns indices in which each pixel has passed the share `strength` of its error on.

    `limit` caps that error on each axis. With `alike_levels`, a pixel tries only the candidates of
    its nearest entry, and colours about that close share one search for it. `nudge` adds a Bayer
    pattern to the first axis.
    """
    guesses = alike_levels is not None and len(table.points) > LANES
    rules = DiffusionRules(
        strength=np.full(4, strength, np.float32),
        limit=limit.astype(np.float32),
        pattern=(2 * bayer(4) - 1) * np.float32(nudge),
        by_axis=np.ascontiguousarray(table.points.T[: frame.axes]) if guesses else None,
        alike=alike_bits(alike_levels or 1),
    )
    indices = frame.locked_indices.copy()

    def diffuse_band(band: slice) -> None:
        kernels.diffuse(frame, table, rules, band.start, band.stop, indices)

    in_parallel(diffuse_band, frame.bands, jobs)
    return indices


def _widest_gap(points: Floats) -> float:
    """Returns the longest edge in the minimum spanning tree of the entries."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    reach, outside, widest = distances[0], np.arange(len(points)) > 0, 0.0
    while outside.any():
        entry = np.where(outside, reach, np.inf).argmin()
        widest, outside[entry] = max(widest, float(reach[entry])), False
        reach = np.minimum(reach, distances[entry])
    return widest
