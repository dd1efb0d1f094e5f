from kquant.engine.images import Bytes, Doubles, Floats, Words
from kquant.engine.nearest import Labels, Points
from kquant.engine.scene import Choices, Scene

def convert(space: Floats, rgba: Bytes, points: Floats) -> None: ...
def nearest(
    points: Points, centers_by_axis: Points, scratch: Points, labels: Labels, distances: Points
) -> None: ...
def sums(values: Doubles, labels: Labels, totals: Doubles) -> None: ...
def moments(points: Doubles, weights: Doubles, labels: Labels, totals: Doubles) -> None: ...
def cut(
    points: Doubles, means: Doubles, normals: Doubles, far_side: Labels, labels: Labels
) -> None: ...
def distinct(pixels: Words, keys: Words, values: Labels, colors: Words) -> int: ...
def assign(
    pixels: Words, colors: Words, entries: Bytes, indices: Bytes, texture: Bytes | None
) -> None: ...
def cells(rgba: Bytes, codes: Words, counts: Words, examples: Words) -> None: ...
def entries(indices: Bytes, counts: Words) -> None: ...
def renumber(indices: Bytes, numbers: Bytes) -> None: ...
def pairs(indices: Bytes, lag: int, counts: Words) -> None: ...
def difference(first: Bytes, second: Bytes) -> float: ...
def texture(rgba: Bytes, top: int, bottom: int, scratch: Labels, levels: Bytes) -> None: ...
def diffuse(
    image: Scene,
    options: Choices,
    strength: Floats,
    limit: Floats,
    pattern: Floats,
    palette_by_axis: Floats | None,
    alike: int,
    top: int,
    bottom: int,
    scratch: Floats,
) -> None: ...
def sweep(
    image: Scene,
    options: Choices,
    taps: Floats,
    top: int,
    bottom: int,
    scratch: Floats,
    totals: Floats | None,
) -> None: ...
def order(
    image: Scene,
    options: Choices,
    thresholds: Floats,
    picks: int,
    strength: float,
    top: int,
    bottom: int,
    scratch: Floats,
) -> None: ...
