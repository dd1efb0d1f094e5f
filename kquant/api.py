"""The Python API, which the package exports as `kquant.quantize` and so on.

A source is a path, a binary file object, a file's bytes, a Pillow image, or an array of shape
(height, width) or (height, width, 1 to 4), of `uint8` or of floats from 0 to 1. Further keywords
are the options of the command line, with `_` for `-`. Bad input raises `KquantError`, and a bad
option `OptionError`.
"""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, BinaryIO, Literal, cast

import numpy as np

from kquant.batch.execution.runner import run_plan
from kquant.batch.execution.work import Job
from kquant.batch.outcome import Outcome
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import make_plan
from kquant.engine.cluster.kmeans import Clustering
from kquant.engine.pca.basis import Basis, pca
from kquant.errors import KquantError, OptionError, QualityNotReachedError
from kquant.formats.decode import Source, content_of, name_of, opened, reading
from kquant.formats.frames.folders import frame_files
from kquant.formats.frames.sources import with_durations
from kquant.operations import animate as animating
from kquant.operations.animate import AnimationResult
from kquant.operations.elbow import ElbowResult
from kquant.operations.pca_color import PcaColorResult
from kquant.operations.pca_stack import StackResult, stack_of
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.result import QuantizeResult, Result
from kquant.operations.pipeline.shared_palette import fit_shared_palette, sample_of
from kquant.operations.points import PointClustering, PointElbow, kmeans, kmeans_elbow
from kquant.operations.registry import OPERATIONS
from kquant.operations.stats import StatsResult
from kquant.options import commands
from kquant.options.image import make_options
from kquant.options.values import read_durations
from kquant.runtime.files import is_file_object, path_of
from kquant.types import Color

__all__ = [
    "AnimationResult",
    "Basis",
    "Clustering",
    "ElbowResult",
    "KquantError",
    "OptionError",
    "Outcome",
    "PcaColorResult",
    "PointClustering",
    "PointElbow",
    "QualityNotReachedError",
    "QuantizeResult",
    "Result",
    "StackResult",
    "StatsResult",
    "animate",
    "elbow",
    "kmeans",
    "kmeans_elbow",
    "pca",
    "pca_color",
    "pca_stack",
    "quantize",
    "run_batch",
    "shared_palette",
    "shrink",
    "stats",
]

_Path = str | os.PathLike[str]


def quantize(
    source: Source, k: int | Literal["auto"] | None = None, **options: Any
) -> QuantizeResult:
    """Reduces an image or an animation to a palette of at most `k` colours.

    Without `k`, an image gets the colours that it needs, up to 256; with fewer, it scores at least
    88 in SSIMULACRA2. "auto" takes the knee of the image's `elbow`. A source that has no more than
    `k` colours, or 256, comes out exactly. With `quality=85` or `max_size="80KB"`, a search chooses
    the colours and the dither. Nothing is written until you call `save`:

        kquant.quantize("photo.jpg", 16, resize="800x").save("photo.png")
    """
    result: QuantizeResult = _run(commands.QUANTIZE, source, k=k, **options)
    return result


def shrink(data: bytes | bytearray | memoryview | BinaryIO | _Path, **options: Any) -> bytes:
    """Returns an image file in fewer bytes, in the same format and size, or else as it is.

    It aims for a SSIMULACRA2 score of 85, and loses nothing where 75 is out of reach or loss would
    save under 10%. `quality` sets other scores, and `lossless=True` changes no pixel. EXIF, XMP and
    text are removed unless `metadata` is "keep". A second call on the result changes nothing:

        stored = kquant.shrink(upload.read(), max_pixels=50_000_000)
    """
    from kquant.operations.shrink import decision  # imports Pillow and mozjpeg

    settings = make_options(commands.SHRINK, **options)
    source = bytes(data) if isinstance(data, bytearray | memoryview) else content_of(data)
    if not isinstance(source, str | os.PathLike | bytes):
        raise KquantError(f"shrink takes a file or its bytes, not {type(data).__name__}")
    with reading(name_of(source)), opened(source) as file:
        content = file.read()
    return decision.shrink(content, settings).data


def animate(
    frames: Source | Iterable[Source], *, durations: Iterable[float] | None = None, **options: Any
) -> AnimationResult:
    """Makes one animation of images, a folder, a video, or an array with a first axis of frames.

    Several sources play one after another, and must have one size unless `fit` is "pad" or "cover".
    `fps` gives the rate of still images, 20 by default, or `durations` the milliseconds of each
    frame. `loop` says how often it plays. The result is a GIF unless `format` is "png" or "webp",
    and has the bytes that `quantize` gives for the same frames and options.
    """
    settings = make_options(commands.ANIMATE, **options)
    if isinstance(frames, np.ndarray) and frames.ndim != 4:
        raise KquantError(
            f"an array of frames must have the shape (frames, height, width, 1 to 4), "
            f"not {frames.shape}"
        )
    is_one = isinstance(frames, str | bytes | os.PathLike) or not isinstance(frames, Iterable)
    is_one |= is_file_object(frames)
    each: Any = [frames] if is_one else frames
    sources: list[Source] = []
    for source in map(content_of, each):
        if name := name_of(source):
            sources += frame_files([name], settings.exclude)
        else:
            # An iterator over a Pillow animation gives one image again and again, at each frame.
            is_shared = not is_one and getattr(source, "is_animated", False) and iter(each) is each
            sources.append(cast(Any, source).convert("RGBA") if is_shared else source)
    clip = animating.open_frames(sources, [name_of(source) for source in sources], settings)
    if durations is not None:
        clip = with_durations(clip, read_durations("durations", durations))
    return animating.animate(clip, settings)


def elbow(source: Source, ks: Iterable[int] | str | None = None, **options: Any) -> ElbowResult:
    """Measures error and size at each of `ks`, and quantizes the image at the knee of that curve.

    `ks` are numbers of colours, or text such as "1-8,16,32"; the default covers 1 to 256. The knee
    is the k after which further colours gain little.
    """
    result: ElbowResult = _run(commands.ELBOW, source, ks=ks, **options)
    return result


def pca_color(source: Source, n: int | None = None, **options: Any) -> PcaColorResult:
    """Rebuilds an image from the first `n` principal components of its RGB colours.

    With one component, the default, the colours lie on a line and fit in a palette. Two give a
    plane of full-colour pixels, and three give the image back. Alpha is kept as it is.
    """
    result: PcaColorResult = _run(commands.PCA_COLOR, source, **{"components": n} | options)
    return result


def pca_stack(sources: Iterable[Source], n: int | None = None, **options: Any) -> StackResult:
    """Runs PCA across images of one size, each flattened to a row, and rebuilds them all.

    `sources` may also be a folder. It keeps `n` components, or else the fewest that hold the share
    `variance`, which is 0.95 by default. On faces, the components are the eigenfaces of Turk and
    Pentland, "Eigenfaces for recognition" (1991). Of a single image, the rows are the samples.
    """
    return stack_of(sources, make_options(commands.PCA_STACK, **{"components": n} | options))


def stats(
    source: Source, k: int | None = None, against: Source | None = None, **options: Any
) -> StatsResult:
    """Describes an image: how many colours it has, their entropy, and the `k` dominant ones.

    `k` is 8 by default. With `against`, another image of the same size, the result also tells how
    far the two are apart.
    """
    result: StatsResult = _run(
        commands.STATS,
        source,
        k=k,
        against=None if against is None else content_of(against),
        **options,
    )
    return result


def shared_palette(
    sources: Iterable[Source], k: int | None = None, **options: Any
) -> tuple[Color, ...]:
    """Fits one palette of `k` RGBA colours to all the images, to pass to `quantize` as `palette`.

    Every pixel counts the same, so a large image weighs more than a small one. Only one image is
    in memory at a time.
    """
    settings = make_options(commands.QUANTIZE, k=k, shared_palette=True, **options)
    samples = (sample_of(load_source(source, settings), settings) for source in sources)
    return fit_shared_palette(samples, settings)


def run_batch(
    inputs: _Path | BinaryIO | Iterable[_Path | BinaryIO],
    command: str = commands.QUANTIZE.name,
    *,
    executor: Executor | None = None,
    **options: Any,
) -> list[Outcome]:
    """Runs a command over files and folders, and writes the outputs as the command line does.

    It returns an outcome for each input, in order. A file that fails is an outcome too; only bad
    options raise. `executor` runs the work in place of kquant's own processes, and its workers
    must see the inputs under the same paths.
    """
    each: Any = (
        [inputs] if isinstance(inputs, str | os.PathLike) or is_file_object(inputs) else inputs
    )
    plan = make_plan([_batch_name(file) for file in each], commands.find_command(command), options)
    return list(run_plan(plan, Job(plan.options, plan.placement), Writer(plan), executor))


def _batch_name(file: Any) -> str:
    if is_file_object(file) and not path_of(file).is_file():
        raise OptionError("a batch names its outputs after files on disk; use quantize or shrink")
    return str(path_of(file)) if is_file_object(file) else os.fspath(file)


def _run(command: commands.Command, source: Source, /, **given: Any) -> Any:
    options = make_options(command, **given)
    return OPERATIONS[command.name](load_source(source, options), options)
