"""Every option that shapes an image."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from kquant.engine.dither.registry import DITHERS
from kquant.errors import OptionError
from kquant.formats.palettes.panel import PanelPalette
from kquant.formats.registry import DEFAULT_FORMAT, FORMATS, OutputFormat
from kquant.options import values
from kquant.options.commands import QUANTIZE, STATS, Command, Trait
from kquant.options.declaration import declare, fill, read_values
from kquant.options.geometry import Fit, Resize, read_resize
from kquant.options.values import CLEAR, Pin, QualityRange, SizeLimit, one_of, up_to, whole
from kquant.text import listed
from kquant.types import MAX_COLORS, MAX_PIXELS, Color, ColorDepth, Effort, Space

Alpha = Literal["soft", "hard", "data"]

DEFAULT_KS = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256)


def _choice(flag: str, lead: str, trait: Trait, names: Collection[str], default: str) -> Any:
    shown = (f"{name} (default)" if name == default != "default" else name for name in names)
    help = f"{lead}{listed(shown)}."
    return declare(flag, "Engine", help, trait, "NAME", one_of(names), default=default)


@dataclass(frozen=True)
class Options:
    """`make_options` checks them. None leaves the choice to kquant."""

    command: Command = QUANTIZE
    needs_one_palette: bool = False  # even for an animated GIF
    output_name: str = "image"  # the stem of the file, for a format that names what it holds

    k: int | Literal["auto"] | None = declare(
        "-k",
        "Engine",
        f"Colours: 1 to {MAX_COLORS}, or auto for the elbow's knee. "
        f"Default {MAX_COLORS}, and {STATS.defaults['k']} for {STATS.name}.",
        None,
        "N",
        values.read_k,
    )
    ks: tuple[int, ...] = declare(
        "--ks",
        "Engine",
        "The k to try, such as 2,4,8 or 1-16.",
        None,
        "LIST",
        values.read_ks,
        default=DEFAULT_KS,
    )
    components: int | None = declare(
        "-n", "Engine", "Components to keep.", None, "N", whole(1), int
    )
    variance: float | None = declare(
        "--variance",
        "Engine",
        "Keep this share, such as 0.95.",
        None,
        "SHARE",
        up_to(1),
        float,
        excludes=("components",),
    )
    against: Any = declare(
        "--against", "Engine", "Compare with this image.", None, "FILE", is_input=True
    )
    space: Space = _choice("--space", "", Trait.CLUSTERS, get_args(Space), "oklab")
    dither: str = _choice("--dither", "", Trait.REDUCES, DITHERS, "auto")
    dither_strength: float = declare(
        "--dither-strength",
        "Engine",
        "From 0, none, to 1 (default).",
        Trait.REDUCES,
        "SHARE",
        values.read_share,
        float,
        default=1.0,
    )
    effort: Effort = _choice(
        "--effort", "Time spent on bytes and looks: ", Trait.ANY, get_args(Effort), "default"
    )
    sample: int | None = declare(
        "--sample", "Engine", "Pixels to fit on.", Trait.PER_IMAGE, "N", whole(1), int
    )
    restarts: int = declare(
        "--restarts",
        "Engine",
        "Runs of k-means; the best is kept.",
        Trait.CLUSTERS,
        "N",
        whole(1),
        int,
        default=1,
    )
    seed: int = declare(
        "--seed",
        "Engine",
        "Seed of the sample (default {default}).",
        Trait.PER_IMAGE,
        "N",
        whole(0),
        int,
        default=0,
    )
    jobs: int | None = declare(
        "-j --jobs", "Engine", "Cores to use (default: all).", Trait.ANY, "N", whole(1), int
    )

    format: OutputFormat | None = declare(
        "--format", "Where", f"{listed(FORMATS)}.", Trait.ANY, "NAME", values.read_format
    )

    bits: int | None = declare(
        "--bits",
        "Where",
        "Bits a pixel: 1, 2, 4 or 8. Default: the fewest.",
        Trait.TAKES_TARGETS,
        "N",
        values.read_bits,
        int,
    )

    resize: Resize | Literal["auto"] | None = declare(
        "--resize",
        "Engine",
        "Scale first: 800x480, 800x, x480, 50%, or auto for --max-size to choose.",
        Trait.REDUCES,
        "SIZE",
        read_resize,
    )
    fit: Fit = _choice("--fit", "How --resize fills WxH: ", Trait.REDUCES, get_args(Fit), "inside")
    fps: float | None = declare(
        "--fps",
        "Engine",
        "Frames a second: 20 for still images. A video keeps its own unless this is given.",
        None,
        "N",
        up_to(1000),
        float,
    )
    loop: int | None = declare(
        "--loop",
        "Engine",
        "How often it plays; 0 is for ever. Default: as a lone animation does, or else 0.",
        None,
        "N",
        whole(0, 65535),
        int,
    )

    palette: tuple[Color, ...] | None = declare(
        "--palette",
        "Palette",
        "Use these colours: a file, '#000,#fff', or bw, grey4, grey16, epaper3-red, "
        "epaper3-yellow, epaper6, epaper7, gameboy, cga, ega or pico8.",
        Trait.TAKES_TARGETS,
        "COLORS",
        values.read_palette,
        excludes=("k", "pin", "shared_palette", "quality", "max_size"),
        is_input=True,
    )
    pin: tuple[Pin, ...] = declare(
        "--pin",
        "Palette",
        "Keep this colour exactly; INDEX=COLOR also places it. Repeatable.",
        Trait.TAKES_TARGETS,
        "COLOR",
        values.read_pins,
        multiple=True,
        default=(),
    )
    # Until the batch has fitted the shared palette, `palette` is None; then it holds it.
    shared_palette: bool = declare(
        "--shared-palette",
        "Palette",
        "Fit one palette over all inputs.",
        Trait.TAKES_TARGETS,
        excludes=("quality", "max_size"),
    )
    color_depth: ColorDepth | None = declare(
        "--color-depth",
        "Palette",
        "Bits of red, green and blue in an entry, such as 565.",
        Trait.TAKES_TARGETS,
        "BITS",
        values.read_color_depth,
        excludes=("palette",),
    )
    background: Color | None = declare(
        "--background",
        "Palette",
        "Flatten transparency on this colour.",
        Trait.REDUCES,
        "COLOR",
        values.read_opaque_color,
    )
    alpha: Alpha = declare(
        "--alpha",
        "Palette",
        "soft (default); hard, cut at one half; or data, a channel like the others.",
        Trait.TAKES_TARGETS,
        "NAME",
        one_of(get_args(Alpha)),
        default="soft",
    )
    color_key: Color | None = declare(
        "--color-key",
        "Palette",
        "Write transparency as this opaque colour, at index 0.",
        Trait.TAKES_TARGETS,
        "COLOR",
        values.read_opaque_color,
        excludes=("background",),
    )
    keep_profile: bool = declare(
        "--keep-profile", "Palette", "Keep an RGB profile, not convert to sRGB.", Trait.ANY
    )

    quality: QualityRange | None = declare(
        "--quality",
        "Target",
        "Smallest file with this SSIMULACRA2 score: 50 is medium, 70 high, 90 visually lossless. "
        "MIN-MAX aims for MAX and skips below MIN.",
        Trait.TAKES_TARGETS,
        "Q",
        values.read_quality,
        excludes=("max_size",),
    )
    max_size: SizeLimit | None = declare(
        "--max-size",
        "Target",
        "Best image within, say, 80KB or 40%.",
        Trait.TAKES_TARGETS,
        "SIZE",
        values.read_size,
    )

    max_pixels: int = declare(
        "--max-pixels",
        "Safety",
        "Refuse larger images (default {default:,}).",
        Trait.ANY,
        "N",
        whole(1),
        int,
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
        self._check_pins()
        self._check_bits()
        if self.color_key:
            self._check_key()
        if self.alpha == "data":
            self._check_data()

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

    def _check_key(self) -> None:
        if self.panel:
            raise OptionError("--color-key and a --palette of inks cannot be used together")
        given = () if self.shared_palette else (self.palette or ())[1:]
        if self.color_key in (*given, *(pin.color for pin in self.pin)):
            raise OptionError("--color-key takes index 0, but --palette or --pin has it elsewhere")
        if self.palette is None and len(self.all_pins) >= self.max_colors:
            raise OptionError(f"--color-key needs a -k above {len(self.all_pins)}")

    def _check_data(self) -> None:
        """These all judge by looks, which data does not have."""
        others = {
            "--background": self.background,
            "--color-key": self.color_key,
            "--color-depth": self.color_depth,
            "--quality": self.quality,
            "--max-size": self.max_size,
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
        """With the transparent entry that becomes the colour key."""
        if not self.color_key:
            return self.pin
        return Pin(CLEAR, 0), *(pin for pin in self.pin if pin.color[3])

    @property
    def panel(self) -> PanelPalette | None:
        """The palette, if it gives its inks' looks or codes."""
        return self.palette if isinstance(self.palette, PanelPalette) else None

    @property
    def max_colors(self) -> int:
        """The most entries the palette may have."""
        if self.palette is not None:
            return len(self.palette)
        return self.k if isinstance(self.k, int) else 1 << (self.bits or 8)


def make_options(command: Command, /, **given: Any) -> Options:
    """From values as people write them."""
    return fill(Options, read_values(command, given, Options), command=command)
