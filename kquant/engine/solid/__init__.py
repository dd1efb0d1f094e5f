"""Finds what a few given colours show best without dither: flat areas, text and pages."""
