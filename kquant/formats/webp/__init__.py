"""Reads and writes WebP, still or animated."""
