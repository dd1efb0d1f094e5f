"""The plain ways to give each pixel an entry: nearest colour, error diffusion, ordered dither."""

from functools import cache

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import chunks, in_parallel
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats, pack, unpack
from kquant.engine.nearest import LANES, nearest
from kquant.engine.scene import Choices, Scene, all_rivals, nearest_rivals
from kquant.engine.spaces import ColorSpace
from kquant.engine.texture import CRISP, LOCKED, edges_of_locked

# A fitted palette needs less than full strength, which leaves stray dots of far colours.
_MILD_DIFFUSION = 0.9
_MILD_ORDERING = 0.5


def nearest_entries(colors: Bytes, entries: Floats, space: ColorSpace) -> Bytes:
    """For colours of shape (n, 4), the nearest of the points `entries`. Opaque stays opaque."""
    points = space.encode(colors)
    opaque = np.flatnonzero(entries[:, 3] == 0)
    if len(opaque) == len(entries):
        return nearest(points, entries[:, :3])[0].astype(np.uint8)
    labels = nearest(points, entries)[0]
    strays = np.flatnonzero((colors[:, 3] == OPAQUE) & (entries[labels, 3] != 0))
    if len(strays) and len(opaque):
        labels[strays] = opaque[nearest(points[strays], entries[opaque])[0]]
    return labels.astype(np.uint8)


def map_nearest(scene: Scene, palette: Bytes) -> None:
    entries = scene.space.encode(palette)
    pixels, indices = scene.pixels.reshape(-1, 4), scene.indices.reshape(-1)

    def map_chunk(chunk: slice) -> None:
        is_free = scene.texture.reshape(-1)[chunk] != LOCKED
        np.copyto(
            indices[chunk], nearest_entries(pixels[chunk], entries, scene.space), where=is_free
        )

    in_parallel(map_chunk, chunks(len(pixels)), scene.jobs)


def keep_edges_crisp(scene: Scene, palette: Bytes) -> None:
    """Give the edges of text and lines their nearest entry: dither would fray them."""
    entries = scene.space.encode(palette)
    edges = [edges_of_locked(scene.texture, band) for band in scene.bands]
    for band, is_edge in zip(scene.bands, edges, strict=True):
        if is_edge.any():
            colors = unpack(pack(scene.pixels[band])[is_edge])
            scene.indices[band][is_edge] = nearest_entries(colors, entries, scene.space)
            scene.texture[band][is_edge] = CRISP


def map_floyd(scene: Scene, palette: Bytes, in_full: bool) -> None:
    points = scene.space.encode(palette)
    # Mixing two entries never leaves more error than the gap between them. More than that is of a
    # colour that the palette cannot show, and would smear into what comes next.
    limit = _widest_gap(points) * (np.ptp(points, axis=0) > 1e-5)
    diffuse(
        scene, Choices(points, all_rivals(len(points))), 1 if in_full else _MILD_DIFFUSION, limit
    )


def diffuse(
    scene: Scene,
    choices: Choices,
    strength: float,
    limit: Doubles,
    nudge: float = 0,
    alike_levels: float | None = None,
) -> None:
    """Floyd-Steinberg. Each pixel passes on the share `strength` of its error, up to `limit`.

    With `alike_levels`, a pixel tries only the rivals of its nearest entry, and colours about
    that close share one search for it. `nudge` adds a Bayer pattern to the first axis.
    """
    strengths, limits = np.full(4, strength, np.float32), limit.astype(np.float32)
    pattern = (2 * bayer(4) - 1) * np.float32(nudge)
    alike = (256 - 2 ** int(np.log2(np.clip(alike_levels or 1, 1, 8)))) * 0x01010101
    by_axis = None
    if alike_levels is not None and len(choices.points) > LANES:
        by_axis = np.ascontiguousarray(choices.points.T[: scene.axes])

    def diffuse_band(band: slice) -> None:
        scratch = np.zeros((4 * scene.width + 5200, 4), np.float32)
        kernels.diffuse(
            scene,
            choices,
            strengths,
            limits,
            pattern,
            by_axis,
            alike,
            band.start,
            band.stop,
            scratch,
        )

    in_parallel(diffuse_band, scene.bands, scene.jobs)


def map_ordered(scene: Scene, palette: Bytes, in_full: bool) -> None:
    map_nearest(scene, palette)
    points = scene.space.encode(palette)
    rivals = nearest_rivals(points)
    # In one order for every pixel, the pattern runs on unbroken where the nearest entry changes.
    rivals = np.take_along_axis(rivals, np.lexsort((rivals, points[rivals, 0])), axis=1)
    choices, thresholds = Choices(points, rivals), bayer(8)
    picks, strength = (64, 1) if in_full else (16, _MILD_ORDERING)

    def order_band(band: slice) -> None:
        scratch = np.empty((scene.width, 4), np.float32)
        kernels.order(scene, choices, thresholds, picks, strength, band.start, band.stop, scratch)

    in_parallel(order_band, scene.bands, scene.jobs)


@cache
def bayer(size: int) -> Floats:
    """Thresholds between 0 and 1, of shape (size, size), for a power of two."""
    ranks = np.zeros((1, 1))
    while len(ranks) < size:
        ranks = np.kron(np.ones((2, 2)), 4 * ranks) + np.kron([[0, 2], [3, 1]], np.ones_like(ranks))
    return ((ranks + 0.5) / size**2).astype(np.float32)


def _widest_gap(points: Floats) -> float:
    """The longest step needed to get from any entry to any other by way of the rest."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    reach, outside, widest = distances[0], np.arange(len(points)) > 0, 0.0
    while outside.any():
        entry = np.where(outside, reach, np.inf).argmin()
        widest, outside[entry] = max(widest, float(reach[entry])), False
        reach = np.minimum(reach, distances[entry])
    return widest
