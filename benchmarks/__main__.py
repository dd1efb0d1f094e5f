"""python -m benchmarks NAME [IMAGES...]: prints a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    animation,
    crops,
    devices,
    limits,
    panels,
    pngquant_flags,
    quality,
    site,
    speed,
    targets,
    tuner,
)

BENCHMARKS = {
    "quality": quality.against_pngquant,
    "site": site.against_the_chain,
    "tune": tuner.tune,
    "crops": crops.side_by_side,
    "soft-alpha": quality.with_soft_alpha,
    "textbook": quality.against_scikit_learn,
    "speed": speed.against_pngquant,
    "stages": speed.by_stage,
    "python": speed.in_python,
    "searches": speed.of_searches,
    "memory": limits.peak_memory,
    "scaling": limits.scaling,
    "icons": limits.icons,
    "stack": limits.stack,
    "max-size": targets.max_size,
    "quality-target": targets.quality,
    "equal-score": targets.equal_score,
    "pngquant-flags": pngquant_flags.against_pngquant,
    "resize": devices.resize_against_imagemagick,
    "color-depth": devices.color_depth_against_rounding,
    "hues": panels.hues_against_peers,
    "scans": panels.scans_against_sauvola,
    "animation": animation.against_peers,
    "animation-size": animation.within_budgets,
    "animation-video": animation.from_videos,
}


def images_in(paths: list[Path]) -> list[Path]:
    return [
        image.resolve()
        for path in paths
        for image in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if image.suffix.lower() in (".png", ".jpg", ".jpeg")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("paths", nargs="*", type=Path, help="images, or folders of them")
    parser.add_argument("-k", dest="ks", nargs="+", type=int, default=[16, 256], help="0: no -k")
    parser.add_argument("--effort", dest="efforts", nargs="+", default=["default"])
    parser.add_argument("--runs", type=int, default=5, help="pairs of timed runs")
    parser.add_argument("--plot", type=Path, help="the picture of quality, or of crops")
    parser.add_argument(
        "--check", nargs="+", type=Path, default=[], help="tune: images to report on"
    )
    parser.add_argument("--seconds", type=float, default=300, help="tune: for each k")
    parser.add_argument("--only", nargs="+", help="tune: the names of the constants to fit")
    parser.add_argument("--also", action="append", default=[], help="site: more options to try")
    settings = parser.parse_args()
    settings.images, settings.check = images_in(settings.paths), images_in(settings.check)
    if not (settings.paths if settings.name.startswith("animation") else settings.images):
        parser.error("give at least one PNG or JPEG image, or for animation a clip")
    with tempfile.TemporaryDirectory() as scratch:
        settings.scratch = Path(scratch)
        BENCHMARKS[settings.name](settings)


if __name__ == "__main__":
    main()
