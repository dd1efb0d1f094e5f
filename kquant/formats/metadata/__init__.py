"""Carries EXIF, XMP and text from a source file to an output."""
