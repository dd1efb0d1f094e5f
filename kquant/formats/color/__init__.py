"""Colour management: ICC profiles, colour spaces given by numbers, and colours as text."""
