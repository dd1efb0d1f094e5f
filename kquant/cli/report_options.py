"""The options that only the command line has: how a run is reported."""

from dataclasses import dataclass

from kquant.options.commands import Trait
from kquant.options.declaration import declared_in, report_option


@dataclass(frozen=True)
class ReportOptions:
    json: bool = report_option("--json", "One JSON object a line.", Trait.ANY, excludes=("csv",))
    csv: bool = report_option("--csv", "One CSV row a line.", Trait.ANY)
    quiet: bool = report_option("-q --quiet", "No text report and no progress bar.", Trait.ANY)
    preview: str | None = report_option("--preview FILE", "Before and after, as PNG.", Trait.ANY)
    plot: str | None = report_option("--plot FILE", "Plot the fit as PNG or SVG.", Trait.WRITES)
    report: str | None = report_option("--report FILE", "Write an HTML report.", Trait.PER_IMAGE)
    palette_out: str | None = report_option(
        "--palette-out FILE", "Save the palette, in the format of the extension.", Trait.PER_IMAGE
    )

    @property
    def side_files(self) -> dict[str, str]:
        """The paths of the files that are to describe the run, by their flag."""
        options = declared_in(ReportOptions).items()
        paths = {option.flag: getattr(self, name) for name, option in options if option.metavar}
        return {flag: path for flag, path in paths.items() if path is not None}
