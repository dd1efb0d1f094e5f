"""Reads AVIF and HEIC, which share the HEIF container."""
