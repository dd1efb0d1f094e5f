"""`--alpha data`: four channels that count alike, as in a game's packed textures."""

import numpy as np

from kquant.engine.cluster import seeding
from kquant.engine.cluster.kmeans import lloyd
from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.exact import distinct, entry_order, first_colors
from kquant.engine.images import Bytes, IndexedImage, Raster, pack, to_rgba, unpack
from kquant.engine.palette.fitting import TOLERANCE, cluster
from kquant.engine.params import EngineParams
from kquant.runtime.bands import chunks, small_bands


def fit_channels(pixels: Bytes, pins: Bytes, params: EngineParams) -> Bytes:
    """Returns the `params.k` entries, `pins` among them, with the least squared error in RGBA."""
    spares = first_colors(pixels, params.k + 1)
    colors = distinct(pins, spares)
    if len(colors) > params.k:
        packed = pack(pixels).ravel()
        if len(packed) > params.sample:
            packed = np.random.default_rng(params.seed).choice(packed, params.sample)
        packed, counts = np.unique(np.append(packed, pack(spares)), return_counts=True)
        points, weights = unpack(packed).astype(np.float32), counts.astype(np.float64)
        fit = cluster(points, weights, min(params.k, len(points)), params)
        if len(pins):
            masses = np.append(np.zeros(len(pins)), fit.masses(weights))
            start = seeding.merge_closest(
                np.vstack([pins, fit.centers]), masses, params.k, len(pins)
            )
            fit = lloyd(points, weights, start, params.iterations, TOLERANCE, len(pins))
        colors = distinct(pins, np.rint(fit.centers).astype(np.uint8), spares)[: params.k]
    return colors[entry_order(colors)]


def map_channels(pixels: Bytes, colors: Bytes) -> IndexedImage:
    """Maps each pixel to the entry with the least squared error over its four channels."""
    row, entries = pixels.reshape(-1, 4), colors.astype(np.float32)
    indices = np.empty(len(row), np.uint8)
    for chunk in chunks(len(row)):
        indices[chunk] = nearest(row[chunk].astype(np.float32), entries)[0]
    return IndexedImage(colors, indices.reshape(pixels.shape[:2]))


def channel_mse(pixels: Bytes, image: Raster) -> float:
    """Returns the mean squared error over all four channels, in squared levels."""
    bands = small_bands(*pixels.shape[:2])
    errors = (to_rgba(image, band).astype(np.int64) - pixels[band] for band in bands)
    return sum(int(np.square(error).sum()) for error in errors) / pixels.size
