"""Where outputs go and what they may replace."""

import os
from dataclasses import dataclass, replace

from kquant.errors import OptionError
from kquant.formats.registry import find_format
from kquant.options import Options
from kquant.options.commands import Command, Trait
from kquant.options.declaration import safety_option, where_option
from kquant.options.values import read_path

STREAM = "-"  # stdin as an input, stdout as an output


def _read_suffix(flag: str, value: object) -> str:
    if not isinstance(value, str) or "\0" in value or os.path.basename(f"x{value}") != f"x{value}":
        raise OptionError(f"{flag} must be part of a file name, not {value!r}")
    return value


@dataclass(frozen=True)
class Placement:
    """The options that say where outputs are written, and which files they may replace."""

    output: str | None = where_option(
        "-o --output FILE",
        "The output of one input; - is stdout.",
        Trait.PER_IMAGE,
        read_path,
        excludes=("out_dir", "in_place"),
    )
    out_dir: str | None = where_option(
        "--out-dir DIR", "Mirror the inputs' tree in this folder.", Trait.WRITES, read_path
    )
    suffix: str | None = where_option(
        "--suffix TEXT",
        "End the outputs' names in this, in place of -k16.",
        Trait.WRITES,
        _read_suffix,
        excludes=("output", "in_place"),
    )
    copy_skipped: bool = where_option(
        "--copy-skipped",
        "Copy skipped sources to --out-dir.",
        Trait.WRITES | Trait.PER_IMAGE,
    )
    in_place: bool = where_option(
        "--in-place",
        "Replace each file, if it gets smaller.",
        Trait.REDUCES,
        # A file that does not shrink stays as it is, so it would not be on a shared palette.
        # An edit would be made again by every run.
        excludes=(
            "out_dir",
            "format",
            "skip_existing",
            "shared_palette",
            "crop",
            "rotate",
            "saturation",
            "contrast",
        ),
    )
    recursive: bool = where_option("-r --recursive", "Look in subfolders too.", Trait.ANY)
    no_ignore: bool = where_option(
        "--no-ignore",
        "Also enter what .gitignore names, node_modules and hidden folders.",
        Trait.KEEPS_FORMAT,
    )
    force_exclude: bool = where_option(
        "--force-exclude",
        "Leave out named paths too, if excluded or in node_modules.",
        Trait.KEEPS_FORMAT,
    )
    force: bool = safety_option(
        "-f --force",
        "Replace outputs that differ; never an input.",
        Trait.ANY,
        excludes=("skip_existing",),
    )
    skip_existing: bool = safety_option("--skip-existing", "Keep existing outputs.", Trait.ANY)
    skip_if_larger: bool = safety_option(
        "--skip-if-larger", "Write nothing larger than its source.", Trait.WRITES
    )
    dry_run: bool = safety_option("--dry-run", "Report, but write no image.", Trait.ANY)
    check: bool = safety_option(
        "--check",
        "Write nothing, and exit with 1 if a file would change.",
        Trait.KEEPS_FORMAT,
        excludes=("in_place", "out_dir", "output"),
    )

    def check_destination(self, command: Command) -> None:
        """Raises `OptionError` for a missing or unusable destination."""
        if self.copy_skipped and self.out_dir is None:
            raise OptionError("--copy-skipped needs --out-dir")
        if self.out_dir is not None and (not self.out_dir or os.path.isfile(self.out_dir)):
            raise OptionError(f"--out-dir must be a folder, not {self.out_dir!r}")
        if self.output not in (None, STREAM) and names_folder(self.output or ""):
            advice = "; a folder takes --out-dir" if Trait.WRITES in command.traits else ""
            raise OptionError(f"-o must be a file, not {self.output!r}{advice}")

    def with_output_format(self, options: Options) -> Options:
        """Returns the options with the format that the extension of `output` names."""
        extension = os.path.splitext(self.output or "")[1]
        if not extension or Trait.KEEPS_FORMAT in options.command.traits:
            return options
        format = find_format(extension)
        if options.format and options.format.name != format.name:
            raise OptionError(
                f"-o names a {format.name} file, but --format is {options.format.name}"
            )
        return replace(options, format=format)


def names_folder(path: str) -> bool:
    """Tells whether the path is a folder, or ends in a separator as if it were one."""
    return not os.path.basename(path) or os.path.isdir(path)
