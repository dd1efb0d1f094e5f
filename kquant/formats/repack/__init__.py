"""Gives a file a smaller encoding of its picture, and keeps all that surrounds the picture."""
