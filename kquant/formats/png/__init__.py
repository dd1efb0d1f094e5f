"""Reads and writes PNG and APNG."""
