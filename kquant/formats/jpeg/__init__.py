"""Reads JPEG."""
