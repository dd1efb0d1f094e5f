"""Decodes video through PyAV. Its modules import that optional package when they are loaded."""
