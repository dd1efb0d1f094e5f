"""Bytes to arrays and back: decoding, encoders and palette files."""
