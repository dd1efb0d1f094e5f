"""The function behind each command that makes one result of each input, by the command's name."""

from collections.abc import Callable

from kquant.formats.clip import Clip
from kquant.operations.elbow import elbow
from kquant.operations.pca_color import pca_color
from kquant.operations.pipeline.result import Result
from kquant.operations.quantize import quantize
from kquant.operations.stats import stats
from kquant.options import Options
from kquant.options.commands import ELBOW, PCA_COLOR, QUANTIZE, STATS

OPERATIONS: dict[str, Callable[[Clip, Options], Result]] = {
    QUANTIZE.name: quantize,
    ELBOW.name: elbow,
    PCA_COLOR.name: pca_color,
    STATS.name: stats,
}
