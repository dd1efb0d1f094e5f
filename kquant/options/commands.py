"""The commands. The command line, the Python functions and the batch runner all read this table."""

from collections.abc import Mapping
from enum import Flag, auto
from typing import Any, NamedTuple

from kquant.errors import OptionError


class Trait(Flag):
    """What a command does. An option names the trait that it makes sense for."""

    ANY = 0
    PER_IMAGE = auto()  # one result for each input, not one for all
    WRITES = auto()  # images are what it is run for
    CLUSTERS = auto()  # it runs k-means
    REDUCES = auto()  # its output can stand in for its input
    TAKES_TARGETS = auto()  # the user can fix its palette, size or quality
    STREAMS = auto()  # its inputs are the frames of one output, and are read a few at a time


class Command(NamedTuple):
    name: str
    summary: str
    example: str
    traits: Trait
    own_options: tuple[str, ...] = ()  # those that no trait brings
    lacks: tuple[str, ...] = ()  # options that a trait would bring
    defaults: Mapping[str, Any] = {}
    limits: Mapping[str, int] = {}  # where it allows less than the option does
    suffix: str | None = None  # of an output beside its input; None if it writes none there
    columns: tuple[str, ...] = ()  # the fields that it adds to the report and that fit in a table


_REDUCING = Trait.PER_IMAGE | Trait.WRITES | Trait.CLUSTERS | Trait.REDUCES

QUANTIZE = Command(
    "quantize",
    "Reduce images to a palette of k colours.",
    "photo.jpg -k 16",
    _REDUCING | Trait.TAKES_TARGETS,
    own_options=("k",),
    suffix="-k{k}",
    columns=("quality_estimate", "knee"),
)
ANIMATE = Command(
    "animate",
    "Make one animation of frames or a video.",
    "photo.jpg photo.jpg --fps 2 -o slides.gif",
    Trait.STREAMS | Trait.CLUSTERS,
    own_options=(
        *("output", "fps", "loop", "resize", "fit", "quality", "max_size", "skip_if_larger"),
        *("k", "palette", "pin", "color_depth", "background", "dither", "dither_strength"),
        *("sample", "seed"),
    ),
    lacks=("preview", "keep_profile", "recursive"),
    columns=("duration", "plays", "quality_estimate"),
)
ELBOW = Command(
    "elbow",
    "Show error and size against k, and write the image at the knee.",
    "photo.jpg",
    _REDUCING,
    own_options=("ks",),
    defaults={"k": "auto"},
    suffix="-k{k}",
    columns=("knee", "knee_is_clear"),
)
PCA_COLOR = Command(
    "pca-color",
    "Rebuild colours from 1, 2 or 3 principal components.",
    "photo.jpg -n 1",
    Trait.PER_IMAGE | Trait.WRITES,
    own_options=("components",),
    defaults={"components": 1},
    limits={"components": 3},
    suffix="-pca{components}",
    columns=("components", "explained_variance_ratio", "kmeans_colors", "kmeans_psnr"),
)
STATS = Command(
    "stats",
    "Describe images, or compare two.",
    "photo.jpg --against photo-k16.png",
    Trait.PER_IMAGE | Trait.CLUSTERS,
    own_options=("k", "against"),
    defaults={"k": 8, "dither": "none"},
    columns=(
        *("format", "mode", "has_alpha", "profile", "unique_colors", "entropy"),
        *("explained_variance_ratio", "against.psnr", "against.mean_error", "against.max_error"),
        "against.bytes",
    ),
)
PCA_STACK = Command(
    "pca-stack",
    "Run PCA across images of one size (eigenfaces).",
    "faces -n 20 --out-dir out",
    Trait.WRITES,
    own_options=("components", "variance"),
    columns=("images", "components", "variance_kept"),
)

COMMANDS = {each.name: each for each in (QUANTIZE, ANIMATE, ELBOW, PCA_COLOR, STATS, PCA_STACK)}


def find_command(name: str) -> Command:
    if (command := COMMANDS.get(name.replace("_", "-"))) is None:
        raise OptionError(f"command must be one of {', '.join(COMMANDS)}, not {name!r}")
    return command
