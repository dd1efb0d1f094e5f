"""Random sequences of edits and runs, with changing options.

No source is lost or taken for an output, and no output is taken for a source. After a run without
failures every output shows its current source, and the same run again changes nothing.
"""

import os
from pathlib import Path
from random import Random

import numpy as np
import pytest
from batch.folders import snapshot
from PIL import Image
from support import rgba_of

from kquant import run_batch

NAMES = [
    f"in/{folder}{name}"
    for folder in ("", "sub/")
    for name in (
        *("x.png", "x.jpg", "x.bmp", "x-k8.png", "x-k16.png", "x.jpg.png", "é -1.png"),
        *("y.gif", "y-k8.gif", "z.webp", "z-k256.webp"),
    )
]


class Folder:
    """Knows which of its files are the user's, and every picture that each name has held."""

    def __init__(self, random):
        self.random, self.pictures, self.precious = random, {}, set()

    def edit(self):
        name = self.random.choice(NAMES)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).unlink(missing_ok=True)
        self.precious.discard(name)
        # Four flat quarters under some grain: few colours keep them, and no two are alike.
        numbers = np.random.default_rng(self.random.getrandbits(32))
        quarters = numbers.integers(10, 240, (2, 2, 3)).repeat(16, 0).repeat(16, 1)
        pixels = (quarters + numbers.integers(0, 6, quarters.shape)).astype(np.uint8)
        image, keywords = Image.fromarray(pixels), {"quality": self.random.choice([30, 95])}
        if name.endswith(".gif"):  # an animation with a palette for each frame
            keywords = {"save_all": True, "append_images": [Image.fromarray(~pixels)]}
        image.save(name, **keywords)
        if name.endswith(".png") and self.random.random() < 0.2:
            os.chmod(name, 0o444)
            self.precious.add(name)
        self.pictures.setdefault(name, []).append(rgba_of(name))

    def flags(self):
        choose = self.random.choice
        where = choose([{}, {"out_dir": "out"}, {"out_dir": "out", "copy_skipped": True}])
        exists = choose([{}, {"force": True}, {"force": True}, {"skip_existing": True}])
        target = choose([{}, {}, {"skip_if_larger": True}, {"quality": 99}])
        where |= choose([{}, {}, {}, {"format": "webp"}, {"metadata": "keep"}, {"effort": "fast"}])
        if self.random.random() < 0.2:
            where, exists = {"in_place": True}, {}
        is_dry = self.random.random() < 0.1
        return {"k": choose([8, 16, None]), "dry_run": is_dry, **where, **exists, **target}


def shows(path, picture):
    return np.abs(rgba_of(path).astype(int) - picture).mean() < 8


@pytest.mark.parametrize("seed", range(24))
def test_sources_survive_and_outputs_show_them(seed):
    folder = Folder(Random(seed))
    for _ in range(8):
        for _ in range(folder.random.randrange(4) + (not folder.pictures)):
            folder.edit()
        flags, before = folder.flags(), snapshot()
        outcomes = run_batch("in", recursive=True, jobs=1, **flags)
        after = snapshot()
        assert after.keys() >= before.keys()
        assert not any(".kquant" in name for name in after)
        if flags["dry_run"]:
            assert after == before
            continue
        for name, pictures in folder.pictures.items():
            if "in_place" in flags and name not in folder.precious:
                assert shows(name, pictures[-1])
            else:
                assert after[name] == before[name]
        made = after.keys() - folder.pictures.keys()
        assert made.isdisjoint(each.input for each in outcomes if each.cause != "no source")
        if all(outcome.status != "failed" for outcome in outcomes):
            again = run_batch("in", recursive=True, jobs=1, **flags)
            assert {outcome.status for outcome in again} <= {"unchanged", "skipped"}
            assert snapshot() == after
        for outcome in outcomes:
            if outcome.input in folder.pictures and outcome.status != "failed":
                check_output(outcome, flags, folder.pictures[outcome.input])


def check_output(outcome, flags, pictures):
    assert outcome.cause != "no source"
    if outcome.status != "skipped":
        assert shows(outcome.output, pictures[-1])
        assert len(Image.open(outcome.output).convert("RGBA").getcolors()) <= (flags["k"] or 256)
    elif "out_dir" in flags:
        mirrored = Path("out", *Path(outcome.input).parts[1:])
        assert outcome.was_copied or outcome.cause == "exists" or "copy_skipped" not in flags
        allowed = pictures if "skip_existing" in flags else pictures[-1:]
        is_this_runs = "format" not in flags or "copy_skipped" in flags
        if mirrored.suffix == ".png" and is_this_runs and mirrored.exists():
            assert any(shows(mirrored, picture) for picture in allowed)
