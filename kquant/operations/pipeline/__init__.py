"""The steps that every command is made of: read, edit, fit a palette, dither, encode."""
