"""Trades the size of a picture, and the frame rate of a clip, against bytes."""
