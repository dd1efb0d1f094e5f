from kquant.engine.animation.lossy_lzw import LzwRules
from kquant.engine.animation.motion import Likeness
from kquant.engine.cluster.nearest import Labels, Points
from kquant.engine.dither.candidates import CandidateTable
from kquant.engine.dither.error_diffusion import DiffusionRules
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.dither.lossy_deflate import ParseRules
from kquant.engine.images import Bytes, Doubles, Floats, Shorts, Words

def convert(space: Floats, rgba: Bytes, points: Floats) -> None: ...
def nearest(points: Points, centers_by_axis: Points, labels: Labels, distances: Points) -> None: ...
def between(points_by_axis: Points, distances: Points) -> None: ...
def sums(values: Doubles, labels: Labels, totals: Doubles) -> None: ...
def moments(points: Doubles, weights: Doubles, labels: Labels, totals: Doubles) -> None: ...
def cut(
    points: Doubles, means: Doubles, normals: Doubles, far_side: Labels, labels: Labels
) -> None: ...
def distinct(pixels: Words, colors: Words) -> int: ...
def assign(
    pixels: Words, colors: Words, entries: Bytes, mark: int, indices: Bytes, marks: Bytes | None
) -> None: ...
def runs(pixels: Words) -> int: ...
def tally(
    pixels: Words,
    activity: Bytes,
    stride: int,
    seed: int,
    by_level: Floats,
    colors: Words,
    sums: Doubles,
    cells: Words,
) -> int: ...
def entries(indices: Bytes, counts: Words) -> None: ...
def expand(indices: Bytes, palette: Words, colors: Words) -> None: ...
def renumber(indices: Bytes, numbers: Bytes) -> None: ...
def pairs(indices: Bytes, lag: int, counts: Words) -> None: ...
def difference(first: Bytes, second: Bytes) -> float: ...
def activity(rgba: Bytes, top: int, bottom: int, levels: Bytes) -> None: ...
def scale(
    source: Bytes | Floats,
    backdrop: int,
    light: Floats,
    to_cones: Floats,
    to_axes: Floats,
    planes: Floats,
    halves: Floats,
) -> None: ...
def compare(
    first: Floats, second: Floats, taps: Floats, mirrors: bool, tile: int, totals: Doubles
) -> None: ...
def diffuse(
    image: DitherFrame,
    table: CandidateTable,
    rules: DiffusionRules,
    top: int,
    bottom: int,
    indices: Bytes,
) -> None: ...
def sweep(
    image: DitherFrame,
    table: CandidateTable,
    taps: Floats,
    top: int,
    bottom: int,
    indices: Bytes,
    totals: Floats | None,
) -> None: ...
def order(
    image: DitherFrame,
    table: CandidateTable,
    thresholds: Floats,
    picks: int,
    strength: float,
    top: int,
    bottom: int,
    indices: Bytes,
) -> None: ...
def guess_memory() -> bytearray: ...
def guess(
    image: DitherFrame, palette_by_axis: Floats, alike: int, indices: Bytes, memory: bytearray
) -> None: ...
def lossy_lzw(
    image: DitherFrame, table: CandidateTable, rules: LzwRules, indices: Bytes, codes: Shorts
) -> int: ...
def lossy_deflate(
    image: DitherFrame, rules: ParseRules, top: int, bottom: int, indices: Bytes, distances: Shorts
) -> None: ...
def change(first: Words, second: Words, grain: float, amounts: Floats) -> None: ...
def apart(first: Words, second: Words, levels: Bytes) -> None: ...
def overlay(colors: Words, marks: Bytes, pixels: Words) -> None: ...
def blend(
    frames: Words, changes: Floats, rules: Likeness, pixels: Words, emphasis: Floats
) -> None: ...
def resample(
    rgba: Bytes,
    light: Floats,
    levels: Bytes,
    premultiplies: bool,
    columns: Labels,
    column_weights: Floats,
    rows: Labels,
    row_weights: Floats,
    result: Bytes,
) -> None: ...
