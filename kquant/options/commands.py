"""The commands. The command line, the Python functions and the batch runner all read this table."""

from collections.abc import Mapping
from enum import Flag, auto
from typing import Any, NamedTuple

from kquant.errors import OptionError


class Trait(Flag):
    """What a command does. A command takes every option that is declared for one of its traits."""

    ANY = 0
    PER_IMAGE = auto()  # it makes one result for each input, not one for all
    WRITES = auto()  # it writes images even without -o
    CLUSTERS = auto()  # it runs k-means
    REDUCES = auto()  # it makes a palette version that can replace its input
    TAKES_TARGETS = auto()  # the user can fix its palette, size or quality
    STREAMS = auto()  # its inputs are the frames of one output, and are read a few at a time
    KEEPS_FORMAT = auto()  # each output has its source's name and format


class Command(NamedTuple):
    """The declaration of one command. Options are named by their Python keywords."""

    name: str
    summary: str
    example: str
    traits: Trait
    own_options: tuple[str, ...] = ()  # options that it takes whatever its traits
    lacks: tuple[str, ...] = ()  # options that it refuses despite its traits
    defaults: Mapping[str, Any] = {}
    limits: Mapping[str, int] = {}  # upper limits that are lower than the option's own
    suffix: str | None = None  # of an output beside its input; None if it writes none there
    columns: tuple[str, ...] = ()  # the JSON fields that it adds to the CSV report
    inputs_help: str = "Image files, folders, or - for stdin."
    help: Mapping[str, str] = {}  # for the options whose own help does not hold for it
    bytes_per_pixel: int = 12  # of memory, at its peak

    @property
    def is_stack(self) -> bool:
        """Whether it computes one result from all inputs, and then writes an image for each."""
        return not self.traits & (Trait.PER_IMAGE | Trait.STREAMS)

    def takes(self, option: str, trait: Trait | None) -> bool:
        """Tells whether the command has this option, which is declared for `trait`."""
        has_trait = trait is not None and trait in self.traits
        return option in self.own_options or (has_trait and option not in self.lacks)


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
SHRINK = Command(
    "shrink",
    "Make every image in a site or a repository smaller, in its own format.",
    "site --in-place",
    Trait.PER_IMAGE | Trait.WRITES | Trait.KEEPS_FORMAT,
    own_options=("quality", "in_place"),
    lacks=(
        *("format", "suffix", "copy_skipped", "skip_existing", "skip_if_larger", "keep_profile"),
        *("sample", "seed", "preview", "plot", "palette_out"),
    ),
    columns=("format", "lossless", "quality_estimate"),
    bytes_per_pixel=32,
    help={
        "quality": "The SSIMULACRA2 score to aim for, against the file as it is. Default: 75-85. "
        "MIN-MAX aims for MAX, and loses nothing rather than go below MIN.",
        "out_dir": "Write a whole copy of the inputs into this folder.",
        "in_place": "Replace each file that gets smaller. Without this or --out-dir, only report.",
        "recursive": "Changes nothing: subfolders are always searched.",
        "metadata": "keep or strip EXIF, XMP and text. Default: strip in a new file, else keep.",
    },
)
ANIMATE = Command(
    "animate",
    "Join images, animations or videos into one GIF, APNG or WebP.",
    "photo.jpg photo.jpg --fps 2 -o slides.gif",
    Trait.STREAMS | Trait.CLUSTERS,
    own_options=(
        *("output", "fps", "loop", "resize", "fit", "quality", "max_size", "skip_if_larger"),
        *("k", "palette", "pin", "color_depth", "background", "dither", "dither_strength"),
        *("sample", "seed", "start", "end", "speed", "hold", "crop", "rotate"),
        *("resample", "saturation", "contrast"),
    ),
    lacks=("preview", "keep_profile", "recursive"),
    columns=("duration", "plays", "quality_estimate"),
    inputs_help="Images, animations, videos, folders of frames, or - for stdin.",
    help={
        "k": "Colours of one palette for all frames: 1 to 256, or auto. "
        "Default: 256, and in a GIF a palette for each scene.",
        "fit": "How --resize fills WxH: inside (default), cover or pad. "
        "The last two take frames of mixed sizes.",
        "output": "The animation, which is required: .gif, .png or .webp; - is stdout.",
        "format": "gif (default), png or webp, where -o has no extension.",
        "max_size": "Best animation within, say, 800KB or 40% of the inputs.",
        "force": "Replace an output that differs; never an input.",
        "skip_existing": "Do nothing if the output exists.",
        "skip_if_larger": "Write nothing larger than the inputs together.",
    },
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
    "Run PCA across images of one size (eigenfaces), or one image's rows.",
    "faces -n 20 --out-dir out",
    Trait.WRITES,
    own_options=("components", "variance", "output"),
    columns=("images", "components", "variance_kept"),
)

COMMANDS = {
    each.name: each for each in (QUANTIZE, SHRINK, ANIMATE, ELBOW, PCA_COLOR, STATS, PCA_STACK)
}


def find_command(name: str) -> Command:
    """Returns the command of this name, in which `_` may stand for `-`."""
    if (command := COMMANDS.get(name.replace("_", "-"))) is None:
        raise OptionError(f"command must be one of {', '.join(COMMANDS)}, not {name!r}")
    return command
