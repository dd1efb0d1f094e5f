"""The plain ways to give each pixel an entry: nearest colour, error diffusion, ordered dither."""

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import chunks, in_parallel
from kquant.engine.images import OPAQUE, Bytes, Floats
from kquant.engine.nearest import LANES, nearest
from kquant.engine.scene import Choices, Scene, all_rivals, nearest_rivals
from kquant.engine.spaces import ColorSpace
from kquant.engine.texture import LOCKED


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


def map_floyd(scene: Scene, palette: Bytes) -> None:
    points = scene.space.encode(palette)
    # Mixing two entries never leaves more error than the gap between them. More than that is of a
    # colour that the palette cannot show, and would smear into what comes next.
    limit = _widest_gap(points) * (np.ptp(points, axis=0) > 1e-5)
    diffuse(scene, Choices(points, all_rivals(len(points))), np.ones(4), limit, exhaustive=True)


def diffuse(
    scene: Scene,
    choices: Choices,
    strength: "np.typing.ArrayLike",
    limit: "np.typing.ArrayLike",
    nudge: float = 0,
    exhaustive: bool = False,
    alike: int = 0xFCFCFCFC,
) -> None:
    """Floyd-Steinberg, among the rivals of each pixel's nearest entry unless `exhaustive`."""
    strength, limit = np.asarray(strength, np.float32), np.asarray(limit, np.float32)
    pattern = (2 * bayer(4) - 1) * np.float32(nudge)
    by_axis = None
    if not exhaustive and len(choices.points) > LANES:
        by_axis = np.ascontiguousarray(choices.points.T[: scene.axes])

    def diffuse_band(band: slice) -> None:
        scratch = np.zeros((4 * scene.width + 8192, 4), np.float32)
        kernels.diffuse(
            scene, choices, strength, limit, pattern, by_axis, alike, band.start, band.stop, scratch
        )

    in_parallel(diffuse_band, scene.bands, scene.jobs)


def map_ordered(scene: Scene, palette: Bytes) -> None:
    map_nearest(scene, palette)
    points = scene.space.encode(palette)
    rivals = nearest_rivals(points)
    # In one order for every pixel, the pattern runs on unbroken where the nearest entry changes.
    rivals = np.take_along_axis(rivals, np.lexsort((rivals, points[rivals, 0])), axis=1)
    choices, thresholds = Choices(points, rivals), bayer(16)

    def order_band(band: slice) -> None:
        scratch = np.empty((scene.width, 4), np.float32)
        kernels.order(scene, choices, thresholds, band.start, band.stop, scratch)

    in_parallel(order_band, scene.bands, scene.jobs)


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
