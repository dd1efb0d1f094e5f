"""The route for an animated GIF. It has a palette because it must, so it may still lose."""

from dataclasses import dataclass, replace

from kquant.engine.color.exact import colors_of
from kquant.engine.metrics.drawing import FEW_COLORS, is_drawing
from kquant.formats.decode import load
from kquant.formats.gif import blocks as gif
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline.encoding import Encoding
from kquant.operations.pipeline.policies import PalettesByScene
from kquant.operations.pipeline.search import meet_target, score_of
from kquant.operations.shrink.by_palette import PaletteRoute
from kquant.operations.shrink.route import Lossy
from kquant.options.values import SHRINK_QUALITY

_LEAST_REPACKED = 0.75  # as a share of a GIF that already draws only what changes
# A large GIF is first tried on its opening frames.
_PROBED_ABOVE, _PROBED_SHARE, _LEAST_PROBED = 20_000_000, 0.1, 8


@dataclass(frozen=True)
class SceneRoute(PaletteRoute):
    def lossy(self, most_bytes: float) -> Lossy | None:
        frames = (frame.pixels for frame in self.clip.frames())
        if len(colors_of(frames, FEW_COLORS + 1)) <= FEW_COLORS or not self._is_promising():
            return None
        policy = PalettesByScene(replace(self.clip, data=None), self.options)
        encoding = None
        if self.options.quality == SHRINK_QUALITY and self._is_graphic():
            encoding = _at_the_usual_price(policy)
        if not encoding or score_of(encoding, policy.analysis) < SHRINK_QUALITY.most:
            encoding = meet_target(policy, most_bytes).encoding
        return self._whole(encoding, policy)

    def least_lossless_size(self) -> float:
        return _LEAST_REPACKED * len(self.data) * gif.has_patches(self.data)

    def _is_graphic(self) -> bool:
        first = self.clip.with_frames(lambda: iter([self.clip.first]))
        return is_drawing(PalettesByScene(first, self.options).analysis.histogram.flatness)

    def _is_promising(self) -> bool:
        """Tells whether the engine beats the file on its opening. A crisp recording it may not."""
        clip = self.clip
        count = max(round(_PROBED_SHARE * clip.length), _LEAST_PROBED)
        if clip.width * clip.height * clip.length < _PROBED_ABOVE or 4 * count > clip.length:
            return True
        opening = gif.first_frames(strip_metadata(self.data), count)
        part = replace(load(opening, max_pixels=self.options.max_pixels), data=None)
        return len(_at_the_usual_price(PalettesByScene(part, self.options)).data) < len(opening)


def _at_the_usual_price(policy: PalettesByScene) -> Encoding:
    """Without a setting, the policy would keep a drawing exact."""
    return policy.encode(policy.scale(None).setting_at(0))
