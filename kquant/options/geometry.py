"""Computes the size of an image under `--resize` and `--fit`, and reads `--crop`."""

import re
from typing import Any, Literal, NamedTuple, cast

from kquant.errors import OptionError

Size = tuple[int, int]  # width and height
Fit = Literal["inside", "cover", "pad"]
Resample = Literal["lanczos", "nearest"]


class Resize(NamedTuple):
    """The value of `--resize`: a box, of which one side may be None, or a percentage."""

    width: int | None = None
    height: int | None = None
    percent: float | None = None
    may_enlarge: bool = False  # to fit inside the box

    def scale(self, size: Size, fit: Fit) -> float:
        """Returns the factor by which an image of this size is scaled."""
        if self.percent:
            return self.percent / 100
        ratios = [new / old for new, old in zip(self[:2], size, strict=True) if new]
        inside = min(ratios) if self.may_enlarge else min(1, *ratios)
        return {"inside": inside, "cover": max(ratios), "pad": min(ratios)}[fit]

    def scaled(self, size: Size, fit: Fit) -> Size:
        """Returns the size of the scaled image, before it is cropped or padded."""
        scale = self.scale(size, fit)
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def canvas(self, size: Size, fit: Fit) -> Size:
        """Returns the size of the output, after cropping or padding."""
        if fit != "inside" and self.width and self.height:
            return self.width, self.height
        return self.scaled(size, fit)


def read_resize(flag: str, value: object) -> Resize | Literal["auto"]:
    """Reads text such as `800x480`, `800x`, `50%` or `auto`, or a pair of sides."""
    if isinstance(value, Resize):
        return value
    if isinstance(value, tuple | list):
        value = "x".join("" if side is None else str(side) for side in value)
    text = str(value).strip().lower()
    if text == "auto":
        return "auto"
    if (box := re.fullmatch(r"([1-9]\d{0,8})?[x×]([1-9]\d{0,8})?", text)) and any(box.groups()):
        width, height = (int(side) if side else None for side in box.groups())
        return Resize(width, height)
    if re.fullmatch(r"\d{1,7}(\.\d+)?%", text) and float(text[:-1]) > 0:
        return Resize(percent=float(text[:-1]))
    raise OptionError(f"{flag} is {value!r}; give 800x480, 800x, x480, 50% or auto")


class Crop(NamedTuple):
    """The value of `--crop`, in pixels of the upright source."""

    width: int
    height: int
    left: int
    top: int

    def __str__(self) -> str:
        return "{}x{}+{}+{}".format(*self)


def read_crop(flag: str, value: object) -> Crop:
    """Reads `WxH+X+Y`, `WxH` for the top left corner, or those four numbers."""
    is_four = isinstance(value, tuple | list) and len(value) == 4
    text = str(Crop(*cast(Any, value)) if is_four else value).strip().lower()
    if not (
        box := re.fullmatch(r"([1-9]\d{0,8})[x×]([1-9]\d{0,8})(?:\+(\d{1,9})\+(\d{1,9}))?", text)
    ):
        raise OptionError(f"{flag} is {value!r}; give WxH+X+Y, such as 640x360+0+120")
    return Crop(*(int(number or 0) for number in box.groups()))
