"""Finds inputs, plans outputs, runs the operations and writes safely."""
