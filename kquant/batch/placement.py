"""Where outputs go and what they may replace."""

import os
from dataclasses import dataclass, replace

from kquant.errors import OptionError
from kquant.options import Options, parse_format, refuse_contradictions

STREAM = "-"  # stdin as an input, stdout as an output

_CONTRADICTIONS = {
    "-o": ("--out-dir", "--in-place"),
    # A file without a gain stays as it is, so it would not be on the shared palette.
    "--in-place": ("--out-dir", "--format", "--skip-existing", "--shared-palette"),
    "--force": ("--skip-existing",),
}


@dataclass(frozen=True)
class Placement:
    output: str | None = None
    out_dir: str | None = None
    in_place: bool = False
    recursive: bool = False
    force: bool = False
    skip_existing: bool = False
    skip_if_larger: bool = False
    dry_run: bool = False

    def check(self, command: str, options: Options) -> None:
        given = {
            "-o": self.output is not None,
            "--out-dir": self.out_dir is not None,
            "--in-place": self.in_place,
            "--force": self.force,
            "--skip-existing": self.skip_existing,
            "--format": options.format is not None,
            "--shared-palette": options.shared_palette,
        }
        refuse_contradictions(given, _CONTRADICTIONS)
        if self.in_place and command not in ("quantize", "elbow"):
            raise OptionError(f"{command} and --in-place cannot be used together")
        if command == "pca-stack" and (given["-o"] or not (given["--out-dir"] or self.dry_run)):
            raise OptionError("pca-stack needs --out-dir for its reconstructions")
        if self.out_dir is not None and (not self.out_dir or os.path.isfile(self.out_dir)):
            raise OptionError(f"--out-dir must be a folder, not {self.out_dir!r}")
        if self.output not in (None, STREAM) and names_folder(self.output or ""):
            raise OptionError(f"-o must be a file, not {self.output!r}; a folder takes --out-dir")

    def with_output_format(self, options: Options) -> Options:
        """The options with the format that the extension of `output` names."""
        extension = os.path.splitext(self.output or "")[1]
        if not extension:
            return options
        format = parse_format(extension)
        if options.format not in (None, format):
            raise OptionError(f"-o names a {format} file, but --format is {options.format}")
        return replace(options, format=format)


def names_folder(path: str) -> bool:
    return not os.path.basename(path) or os.path.isdir(path)
