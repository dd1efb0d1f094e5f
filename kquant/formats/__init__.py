"""Reads and writes the file formats: images, animations, videos and palette files."""
