"""Every option that shapes an image."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from kquant.engine.dither.registry import DITHERS
from kquant.errors import OptionError
from kquant.formats.metadata.marks import Mark
from kquant.formats.palettes.panel import PanelPalette
from kquant.formats.registry import DEFAULT_FORMAT, FORMATS, OutputFormat
from kquant.options.commands import QUANTIZE, STATS, Command, Trait
from kquant.options.declaration import (
    edit_option,
    engine_option,
    fill,
    palette_option,
    read_values,
    safety_option,
    target_option,
    where_option,
)
from kquant.options.geometry import Crop, Fit, Resample, Resize, read_crop, read_resize
from kquant.options.values import (
    CLEAR,
    Pin,
    QualityRange,
    Seconds,
    SizeLimit,
    one_of,
    positive_number,
    read_bits,
    read_color_depth,
    read_factor,
    read_format,
    read_k,
    read_ks,
    read_opaque_color,
    read_palette,
    read_patterns,
    read_pins,
    read_quality,
    read_share,
    read_size,
    read_speed,
    read_time,
    read_turn,
    whole_number,
)
from kquant.runtime.ignoring import Pattern
from kquant.text import listed
from kquant.types import MAX_COLORS, MAX_PIXELS, RGB565, ByteOrder, Color, ColorDepth, Effort, Space

Alpha = Literal["soft", "hard", "data"]

DEFAULT_KS = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256)


def _choice(flag: str, lead: str, trait: Trait, names: Collection[str], default: str) -> Any:
    """Declares an option whose value is one of `names`. Its help lists them after `lead`."""
    shown = (f"{name} (default)" if name == default != "default" else name for name in names)
    return engine_option(f"{flag} NAME", f"{lead}{listed(shown)}.", trait, one_of(names), default)


@dataclass(frozen=True)
class Options:
    """The checked options that decide what an output image holds.

    Each declared field is both a keyword of the Python API and a flag of the command line. None
    leaves the choice to kquant. Use `make_options` to parse values such as "80KB"; the constructor
    takes parsed values, and only refuses combinations that contradict each other.
    """

    command: Command = QUANTIZE
    needs_one_palette: bool = False  # forbids an animated GIF to have a palette for each scene
    output_name: str = "image"  # the stem of the output file, after which C names its arrays
    mark: Mark | None = None  # by which a later run of a batch will know the file
    # Is told the frames read in each pass through an animation, and an estimate of their total.
    progress: Callable[[int, int], None] | None = None

    k: int | Literal["auto"] | None = engine_option(
        "-k N",
        f"Colours: 1 to {MAX_COLORS}, or auto to stop where more would gain little. "
        f"Default: as many as it needs, and {STATS.defaults['k']} for {STATS.name}.",
        read=read_k,
    )
    ks: tuple[int, ...] = engine_option(
        "--ks LIST", "The k to try, such as 2,4,8 or 1-16.", read=read_ks, default=DEFAULT_KS
    )
    components: int | None = engine_option("-n N", "Components to keep.", read=whole_number(1))
    variance: float | None = engine_option(
        "--variance SHARE",
        "Keep this share of the variance, such as 0.95.",
        read=positive_number(1),
        excludes=("components",),
    )
    against: Any = engine_option("--against FILE", "Compare with this image.", is_input=True)
    space: Space = _choice("--space", "Colour space: ", Trait.CLUSTERS, get_args(Space), "oklab")
    dither: str = _choice("--dither", "", Trait.REDUCES, DITHERS, "auto")
    dither_strength: float = engine_option(
        "--dither-strength SHARE", "From 0, none, to 1 (default).", Trait.REDUCES, read_share, 1.0
    )
    effort: Effort = _choice(
        "--effort", "Time spent on size and quality: ", Trait.ANY, get_args(Effort), "default"
    )
    sample: int | None = engine_option(
        "--sample N", "How many pixels to fit the palette on.", Trait.PER_IMAGE, whole_number(1)
    )
    restarts: int = engine_option(
        "--restarts N", "Runs of k-means; the best is kept.", Trait.CLUSTERS, whole_number(1), 1
    )
    seed: int = engine_option(
        "--seed N", "Seed of the sample (default 0).", Trait.PER_IMAGE, whole_number(0), 0
    )
    jobs: int | None = engine_option(
        "-j --jobs N", "Cores to use (default: all).", Trait.ANY, whole_number(1)
    )
    resize: Resize | Literal["auto"] | None = engine_option(
        "--resize SIZE",
        "Scale first: 800x480, 800x, x480, 50%, or auto for --max-size to choose.",
        Trait.REDUCES,
        read_resize,
    )
    fit: Fit = _choice("--fit", "How --resize fills WxH: ", Trait.REDUCES, get_args(Fit), "inside")
    resample: Resample = _choice(
        "--resample", "How --resize scales: ", Trait.REDUCES, get_args(Resample), "lanczos"
    )
    fps: float | None = engine_option(
        "--fps N",
        "Frames a second: 20 for still images. A video keeps its own unless this is given.",
        read=positive_number(1000),
    )
    loop: int | None = engine_option(
        "--loop N",
        "How often it plays; 0 is for ever. Default: 0, but a single animation keeps its own.",
        read=whole_number(0, 65535),
    )

    start: Seconds | None = edit_option(
        "--start TIME", "Begin at this time of the source: 2.5 or 1:02.5.", read=read_time
    )
    end: Seconds | None = edit_option(
        "--end TIME", "Stop at this time of the source.", read=read_time
    )
    speed: float = edit_option("--speed N", "2 plays twice as fast.", read=read_speed, default=1.0)
    hold: Seconds = edit_option(
        "--hold SECONDS", "Show the last frame so much longer.", read=read_time, default=0.0
    )
    crop: Crop | None = edit_option(
        "--crop WxH+X+Y", "Keep this part of the upright source.", Trait.REDUCES, read_crop
    )
    rotate: int | None = edit_option(
        "--rotate DEGREES", "90, 180 or 270, clockwise, after --crop.", Trait.REDUCES, read_turn
    )
    saturation: float = edit_option(
        "--saturation N", "0 is grey, and 1.5 more vivid.", Trait.REDUCES, read_factor, 1.0
    )
    contrast: float = edit_option(
        "--contrast N", "Above 1 gives more, and below 1 less.", Trait.REDUCES, read_factor, 1.0
    )

    format: OutputFormat | None = where_option(
        "--format NAME", f"{listed(FORMATS)}.", Trait.ANY, read_format
    )
    bits: int | None = where_option(
        "--bits N",
        "Bits a pixel: 1, 2, 4 or 8 for indices (default: fewest), 16 for RGB565, 24 for RGB.",
        Trait.TAKES_TARGETS,
        read_bits,
    )
    byte_order: ByteOrder | None = where_option(
        "--byte-order NAME",
        "Of --bits 16: little (default) or big.",
        Trait.TAKES_TARGETS,
        one_of(get_args(ByteOrder)),
    )
    planes: bool = where_option(
        "--planes",
        "Raw and C: one plane of 1 bit for each entry but white.",
        Trait.TAKES_TARGETS,
        excludes=("bits", "byte_order", "color_key"),
    )
    exclude: tuple[Pattern, ...] = where_option(
        "--exclude GLOB",
        "Leave these out of a folder, in .gitignore's syntax. Repeatable.",
        Trait.ANY,
        read_patterns,
        default=(),
        multiple=True,
    )
    metadata: Literal["keep", "strip"] | None = where_option(
        "--metadata NAME",
        "keep or strip EXIF, XMP and text. Default: keep with --in-place, and else strip.",
        Trait.WRITES | Trait.PER_IMAGE,
        one_of(("keep", "strip")),
    )

    palette: tuple[Color, ...] | None = palette_option(
        "--palette COLORS",
        "Use these colours: a file, '#000,#fff', or bw, grey4, grey16, epaper3-red, "
        "epaper3-yellow, epaper6, epaper7, gameboy, cga, ega or pico8.",
        Trait.TAKES_TARGETS,
        read_palette,
        excludes=("k", "pin", "shared_palette", "quality", "max_size"),
        is_input=True,
    )
    pin: tuple[Pin, ...] = palette_option(
        "--pin COLOR",
        "Keep this colour exactly; INDEX=COLOR also gives it that index. Repeatable.",
        Trait.TAKES_TARGETS,
        read_pins,
        default=(),
        multiple=True,
    )
    # A batch puts the shared palette in `palette` once it has fitted it.
    shared_palette: bool = palette_option(
        "--shared-palette",
        "Fit one palette over all inputs.",
        Trait.TAKES_TARGETS,
        excludes=("quality", "max_size"),
    )
    color_depth: ColorDepth | None = palette_option(
        "--color-depth BITS",
        "Bits of red, green and blue in a palette entry, such as 565.",
        Trait.TAKES_TARGETS,
        read_color_depth,
        excludes=("palette",),
    )
    background: Color | None = palette_option(
        "--background COLOR", "Flatten alpha on this colour.", Trait.REDUCES, read_opaque_color
    )
    alpha: Alpha = palette_option(
        "--alpha NAME",
        "soft (default); hard, cut at one half; or data, a channel like the others.",
        Trait.TAKES_TARGETS,
        one_of(get_args(Alpha)),
        default="soft",
    )
    color_key: Color | None = palette_option(
        "--color-key COLOR",
        "Write transparency as this opaque colour, at index 0.",
        Trait.TAKES_TARGETS,
        read_opaque_color,
        excludes=("background",),
    )
    keep_profile: bool = palette_option(
        "--keep-profile", "Keep an RGB colour profile instead of converting to sRGB.", Trait.ANY
    )

    quality: QualityRange | None = target_option(
        "--quality Q",
        "Smallest file with this SSIMULACRA2 score: 50 is medium, 70 high, 90 visually lossless. "
        "MIN-MAX aims for MAX and skips below MIN.",
        Trait.TAKES_TARGETS,
        read_quality,
        excludes=("max_size",),
    )
    lossless: bool = target_option(
        "--lossless", "Change no pixel.", Trait.KEEPS_FORMAT, excludes=("quality",)
    )
    max_size: SizeLimit | None = target_option(
        "--max-size SIZE", "Best image within, say, 80KB or 40%.", Trait.TAKES_TARGETS, read_size
    )

    max_pixels: int = safety_option(
        "--max-pixels N",
        f"Refuse larger images (default {MAX_PIXELS:,}).",
        Trait.ANY,
        whole_number(1),
        default=MAX_PIXELS,
    )

    def __post_init__(self) -> None:
        if self.k == "auto" and (self.quality is not None or self.max_size):
            target = "--max-size" if self.max_size else "--quality"
            raise OptionError(f"{target} and -k auto cannot be used together")
        if self.resize == "auto" and not self.max_size:
            raise OptionError("--resize auto needs --max-size")
        is_box = isinstance(self.resize, Resize) and self.resize.width and self.resize.height
        if self.fit != "inside" and not is_box:
            raise OptionError(f"--fit {self.fit} needs --resize with both sides, such as 800x480")
        is_enlarged = isinstance(self.resize, Resize) and (self.resize.percent or 0) > 100
        if is_enlarged and self.resample != "nearest":
            raise OptionError("--resize takes up to 100%, or more with --resample nearest")
        self._check_pins()
        self._check_bits()
        self._check_layout()
        if self.bits == 16 and self.palette is None and self.alpha != "data":
            object.__setattr__(self, "color_depth", RGB565)  # so that the dither knows the rounding
        if self.color_key:
            self._check_color_key()
        if self.alpha == "data":
            self._check_alpha_data()

    def _check_pins(self) -> None:
        if len(self.pin) > self.max_colors:
            raise OptionError(f"--pin gives {len(self.pin)} colours, but -k is {self.max_colors}")
        positions = [pin.position for pin in self.all_pins if pin.position is not None]
        for position in positions:
            if positions.count(position) > 1:
                other = "--color-key" if self.color_key and position == 0 else "another --pin"
                raise OptionError(f"--pin and {other} both take index {position}")
            if position >= self.max_colors:
                raise OptionError(f"--pin takes index {position}, but -k is {self.max_colors}")
        if self.alpha == "hard" or self.color_key:
            colors = [*(pin.color for pin in self.pin), *(self.palette or ())]
            if any(0 < color[3] < 255 for color in colors):
                flag = "--color-key" if self.color_key else "--alpha hard"
                raise OptionError(f"{flag} allows no partly transparent --pin or --palette entry")

    def _check_bits(self) -> None:
        if not self.bits:
            return
        if self.format:
            self.format.check_bits(self.bits)
        if self.max_colors > 2**self.bits:
            flag = "-k" if self.palette is None else "--palette"
            raise OptionError(
                f"--bits {self.bits} holds {2**self.bits} colours, but {flag} has {self.max_colors}"
            )

    def _check_layout(self) -> None:
        if self.byte_order and self.bits != 16:
            raise OptionError("--byte-order needs --bits 16")
        if self.bits == 16 and self.color_depth not in (None, RGB565):
            raise OptionError("--bits 16 is RGB565, and cannot have another --color-depth")
        if self.planes and self.palette is None and not self.k:
            raise OptionError("--planes needs --palette or -k")
        if self.planes and self.format:
            self.format.check_planes()

    def _check_color_key(self) -> None:
        if self.panel:
            raise OptionError("--color-key and a --palette of inks cannot be used together")
        given = () if self.shared_palette else (self.palette or ())[1:]
        if self.color_key in (*given, *(pin.color for pin in self.pin)):
            raise OptionError("--color-key takes index 0, but --palette or --pin has it elsewhere")
        if self.palette is None and len(self.all_pins) >= self.max_colors:
            raise OptionError(f"--color-key needs a -k above {len(self.all_pins)}")

    def _check_alpha_data(self) -> None:
        """Refuses the options that judge an image by its looks, which data channels lack."""
        others = {
            "--background": self.background,
            "--color-key": self.color_key,
            "--color-depth": self.color_depth,
            "--quality": self.quality,
            "--max-size": self.max_size,
            "--saturation": self.saturation != 1,
            "--contrast": self.contrast != 1,
            "--shared-palette": self.shared_palette,
            "a --palette of inks": self.panel,
            "-k auto": self.k == "auto",
            f"--dither {self.dither}": self.dither not in ("auto", "none"),
            "--dither-strength": self.dither_strength != 1,
        }
        if other := next((flag for flag, is_given in others.items() if is_given), None):
            raise OptionError(f"--alpha data and {other} cannot be used together")

    @property
    def output_format(self) -> OutputFormat:
        return self.format or DEFAULT_FORMAT

    @property
    def all_pins(self) -> tuple[Pin, ...]:
        """The pinned colours, led by the transparent entry that becomes `--color-key`."""
        if not self.color_key:
            return self.pin
        return Pin(CLEAR, 0), *(pin for pin in self.pin if pin.color[3])

    @property
    def panel(self) -> PanelPalette | None:
        """The palette, if it describes a display's inks by their measured colours or codes."""
        return self.palette if isinstance(self.palette, PanelPalette) else None

    @property
    def max_colors(self) -> int:
        """The most entries the palette may have."""
        if self.palette is not None:
            return len(self.palette)
        return self.k if isinstance(self.k, int) else 1 << min(self.bits or 8, 8)


def make_options(command: Command, /, **given: Any) -> Options:
    """Parses and checks a command's options, which are given by keyword as users write them."""
    return fill(Options, read_values(command, given, Options), command=command)
