"""Identifies a file's format by its first bytes, never by its name."""

import os
import re

HEAD_BYTES = 64
UNKNOWN = "not a JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF, BMP or PNM image"
# In a folder, the files with these extensions are taken for images.
EXTENSIONS = frozenset(
    {".png", ".apng", ".gif", ".webp", ".avif", ".heic", ".heif", ".hif", ".tif", ".tiff", ".bmp"}
    | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".pnm", ".pbm", ".pgm", ".ppm"}
)
# The formats that `shrink` writes, by extension.
SHRUNK = {".png": "png", ".apng": "png", ".gif": "gif", ".webp": "webp", ".avif": "avif"}
SHRUNK |= dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), "jpeg")
SHRUNK_FORMATS = frozenset(SHRUNK.values())

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "bmp": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "pnm": rb"P[1-6f]\s",
    "avif": rb"....ftyp(?:....)*?avi[fs]",
    "heic": rb"....ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1)",
}


def format_of(head: bytes) -> str | None:
    """Returns the name of the format whose signature starts `head`, or None."""
    matching = (name for name, pattern in _SIGNATURES.items() if re.match(pattern, head, re.DOTALL))
    return next(matching, None)


def extension_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def has_image_extension(path: str) -> bool:
    return extension_of(path) in EXTENSIONS
