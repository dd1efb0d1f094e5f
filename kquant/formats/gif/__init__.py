"""Reads and writes GIF, still or animated."""
