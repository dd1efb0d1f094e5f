"""Reads and writes palette files."""
